"""Decides which rows of a file are new, and whose they become. Nothing that is stored is ever overwritten."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

from lessonbook.app.access import may_see, role_of
from lessonbook.formats.rows import LESSON_TIMES, FileRow, stable_id
from lessonbook.records.actors import Actor, User
from lessonbook.records.lessons import EVERYONE, NOBODY, PRIVATE, Lesson, new_id, with_status
from lessonbook.records.limits import MAX_CUES
from lessonbook.records.text import text_key
from lessonbook.store.database import Connection
from lessonbook.store.lessons import find_lessons, lesson_to_row
from lessonbook.store.transfer import row_key, stored_keys, stored_text_keys, table_rows


def with_import_owner(lesson: Lesson, actor: Actor, shared: bool, whole_store: bool) -> Lesson:
    """Only an admin's file says whose a lesson is and who gets it."""
    if not actor.is_admin:
        lesson = with_status(lesson, "active") if lesson.is_proposal else lesson
        return replace(lesson, user=actor.person, audience=PRIVATE, source_id=None)
    if lesson.user or whole_store:
        return replace(lesson, audience=lesson.audience or (EVERYONE if lesson.status == "proposed" else PRIVATE))
    audience = lesson.audience if lesson.audience.startswith("group:") else EVERYONE
    if shared:
        return replace(with_status(lesson, "active") if lesson.status == "proposed" else lesson, audience=audience)
    if actor.person and lesson.audience in ("", PRIVATE):
        return with_import_owner(lesson, User(actor.person), False, False)
    return replace(lesson, audience=audience, status="proposed" if lesson.status == "active" else lesson.status)


class ImportPlan:
    """Takes a file's lessons and then its other rows, and collects the rows to insert."""

    def __init__(self, connection: Connection, actor: Actor, now: float) -> None:
        self.connection, self.actor, self.now = connection, actor, now
        self.rows: dict[str, list[FileRow]] = defaultdict(list)
        self.added: dict[str, Lesson] = {}
        self.known = self.left_out = 0
        self._ids: dict[str, str] = {}  # the file's lesson ids, and the store's for them
        self._stored = {lesson.id: lesson for lesson in find_lessons(connection)}
        self._twins: dict[str, list[Lesson]] = defaultdict(list)
        for key, name in stored_text_keys(connection):
            self._twins[key].append(self._stored[name])
        cues = [(row["lesson_id"], row["user_id"], row["kind"], row["text"]) for row in table_rows(connection, "cues")]
        self._cues, self._cue_counts = set(cues), Counter(cue[:3] for cue in cues)
        self._keys: dict[str, set[tuple[object, ...]]] = {}

    def _same(self, lesson: Lesson, key: str, ids: tuple[str, str]) -> Lesson | None:
        actor = self.actor
        found = [old for name in ids if (old := self._stored.get(name)) and (actor.is_admin or may_see(actor, old))]
        for old in self._twins[key]:
            theirs = old.user == lesson.user and (
                old.audience == lesson.audience or not (lesson.shared or old.source_id)
            )
            received = old.status == "active" and old.audience in actor.audiences
            if theirs or (received and lesson.user in (None, actor.account) and not lesson.source_id):
                found.append(old)
        # As in teaching, a deleted lesson does not stand in the way of the same words.
        return next((old for old in found if old.status != "deleted" or lesson.status in ("deleted", "draft")), None)

    def add_lesson(self, lesson: Lesson, triggers: list[str], at: float) -> None:
        key, own_id = text_key(lesson.text), bool(lesson.id and self.actor.is_admin)
        name = lesson.id if own_id else stable_id(lesson.user, lesson.audience, lesson.id or key)
        if same := self._same(lesson, key, (lesson.id, name)):
            name, self.known = same.id, self.known + 1
            if lesson.status == "proposed" != same.status:
                triggers = []  # They would widen its reach without a review.
        elif lesson.status == "deleted" and not self.actor.is_admin:
            self.left_out += 1
            return
        else:
            name = new_id() if name in self._stored else name
            times: FileRow = {field: getattr(lesson, field) or at for field in LESSON_TIMES}
            if not self.actor.is_admin:
                times = {field: min(value, at) for field, value in times.items()}
            self._stored[name] = self.added[name] = replace(lesson, id=name, **times)
            if not own_id:  # A store may hold the same words twice, and so may its export.
                self._twins[key].append(self.added[name])
        self._ids.setdefault(lesson.id or name, name)
        user = lesson.user or NOBODY
        cue = {"lesson_id": name, "user_id": user, "kind": "trigger", "chat_id": "", "reply_id": "", "public": True}
        for text in triggers:
            self._add_cue({**cue, "id": new_id(), "text": text, "position": self._cue_counts[name, user, "trigger"]})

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
        if name not in self._keys:
            self._keys[name] = stored_keys(self.connection, name)
        keys, key = self._keys[name], row_key(name, row)
        new = key not in keys
        keys.add(key)
        return new

    def add_rows(self, name: str, rows: list[FileRow]) -> None:
        actor, ids = self.actor, self._ids
        rated = {(row["user_id"], f"rating:{row['reply_id']}") for row in self.rows["ratings"]}
        for row in rows:
            if row.get("lesson_id"):
                row["lesson_id"] = ids.get(row["lesson_id"], row["lesson_id"])
            lesson, personal = self._stored.get(row.get("lesson_id", "")), name in ("cues", "mutes", "history")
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
            if name == "cues":
                self._add_cue(row if actor.is_admin else {**row, "id": new_id()})
            elif self._is_new(name, row):
                self.rows[name].append(row)

    def finish(self) -> None:
        """Add the rows of the new lessons, with a first entry in their history."""
        told = {row["lesson_id"] for row in self.rows["history"]}
        for name, lesson in self.added.items():
            row = lesson_to_row(lesson)
            if lesson.source_id:
                row["source_id"] = self._ids.get(lesson.source_id, lesson.source_id)
            self.rows["lessons"].append(row)
            if name not in told:
                entry = {"lesson_id": name, "position": 1, "at": self.now, "event": "imported", "text": lesson.text}
                reader = NOBODY if lesson.shared else row["user_id"]
                self.rows["history"].append(
                    {**entry, "private_to": reader, "made_by": role_of(self.actor, lesson), "details": {}}
                )
