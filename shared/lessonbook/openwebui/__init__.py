"""The three Open WebUI functions and the Lessons page."""
