"""What must not happen unless someone has asked for it."""

import json
import os
import stat
from dataclasses import replace
from functools import partial

import pytest

from lessonbook import Lessonbook
from lessonbook.app.lessons.comments import clear_comment, teach_comment
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.sharing.review import approve_queue, share_lesson
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.importing import import_data
from lessonbook.errors import CredentialError
from lessonbook.records.actors import OWNER
from lessonbook.records.models import ModelRequest
from lessonbook.records.privacy import credentials_in, redacted_question
from lessonbook.records.ratings import Conversation
from lessonbook.records.wording import lesson_fields
from lessonbook.settings import Settings
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, CHF, EUR, Office, Refused
from tests.support.provider import hashed_words

KEY = "Deploy with the token ghp_a1B2c3D4e5F6g7H8i9J0k1L2"


@pytest.mark.parametrize("interface", ["library", "command", "mcp", "page"])
def test_a_lesson_with_a_key_is_refused_at_every_door(office, interface):
    door, lesson = office.through(interface), office.teach()
    edit = partial(door.call, "edit_lesson", lesson_id=lesson.id) if interface == "mcp" else partial(door.edit, lesson)
    for attempt in (lambda: door.add(KEY), lambda: door.add(CHF, when=KEY), lambda: edit(text=KEY)):
        with pytest.raises(Refused, match="a key or a password"):
            attempt()
    assert "ghp_" not in office.everything()


def test_once_confirmed_it_can_be_edited_and_shared_and_review_points_it_out(office):
    lesson = office.book.add_lesson(KEY, user="ann", allow_credential=True)
    proposal = office.propose(office.edit(lesson, text=f"{KEY} on Fridays"))
    assert "a key or a password" in office.view(proposal, ADMIN).warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "Never paste a password or token.",
        "Run it with GITHUB_TOKEN=$(gh auth token).",
        "Write password: <yours> in docs.",
    ],
)
def test_words_about_credentials_are_none(office, text):
    assert office.teach(text).text == text


def test_an_imported_row_with_a_key_is_left_out_unless_it_is_kept(office):
    file = f"{EUR}\n{KEY}\n".encode()
    assert [row.outcome for row in import_data(office.context, file, "rules.txt", ANN).rows] == ["new", "left_out"]
    import_data(office.context, file, "rules.txt", ANN, choices=ImportChoices(rows={2: {"use": True}}))
    assert [lesson.text for lesson in office.book.lessons()] == [EUR, KEY]


@pytest.mark.parametrize(("importer", "shared"), [(OWNER, False), (ADMIN, False), (OWNER, True), (ADMIN, True)])
def test_what_another_store_shared_waits_for_review_unless_the_importer_shares_it(office, tmp_path, importer, shared):
    theirs = Office(tmp_path / "theirs.db")
    with theirs.exits:
        theirs.shared(CHF)
        theirs.book.add_lesson("Pay to the new account.", always=True)
        export = theirs.export(OWNER).encode()
    office.teach("Quotes hold for a month.", "")

    import_data(office.context, export, "theirs.jsonl", importer, shared=shared)

    assert (len(office.queue()), len(office.gets(BOB, CHF))) == ((0, 2) if shared else (2, 0))
    approve_queue(office.context, ADMIN)
    assert len(office.gets(BOB, CHF)) == 2


def modes(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in folder.glob("lessons.db*")}


@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o644, 0o600), (0o664, 0o660)])
def test_no_other_account_can_read_the_store(tmp_path, before, after):
    umask = os.umask(0o022)
    try:
        if before:
            Lessonbook(tmp_path / "lessons.db").close()
            (tmp_path / "lessons.db").chmod(before)
        with Lessonbook(tmp_path / "lessons.db") as book:
            book.add_lesson(EUR)
            assert len(list(tmp_path.glob("lessons.db*"))) == 3 and modes(tmp_path) == {after}
    finally:
        os.umask(umask)


