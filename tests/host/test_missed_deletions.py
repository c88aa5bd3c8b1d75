"""Chats that went while the Event function was off, and that function's manners toward others."""

import sqlite3
from contextlib import closing, contextmanager

from sqlalchemy import select

from lessonbook.app.context import open_context
from lessonbook.app.retention.known_chats import note_host_chats
from lessonbook.cli.installer import function_source
from lessonbook.store.cues import add_cue
from lessonbook.store.tables import CUES, META
from tests.support.host import ACTION, EVENT, wait_until
from tests.support.host_facts import LESSON, QUESTION, is_stored, lessons_of, texts_of

FUNCTIONS = "/api/v1/functions"
NEIGHBOUR = """
from pathlib import Path

class Event:
    async def event(self, event):
        if event["event"] == "feedback.created":
            event.clear()
            Path({path!r}).touch()
"""


@contextmanager
def switched_off(host, function):
    host.admin.post(f"{FUNCTIONS}/id/{function}/toggle")
    try:
        yield
    finally:
        host.admin.post(f"{FUNCTIONS}/id/{function}/toggle")


@contextmanager
def table_away(path, table):
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
        database.execute(f"ALTER TABLE {table} RENAME TO away")
        try:
            yield
        finally:
            database.execute(f"ALTER TABLE away RENAME TO {table}")


def sweep(host):
    """A newly loaded Action does."""
    saved = host.admin.get(f"{FUNCTIONS}/id/{ACTION}")
    form = {"id": ACTION, "name": saved["name"], "meta": saved["meta"], "content": function_source(ACTION)}
    host.admin.post(f"{FUNCTIONS}/id/{ACTION}/update", form)


def prompts_of(user):
    return {text for (text,) in user.host.rows(select(CUES.c.text).where(CUES.c.user_id == user.id))}


def test_the_sweep_erases_only_what_this_host_had_and_has_lost(host, user):
    gone, archived = user.ask("Describe the potoroo"), user.ask("Describe the cassowary")
    user.teach(gone, "Animals get a weight.")
    user.teach(archived, "Birds get a wingspan.")
    user.post(f"/api/v1/chats/{archived.chat_id}/archive")
    strangers = {"imported", "channel:general", "temporary:tab", "on another host", ""}
    with closing((context := open_context(host.store_target)).store):
        with context.writing() as tx:
            for chat in strangers:
                add_cue(tx.connection, lessons_of(user)[0].id, user.id, "widen", f"From {chat}", chat)
        note_host_chats(context, "another host", ["on another host"], {"on another host"})
    for reply in (gone, archived):
        wait_until(lambda reply=reply: host.rows(select(META).where(META.c.key.endswith(reply.chat_id))), "its mark")
    held, logged = prompts_of(user), len(host.log())
    with switched_off(host, EVENT):
        user.delete(f"/api/v1/chats/{gone.chat_id}")
        with table_away(host.data_dir / "webui.db", "chat"):
            sweep(host)
            wait_until(lambda: "no such table: chat" in host.log()[logged:], "the sweep to meet the host's error")
        assert prompts_of(user) == held and len(held) == 2 + len(strangers)

        sweep(host)
        wait_until(lambda: not is_stored(host, "potoroo"), "the prompt to go")
    assert (prompts_of(user), len(texts_of(user))) == (held - {"Describe the potoroo"}, 2)


def test_waiting_for_the_store_delays_no_other_event_function(host, user, tmp_path):
    reply, heard = user.ask(QUESTION), tmp_path / "heard"
    form = {"id": "neighbour", "name": "Neighbour", "meta": {"description": "Notes an event."}}
    host.admin.post(f"{FUNCTIONS}/create", {**form, "content": NEIGHBOUR.format(path=str(heard))})
    try:
        host.admin.post(f"{FUNCTIONS}/id/neighbour/toggle")
        with table_away(host.store_target, "lessonbook_comments"):
            user.rate_natively(reply, -1, comment=LESSON)
            user.wait_for_event(reply.id, lambda event: event["type"] == "notification")
            wait_until(heard.exists, "the other function")
    finally:
        host.admin.delete(f"{FUNCTIONS}/id/neighbour/delete")
    wait_until(lambda: texts_of(user) == [LESSON], "the second try", timeout=120)
