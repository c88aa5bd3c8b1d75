"""Mounts the Lessons page on the host's app."""

from typing import Any

PAGE_PATH = "/lessonbook"


def mount_page(app: Any, action: Any) -> None:
    """Safe to repeat."""
