"""The host's own thumbs, provider errors and deletions, on a real Open WebUI."""

import json
import sqlite3
import threading
from contextlib import closing

from sqlalchemy import select

from lessonbook.records.limits import MAX_LESSON_CHARS
from lessonbook.store.tables import ALL_TABLES, ERRORS, RATINGS, VECTORS
from tests.support.host import FILTER, wait_until
from tests.support.host_facts import LESSON, QUESTION, REWORDED, is_stored, lessons_of, ratings_of, teach, texts_of
from tests.support.provider import Answer


def change(user, feedback, **data):
    form = {"type": "rating", "data": {**feedback["data"], **data}, "meta": feedback["meta"]}
    return user.post(f"/api/v1/evaluations/feedback/{feedback['id']}", form)


def toast_on(user, reply):
    return user.wait_for_event(reply.id, lambda event: event["type"] == "notification")["data"]["content"]


def test_a_native_thumbs_down_with_a_comment_changes_the_next_chat(tab, user, provider):
    reply = tab.new_chat().send(QUESTION)
    reply.get_by_role("button", name="Bad Response", exact=True).click()
    tab.page.get_by_role("button", name="Too verbose").click()
    tab.page.get_by_placeholder("Feel free to add specific details").fill(LESSON)
    tab.page.get_by_role("button", name="Save", exact=True).click()
    assert "only you" in tab.toast("Lesson saved from your comment").inner_text()

    tab.new_chat().send(REWORDED)
    assert LESSON in provider.last.prompt
    assert user.host.rows(select(RATINGS.c.reason).where(RATINGS.c.user_id == user.id)) == [("too_verbose",)]


def test_both_kinds_of_thumb_are_one_rating_through_change_and_deletion(user):
    reply = user.ask(QUESTION)
    user.press("up", reply)
    feedback = user.rate_natively(reply, -1)
    wait_until(lambda: ratings_of(user) == {reply.id: False}, "the thumbs-down")
    change(user, feedback, rating=1)
    wait_until(lambda: ratings_of(user) == {reply.id: True}, "the change")
    user.delete(f"/api/v1/evaluations/feedback/{feedback['id']}")
    wait_until(lambda: ratings_of(user) == {}, "the deletion")


def test_deleting_all_native_feedback_leaves_our_own_thumbs(user):
    ours, native = user.ask(QUESTION), user.ask(QUESTION)
    user.press("up", ours)
    user.rate_natively(native, 1)
    wait_until(lambda: len(ratings_of(user)) == 2, "both ratings")
    user.delete("/api/v1/evaluations/feedbacks")
    wait_until(lambda: ratings_of(user) == {ours.id: True}, "the deletion")


def test_only_ones_own_replies_teach_and_only_recorded_ones_count(host, user):
    someone_elses = host.add_user().ask(QUESTION)
    user.set_valves(FILTER, enabled=False)
    unfiltered = user.ask(QUESTION)
    user.set_valves(FILTER, enabled=True)
    own = user.ask(QUESTION)
    for reply, comment in [(someone_elses, "Use CHF."), (unfiltered, "Use GBP."), (own, LESSON)]:
        user.rate_natively(reply, -1, comment=comment)
    toast_on(user, own)
    assert (ratings_of(user), texts_of(user)) == ({own.id: False}, ["Use GBP.", LESSON])


def test_a_comments_lesson_is_embedded_before_any_further_chat_or_expansion(host, user, provider):
    slow = threading.Event()
    provider.expand = lambda call: Answer("", hold=slow)
    try:
        user.rate_natively(user.ask(QUESTION), -1, comment=LESSON)
        [lesson] = wait_until(lambda: lessons_of(user), "the lesson")
        wait_until(lambda: host.rows(select(VECTORS).where(VECTORS.c.lesson_id == lesson.id)), "its vectors")
    finally:
        slow.set()


def test_a_comment_with_no_instruction_becomes_a_draft(user, provider):
    provider.expand = lambda call: json.dumps({"instruction": False})
    user.rate_natively(user.ask(QUESTION), -1, comment="awful")
    wait_until(lambda: [lesson.status for lesson in lessons_of(user)] == ["draft"], "the draft")
    user.ask(QUESTION)
    assert "awful" not in provider.last.prompt


def test_a_comment_over_the_limit_is_refused_and_the_thumb_kept(user):
    reply = user.ask(QUESTION)
    user.rate_natively(reply, -1, comment="x" * (MAX_LESSON_CHARS + 1))
    assert f"{MAX_LESSON_CHARS:,}" in toast_on(user, reply)
    assert (ratings_of(user), texts_of(user)) == ({reply.id: False}, [])


