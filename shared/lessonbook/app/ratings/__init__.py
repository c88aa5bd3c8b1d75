"""Thumbs, and the pausing that follows from them."""
