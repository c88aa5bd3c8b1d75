"""Export and import on the page."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from lessonbook.app.context import Context
from lessonbook.app.sharing.access import require_reviewer
from lessonbook.app.sources.distil import rules_in_prose
from lessonbook.app.sources.exporting import EXPORT_OMISSIONS, export_data, lessons_for_agents
from lessonbook.app.sources.identity import list_sources
from lessonbook.app.sources.import_report import ImportReport
from lessonbook.app.sources.import_rows import ImportChoices, KnownNames
from lessonbook.app.sources.import_undo import past_imports, undo_import
from lessonbook.app.sources.importing import ImportOptions, check_may_import, import_data
from lessonbook.errors import InvalidInputError
from lessonbook.formats.choices import FileNotes
from lessonbook.openwebui.background import HostTaskModels
from lessonbook.openwebui.host.calls import usable_models
from lessonbook.openwebui.host.places import folders_of
from lessonbook.openwebui.page.changing import ChosenLesson
from lessonbook.openwebui.page.visit import MAX_REQUEST_BYTES, ThisVisit, refusal
from lessonbook.records.checks import NameOrBlank, TrimmedText, checked
from lessonbook.records.wording import WhenPhrase

MAX_PREVIEW_ROWS = 300
_PROGRESS_SECONDS = 0.2
_SWITCH_SECONDS = 0.0002
_MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv", "md": "text/markdown"}


class Prose(BaseModel):
    text: Annotated[TrimmedText, Field(min_length=1, max_length=20_000)]
    when: WhenPhrase = ""


async def page_export(visit: ThisVisit, format: Literal["jsonl", "csv", "md"] = "jsonl") -> Response:
    content = await visit.run(lambda context: "".join(export_data(context, visit.actor, format)).encode())
    headers = {"Content-Disposition": f'attachment; filename="lessons.{format}"'}
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])


async def page_received(visit: ThisVisit) -> dict[str, Any]:
    """A documented route, which `lessonbook import --url` of any release may call."""
    lessons, left_out = await visit.run(lambda context: lessons_for_agents(context, visit.actor))
    names = ("id", "text", "always", "until", "zone", "examples", "near_misses")
    rows = [{"when": one.printed_when, **{name: getattr(one, name) for name in names}} for one in lessons]
    return {"lessons": rows, "left_out": left_out}


async def page_files(visit: ThisVisit) -> dict[str, Any]:
    imports = await visit.run(lambda context: past_imports(context, visit.actor))
    return {"imports": [vars(one) for one in imports], "omissions": EXPORT_OMISSIONS, **await page_sources(visit)}


async def page_sources(visit: ThisVisit) -> dict[str, Any]:
    return {"sources": [vars(one) for one in await visit.run(lambda context: list_sources(context, visit.actor))]}


async def page_undo_import(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return {"summary": await visit.run(lambda context: undo_import(context, visit.actor, chosen.id))}


async def page_distil(visit: ThisVisit, prose: Prose) -> dict[str, Any]:
    """`rules` is null while the model takes its test."""
    models = HostTaskModels(visit.request.app, visit.request, visit.actor.id)
    threads = ThreadPoolExecutor(1, "lessonbook-distil")  # It waits for a model, and no click may wait behind it.
    try:
        rules = await visit.runtime.call(
            lambda context: rules_in_prose(context, models, visit.actor, prose.text, prose.when), threads
        )
    finally:
        threads.shutdown(wait=False)
    visit.wake()
    return {"rules": rules}


def _choices_in(data: bytes) -> ImportChoices:
    try:
        stated = json.loads(data or "{}")
    except (ValueError, RecursionError):
        raise InvalidInputError("The choices that come before the file are not JSON.") from None
    choices: ImportChoices = checked(ImportChoices, stated)
    return choices.model_copy(update={"owner": None, "mirrors": False})


def _shown_report(report: ImportReport, user_id: str) -> dict[str, object]:
    """Of a long file, the first rows, and beyond those the ones that need a look."""
    notable = [row for row in report.rows[MAX_PREVIEW_ROWS:] if row.needs_a_look]
    rows = [*report.rows[:MAX_PREVIEW_ROWS], *notable[:MAX_PREVIEW_ROWS]]
    shown = {
        "rows": [{**vars(row), "someone_elses": row.user != user_id} for row in rows],
        "more": len(report.rows) - len(rows),
    }
    adds = bool(report.added or report.filled or report.changed or report.removed or report.kept)
    return {**vars(report), **shown, "summary": report.summary, "adds": adds}


@contextmanager
def _giving_way() -> Iterator[None]:
    """A chat waits for the interpreter at each of its many steps, and by default a busy thread keeps that for 5 ms."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


async def page_import(
    visit: ThisVisit,
    request: Request,
    name: NameOrBlank = "",
    shared: bool = False,
    dry_run: bool = False,
    choices_bytes: Annotated[int, Field(ge=0, le=MAX_REQUEST_BYTES)] = 0,
) -> Response:
    """The body is the file, after so many bytes of choices as JSON.

    Answers with lines of JSON: `progress`, and at last a `summary` or a refusal's `detail`, with the file's notes.
    """
    if shared:
        require_reviewer(visit.actor)
    body, notes = await request.body(), FileNotes()
    choices, data = _choices_in(body[:choices_bytes]), body[choices_bytes:]
    await visit.run(lambda context: check_may_import(context, visit.actor, shared, choices.audience))
    folders = {project: path[-1] for project, path in (await folders_of(visit.actor)).items()}
    names = KnownNames(await usable_models(visit.request, visit.actor.id), visit.groups, folders)
    state: dict[str, object] = {"progress": 0}
    finished = asyncio.Event()

    def note(done: int, total: int) -> None:
        state["progress"] = done / max(total, 1)

    def work(context: Context) -> dict[str, object]:
        options = ImportOptions(shared, dry_run, note, choices, names, notes)
        with _giving_way():
            report = import_data(context, data, name or "the file", visit.actor, **vars(options))
            return _shown_report(report, visit.actor.id)

    async def run() -> None:
        try:
            state.update(await visit.runtime.call(work, visit.runtime.import_thread, policy=visit.policy))
            visit.wake()
        except Exception as error:
            state["detail"] = refusal(visit.runtime, error)[1]
        finally:
            state.update(vars(notes))
            finished.set()

    async def lines() -> AsyncIterator[str]:
        while not finished.is_set():
            yield json.dumps({"progress": state["progress"]}) + "\n"
            await asyncio.sleep(_PROGRESS_SECONDS)
        yield json.dumps(state) + "\n"

    visit.runtime.spawn(run())
    # The host's compression and a proxy's buffer would hold the progress back.
    headers = {"Content-Encoding": "identity", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines(), headers=headers, media_type="application/jsonl")
