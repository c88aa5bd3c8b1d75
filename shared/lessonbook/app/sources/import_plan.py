"""Decides which rows of a file are new, and whose they become. Nothing that is stored is overwritten."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from lessonbook.app.sharing.access import changes_by_proposal, may_change, may_see, role_of
from lessonbook.formats.rows import FILE_TABLES, LESSON_TIMES, FileRow, stable_id
from lessonbook.records.actors import Actor, User
from lessonbook.records.lessons import EVERYONE, NOBODY, PRIVATE, Lesson, new_id, with_status
from lessonbook.records.limits import MAX_CUES
from lessonbook.records.scope import same_project
from lessonbook.records.sources import EARLIER_IMPORT
from lessonbook.records.text import text_key
from lessonbook.records.wording import typed_part, typed_when
from lessonbook.store.database import Connection
from lessonbook.store.lessons import get_lessons, lesson_to_row
from lessonbook.store.transfer import row_key, stored_cues, stored_feedback, stored_keys, stored_twins

_FILLED_FIELDS = ("when", "examples", "near_misses", "models", "until")
# Anyone may import their rows, for a lesson that they can see.
_PERSONAL_TABLES = ("cues", "mutes", "history")

LessonWithTriggers = tuple[Lesson, list[str]]
# The lesson that stands for one of a file, and whether it is new. None if it is left out.
PlacedLesson = tuple[Lesson, bool] | None


def with_import_owner(lesson: Lesson, actor: Actor, shared: bool, whole_store: bool, readers: str) -> Lesson:
    """Only an admin's file says whose a lesson is. With `shared`, one that names no audience is for the `readers`."""
    audience = lesson.audience or (PRIVATE if lesson.user else readers)
    if not actor.is_admin and shared and actor.manages(audience):
        lesson = with_status(lesson, "active") if lesson.is_proposal else lesson
        return replace(lesson, user=None, audience=audience, source_id=None, older_id=None, relation="")
    if not actor.is_admin:
        lesson = with_status(lesson, "active") if lesson.is_proposal else lesson
        relation = "overrides" if lesson.replaces else lesson.relation  # For others, that is an admin's decision.
        return replace(lesson, user=actor.person, audience=PRIVATE, source_id=None, relation=relation)
    if lesson.user or whole_store:
        lesson = replace(lesson, audience=lesson.audience or (EVERYONE if lesson.status == "proposed" else PRIVATE))
        # Nobody here has approved what another store shared.
        return with_status(lesson, "proposed") if lesson.shared and lesson.status == "active" and not shared else lesson
    audience = lesson.audience if lesson.audience.startswith("group:") or lesson.audience == EVERYONE else readers
    if shared and lesson.audience != PRIVATE:
        return replace(with_status(lesson, "active") if lesson.status == "proposed" else lesson, audience=audience)
    if actor.person and lesson.audience in ("", PRIVATE):
        return with_import_owner(lesson, User(actor.person), False, False, readers)
    if lesson.audience == PRIVATE:
        return lesson
    return replace(lesson, audience=audience, status="proposed" if lesson.status == "active" else lesson.status)


