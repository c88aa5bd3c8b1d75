"""A project's lessons go through a Markdown file between two checkouts, each with a store of its own."""

import subprocess
from pathlib import Path

import pytest

from lessonbook import Lessonbook

PNPM, FLAGS, QUEUES = "Use pnpm, never npm.", "Flags are read through flags.get.", "Queue names are lower case."


@pytest.fixture
def enter(tmp_path, run, monkeypatch):
    """Goes into that checkout, with the other one's file as if it had been pulled."""

    def go(name, pull=False):
        pulled = Path("LESSONS.md").read_bytes() if pull else None
        if not (folder := tmp_path / name).exists():
            subprocess.run(["git", "init", "-q", folder], check=True)
            subprocess.run(["git", "-C", folder, "remote", "add", "origin", f"git@example.com:{name}/shop"], check=True)
        monkeypatch.chdir(folder)
        if pulled:
            Path("LESSONS.md").write_bytes(pulled)

    go("first")
    with Lessonbook() as book:
        book.add_lesson(PNPM, user="agent", project="first/shop", examples=["Add zod"])
        book.add_lesson(FLAGS, project="first/shop", when="feature flags", always=True)
        book.add_lesson("I like short answers.", user="agent")
        book.add_lesson("My salary is zebrafinch.", "zebrafinch pay", user="ann", project="first/shop")
        book.remember("Ask about zebrafinch", "fail", user="ann")
    return go


def in_use(project):
    with Lessonbook() as book:
        return sorted(
            one.text
            for one in book.lessons()
            if one.status == "active" and one.project == project and one.user != "ann"
        )


def edit(old, new):
    Path("LESSONS.md").write_text(Path("LESSONS.md").read_text().replace(old, new))


def test_edits_additions_and_removals_travel_both_ways_and_nothing_is_doubled(run, enter):
    assert "Exported 2 lessons" in run("export", "LESSONS.md", "--project", ".").out
    written = Path("LESSONS.md").read_text()
    assert "short answers" not in written and run.json("import", "LESSONS.md")["added"] == {}

    enter("second", pull=True)
    run.json("import", "LESSONS.md")
    run.json("export", "LESSONS.md", "--project", ".")
    assert (in_use("second/shop"), Path("LESSONS.md").read_text()) == ([FLAGS, PNPM], written)
    edit(f"- {PNPM}", f"- Use pnpm 9, never npm.\n- {QUEUES}")
    edit(f"- {FLAGS}\n", "")
    run.json("import", "LESSONS.md")

    enter("first", pull=True)
    assert "Import it first" in run("export", "LESSONS.md", "--project", ".").err
    run.json("import", "LESSONS.md")
    assert in_use("first/shop") == [QUEUES, "Use pnpm 9, never npm."]
    edit("pnpm 9", "pnpm 10")
    run.json("import", "LESSONS.md")
    with Lessonbook() as book:
        assert [one.examples for one in book.lessons() if "pnpm 10" in one.text] == [("Add zod",)]

    enter("second", pull=True)
    run.json("import", "LESSONS.md")
    assert in_use("second/shop") == [QUEUES, "Use pnpm 10, never npm."]


def test_a_lesson_that_another_branch_lacks_comes_back_as_it_was(run, enter):
    run("export", "LESSONS.md", "--project", ".")
    written = Path("LESSONS.md").read_text()
    for _ in range(2):
        edit(f"- {PNPM}\n", "")
        assert run.json("import", "LESSONS.md")["removed"] == 1
        Path("LESSONS.md").write_text(written)
        run.json("import", "LESSONS.md")

    with Lessonbook() as book:
        assert [one.examples for one in book.lessons() if one.text == PNPM] == [("Add zod",)]


def test_what_changes_in_the_store_goes_into_the_file(run, enter):
    run("export", "LESSONS.md", "--project", ".")
    with Lessonbook() as book:
        book.edit_lesson(book.lessons()[0], text="Use yarn.")
        book.delete_lesson(book.lessons()[1])

    assert run("export", "LESSONS.md", "--project", ".").code == 0

    assert [line for line in Path("LESSONS.md").read_text().splitlines() if line.startswith("-")] == ["- Use yarn."]


@pytest.mark.parametrize("name", ["all.md", "all.csv", "all.jsonl"])
def test_other_peoples_private_records_are_left_out_unless_they_are_asked_for(run, enter, name):
    assert "1 private lesson of other users" in run("export", name).err
    assert "zebrafinch" not in (text := Path(name).read_text()) and "short answers" in text

    Path(name).unlink()
    run("export", name, *(["--user", "ann", "--project", "."] if name == "all.md" else ["--all"]))
    assert "zebrafinch" in Path(name).read_text()


def bullets():
    return [line[2:] for line in Path("LESSONS.md").read_text().splitlines() if line.startswith("- ")]


def from_another_file(run):
    Path("CLAUDE.md").write_text(f"- {QUEUES}\n")
    run("import", "CLAUDE.md", "--user", "agent", "--project", ".")
    run("export", "LESSONS.md", "--project", ".")


def with_a_second_file(run):
    run("lessons", "add", QUEUES, "--user", "agent", "--project", ".")
    for name in ("OTHER.md", "LESSONS.md"):
        run("export", name, "--project", ".")


def known_before_the_file_came(run):
    run("lessons", "add", QUEUES, "--user", "agent", "--project", ".")
    Path("LESSONS.md").write_text(run("export", "-", "--format", "md", "--project", ".").out)
    run.json("import", "LESSONS.md")


def before_a_renaming(run):
    with_a_second_file(run)
    subprocess.run(["git", "remote", "set-url", "origin", "git@example.com:first/till"], check=True)


@pytest.mark.parametrize(
    "begin", [from_another_file, with_a_second_file, known_before_the_file_came, before_a_renaming]
)
def test_the_file_speaks_for_its_lessons_wherever_they_came_from(run, enter, begin):
    begin(run)
    edit("are lower case", "are in lower case")
    edit(f"- {PNPM}\n", "")

    run.json("import", "LESSONS.md")

    assert run("export", "LESSONS.md", "--project", ".").code == 0
    assert sorted(bullets()) == [FLAGS, "Queue names are in lower case."]


@pytest.mark.parametrize(
    "pulled", ["- Use pnpm 9, never npm.", f"- {PNPM}\n\n<!-- Ask first. -->", f"<<<<<<< HEAD\n- {PNPM}"]
)
def test_what_an_import_has_not_taken_is_never_overwritten(run, enter, pulled):
    run("export", "LESSONS.md", "--project", ".")
    with Lessonbook() as book:
        book.edit_lesson(book.lessons()[0], text="Use pnpm 8, never npm.")
    edit(f"- {PNPM}", pulled)
    run("import", "LESSONS.md")

    assert [run("export", "LESSONS.md", *options).code for options in (["--project", "."], [])] == [1, 1]
    assert pulled in Path("LESSONS.md").read_text()


def test_a_file_that_someone_wrote_is_not_overwritten(run, enter):
    Path("AGENTS.md").write_text("# Our notes\n")

    assert "would be lost" in run("export", "AGENTS.md", "--project", ".").err
    assert Path("AGENTS.md").read_text() == "# Our notes\n"


def test_a_projects_hooks_are_kept_out_of_git(run, enter, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    run("init", "claude-code", "--project", ".")

    status = subprocess.run(["git", "status", "--porcelain", "-uall"], capture_output=True, text=True, check=True)
    assert Path(".claude/settings.local.json").exists() and ".claude" not in status.stdout
