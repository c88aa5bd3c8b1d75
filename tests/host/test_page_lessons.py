"""What the page's routes do to lessons, and so to the next prompt."""

import json
import time
from contextlib import closing

import pytest
from sqlalchemy import func, select

from lessonbook.records.lessons import Lesson, new_id
from lessonbook.records.limits import MAX_LESSONS_PER_MINUTE
from lessonbook.store.database import Store
from lessonbook.store.lessons import save_lesson
from lessonbook.store.tables import REPLIES
from tests.support.host import ACTION
from tests.support.page import add, api, call, listed, settled

INVOICES = "Invoices are in EUR."
PROMPT = "Make an invoice for the garden work"

pytestmark = pytest.mark.usefixtures("nothing_stays_shared")


@pytest.fixture
def nothing_stays_shared(host):
    yield
    for view in ("review", "shared"):
        for lesson in api(host.admin, "lessons", view=view, q="invoices")["lessons"]:
            api(host.admin, "delete", id=lesson["id"])


@pytest.fixture
def gets(provider):
    def asked(user, text=INVOICES, prompt=PROMPT, **options):
        user.ask(prompt, **options)
        return text in provider.last.prompt

    return asked


def test_a_group_lesson_reaches_its_members_once_approved_and_nobody_else(host, user, gets):
    member, outsider = host.add_user(), host.add_user()
    group = f"group:{host.add_group('Finance', user, member)}"
    proposal = add(user, INVOICES, PROMPT, audience=group)
    assert not gets(member)

    api(host.admin, "approve", id=proposal["id"], seen_at=proposal["updated_at"])

    assert gets(member)
    assert not gets(outsider)
    assert (listed(member, q="invoices"), listed(outsider, q="invoices")) == ([INVOICES], [])
    assert call(outsider, "add", text="Invoices are in USD.", audience=group).status_code == 403
    assert listed(outsider, view="mine") == []
    (shared,) = api(member, "lessons", q="invoices")["lessons"]
    assert (shared["user"], shared["examples"]) == (None, [PROMPT])
    assert call(member, "edit", id=shared["id"], text="Invoices are in USD.").status_code == 403


def test_a_proposal_that_changed_after_it_was_read_is_not_approved(host, user):
    read = add(user, INVOICES, PROMPT, audience="everyone")
    api(user, "edit", id=read["id"], text="Invoices go to my own account.")

    assert "has changed" in call(host.admin, "approve", id=read["id"], seen_at=read["updated_at"]).text
    assert call(host.admin, "approve", id=read["id"]).status_code == 400
    assert listed(host.admin, view="shared", q="invoices") == []


def test_the_author_sees_why_a_proposal_was_declined_and_keeps_the_lesson(host, user, gets):
    api(host.admin, "decline", id=add(user, INVOICES, PROMPT, audience="everyone")["id"], reason="Not in Ohio.")

    (lesson,) = api(user, "lessons", view="mine")["lessons"]
    assert (lesson["proposal"]["status"], lesson["proposal"]["note"]) == ("declined", "Not in Ohio.")
    assert gets(user)


def test_the_page_follows_the_sharing_valve_without_a_click(host, user, gets):
    waiting = add(user, "Invoices need a number.", PROMPT, audience="everyone")
    with host.valves(ACTION, sharing="everyone"):
        assert add(user, INVOICES, PROMPT, audience="everyone")["status"] == "active"
        assert gets(host.add_user())
    with host.valves(ACTION, sharing="off"):
        refused = [
            call(user, "add", text="Invoices need a date.", audience="everyone"),
            call(host.admin, "approve", id=waiting["id"], seen_at=waiting["updated_at"]),
            call(host.admin, "import", data=b"Invoices need a stamp.", shared="true"),
        ]
    assert [answer.status_code for answer in refused] == [403, 403, 403]
    assert listed(user, view="shared", q="invoices") == [INVOICES]


def test_a_lesson_added_on_the_page_is_expanded(user, provider):
    examples = [PROMPT, "Bill the client", "What does the bakery owe us?", "Total up the March hours"]
    provider.expand = lambda call: json.dumps({"when": "writing a bill", "examples": examples, "near_misses": []})

    lesson = api(user, "add", text=INVOICES)

    assert settled(user, lesson)["when"] == "writing a bill"


