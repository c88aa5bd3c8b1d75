"""What a new version of a file, or an edited export, changes in the lessons that are stored."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from lessonbook.app.context import Transaction
from lessonbook.app.lessons.curate import discard, edit
from lessonbook.app.lessons.putting_back import family_of
from lessonbook.app.lessons.replacing import undo_replacement
from lessonbook.app.lessons.revising import revise
from lessonbook.app.lessons.saving import same_lesson
from lessonbook.app.sharing.access import changes_by_proposal, may_change, may_see, role_of
from lessonbook.app.sharing.proposals import remove_proposal
from lessonbook.app.sources.identity import SourceVersion
from lessonbook.app.sources.import_report import ImportedRow, RowOutcome, imported_row
from lessonbook.app.sources.import_rows import CheckedFile, FileLesson, ImportChoices, RowChoice
from lessonbook.formats.documents import HEADING_JOINT
from lessonbook.formats.rows import content_checksum, errors_at
from lessonbook.matching.terms import split_words
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson, with_status
from lessonbook.records.scope import last_day
from lessonbook.records.sources import UNTICKED, Piece
from lessonbook.records.text import text_key
from lessonbook.records.wording import EDITABLE_FIELDS, lesson_fields, same_scope, typed_part, typed_when, with_changes
from lessonbook.store.cues import add_cue
from lessonbook.store.lessons import get_lessons, lessons_saying, save_lesson
from lessonbook.store.sources import pieces_of, sources_seen_by

# A new row is an old one if it has the same words; or this share of words in common, under its heading or anywhere.
_PAIRING_ROUNDS: tuple[tuple[Callable[[Lesson], str], float], ...] = (
    (lambda lesson: text_key(lesson.text), 0.0),
    (lambda lesson: typed_when(lesson).rpartition(HEADING_JOINT)[2], 0.4),
    (lambda lesson: "", 0.7),
)
_MOST_LIKENESSES = 200
_DELETED_SINCE = "Its lesson has been deleted or declined. Tick it to bring it back."
_EDITED_SINCE = "Its lesson has been edited or split. Tick it to follow the file all the same."


@dataclass(frozen=True)
class LessonChange:
    number: int
    old: list[Lesson]  # several, where a person split the piece
    new: FileLesson | None  # None: the file no longer has it
    fields: dict[str, Any]  # that differ
    question: bool
    applied: bool
    proposed: bool  # it waits for an admin

    def as_row(self) -> ImportedRow:
        old, why = self.old[0], _EDITED_SINCE * (self.question and not self.applied)
        why = "The change waits for review." if self.proposed else why
        why = why if _is_live(old) else "It is back from Deleted."
        outcome: RowOutcome = "kept" if not self.applied else "changed" if self.new else "removed"
        if self.new is None:
            return imported_row(self.number, "", outcome, old, why=why)
        was = "\n".join(one.text for one in self.old)
        was_when = old.when if "when" in self.fields else ""
        shown = replace(old, **self.fields)
        return imported_row(self.number, self.new.place, outcome, shown, why=why, was=was, was_when=was_when)


@dataclass
class Revision:
    fresh: list[FileLesson] = field(default_factory=list)  # for the plan, which may yet find them in the store
    changes: list[LessonChange] = field(default_factory=list)
    settled: list[ImportedRow] = field(default_factory=list)  # rows that are as they were
    pieces: list[Piece] = field(default_factory=list)  # of all but the fresh rows
    handed_over: dict[str, str] = field(default_factory=dict)  # by lesson, the other source that still has it
    adopted: set[str] = field(default_factory=set)  # lessons whose source is no longer on record


def _differences(old: Lesson, new: Lesson, names: Iterable[str] = EDITABLE_FIELDS) -> dict[str, Any]:
    """What a model wrote stays, unless the file says something else."""

    def value(lesson: Lesson, name: str) -> object:
        return last_day(lesson.until, lesson.zone) if name == "until" else getattr(lesson, name)

    versions = old, typed_part(old)
    differing = (name for name in EDITABLE_FIELDS if name in names)
    return {
        name: getattr(new, name) for name in differing if value(new, name) not in (value(one, name) for one in versions)
    }


def _is_live(lesson: Lesson) -> bool:
    return lesson.status not in ("deleted", "declined")


def _words_in_scope(lesson: Lesson) -> tuple[object, ...]:
    return text_key(lesson.text), typed_when(lesson), lesson.models, lesson.project, lesson.user, lesson.audience


def _likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _pair_alike(
    gone: Mapping[int, Lesson], rows: Sequence[FileLesson], group_of: Callable[[Lesson], str], least: float
) -> dict[int, FileLesson]:
    """Within each group, the most alike first. Numbers are what changes most often, so they do not count."""

    def words_of(lesson: Lesson) -> set[str]:
        return {word for word in split_words(lesson.text) if not word[0].isdigit()}

    groups: dict[str, dict[int, set[str]]] = defaultdict(dict)
    for number, lesson in gone.items():
        groups[group_of(lesson)][number] = words_of(lesson)
    scored = []
    for at, row in enumerate(rows if gone else ()):
        words, olds = words_of(row.lesson), islice(groups[group_of(row.lesson)].items(), _MOST_LIKENESSES)
        scored += heapq.nlargest(5, ((_likeness(words, theirs), -at, -number) for number, theirs in olds))
    paired, taken = dict[int, FileLesson](), set[int]()
    for likeness, at, number in sorted(scored, reverse=True):
        if likeness >= least and at not in taken and -number not in paired:
            paired[-number] = rows[-at]
            taken.add(at)
    return paired


def _pair_up(gone: Mapping[int, Lesson], rows: Sequence[FileLesson]) -> dict[int, FileLesson]:
    """By the number of an old piece, the row that it has become."""
    paired: dict[int, FileLesson] = {}
    for group_of, least in _PAIRING_ROUNDS:
        taken = set(map(id, paired.values()))
        left = {number: lesson for number, lesson in gone.items() if number not in paired}
        paired |= _pair_alike(left, [row for row in rows if id(row) not in taken], group_of, least)
    return paired


class Reviser:
    """Reads the store, and changes nothing."""

    def __init__(self, tx: Transaction, actor: Actor, choices: ImportChoices) -> None:
        self._tx, self._actor, self._choices = tx, actor, choices
        self.revision = Revision()

    def _choice(self, number: int) -> RowChoice:
        return self._choices.rows.get(number) or RowChoice()

    def _change(
        self, number: int, old: list[Lesson], new: FileLesson | None, fields: dict[str, Any], question: bool
    ) -> LessonChange:
        use = self._choice(number).use
        applied = not question if use is None else use
        proposed = applied and new is not None and changes_by_proposal(self._actor, old[0])
        change = LessonChange(number, old, new, fields, question, applied, proposed)
        self.revision.changes.append(change)
        return change

    def follow_export(self, rows: Sequence[FileLesson]) -> list[FileLesson]:
        """Returns the rows that change no stored lesson. One that the file lacks stays, since an export may be cut."""
        stored, rest = get_lessons(self._tx.connection, [row.ref.rpartition(".")[0] for row in rows if row.ref]), []
        for row in rows:
            name, _, state = row.ref.rpartition(".")
            old = stored.get(name)
            is_theirs = old and _is_live(old) and may_change(self._actor, old) and content_checksum(row.lesson) != state
            if old and is_theirs and (fields := _differences(old, row.lesson, row.stated)):
                self._change(row.number, [stored.pop(name)], row, fields, content_checksum(old) != state)
            else:
                rest.append(row)
        return rest

    def follow_pieces(self, version: SourceVersion, file: CheckedFile, rows: Sequence[FileLesson]) -> None:
        """Rows are matched with the old pieces by their keys, and what is left of both by their words."""
        revision, pieces = self.revision, version.pieces
        stored = get_lessons(self._tx.connection, [name for one in pieces for name in one.ids])
        live = {name: lesson for name, lesson in stored.items() if _is_live(lesson)}
        known = {piece.key: piece for piece in pieces if piece.state != UNTICKED}
        kept, fresh = self._unchanged(known, live, rows)
        gone = self._gone(version, file.count + 1, kept, live)
        # Unticking a row that would change a lesson keeps that lesson. Unticking one that has not changed removes it.
        paired = self._paired(gone, [one for one in fresh if one.key not in known or not self._is_unticked(one)])
        for number, (piece, lessons) in gone.items():
            self._follow_piece(number, piece, lessons, paired.get(number))
        taken, said = set(map(id, paired.values())), {_words_in_scope(row.lesson) for row in paired.values()}
        for row in (one for one in fresh if id(one) not in taken):
            if self._is_unticked(row):
                self._settle(row, row.lesson, "You left it out.")
            elif said and _words_in_scope(row.lesson) in said:
                self._settle(row, row.lesson)
            elif back := self._lesson_that_left(row):
                self._change(row.number, [back], row, {}, False)
                revision.pieces.append(row.as_piece([back.id])._replace(state=content_checksum(back)))
            else:
                revision.fresh.append(row)
        changed = {row.key for row in paired.values()}
        revision.pieces += [*kept.values(), *(piece for piece in file.unticked if piece.key not in changed)]

    def _lesson_that_left(self, row: FileLesson) -> Lesson | None:
        """A project's file loses rows and gets them back as branches change. Their examples and errors must stay."""
        if not self._choices.mirrors:
            return None
        twins = lessons_saying(self._tx.connection, row.lesson.text, deleted=True)
        alike = [one for one in twins if same_scope(one, row.lesson) and one.user in (None, row.lesson.user)]
        gone = [one for one in alike if one.reason == "left_its_file" and not one.earlier_reason]
        return gone[-1] if gone and not any(map(_is_live, alike)) else None

    def _is_unticked(self, row: FileLesson) -> bool:
        return self._choice(row.number).use is False

    def _settle(self, row: FileLesson, lesson: Lesson, why: str = "") -> None:
        outcome: RowOutcome = "left_out" if why else "known"
        self.revision.settled.append(imported_row(row.number, row.place, outcome, lesson, why=why))

    def _unchanged(
        self, known: Mapping[str, Piece], live: Mapping[str, Lesson], rows: Sequence[FileLesson]
    ) -> tuple[dict[str, Piece], list[FileLesson]]:
        """The pieces that stay as they are, and the other rows."""
        kept, fresh = dict[str, Piece](), list[FileLesson]()
        for row in rows:
            piece, choice = known.get(row.key), self._choice(row.number)
            lessons = [live[name] for name in piece.ids if name in live] if piece else []
            overruled = choice.use is False or choice.texts or choice.when is not None or (choice.use and not lessons)
            if piece is None or overruled:
                fresh.append(row)
                continue
            kept[piece.key] = piece
            for lesson in [one for one in lessons if may_see(self._actor, one)] or [row.lesson]:
                self._settle(row, lesson, "" if lessons else _DELETED_SINCE)
        return kept, fresh

    def _gone(
        self, version: SourceVersion, first: int, kept: Mapping[str, Piece], live: Mapping[str, Lesson]
    ) -> dict[int, tuple[Piece, list[Lesson]]]:
        """The other pieces with their lessons, numbered on from the file's rows. Two rows may share a lesson."""
        held = {name for piece in kept.values() for name in piece.ids}
        free, gone = {name: lesson for name, lesson in live.items() if name not in held}, {}
        for other in sources_seen_by(self._tx.connection, self._actor) if free and not self._choices.mirrors else ():
            for piece in pieces_of(self._tx.connection, other.id) if other.id != version.source.id else ():
                self.revision.handed_over |= {name: other.id for name in piece.ids if free.pop(name, None)}
        for number, piece in enumerate(version.pieces, first):
            if lessons := [free.pop(name) for name in piece.ids if name in free]:
                if all(may_change(self._actor, lesson) for lesson in lessons):
                    gone[number] = piece, lessons
                else:
                    self.revision.pieces.append(piece)
        return gone

    def _paired(
        self, gone: Mapping[int, tuple[Piece, list[Lesson]]], rows: Sequence[FileLesson]
    ) -> dict[int, FileLesson]:
        """A lesson never gets the words of a row that is for other readers."""
        groups: dict[object, tuple[dict[int, Lesson], list[FileLesson]]] = defaultdict(lambda: ({}, []))
        keyed = all(piece.key for piece, _ in gone.values())
        for number, (piece, (lesson, *_)) in gone.items():
            if lesson.reason != "replaced":  # A correction has replaced the old words, and says nothing of new ones.
                groups[piece.key.split(".")[1] if keyed else (lesson.user, lesson.audience)][0][number] = lesson
        for row in {_words_in_scope(one.lesson): one for one in reversed(rows if gone else ())}.values():
            groups[row.key.split(".")[1] if keyed else (row.lesson.user, row.lesson.audience)][1].insert(0, row)
        paired = {number: row for group in groups.values() for number, row in _pair_up(*group).items()}
        leaving = {lesson.id for _, lessons in gone.values() for lesson in lessons}

        def is_said(old: Lesson, row: FileLesson) -> bool:
            twin = same_lesson(self._tx, with_changes(old, _differences(old, row.lesson)))
            return twin is not None and twin.id not in leaving

        return {number: row for number, row in paired.items() if not is_said(gone[number][1][0], row)}

    def _follow_piece(self, number: int, piece: Piece, old: list[Lesson], row: FileLesson | None) -> None:
        revision = self.revision
        edited = any(
            content_checksum(one) != piece.state if piece.state else one.taught_at > one.created_at for one in old
        )
        if row is None:
            if not self._change(number, old, None, {}, edited).applied and self._choice(number).use is None:
                revision.pieces.append(piece)  # The question comes again with the next import.
            return
        fields = _differences(old[0], row.lesson, row.stated)
        if not fields and len(old) == 1:
            self._settle(row, old[0])
        elif not self._change(row.number, old, row, fields, edited and not self._choice(row.number).texts).applied:
            answered = self._choice(row.number).use is False
            revision.pieces.append(row.as_piece(piece.ids) if answered else piece)
            return
        state = row.state or content_checksum(with_changes(old[0], fields))  # It may have fields that the file lacks.
        revision.pieces.append(row.as_piece([old[0].id])._replace(state=state))


