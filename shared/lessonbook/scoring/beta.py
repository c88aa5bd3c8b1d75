"""Beta distributions as masses on a grid, since the host does not always have SciPy."""

import numpy as np
from numpy.typing import NDArray

_BETA_STEPS = 1_000
_BETA_GRID = (np.arange(_BETA_STEPS) + 0.5) / _BETA_STEPS
_BETA_LOGS = np.log(_BETA_GRID)


def beta_masses(ups: float, downs: float) -> NDArray[np.float64]:
    logs = (ups - 1) * _BETA_LOGS + (downs - 1) * _BETA_LOGS[::-1]
    masses = np.exp(np.maximum(logs - logs.max(), -60))
    # Below 1 the density has a pole at that end, so the cell's middle understates it: integrate the cell instead.
    for end, shape in ((0, ups), (-1, downs)):
        if shape < 1:
            masses[end] *= 2 ** (shape - 1) / shape
    return np.asarray(masses / masses.sum())


def beta_interval(ups: float, downs: float) -> tuple[float, float]:
    """The central 95%, rounded outward to the grid."""
    low, high = np.searchsorted(beta_masses(ups, downs).cumsum(), [0.025, 0.975])
    return int(low) / _BETA_STEPS, (int(high) + 1) / _BETA_STEPS


def chance_below(first: tuple[float, float], second: tuple[float, float], margin: float = 0.0) -> float:
    """The chance that the first of two Beta variables is more than `margin` below the second."""
    shift = round(margin * _BETA_STEPS)
    masses = beta_masses(*first)
    below = masses.cumsum() - masses / 2
    return float(below[: _BETA_STEPS - shift] @ beta_masses(*second)[shift:])
