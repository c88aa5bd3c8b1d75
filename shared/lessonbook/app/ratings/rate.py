"""Rating a reply: by a thumb, on the page, or from a program."""

from collections.abc import Mapping
from typing import Literal

from lessonbook.app.context import Context, current_settings
from lessonbook.app.ratings.rules import rate, unrate
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.matching.small_talk import MAX_SUBJECT_CHARS, subject_turn
from lessonbook.records.actors import Actor, User, actor_for
from lessonbook.records.batches import in_batches
from lessonbook.records.checks import AnyText, Flag, Name, checks_arguments
from lessonbook.records.lessons import Occasion
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.privacy import redact
from lessonbook.records.ratings import Conversation, FailureReason, Rated, Reply, Verdict
from lessonbook.records.text import clipped
from lessonbook.store.ratings import early_ratings, get_rating, host_ratings
from lessonbook.store.replies import get_reply

Thumb = Literal["keep", "up", "down", "none"]
_EARLY_RATING_DAYS = 7
_REMOVED_AT_ONCE = 5


def recorded_reply(context: Context, actor: Actor, reply_id: str) -> Reply | None:
    """The host does not check whose reply an id names, so each use case asks for the actor's own."""
    with context.reading() as tx:
        return get_reply(tx.connection, reply_id, actor.account)


def occasion_of(context: Context, actor: Actor, conversation: Conversation, up: bool) -> Occasion:
    """What we may keep of a conversation. Call it before taking the write lock, since redaction can be slow."""
    settings, reply = current_settings(context), recorded_reply(context, actor, conversation.reply_id)
    prompt = conversation.prompt
    # A follow-up such as "now in German" does not name its subject, so the turn that does is kept with it.
    if turn := subject_turn(prompt, conversation.previous):
        # Redacted before it is cut, since half of a key would go unrecognised.
        subject = clipped(redact(turn, settings), MAX_SUBJECT_CHARS)
        # A thumbs-up on "shorter" must not widen a lesson to every "shorter".
        prompt = subject if up else f"{subject}\n{prompt}"
    model = reply.model if reply else conversation.model  # The record has the real model, where a click says "arena".
    return Occasion(prompt and redact(prompt, settings), conversation.chat_id, conversation.reply_id, model)


def rate_reply(
    context: Context,
    actor: User,
    conversation: Conversation,
    up: bool,
    reason: str | None = None,
    feedback_id: str = "",
) -> Rated:
    """`feedback_id` is the host's, if its own thumb was used."""
    occasion = occasion_of(context, actor, conversation, up)
    with context.writing() as tx:
        return rate(tx, actor, occasion, up, reason=reason, feedback_id=feedback_id)


def judge_reply(
    context: Context, actor: User, conversation: Conversation, thumb: Thumb, lesson_id: str, verdict: Verdict | None
) -> None:
    """Set the thumb, or one lesson's verdict. A verdict is part of a rating: it keeps the thumb, or makes it down."""
    occasion = occasion_of(context, actor, conversation, up=verdict != "did_not_apply")
    with context.writing() as tx:
        reply = get_reply(tx.connection, occasion.reply_id, actor.id)
        had = [given.lesson_id for given in reply.given if not given.withheld] if reply else []
        if (lesson_id or thumb == "keep") and lesson_id not in had:
            raise InvalidInputError("This reply was not given that lesson.")
        earlier = get_rating(tx.connection, occasion.reply_id, actor.id)
        verdicts = {name: said for name, said in (earlier.verdicts if earlier else {}).items() if name != lesson_id}
        if verdict:
            verdicts[lesson_id] = verdict
        if thumb == "none":
            unrate(tx, actor, occasion.reply_id)
        elif earlier or verdicts or thumb != "keep":
            rate(
                tx,
                actor,
                occasion,
                bool(earlier and earlier.up) if thumb == "keep" else thumb == "up",
                verdicts=verdicts,
            )


@checks_arguments
def report_outcome(
    context: Context,
    actor: Actor,
    id: Name,
    success: Flag,
    reason: FailureReason | None = None,
    verdicts: Mapping[Name, Verdict] | None = None,
    prompt: AnyText = "",
    guessed: bool = False,
) -> None:
    """A program's rating of the reply that had an injection. The store's owner reports as that reply's user."""
    if reason and success:
        raise InvalidInputError("A reason says why a reply failed, so it does not go with a success.")
    kept = prompt and redact(prompt, current_settings(context))
    with context.writing() as tx:
        reply = get_reply(tx.connection, id, actor.person)
        if reply is None:
            raise NotFoundError(f"No injection has the id {id!r}; unreported ones expire.")
        if strangers := set(verdicts or ()) - {given.lesson_id for given in reply.given if not given.withheld}:
            raise InvalidInputError(f"The injection had no lesson with the id {min(strangers)!r} to give a verdict on.")
        occasion = Occasion(kept, reply_id=reply.id)
        rate(tx, actor_for(reply.user), occasion, success, reason=reason, verdicts=verdicts, guessed=guessed)


def remove_host_ratings(context: Context, *, feedback_id: str | None = None, user: str | None = None) -> int:
    """Remove the ratings that came from the host's own thumbs: one by its id, all of one user's, or all."""
    with context.reading() as tx:
        found = host_ratings(tx.connection, feedback_id, user)
    removed = 0
    for batch in in_batches(found, _REMOVED_AT_ONCE):
        with context.writing() as tx:
            for rating in batch:
                present = get_rating(tx.connection, rating.reply_id, rating.user)
                if present and present.feedback_id == rating.feedback_id:
                    removed += unrate(tx, actor_for(rating.user), rating.reply_id)
    return removed


def credit_early_ratings(context: Context) -> None:
    """While the store is busy, a rating can overtake the record of its reply."""
    with context.reading() as tx:
        early = early_ratings(tx.connection, tx.now - _EARLY_RATING_DAYS * SECONDS_PER_DAY)
    for found in early:
        with context.writing(durable=False) as tx:
            if rating := get_rating(tx.connection, found.reply_id, found.user):
                occasion = Occasion(reply_id=rating.reply_id)
                rate(tx, actor_for(rating.user), occasion, rating.up, feedback_id=rating.feedback_id)