def apply_changes(tx: Transaction, actor: Actor, changes: Sequence[LessonChange]) -> list[list[Lesson]]:
    """Returns the families of the lessons as they were. Removals come first, so that their words are free."""
    families = []
    for change in sorted((one for one in changes if one.applied), key=lambda one: one.new is not None):
        for lesson in change.old:  # With those that it has replaced, which may come back.
            family = family_of(tx, lesson)
            families.append([one for one in family if lesson.id in (one.id, one.source_id) or one.reason == "replaced"])
        for lesson in change.old[1 if change.new else 0 :]:
            if lesson.is_proposal:
                remove_proposal(tx, lesson, role_of(actor, lesson))
            else:
                discard(tx, actor, lesson, "left_its_file")
                undo_replacement(tx, actor, lesson)
        if change.new and not _is_live(old := change.old[0]):
            revise(tx, actor, old, with_status(old, "active"), "restored")
        elif change.new:
            with errors_at(change.new.place):
                edited = edit(tx, actor, change.old[0].id, lesson_fields(**change.fields))
            if edited.origin != "import" and not change.new.ref:  # Its words are the file's again.
                save_lesson(tx.connection, replace(edited, origin="import"))
            for trigger in change.new.triggers:
                add_cue(tx.connection, change.old[0].id, actor.account, "trigger", trigger)
    return families
