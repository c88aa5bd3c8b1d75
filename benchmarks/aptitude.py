"""Runs the expansion aptitude test on any OpenAI-compatible endpoint, and prints the outcome of every case.

python benchmarks/aptitude.py --model HuggingFaceTB/SmolLM2-1.7B-Instruct --schema none --max-tokens 500

Raw answers are kept in benchmarks/results/, and only requests that are not there are sent. A key is read from
OPENAI_API_KEY.
"""

import argparse
import json
import os
import re
from pathlib import Path
from typing import Any

import requests

from lessonbook.records.models import AskModel, ModelRequest
from lessonbook.tasks.aptitude import run_aptitude_test
from lessonbook.tasks.expansion_cases import EXPANSION_APTITUDE

RESULTS = Path(__file__).parent / "results"


def request_body(question: ModelRequest, options: argparse.Namespace) -> dict[str, Any]:
    system = [{"role": "system", "content": options.system}] if options.system else []
    body = {
        "model": options.model,
        "messages": [*system, {"role": "user", "content": question.prompt}],
        "max_tokens": options.max_tokens or question.max_tokens,
    }
    if options.temperature is not None:
        body["temperature"] = options.temperature
    if options.schema == "json_schema":
        described = {"name": question.task, "strict": True, "schema": question.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    elif options.schema == "json_object":
        body["response_format"] = {"type": "json_object", "schema": question.schema}
    return body


def recorded_model(options: argparse.Namespace) -> AskModel:
    path = options.results / f"aptitude_{re.sub(r'[^A-Za-z0-9.]+', '-', options.model)}.jsonl"
    key = os.environ.get("OPENAI_API_KEY")

    def ask(question: ModelRequest) -> str:
        body = request_body(question, options)
        for row in map(json.loads, path.read_text("utf-8").splitlines() if path.exists() else ()):
            if row["request"] == body:
                return str(row["answer"])
        url, headers = f"{options.base_url}/chat/completions", {"Authorization": f"Bearer {key}"} if key else {}
        response = requests.post(url, json=body, headers=headers, timeout=1800)
        if not response.ok:
            raise SystemExit(f"{url} answered {response.status_code}: {response.text[:500]}")
        answer = response.json()["choices"][0]["message"].get("content") or ""
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"request": body, "answer": answer}, ensure_ascii=False) + "\n")
        return answer

    return ask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", default="http://127.0.0.1:8001/v1", help="default: %(default)s")
    parser.add_argument("--system", help="a system message, such as /no_think")
    parser.add_argument("--temperature", type=float, help="default: the endpoint's")
    parser.add_argument("--max-tokens", type=int, help="in place of the task's limit, for a slow model that rambles")
    parser.add_argument(
        "--schema",
        choices=["json_schema", "json_object", "none"],
        default="json_schema",
        help="how the schema is sent; llama-cpp-python's server takes only json_object (default: %(default)s)",
    )
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder for raw answers")
    options = parser.parse_args()
    ask = recorded_model(options)
    faults = [case.fault(ask) for case in EXPANSION_APTITUDE.cases]
    for case, fault in zip(EXPANSION_APTITUDE.cases, faults, strict=True):
        print(f"{case.name}: {fault or 'right'}")
    result = run_aptitude_test(EXPANSION_APTITUDE, ask)
    outcome = "passes" if result.passed else "fails"
    print(f"{options.model}: {faults.count(None)} of {len(faults)} right. It {outcome}, after {result.total} calls.")


if __name__ == "__main__":
    main()
