"""The jobs that ask a model when a lesson applies, and store the answer."""

from functools import partial

from lessonbook.app.context import Context, JobOutcome, Transaction
from lessonbook.app.jobs.tools import JobTools
from lessonbook.app.lessons.languages import known_languages
from lessonbook.app.lessons.revising import revise
from lessonbook.app.lessons.saving import is_untouched
from lessonbook.records.jobs import Job
from lessonbook.records.lessons import with_status
from lessonbook.records.limits import MAX_EXAMPLES
from lessonbook.records.wording import is_reworded, typed_part, with_further_examples, with_model_details
from lessonbook.store.cues import own_cues
from lessonbook.store.lessons import get_lesson
from lessonbook.tasks.expansion import Expansion, expand
from lessonbook.tasks.translation import translate_examples


def expand_lesson(context: Context, job: Job, tools: JobTools) -> JobOutcome | None:
    with context.reading() as tx:
        lesson = get_lesson(tx.connection, job.payload["lesson"])
        cues = own_cues(tx.connection, [job.payload["lesson"]]).get(job.payload["lesson"], [])
        languages = known_languages(tx)
    if lesson is None:
        return lambda tx: None
    # Other people read what is written for a shared lesson, so it is not made from anyone's own prompts.
    readable = [cue for cue in cues if cue.public or (not lesson.shared and cue.user == lesson.user)]
    triggers = [cue.text for cue in readable if cue.kind == "trigger" and tools.may_send(cue)]
    expansion = expand(typed_part(lesson), triggers, tools.ask, languages=languages)
    return partial(_store_expansion, lesson.id, expansion) if expansion else None


def _store_expansion(lesson_id: str, expansion: Expansion, tx: Transaction) -> None:
    lesson = get_lesson(tx.connection, lesson_id)
    if lesson is None:
        return
    if expansion.instruction:
        expanded = with_model_details(lesson, expansion.when, expansion.examples, expansion.near_misses)
        revise(tx, "model", lesson, expanded, "examples written")
    elif lesson.origin == "comment" and lesson.status == "active" and is_untouched(tx, lesson):
        revise(tx, "model", lesson, with_status(lesson, "draft", "no_instruction"), "made a draft")


def translate_lesson(context: Context, job: Job, tools: JobTools) -> JobOutcome | None:
    """Adds examples in one language, made from the shared words alone. It changes nothing that the model is told."""
    with context.reading() as tx:
        asked = get_lesson(tx.connection, job.payload["lesson"])
    if asked is None or not asked.shared or asked.status == "deleted" or len(asked.examples) >= MAX_EXAMPLES:
        return lambda tx: None
    examples = translate_examples(asked, job.payload["language"], tools.ask)

    def store_examples(tx: Transaction) -> None:
        if (lesson := get_lesson(tx.connection, asked.id)) and not is_reworded(asked, lesson):
            revise(tx, "model", lesson, with_further_examples(lesson, examples), "examples written")

    return store_examples if examples else None
