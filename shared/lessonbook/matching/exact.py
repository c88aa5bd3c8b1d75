"""Finds the profiles that have a prompt, word for word, as an example or a cue."""

import struct
from collections.abc import Sequence

from lessonbook.records.limits import MAX_CUE_CHARS
from lessonbook.records.text import clipped, text_key

# A little less than is kept of each end of a long cue, since spaces around it move the cut.
_FINGERPRINT_END_CHARS = MAX_CUE_CHARS * 9 // 20
# A dictionary entry for each example would take twenty times the memory of a record in a bucket.
_FINGERPRINT_BUCKETS = 2048
_FINGERPRINT_RECORD = struct.Struct("<QI")  # a fingerprint and a slot


def prompt_fingerprint(prompt: str) -> int:
    """The same for a prompt and for what is kept of it, whatever their case, spacing and sentence punctuation."""
    text = prompt.strip()
    if len(text) > 2 * _FINGERPRINT_END_CHARS:
        text = text[:_FINGERPRINT_END_CHARS] + text[-_FINGERPRINT_END_CHARS:]
    return int(text_key(clipped(text))[:16], 16)


class ExactIndex:
    """Not thread-safe."""

    def __init__(self) -> None:
        self._buckets: dict[int, bytes] = {}
        self._by_slot: dict[int, bytes] = {}

    def add(self, slot: int, fingerprints: Sequence[int]) -> None:
        self._by_slot[slot] = struct.pack(f"<{len(fingerprints)}Q", *fingerprints)
        for fingerprint in fingerprints:
            bucket = fingerprint % _FINGERPRINT_BUCKETS
            self._buckets[bucket] = self._buckets.get(bucket, b"") + _FINGERPRINT_RECORD.pack(fingerprint, slot)

    def remove(self, slot: int) -> None:
        for (fingerprint,) in struct.iter_unpack("<Q", self._by_slot.pop(slot, b"")):
            bucket = fingerprint % _FINGERPRINT_BUCKETS
            self._buckets[bucket] = self._buckets[bucket].replace(_FINGERPRINT_RECORD.pack(fingerprint, slot), b"", 1)

    def slots(self, fingerprint: int) -> list[int]:
        records = _FINGERPRINT_RECORD.iter_unpack(self._buckets.get(fingerprint % _FINGERPRINT_BUCKETS, b""))
        return [slot for known, slot in records if known == fingerprint]
