"""All calls into Open WebUI, and the differences between its versions."""
