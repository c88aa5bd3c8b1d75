"""Lessons that hold until a date or in one project."""

from dataclasses import replace
from datetime import date, datetime

import pytest

from lessonbook import InvalidInputError
from lessonbook.app.lessons.comments import teach_comment
from lessonbook.app.lessons.placing import place_lessons, unplaced_lessons
from lessonbook.app.sources.importing import import_data
from lessonbook.records.ratings import Conversation
from lessonbook.records.scope import end_of_day, scope_in_words
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, CHF, EUR

TUESDAY, FRIDAY = date(2023, 11, 14), date(2023, 11, 17)


def test_a_lesson_names_its_last_day_to_the_model_and_ends_with_it(either_office, clock):
    book = either_office.book
    lesson = book.add_lesson("The warehouse is closed until next Friday.", "Is the warehouse open?", until=FRIDAY)
    clock.advance(days=3)
    assert (
        "(written on Tuesday 2023-11-14; holds until Friday 2023-11-17)"
        in book.inject_for("Is the warehouse open?").text
    )

    clock.advance(days=1)

    ended = book.inject_for("Is the warehouse open?")
    assert (ended.text, ended.candidates[0].why) == ("", "it ended on Friday 2023-11-17")
    assert book.search("warehouse") == []
    assert either_office.view(lesson, BOB).expired


@pytest.mark.parametrize(
    ("zone", "ends"), [("America/Los_Angeles", "2023-11-18 08:00Z"), ("Asia/Tokyo", "2023-11-17 15:00Z")]
)
@pytest.mark.parametrize("way", ["typed", "edited by an admin", "imported"])
def test_a_lesson_ends_at_its_authors_midnight_and_the_model_is_told_their_day(either_office, clock, zone, ends, way):
    office = either_office
    author = replace(ANN, zone=zone)
    if way == "imported":
        import_data(office.context, f"text,trigger,until\n{EUR},{ASK},{FRIDAY}".encode(), "rules.csv", author)
    elif way == "typed":
        office.teach(until=FRIDAY, by=author)
    else:
        office.edit(
            office.approve(office.propose(office.teach(by=author))), replace(ADMIN, zone="Europe/Paris"), until=FRIDAY
        )

    clock.now = datetime.fromisoformat(ends).timestamp() - 2
    assert "(holds until Friday 2023-11-17)" in office.book.inject_for(f"{ASK} {EUR}", user="ann").text
    assert f'"{FRIDAY}"' in office.export(ANN, "csv")
    clock.advance(2)
    assert office.gets(ANN, f"{ASK} {EUR}") == []


def test_tomorrow_on_a_los_angeles_evening_is_the_next_day_there(either_office, clock):
    office = either_office
    clock.now = datetime.fromisoformat("2023-11-15 04:00Z").timestamp()
    author, words = replace(ANN, zone="America/Los_Angeles"), "The warehouse is closed until tomorrow."
    teach_comment(office.context, author, Conversation("reply", "chat", "alpha", "Is the warehouse open?"), words)

    told = office.book.inject_for("Is the warehouse open?", user="ann").text
    assert "(written on Tuesday 2023-11-14; holds until Wednesday 2023-11-15)" in told


FOLDERS = {"folder:1": "Acme", "folder:2": "Invoices", "folder:3": "Bolt", "folder:4": "invoices"}


@pytest.mark.parametrize(
    ("name", "taught_in", "project"),
    [
        ("acme", [], "folder:1"),
        ("Invoices", [], "Invoices"),
        ("Invoices", ["folder:4", "folder:3"], "folder:4"),
        ("Acme", ["folder:3"], "Acme"),
        ("Gone", [], "Gone"),
    ],
    ids=["one folder", "two namesakes", "its chat tells", "renamed, with a namesake", "no folder"],
)
def test_a_stored_name_is_bound_to_its_authors_folder_only_where_that_is_sure(office, name, taught_in, project):
    lesson = office.teach(project=name, until=FRIDAY)
    of_a_script = office.book.add_lesson(CHF, user="ann", project=name)
    assert len(unplaced_lessons(office.context, "host")["ann"]) == 2

    place_lessons(
        office.context, replace(ANN, zone="Asia/Tokyo"), FOLDERS, dict.fromkeys([lesson.id, of_a_script.id], taught_in)
    )

    assert (office.now(lesson).project, office.now(of_a_script).project) == (project, name)
    assert office.now(lesson).until == end_of_day(FRIDAY) - 9 * 3600
    assert ("Choose it" in office.notices(ANN)) == (project == name)


