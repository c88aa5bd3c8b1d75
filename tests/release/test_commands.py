"""The commands of 1.0.0. `install` and `doctor --url` need a host, and run in tests/host/test_doctor.py."""

import json
import re
from pathlib import Path

import pytest

from lessonbook import Lessonbook, __version__
from tests.release.commands import run, run_json
from tests.release.recorded import EUR, EXPORTED, INVOICE, METRIC, PARCEL
from tests.release.shapes import COUNTS, EPISODE, KNOWN_ISSUE, LESSON, NULL, NUMBER, TRUST, assert_holds, assert_shape

FLAGS = {
    "": "--db --version",
    "lessons": "--json",
    "lessons list": "--status --user --limit --json",
    "lessons add": "--trigger --when --example --near-miss --model --always --user --json",
    "lessons edit": "--text --when --example --near-miss --model --always --no-always --json",
    "lessons pause": "--json",
    "lessons delete": "--json",
    "lessons restore": "--json",
    "lessons try": "--model --user --previous --json",
    "lessons approve": "--all --json",
    "lessons decline": "--reason --json",
    "episodes remember": "--outcome --step --steps-json --notes --tag --user --json",
    "episodes recall": "--limit --outcome --user --json",
    "episodes recent": "--limit --outcome --user --json",
    "episodes forget": "--json",
    "trust": "--model --domain --json",
    "stats": "--json",
    "import": "--shared --dry-run --json",
    "export": "--format --json",
    "backup": "--json",
    "erase-user": "--yes --json",
    "move": "--json",
    "install": "--url --model --json",
    "doctor": "--url --json",
    "mcp": "--user",
}
IMPORTED = {
    **dict.fromkeys(["shared", "waiting", "drafts", "known", "left_out"], int),
    "added": {"lessons": int},
    "dry_run": bool,
    "remark": str,
    "summary": str,
}
FINDINGS = {"healthy": bool, "findings": [{"check": str, "state": str, "detail": str, "fix": str}]}


@pytest.fixture
def book():
    """The commands' default store."""
    with Lessonbook("lessons.db") as opened:
        yield opened


def shaped(shape, *arguments, **options):
    printed = run_json(*arguments, **options)
    assert_shape(printed, shape)
    return printed


def ids(records):
    return [record["id"] for record in records]


@pytest.mark.parametrize("command", FLAGS)
def test_a_commands_help_lists_its_flags(command):
    ran = run(*command.split(), "--help")
    assert ran.code == 0
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[a-z-]+", ran.out))


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (1, "--db absent.db stats"),
        (1, "lessons edit absent --text x"),
        (1, "lessons approve"),
        (1, "episodes forget absent"),
        (1, "import absent.csv"),
        (1, "erase-user nobody --yes"),
        (2, "lessons add"),
        (2, "lessons list --status nonsense"),
        (2, "episodes remember Deploy"),
        (2, "stats --nonsense"),
        (2, "install"),
    ],
)
def test_an_error_exits_with_1_and_a_wrong_command_line_with_2(book, code, line):
    ran = run(*line.split())
    assert (ran.code, ran.out) == (code, "") and ran.err


def test_the_version_is_printed():
    assert run("--version")[:2] == (0, f"lessonbook {__version__}\n")


def test_lessons_are_added_listed_and_changed():
    details = "--when billing --example a --example b --near-miss c --model alpha --always --user ann"
    own = shaped(LESSON, "lessons", "add", EUR, "--trigger", INVOICE, *details.split())
    assert_holds(own, text=EUR, triggers=[INVOICE], when="billing", examples=["a", "b"], near_misses=["c"])
    assert_holds(own, models=["alpha"], always=True, user="ann", audience="private")
    shared = shaped(LESSON, "lessons", "add", METRIC)
    assert_holds(shared, user=None, audience="everyone", status="active")
    assert ids(shaped([LESSON], "lessons")) == ids(shaped([LESSON], "lessons", "list")) == ids([own, shared])
    assert ids(run_json("lessons", "list", "--user", "ann")) == [own["id"]]
    assert ids(run_json("lessons", "list", "--limit", 1)) == [shared["id"]]

    changes = "--text GBP --when paying --example d --near-miss e --no-always"
    edited = shaped(LESSON, "lessons", "edit", own["id"], *changes.split(), "--model", "")
    assert_holds(edited, text="GBP", when="paying", examples=["d"], near_misses=["e"], models=[], always=False)
    assert run_json("lessons", "edit", own["id"], "--always")["always"] is True
    assert shaped(LESSON, "lessons", "pause", own["id"])["status"] == "paused"
    assert_holds(run_json("lessons", "delete", shared["id"]), deleted=shared["id"])
    listed = {"paused": [own["id"]], "deleted": [shared["id"]]}
    for status in ("active", "paused", "draft", "proposed", "declined", "deleted"):
        assert ids(run_json("lessons", "list", "--status", status)) == listed.get(status, [])
    assert shaped(LESSON, "lessons", "restore", shared["id"])["status"] == "active"


