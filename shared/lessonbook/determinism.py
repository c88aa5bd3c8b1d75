"""Repeatable runs. These change the whole process, so they are for scripts and never for a server."""

import math
import platform
import random
import time
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import datetime
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field

from lessonbook.errors import InvalidInputError
from lessonbook.records.checks import Count, checked
from lessonbook.version import __version__

_Seed = Annotated[
    Count, Field(le=2**32 - 1), BeforeValidator(lambda seed: int(seed) if isinstance(seed, np.integer) else seed)
]


def _checked_seed(seed: object) -> int:
    return int(checked(_Seed, seed, "seed"))


def _checked_instant(instant: object) -> float | None:
    if instant is None or instant is False:
        return None
    if instant is True:
        return time.time()
    if isinstance(instant, datetime):
        return instant.timestamp()
    if not isinstance(instant, int | float) or not math.isfinite(instant):
        raise InvalidInputError(f"freeze_time must be seconds since 1970, a datetime or True, not {instant!r}.")
    return float(instant)


def seed_everything(seed: int) -> int:
    """Seed `random` and numpy's global generator, and return the seed."""
    seed = _checked_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    return seed


class DeterministicRun:
    """Seeds `random` and numpy, pins `time.time` and `time.time_ns`, and puts all of them back on exit.

    `freeze_time` is seconds since 1970, a datetime, or True for now. `time.monotonic` runs on, so timeouts still end.
    With no `seed`, one is drawn, and the manifest has it.
    """

    def __init__(self, seed: int | None = None, freeze_time: float | datetime | None = None) -> None:
        self.seed = random.SystemRandom().getrandbits(32) if seed is None else _checked_seed(seed)
        self.freeze_time = _checked_instant(freeze_time)
        self._entries: list[ExitStack] = []

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> Self:
        """The run that `manifest` describes."""
        if not isinstance(manifest, Mapping) or "seed" not in manifest:
            raise InvalidInputError("A manifest must be a mapping with a seed, as manifest() returns.")
        return cls(_checked_seed(manifest["seed"]), manifest.get("freeze_time"))

    def manifest(self) -> dict[str, Any]:
        """JSON values from which the run can be repeated, with the versions that its numbers depend on."""
        versions = {"python": platform.python_version(), "numpy": np.__version__, "lessonbook": __version__}
        return {"seed": self.seed, "freeze_time": self.freeze_time, "versions": versions}

    def __enter__(self) -> Self:
        undo = ExitStack()
        self._entries.append(undo)
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        seed_everything(self.seed)
        if (instant := self.freeze_time) is not None:
            nanoseconds = round(instant * 1_000_000) * 1_000
            for name, pinned in (("time", lambda: instant), ("time_ns", lambda: nanoseconds)):
                undo.callback(setattr, time, name, getattr(time, name))
                setattr(time, name, pinned)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._entries.pop().close()
