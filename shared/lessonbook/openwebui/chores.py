"""The Action's slow work: expanding lessons, embedding them, and clearing out deleted ones."""

import asyncio
from contextlib import suppress
from typing import Any

from sqlalchemy import select

from lessonbook.app.embedding import embed_lessons
from lessonbook.errors import EmbedderError
from lessonbook.learning.ratings import rate
from lessonbook.learning.replies import get_rating
from lessonbook.lessons.erasing import expire_deleted
from lessonbook.lessons.expanding import EXPANSION_SECONDS, expand_next
from lessonbook.openwebui.embedder import host_embedder
from lessonbook.openwebui.host import in_host
from lessonbook.openwebui.runtime import Runtime
from lessonbook.openwebui.task_model import ask_task_model, choose_task_model
from lessonbook.records.models import ChatFunction, Embedder, ModelRequest
from lessonbook.store.database import Store
from lessonbook.store.jobs import Job, next_job_due
from lessonbook.store.lessons import changes_since, latest_change
from lessonbook.store.meta import read_settings
from lessonbook.store.rating_tables import RATINGS, REPLIES
from lessonbook.tasks.expansion import EXPANSION_MAX_TOKENS, EXPANSION_TASK

_EMBED_WAIT_SECONDS = 4
_LATEST_CHANGES = 100


def _embed_if_possible(store: Store, embedder: Embedder | None, *lesson_ids: str) -> None:
    if embedder and lesson_ids:
        with suppress(EmbedderError):  # The lesson matches on words, and the Filter tries again.
            embed_lessons(store, embedder, lesson_ids)


def _embed_latest(store: Store, embedder: Embedder | None) -> None:
    """For lessons that came by comment or import. Left to the Filter, the chat that first needs one would miss it."""
    with store.read() as connection:
        changes = changes_since(connection, latest_change(connection) - _LATEST_CHANGES, _LATEST_CHANGES)
    _embed_if_possible(store, embedder, *(lesson_id for _, lesson_id in changes))


async def embed_promptly(runtime: Runtime, app: Any, lesson_id: str) -> None:
    """Wait a little for a lesson's vectors, so that the very next prompt can match it by meaning."""
    if embedder := await host_embedder(app):
        name = f"embed {lesson_id}"
        runtime.chore(name, lambda store: _embed_if_possible(store, embedder, lesson_id))
        for _ in range(_EMBED_WAIT_SECONDS * 100):
            if not runtime.busy_with(name):
                break
            await asyncio.sleep(0.01)


def credit_early_ratings(store: Store) -> None:
    """While the store is busy, a rating can overtake the record of its reply."""
    same = (REPLIES.c.id == RATINGS.c.reply_id) & (REPLIES.c.user_id == RATINGS.c.user_id)
    early = select(RATINGS).join(REPLIES, same).where(~RATINGS.c.counted, RATINGS.c.at > store.now() - 7 * 86_400)
    with store.read() as connection:
        keys = [(row.reply_id, row.user_id) for row in connection.execute(early)]
    for key in keys:
        with store.write(durable=False) as connection:
            if rating := get_rating(connection, *key):
                rate(connection, read_settings(connection), store.now(), *key, rating.up)


async def start_action_chores(runtime: Runtime, app: Any, request: Any = None, user: str = "") -> None:
    """Run the jobs that are due. `user`'s own go through their `request`, for connections that need their session."""
    runtime.announce()
    if runtime.due("expire", 3600):
        runtime.chore("expire", expire_deleted)
    if runtime.due("credit", 60):
        runtime.chore("credit", credit_early_ratings)
    if not in_host() or app is None:
        return
    loop, embedder = asyncio.get_running_loop(), await host_embedder(app)

    def run_jobs(store: Store) -> None:
        def chat_for(job: Job) -> ChatFunction:
            async def ask(prompt: str) -> str:
                own_request = request if job.user == user else None
                model = await choose_task_model(app, own_request, job.user, job.model, settings.expansion_model.strip())
                question = ModelRequest(EXPANSION_TASK, prompt, EXPANSION_MAX_TOKENS)
                return await ask_task_model(app, own_request, job.user, model, question)

            def chat(messages: list[dict[str, str]]) -> str:
                future = asyncio.run_coroutine_threadsafe(ask(messages[-1]["content"]), loop)
                try:
                    return future.result(EXPANSION_SECONDS)
                finally:
                    future.cancel()

            return chat

        while loop.is_running():
            with store.read() as connection:
                settings, due = read_settings(connection), next_job_due(connection)
            if not settings.expansion or due is None or due > store.now():
                return
            if job := expand_next(store, chat_for, any_model=not settings.expansion_model.strip()):
                _embed_if_possible(store, embedder, job.lesson_id)

    runtime.chore("embed", lambda store: _embed_latest(store, embedder))
    runtime.chore("expand", run_jobs)
