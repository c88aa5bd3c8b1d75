"""Puts the focus in the form's text field, and keeps what is typed there in the tab until it has been saved."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lessonbook.openwebui.dialogs.form import FORM_QUESTION
from lessonbook.openwebui.host.calls import Emitter
from lessonbook.openwebui.host.versions import host_has
from lessonbook.records.language import say

# After a reload or a dropped connection the host shows a fresh form, so the script is sent again and again.
_RESEND_SECONDS = 2
# The host puts the focus on the form's close button, where the first space that is typed would press it.
_KEEP_DRAFT_SCRIPT = """
for (let tries = 0; tries < 60; tries++) {
  await new Promise((done) => setTimeout(done, 30));
  const dialog = document.activeElement?.closest("[role=dialog]");
  const field = dialog?.querySelector("input[type=text]");
  if (field?.labels[0]?.textContent.trim() !== question || field.dataset.kept) continue;
  field.dataset.kept = "yes";
  const typed = sessionStorage.getItem(key);
  if (typed) {
    field.value = typed;
    field.dispatchEvent(new Event("input"));
  }
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  field.focus();
  if (!typed) field.select();
}"""


async def run_in_browser(emit: Emitter | None, code: str) -> None:
    if emit:
        await emit({"type": "execute", "data": {"code": code}})


def _draft_key(reply_id: str) -> str:
    return json.dumps(f"lessonbook-draft-{reply_id}")


@asynccontextmanager
async def keeping_draft(emit: Emitter | None, reply_id: str) -> AsyncIterator[None]:
    script = f"const key = {_draft_key(reply_id)}, question = {json.dumps(say(FORM_QUESTION))};{_KEEP_DRAFT_SCRIPT}"
    emit = emit if host_has("form") else None

    async def resend() -> None:
        while emit:
            await asyncio.sleep(_RESEND_SECONDS)
            await run_in_browser(emit, script)

    await run_in_browser(emit, script)
    task = asyncio.ensure_future(resend())
    try:
        yield
    finally:
        task.cancel()


async def forget_draft(emit: Emitter | None, reply_id: str) -> None:
    if host_has("form"):
        await run_in_browser(emit, f"sessionStorage.removeItem({_draft_key(reply_id)});")
