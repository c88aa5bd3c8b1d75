"""Which lessons apply to a prompt."""
