"""Chats that went while the Event function was off, and that function's manners toward others."""

import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import select

from lessonbook import Lessonbook
from lessonbook.app.context import open_context
from lessonbook.app.retention.known_chats import DISPUTE_SECONDS, note_present
from lessonbook.cli.installer import function_source
from lessonbook.store.cues import add_cue
from lessonbook.store.meta import write_meta
from lessonbook.store.tables import CUES, META
from tests.support.host import ACTION, EVENT, wait_until
from tests.support.host_facts import LESSON, QUESTION, is_stored, lessons_of, texts_of
from tests.support.page import api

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
        note_present(context, "another host", "chat", ["on another host"], {"on another host"})
    for reply in (gone, archived):
        wait_until(lambda reply=reply: is_marked(host, reply.chat_id), "its mark")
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


def is_marked(host, name):
    return host.rows(select(META).where(META.c.key.endswith(name)))


def test_a_deleted_message_loses_its_prompt_at_once_or_at_the_next_sweep(host, user):
    first = user.ask("Describe the quokka")
    second = user.ask("Describe the bilby", after=first)
    third = user.ask("Describe the numbat", after=second)
    for reply, lesson in ((first, "Give a weight."), (second, "Name the habitat."), (third, "List predators.")):
        user.teach(reply, lesson)

    user.delete(f"/api/v1/chats/{third.chat_id}/messages/{third.messages[-2]['id']}")
    wait_until(lambda: prompts_of(user) == {"Describe the quokka", "Describe the bilby"}, "the event")
    with switched_off(host, EVENT):
        user.delete(f"/api/v1/chats/{second.chat_id}/messages/{second.messages[-2]['id']}")
        sweep(host)
        wait_until(lambda: prompts_of(user) == {"Describe the quokka"}, "the sweep")
    assert len(texts_of(user)) == 3


@pytest.mark.slow
def test_the_sweep_finds_deleted_users_but_erases_nothing_while_a_copy_of_the_host_shares_the_store(host, user):
    def disputed():
        return any("a copy of this Open WebUI" in line for line in api(host.admin, "health")["warnings"])

    user.teach(reply := user.ask("Describe the potoroo"), "Potoroos get a burrow length.")
    wait_until(lambda: is_marked(host, user.id) and is_marked(host, reply.chat_id), "their marks")
    with switched_off(host, EVENT), Lessonbook(host.store_target) as book:
        book.add_lesson("Run the linter first.", user="an agent")
        host.admin.delete(f"/api/v1/users/{user.id}")
        # As a copy's own database is, once the original has been to the store again.
        with closing(sqlite3.connect(host.data_dir / "webui.db", timeout=60, isolation_level=None)) as database:
            database.execute("UPDATE lessonbook_visits SET number = number - 1")
        try:
            sweep(host)
            wait_until(disputed, "the warning")
            time.sleep(1)
            assert len(texts_of(user)) == len(prompts_of(user)) == 1
        finally:
            with closing((context := open_context(host.store_target)).store), context.writing() as tx:
                write_meta(tx.connection, "disputed_at", tx.now - DISPUTE_SECONDS)

        sweep(host)
        wait_until(lambda: not is_stored(host, "otoroo"), "the user's data to go")
        assert not disputed() and "Run the linter first." in [lesson.text for lesson in book.lessons()]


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
