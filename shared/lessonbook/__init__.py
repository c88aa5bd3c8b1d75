"""Lessonbook: correct a chat model once, and later prompts on that subject carry the lesson."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lessonbook.public import *  # noqa: F403
else:
    # The names are imported on first use, so that `lessonbook hook` starts without the store's libraries.
    def __getattr__(name: str) -> object:
        if name == "__all__" or name in __dir__():
            return getattr(import_module("lessonbook.public"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("lessonbook.public").__all__
