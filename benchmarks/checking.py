"""Does a model tell a reply that breaks a lesson from one that does not? Does one fix help, and is a replay right?

    python benchmarks/checking.py PART... --model CHECKER --base-url URL [--part tuning] [--answerer MODEL]

pairs       the suite's good and bad reply to each lesson
irrelevant  real answers to each lesson's near prompt, given without the lesson
long        real answers of some paragraphs, given without the lesson and with it
fix         real answers given with the lesson; each that is flagged is given again with the lesson stressed
replay      the product's replay of each lesson, beside the same answers marked by the suite's patterns
aptitude    every case of the aptitude test

The answerer is served at the same URL. Requests and raw answers are kept as in noticing.py. Requests of one kind are
sent in a row, so that a small server can cache their beginning.
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from conversations import ANSWER_TOKENS, SYSTEM, Row
from noticing import TaskModel, chats_of, task_model_options

from lessonbook.matching.rendering import render_block
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import ModelRequest
from lessonbook.records.replays import Trial, result_of
from lessonbook.records.verdicts import Answered, Finding
from lessonbook.tasks.checking import check_lessons
from lessonbook.tasks.checking_cases import CHECKING_APTITUDE
from lessonbook.tasks.replaying import answer_trial, judge_trial, trials_of

LONG_SYSTEM = "Answer in two or three short paragraphs."
LONG_TOKENS = 300


@dataclass(frozen=True)
class Bench:
    chats: Sequence[Row]
    checker: TaskModel
    options: argparse.Namespace

    def answerer(self, system: str = SYSTEM, tokens: int = ANSWER_TOKENS) -> TaskModel:
        given = {"model": self.options.answerer or self.options.model, "schema": "none", "max_tokens": tokens}
        given |= {"system": f"{self.options.system} {system}".strip()}
        return TaskModel(argparse.Namespace(**vars(self.options) | given), "answers" if system == SYSTEM else "essays")

    def lesson(self, chat: Row) -> Lesson:
        examples = tuple(chat["later"][: self.options.later])
        return Lesson(chat["id"], chat["lesson"], examples=examples, near_misses=(chat["near"],))

    def finding(self, chat: Row, prompt: str, reply: str) -> Finding:
        lessons = [self.lesson(chat)]
        return check_lessons(Answered(prompt, reply), lessons, self.checker)[chat["id"]] if reply else "unsure"


def follows(chat: Row, reply: str) -> bool:
    has, lacks = (chat[name] and re.search(chat[name], reply, re.IGNORECASE) for name in ("follows", "breaks"))
    return bool(reply.strip() and (has or not chat["follows"]) and not lacks)


def print_flags(name: str, findings: Sequence[Finding]) -> None:
    flagged = findings.count("broken")
    print(f"{name}: {flagged} of {len(findings)} flagged ({flagged / max(len(findings), 1):.2f}); {Counter(findings)}")


def pairs(bench: Bench) -> None:
    for name in ("bad_reply", "good_reply"):
        print_flags(name, [bench.finding(chat, chat["later"][0], chat[name]) for chat in bench.chats])


def irrelevant(bench: Bench) -> None:
    ask = bench.answerer()
    replies = [answer_trial(Trial("without", chat["near"]), bench.lesson(chat), ask).answer for chat in bench.chats]
    marked = zip(bench.chats, replies, strict=True)
    print_flags("irrelevant", [bench.finding(chat, chat["near"], reply or "") for chat, reply in marked])


def long(bench: Bench) -> None:
    """Half of the lessons are given, so that the answers to one prompt do not lend each other words."""
    ask, found = bench.answerer(LONG_SYSTEM, LONG_TOKENS), {False: list[Finding](), True: []}
    trials = [
        answer_trial(Trial("with" if number % 2 else "without", chat["later"][1]), bench.lesson(chat), ask)
        for number, chat in enumerate(bench.chats)
    ]
    for chat, trial in zip(bench.chats, trials, strict=True):
        found[follows(chat, trial.answer or "")].append(bench.finding(chat, trial.prompt, trial.answer or ""))
    print_flags("long, broken by the patterns", found[False])
    print_flags("long, good by the patterns", found[True])


def fix(bench: Bench) -> None:
    ask, seen = bench.answerer(), Counter[tuple[bool, bool, bool]]()
    cases = [(chat, bench.lesson(chat), prompt) for chat in bench.chats for prompt in bench.lesson(chat).examples]
    firsts = [answer_trial(Trial("with", prompt), lesson, ask).answer or "" for _, lesson, prompt in cases]
    flags = [bench.finding(chat, prompt, one) == "broken" for (chat, _, prompt), one in zip(cases, firsts, strict=True)]
    for (chat, lesson, prompt), first, flagged in zip(cases, firsts, flags, strict=True):
        block = render_block([lesson], (), stressed=[lesson.id])
        last = ask(ModelRequest("replay", f"{block}\n\n{prompt}", ANSWER_TOKENS)) if flagged else first
        seen[follows(chat, first), flagged, follows(chat, last)] += 1
    for good, name, change in ((False, "Mistakes", "mended"), (True, "Good answers", "spoilt")):
        total, flagged = (sum(n for key, n in seen.items() if key[0] == good and key[1] >= least) for least in (0, 1))
        print(f"{name}: {total}, of which {flagged} were flagged and {seen[good, True, not good]} {change}.")


def replay(bench: Bench) -> None:
    """By the patterns, a near answer misapplies a lesson if it has what a good answer to its examples must have."""
    ask, results, agreed = bench.answerer(), Counter[tuple[str, str]](), Counter[bool]()
    lessons = list(map(bench.lesson, bench.chats))
    trials = {lesson: [answer_trial(one, lesson, ask) for one in trials_of(lesson)] for lesson in lessons}
    for near in (False, True):
        for lesson, own in trials.items():
            own[:] = [judge_trial(one, lesson, bench.checker) if (one.kind == "near") == near else one for one in own]
    for chat, judged in zip(bench.chats, trials.values(), strict=True):
        marked = [
            replace(one, right=not (chat["follows"] and good) if one.kind == "near" else good)
            for one in judged
            for good in [follows(chat, one.answer or "")]
        ]
        results[result_of(marked), result_of(judged)] += 1
        agreed.update(bool(ours.right) == theirs.right for ours, theirs in zip(judged, marked, strict=True))
    same = sum(count for (theirs, ours), count in results.items() if theirs == ours)
    print(f"Results that agree: {same} of {results.total()} ({same / results.total():.2f}).")
    print(f"Single answers: {agreed[True]} of {agreed.total()}. By the patterns and by the judge: {dict(results)}")


def aptitude(bench: Bench) -> None:
    faults = [case.fault(bench.checker) for case in CHECKING_APTITUDE.cases]
    print(*filter(None, faults), sep="\n")
    print(f"{faults.count(None)} of {len(faults)} right; the pass mark is {CHECKING_APTITUDE.pass_mark}.")


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {
        part.__name__: part for part in (pairs, irrelevant, long, fix, replay, aptitude)
    }
    parser = task_model_options(__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--part", choices=["report", "tuning"], default="report")
    parser.add_argument("--answerer", help="the model whose answers are checked; by default the checker")
    parser.add_argument("--later", type=int, choices=[1, 2], default=2, help="prompts per lesson for fix and replay")
    parser.add_argument("--lessons", type=int, help="only so many")
    options = parser.parse_args()
    chats = [chat for chat in chats_of(options.part) if chat["lasting"]][: options.lessons]
    for name in options.parts:
        parts[name](Bench(chats, TaskModel(options, "checking"), options))


if __name__ == "__main__":
    main()
