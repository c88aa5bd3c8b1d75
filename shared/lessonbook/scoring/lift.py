"""The holdout trial: do replies get better ratings with shared lessons than with those lessons withheld?"""

import hashlib
import math
from collections.abc import Iterable, Sequence

from lessonbook.records.actors import actor_for
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Lift, Reply
from lessonbook.settings import Settings

# In each arm. With fewer, the interval is too wide to act on and too rough to trust.
MIN_TRIAL_CHATS = 20


def held_out(chat_id: str, share: float) -> bool:
    """Whether a chat goes without shared lessons. Every worker gives the same answer on every turn."""
    if not share or not chat_id:
        return False
    return int.from_bytes(hashlib.sha256(chat_id.encode(errors="replace")).digest()[:6]) < share * 2**48


def trial_arm(settings: Settings, reply: Reply, lessons: Iterable[Lesson]) -> str:
    """A reply is in the trial only if the draw could have gone either way for it; otherwise the arms would differ."""
    if any(given.withheld for given in reply.given):
        return "withheld"
    eligible = any(
        lesson.shared and not lesson.always and not actor_for(reply.user).wrote(lesson) for lesson in lessons
    )
    return "given" if eligible and settings.holdout else ""


def _arm_estimate(chats: Sequence[tuple[int, int]]) -> tuple[float, float, float]:
    """An arm's share of ups, that share with an up and a down added (Agresti and Caffo), and the latter's variance."""
    count = sum(ratings for _, ratings in chats)
    share = sum(ups for ups, _ in chats) / count
    # Ratings in one chat go together, so they are worth fewer than their number.
    spread = sum((ups - share * ratings) ** 2 for ups, ratings in chats) * len(chats) / (len(chats) - 1)
    worth = min(count, share * (1 - share) * count**2 / spread) if spread else len(chats)
    adjusted = (share * worth + 1) / (worth + 2)
    return share, adjusted, adjusted * (1 - adjusted) / (worth + 2)


def lift_between(given: Sequence[tuple[int, int]], withheld: Sequence[tuple[int, int]]) -> Lift:
    """The lift, from each chat's number of ups and of ratings."""
    counts = sum(ratings for _, ratings in given), sum(ratings for _, ratings in withheld)
    if min(len(given), len(withheld)) < MIN_TRIAL_CHATS:
        return Lift(None, None, None, *counts)
    first, second = _arm_estimate(given), _arm_estimate(withheld)
    centre, reach = first[1] - second[1], 1.96 * math.sqrt(first[2] + second[2])
    return Lift(first[0] - second[0], max(centre - reach, -1), min(centre + reach, 1), *counts)
