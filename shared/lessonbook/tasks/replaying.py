"""Puts a lesson's prompts to a model, and has another judge the answers."""

from dataclasses import replace

from lessonbook.matching.rendering import render_block
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AskModel, ModelRequest
from lessonbook.records.replays import Trial
from lessonbook.records.text import clipped
from lessonbook.records.verdicts import Answered
from lessonbook.tasks.answers import REASONING_BLOCK
from lessonbook.tasks.checking import MAX_CHECKED_REPLY_CHARS, check_lessons, is_misapplied

REPLAY_TASK = "replay"
REPLAY_MAX_TOKENS = 3_000  # with room for a model that reasons first; in the host, the model's own limit holds
REPLAYED_PROMPTS = 2  # of a lesson's examples, and of its near misses
MAX_TRIALS = 3 * REPLAYED_PROMPTS


def trials_of(lesson: Lesson) -> tuple[Trial, ...]:
    """Its `triggers` stand in for examples. With neither there is nothing to try."""
    prompts = list(dict.fromkeys((*lesson.examples, *lesson.triggers)))[:REPLAYED_PROMPTS]
    near = lesson.near_misses[:REPLAYED_PROMPTS] if prompts and not lesson.always else ()
    paired = (trial for prompt in prompts for trial in (Trial("without", prompt), Trial("with", prompt)))
    return (*paired, *(Trial("near", prompt) for prompt in near))


def answer_trial(trial: Trial, lesson: Lesson, ask: AskModel) -> Trial:
    """The prompt is the one that a chat would send, if no other lesson matched."""
    if trial.answer is not None:
        return trial
    prompt = trial.prompt if trial.kind == "without" else f"{render_block([lesson], ())}\n\n{trial.prompt}"
    answer = REASONING_BLOCK.sub("", ask(ModelRequest(REPLAY_TASK, prompt, REPLAY_MAX_TOKENS)))
    # A little more than the judge is shown, so that it is still known to be cut.
    return replace(trial, answer=clipped(answer, MAX_CHECKED_REPLY_CHARS + 4))


def judge_trial(trial: Trial, lesson: Lesson, ask: AskModel) -> Trial:
    """The judge is not told whether the answer had the lesson."""
    if trial.judged:
        return trial
    answered, right = Answered(trial.prompt, trial.answer or ""), None
    if answered.reply and trial.kind == "near":
        misapplied = is_misapplied(answered, lesson, ask)
        right = None if misapplied is None else not misapplied
    elif answered.reply:
        right = {"followed": True, "broken": False}.get(check_lessons(answered, [lesson], ask)[lesson.id])
    return replace(trial, right=right, judged=True)