def test_proposals_are_approved_and_declined(book):
    lessons = [book.add_lesson(f"Rule {number}.", user="ann") for number in range(4)]
    queue = [book.propose_lesson(lesson, user="ann").id for lesson in lessons]
    assert ids(shaped([LESSON], "lessons", "approve", *queue[:2])) == [lessons[0].id, lessons[1].id]
    assert_holds(shaped(LESSON, "lessons", "decline", queue[2], "--reason", "No."), status="declined", note="No.")
    [last] = shaped([LESSON], "lessons", "approve", "--all")
    assert_holds(last, id=lessons[3].id, status="active", audience="everyone")


def test_a_prompt_is_tried_and_nothing_is_recorded(book):
    lesson = book.add_lesson(EUR, INVOICE, user="ann")
    for _ in range(3):
        book.log_error("alpha", book.inject_for(INVOICE, record=False).domain, TimeoutError("no answer"))
    candidate = {"lesson": LESSON, "relevance": NUMBER, "used": bool, "why": str, "withheld": bool}
    shape = {"text": str, "lessons": [LESSON], "known_issues": [KNOWN_ISSUE], "candidates": [candidate], "domain": str}
    tried = shaped(shape, "lessons", "try", "shorter", "--previous", INVOICE, "--model", "alpha", "--user", "ann")
    assert EUR in tried["text"] and (ids(tried["lessons"]), tried["model"]) == ([lesson.id], "alpha")
    assert book.stats()["replies"] == 0


def test_episodes_are_remembered_recalled_and_forgotten():
    episode = {**EPISODE, "user": (str, NULL)}
    details = "--outcome fail --step a --step b --notes role --tag ops --tag ci --user ann"
    own = shaped(episode, "episodes", "remember", "Deploy the app", *details.split())
    assert_holds(own, outcome="fail", steps=["a", "b"], notes="role", tags=["ops", "ci"], user="ann")
    shared = run_json("episodes", "remember", "Deploy the app", "--outcome", "success", "--steps-json", '[{"a": 1}]')
    assert shared["steps"] == [{"a": 1}]
    for command in (["recall", "deploying the app"], ["recent"]):
        assert ids(shaped([episode], "episodes", *command)) == [shared["id"]]
        assert ids(run_json("episodes", *command, "--user", "ann", "--outcome", "fail")) == [own["id"]]
        assert len(run_json("episodes", *command, "--user", "ann", "--limit", 1)) == 1
    assert_holds(run_json("episodes", "forget", shared["id"]), forgotten=shared["id"])
    assert run_json("episodes", "recent") == []


def test_trust_and_counts_are_shown(book):
    for model in ("alpha", "beta"):
        book.report_outcome(book.inject_for(PARCEL, model, domain="code"), True)
    [row] = shaped([TRUST], "trust", "--model", "alpha", "--domain", "code")
    assert_holds(row, model="alpha", domain="code", count=1)
    assert_holds(shaped(COUNTS, "stats"), ratings=2, ups=2)


def test_files_are_imported_and_exported(book):
    Path("rules.csv").write_text(f'text,trigger\n"{EUR}",{INVOICE}\n')
    assert_holds(shaped(IMPORTED, "import", "rules.csv", "--dry-run"), dry_run=True, waiting=1, shared=0)
    assert book.lessons() == []
    assert_holds(shaped(IMPORTED, "import", "rules.csv", "--shared"), dry_run=False, waiting=0, shared=1)
    assert_holds(shaped(IMPORTED, "import", "-", stdin=METRIC.encode()), waiting=1)
    assert_holds(run_json("export", "out.csv"), file="out.csv", format="csv", records=2)
    assert shaped({"file": str, "records": int}, "export", "out.jsonl")["format"] == "jsonl"
    assert run_json("export", "out.txt", "--format", "csv")["format"] == "csv"
    assert run("export", "-", "--format", "jsonl").out == Path("out.jsonl").read_text("utf-8")


def test_a_store_is_backed_up_and_moved(book):
    book.add_lesson(EUR)
    rows = dict.fromkeys({row["table"] for row in EXPORTED}, int)
    backup = shaped({"file": str, "rows": rows}, "backup", "backup.db")
    moved = shaped({"target": str, "rows": rows}, "--db", "backup.db", "move", "moved.db")
    assert backup["rows"]["lessons"] == moved["rows"]["lessons"] == 1
    assert [lesson["text"] for lesson in run_json("--db", "moved.db", "lessons")] == [EUR]


def test_a_user_is_erased_only_after_a_yes(book):
    book.add_lesson(EUR, user="ann")
    assert run("erase-user", "ann", stdin=b"n\n").code == 1 and len(book.lessons()) == 1
    assert_holds(run_json("erase-user", "ann", "--yes"), erased="ann")
    assert book.lessons() == []


def test_doctor_exits_with_1_only_for_a_problem(book):
    assert shaped(FINDINGS, "doctor")["healthy"]
    ran = run("--db", "absent.db", "doctor", "--json")
    report = json.loads(ran.out)
    assert (ran.code, report["healthy"]) == (1, False)
    assert ("store", "problem") in [(finding["check"], finding["state"]) for finding in report["findings"]]
