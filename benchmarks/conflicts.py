"""Does "Check the book" find the planted conflicts and duplicates of a two-language book, and nothing else?

    python benchmarks/conflicts.py --model NAME --base-url URL [--embedder KEY] [--aptitude]

The options for the model are those of noticing.py. The book and its labels are model-written.
"""

import json
import tempfile
from contextlib import closing
from itertools import combinations
from pathlib import Path

from conversations import BENCHMARKS, Row, read_rows
from matching_suites import MODELS, CachedEmbedder
from noticing import TaskModel, task_model_options

from lessonbook.app.conflicts.comparing import compare_next_lessons
from lessonbook.app.conflicts.settling import check_book, undecided_pairs
from lessonbook.app.context import Context
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.jobs.tools import JobTools
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import OWNER
from lessonbook.records.models import ModelRequest
from lessonbook.records.wording import lesson_fields
from lessonbook.store.database import Store
from lessonbook.store.jobs import finish_job, waiting_jobs_of
from lessonbook.tasks.comparing import COMPARING_APTITUDE

SUITE = BENCHMARKS / "suites" / "conflicts"
Pair = frozenset[str]


def fill(context: Context, book: list[Row]) -> None:
    """The corrections come first, and the handbook is imported afterwards."""
    for row in (row for row in book if not row["from_file"]):
        add_lesson(context, OWNER, lesson_fields(text=row["text"], when=row["when"]), "script")
    handbook = [{"text": row["text"], "when": row["when"]} for row in book if row["from_file"]]
    import_data(context, json.dumps(handbook).encode(), "handbook.json", OWNER, shared=True)


def check(context: Context, model: TaskModel) -> list[str]:
    """Returns the prompts. The model's aptitude is not asked for."""
    prompts, index = [], LessonIndex(context.store)

    def ask(question: ModelRequest) -> str:
        prompts.append(question.prompt)
        return model(question)

    check_book(context, OWNER)
    while True:
        with context.reading() as tx:
            waiting = waiting_jobs_of(tx.connection, "comparison", OWNER.account)
        if not waiting:
            return prompts
        outcome = compare_next_lessons(context, job := waiting[0][0], JobTools(ask, lambda cue: False, index=index))
        with context.writing() as tx:
            finish_job(tx.connection, job)
            outcome(tx)


def pairs_shown(prompts: list[str], book: list[Row]) -> set[Pair]:
    """Each new lesson of a call with each other lesson of that call."""
    shown = set()
    for prompt in prompts:
        listed = prompt.partition("\nNEW\n")[2]
        new, every = (
            [row["id"] for row in book if json.dumps(row["text"], ensure_ascii=False) in part]
            for part in (listed.partition("\nOTHERS\n")[0], listed)
        )
        shown |= {Pair(pair) for pair in combinations(every, 2) if {*pair} & {*new}}
    return shown


def main() -> None:
    parser = task_model_options(__doc__)
    parser.add_argument("--embedder", choices=[*MODELS, "none"], default=next(iter(MODELS)))
    parser.add_argument("--aptitude", action="store_true", help="run every case of the aptitude test instead")
    options = parser.parse_args()
    model, book = TaskModel(options, "conflicts"), read_rows(SUITE / "book.jsonl")
    if options.aptitude:
        faults = [case.fault(model) for case in COMPARING_APTITUDE.cases]
        print(*filter(None, faults), f"{faults.count(None)} of {len(faults)} right.", sep="\n")
        return
    labels = {kind: set(map(Pair, pairs)) for kind, pairs in json.loads((SUITE / "labels.json").read_text()).items()}
    ids = {row["text"]: row["id"] for row in book}
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder, "book.db"))) as store:
        context = Context(store, embedder=None if options.embedder == "none" else CachedEmbedder(options.embedder))
        fill(context, book)
        prompts = check(context, model)
        with context.reading() as tx:
            pairs = undecided_pairs(tx, OWNER)
    found = {Pair((ids[pair.winner.text], ids[pair.loser.text])): pair.finding for pair in pairs}
    shown, right = pairs_shown(prompts, book), {"conflicts": "contradicts", "duplicates": "same"}
    print(f"{len(prompts)} calls put {len(shown):,} of {len(book) * (len(book) - 1) // 2:,} pairs before the model.")
    for kind, planted in labels.items():
        flagged = [pair for pair in planted if pair in found and found[pair] == right.get(kind, found[pair])]
        print(f"{kind}: {len(planted & shown)} of {len(planted)} were shown, and {len(flagged)} flagged as such.")
    false = [sorted(pair) for pair in found if not any(pair in labels[kind] for kind in right)]
    print(f"False pairs: {len(false)}", *false[:20])


if __name__ == "__main__":
    main()
