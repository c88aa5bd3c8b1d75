"""Which lessons a prompt gets. Start at `chat.py`."""
