"""Trust per model and domain, and the choice of a better model."""

from lessonbook.app.insights.trust import better_rated, most_trusted
from lessonbook.records.ratings import Reply
from tests.support import learning

desk, lasting_store = learning.desk, learning.lasting_store


def test_trust_has_an_overall_row_and_an_interval_that_narrows(desk):
    desk.rated("++-", domain="code")
    desk.rated("++-" * 6, domain="writing")
    overall, code, writing = desk.trust()
    assert [(row.domain, row.count) for row in (overall, code, writing)] == [(None, 21), ("code", 3), ("writing", 18)]
    assert overall.estimate == 15 / 23
    assert code.low < writing.low < writing.estimate < writing.high < code.high


def test_a_thin_domain_borrows_from_the_rest_until_it_has_its_own_record(desk):
    desk.rated("+" * 20, domain="writing")
    (borrowed,) = desk.trust("m", "code")
    assert (borrowed.count, borrowed.estimate > 0.8) == (0, True)
    desk.rated("-" * 20, domain="code")
    assert desk.trust("m", "code")[0].estimate < 0.3


def test_the_best_model_is_per_domain_and_not_the_one_with_a_lucky_rating(desk):
    assert most_trusted(desk.context, "code") is None
    desk.rated("++-++-++-+" * 2, model="coder")
    desk.rated("-" * 10, model="coder", domain="writing")
    desk.rated("+++-++", model="writer", domain="writing")
    desk.rated("-" * 6, model="writer")
    desk.rated("+", model="lucky")
    assert [most_trusted(desk.context, domain).model for domain in ("code", "writing")] == ["coder", "writer"]
    assert most_trusted(desk.context, "code", ["writer", "unknown"]).model == "writer"


def test_recent_ratings_outweigh_old_ones(desk, clock):
    desk.rated("+" * 12)
    clock.advance(days=360)
    desk.rated("----")
    assert desk.trust()[0].estimate < 0.3


def test_another_model_is_named_only_if_it_is_usable_and_credibly_better_here(desk):
    def better_than(model, among):
        return better_rated(desk.context, Reply("reply", "ann", model, "code", "chat", desk.clock(), ()), among)

    desk.rated("+---" * 3, model="poor")
    desk.rated("+-" * 6, model="middling")
    desk.rated("+" * 12, model="untried", domain="writing")
    assert better_than("poor", ["poor", "middling", "untried"]) is None
    desk.rated("+++++-" * 2, model="good")
    assert better_than("poor", ["middling", "good"]).model == "good"
    assert better_than("poor", []) is None
    assert better_than("good", None) is None


def test_a_reply_with_no_model_makes_no_best_model(book):
    book.report_outcome(book.inject_for("Summarise the report"), True)
    assert (book.best_model(), book.trust()) == (None, [])
