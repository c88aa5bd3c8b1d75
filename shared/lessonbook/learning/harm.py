"""Whether ratings show that a lesson makes replies worse."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import select

from lessonbook.learning.replies import given_from_json
from lessonbook.learning.totals import USUAL_RATE, reined_in
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.scoring.beta import chance_below
from lessonbook.settings import Settings
from lessonbook.store.database import Connection
from lessonbook.store.lessons import get_lessons
from lessonbook.store.rating_tables import REPLIES, VOTES
from lessonbook.store.tallies import ALL_TOPICS, LESSON_TOPIC, Tally, read_tallies, summed_tallies

HARM_MARGIN = 0.1
# Strengths of priors, in ratings, set by benchmarks/simulation.py.
_USUAL_RATE_PRIOR = 12  # that a model is rated at the usual rate
_LIKE_OTHERS_PRIOR = 12  # that one person rates as the others do
_NO_EFFECT_PRIOR = 3  # that a lesson changes nothing
# So many of a suspect's latest ratings are searched for another lesson that explains them.
_BLAME_WINDOW = 500
# Until a lesson has so many ratings, the replies that it shares with another suspect count against neither.
_RATINGS_TO_TELL_APART = 20
# So many thumbs-down on other replies, and no thumbs-up at all, mark someone who rates only bad replies.
_DOWNS_OF_A_CRITIC = 3

_ByRater = Mapping[tuple[str, str], Tally]  # by model and user


def _faded_tallies(
    connection: Connection, settings: Settings, now: float, topic: str, models: list[str] | None = None
) -> _ByRater:
    tallies = read_tallies(connection, topic, models)
    return {key: tally.faded(now, settings.half_life_days) for key, tally in tallies.items()}


def _tally_without(whole: Tally, part: Tally) -> Tally:
    weights = max(whole.up_weight - part.up_weight, 0), max(whole.down_weight - part.down_weight, 0)
    return Tally(whole.ups - part.ups, whole.downs - part.downs, *weights)


def chance_of_harm(evidence: _ByRater, elsewhere: _ByRater) -> float:
    """The chance that replies with a lesson are rated over HARM_MARGIN below the same people's other replies."""
    total = summed_tallies(evidence.values())
    if total.weight < 1e-6:
        return 0.0
    baseline = personal_variance = common_variance = 0.0
    for model in sorted({model for model, _ in evidence}):
        everyone = summed_tallies(tally for key, tally in elsewhere.items() if key[0] == model)
        shares = {key: tally.weight / total.weight for key, tally in evidence.items() if key[0] == model}
        for key, share in shares.items():
            own = elsewhere.get(key, Tally())
            others = _tally_without(everyone, own)
            expected = (_USUAL_RATE_PRIOR * USUAL_RATE + others.up_weight) / (_USUAL_RATE_PRIOR + others.weight)
            baseline += share * (_LIKE_OTHERS_PRIOR * expected + own.up_weight) / (_LIKE_OTHERS_PRIOR + own.weight)
            personal_variance += share**2 / (_LIKE_OTHERS_PRIOR + own.weight)
        common_variance += sum(shares.values()) / (_USUAL_RATE_PRIOR + everyone.weight)
    # Many raters' baselines average out, but not beyond what is known of the model itself.
    strength = 1 / max(personal_variance, common_variance)
    with_it = total.up_weight + _NO_EFFECT_PRIOR * baseline, total.down_weight + _NO_EFFECT_PRIOR * (1 - baseline)
    return chance_below(with_it, (strength * baseline, strength * (1 - baseline)), HARM_MARGIN)


def _evidence_of(connection: Connection, settings: Settings, now: float, lesson: Lesson) -> tuple[_ByRater, _ByRater]:
    """A lesson's tallies, and those of all the replies without it from the same models."""
    own = _faded_tallies(connection, settings, now, LESSON_TOPIC + lesson.id)
    overall = _faded_tallies(connection, settings, now, ALL_TOPICS, sorted({model for model, _ in own}))
    return own, {key: _tally_without(tally, own.get(key, Tally())) for key, tally in overall.items()}


def suspicion_of(lesson: Lesson, evidence: _ByRater, elsewhere: _ByRater) -> float:
    # Some people rate only bad replies. Their thumbs-down says nothing about a lesson.
    evidence = {
        key: tally
        for key, tally in evidence.items()
        if tally.ups or (other := elsewhere.get(key, Tally())).ups or other.downs < _DOWNS_OF_A_CRITIC
    }
    if lesson.shared:
        critics = {user for (_, user), tally in evidence.items() if tally.downs}
        if len(critics) < 2 and NOBODY not in critics:
            return 0.0
        evidence = reined_in(evidence)
    return chance_of_harm(evidence, elsewhere)


def _blame_rank(lesson: Lesson, evidence: _ByRater) -> tuple[float, float, str]:
    """Of two lessons with the same record the newer goes first, and the other is then judged without it."""
    total = summed_tallies(evidence.values())
    return total.downs / max(total.ups + total.downs, 1), lesson.taught_at, lesson.id


def is_harmful(connection: Connection, settings: Settings, now: float, lesson: Lesson) -> bool:
    """Whether we are `pause_certainty` sure of harm, even without the replies that another lesson may have spoiled."""
    evidence, elsewhere = _evidence_of(connection, settings, now, lesson)
    if suspicion_of(lesson, evidence, elsewhere) <= settings.pause_certainty:
        return False
    same = (REPLIES.c.id == VOTES.c.reply_id) & (REPLIES.c.user_id == VOTES.c.user_id)
    latest = select(VOTES, REPLIES.c.model, REPLIES.c.given).join(REPLIES, same).where(VOTES.c.lesson_id == lesson.id)
    votes = connection.execute(latest.order_by(VOTES.c.at.desc()).limit(_BLAME_WINDOW)).all()
    beside = [
        [given for given in given_from_json(vote.given) if not given.withheld and given.lesson_id != lesson.id]
        for vote in votes
    ]
    companions = get_lessons(connection, sorted({given.lesson_id for others in beside for given in others}))
    if not companions:
        return True

    def may_be_to_blame(other: Lesson) -> bool:
        if other.status != "active":
            return True
        theirs, without = _evidence_of(connection, settings, now, other)
        ahead = len(votes) < _RATINGS_TO_TELL_APART or _blame_rank(other, theirs) > _blame_rank(lesson, evidence)
        return ahead and suspicion_of(other, theirs, without) > 0.5

    culprits = {other.id for other in companions.values() if may_be_to_blame(other)}
    clean: dict[tuple[str, str], Tally] = defaultdict(Tally)
    for vote, others in zip(votes, beside, strict=True):
        spoiled = any(
            given.lesson_id in culprits or given.outdated or vote.at < companions[given.lesson_id].judged_since
            for given in others
            if given.lesson_id in companions
        )
        if vote.wrong or not spoiled:
            key = vote.model, vote.user_id
            clean[key] = clean[key].counting(vote.up, vote.at, settings.half_life_days)
    unspoiled = {key: tally.faded(now, settings.half_life_days) for key, tally in clean.items()}
    return suspicion_of(lesson, unspoiled, elsewhere) > settings.pause_certainty
