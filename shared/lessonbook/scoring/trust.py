"""How far each model can be trusted in each domain: a Beta posterior that leans on the model's other domains."""

from collections.abc import Collection, Mapping

from lessonbook.records.ratings import Trust
from lessonbook.scoring.beta import beta_interval, chance_below
from lessonbook.scoring.rating_totals import RatingTotal, summed_totals

# A model's record elsewhere is worth at most so many ratings in a domain.
_BORROWED_RATINGS = 8
_CREDIBLY_BETTER = 0.95
# Nobody is sent to another model on the strength of fewer ratings in this very domain.
_RATINGS_TO_RECOMMEND = 5
_RATINGS_TO_BE_ONE_SIDED = 5
_ONE_SIDED_SHARE = 0.05

ModelRecord = dict[str, RatingTotal]  # by domain


def _trust_posterior(record: ModelRecord, domain: str | None) -> tuple[float, float]:
    here = summed_totals(thumbs for name, thumbs in record.items() if domain in (None, name))
    elsewhere = summed_totals(thumbs for name, thumbs in record.items() if domain not in (None, name))
    borrowed = elsewhere.scaled(_BORROWED_RATINGS / (_BORROWED_RATINGS + elsewhere.weight))
    return 1 + here.up_weight + borrowed.up_weight, 1 + here.down_weight + borrowed.down_weight


def is_one_sided(records: Mapping[str, ModelRecord]) -> bool:
    """Whether people press only one of the thumbs."""
    total = summed_totals(thumbs for record in records.values() for thumbs in record.values())
    rarer = min(total.up_weight, total.down_weight)
    return total.ups + total.downs >= _RATINGS_TO_BE_ONE_SIDED and rarer < _ONE_SIDED_SHARE * total.weight


def _trust_in(model: str, records: Mapping[str, ModelRecord], domain: str | None) -> Trust:
    ups, downs = _trust_posterior(records[model], domain)
    count = sum(thumbs.ups + thumbs.downs for name, thumbs in records[model].items() if domain in (None, name))
    return Trust(model, domain, ups / (ups + downs), *beta_interval(ups, downs), count, is_one_sided(records))


def trust_table(records: Mapping[str, ModelRecord], model: str | None = None, domain: str | None = None) -> list[Trust]:
    """Each rated model's overall row and then its domains; or, given a `domain`, each model's row for that one."""
    return [
        _trust_in(name, records, row_domain)
        for name, record in records.items()
        if model in (None, name)
        for row_domain in ([None, *sorted(record)] if domain is None else [domain])
    ]


def best_trust(
    records: Mapping[str, ModelRecord], domain: str | None, among: Collection[str] | None = None
) -> Trust | None:
    """Ranked by the low end of the interval, so that one lucky rating does not beat a long record."""
    rows = [_trust_in(name, records, domain) for name in records if among is None or name in among]
    return max(rows, key=lambda row: (row.low, row.estimate), default=None)


def better_model(
    records: Mapping[str, ModelRecord], model: str, domain: str, among: Collection[str] | None
) -> Trust | None:
    """The best of the models that are credibly better than `model` in this domain, if any is."""
    if is_one_sided(records):  # The model that is used least would seem the best.
        return None
    current = _trust_posterior(records.get(model, {}), domain)
    rows = [
        _trust_in(name, records, domain)
        for name, record in records.items()
        if name != model
        and (among is None or name in among)
        and chance_below(current, _trust_posterior(record, domain)) >= _CREDIBLY_BETTER
    ]
    return max((row for row in rows if row.count >= _RATINGS_TO_RECOMMEND), key=lambda row: row.low, default=None)
