"""Which window a chat model has, and what its chats have shown of that for Health and "Try a prompt"."""

from dataclasses import asdict, replace
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.window import Window, WindowUse
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.task_models import get_aptitude
from lessonbook.tasks.long_reading import TESTED_WINDOW, WINDOW_TASK, WINDOW_VERSION

_WINDOWS = "windows"
# A note that no chat has renewed for so long is of a model, or of a book, that is no longer in use.
_NOTE_SECONDS = 3 * SECONDS_PER_DAY
_RENEW_SECONDS = 3_600
# The system prompt varies a little from chat to chat, which is not worth a write.
_FIXED_TOKENS_STEP = 100


def window_for(tx: Transaction, request: InjectionRequest) -> Window:
    model = request.base_model or request.model
    tested = request.window.assumed and get_aptitude(tx.connection, model, WINDOW_TASK, WINDOW_VERSION).apt
    return TESTED_WINDOW if tested else request.window


def window_notes(tx: Transaction) -> dict[str, dict[str, Any]]:
    """By model: the fields of its latest WindowUse, and the time `at` which that and its `book` were seen."""

    def recent(note: dict[str, Any] | None) -> dict[str, Any] | None:
        return note if note and abs(tx.now - note["at"]) < _NOTE_SECONDS else None

    notes = read_meta(tx.connection, _WINDOWS, {})
    return {model: {**note, "book": recent(note["book"])} for model, note in notes.items() if recent(note)}


def note_window(context: Context, model: str, use: WindowUse) -> None:
    """Takes the write lock only if there is something new to say."""

    def renewed(tx: Transaction) -> dict[str, dict[str, Any]] | None:
        notes, at = window_notes(tx), tx.now // _RENEW_SECONDS * _RENEW_SECONDS
        fixed_tokens = round(use.fixed_tokens / _FIXED_TOKENS_STEP) * _FIXED_TOKENS_STEP
        note = {**asdict(replace(use, fixed_tokens=fixed_tokens)), "at": at}
        book = notes.get(model, {}).get("book")
        # Users' books differ, so one that did not fit stays on note until more than its fitting part has fitted.
        if use.book and use.book.given < use.book.lessons:
            book = {**asdict(use.book), "at": at}
        elif use.book and book and use.book.lessons > book["given"]:
            book = None
        note["book"] = book
        return None if notes.get(model) == note else notes | {model: note}

    with context.reading() as tx:
        if renewed(tx) is None:
            return
    with context.writing(durable=False) as tx:
        if notes := renewed(tx):
            write_meta(tx.connection, _WINDOWS, notes)


def latest_use(context: Context, model: str) -> WindowUse:
    """As in the model's latest chat, or unknown if it has had none."""
    with context.reading() as tx:
        note = window_notes(tx).get(model)
    return WindowUse(Window(**note["window"]), note["fixed_tokens"]) if note else WindowUse(Window(), 0)
