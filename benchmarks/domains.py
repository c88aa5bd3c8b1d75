"""How often is a prompt filed under its domain, by words alone and with an embedder?

    python benchmarks/domains.py [--part tuning] [--release CHECKOUT]

The constants were set on the even lines of the suite, and the odd ones are reported.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from matching_suites import MODELS, SHIPPED_SUITES, CachedEmbedder, read_lines

from lessonbook import Lessonbook

RELEASE_SCRIPT = """import json, sys, tempfile
sys.path.insert(0, sys.argv[1])
from lessonbook import Lessonbook
with tempfile.TemporaryDirectory() as folder, Lessonbook(folder + "/book.db") as book:
    print(json.dumps([book.inject_for(prompt).domain for prompt in json.load(sys.stdin)]))
"""


def domains_found(prompts: Sequence[str], embedder: CachedEmbedder | None) -> list[str]:
    with tempfile.TemporaryDirectory() as folder, Lessonbook(Path(folder) / "book.db", embedder=embedder) as book:
        book.add_lesson("Hives are inspected every nine days.")  # With no lesson, no prompt is embedded.
        return [book.inject_for(prompt, record=False).domain for prompt in prompts]


def print_row(name: str, rows: Sequence[dict], found: Sequence[str]) -> None:
    pairs = [(row["domain"], domain) for row, domain in zip(rows, found, strict=True)]
    right = sum(label == domain for label, domain in pairs)
    misfiled = sum(domain not in (label, "general") for label, domain in pairs)
    print(f"{name}: {right} of {len(rows)} right ({right / len(rows):.2f}); {misfiled} under another named domain")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=["report", "tuning"], default="report")
    parser.add_argument("--release", type=Path, help="a checkout of another release, to compare with")
    options = parser.parse_args()
    rows = read_lines(SHIPPED_SUITES / "domains" / "prompts.jsonl")[options.part == "tuning" :: 2]
    prompts = [row["text"] for row in rows]
    if options.release:
        command = [sys.executable, "-c", RELEASE_SCRIPT, str(options.release / "shared")]
        print_row(
            "that release", rows, json.loads(subprocess.check_output(command, input=json.dumps(prompts).encode()))
        )
    print_row("words alone", rows, domains_found(prompts, None))
    for key in MODELS:
        print_row(key, rows, domains_found(prompts, CachedEmbedder(key)))


if __name__ == "__main__":
    main()
