"""A chat's way through the engine. Start at `hooks.py`."""
