"""What prompts are compared with: a profile of each lesson, and many profiles in arrays."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lessonbook.matching.passages import without_pasted_document
from lessonbook.matching.terms import Floats, Rows, Terms, WordIndex, fold_text, reads_as_english, text_terms
from lessonbook.matching.vectors import Calibration, cue_texts, lesson_texts, unit_rows, unpack_vectors
from lessonbook.matching.vocabulary import PLEASANTRIES
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, Cue, Lesson
from lessonbook.records.limits import MAX_CUE_CHARS
from lessonbook.records.models import OWN_PART, StoredVectors
from lessonbook.records.text import clipped

# All set by benchmarks/matching.py.
# The real prompt on which a lesson was taught counts for this many other wordings.
TRIGGER_WEIGHT = 1.5
# As BM25's k1: a term that many of a lesson's wordings have weighs up to this much more.
REPEATED_TERM_GAIN = 3.0
# The terms of a lesson with many words weigh less, by this power of their number.
LESSON_LENGTH_POWER = 0.25
# Only an example or two stand for a lesson in each further language, so their terms count for more.
# It wins nothing on the suites, but without it such a lesson is not found by one shared word.
TRANSLATED_TERM_FACTOR = 1.6
# For a term that only the lesson's near misses have.
NEAR_MISS_TERM_WEIGHT = -1.5
# The sum of squared term weights, about 18 words, from which a lesson counts as fully described.
FULL_DESCRIPTION = 14.0

# A lesson has a dozen wordings, so their vectors are kept at a byte per number. That moves a cosine by about 0.002.
BYTE_SCALE = 127
# A little less than is kept of each end of a long cue, since spaces around it move the cut.
_KEY_END_CHARS = MAX_CUE_CHARS * 9 // 20
_PUNCTUATION = re.compile("[.,;:!?…。、¿¡'’]")
_OPENING_WORD = re.compile(r"(\w{1,12})[,!.] +")
_COLUMNS = np.dtype(
    [
        ("audience", np.int32),  # a code, as is the author; 0 is no one
        ("author", np.int32),
        ("always", np.bool_),
        ("embedded", np.bool_),
        ("lacks_vectors", np.bool_),
        ("detail", np.float32),  # how fully the lesson is described, from 0 to 1
    ],
    align=True,
)

_NO_VECTORS = np.zeros((0, 0), np.int8)

ByteRows = NDArray[np.int8]
StoredByPart = Mapping[tuple[str, str], StoredVectors]


def prompt_key(prompt: str) -> int:
    """The same for a prompt and for what is kept of it, whatever their case, spacing, punctuation and greeting."""
    text = prompt.strip()
    if (opening := _OPENING_WORD.match(text)) and fold_text(opening[1]) in PLEASANTRIES:
        text = text[opening.end() :]
    if len(text) > 2 * _KEY_END_CHARS:
        text = clipped(text[:_KEY_END_CHARS] + text[-_KEY_END_CHARS:])
    return hash(tuple(_PUNCTUATION.sub("", fold_text(text)).split()))


class Profile(NamedTuple):
    """A lesson with the cues that hold for one reader. A wording is its text, its `when`, an example or a cue.

    Further prompts only add to a lesson's reach, so they have no part in its first centre or its length.
    """

    lesson: Lesson
    trigger: str  # the first; blank if it has none
    further_prompts: tuple[str, ...]  # its other triggers, and the prompts that were rated up
    rejected_prompts: tuple[str, ...]  # those that were marked "did not apply"
    lacks_vectors: bool = True
    centres: ByteRows = _NO_VECTORS  # the mean direction of its wordings, and then that with each further prompt
    wording_vectors: ByteRows = _NO_VECTORS
    near_miss_vectors: ByteRows = _NO_VECTORS
    rejected_vectors: ByteRows = _NO_VECTORS

    def wordings(self) -> list[str]:
        lesson, prompts = self.lesson, map(without_pasted_document, (self.trigger, *self.further_prompts))
        return [lesson.text, lesson.when, *lesson.examples, *prompts]

    def prompt_keys(self) -> set[int]:
        return {prompt_key(text) for text in (*self.lesson.examples, self.trigger, *self.further_prompts) if text}


def profile_of(lesson: Lesson, cues: Sequence[Cue], stored: StoredByPart, calibration: Calibration | None) -> Profile:
    first, rejected = [cue for cue in cues if cue.kind == "trigger"][:1], [cue for cue in cues if cue.kind == "narrow"]
    further = [cue for cue in cues if cue.kind != "narrow" and cue not in first]
    texts = first[0].text if first else "", tuple(cue.text for cue in further), tuple(cue.text for cue in rejected)
    width = calibration.width if calibration else 0
    own = unpack_vectors(stored.get((lesson.id, OWN_PART)), lesson_texts(lesson), width)
    if calibration is None or own is None:
        return Profile(lesson, *texts)

    def vectors_of(some: Sequence[Cue]) -> list[Floats]:
        rows = (unpack_vectors(stored.get((lesson.id, cue.id)), cue_texts(cue), width) for cue in some)
        return [row for row in rows if row is not None]

    added, trigger, against = vectors_of(further), vectors_of(first), vectors_of(rejected)
    rows, start = calibration.centred(np.concatenate([*added, *trigger, own, *against])), len(added) + len(trigger)
    middle, end = start + len(own) - len(lesson.near_misses), start + len(own)
    centre = unit_rows(TRIGGER_WEIGHT * rows[len(added) : start].sum(axis=0) + rows[start:middle].sum(axis=0))
    small = np.rint(BYTE_SCALE * np.vstack([rows, centre, unit_rows(centre + rows[: len(added)])])).astype(np.int8)
    lacking = start + len(against) < len(cues)
    return Profile(
        lesson, *texts, lacking, small[len(rows) :], small[:middle], small[middle:end], small[end : len(rows)]
    )


def _translated_terms(lesson: Lesson, of_examples: Sequence[Terms]) -> set[int]:
    """Those of the examples that are not in the language of most."""
    in_english = [reads_as_english(example) for example in lesson.examples]
    mostly_english = 2 * sum(in_english) >= len(in_english)
    pairs = zip(in_english, of_examples, strict=False)
    return {term for is_english, terms in pairs if is_english != mostly_english for term in terms}


def _weighted_terms(profile: Profile) -> tuple[Terms, float]:
    """Its terms, weighted as in BM25; and how fully it is described, from 0 to 1."""
    lesson, each = profile.lesson, [text_terms(wording) for wording in profile.wordings()]
    own = each[: len(each) - len(profile.further_prompts)]
    weights = {term: weight for terms in own for term, weight in terms.items()}
    size = sum(weight * weight for weight in weights.values())
    scale, gain = (size + 1) ** -LESSON_LENGTH_POWER, REPEATED_TERM_GAIN
    for terms in each[len(own) :]:
        weights = terms | weights
    for term in _translated_terms(lesson, own[2:]) - own[0].keys():
        weights[term] *= TRANSLATED_TERM_FACTOR
    counts: dict[int, float] = dict(Counter(chain(*each)))
    for term in own[-1]:
        counts[term] += TRIGGER_WEIGHT - 1
    missed = (text_terms(near_miss) for near_miss in lesson.near_misses)
    against = {term: scale * NEAR_MISS_TERM_WEIGHT * weight for terms in missed for term, weight in terms.items()}
    said = {term: scale * weights[term] * count * (1 + gain) / (count + gain) for term, count in counts.items()}
    return against | said, min(size / FULL_DESCRIPTION, 1)


class ProfileIndex:
    """Each profile has a row. Not thread-safe.

    A lesson has one profile for all who receive it. A user who has cues on a shared lesson has another in its place,
    so that nobody's prompts can affect another's matches.
    """

    def __init__(self) -> None:
        self.calibration: Calibration | None = None
        self.profiles: dict[int, Profile] = {}  # by row
        self.words = WordIndex()
        self.rows_by_prompt: dict[int, tuple[int, ...]] = {}  # by `prompt_key`
        self.columns = np.zeros(0, _COLUMNS)
        self.centres: Floats = np.zeros((0, 0), np.float32)  # by row, the first of each profile
        self._rows: dict[str, dict[str, int]] = {}  # by lesson, and then by user or NOBODY
        self._replaced_rows: dict[str, dict[int, int]] = {}  # by user: for each of their own rows, the general one
        self._codes: dict[tuple[str, str], int] = {}

    def calibrate(self, calibration: Calibration) -> None:
        self.calibration, self.centres = calibration, np.zeros((len(self.columns), calibration.width), np.float32)

    def lesson(self, lesson_id: str) -> Lesson | None:
        return self.profiles[self._rows[lesson_id][NOBODY]].lesson if lesson_id in self._rows else None

    def has_profile(self, lesson_id: str, user: str) -> bool:
        return user in self._rows.get(lesson_id, ())

    def _code(self, kind: str, name: str) -> int:
        return self._codes.setdefault((kind, name), len(self._codes) + 1)

    def add(self, profile: Profile, user: str = NOBODY) -> None:
        """A lesson's general profile comes before those of its users."""
        lesson, (terms, detail) = profile.lesson, _weighted_terms(profile)
        row = self.words.add(terms)
        if row >= len(self.columns):
            more = row // 4 + 64
            self.columns = np.concatenate([self.columns, np.zeros(more, _COLUMNS)])
            self.centres = np.pad(self.centres, ((0, more), (0, 0)))
        self.profiles[row] = profile
        self._rows.setdefault(lesson.id, {})[user] = row
        if user:
            self._replaced_rows.setdefault(user, {})[row] = self._rows[lesson.id][NOBODY]
        for key in profile.prompt_keys():
            self.rows_by_prompt[key] = (*self.rows_by_prompt.get(key, ()), row)
        audience = 0 if user or not lesson.shared else self._code("audience", lesson.audience)
        author = 0 if user or not lesson.user else self._code("user", lesson.user)
        embedded = len(profile.wording_vectors) > 0
        self.columns[row] = audience, author, lesson.always, embedded, profile.lacks_vectors, detail
        if embedded:
            self.centres[row] = profile.centres[0] / BYTE_SCALE

    def remove(self, lesson_id: str) -> None:
        """With the profiles of its users."""
        for user, row in self._rows.pop(lesson_id, {}).items():
            for key in self.profiles.pop(row).prompt_keys():
                if others := tuple(other for other in self.rows_by_prompt.pop(key) if other != row):
                    self.rows_by_prompt[key] = others
            self.words.remove(row)
            self.columns[row] = self.centres[row] = 0
            if user:
                del self._replaced_rows[user][row]

    def rows_of(self, lesson_ids: Iterable[str]) -> list[int]:
        return [row for name in lesson_ids for row in self._rows.get(name, {}).values()]

    def rows_to_compare(self, author: str | None) -> Rows:
        """Of all shared lessons and that user's own. With None, of everyone's private lessons."""
        shared, authors = self.columns["audience"] > 0, self.columns["author"]
        if author is None:
            return np.flatnonzero(~shared & (authors > 0))
        return np.flatnonzero(shared | (authors == self._codes.get(("user", author), -1)))

    def rows_for(self, actor: Actor) -> Rows:
        """One row for each lesson that this actor receives, in ascending order."""
        user = actor.person or NOBODY
        received = self.columns["author"] == self._codes.get(("user", user), -1)
        for audience in actor.audiences:
            received |= self.columns["audience"] == self._codes.get(("audience", audience), -1)
        if replaced := self._replaced_rows.get(user):
            own, general = list(replaced), list(replaced.values())
            received[own], received[general] = received[general], False
        return np.flatnonzero(received)
