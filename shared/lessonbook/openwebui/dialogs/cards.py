"""The card above the chat's input. The host reads descriptions as markup, so people's words go in the question."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lessonbook.app.suggestions.offers import NAME_THE_SUBJECT, OfferAnswer, OfferView
from lessonbook.openwebui.dialogs.form import DIALOG_SECONDS
from lessonbook.openwebui.dialogs.toasts import ONCE_APPROVED, SHARED_PLACE_NOTE, audience_name
from lessonbook.openwebui.host.calls import Emitter
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.places import Place
from lessonbook.records.scope import scope_phrase
from lessonbook.records.text import quoted

EDIT_OPTION, NO_OPTION = "Edit", "No"
AGAIN_OPTION, FINE_OPTION = "Answer again", "It was fine"
_SHOWN_RULE_CHARS = 1_000


def _card(header: str, question: str, options: Mapping[str, str], typed: bool = False) -> dict[str, Any]:
    listed = [{"label": label, "description": description} for label, description in options.items()]
    return {"id": "lessonbook", "header": header, "question": question, "options": listed, "allow_other": typed}


OfferChoices = dict[str, tuple[str, OfferAnswer]]


def offer_choices(
    view: OfferView, needing_review: Collection[str], place: Place, groups: Mapping[str, str]
) -> OfferChoices:
    """Each way of saying yes, by its label, with what it does. The host marks the first as recommended."""
    asked, audience = view.offer.audience, view.share_with
    others = view.lesson.audience if view.lesson and view.lesson.shared else audience if asked == PRIVATE else asked
    review = ONCE_APPROVED * (others in needing_review)
    readers = "everyone" if (audience if asked == PRIVATE else asked) == EVERYONE else "the group"
    is_shared = asked != PRIVATE or bool(view.lesson and view.lesson.shared)
    only_you = "Only for you, and so not in this chat" if place.is_shared else "Only for you"
    reach = f"Others get these words too{review}" if is_shared else only_you
    if view.older is None and place.is_shared and not is_shared and audience != PRIVATE:
        return {
            f"Save for {audience_name(audience, groups)}": (f"It holds here{review}", OfferAnswer(audience=audience)),
            "Only me": (reach, OfferAnswer()),
        }
    if view.older is None:
        choices = {"Save": (reach, OfferAnswer())}
        if not is_shared and audience != PRIVATE:
            choices["Save and share"] = f"For everyone{review}", OfferAnswer(audience=audience)
        return choices
    choices = {"Replace it": (reach, OfferAnswer(replacing=True))}
    if not is_shared and (view.older.shared or place.is_shared) and audience != PRIVATE:
        choices = {
            f"Replace it for {readers}": (
                f"For you now, and for the others{review or ' too'}",
                OfferAnswer(audience=audience, replacing=True),
            ),
            "Replace it for me": ("The others keep the older lesson", OfferAnswer(replacing=True)),
        }
    return {**choices, "Keep both": ("They do not contradict each other", OfferAnswer(replacing=False))}


def offer_card(view: OfferView, choices: OfferChoices, zone: str, place: Place, can_refuse: bool) -> dict[str, Any]:
    draft, lesson = view.offer.draft, view.lesson
    question = quoted(draft.text, _SHOWN_RULE_CHARS)
    if draft.always or draft.until or draft.project:
        question += f" It would apply {scope_phrase(draft, zone, place.folders)}."
    header = "Remember this for later chats?" if lesson is None else "Save your lesson like this?"
    if view.older:
        header = "Replace the older lesson?"
        question += f" The older one says {quoted(view.older.text, 300)}"
    if place.is_shared:
        question += f" {SHARED_PLACE_NOTE}"
    options = {label: description for label, (description, _) in choices.items()}
    refusal = "Do not offer this again" if lesson is None else "Keep it as you wrote it"
    return _card(
        header, question, options | ({EDIT_OPTION: "Change the words first", NO_OPTION: refusal} if can_refuse else {})
    )


def question_card(view: OfferView) -> dict[str, Any]:
    draft = view.offer.draft
    question = f"{draft.question} You wrote {quoted(draft.text, 300)}"
    return _card("Your lesson needs one more thing", question, {NO_OPTION: "Keep it as you wrote it"}, typed=True)


def subject_card(text: str) -> dict[str, Any]:
    question = f"{quoted(text, 300)} {NAME_THE_SUBJECT} Type a few words below, such as: returns."
    return _card("What is this lesson about?", question, {"Keep it private": "Only for you"}, typed=True)


def flag_card(lessons: Sequence[Lesson], model_name: str) -> dict[str, Any]:
    """It names the model, since several may have answered side by side."""
    one = len(lessons) == 1
    header = "This reply seems to break a lesson" if one else f"This reply seems to break {len(lessons)} lessons"
    rules = [quoted(lesson.text, _SHOWN_RULE_CHARS // len(lessons)) for lesson in lessons]
    listed = rules if one else [f"({number}) {rule}" for number, rule in enumerate(rules, 1)]
    question = f"{model_name} had been told: {' '.join(listed)}"
    again = f"With {'that lesson' if one else 'them'} stressed. This reply is kept too"
    return _card(header, question, {AGAIN_OPTION: again, FINE_OPTION: "Do not count it against the model"})


async def show_card(call: Emitter, card: dict[str, Any]) -> tuple[str, str] | None:
    """The label that was chosen and the text that was typed, one of them blank. None if it was not answered."""
    response = await call(
        {"type": "request:user_input", "data": {"questions": [card], "timeout_ms": DIALOG_SECONDS * 1000}}
    )
    answers = response.get("answers") if isinstance(response, dict) else None
    answer = answers.get(card["id"]) if isinstance(answers, dict) else None
    if not isinstance(answer, dict):
        return None
    label, text = answer.get("label"), answer.get("text")
    if any(label == option["label"] for option in card["options"]):
        return str(label), ""
    return ("", text.strip()) if card["allow_other"] and isinstance(text, str) and text.strip() else None
