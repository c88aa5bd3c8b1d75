"""Comparing each lesson with its neighbours, and settling what that finds."""
