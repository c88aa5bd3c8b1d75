"""Whether ratings show that a lesson makes replies worse."""

from collections.abc import Callable

from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.scoring.beta import chance_below
from lessonbook.scoring.rating_totals import RatingTotal, TotalsByRater, summed_totals
from lessonbook.scoring.votes import USUAL_RATE, reined_in

HARM_MARGIN = 0.1
# Strengths of priors, in ratings, set by benchmarks/simulation.py.
_USUAL_RATE_PRIOR = 12  # that a model is rated at the usual rate
_LIKE_OTHERS_PRIOR = 12  # that one person rates as the others do
_NO_EFFECT_PRIOR = 3  # that a lesson changes nothing
# So many thumbs-down on other replies, and no thumbs-up at all, mark someone who rates only bad replies.
_DOWNS_OF_A_CRITIC = 3


def total_without(whole: RatingTotal, part: RatingTotal) -> RatingTotal:
    weights = max(whole.up_weight - part.up_weight, 0), max(whole.down_weight - part.down_weight, 0)
    return RatingTotal(whole.ups - part.ups, whole.downs - part.downs, *weights)


def chance_of_harm(evidence: TotalsByRater, elsewhere: TotalsByRater) -> float:
    """The chance that replies with a lesson are rated over HARM_MARGIN below the same people's other replies."""
    total = summed_totals(evidence.values())
    if total.weight < 1e-6:
        return 0.0
    baseline = personal_variance = common_variance = 0.0
    for model in sorted({model for model, _ in evidence}):
        everyone = summed_totals(thumbs for key, thumbs in elsewhere.items() if key[0] == model)
        shares = {key: thumbs.weight / total.weight for key, thumbs in evidence.items() if key[0] == model}
        for key, share in shares.items():
            own = elsewhere.get(key, RatingTotal())
            others = total_without(everyone, own)
            expected = (_USUAL_RATE_PRIOR * USUAL_RATE + others.up_weight) / (_USUAL_RATE_PRIOR + others.weight)
            baseline += share * (_LIKE_OTHERS_PRIOR * expected + own.up_weight) / (_LIKE_OTHERS_PRIOR + own.weight)
            personal_variance += share**2 / (_LIKE_OTHERS_PRIOR + own.weight)
        common_variance += sum(shares.values()) / (_USUAL_RATE_PRIOR + everyone.weight)
    # Many raters' baselines average out, but not beyond what is known of the model itself.
    strength = 1 / max(personal_variance, common_variance)
    with_it = total.up_weight + _NO_EFFECT_PRIOR * baseline, total.down_weight + _NO_EFFECT_PRIOR * (1 - baseline)
    return chance_below(with_it, (strength * baseline, strength * (1 - baseline)), HARM_MARGIN)


def _suspicion_among(lesson: Lesson, evidence: TotalsByRater, elsewhere: TotalsByRater, unrated: float = 0) -> float:
    """For each rating, so many `unrated` replies count as rated up."""
    if lesson.shared:
        critics = {user for (_, user), thumbs in evidence.items() if thumbs.downs}
        if len(critics) < 2 and NOBODY not in critics:
            return 0.0
    counted = reined_in(evidence) if lesson.shared else dict(evidence)
    for key, thumbs in evidence.items() if unrated else ():
        counted[key] = counted[key]._replace(up_weight=counted[key].up_weight + unrated * thumbs.weight)
    return chance_of_harm(counted, elsewhere)


def suspicion_of(
    lesson: Lesson, evidence: TotalsByRater, elsewhere: TotalsByRater, unrated: Callable[[], float]
) -> float:
    """`unrated` tells how many of its raters' replies with the lesson got no thumb, for each that got one.

    Some people rate only bad replies, as does anyone who only teaches. Their share of thumbs-down says nothing, so the
    others are heard without them. Then all are heard, with every unrated reply taken for a good one.
    """
    one_sided = {
        key
        for key in {*evidence, *elsewhere}
        if not (evidence.get(key, RatingTotal()).ups or (other := elsewhere.get(key, RatingTotal())).ups)
        and other.downs >= _DOWNS_OF_A_CRITIC
    }
    balanced = {key: thumbs for key, thumbs in evidence.items() if key not in one_sided}
    suspicion = _suspicion_among(lesson, balanced, elsewhere)
    if len(balanced) == len(evidence):
        return suspicion
    baseline = {key: thumbs for key, thumbs in elsewhere.items() if key not in one_sided}
    return max(suspicion, _suspicion_among(lesson, evidence, baseline, unrated()))


def blame_rank(lesson: Lesson, evidence: TotalsByRater) -> tuple[float, float, str]:
    """Of two lessons with the same record the newer goes first, and the other is then judged without it."""
    total = summed_totals(evidence.values())
    return total.downs / max(total.ups + total.downs, 1), lesson.taught_at, lesson.id
