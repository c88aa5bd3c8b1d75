"""Lessonbook."""
