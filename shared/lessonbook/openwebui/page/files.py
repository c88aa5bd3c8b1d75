"""Export and import on the page."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Literal

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from lessonbook.app.context import Context
from lessonbook.app.exporting import export_data
from lessonbook.app.importing import check_may_import, import_data
from lessonbook.openwebui.page.visit import ThisVisit, refusal
from lessonbook.records.checks import NameOrBlank

_PROGRESS_SECONDS = 0.2


async def page_export(visit: ThisVisit, format: Literal["jsonl", "csv"] = "jsonl") -> Response:
    content = await visit.run(lambda context: "".join(export_data(context, visit.actor, format)).encode())
    headers = {"Content-Disposition": f'attachment; filename="lessons.{format}"'}
    return Response(content, headers=headers, media_type="text/csv" if format == "csv" else "application/jsonl")


async def page_import(
    visit: ThisVisit, request: Request, name: NameOrBlank = "", shared: bool = False, dry_run: bool = False
) -> Response:
    """The body is the file. Answers with lines of JSON: `progress`, and at last a `summary` or a refusal's `detail`."""
    await visit.run(lambda context: check_may_import(context, visit.actor, shared))
    data = await request.body()
    state: dict[str, object] = {"progress": 0}
    finished = asyncio.Event()

    def note(done: int, total: int) -> None:
        state["progress"] = done / max(total, 1)

    def work(context: Context) -> dict[str, object]:
        report = import_data(
            context, data, name or "the file", visit.actor, shared=shared, dry_run=dry_run, progress=note
        )
        return {"summary": report.summary, "adds": bool(report.added)}

    async def run() -> None:
        try:
            state.update(await visit.run(work))
            visit.wake()
        except Exception as error:
            state["detail"] = refusal(visit.runtime, error)[1]
        finally:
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
