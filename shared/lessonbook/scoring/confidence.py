"""A lesson's confidence: the estimated chance that a reply which has it is rated up."""

# A little under the usual rate, so that a lesson that helps passes an untried one even where raters are strict.
UNRATED_CONFIDENCE = 0.6
# In ratings. With this many, one person's thumbs leave a shared lesson above one half.
_CONFIDENCE_PRIOR = 6


def confidence_of(up_weight: float, down_weight: float) -> float:
    return (_CONFIDENCE_PRIOR * UNRATED_CONFIDENCE + up_weight) / (_CONFIDENCE_PRIOR + up_weight + down_weight)
