"""What the matching and speed benchmarks share: suites, embedders with a disk cache, and unrelated lessons."""

import itertools
import json
import random
import sqlite3
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SHIPPED_SUITES = Path(__file__).parent / "suites"
DEFAULT_CACHE = Path(tempfile.gettempdir()) / "lessonbook-benchmarks"
LINES = {"all": slice(None), "even": slice(1, None, 2), "odd": slice(0, None, 2)}
MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


@dataclass
class Suite:
    name: str
    lessons: list[dict]
    queries: list[dict]
    expansions: dict[str, dict]
    feedback: list[dict]


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def load_suite(folder: Path) -> Suite:
    lessons = read_lines(folder / "lessons.jsonl")
    if len({lesson["lesson"] for lesson in lessons}) < len(lessons):  # Stand-ins repeat, and would merge.
        lessons = [{**lesson, "lesson": f"{lesson['lesson']} ({n})"} for n, lesson in enumerate(lessons, 1)]
    expansions = {row.pop("id"): row for row in read_lines(folder / "expansions.jsonl")}
    queries, feedback = read_lines(folder / "queries.jsonl"), read_lines(folder / "feedback.jsonl")
    return Suite(folder.name, lessons, queries, expansions, feedback)


def load_suites(folder: Path | None) -> list[Suite]:
    """The shipped suite of short prompts, and the others in `folder`. Whole chats are for work.py."""
    found = {path.parent.name: path.parent for path in sorted(folder.glob("*/queries.jsonl"))} if folder else {}
    if folder and not found:
        raise SystemExit(f"{folder} holds no suite.")
    found.pop("workplace", None)
    suites = [load_suite(path) for path in (SHIPPED_SUITES / "workplace", *found.values())]
    return [suite for suite in suites if "turns" not in suite.queries[0]]


class CachedEmbedder:
    """A sentence-transformers model, as the host runs it, whose vectors are kept on disk."""

    def __init__(self, key: str, cache: Path = DEFAULT_CACHE) -> None:
        self.name = MODELS[key]
        self.model = None
        cache.mkdir(parents=True, exist_ok=True)
        self.disk = sqlite3.connect(cache / f"{key}.db", check_same_thread=False, timeout=60)
        self.disk.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, data BLOB)")
        rows = self.disk.execute("SELECT * FROM vectors")
        self.known = {text: np.frombuffer(data, np.float32) for text, data in rows}

    def embed(self, texts):
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            if self.model is None:
                from sentence_transformers import SentenceTransformer

                self.model = SentenceTransformer(self.name, device="cpu")
            self.known.update(zip(new, self.model.encode(new, batch_size=64), strict=True))
            with self.disk:
                rows = [(text, self.known[text].tobytes()) for text in new]
                self.disk.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return np.array([self.known[text] for text in texts])


def entries(text: str) -> list[str]:
    return [" ".join(entry.split()) for entry in text.split(";")]


TRADES = entries("""
beekeeping; glassblowing; falconry; bookbinding; dairy farming; scaffolding; taxidermy; orthodontics; seismology;
puppetry; viticulture; locksmithing; forestry; calligraphy; embroidery; tunnelling; aquaculture; blacksmithing;
archaeology; upholstery; lift maintenance; sheep shearing; organ tuning; cartography; dredging; perfumery; fencing;
stonemasonry; radiography; clock repair; thatching; kiln firing; welding; ballet; caving; millinery; curling; tanning;
bell ringing; mushroom growing
""")
CHORES = entries("""
inspection; apprenticeship; tool storage; certification; waste disposal; calibration; insurance; ventilation;
labelling; winter shutdown; protective gear; grading; logbook; competition; restoration; supplies; hazards;
terminology; lighting; guild rules; sampling; workshop layout; noise limits; exhibition; quality defects
""")
FRAMES = entries("""
What should I know about {}?; Notes on {}; Walk me through {}; Common mistakes in {}; Who is responsible for {}?; A
checklist for {}; Is there a standard for {}?; Help a newcomer with {}; Questions about {}
""")


def unrelated_lessons(count: int, seed: int = 0) -> list[dict]:
    """Up to 1,000 templated lessons, each with three examples, about trades that no suite asks about."""
    rng = random.Random(seed)
    lessons = []
    for number, (trade, chore) in enumerate(rng.sample(list(itertools.product(TRADES, CHORES)), count)):
        trigger, *examples = (frame.format(f"{chore} in {trade}") for frame in rng.sample(FRAMES, 4))
        text = f"For {chore} in {trade}, follow leaflet {number}."
        expansion = {"when": f"asking about {chore} in {trade}", "examples": examples, "near_misses": []}
        lessons.append({"id": f"unrelated-{number}", "trigger": trigger, "lesson": text, "expansion": expansion})
    return lessons
