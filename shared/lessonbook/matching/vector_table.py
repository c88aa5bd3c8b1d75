"""Unit vectors by slot, at a byte per number, and their cosines with a prompt: exact, or rough and fast."""

import numpy as np
from numpy.typing import NDArray

from lessonbook.matching.terms import Floats

Slots = NDArray[np.intp]
# So many vectors at a time are widened to floats, which then stay in the processor's cache.
_BLOCK_SLOTS = 256


def _sign_bits(rows: Floats) -> NDArray[np.uint64]:
    bits = np.zeros((len(rows), -(-rows.shape[1] // 64) * 64), np.bool_)
    bits[:, : rows.shape[1]] = rows > 0
    return np.packbits(bits, axis=1).view(np.uint64)


class VectorTable:
    """Not thread-safe. `centre` is what all vectors of the embedder have in common."""

    def __init__(self, centre: Floats, size: int) -> None:
        self._centre = centre
        self._levels = np.zeros((size, len(centre)), np.int8)
        # A column for each slot: the size of a level, the distance from the centre, and the product with the centre.
        self._measures = np.zeros((3, size), np.float32)
        self._signs = np.zeros((-(-len(centre) // 64), size), np.uint64)  # of the difference from the centre

    @property
    def can_estimate(self) -> bool:
        return hasattr(np, "bitwise_count")  # since NumPy 2.0

    def grow(self, more: int) -> None:
        self._levels = np.pad(self._levels, ((0, more), (0, 0)))
        self._measures = np.pad(self._measures, ((0, 0), (0, more)))
        self._signs = np.pad(self._signs, ((0, 0), (0, more)))

    def put(self, slot: int, vector: Floats) -> None:
        apart = vector - self._centre
        step = max(float(np.abs(apart).max()), 1e-9) / 127
        self._levels[slot] = np.rint(apart / step)
        self._measures[:, slot] = step, np.sqrt(apart @ apart), vector @ self._centre
        self._signs[:, slot] = _sign_bits(apart[None])[0]

    def clear(self, slot: int) -> None:
        self._levels[slot] = self._measures[:, slot] = self._signs[:, slot] = 0

    def cosines(self, slots: Slots, queries: Floats) -> Floats:
        """One row per query, one column per slot."""
        blocks = (slots[at : at + _BLOCK_SLOTS] for at in range(0, len(slots), _BLOCK_SLOTS))
        products = np.concatenate([self._levels.take(block, axis=0).astype(np.float32) @ queries.T for block in blocks])
        cosines: Floats = np.multiply(products.T, self._measures[0].take(slots), order="C")
        cosines += (queries @ self._centre)[:, None]
        return cosines

    def rough_cosines(self, slots: Slots, queries: Floats) -> Floats:
        """As `cosines`, to within about 0.08. The share of signs in which two vectors differ tells their angle."""
        apart = queries - self._centre
        signs = self._signs[:, : slots[-1] + 1]
        _, distance, with_centre = self._measures[:, : signs.shape[1]]
        cosines = np.empty((len(queries), len(slots)), np.float32)
        for row, query, own in zip(cosines, apart, _sign_bits(apart), strict=True):
            differing = np.bitwise_count(signs ^ own[:, None]).sum(axis=0, dtype=np.uint16)
            estimate = np.cos(differing * np.float32(np.pi / len(query)))
            estimate *= distance
            estimate *= np.sqrt(query @ query)
            estimate += with_centre
            estimate += query @ self._centre
            estimate.take(slots, out=row, mode="clip")
        return cosines