def test_did_not_apply_keeps_the_thumb_and_the_lesson_out_of_that_prompt(user, gets):
    lesson = add(user, INVOICES, PROMPT)
    reply = user.ask(PROMPT)
    user.press("up", reply)

    after = api(user, "rate", reply=reply.id, id=lesson["id"], verdict="did_not_apply")

    assert (after["thumb"], after["lessons"][0]["verdict"]) == ("up", "did_not_apply")
    assert not gets(user)
    assert gets(user, prompt="Are our invoices in EUR?")
    api(user, "rate", reply=reply.id, id=lesson["id"], verdict="none")
    assert gets(user)


def test_the_prompt_that_a_verdict_keeps_is_redacted(user):
    lesson = api(user, "add", text=INVOICES, always=True)
    reply = user.ask(f"{PROMPT}, password=hunter2secret")

    api(user, "rate", reply=reply.id, id=lesson["id"], verdict="did_not_apply")

    exported = call(user, "export").text
    assert PROMPT in exported
    assert "hunter2secret" not in exported


def test_wrong_mutes_a_shared_lesson_for_that_user_alone(host, user, gets):
    lesson = add(host.admin, INVOICES, PROMPT, audience="everyone")

    after = api(user, "rate", reply=user.ask(PROMPT).id, id=lesson["id"], verdict="wrong")

    assert (after["thumb"], after["lessons"][0]["muted"]) == ("down", True)
    assert not gets(user)
    assert gets(host.add_user())


def test_a_temporary_chats_reply_shows_its_lessons_and_no_prompt(user):
    add(user, INVOICES, PROMPT)

    shown = api(user, "reply", reply=user.ask(PROMPT, temporary=True).id)

    assert ([lesson["text"] for lesson in shown["lessons"]], shown["prompt"]) == ([INVOICES], "")


def test_trying_a_prompt_shows_the_filters_own_text_and_records_nothing(host, user, provider):
    add(user, INVOICES, PROMPT)
    api(user, "try", prompt=PROMPT)  # The index that this leaves behind must catch up.
    add(user, "Invoices list the hours.", PROMPT, models=["beta"])

    tried = api(user, "try", prompt=PROMPT, model="alpha")

    reasons = {lesson["text"]: (lesson["used"], lesson["basis"]) for lesson in tried["lessons"]}
    assert reasons[INVOICES][0]
    assert reasons["Invoices list the hours."] == (False, "it is only for other models")
    assert host.rows(select(func.count()).where(REPLIES.c.user_id == user.id)) == [(0,)]
    user.ask(PROMPT)
    assert provider.last.prompt == f"{tried['text']}\n\n{PROMPT}"


def store_lessons(host, user, texts, at):
    with closing(Store(host.store_target)) as store, store.write() as connection:
        for number, text in enumerate(texts):
            save_lesson(
                connection,
                Lesson(new_id(), text, user.id, origin="page", status="paused", created_at=at + number / 1000),
            )


def test_lessons_are_paged_and_searched(host, user):
    assert listed(user, view="mine") == []
    odd = ["Счета в евро", "Le re\u0301sume\u0301", "Say 100% less", "Say 100 times"]
    store_lessons(host, user, [*(f"Rule {number:02}" for number in range(30)), *odd], 1.0)

    assert listed(user, q="rule", sort="oldest", page=1) == [f"Rule {number}" for number in range(25, 30)]
    assert api(user, "lessons", q="rule", page=99)["page"] == 1
    assert listed(user, q="17 RULE", sort="uses") == ["Rule 17"]
    assert [listed(user, q=word, sort="downs") for word in ("счета", "RÉSUMÉ", "100%")] == [[text] for text in odd[:3]]


def test_adding_obeys_the_teaching_rate(host, user):
    assert listed(user, view="mine") == []
    store_lessons(host, user, map(str, range(MAX_LESSONS_PER_MINUTE)), time.time() + 50)

    assert "new lessons a minute" in call(user, "add", text=INVOICES).json()["detail"]


def test_insights_count_a_new_rating(host, user):
    def counted():
        insights = api(host.admin, "insights")
        overall = [row["count"] for row in insights["trust"] if (row["model"], row["domain"]) == ("beta", None)]
        return sum(day["ups"] for day in insights["days"]), sum(overall)

    ups, ratings = counted()
    api(user, "rate", reply=user.ask("hello", "beta").id, thumb="up")

    assert counted() == (ups + 1, ratings + 1)
