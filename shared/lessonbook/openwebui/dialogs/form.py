"""The thumbs-down dialog: a form on Open WebUI 0.12 and later, and a plain input box before that."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from lessonbook.app.lessons.browse import Abilities
from lessonbook.app.lessons.correct import Correction, FormState
from lessonbook.openwebui.dialogs.toasts import Teacher, once_approved
from lessonbook.openwebui.host.calls import Emitter
from lessonbook.openwebui.host.versions import host_has
from lessonbook.records.language import say
from lessonbook.records.lessons import EVERYONE, PRIVATE
from lessonbook.records.places import Place
from lessonbook.records.ratings import REASONS
from lessonbook.records.text import quoted

# The longest that the host keeps a form or a card open. It sets no limit for a plain box.
DIALOG_SECONDS = 240
PLAIN_DIALOG_SECONDS = 3_600
FORM_QUESTION = "What should it do next time?"
_HINT = "One sentence is enough, such as: Invoices are in EUR, never USD."
_VERDICT_LABELS = {
    "fine": "Nothing wrong with it",
    "wrong": "It is wrong (write the correction above)",
    "did_not_apply": "It did not apply here",
    "ignored": "The model ignored it",
}
_SCOPE_LABELS = {"auto": "As its words say", "similar": "For similar requests", "always": "Always"}

# What to do with the answers. "lost" stands for a form that timed out or lost its connection.
FormStep = Literal["save", "mine", "again", "more", "add", "withdraw", "cancel", "lost"]


@dataclass(frozen=True)
class FormAnswer:
    correction: Correction
    step: FormStep = "save"
    confirms_credential: bool = False


@dataclass(frozen=True)
class FeedbackForm:
    """It asks for one sentence, unless it is `full`."""

    state: FormState
    audiences: Mapping[str, str]
    place: Place
    message: str
    full: bool
    asks_about_credential: bool = False
    may_regenerate: bool = True
    team: tuple[str, str] | None = None  # an audience that has a reviewer, and its name

    @property
    def asks_for_audience(self) -> bool:
        return len(self.audiences) > 1 and (self.full or self.place.is_shared)

    @property
    def leading_team(self) -> tuple[str, str] | None:
        """That which the short form saves for."""
        return None if self.asks_for_audience else self.team

    @property
    def scopes(self) -> dict[str, str]:
        saved_for_folder = self.state.saved and self.state.saved.scope == "folder"
        name = next(iter(self.place.folders.values()), "")
        folder = say("Only in the folder {name}", name=quoted(name, 40)) if name else say("Only in its folder")
        return _said_labels(_SCOPE_LABELS) | ({"folder": folder} if name or saved_for_folder else {})

    @property
    def steps(self) -> dict[str, str]:
        save = say("Save for {readers}", readers=self.leading_team[1]) if self.leading_team else say("Save")
        steps, saved = {"save": save}, self.state.saved
        if self.leading_team:
            steps["mine"] = say("Only me")
        if self.may_regenerate:
            steps["again"] = say("{save}, and answer again", save=save)
        if not self.full:
            steps["more"] = say("More options: share it, say when it applies, or what went wrong")
        if saved and saved.text:
            steps["add"] = say("Save as a further lesson, and keep the earlier one")
        return steps | ({"withdraw": say("Withdraw all of this, and the thumbs-down")} if saved else {})


def _said_labels(labels: Mapping[str, str]) -> dict[str, str]:
    return {name: say(label) for name, label in labels.items()}


def audience_labels(abilities: Abilities, teacher: Teacher) -> dict[str, str]:
    """Where others read the chat, each says whether the lesson would hold there."""
    labels = {PRIVATE: say("Only me"), EVERYONE: say("Everyone")}
    labels |= {f"group:{group}": say("The group {name}", name=name) for group, name in teacher.groups.items()}
    labels = {one: once_approved(label, one in abilities.needing_review) for one, label in labels.items()}
    place = teacher.place
    if place.is_shared:
        here = place.readers(teacher.user).audiences
        notes = {True: say("holds here"), False: say("not used here")}
        labels = {one: f"{label} ({notes[one in here]})" for one, label in labels.items()}
    return {audience: label for audience, label in labels.items() if audience in abilities.audiences}


def _choice_field(title: str, labels: Mapping[str, str], default: str) -> dict[str, Any]:
    field = {"type": "string", "title": title, "enum": list(labels), "enumNames": list(labels.values())}
    return field | ({"default": default} if default in labels else {})


def _form_fields(form: FeedbackForm, draft: FormAnswer) -> dict[str, Any]:
    correction = draft.correction
    # No maxLength: the browser would cut a pasted text short without a word.
    question = {"title": say(FORM_QUESTION), "description": say(_HINT)}
    fields: dict[str, Any] = {"lesson": {"type": "string", **question, "default": correction.text}}
    if form.asks_about_credential:
        fields["credential"] = {"type": "boolean", "title": say("Save it with the key or password"), "default": False}
    if form.full:
        reasons = {"none": say("No reason given"), **_said_labels(REASONS)}
        fields["reason"] = _choice_field(say("What went wrong?"), reasons, correction.reason or "none")
        fields["scope"] = _choice_field(say("When does it apply?"), form.scopes, correction.scope)
    if form.asks_for_audience:
        fields["audience"] = _choice_field(say("Who is it for?"), form.audiences, correction.audience or PRIVATE)
    if form.full:
        for lesson, words in form.state.given:
            title = say("This reply had the lesson {lesson}", lesson=quoted(words, 160))
            title += "" if words == lesson.text else f" ({say('changed since')})"
            verdict = correction.verdicts.get(lesson.id) or "fine"
            fields[f"verdict_{lesson.id}"] = _choice_field(title, _said_labels(_VERDICT_LABELS), verdict)
    return {
        **fields,
        "then": _choice_field(say("Then"), form.steps, draft.step if draft.step in form.steps else "save"),
    }


def _read_form(content: Mapping[str, Any], form: FeedbackForm) -> FormAnswer:
    def chosen(name: str, choices: Mapping[str, str]) -> Any:
        value = content.get(name)
        return value if isinstance(value, str) and value in choices else None

    text, step = content.get("lesson"), chosen("then", form.steps)
    verdicts = {lesson.id: chosen(f"verdict_{lesson.id}", _VERDICT_LABELS) for lesson, _ in form.state.given}
    text, saved = text if isinstance(text, str) else "", form.state.saved.text if form.state.saved else ""
    correction = Correction(
        text,
        "" if content.get("reason") == "none" else chosen("reason", REASONS),
        chosen("scope", form.scopes) or "auto",
        chosen("audience", form.audiences),
        {name: None if verdict == "fine" else verdict for name, verdict in verdicts.items() if verdict},
        amends=bool(saved) and step != "add",
    )
    if form.leading_team:
        audience = PRIVATE if step == "mine" else form.leading_team[0]
        correction = replace(correction, audience=audience)
    if form.team and correction.audience == form.team[0]:
        correction = replace(correction, unless_personal=True)
    confirms = form.asks_about_credential and content.get("credential") is True
    return FormAnswer(correction, "again" if content.get("regenerate") is True else step or "save", confirms)


async def _show_dialog(call: Emitter, title: str, message: str, fields: dict[str, Any]) -> object:
    """A plain box has only the lesson's field, and answers with its text."""
    if host_has("form"):
        data = {"server_name": title, "message": message, "requestedSchema": {"type": "object", "properties": fields}}
        event = {"type": "request:elicitation", "data": {**data, "timeout_ms": DIALOG_SECONDS * 1000}}
    else:
        box = {
            "title": say(FORM_QUESTION),
            "message": message,
            "placeholder": say(_HINT),
            "value": fields["lesson"]["default"],
        }
        event = {"type": "input", "data": box}
    try:
        return await asyncio.wait_for(call(event), DIALOG_SECONDS + 5 if host_has("form") else PLAIN_DIALOG_SECONDS)
    except Exception as error:
        return {"error": error}  # As the host answers for a closed tab.


def _accepted_content(answer: object) -> dict[str, Any] | None:
    content = answer.get("content") if isinstance(answer, dict) and answer.get("action") == "accept" else None
    return content if isinstance(content, dict) else None


async def ask_for_correction(call: Emitter, form: FeedbackForm, draft: FormAnswer) -> FormAnswer:
    answer = await _show_dialog(call, say("Teach a lesson"), form.message, _form_fields(form, draft))
    if isinstance(answer, str):
        return FormAnswer(Correction(answer))
    if (content := _accepted_content(answer)) is not None:
        return _read_form(content, form)
    return replace(draft, step="lost" if isinstance(answer, dict) and "error" in answer else "cancel")


async def ask_for_words(call: Emitter, text: str, problem: str) -> str:
    """For editing an offered rule. Blank if the dialog was closed."""
    field = {"type": "string", "title": say(FORM_QUESTION), "default": text}
    answer = await _show_dialog(
        call, say("Edit the lesson"), problem or say("It should make sense without this chat."), {"lesson": field}
    )
    words = (_accepted_content(answer) or {}).get("lesson", answer)
    return words.strip() if isinstance(words, str) else ""
