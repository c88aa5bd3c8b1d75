"""Files as people and spreadsheets save them, and whatever else may arrive."""

import csv
import io
import json
import re
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lessonbook import InvalidInputError, Lessonbook
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.formats.rows import FILE_TABLES
from lessonbook.records.actors import OWNER
from lessonbook.store.database import Store
from lessonbook.store.tables import ALL_TABLES, CUES, META, METADATA
from tests.support.filled_store import ADA, exported, import_into, json_lines, lessons_of, rows_of

CLEAN = 'text,when,always\n"Say café, not shop.",naming places,false\nUse tabs,,true\n'
SEMICOLONS = "text;when;always\nSay café, not shop.;naming places;FALSCH\nUse tabs;;WAHR\n"
TABS = SEMICOLONS.replace(";", "\t")
OBJECTS = [{"Text": "Say café, not shop.", "when": "naming places"}, {"lesson": "Use tabs", "always": True}]
SAVED_AS = {
    "clean.csv": CLEAN.encode(),
    "bom-and-crlf.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old-mac.csv": CLEAN.replace("\n", "\r").encode(),
    "ansi.csv": CLEAN.encode("cp1252"),
    "utf-16-without-mark.csv": CLEAN.encode("utf-16-be"),
    "unicode-text.txt": TABS.encode("utf-16"),
    "semicolons.CSV": f"sep=;\n{SEMICOLONS};;\n".encode(),
    "title-and-blank-rows.csv": f"Lesson\n\n,,\n{CLEAN}\n".encode(),
    "other-headings.csv": CLEAN.replace("text,when,always", " Lesson ,Applies When,ALWAYS").encode(),
    "repeated-header.csv": (CLEAN + CLEAN).encode(),
    "fenced.csv": f"```csv\n{CLEAN}```\n".encode(),
    "lines.jsonl": json_lines(*OBJECTS).decode().encode("utf-16"),
    "list-without-a-suffix": json.dumps(OBJECTS, indent=2).encode("utf-8-sig"),
}

PROPERTY = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck), database=None)
AWKWARD = [
    "=",
    "+",
    "-",
    "- ",
    "@",
    "'",
    '"',
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    '["',
    '"]',
    "\u2028",
    "\ufeff",
    "```",
    "text",
]
LETTERS = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
TEXTS = st.lists(st.sampled_from(AWKWARD) | LETTERS, max_size=8).map("".join)
ATOMS = st.sampled_from(["", "a", "trigger", "success", "[]", '[["a",1,"",0,0]]', "\0", "\ud800", 0, 1.5, -1, 2**70])
KEYS = st.sampled_from(["a", "\0"])
VALUES = st.recursive(
    ATOMS | st.none() | st.booleans(), lambda one: st.lists(one) | st.dictionaries(KEYS, one), max_leaves=3
)


def imported(data, name):
    with closing(Store(":memory:")) as store:
        import_into(store, data, name, ADA)
        return lessons_of(store)


def emptied(store):
    with store.write() as connection:
        for table in set(ALL_TABLES) - {META}:
            connection.execute(table.delete())
    return store


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_gives_the_same_lessons_however_it_was_saved(name):
    found = [(lesson.text, lesson.when, lesson.always) for lesson in imported(SAVED_AS[name], name)]
    assert found == [("Say café, not shop.", "naming places", False), ("Use tabs", "", True)]


