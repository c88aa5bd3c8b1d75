"""Time and memory of an import into a new SQLite store, at a usual size and at ten times that.

python benchmarks/import_speed.py [--limits]
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from copy import deepcopy
from pathlib import Path

from docx import Document
from openpyxl import Workbook

from lessonbook.app.context import Context
from lessonbook.app.sources.exporting import export_data
from lessonbook.app.sources.importing import import_data
from lessonbook.formats.documents import MAX_DOCUMENT_LINES
from lessonbook.formats.files import MAX_OFFICE_MARKUP_BYTES
from lessonbook.records.actors import OWNER, User
from lessonbook.records.limits import MAX_IMPORT_RECORDS
from lessonbook.store.database import Store

WORDS = ["invoice", "date", "euro", "report", "client", "summary", "python", "query", "table", "draft", "budget"]


def sentence(words: int) -> str:
    return " ".join(random.choices(WORDS, k=words)).capitalize() + "."


def write_csv(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["text", "when", "trigger", "examples", "user"])
        for number in range(count):
            examples = "\n".join(sentence(8) for _ in range(8))
            writer.writerow(
                [f"Rule {number}: {sentence(14)}", sentence(4), sentence(25), examples, f"user-{number % 50}"]
            )


def write_feedback(path: Path, count: int) -> None:
    """Each rating has a chat of one turn, and every fifth a comment."""
    items = []
    for number in range(count):
        messages = {
            "question": {"role": "user", "content": sentence(25)},
            f"reply-{number}": {"role": "assistant", "content": sentence(200), "parentId": "question"},
        }
        comment = "" if number % 5 else f"Rule {number}: {sentence(14)}"
        items.append(
            {
                "id": f"feedback-{number}",
                "user_id": f"user-{number % 50}",
                "data": {"rating": -1 if comment else 1, "model_id": f"model-{number % 3}", "comment": comment},
                "meta": {"message_id": f"reply-{number}", "chat_id": f"chat-{number}"},
                "snapshot": {"chat": {"chat": {"history": {"messages": messages}}}},
                "created_at": 1_800_000_000 + number,
            }
        )
    path.write_text(json.dumps(items), encoding="utf-8")


def write_files(folder: Path, count: int) -> None:
    random.seed(0)
    (folder / "lessons.txt").write_text("\n".join(f"Rule {n}: {sentence(14)}" for n in range(count)), encoding="utf-8")
    write_csv(folder / "lessons.csv", count)
    write_feedback(folder / "feedback.json", count)
    with closing(Store(":memory:")) as store:
        import_data(Context(store), (folder / "lessons.csv").read_bytes(), "lessons.csv", OWNER)
        (folder / "store.jsonl").write_text("".join(export_data(Context(store), OWNER, "jsonl")), encoding="utf-8")


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def write_largest(folder: Path) -> None:
    """The costliest files of each kind that the page still takes."""
    random.seed(0)
    lines, records = MAX_DOCUMENT_LINES - 10, MAX_IMPORT_RECORDS - 1
    (folder / "bullets.md").write_text("".join(f"- Rule {n}: {sentence(6)}\n" for n in range(lines)))
    (folder / "table.md").write_text("|A|B|\n|-|-|\n" + "".join(f"|{n}|{sentence(7)}|\n" for n in range(lines)))
    (folder / "lines.txt").write_text("".join(f"Rule {n}: {sentence(50)}\n" for n in range(records)))
    rows = (f"Rule {n}: {sentence(20)},{sentence(4)},{sentence(25)}\n" for n in range(records))
    (folder / "rows.csv").write_text("text,when,trigger\n" + "".join(rows))
    workbook, document = Workbook(), Document()
    workbook.active.append(["Rule", *"ABCDEFGHI"])
    for number in range(MAX_OFFICE_MARKUP_BYTES // 480):
        workbook.active.append([f"Rule {number}: {sentence(4)}", *range(9)])
    workbook.save(folder / "cells.xlsx")
    first = document.add_paragraph("Rule", "List Bullet")._p
    for number in range(lines):
        first.addprevious(copy := deepcopy(first))
        copy.r_lst[0].text = f"Rule {number}: {sentence(6)}"
    document.save(str(folder / "bullets.docx"))


def measure(path: Path, preview: bool) -> None:
    with closing(Store(path.with_name(f"{path.name}.db"))) as store:
        memory, wall, processor = peak_megabytes(), time.perf_counter(), time.process_time()
        actor = User("admin", admin=True) if preview else OWNER
        report = import_data(Context(store), path.read_bytes(), path.name, actor, dry_run=preview, shared=preview)
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
    size, rows, memory = path.stat().st_size / 1e6, sum(report.added.values()), peak_megabytes() - memory
    print(f"{size:.1f} | {rows:,} | {wall:.2f} | {processor:.2f} | {memory:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--usual", type=int, default=1_000, help="lessons or ratings in a usual file")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--limits", action="store_true", help="preview the largest files that the page takes")
    options = parser.parse_args()
    if options.write:
        write_largest(options.write) if options.limits else write_files(options.write, options.usual)
    elif options.measure:
        measure(options.measure, options.limits)
    elif options.limits:
        print("| File | MB | Rows | Seconds | Processor seconds | Added memory, MB |\n|---|---|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, __file__, "--limits", "--write", folder], check=True)
            for path in sorted(Path(folder).iterdir()):
                print(f"| {path.name} | ", end="", flush=True)
                subprocess.run([sys.executable, __file__, "--limits", "--measure", path], check=True)
    else:
        print("| File | Entries | MB | Rows added | Seconds | Processor seconds | Added memory, MB |")
        print("|---|---|---|---|---|---|---|")
        # Each step has a process of its own, so that none inherits another's peak.
        for count in (options.usual, 10 * options.usual):
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run([sys.executable, __file__, "--write", folder, "--usual", str(count)], check=True)
                for name in ("lessons.txt", "lessons.csv", "store.jsonl", "feedback.json"):
                    print(f"| {name} | {count:,} | ", end="", flush=True)
                    subprocess.run([sys.executable, __file__, "--measure", Path(folder, name)], check=True)


if __name__ == "__main__":
    main()
