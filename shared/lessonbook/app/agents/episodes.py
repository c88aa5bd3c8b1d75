"""Remembering, recalling and forgetting attempts. A user has their own episodes in sight, and the shared ones."""

from dataclasses import replace

from lessonbook.app.agents.episode_memory import EpisodeMemory
from lessonbook.app.context import Context, current_settings
from lessonbook.errors import NotAllowedError, NotFoundError
from lessonbook.records.actors import Actor
from lessonbook.records.checks import AnyText, Count, Name, Share, checks_arguments
from lessonbook.records.episodes import (
    Episode,
    EpisodeNotes,
    EpisodeSteps,
    EpisodeTags,
    Outcome,
    TaskText,
    redacted_episode,
)
from lessonbook.records.lessons import NOBODY, new_id
from lessonbook.store.episodes import (
    episodes_beyond,
    get_episodes,
    get_gists,
    insert_episode,
    newest_episodes,
    remove_episodes,
)

# Lower than a lesson's 0.5, since a planner asked for these. Set by benchmarks/episodes.py.
MIN_RECALL_SCORE = 0.3


@checks_arguments
def remember(
    context: Context,
    memory: EpisodeMemory,
    actor: Actor,
    task: TaskText,
    outcome: Outcome,
    steps: EpisodeSteps = (),
    notes: EpisodeNotes = "",
    tags: EpisodeTags = (),
    keep: int | None = None,
) -> Episode:
    """It is stored redacted. With `keep`, the actor's oldest episodes beyond that number are dropped."""
    kept = redacted_episode(current_settings(context), task, steps, notes, tags)
    with context.writing() as tx:
        episode = Episode(new_id(), outcome=outcome, user=actor.person, created_at=tx.now, **kept)
        if keep is not None:  # First, so that the new one stays even if the clock went back.
            remove_episodes(tx.connection, episodes_beyond(tx.connection, actor.account, keep - 1))
        insert_episode(tx.connection, episode)
    memory.embed(episode.id)
    return episode


@checks_arguments
def recall(
    context: Context,
    memory: EpisodeMemory,
    actor: Actor,
    query: AnyText,
    limit: Count,
    outcome: Outcome | None = None,
    min_score: Share = MIN_RECALL_SCORE,
) -> list[Episode]:
    ranked = memory.scores(query, actor.account, outcome, limit)
    scores = {name: score for name, score in ranked.items() if score >= min_score}
    with context.reading() as tx:
        found = get_episodes(tx.connection, list(scores))
    # The rows have the last word on who sees an episode.
    episodes = (found[name] for name in scores if name in found and found[name].user in (None, actor.person))
    return [replace(episode, score=scores[episode.id]) for episode in episodes]


@checks_arguments
def recent_episodes(
    context: Context, actor: Actor, limit: Count, outcome: Outcome | None = None, offset: Count = 0
) -> list[Episode]:
    with context.reading() as tx:
        return newest_episodes(tx.connection, actor.account, limit, outcome, offset)


@checks_arguments
def forget_episode(context: Context, actor: Actor, id: Name) -> None:
    """The store's owner can forget anyone's. The same error whether an episode is missing or another user's."""
    with context.writing() as tx:
        owners = [gist.user_id for gist in get_gists(tx.connection, [id])]
        if not owners or (actor.person and owners[0] not in (NOBODY, actor.person)):
            raise NotFoundError(f"There is no episode with the id {id!r}.")
        if actor.person not in (None, owners[0]):
            raise NotAllowedError("This episode is shared, and a user can forget only their own.")
        remove_episodes(tx.connection, [id])