def test_an_ended_lesson_leaves_a_running_chat_and_teaching_it_again_renews_it(book, clock):
    book.add_lesson(EUR, ASK, until=clock() + 60)
    first = [{"role": "user", "content": ASK}]
    assert EUR in str(book.inject_into(first).messages)
    clock.advance(minutes=2)

    assert EUR not in str(book.inject_into([*first, {"role": "assistant", "content": "Done."}, *first]).messages)
    assert book.add_lesson(EUR).until is None


def test_a_project_lesson_is_given_only_there(either_office):
    book, messages = either_office.book, [{"role": "user", "content": ASK}]
    book.add_lesson(CHF, ASK, project="Helvetia")

    assert CHF in book.inject_for(ASK, project="helvetia").text
    assert CHF in book.inject_into(messages, project="Helvetia").text
    assert book.inject_for(ASK).text == book.inject_for(ASK, project="Acme").text == ""
    assert book.inject_into(messages, whole_book=True).text == ""


def test_the_same_words_in_two_projects_are_two_lessons(book):
    first, second = (book.add_lesson(CHF, project=name) for name in ("Helvetia", "Alpina"))

    assert first.id != second.id
    with pytest.raises(InvalidInputError, match="already says this"):
        book.edit_lesson(second, project="Helvetia")


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_scope_is_kept_by_export_and_import(office, format):
    office.teach(CHF, until=FRIDAY, project="Helvetia")
    office.teach(CHF, project="Alpina")

    import_data(office.context, office.export(ANN, format).encode(), f"lessons.{format}", BOB)

    copies = {(one.until, one.project) for one in office.book.lessons() if one.user == BOB.id}
    assert copies == {(end_of_day(FRIDAY), "Helvetia"), (None, "Alpina")}


@pytest.mark.parametrize("cell", ["2027-03-31", "3/31/2027", "31/03/2027", "31.03.2027", "31 Mar 2027", "2027/03/31"])
def test_a_date_is_read_however_a_spreadsheet_saved_it(office, cell):
    import_data(office.context, f"text,until\n{EUR},{cell}\n".encode(), "rules.csv", ANN)

    assert office.book.lessons()[0].until == end_of_day(date(2027, 3, 31))


@pytest.mark.parametrize(
    ("until", "cause"),
    [
        ("3/4/2027", "more than one way"),
        ("March", "more than one way"),
        ("soon", "not a date"),
        (True, "a number"),
        (-1, "0 or more"),
    ],
)
def test_an_unclear_end_is_refused_with_the_cause(book, until, cause):
    with pytest.raises(InvalidInputError, match=f"The end date .*{cause}"):
        book.add_lesson(EUR, until=until)


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("Always keep your answers brief, whatever I ask", {"always": True}),
        ("Always use EUR on invoices", {}),
        ("The warehouse is closed until this Friday", {"until": end_of_day(FRIDAY)}),
        ("The warehouse is closed until next Friday", {"until": end_of_day(date(2023, 11, 24))}),
        ("Use the side door until 3 January", {"until": end_of_day(date(2024, 1, 3))}),
        ("Every year the pool is closed until 1 May", {}),
        ("Invoices for this client are in CHF", {"project": "Helvetia"}),
    ],
)
def test_the_wording_proposes_a_scope(text, scope):
    assert scope_in_words(text, end_of_day(TUESDAY), "", "Helvetia") == scope


def test_a_correction_can_narrow_an_always_lesson(office):
    office.teach("Keep it brief.", always=True)
    form = office.through("form")
    reply = form.ask("Write to a customer")

    form.correct(
        reply, "Keep customer mail brief.", scope="similar", **{f"verdict_{office.book.lessons()[0].id}": "wrong"}
    )

    assert office.gets(ANN, "Explain photosynthesis") == []
    assert office.gets(ANN, "Write to a customer") == ["Keep customer mail brief."]
