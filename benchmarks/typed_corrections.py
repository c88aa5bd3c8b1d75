"""From a typed correction to a later answer: how many mistakes are not repeated, beside release 1.0.0?

    python benchmarks/typed_corrections.py --task-model NAME --release PATH_OF_A_1.0.0_CHECKOUT --model NAME ...

The offers are those that noticing.py has recorded for the task model, and every one is saved, right or wrong. The other
options are those of conversations.py, and name the model that answers.
"""

import argparse
from collections.abc import Sequence

from conversations import (
    BENCHMARKS,
    SYSTEM,
    TOP_K,
    Question,
    RecordedModel,
    Row,
    Trial,
    is_followed,
    load_books,
    matches_in,
    paired,
    parse_options,
    questions_of,
)
from noticing import TaskModel, chats_of, drafts_of, task_model_options

Taught = list[tuple[str, str, bool]]  # the text of each lesson, its trigger, and whether it always applies


def offers_saved(books: Sequence[list[Row]], task_model: str, options: argparse.Namespace) -> list[Taught]:
    """Each book also gets every false offer."""
    recorded = TaskModel(task_model_options("").parse_args(["--model", task_model, "--results", str(options.results)]))
    others = [chat for chat in chats_of("report") if not chat["lasting"]]
    return [
        [
            (draft.text, chat["turns"][-3]["content"] if len(chat["turns"]) > 2 else "", draft.always)
            for chat, draft in zip(book + others, drafts_of(book + others, recorded), strict=True)
            if draft
        ]
        if number in options.books
        else []
        for number, book in enumerate(books)
    ]


def typed_into_form(books: Sequence[list[Row]]) -> list[Taught]:
    return [
        [
            (turns[-1]["content"], turns[-3]["content"] if len(turns) > 2 else "", False)
            for turns in (chat["turns"] for chat in book)
        ]
        for book in books
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task-model", required=True, nargs="+")
    own, rest = parser.parse_known_args()
    options, books = parse_options(rest), load_books()
    model, questions = RecordedModel(options), [one for one in questions_of(books, options) if not one.near]
    arms = {"1.0.0, the correction is only typed": matches_in(BENCHMARKS.parent, books, None, [[] for _ in books])}
    if options.release:
        arms["1.0.0, its words are put into the form"] = matches_in(
            options.release, books, None, typed_into_form(books)
        )
    for name in own.task_model:
        arms[f"Offers by {name}"] = matches_in(BENCHMARKS.parent, books, TOP_K, offers_saved(books, name, options))

    def followed(question: Question, block: str) -> bool:
        system, prompt = f"{options.system} {SYSTEM}".strip(), f"{block}\n\n{question.text}".lstrip()
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        return is_followed(Trial(question, messages, model.ask(messages)["answer"], 0), books[question.book])

    before: list[bool] = []
    for arm, found in arms.items():
        marks = [followed(one, found[one.book][one.text]["block"]) for one in questions]
        change = f"; against the row above {paired(marks, before)}" if before else ""
        print(f"{arm}: {sum(marks)} of {len(marks)} not repeated ({sum(marks) / len(marks):.2f}){change}", flush=True)
        before = marks


if __name__ == "__main__":
    main()
