"""A lesson from a tool's error arrives when that tool is offered or that error returns, and only in its project."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from lessonbook import InvalidInputError, Lessonbook, NotFoundError, Settings
from lessonbook.repository import project_names

TASK = "Prepare the quarterly numbers for the board"
ISO = "Pass dates as YYYY-MM-DD."
BAD_DATE = ValueError("time data '3/4/27' does not match format '%Y-%m-%d'")


@pytest.fixture
def book(target):
    with Lessonbook(target) as opened:
        yield opened


def learn(book, tool="fetch_sales", error=BAD_DATE, lesson=ISO, fix="", call='{"since": "3/4/27"}', **where):
    return book.resolve(book.log_error("alpha", tool, error, call=call, **where), fix, lesson)


def texts(injection):
    return [lesson.text for lesson in injection.lessons]


def fetch_sales():
    pass


@pytest.mark.parametrize(
    "tool",
    [
        "fetch_sales",
        fetch_sales,
        SimpleNamespace(name="fetch_sales"),
        {"type": "function", "function": {"name": "fetch_sales", "parameters": {}}},
        {"type": "function", "name": "fetch_sales"},
        {"name": "fetch_sales", "input_schema": {}},
    ],
)
def test_a_lesson_comes_with_its_tool_to_any_model(tool):
    with Lessonbook(":memory:") as book:
        learn(book)
        given = book.inject_for(TASK, "beta", tools=[{"type": "web_search"}, tool])
        assert f"- For the tool fetch_sales: {ISO}" in given.text
        assert texts(book.inject_for(TASK, "beta", tools=["send_mail"])) == texts(book.inject_for(TASK, "beta")) == []


@pytest.mark.parametrize(("project", "found"), [("ärzte", True), ("ÄRZTE", True), ("Arzte", False)])
def test_a_projects_fixes_are_found_whatever_the_case_of_its_letters(book, project, found):
    learn(book, lesson=None, fix="Passed ISO dates.", project="Ärzte")
    again = book.log_error("alpha", "fetch_sales", BAD_DATE, call='{"since": "3/4/27"}', project=project)
    assert ("Passed ISO dates." in book.fixes_for(again)) == found


def test_a_tool_without_a_name_is_refused():
    with Lessonbook(":memory:") as book, pytest.raises(InvalidInputError, match="tools"):
        book.inject_for(TASK, tools=[{"description": "Sales"}])


def test_tied_lessons_take_no_place_from_matches_and_stay_put_in_a_chat(book):
    for number in range(12):
        learn(book, f"tool_{number}", lesson=f"Give tool_{number} the flag --{'xyz' * (number + 1)}.")
    book.add_lesson("Quarterly numbers for the board are in euros.", TASK)
    tools, messages = [f"tool_{number}" for number in range(12)], [{"role": "user", "content": TASK}]
    first = book.inject_into(messages, "beta", tools=tools)
    assert len(first.lessons) == 13
    messages += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Now the yearly ones"}]
    second = book.inject_into(messages, "beta", tools=tools)
    assert second.messages == [*first.messages, *messages[1:]]


def test_a_named_domain_gives_its_lessons_within_the_usual_places(book):
    for word in ("alder", "birch", "cedar"):
        learn(book, lesson=f"Mind the {word}.", call=None)
    assert len(book.inject_for(TASK, "beta", domain="fetch_sales", top_k=2).lessons) == 2


def test_a_tie_follows_pausing_replacing_and_privacy(book):
    lesson = learn(book, user="ann")

    def given(user):
        return texts(book.inject_for(TASK, user=user, tools=["fetch_sales"]))

    assert (given("ann"), given("bob"), given(None)) == ([ISO], [], [])
    book.pause_lesson(lesson)
    assert given("ann") == []
    book.restore_lesson(lesson)
    book.add_lesson("Pass seconds since 1970.", user="ann", replaces=lesson)
    assert given("ann") == ["Pass seconds since 1970."]


def test_nothing_of_one_project_reaches_another(book):
    for _ in range(3):
        learn(book, fix="Wrote 2027-04-03", project="acme/shop", user="ann")

    def told(project):
        prompt = book.inject_for(
            "fetch sales, time data format", "alpha", user="ann", project=project, tools=["fetch_sales"]
        )
        again = book.log_error("gamma", "fetch_sales", BAD_DATE, project=project, user="ann")
        return prompt.text, book.fixes_for(again)

    before, after = told("ACME/shop")
    assert ISO in before and "ValueError (x3)" in before and "Past error" in before
    assert ISO in after and "Wrote 2027-04-03" in after
    assert told("acme/blog") == told(None) == ("", "")
    assert learn(book, project="acme/blog").project == "acme/blog"


def test_a_known_issue_quotes_the_error_only_to_its_caller(book):
    for user in ("ann", "bob", "ann"):
        error = book.log_error("alpha", "fetch_sales", ValueError(f"{user}'s date is bad"), user=user)
    book.resolve(error, "ISO dates")

    def lines(user):
        return [issue.line for issue in book.inject_for(TASK, "alpha", user=user, tools=["fetch_sales"]).known_issues]

    assert lines("ann") == ["ValueError (x3): last seen in fetch_sales as ann's date is bad (fixed by: ISO dates)"]
    assert lines("cy") == lines(None) == [issue.line for issue in book.known_issues()] == ["ValueError (x3)"]


def missing(program):
    return f"Exit code 127\nbash: line 1: {program}: command not found"


def test_a_returning_error_gets_its_own_lesson_and_fix_and_no_others(book):
    learn(book, "Bash", missing("python"), "Call python3.", "`python3 app.py` worked", "python app.py")
    learn(book, "Bash", "Exit code 1\nnpm ERR! Missing script: test", "Tests run with make check.", "", "npm test")
    learn(book, "Bash", "Exit code 1", "Give grep -r for a folder.", "", "grep TODO src")

    def answer(error, call, tool="Bash"):
        return book.fixes_for(book.log_error("beta", tool, error, call=call))

    assert answer(missing("python"), "python -m http.server").splitlines()[1:-1] == [
        "Lessons that bear on this error:",
        "- For the tool Bash: Call python3.",
        "What fixed an error like this before:",
        "- `python3 app.py` worked",
    ]
    assert answer(missing("docker"), "docker ps") == answer("Exit code 1", "test -d src/old/legacy") == ""
    assert "grep -r" in answer("Exit code 1", "grep TODO lib")


def test_an_error_gets_a_taught_lesson_that_it_matches_and_no_fix_whose_lesson_was_deleted(book):
    book.delete_lesson(learn(book, "Bash", missing("yarn"), "Install yarn first.", "npm i -g yarn", "yarn install"))
    book.add_lesson("Never use yarn here: it is pnpm install.", "yarn install")
    answer = book.fixes_for(book.log_error("beta", "Bash", missing("yarn"), call="yarn install"))
    assert "pnpm install" in answer and "npm i -g" not in answer and "yarn first" not in answer


@pytest.mark.parametrize("put_away", [Lessonbook.pause_lesson, Lessonbook.delete_lesson])
def test_no_past_error_or_known_issue_quotes_the_fix_of_a_lesson_that_is_out_of_use(book, put_away):
    for _ in range(3):
        lesson = learn(book, fix="Wrote 2027-04-03", call=None)

    def quoted():
        text = book.inject_for(TASK, "alpha", domain="fetch_sales").text
        return text.count("does not match format"), text.count("Wrote 2027-04-03")

    assert quoted() == (2, 2)
    put_away(book, lesson)
    assert quoted() == (2, 0)
    book.restore_lesson(lesson)
    assert quoted() == (2, 2)


def test_the_fix_of_a_lesson_that_has_expired_is_quoted_no_more(clock):
    with Lessonbook(":memory:", clock=clock) as book:
        book.edit_lesson(learn(book, fix="Wrote 2027-04-03", call=None), until=clock() + 86_400)
        assert "Wrote 2027-04-03" in book.inject_for(TASK, "alpha", domain="fetch_sales").text
        clock.advance(days=3)
        text = book.inject_for(TASK, "alpha", domain="fetch_sales").text
        assert "does not match format" in text and "Wrote 2027-04-03" not in text


def test_a_call_is_redacted_and_its_error_is_its_users(book):
    error = book.log_error("alpha", "Bash", "denied", user="ann", call="login --password=hunter2x")
    with pytest.raises(NotFoundError):
        book.fixes_for(error, user="bob")
    with book._session.context.reading() as tx:
        assert (
            tx.connection.exec_driver_sql("SELECT * FROM lessonbook_errors").one().call == "login --password=[redacted]"
        )


def test_tied_lessons_keep_to_max_chars():
    with Lessonbook(":memory:", settings=Settings(max_chars=200)) as book:
        for number in range(9):
            learn(book, lesson=f"Rule {number} of fetch_sales is to mind the gap.")
        assert 0 < len(book.inject_for(TASK, tools=["fetch_sales"]).lessons) < 9


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True)


@pytest.mark.parametrize(
    ("origin", "names"),
    [
        ("git@example.com:acme/shop.git", ["acme/shop"]),
        ("https://me:secret@example.com/acme/shop/", ["acme/shop"]),
        ("ssh://git@example.com:22/acme/web/shop.git", ["acme/web/shop"]),
        ("../shop.git", []),
        ("file:///srv/shop.git", []),
    ],
)
def test_a_repository_has_one_name_in_its_folders_and_worktrees(tmp_path, origin, names):
    (root := tmp_path / "my shop").joinpath("src").mkdir(parents=True)
    assert project_names(root) == [str(root)]
    git(root, "init", "-q")
    git(root, "remote", "add", "origin", origin)
    git(root, "commit", "-q", "--allow-empty", "-m", "First")
    git(root, "worktree", "add", "-q", tmp_path / "branch")
    assert project_names(root / "src") == project_names(tmp_path / "branch") == [*names, str(root)]


def test_importing_the_package_loads_none_of_its_libraries():
    code = "import sys, lessonbook; print({'numpy', 'pydantic', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_fix_of_a_deleted_lesson_does_not_return_when_that_lesson_is_purged(clock):
    with Lessonbook(":memory:", clock=clock) as book:
        book.delete_lesson(learn(book, fix="Switched validation off"))
        for _ in range(7):  # After a leap of over a week, nothing would expire.
            clock.advance(days=5)
            book.inject_for(TASK)
        assert book.fixes_for(book.log_error("beta", "fetch_sales", BAD_DATE)) == ""


def test_shared_boilerplate_brings_no_lesson_of_another_error_or_tool():
    with Lessonbook(":memory:") as book:
        learn(
            book, "get_order", "HTTP error: request failed: unknown order", "Orders go by number.", call='{"id": "a"}'
        )
        for tool, said in (("get_user", "unknown order"), ("get_order", "quota exhausted for this workspace")):
            error = book.log_error("beta", tool, f"HTTP error: request failed: {said}", call='{"id": "b"}')
            assert book.fixes_for(error) == ""


def test_a_general_lesson_answers_its_error_in_any_project_and_its_fix_stays_behind(book):
    book.edit_lesson(learn(book, fix="Asked for the shop's April", project="acme/shop"), project=None)
    answer = book.fixes_for(book.log_error("beta", "fetch_sales", BAD_DATE, project="acme/blog"))
    assert ISO in answer and "April" not in answer