class ImportPlan:
    """Takes a file's lessons and then its other rows, and collects the rows to insert.

    Of the store it reads only what the file names or repeats.
    """

    def __init__(
        self,
        connection: Connection,
        actor: Actor,
        now: float,
        headed: bool,
        leaving: Collection[str],
        mirrors: bool = False,
    ) -> None:
        """In a `headed` file, a lesson's `when` is part of what it says. The import removes the lessons `leaving`.

        A file that `mirrors` a project lists its shared lessons too, without saying which they are.
        """
        self.connection, self.actor, self.now = connection, actor, now
        self._headed, self._leaving, self._mirrors = headed, leaving, mirrors
        self.rows: dict[str, list[FileRow]] = defaultdict(list)
        self.added: dict[str, Lesson] = {}
        self.known = self.left_out = 0
        self.fills: dict[str, FileRow] = {}  # for the blank fields of known lessons, by their id
        self._ids: dict[str, str] = {}  # the file's lesson ids, and the store's for them
        self._stored: dict[str, Lesson] = {}
        self._twins: dict[str, list[Lesson]] = defaultdict(list)
        self._triggers: list[tuple[str, str, str]] = []  # those in the lessons' own rows: lesson, user and text
        self._cues: set[tuple[str, ...]] = set()
        self._cue_counts: Counter[tuple[str, ...]] = Counter()
        self._keys: dict[str, set[tuple[object, ...]]] = defaultdict(set)

    def _read_lessons(self, ids: Iterable[str | None]) -> None:
        self._stored |= get_lessons(self.connection, list({name for name in ids if name and name not in self._stored}))

    def _name_for(self, lesson: Lesson, key: str) -> str:
        if lesson.id and self.actor.is_admin:
            return lesson.id
        return stable_id(lesson.user, lesson.audience, lesson.id or key + (lesson.project or "").casefold())

    def add_lessons(self, lessons: Sequence[LessonWithTriggers]) -> list[PlacedLesson]:
        keys = [text_key(lesson.text) for lesson, _ in lessons]
        names = [self._name_for(lesson, key) for (lesson, _), key in zip(lessons, keys, strict=True)]
        said = {(key, lesson.user or NOBODY) for (lesson, _), key in zip(lessons, keys, strict=True)}
        twins = [
            (key, name)
            for key, user, audience, name in stored_twins(self.connection, keys)
            if (key, user) in said or audience in self.actor.audiences
        ]
        self._read_lessons([*names, *(lesson.id for lesson, _ in lessons), *(name for _, name in twins)])
        for key, name in twins:
            self._twins[key].append(self._stored[name])
        return [
            self._add_lesson(*lessons[at], keys[at], names[at], self.now + (at + 1 - len(lessons)) * 1e-6)
            for at in range(len(lessons))
        ]

    def _holds_for(self, old: Lesson, lesson: Lesson) -> bool:
        """Whether a lesson with the same words holds wherever the file's would."""
        when, old_when = typed_when(lesson), typed_when(old)
        unsaid = not old_when or not (when or old.imported_from)
        models = not old.models or (bool(lesson.models) and {*lesson.models} <= {*old.models})
        return (
            same_project(old.project, lesson.project) and models and (when == old_when or (unsaid and not self._headed))
        )

    def _same(self, lesson: Lesson, key: str, ids: tuple[str, str]) -> Lesson | None:
        actor = self.actor
        found = [old for name in ids if (old := self._stored.get(name)) and (actor.is_admin or may_see(actor, old))]
        # A source knows which of its lessons were edited. For the others, only the id tells that they had these words.
        found = [
            old for old in found if lesson.id or (lesson.imported_from and old.imported_from in ("", EARLIER_IMPORT))
        ]
        twins = (one for one in self._twins[key] if one.id not in self._leaving and one.reason != "noticed")
        for old in (one for one in twins if self._holds_for(one, lesson)):
            theirs = old.user == lesson.user and (
                old.audience == lesson.audience or not (lesson.shared or old.source_id)
            )
            audiences = (EVERYONE, lesson.audience) if lesson.shared else actor.audiences
            received = old.status == "active" and old.audience in audiences
            if theirs or (
                received and (self._mirrors or lesson.user in (None, actor.account)) and not lesson.source_id
            ):
                found.append(old)
        # As in teaching, a deleted lesson does not stand in the way of the same words.
        return next((old for old in found if old.status != "deleted" or lesson.status in ("deleted", "draft")), None)

    def _note_blanks(self, same: Lesson, lesson: Lesson) -> None:
        """What a model wrote counts as blank."""
        typed, actor = typed_part(same), self.actor
        blanks = {
            name: value for name in _FILLED_FIELDS if (value := getattr(lesson, name)) and not getattr(typed, name)
        }
        changeable = may_change(actor, same) and not changes_by_proposal(actor, same) and same.status != "declined"
        if blanks and changeable and not lesson.id and same.id not in self.added and same.status != "deleted":
            self.fills.setdefault(same.id, blanks)

    def _add_lesson(self, lesson: Lesson, triggers: list[str], key: str, name: str, at: float) -> PlacedLesson:
        if same := self._same(lesson, key, (lesson.id, name)):
            name, self.known = same.id, self.known + 1
            self._note_blanks(same, lesson)
            if lesson.status == "proposed" != same.status:
                triggers = []  # They would widen its reach without a review.
        elif lesson.status == "deleted" and not self.actor.is_admin:
            self.left_out += 1
            return None
        else:
            name = new_id() if name in self._stored else name
            times: FileRow = {field: getattr(lesson, field) or at for field in LESSON_TIMES}
            if not self.actor.is_admin:
                times = {field: min(value, at) for field, value in times.items()}
            self._stored[name] = self.added[name] = replace(lesson, id=name, **times)
            if not (lesson.id and self.actor.is_admin):  # A store may hold the same words twice, and so may its export.
                self._twins[key].append(self.added[name])
        self._ids.setdefault(lesson.id or name, name)
        # A reviewer's export has their own prompts, and the known lesson may be another audience's.
        holder = self.actor.account if same and not self.actor.is_admin else lesson.user or NOBODY
        self._triggers += [(name, holder, text) for text in triggers]
        return self._stored[name], same is None

    def _add_cues(self, rows: list[FileRow]) -> None:
        holders = {trigger[:2] for trigger in self._triggers} | {(row["lesson_id"], row["user_id"]) for row in rows}
        if not self.actor.is_admin:
            holders |= {(name, NOBODY) for name, _ in holders}
        stored = stored_cues(self.connection, (holder for holder in holders if holder[0] not in self.added))
        self._cues.update(stored)
        self._cue_counts.update(cue[:3] for cue in stored)
        trigger = {"kind": "trigger", "chat_id": "", "reply_id": "", "public": True}
        for name, user, text in self._triggers:
            place = {"lesson_id": name, "user_id": user, "position": self._cue_counts[name, user, "trigger"]}
            self._add_cue({**trigger, **place, "id": new_id(), "text": text})
        for row in rows:
            self._add_cue(row if self.actor.is_admin else {**row, "id": new_id()})

    def _add_cue(self, row: FileRow) -> None:
        group = row["lesson_id"], row["user_id"], row["kind"]
        row["public"] &= group[1:] == (NOBODY, "trigger")
        holders = [row["user_id"]] if self.actor.is_admin else [row["user_id"], NOBODY]
        known = any((row["lesson_id"], user, row["kind"], row["text"]) in self._cues for user in holders)
        if row["text"] and not known and self._cue_counts[group] < MAX_CUES:
            self._cue_counts[group] += 1
            if row["kind"] == "trigger":
                self._cues.add((*group, row["text"]))
            self.rows["cues"].append(row if self._is_new("cues", row) else {**row, "id": new_id()})

    def _is_new(self, name: str, row: FileRow) -> bool:
        keys, key = self._keys[name], row_key(name, row)
        new = key not in keys
        keys.add(key)
        return new

    def add_tables(self, tables: dict[str, list[FileRow]]) -> None:
        """The host's CSV export names no replies, so its feedback may be here already under another reply's id."""
        stored = stored_feedback(self.connection, (row["feedback_id"] for row in tables["ratings"]))
        ratings = ((row["reply_id"], row["feedback_id"]) for row in tables["ratings"])
        doubled = {reply for reply, feedback in ratings if stored.get(feedback, reply) != reply}
        named = (row["lesson_id"] for name in _PERSONAL_TABLES for row in tables[name])
        self._read_lessons(self._ids.get(name, name) for name in named)
        for name in FILE_TABLES:
            key = {"replies": "id", "ratings": "reply_id"}.get(name, "")
            rows = list(self._wanted_rows(name, [row for row in tables[name] if row.get(key) not in doubled]))
            self._keys[name] = stored_keys(self.connection, name, rows)
            if name == "cues":
                self._add_cues(rows)
            elif new := [row for row in rows if self._is_new(name, row)]:
                self.rows[name] += new

    def _wanted_rows(self, name: str, rows: list[FileRow]) -> Iterable[FileRow]:
        """With the store's ids for the file's."""
        actor, ids = self.actor, self._ids
        rated = {(row["user_id"], f"rating:{row['reply_id']}") for row in self.rows["ratings"]}
        for row in rows:
            if row.get("lesson_id"):
                row["lesson_id"] = ids.get(row["lesson_id"], row["lesson_id"])
            lesson, personal = self._stored.get(row.get("lesson_id", "")), name in _PERSONAL_TABLES
            if not (lesson and (actor.is_admin or may_see(actor, lesson)) if personal else actor.is_admin):
                self.left_out += 1
                continue
            if not actor.is_admin:
                row["private_to" if name == "history" else "user_id"] = actor.account
            if name == "replies":
                row["given"] = json.dumps([[ids.get(given[0], given[0]), *given[1:]] for given in row["given"]])
                places = row["background"].items()
                row["background"] = json.dumps({place: [ids.get(old, old) for old in olds] for place, olds in places})
            elif name == "ratings":
                row["verdicts"] = {ids.get(old, old): verdict for old, verdict in row["verdicts"].items()}
                row["muted"] = [ids.get(old, old) for old in row["muted"]]
            elif name == "history" and row["lesson_id"] not in self.added:
                continue
            elif name == "mutes" and not row["user_id"]:
                continue  # Release 1.0.0 made these of a script's verdicts, and nobody could lift them.
            elif name == "signs" and row["id"].startswith("rating:") and (row["user_id"], row["id"]) not in rated:
                continue  # The stored rating stands, and so does what follows from it.
            yield row

    def finish(self) -> None:
        """Add the rows of the new lessons, with a first entry in their history."""
        told = {row["lesson_id"] for row in self.rows["history"]}
        self._read_lessons(self._ids.get(one.older_id or "", one.older_id) for one in self.added.values())
        for name, lesson in self.added.items():
            row = lesson_to_row(lesson)
            for link in ("source_id", "older_id"):
                row[link] = self._ids.get(row[link], row[link])
            if row["older_id"] == name or row["older_id"] not in self._stored:
                row |= {"older_id": None, "relation": ""}
            self.rows["lessons"].append(row)
            if name not in told:
                entry = {"lesson_id": name, "position": 1, "at": self.now, "event": "imported", "text": lesson.text}
                reader = NOBODY if lesson.shared else row["user_id"]
                self.rows["history"].append(
                    {**entry, "private_to": reader, "made_by": role_of(self.actor, lesson), "details": {}}
                )
