"""How the estimate of a text's tokens compares with real tokenizers. Above 1, the text is longer than estimated.

python -m benchmarks.tokens
"""

from collections import defaultdict
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks.matching import print_head, print_row
from benchmarks.matching_suites import SHIPPED_SUITES, read_lines
from lessonbook.matching.tokens import text_tokens

TOKENIZERS = ("HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-360M-Instruct")
ROOT = Path(__file__).parents[1]


def samples() -> dict[str, str]:
    texts: dict[str, str] = defaultdict(str)
    for chat in read_lines(SHIPPED_SUITES / "conversations/conversations.jsonl"):
        texts[chat["lang"]] += "".join(f"{turn['content']}\n" for turn in chat["turns"])
    return texts | {
        "Python": (ROOT / "scripts/bundle.py").read_text("utf-8"),
        "JSON": (ROOT / "package-lock.json").read_text("utf-8"),
        "numbers": "\n".join(f"2024-03-{row % 28 + 1},{row * 7919},{row * 1.37:.2f}" for row in range(500)),
    }


if __name__ == "__main__":
    texts = samples()
    print_head("Tokenizer", *texts)
    for name in TOKENIZERS:
        tokenizer = Tokenizer.from_pretrained(name)
        print_row(name, *(f"{len(tokenizer.encode(text).ids) / text_tokens(text):.2f}" for text in texts.values()))
