"""What a rating says about each lesson of its reply, and how far one rater counts."""

from collections import defaultdict
from collections.abc import Mapping

from lessonbook.records.lessons import NOBODY
from lessonbook.records.ratings import Rating, Reply, Vote
from lessonbook.scoring.rating_totals import RatingTotal, summed_totals

# The share of up ratings that is taken as usual until ratings say otherwise.
USUAL_RATE = 0.7


def judged_lessons(reply: Reply, judged_since: Mapping[str, float]) -> list[str]:
    """The lessons that the model saw, and that have been neither purged, corrected nor restored since."""
    seen = dict.fromkeys(given.lesson_id for given in reply.given if not given.withheld and not given.outdated)
    return [lesson_id for lesson_id in seen if lesson_id in judged_since and reply.at >= judged_since[lesson_id]]


def reined_in(totals: Mapping[tuple[str, str], RatingTotal]) -> dict[tuple[str, str], RatingTotal]:
    """A shared lesson's totals, in which the harshest person does no more damage than the next, or than one rating.

    Damage is how many ups someone is short of the usual rate. Library callers hold the store, so they count in full.
    """
    damage: dict[str, float] = defaultdict(float)
    for (_, user), thumbs in totals.items():
        damage[user] += USUAL_RATE * thumbs.weight - thumbs.up_weight
    harshest = max(sorted(damage.keys() - {NOBODY}), key=damage.__getitem__, default=None)
    if harshest is None or (worst := damage.pop(harshest)) <= 0:
        return dict(totals)
    theirs = summed_totals(thumbs for (_, user), thumbs in totals.items() if user == harshest)
    one_rating = USUAL_RATE * theirs.weight / (theirs.ups + theirs.downs)
    share = min(1.0, max([one_rating, *damage.values()]) / worst)
    return {key: thumbs.scaled(share) if key[1] == harshest else thumbs for key, thumbs in totals.items()}


def votes_of(rating: Rating, reply: Reply, judged_since: Mapping[str, float]) -> list[Vote]:
    """What a rating says about each lesson. One that is called wrong takes all the blame for a thumbs-down."""
    if rating.guessed and (not rating.up or "wrong" in rating.verdicts.values()):
        return []
    excused = not rating.up and "wrong" in rating.verdicts.values()
    matched = {given.lesson_id for given in reply.given if given.placement == "match"}
    return [
        Vote(rating.user, reply.id, lesson_id, reply.at, rating.up and not verdict, bool(verdict))
        for lesson_id in judged_lessons(reply, judged_since)
        if (verdict := rating.verdicts.get(lesson_id)) == "wrong" or (lesson_id in matched and not (verdict or excused))
    ]
