"""Has a small local model answer the expansion prompt, for `matching.py --answers FILE`.

python benchmarks/matching_small_models.py HuggingFaceTB/SmolLM2-360M-Instruct answers.jsonl
"""

import argparse
import json
from pathlib import Path

import torch
from matching_suites import SHIPPED_SUITES, load_suite
from transformers import AutoModelForCausalLM, AutoTokenizer

from lessonbook.records.lessons import Lesson
from lessonbook.tasks.expansion import expansion_prompt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("output", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every nth workplace lesson")
    parser.add_argument("--tokens", type=int, default=220)
    args = parser.parse_args()
    lessons = load_suite(SHIPPED_SUITES / "workplace").lessons[:: args.every]
    tokenizer = AutoTokenizer.from_pretrained(args.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.bfloat16)
    prompts = [expansion_prompt(Lesson(row["id"], row["lesson"]), [row["trigger"]]) for row in lessons]
    chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
    batch = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
    )
    output = model.generate(**batch, max_new_tokens=args.tokens, do_sample=False)
    answers = tokenizer.batch_decode(output[:, batch["input_ids"].shape[1] :], skip_special_tokens=True)
    rows = [json.dumps({"id": row["id"], "answer": answer}) for row, answer in zip(lessons, answers, strict=True)]
    args.output.write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main()
