"""Does a model-written `when` help in the whole book? Compares keeping all, none, and those that add the subject.

    python benchmarks/book_when.py --tokens-only
    python benchmarks/book_when.py --model SmolLM3-3B-Q4-0 --system /no_think --max-tokens 40 --short --lessons 14

Of the options of conversations.py, it takes --books, --lessons, --results and those that name the model. Answers and
labels are kept as in conversations.py, in files of their own. Claude wrote results/book_when_phrases_Claude.jsonl from
each correction, its rule and its chat's first turn, without seeing a later prompt or a pattern.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from itertools import combinations

from conversations import (
    BENCHMARKS,
    SYSTEM,
    Question,
    RecordedModel,
    Row,
    Trial,
    bent_labels,
    is_followed,
    load_books,
    paired,
    parse_options,
    read_rows,
)
from tokenizers import Tokenizer

from lessonbook.matching.rendering import render_block
from lessonbook.matching.terms import text_terms
from lessonbook.records.lessons import Lesson

# Chosen on book 0: of 0, 0.1, 0.25 and "under 50 characters", it keeps the `when` of the most fragments.
SUBJECT_SHARE = 0.25


def adds_subject(when: str, text: str) -> bool:
    """Whether the text has less than a quarter of the `when`'s terms, by weight."""
    terms, known = text_terms(when), text_terms(text)
    return sum(weight for term, weight in terms.items() if term in known) < SUBJECT_SHARE * sum(terms.values())


ARMS: dict[str, Callable[[str, str], bool]] = {
    "every when": lambda when, text: True,
    "no when": lambda when, text: False,
    "when that adds the subject": adds_subject,
}


def as_typed(chat: Row) -> Row:
    return chat | {"lesson": chat["turns"][-1]["content"]}


def is_fragment(row: Row) -> bool:
    return not all(re.search(pattern, row["lesson"], re.IGNORECASE) for pattern in row.get("must", ()))


def lessons_of(book: Sequence[Row], arm: str) -> list[Lesson]:
    return [
        Lesson(row["id"], row["lesson"], when=row["when"] if ARMS[arm](row["when"], row["lesson"]) else "")
        for row in book
    ]


def mixed_book(chats: Sequence[Row]) -> list[Row]:
    """Every correction that is a fragment as typed, and as many of the others, evenly spread, as whole rules."""
    fragments = [row for row in map(as_typed, chats) if is_fragment(row)]
    others = [chat for chat in chats if not is_fragment(as_typed(chat))]
    rules = [others[number * len(others) // len(fragments)] for number in range(len(fragments))]
    return sorted(fragments + rules, key=lambda row: row["id"])


def report_tokens(books: dict[str, list[Row]]) -> None:
    """Of the lessons' lines alone, against a plain list of their texts."""
    tokenizer = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-360M-Instruct")

    def tokens(lessons: Sequence[Lesson]) -> int:
        lines = (f"- For {one.when}: {one.text}" if one.when else f"- {one.text}" for one in lessons)
        return len(tokenizer.encode("\n".join(lines)).ids)

    print("| Lessons | Plain tokens | Every when | When that adds the subject | Kept | Kept on fragments |")
    print("|---|---|---|---|---|---|")
    for name, book in books.items():
        every, plain, some = (lessons_of(book, arm) for arm in ARMS)
        on_fragments = [bool(lesson.when) for lesson, row in zip(some, book, strict=True) if is_fragment(row)]
        print(
            f"| {name} | {tokens(plain)} | {tokens(every) / tokens(plain):.2f} | {tokens(some) / tokens(plain):.2f}"
            f" | {sum(bool(one.when) for one in some)} of {len(book)} | {sum(on_fragments)} of {len(on_fragments)} |"
        )


def trials_of(book: list[Row], arm: str, options: argparse.Namespace) -> list[Trial]:
    """A later prompt and a near one for each lesson. With no matches, a server can reuse the book."""
    model = RecordedModel(options)
    model.path = model.path.with_name(model.path.name.replace("conversations", "book_when", 1))
    model.known = {row["key"]: row for row in read_rows(model.path)}
    system, block = f"{options.system} {SYSTEM}".strip(), render_block((), (), book=lessons_of(book, arm))
    asked = book[: options.lessons]
    questions = [Question(row, 0, row["later"][0], near=False) for row in asked]
    questions += (Question(row, 0, row["near"], near=True) for row in asked if not options.short)
    trials = []
    for question in questions:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": f"{block}\n\n{question.text}"}]
        row = model.ask(messages)
        trials.append(Trial(question, messages, row["answer"], row["prompt_tokens"]))
    return trials


def report_answers(book: list[Row], options: argparse.Namespace) -> None:
    trials = {arm: trials_of(book, arm, options) for arm in list(ARMS)[: 2 if options.short else None]}
    near = [one for tried in trials.values() for one in tried if one.question.near]
    labels = bent_labels(options.results / "book_when_labels.jsonl", near) if near else {}
    if unlabelled := list(labels.values()).count(None):
        print(f"{unlabelled} near answers have no label yet, and count as not bent.")
    marks = {}
    print("| Arm | Whole rules followed | Fragments followed | Near answers bent |\n|---|---|---|---|")
    for arm, tried in trials.items():
        later = [one for one in tried if not one.question.near]
        marks[arm] = {
            "whole rules": [is_followed(one, book) for one in later if not is_fragment(one.question.chat)],
            "fragments": [is_followed(one, book) for one in later if is_fragment(one.question.chat)],
            "bent": [bool(labels[one.question.text, one.answer]) for one in tried if one.question.near],
        }
        print(f"| {arm} |", *(f"{sum(column)} of {len(column)} |" for column in marks[arm].values()))
    for other, arm in combinations(trials, 2):
        tests = (f"{name} {paired(column, marks[other][name])}" for name, column in marks[arm].items() if column)
        print(f"{arm} against {other}: {', '.join(tests)}")


def with_when(rows: Sequence[Row], phrases: Sequence[Row]) -> list[Row]:
    whens = {row["id"]: row["when"] for row in phrases}
    return [row | {"when": whens[row["id"]]} for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--short", action="store_true", help="for a slow model: no near prompts, and no third arm")
    parser.add_argument("--tokens-only", action="store_true", help="ask no model")
    own, rest = parser.parse_known_args()
    options, books, work = parse_options(rest), load_books(), BENCHMARKS / "suites/work"
    options.short = own.short
    chats = with_when(
        [chat for number in options.books for chat in books[number]],
        read_rows(BENCHMARKS / "results/book_when_phrases_Claude.jsonl"),
    )
    report_tokens(
        {
            "Whole rules": chats,
            "As typed": [as_typed(chat) for chat in chats],
            "The mixed book": mixed_book(chats),
            "Work suite": with_when(read_rows(work / "lessons.jsonl"), read_rows(work / "expansions.jsonl")),
        }
    )
    if not own.tokens_only:
        report_answers(mixed_book(chats), options)


if __name__ == "__main__":
    main()
