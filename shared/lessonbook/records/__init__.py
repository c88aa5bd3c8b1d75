"""Frozen records, their codes and limits, and the checks on them. Nothing here does I/O."""
