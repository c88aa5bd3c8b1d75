"""Whom a lesson, a rating and a known issue reach on the real host."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from lessonbook.settings import Settings
from tests.support.host import EVERYONE
from tests.support.host_facts import (
    LESSON,
    QUESTION,
    REWORDED,
    rated_models,
    ratings_of,
    shared_lesson,
    teach,
    texts_of,
    votes_on,
)
from tests.support.page import add, api
from tests.support.provider import Answer

HOUSE_RULE = "Invoices carry the house footer."


def test_a_private_lesson_never_reaches_someone_chatting_at_the_same_time(host, user, provider):
    teach(user)
    other = host.add_user()

    def chat(person):
        return [person.ask(f"{REWORDED} {person.id}") for _ in range(4)]

    with ThreadPoolExecutor(2) as pool:
        own, others = pool.map(chat, [user, other])

    assert [LESSON in call.text for call in provider.calls_of("chat", user.id)] == [True] * 4
    assert [LESSON in call.text for call in provider.calls_of("chat", other.id)] == [False] * 4
    assert [reply.statuses for reply in own + others] == [["Using 1 lesson"]] * 4 + [[]] * 4
    assert LESSON not in json.dumps([other.events, user.get(f"/api/v1/chats/{own[0].chat_id}")])


def test_rating_with_someone_elses_message_id_credits_and_shows_nothing(host, user):
    teach(user)
    theirs, other = user.ask(REWORDED), host.add_user()
    borrowed = replace(other.ask("hi"), id=theirs.id)

    presses = [other.press("up", borrowed), other.press("down", borrowed)]

    assert "no record of this reply" in presses[0].toasts[0]
    assert len(presses[1].dialogs) == 1
    assert LESSON not in repr(presses)
    assert votes_on(user) == []
    assert rated_models(other) == []


@pytest.mark.parametrize("answer", [False, None, "", {"error": "Client session disconnected."}, {"action": "decline"}])
def test_a_dialog_without_an_answer_keeps_the_thumb(user, answer):
    reply = user.ask(QUESTION)

    press = user.press("down", reply, lambda dialog: answer)

    assert "no new lesson" in press.toasts[0]
    assert ratings_of(user) == {reply.id: False}
    assert texts_of(user) == []


def test_a_channel_gets_shared_lessons_only(host, user, provider):
    teach(user)
    grants = [*EVERYONE, {**EVERYONE[0], "permission": "write"}]
    channel = host.admin.post("/api/v1/channels/create", {"name": "billing", "access_grants": grants})
    provider.reset()

    with shared_lesson(host, HOUSE_RULE, QUESTION):
        user.post(f"/api/v1/channels/{channel['id']}/messages/post", {"content": f"<@M:alpha|alpha> {QUESTION}"})
        [call] = provider.wait_for("chat", QUESTION)

    assert HOUSE_RULE in call.text
    assert LESSON not in call.text


def test_a_channel_without_grants_is_still_read_by_other_admins(host, provider):
    lesson = api(host.admin, "add", text="Quokka invoices are in AUD.")
    channel = host.admin.post("/api/v1/channels/create", {"name": "admins", "access_grants": []})
    try:
        host.admin.post(f"/api/v1/channels/{channel['id']}/messages/post", {"content": "<@M:alpha|a> Quokka invoices?"})
        [call] = provider.wait_for("chat", "Quokka invoices?")
    finally:
        api(host.admin, "delete", id=lesson["id"])

    assert "AUD" not in call.text


def test_a_chat_that_others_may_continue_gets_shared_lessons_only(host, user, provider):
    host.require(0, 12)
    guest = host.add_user()
    teach(user)
    teach(guest, "Invoices are in GBP.")
    reply = user.ask("hi")
    user.post(f"/api/v1/chats/{reply.chat_id}/share", {"share_mode": "continue"})
    grant = {"principal_type": "user", "principal_id": guest.id, "permission": "read"}
    user.post(f"/api/v1/chats/shared/{reply.chat_id}/access/update", {"access_grants": [grant]})

    with shared_lesson(host, HOUSE_RULE, QUESTION):
        for person in (user, guest):
            reply = person.ask(QUESTION, after=reply)
            assert HOUSE_RULE in provider.last.text
            assert LESSON not in provider.last.text
            assert "GBP" not in provider.last.text


@pytest.fixture
def delegating_model(host, provider):
    """A model that hands QUESTION to a sub-agent when it is told to delegate."""
    host.require(0, 12)

    def respond(call):
        told = "Delegate" in call.prompt and call.messages[-1]["role"] == "user"
        return Answer(tools=[("delegate_task", {"task": f"{QUESTION} (as sub-agent)"})]) if told else "Done."

    path, model = "/api/v1/configs/subagents", "delegator"
    before = host.admin.get(path)
    host.admin.post(path, {**before, "ENABLE_SUBAGENTS": True})
    if model not in host.refresh_models():
        host.add_model(model, base="alpha", params={"function_calling": "native"}, capabilities={"builtin_tools": True})
    provider.respond = respond
    yield model
    host.admin.post(path, before)


def sub_agent_call(provider):
    provider.wait_for("chat", "Delegate", count=2)  # The second follows the sub-agent's answer.
    return next(call for call in reversed(provider.calls_of()) if "(as sub-agent)" in call.prompt)


def test_a_sub_agent_of_a_private_chat_gets_private_lessons(user, provider, delegating_model):
    teach(user)

    user.ask("Delegate this", delegating_model)

    assert LESSON in sub_agent_call(provider).text


def test_a_sub_agent_started_in_a_channel_gets_shared_lessons_only(host, user, provider, delegating_model):
    teach(user)
    grants = [*EVERYONE, {**EVERYONE[0], "permission": "write"}]
    channel = host.admin.post("/api/v1/channels/create", {"name": "delegating", "access_grants": grants})

    with shared_lesson(host, HOUSE_RULE, QUESTION):
        mention = f"<@M:{delegating_model}|{delegating_model}>"
        user.post(f"/api/v1/channels/{channel['id']}/messages/post", {"content": f"{mention} Delegate this"})
        call = sub_agent_call(provider)

    assert HOUSE_RULE in call.text
    assert LESSON not in call.text


def test_a_sub_agent_of_a_chat_that_others_may_continue_gets_shared_lessons_only(
    host, user, provider, delegating_model
):
    teach(user)
    reply = user.ask("hi", delegating_model)
    user.post(f"/api/v1/chats/{reply.chat_id}/share", {"share_mode": "continue"})

    with shared_lesson(host, HOUSE_RULE, QUESTION):
        user.ask("Delegate this", delegating_model, after=reply)
        call = sub_agent_call(provider)

    assert HOUSE_RULE in call.text
    assert LESSON not in call.text


def test_a_sub_agent_whose_parent_chat_is_gone_gets_shared_lessons_only(host, user, provider, delegating_model):
    teach(user)
    reply, delegate = user.ask("hi", delegating_model), provider.respond

    def delete_the_chat_first(call):
        if call.prompt == "Delegate this" and call.messages[-1]["role"] == "user":
            user.delete("/api/v1/chats/")  # Deleting one chat would stop its reply.
        return delegate(call)

    provider.respond = delete_the_chat_first
    with shared_lesson(host, HOUSE_RULE, QUESTION):
        user.ask("Delegate this", delegating_model, after=reply)
        call = sub_agent_call(provider)

    assert HOUSE_RULE in call.text
    assert LESSON not in call.text


@contextmanager
def group_lesson(host, text, group):
    lesson = add(host.admin, text, QUESTION, audience=f"group:{group}")
    try:
        yield
    finally:
        api(host.admin, "delete", id=lesson["id"])


def test_a_subgroup_gets_its_parent_groups_lessons_and_not_the_other_way_round(host, user, provider):
    host.require(0, 12)
    manager, visitor = host.add_user(), host.add_user()
    visitor.press("up", visitor.ask("hi"))  # Mounts the page. A change of groups would close a member's socket.
    parent = host.add_group("Finance", manager)
    form = {"name": "Payables", "description": "", "parent_group_id": parent}
    child = host.admin.post("/api/v1/groups/create", form)["id"]
    host.admin.post(f"/api/v1/groups/id/{child}/users/add", {"user_ids": [user.id]})

    with group_lesson(host, HOUSE_RULE, parent), group_lesson(host, LESSON, child):
        user.ask(QUESTION)
        assert HOUSE_RULE in provider.last.text and LESSON in provider.last.text
        manager.ask(QUESTION)
        assert HOUSE_RULE in provider.last.text and LESSON not in provider.last.text


def test_a_model_marked_down_for_one_reason_is_warned_in_that_users_prompts(host, user, provider):
    host.require(0, 12)
    model = host.add_model("wordy", base="beta")
    for _ in range(Settings.known_issue_threshold):
        reply = user.ask(QUESTION, model)
        assert "KNOWN ISSUES" not in provider.last.text
        user.teach(reply, "", reason="too_verbose")

    assert user.ask(QUESTION, model).statuses == ["Using 1 known issue"]
    assert "KNOWN ISSUES" in provider.last.prompt
    user.ask(QUESTION, "alpha")
    assert provider.last.prompt == QUESTION
    host.add_user().ask(QUESTION, model)
    assert provider.last.prompt == QUESTION