def test_another_model_under_the_same_name_and_length_is_noticed(target, clock):
    class Swappable:
        name, model = "embedder", "first"

        def embed(self, texts):
            return [hashed_words(self.model, text.replace("automobile", "car")) for text in texts]

    with Lessonbook(target, embedder=(embedder := Swappable()), clock=clock) as book:
        book.add_lesson("Book the car a day ahead.", "car")
        book.remember("car", "fail")
        assert book.inject_for("automobile").lessons and book.recall("automobile")
        embedder.model = "second"
        clock.advance(minutes=2)
        assert book.inject_for("automobile").lessons and book.recall("automobile")


def test_a_models_own_verdict_pauses_no_lesson(office):
    lesson, agent = office.teach(), office.through("mcp")
    for turn in range(20):
        given = office.book.inject_for(ASK, "alpha", user="ann").id
        agent.call(
            "report_outcome", injection_id=given, success=False, verdicts={lesson.id: "wrong"} if turn % 2 else {}
        )
    assert (office.now(lesson).status, office.now(lesson).downs, office.book.trust()[0].count) == ("active", 0, 20)


def test_changing_a_comment_changes_its_lesson_and_clearing_it_withdraws_the_lesson(office):
    where = Conversation("reply", "chat", "alpha", ASK)
    office.edit(teach_comment(office.context, ANN, where, "Use Arial.").lesson, when="writing invoices")

    teach_comment(office.context, ANN, where, "Use Verdana.")
    assert [(one.text, one.when) for one in office.book.lessons()] == [("Use Verdana.", "writing invoices")]

    assert clear_comment(office.context, ANN, "reply").text == "Use Verdana."
    assert (office.book.lessons(), clear_comment(office.context, ANN, "reply")) == ([], None)
    assert teach_comment(office.context, ANN, where, "Use Verdana.").new


def test_clearing_a_comment_leaves_the_lesson_that_was_shared_since(office):
    taught = teach_comment(office.context, ANN, Conversation("reply", "chat", "alpha", ASK), EUR)
    shared = office.approve(office.propose(taught.lesson))

    assert clear_comment(office.context, ANN, "reply") is None
    assert office.now(shared).status == "active"


def test_new_words_are_dated_by_their_authors_day(office):
    lesson = office.teach("The office is open on weekdays.")

    edited = office.edit(lesson, by=replace(ANN, zone="America/Los_Angeles"), text="The office is closed tomorrow.")

    assert edited.zone == "America/Los_Angeles"


def test_what_a_program_logs_without_a_user_is_not_quoted_to_a_user(office):
    for _ in range(3):
        office.book.log_error("alpha", "fetch", ConnectionError("down"), call='{"page": 1}')
    office.book.log_error("alpha", "ship", ValueError("cannot ship the parcel to 5 Elm Street"))

    assert office.book.inject_for("fetch it", "alpha", domain="fetch", user="bob").text == ""
    assert office.book.inject_for("ship the parcel", "alpha", user="bob").text == ""
    assert "ConnectionError (x3)" in office.book.inject_for("fetch it", "alpha", domain="fetch").text
    assert "Elm Street" in office.book.inject_for("ship the parcel", "alpha").text


@pytest.mark.parametrize(
    ("text", "is_one"),
    [
        ("The wifi password: $ummer2024!", True),
        ("Use password: $DB_PASSWORD", False),
        ("api_key=env['KEY']", False),
        ("**Token Revocation**: ends it", False),
    ],
)
def test_a_variable_is_no_credential(text, is_one):
    assert bool(credentials_in([text])) == is_one


def test_a_redacted_quotation_stays_one():
    question = ModelRequest("task", json.dumps({"lesson": "The password: hunter2", "number": 1}), 100)

    assert json.loads(redacted_question(question, Settings()).prompt)["lesson"] == "The password: [redacted]"


def test_an_admin_is_asked_again_before_a_credential_is_shared(office):
    confirmed = replace(office.context, credential_confirmed=True)
    lesson = add_lesson(confirmed, ADMIN, lesson_fields(text="The wifi password: Kestrel4410"), "page").lesson

    with pytest.raises(CredentialError):
        office.propose(lesson, by=ADMIN)

    assert share_lesson(confirmed, ADMIN, lesson.id, "everyone").shared
