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
# So many thumbs-down on other replies, and no thumbs-up at all, mark someone who rates only bad replies.
_DOWNS_OF_A_CRITIC = 3


def tally_without(whole: Tally, part: Tally) -> Tally:
    weights = max(whole.up_weight - part.up_weight, 0), max(whole.down_weight - part.down_weight, 0)
    return Tally(whole.ups - part.ups, whole.downs - part.downs, *weights)


def chance_of_harm(evidence: TalliesByRater, elsewhere: TalliesByRater) -> float:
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
            others = tally_without(everyone, own)
            expected = (_USUAL_RATE_PRIOR * USUAL_RATE + others.up_weight) / (_USUAL_RATE_PRIOR + others.weight)
            baseline += share * (_LIKE_OTHERS_PRIOR * expected + own.up_weight) / (_LIKE_OTHERS_PRIOR + own.weight)
            personal_variance += share**2 / (_LIKE_OTHERS_PRIOR + own.weight)
        common_variance += sum(shares.values()) / (_USUAL_RATE_PRIOR + everyone.weight)
    # Many raters' baselines average out, but not beyond what is known of the model itself.
    strength = 1 / max(personal_variance, common_variance)
    with_it = total.up_weight + _NO_EFFECT_PRIOR * baseline, total.down_weight + _NO_EFFECT_PRIOR * (1 - baseline)
    return chance_below(with_it, (strength * baseline, strength * (1 - baseline)), HARM_MARGIN)


def suspicion_of(lesson: Lesson, evidence: TalliesByRater, elsewhere: TalliesByRater) -> float:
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


def blame_rank(lesson: Lesson, evidence: TalliesByRater) -> tuple[float, float, str]:
    """Of two lessons with the same record the newer goes first, and the other is then judged without it."""
    total = summed_tallies(evidence.values())
    return total.downs / max(total.ups + total.downs, 1), lesson.taught_at, lesson.id