def test_provider_errors_are_recorded_and_only_avoidable_ones_warn(host, user, provider):
    host.require(0, 12)
    model = host.add_model("failing", base="alpha")

    def fail_three_times(message, total):
        for _ in range(3):
            provider.script(Answer(message, status=400))
            assert user.ask("Why is the sky blue?", model).error
        wait_until(lambda: len(host.rows(select(ERRORS).where(ERRORS.c.model == model))) == total, "the errors")
        user.ask("Why is grass green?", model)
        return provider.last.prompt

    assert fail_three_times("You are over your quota", 3) == "Why is grass green?"
    warned = fail_three_times("tool_use_failed: zebrafinch", 6)
    assert "KNOWN ISSUES" in warned and "zebrafinch" not in warned


def test_deleting_a_chat_a_folder_or_all_chats_removes_their_prompts(host, user):
    words = ["aardwolf", "bowerbird", "capybara"]
    replies = [user.ask(f"Describe the {word}") for word in words]
    for number, reply in enumerate(replies):
        user.teach(reply, f"Animal rule {number}.")
    folder = user.post("/api/v1/folders/", {"name": "Animals"})
    user.post(f"/api/v1/chats/{replies[1].chat_id}/folder", {"folder_id": folder["id"]})
    paths = [f"/api/v1/chats/{replies[0].chat_id}", f"/api/v1/folders/{folder['id']}", "/api/v1/chats/"]
    for word, path in zip(words, paths, strict=True):
        assert is_stored(host, word)
        user.delete(path)
        wait_until(lambda word=word: not is_stored(host, word), f"{word} to go")
    assert len(texts_of(user)) == 3


def test_deleting_a_guest_leaves_the_prompts_of_the_chats_owner(host, user):
    host.require(0, 12)
    guest = host.add_user()
    reply = user.ask("Describe the quokka")
    user.teach(reply, "Animals get Latin names.")
    user.post(f"/api/v1/chats/{reply.chat_id}/share", {"share_mode": "continue"})
    grant = {"principal_type": "user", "principal_id": guest.id, "permission": "read"}
    user.post(f"/api/v1/chats/shared/{reply.chat_id}/access/update", {"access_grants": [grant]})
    guest.ask("Describe the numbat", after=reply)
    assert is_stored(host, guest.id)

    host.admin.delete(f"/api/v1/users/{guest.id}")
    wait_until(lambda: not is_stored(host, guest.id), "the guest to go")
    assert is_stored(host, "quokka")


def test_a_prompt_that_an_admin_taught_on_goes_when_its_owner_deletes_all_chats(host, user):
    admin = host.add_user(role="admin")
    admin.teach(user.ask("Describe the bilby"), "Animals get a habitat.")
    assert is_stored(host, "bilby")
    user.delete("/api/v1/chats/")
    wait_until(lambda: not is_stored(host, "bilby"), "the prompt to go")


def test_a_deleted_user_leaves_nothing_behind(host, user, open_tab):
    teach(user, "Invoices go to dunnart.", "Make an invoice for echidna", audience="everyone")
    reply = user.ask("Make an invoice for echidna")
    user.rate_natively(reply, -1, comment="Mention dunnart twice.")
    toast_on(user, reply)

    page = open_tab(host.admin).page
    page.goto(f"{host.url}/admin/users/overview")
    page.get_by_placeholder("Search").last.fill(user.email)
    page.get_by_role("row").filter(has_text=user.email).get_by_role("button", name="Delete User").click()
    page.get_by_role("button", name="Confirm").click()

    wait_until(lambda: not any(is_stored(host, text) for text in (user.id, "dunnart", "echidna")), "the user to go")
    assert user.id not in str([host.rows(select(table)) for table in ALL_TABLES])


def test_a_comment_made_while_the_store_fails_is_reported_and_taught_later(host, user):
    reply = user.ask(QUESTION)
    with closing(sqlite3.connect(host.store_target, timeout=60, isolation_level=None)) as store:
        store.execute("ALTER TABLE lessonbook_comments RENAME TO away")
        try:
            user.rate_natively(reply, -1, comment=LESSON)
            assert "no such table" in toast_on(user, reply)
        finally:
            store.execute("ALTER TABLE away RENAME TO lessonbook_comments")
    wait_until(lambda: texts_of(user) == [LESSON], "the second try", timeout=120)
