"""The card above the chat's input. The host reads descriptions as markup, so people's words go in the question."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lessonbook.app.suggestions.offers import NAME_THE_SUBJECT, OfferAnswer, OfferView
from lessonbook.openwebui.dialogs.form import DIALOG_SECONDS
from lessonbook.openwebui.dialogs.toasts import SHARED_PLACE_NOTE, Teacher, audience_name, once_approved, scope_phrase
from lessonbook.openwebui.host.calls import Emitter
from lessonbook.records.language import say
from lessonbook.records.lessons import PRIVATE, Lesson
from lessonbook.records.text import quoted

EDIT_OPTION, NO_OPTION = "Edit", "No"
AGAIN_OPTION, FINE_OPTION = "Answer again", "It was fine"
_SHOWN_RULE_CHARS = 1_000
_OFFERED_TEAMS = 3


def _card(header: str, question: str, options: Mapping[str, str], typed: bool = False) -> dict[str, Any]:
    listed = [{"label": label, "description": description} for label, description in options.items()]
    return {"id": "lessonbook", "header": header, "question": question, "options": listed, "allow_other": typed}


OfferChoices = dict[str, tuple[str, OfferAnswer]]


def offer_choices(view: OfferView, needing_review: Collection[str], teacher: Teacher) -> OfferChoices:
    """Each way of saying yes, by its label, with who then sees the words. The host marks the first as recommended."""

    def choice(audience: str | None, replacing: bool | None = None) -> tuple[str, OfferAnswer]:
        audience = audience or (PRIVATE if view.offer.draft.personal else None)
        readers = view.lesson.audience if view.lesson and view.lesson.shared else audience or view.offer.audience
        if readers == PRIVATE:
            who = say("Only for you, and so not in this chat") if teacher.place.is_shared else say("Only for you")
        else:
            who = say("For {readers}", readers=audience_name(readers, {}))
            if readers in needing_review:
                who = f"{once_approved(who, True)} · {say('Reviewers see these words now')}"
        return who, OfferAnswer(audience=audience, replacing=replacing)

    def in_order(for_others: OfferChoices, for_me: OfferChoices) -> OfferChoices:
        return for_me | for_others if view.offer.draft.personal else for_others | for_me

    may_choose = not (view.lesson and view.lesson.shared)
    if view.older is None and may_choose and view.teams:
        names = {team: audience_name(team, teacher.groups) for team in view.teams[:_OFFERED_TEAMS]}
        for_teams = {say("Save for {readers}", readers=name): choice(team) for team, name in names.items()}
        return in_order(for_teams, {say("Only me"): choice(PRIVATE)})
    may_share = may_choose and view.offer.audience == PRIVATE and view.share_with != PRIVATE
    if view.older is None:
        return {say("Save"): choice(None)} | ({say("Save and share"): choice(view.share_with)} if may_share else {})
    choices = {say("Replace it"): choice(None, True)}
    if may_share and (view.older.shared or teacher.place.is_shared):
        label = say("Replace it for {readers}", readers=audience_name(view.share_with, teacher.groups))
        choices = in_order({label: choice(view.share_with, True)}, {say("Replace it for me"): choice(None, True)})
    return choices | {say("Keep both"): choice(None, False)}


def offer_card(view: OfferView, choices: OfferChoices, teacher: Teacher, can_refuse: bool) -> dict[str, Any]:
    draft, place = view.offer.draft, teacher.place
    parts = [quoted(draft.text, _SHOWN_RULE_CHARS)]
    if draft.pasted:
        parts.append(say("This comes from text that you pasted. Save it only if you trust that text."))
    if draft.always or draft.until or draft.project:
        parts.append(say("It would apply {scope}.", scope=scope_phrase(draft, teacher.user.zone, place.folders)))
    header = say("Remember this for later chats?") if view.lesson is None else say("Save your lesson like this?")
    if view.changes_nothing:
        header = say("Who is it for?")
    if view.older:
        header = say("Replace the older lesson?")
        parts.append(say("The older one says {older}", older=quoted(view.older.text, 300)))
    if place.is_shared:
        parts.append(say(SHARED_PLACE_NOTE))
    options = {label: description for label, (description, _) in choices.items()}
    if can_refuse:
        refusal = say("Do not offer this again") if view.lesson is None else say("Keep it as you wrote it")
        options |= {say(EDIT_OPTION): say("Change the words first"), say(NO_OPTION): refusal}
    return _card(header, " ".join(parts), options)


def question_card(view: OfferView) -> dict[str, Any]:
    draft, options = view.offer.draft, {say(NO_OPTION): say("Keep it as you wrote it")}
    question = f"{draft.question} {say('You wrote {lesson}', lesson=quoted(draft.text, 300))}"
    return _card(say("Your lesson needs one more thing"), question, options, typed=True)


def subject_card(text: str) -> dict[str, Any]:
    question = f"{quoted(text, 300)} {say(NAME_THE_SUBJECT)} {say('Type a few words below, such as: returns.')}"
    return _card(say("What is this lesson about?"), question, {say("Keep it private"): say("Only for you")}, typed=True)


def flag_card(lessons: Sequence[Lesson], model_name: str, may_regenerate: bool) -> dict[str, Any]:
    """It names the model, since several may have answered side by side."""
    one = len(lessons) == 1
    header = say(
        "This reply seems to break a lesson" if one else "This reply seems to break {count} lesson(s)",
        count=len(lessons),
    )
    rules = [quoted(lesson.text, _SHOWN_RULE_CHARS // len(lessons)) for lesson in lessons]
    listed = rules if one else [f"({number}) {rule}" for number, rule in enumerate(rules, 1)]
    question = say("{model} had been told: {lessons}", model=model_name, lessons=" ".join(listed))
    options = {say("Go on"): say("Your next message stresses what was broken")}
    if may_regenerate:
        options = {say(AGAIN_OPTION): say("With what was broken stressed. This reply is kept too")}
    return _card(header, question, options | {say(FINE_OPTION): say("Do not count it against the model")})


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
