"""The tables about replies, ratings and errors: first the facts, then the totals that a recount can rebuild."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from lessonbook.store.schema import METADATA

REPLIES = Table(
    "lessonbook_replies",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("user_id", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("domain", Text, nullable=False),
    Column("chat_id", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("given", Text, nullable=False),
    Column("rated", Boolean, nullable=False),
    Index("lessonbook_replies_by_age", "rated", "at"),
)

RATINGS = Table(
    "lessonbook_ratings",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("reply_id", Text, primary_key=True),
    Column("up", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    Column("verdicts", JSON, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("chat_id", Text, nullable=False),
    Column("feedback_id", Text, nullable=False, index=True),
    Column("counted", Boolean, nullable=False),
    Column("arm", Text, nullable=False, index=True),
    Column("muted", JSON, nullable=False),
)

# A fact of its own, because the replies that it counts expire.
USES = Table(
    "lessonbook_uses",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("uses", BigInteger, nullable=False),
)

ERRORS = Table(
    "lessonbook_errors",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("domain", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("resolution", Text, nullable=False),
    Column("lesson_id", Text),
    Column("user_id", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("chat_id", Text, nullable=False, index=True),
    Index("lessonbook_errors_by_model", "model", "source", "at"),
)

# Each model's failures, and with a blank `kind` its successes, in order. `turn` orders those with the same time.
SIGNS = Table(
    "lessonbook_signs",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("domain", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("reach", Text, nullable=False),
    Index("lessonbook_signs_in_order", "model", "domain", "at", "turn"),
)

# What each rating says about each lesson.
VOTES = Table(
    "lessonbook_votes",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("reply_id", Text, primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("up", Boolean, nullable=False),
    Column("wrong", Boolean, nullable=False),
    Index("lessonbook_votes_by_lesson", "lesson_id", "at"),
)

# One person's ratings of one model on a topic: a lesson, a domain or everything. Weights are faded to `as_of`.
TALLIES = Table(
    "lessonbook_tallies",
    METADATA,
    Column("topic", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("user_id", Text, primary_key=True),
    Column("ups", Integer, nullable=False),
    Column("downs", Integer, nullable=False),
    Column("up_weight", Double, nullable=False),
    Column("down_weight", Double, nullable=False),
    Column("as_of", Double, nullable=False),
)

# A lesson's tallies in one row. The `shared_` weights have its harshest rater reined in.
EVIDENCE = Table(
    "lessonbook_evidence",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("ups", Integer, nullable=False),
    Column("downs", Integer, nullable=False),
    Column("up_weight", Double, nullable=False),
    Column("down_weight", Double, nullable=False),
    Column("shared_up_weight", Double, nullable=False),
    Column("shared_down_weight", Double, nullable=False),
    Column("as_of", Double, nullable=False),
)

FACT_TABLES = (REPLIES, RATINGS, USES, ERRORS, SIGNS)
CACHE_TABLES = (VOTES, TALLIES, EVIDENCE)
RATING_TABLES = (*FACT_TABLES, *CACHE_TABLES)
