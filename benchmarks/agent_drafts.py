"""Does an agent's model, told what the hooks tell it, draft a lesson when one is due and only then?

    python benchmarks/agent_drafts.py --model NAME --base-url URL

The options and the recorded answers are as for noticing.py.
"""

import json

from conversations import BENCHMARKS, Row, read_rows
from noticing import TaskModel, task_model_options

from lessonbook.claude_code.events import ASK_FOR_LESSONS, LESSON_LINE
from lessonbook.records.models import ModelRequest


def turn_of(row: Row) -> str:
    if "prompt" in row:
        return f"The user writes: {json.dumps(row['prompt'])}\nTake it that you have now done as they ask."
    calls = json.dumps(row["calls"])
    return f"For the user's task you have made these tool calls, and those without an error worked: {calls}"


def main() -> None:
    model = TaskModel(task_model_options(__doc__).parse_args(), "agent_drafts")

    def drafts(row: Row) -> bool:
        prompt = (
            f"You are a coding agent.\n{ASK_FOR_LESSONS}\n\n{turn_of(row)}\nWrite the short reply that ends your turn."
        )
        return bool(LESSON_LINE.search(model(ModelRequest("agent_drafts", prompt, 300))))

    for name, label in (("prompts", "lasting"), ("sequences", "mended")):
        rows = read_rows(BENCHMARKS / "suites/agents" / f"{name}.jsonl")
        results = list(zip(rows, model.each(drafts, rows), strict=True))
        due, other = ([drafted for row, drafted in results if row[label] == wanted] for wanted in (True, False))
        print(f"{name}: drafted {sum(due)} of {len(due)} that are {label}, and {sum(other)} of {len(other)} others.")


if __name__ == "__main__":
    main()
