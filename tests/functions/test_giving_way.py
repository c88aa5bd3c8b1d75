"""A background call that gives way to a chat on Ollama, while it reads the host's database."""

import asyncio
import threading
from types import SimpleNamespace

from sqlalchemy import event, text
from sqlalchemy.ext.asyncio import create_async_engine

from lessonbook.openwebui.host.ollama_queue import between_chats, give_way_to_chat
from lessonbook.openwebui.host.task_model import answer_in_time

MODEL = {"id": "smol", "owned_by": "ollama"}


def test_a_call_is_cancelled_only_after_its_query_has_ended():
    """Open WebUI keeps the connection of a cancelled query, which then sees nothing that is written later."""
    app, steps = SimpleNamespace(state=SimpleNamespace(MODELS={"smol": MODEL})), []
    began, may_end, cancelled = threading.Event(), threading.Event(), asyncio.Event()
    engine = create_async_engine("sqlite+aiosqlite://")

    @event.listens_for(engine.sync_engine, "connect")
    def add_slow_function(connection, _):
        connection.create_function("slowly", 0, lambda: began.set() or may_end.wait(60))

    async def call():
        try:
            connection = await engine.connect()
            await connection.execute(text("SELECT slowly()"))
            await connection.close()
            steps.append("queried")
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            steps.append("cancelled")
            cancelled.set()
            raise

    async def chat():
        calling = asyncio.create_task(between_chats(app, "smol", lambda: answer_in_time(call()), None))
        await asyncio.to_thread(began.wait, 60)
        give_way_to_chat(app, MODEL, {})
        await asyncio.sleep(0.05)
        may_end.set()
        await asyncio.wait_for(cancelled.wait(), 20)
        calling.cancel()
        await engine.dispose()

    asyncio.run(chat())
    assert steps == ["queried", "cancelled"]
