"""The generated Event function is not told which chats went with a folder, so it must work that out."""

from contextlib import closing

import pytest
from sqlalchemy import select

from lessonbook.app.context import open_context
from lessonbook.app.retention.known_chats import note_present
from lessonbook.store.cues import add_cue
from lessonbook.store.tables import CUES
from tests.production.support import EUR, INVOICE, settle
from tests.support.functions import load_function


@pytest.mark.parametrize(
    ("event", "kept"), [("folder.deleted", {"present", "imported"}), ("chat.deleted_all", {"present"})]
)
def test_deleting_a_folder_leaves_imported_prompts_alone(worker, book, path, event, kept):
    lesson = book.add_lesson(EUR, user="ann")
    worker.ask(INVOICE, chat_id="answered here")
    settle(worker)
    sync = worker.pair(load_function("event_sync.py"))

    async def saved_chats_among(chat_ids):
        return {"present"} & set(chat_ids)

    async def host_identity():
        return "this host"

    async def swap_visit_number(number):
        return number - 1

    worker.module.swap_visit_number = swap_visit_number
    vars(worker.module).update(in_host=lambda: True, saved_chats_among=saved_chats_among, host_identity=host_identity)
    with closing((context := open_context(path)).store):
        with context.writing() as tx:
            for chat in ("present", "imported", "answered here", "seen here"):
                add_cue(tx.connection, lesson.id, "ann", "widen", f"From {chat}", chat)
        note_present(context, "this host", "chat", ["seen here"], {"seen here"})

        worker.engine.runtime.due("wake", 60)  # Waking would ask the host.
        worker.runner.run(sync._see_through({"event": event, "subject": {"id": "ann"}, "actor": {"id": "ann"}}, None))

        with context.reading() as tx:
            assert set(tx.connection.scalars(select(CUES.c.chat_id))) == kept
