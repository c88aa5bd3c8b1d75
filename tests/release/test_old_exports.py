"""Files that 1.0.0 exported."""

import csv
import io
import json

import pytest

from lessonbook import DeterministicRun, Lessonbook
from tests.release.commands import run, run_json
from tests.release.recorded import DATA, EXPORTED, THEN, assert_content_is_in_use, is_promised, missing
from tests.release.shapes import assert_holds


@pytest.fixture(autouse=True)
def back_then():
    with DeterministicRun(freeze_time=THEN):
        yield


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def test_json_lines_import_whole_and_a_new_export_has_every_old_row_field_and_value(target):
    report = run_json("--db", target, "import", DATA / "export.jsonl")
    assert report["known"] == 0

    header, *rows = map(json.loads, run("--db", target, "export", "--all", "-").out.splitlines())
    assert header["lessonbook"] >= 1 and header["whole_store"] is True
    assert missing([row for row in EXPORTED if is_promised(row["table"], row)], rows) == []
    with Lessonbook(target) as book:
        assert_content_is_in_use(book)


def test_importing_the_same_file_again_adds_nothing(target):
    first, again = (run_json("--db", target, "import", DATA / "export.jsonl") for _ in range(2))
    assert_holds(again, added={}, known=first["added"]["lessons"])


@pytest.mark.parametrize("file", ["export.csv", "export.jsonl"])
def test_a_new_csv_export_has_every_old_row_and_its_columns_in_their_order(target, file):
    run_json("--db", target, "import", DATA / file, *(["--shared"] if file == "export.csv" else []))

    old = csv_rows((DATA / "export.csv").read_bytes().decode())
    new = csv_rows(run("--db", target, "export", "--all", "-", "--format", "csv").out)
    if file == "export.csv":  # --shared approves what has no owner.
        old = [{**row, "status": "active"} if (row["status"], row["user"]) == ("proposed", "") else row for row in old]
    assert list(new[0])[: len(old[0])] == list(old[0])
    assert (missing(old, new), len(new)) == ([], len(old))
