"""The thumbs-down dialog: a form on Open WebUI 0.12 and later, and a plain input box before that."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lessonbook.app.browse import Abilities
from lessonbook.app.correct import Correction
from lessonbook.openwebui.host import Emitter, host_version
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.ratings import REASONS
from lessonbook.records.text import quoted

# The longest that the host keeps a form open.
DIALOG_SECONDS = 240
# The host puts the focus on the form's close button, where the first space that is typed would press it.
FOCUS_FORM_SCRIPT = """
for (let tries = 0; tries < 100; tries++) {
  await new Promise((done) => setTimeout(done, 30));
  const dialog = document.activeElement?.closest("[role=dialog]");
  if (dialog) return void dialog.querySelector("input[type=text]")?.focus();
}"""
_QUESTION = "What should it do next time?"
_HINT = "One sentence is enough, such as: Invoices are in EUR, never USD."
_VERDICT_LABELS = {
    "fine": "Nothing wrong with it",
    "wrong": "It is wrong (write the correction above)",
    "did_not_apply": "It did not apply here",
    "ignored": "The model ignored it",
}


@dataclass(frozen=True)
class FormAnswer:
    correction: Correction
    regenerate: bool = False


def host_has_form() -> bool:
    """An older host never answers an event that it does not know, so we cannot just try the form."""
    return host_version() >= (0, 12)


def audience_labels(abilities: Abilities, groups: Mapping[str, str]) -> dict[str, str]:
    review = ", once an admin approves" if abilities.needs_review else ""
    labels = {PRIVATE: "Only me", EVERYONE: f"Everyone{review}"}
    labels |= {f"group:{group}": f"The group {name}{review}" for group, name in groups.items()}
    return {audience: label for audience, label in labels.items() if audience in abilities.audiences}


def _choice_field(title: str, labels: Mapping[str, str], default: str) -> dict[str, Any]:
    return {
        "type": "string",
        "title": title,
        "enum": list(labels),
        "enumNames": list(labels.values()),
        "default": default,
    }


def _form_fields(given: Sequence[Lesson], audiences: Mapping[str, str], draft: FormAnswer) -> dict[str, Any]:
    correction = draft.correction
    reach = {"similar": "For similar requests", "always": "Always"}
    # No maxLength: the browser would cut a pasted text short without a word.
    fields = {
        "lesson": {"type": "string", "title": _QUESTION, "description": _HINT, "default": correction.text},
        "reason": _choice_field(
            "What went wrong?", {"none": "No reason given", **REASONS}, correction.reason or "none"
        ),
        "scope": _choice_field("When does it apply?", reach, "always" if correction.always else "similar"),
    }
    if len(audiences) > 1:
        fields["audience"] = _choice_field("Who is it for?", audiences, correction.audience)
    for lesson in given:
        title = f"This reply had the lesson {quoted(lesson.text, 160)}"
        fields[f"verdict_{lesson.id}"] = _choice_field(
            title, _VERDICT_LABELS, correction.verdicts.get(lesson.id, "fine")
        )
    fields["regenerate"] = {
        "type": "boolean",
        "title": "Answer again with the lesson now?",
        "default": draft.regenerate,
    }
    return fields


def _read_form(content: Mapping[str, Any], given: Sequence[Lesson], audiences: Mapping[str, str]) -> FormAnswer:
    def chosen(name: str, choices: Mapping[str, str]) -> Any:
        value = content.get(name)
        return value if isinstance(value, str) and value in choices else None

    text = content.get("lesson")
    verdicts = {lesson.id: chosen(f"verdict_{lesson.id}", _VERDICT_LABELS) for lesson in given}
    correction = Correction(
        text if isinstance(text, str) else "",
        chosen("reason", REASONS),
        content.get("scope") == "always",
        chosen("audience", audiences) or PRIVATE,
        {name: verdict for name, verdict in verdicts.items() if verdict not in (None, "fine")},
    )
    return FormAnswer(correction, content.get("regenerate") is True)


async def ask_for_correction(
    call: Emitter, given: Sequence[Lesson], audiences: Mapping[str, str], draft: FormAnswer, problem: str
) -> FormAnswer | None:
    """None if the dialog was cancelled, closed or never answered. `problem` says why `draft` was not saved."""
    message = problem or "Your thumbs-down is saved. Add a lesson and it will remember."
    if host_has_form():
        schema = {"type": "object", "properties": _form_fields(given, audiences, draft)}
        form = {"server_name": "Teach a lesson", "message": message, "requestedSchema": schema}
        event = {"type": "request:elicitation", "data": {**form, "timeout_ms": DIALOG_SECONDS * 1000}}
    else:
        box = {"title": _QUESTION, "message": message, "placeholder": _HINT, "value": draft.correction.text}
        event = {"type": "input", "data": box}
    try:
        answer = await asyncio.wait_for(call(event), DIALOG_SECONDS + 5)
    except Exception:
        return None
    if isinstance(answer, str):
        return FormAnswer(Correction(answer))
    # A closed tab answers {"error": ...}, which is truthy.
    if isinstance(answer, dict) and answer.get("action") == "accept" and isinstance(answer.get("content"), dict):
        return _read_form(answer["content"], given, audiences)
    return None
