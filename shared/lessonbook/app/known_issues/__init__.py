"""Errors on a model's record, the warnings that follow, and their fixes."""