@pytest.mark.parametrize("name", ["one-column.csv", "lines.txt"])
def test_commas_and_brackets_in_a_single_column_are_text(name):
    texts = ["[Billing] EUR, never USD; always.", "{name} stays as it is", "发票日期用ISO格式"]
    lines = ["text", *texts] if name.endswith("csv") else texts
    assert [lesson.text for lesson in imported("\r\n\r\n".join(lines).encode(), name)] == texts


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"idea,field\nUse EUR,money", 'line 1: No column is headed "text"'),
        ("a.csv", b"text,lesson\na,b", "two columns"),
        ("a.csv", b'text,when\n"two\nlines",x\n,y', 'line 4: The lesson has no "text"'),
        ("a.csv", b"text,when\nEUR, not USD,money", "line 2: .*more cells than headings"),
        ("a.csv", b'text,when\nfine,x\n"never closed,x\nmore,y', "line 3: This is not valid CSV"),
        ("a.csv", b"text,always\na,sometimes", "line 2: always must be true or false"),
        ("a.csv", b"text,audience\na,team", "line 2: The audience must be"),
        ("a.txt", b"fine\n\n" + b"x" * 4_001, "line 3: The lesson has 4,001 characters"),
        ("a.txt", b"fine\na\0b", "line 2: The lesson holds U\\+0000"),
        ("a.txt", b" \n", "empty"),
        ("a.xlsx", b"PK\3\4....", "workbook cannot be read"),
        ("a.jsonl", b'{"text": "fine"}\n{"text": "cut', "line 2: This is not valid JSON"),
        ("a.json", b'[\n{"text": "fine"},\n7\n]', "line 3: Expected an object"),
        ("a.json", b"[" * 100_000, "line 1: This is not valid JSON"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_bad_file_is_refused_with_its_line_and_cause(name, data, cause):
    with pytest.raises(InvalidInputError, match=cause):
        imported(data, name)


def test_a_guessed_encoding_is_mentioned(store):
    assert "Windows-1252" in import_into(store, SAVED_AS["ansi.csv"], "a.csv", ADA).summary


def test_no_exported_cell_is_a_formula_whichever_delimiter_the_spreadsheet_expects(tmp_path):
    texts = ["=SUM(A1)", "+1", "-2+3", "@cmd", "a;=1+1", "b\n=1+1", "＝1+2"]
    with Lessonbook(tmp_path / "a.db") as book, closing(Store(tmp_path / "a.db")) as store:
        for text in texts:
            book.add_lesson(text, text, user=text, when=text, examples=[text, text + "2"])
        data = exported(store, format="csv")
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(data.decode()), delimiter=delimiter) for cell in row]
        assert len(cells) > len(texts) and not [cell for cell in cells if cell.startswith(tuple("=+-@＝"))]
    assert [lesson.text for lesson in imported(data, "a.csv")] == texts


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@settings(PROPERTY, max_examples=25)
@given(text=TEXTS.filter(str.strip), when=TEXTS, trigger=TEXTS, examples=st.lists(TEXTS, max_size=3))
def test_any_text_survives_export_and_import(store, format, text, when, trigger, examples):
    def contents():
        (lesson,) = lessons_of(store)
        # CSV has one kind of line break.
        words = [re.sub(r"\r\n?", "\n", one) if format == "csv" else one for one in (lesson.text, lesson.when)]
        return words, lesson.examples, [cue["text"] for cue in rows_of(store, CUES)]

    lesson = {"text": text, "when": when, "trigger": trigger, "examples": examples, "user": "ada"}
    import_into(emptied(store), json_lines(lesson), "a.jsonl", OWNER)
    assert lessons_of(store)[0].text == text.strip()
    before, data = contents(), exported(store, format=format)
    import_into(emptied(store), data, f"a.{format}", OWNER)
    assert contents() == before


@pytest.fixture(scope="module")
def memory_store():
    with closing(Store(":memory:")) as opened:
        yield opened


@settings(PROPERTY, max_examples=150)
@given(
    start=st.sampled_from([b"", *SAVED_AS.values()]),
    cut=st.integers(0, 150),
    noise=st.binary(max_size=20),
    name=st.sampled_from(["a.csv", "a.jsonl", "a.txt"]),
)
def test_any_bytes_give_a_result_or_an_error_that_names_the_line(memory_store, start, cut, noise, name):
    data, choices = start[:cut] + noise + start[cut:], ImportChoices(source="")
    try:
        import_into(memory_store, data, name, ADA, choices=choices)
    except InvalidInputError as error:
        assert re.search(r"line \d+: \w|This is an? .*, which cannot be imported", str(error))
    else:
        assert not import_into(memory_store, data, name, ADA, choices=choices).added


@settings(PROPERTY, max_examples=40)
@given(data=st.data(), name=st.sampled_from(list(FILE_TABLES)))
def test_any_row_that_is_accepted_can_be_exported_and_imported_again(store, data, name):
    columns = METADATA.tables[f"lessonbook_{name}"].c
    valid = dict.fromkeys(("id", "lesson_id", "reply_id", "text", "task"), "a")
    valid |= {"position": 1, "kind": "trigger", "outcome": "fail", "counted": True}
    changed = data.draw(st.dictionaries(st.sampled_from(columns.keys()), VALUES, max_size=2))
    rows = [{"table": "lessons", **valid}, {"table": "replies", **valid}, {"table": name, **valid, **changed}]
    with suppress(InvalidInputError):
        import_into(emptied(store), json_lines(*reversed(rows)), "a.jsonl", OWNER)
    first = exported(store)
    import_into(emptied(store), first, "a.jsonl", OWNER)
    assert exported(store) == first
