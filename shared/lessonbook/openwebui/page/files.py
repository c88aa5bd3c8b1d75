"""Export and import on the page."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import Response
from fastapi.responses import StreamingResponse

from lessonbook.errors import NotAllowedError
from lessonbook.openwebui.page.visit import Visit, limited_body, refusal
from lessonbook.store.database import Store
from lessonbook.transfer.exporting import export_data
from lessonbook.transfer.importing import MAX_IMPORT_BYTES, import_data

_PROGRESS_SECONDS = 0.2


async def page_export(visit: Visit) -> Response:
    kind = visit.choice("format", "jsonl", "csv")
    content = await visit.runtime.call(lambda store: "".join(export_data(store, visit.actor, kind)).encode())
    headers = {"Content-Disposition": f'attachment; filename="lessons.{kind}"'}
    return Response(content, headers=headers, media_type="text/csv" if kind == "csv" else "application/jsonl")


async def page_import(visit: Visit) -> Response:
    """The body is the file. Answers with lines of JSON: `progress`, and at last a `summary` or a refusal's `detail`."""
    shared, dry_run = (visit.choice(name, "false", "true") == "true" for name in ("shared", "dry_run"))
    if shared and (not visit.actor.is_admin or visit.mode == "off"):
        raise NotAllowedError("Only an admin can import lessons for everyone, and not while sharing is off.")
    name, data = visit.text("name") or "the file", await limited_body(visit.request, MAX_IMPORT_BYTES)
    state: dict[str, object] = {"progress": 0}
    finished = asyncio.Event()

    def note(done: int, total: int) -> None:
        state["progress"] = done / max(total, 1)

    def work(store: Store) -> dict[str, object]:
        report = import_data(store, data, name, visit.actor, shared=shared, dry_run=dry_run, progress=note)
        return {"summary": report.summary, "adds": bool(report.added)}

    async def run() -> None:
        try:
            state.update(await visit.runtime.call(work))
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
