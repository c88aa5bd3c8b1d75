"""Erasing and expiry."""
