"""Today's tables. A change to one of them needs a migration."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

METADATA = MetaData()

META = Table(
    "lessonbook_meta",
    METADATA,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

LESSONS = Table(
    "lessonbook_lessons",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("text_key", Text, nullable=False, index=True),
    Column("user_id", Text, nullable=False),
    Column("audience", Text, nullable=False, index=True),
    Column("status", Text, nullable=False, index=True),
    Column("note", Text, nullable=False),
    Column("applies_when", Text, nullable=False),
    Column("examples", JSON, nullable=False),
    Column("near_misses", JSON, nullable=False),
    Column("always", Boolean, nullable=False),
    Column("models", JSON, nullable=False),
    Column("source_id", Text, index=True),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("taught_at", Double, nullable=False),
    Column("judged_since", Double, nullable=False),
    Column("reason", Text, nullable=False, server_default=""),
    Column("earlier_reason", Text, nullable=False, server_default=""),
    Column("origin", Text, nullable=False, server_default=""),
    Column("model_written", JSON, nullable=False, server_default="[]"),
    Column("typed_entries", JSON, nullable=False, server_default="[]"),
    Column("relation", Text, nullable=False, server_default=""),
    Column("until", Double),
    Column("project", Text),
    Column("older_id", Text, index=True),
    Column("zone", Text, nullable=False, server_default=""),
    Column("imported_from", Text, nullable=False, server_default="", index=True),
    Index("lessonbook_lessons_by_user", "user_id", "created_at"),
)

CUES = Table(
    "lessonbook_cues",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("lesson_id", Text, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("chat_id", Text, nullable=False, index=True),
    Column("reply_id", Text, nullable=False),  # or the id of an error
    Column("position", Integer, nullable=False),
    Column("public", Boolean, nullable=False, server_default="0"),
    Index("lessonbook_cues_by_lesson", "lesson_id", "user_id"),
    Index("lessonbook_cues_by_reply", "user_id", "reply_id"),
)

MUTES = Table(
    "lessonbook_mutes",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("lesson_id", Text, primary_key=True),
)

HISTORY = Table(
    "lessonbook_history",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("event", Text, nullable=False),
    Column("text", Text, nullable=False),
    # Set while the lesson is private, so that sharing it does not share its earlier wordings.
    Column("private_to", Text, nullable=False),
    Column("made_by", Text, nullable=False, server_default=""),
    Column("details", JSON, nullable=False, server_default="{}"),
)

# One row per lesson, deleted ones too, with the number of its last change. Indexes catch up from it.
CHANGES = Table(
    "lessonbook_changes",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("number", BigInteger, nullable=False, index=True),
)

# Toasts that wait for someone's next chat.
NOTICES = Table(
    "lessonbook_notices",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("at", Double, nullable=False, server_default="0"),
    Column("facts", JSON, nullable=False, server_default="{}"),  # that fill in the text once it is translated
)

# Which admins have seen a notice that is for all of them.
NOTICE_READS = Table(
    "lessonbook_notice_reads",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
)

# Comments on the host's own thumbs that have been taught. The host reports one again with each change to its rating.
COMMENTS = Table(
    "lessonbook_comments",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("reply_id", Text, primary_key=True),
    Column("text_key", Text, nullable=False),
    Column("lesson_id", Text),  # the lesson that the comment created, if it did
)

# Messages that have been read for a correction. Only an open offer holds words; a refused one keeps their hashes.
OFFERS = Table(
    "lessonbook_offers",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("chat_id", Text, nullable=False, index=True),
    Column("content", JSON, nullable=False),
    Column("rule_key", Text, nullable=False),
    Column("said_key", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
)

# `part` is a cue's id, or OWN_PART for what the lesson itself says. No row mixes the two, so a cue leaves no trace.
VECTORS = Table(
    "lessonbook_vectors",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)


# Slow work. Taking a job moves `due_at` on, which is its lease. A job with no `due_at` has been given up.
JOBS = Table(
    "lessonbook_jobs",
    METADATA,
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("chat_model", Text, nullable=False),
    Column("urgent", Boolean, nullable=False),
    Column("payload", JSON, nullable=False),
    Column("due_at", Double, index=True),
    Column("lease", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text, nullable=False),
    Column("failed_at", Double, nullable=False),
    Column("private", Boolean, nullable=False, server_default="1"),
)

# Each user's interface language, if it is not English.
LANGUAGES = Table(
    "lessonbook_languages",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("language", Text, nullable=False),  # that the user counts for, which changes slowly
    Column("shown", Text, nullable=False),  # that of their interface now
    Column("at", Double, nullable=False),
)

TASK_MODELS = Table(
    "lessonbook_task_models",
    METADATA,
    Column("model", Text, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("error", Text, nullable=False),
    Column("failed_at", Double, nullable=False),
    Column("retry_at", Double, nullable=False),
)

APTITUDES = Table(
    "lessonbook_aptitudes",
    METADATA,
    Column("model", Text, primary_key=True),
    Column("task", Text, primary_key=True),
    Column("result", JSON, nullable=False),
    Column("version", Integer, nullable=False),
    Column("tested_at", Double, nullable=False),
    Column("overrule", Text, nullable=False),
)

# How many calls to task models were made for each user. `day` counts days since 1970, in UTC.
MODEL_CALLS = Table(
    "lessonbook_model_calls",
    METADATA,
    Column("day", Integer, primary_key=True),
    Column("user_id", Text, primary_key=True),
    Column("calls", Integer, nullable=False),
)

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
    # The ids of the other lessons in its request, by where they stood.
    Column("background", Text, nullable=False, server_default="{}"),
    Index("lessonbook_replies_by_age", "rated", "at"),
    Index("lessonbook_replies_by_user", "user_id", "at"),
)

RATINGS = Table(
    "lessonbook_ratings",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("reply_id", Text, primary_key=True),
    Column("up", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    Column("verdicts", JSON, nullable=False),
    Column("at", Double, nullable=False),
    Column("chat_id", Text, nullable=False),
    Column("feedback_id", Text, nullable=False, index=True),
    Column("counted", Boolean, nullable=False),
    Column("arm", Text, nullable=False, index=True),
    Column("muted", JSON, nullable=False),
    Column("guessed", Boolean, nullable=False, server_default="0"),
    Index("lessonbook_ratings_by_time", "at", "up"),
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
    Column("project", Text, nullable=False, server_default=""),
    Column("call", Text, nullable=False, server_default=""),
    Index("lessonbook_errors_by_model", "model", "source", "at"),
    Index("lessonbook_errors_by_lesson", "lesson_id"),
    Index("lessonbook_errors_by_user", "user_id", "domain", "at"),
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
    Column("project", Text, nullable=False, server_default=""),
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
RATING_TOTALS = Table(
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
    Index("lessonbook_tallies_by_user", "user_id"),
)

# Everyone's ratings of one model in one domain.
MODEL_TOTALS = Table(
    "lessonbook_model_totals",
    METADATA,
    Column("domain", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("ups", Integer, nullable=False),
    Column("downs", Integer, nullable=False),
    Column("up_weight", Double, nullable=False),
    Column("down_weight", Double, nullable=False),
    Column("as_of", Double, nullable=False),
)

# A lesson's totals in one row. The `shared_` weights have its harshest rater reined in.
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

EPISODES = Table(
    "lessonbook_episodes",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("notes", Text, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("position", BigInteger, nullable=False),  # orders the episodes of one instant
    Index("lessonbook_episodes_by_age", "user_id", "created_at", "position"),
)

EPISODE_VECTORS = Table(
    "lessonbook_episode_vectors",
    METADATA,
    Column("episode_id", Text, primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The latest additions and deletions. An index that is further behind compares itself with EPISODES instead.
EPISODE_CHANGES = Table(
    "lessonbook_episode_changes",
    METADATA,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("episode_id", Text, nullable=False),
)


# The blocks of each request of a chat. See records/blocks.py.
CHAT_STATES = Table(
    "lessonbook_chat_states",
    METADATA,
    Column("scope", Text, primary_key=True),
    Column("turn_key", Text, primary_key=True),
    Column("reply_id", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("user_id", Text, primary_key=True),
    Column("turns", Integer, nullable=False),
    Column("blocks", Text, nullable=False),
    Column("taught", Text, nullable=False),
    Column("broken", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
)

# What a model found of each lesson in a reply.
CHECKS = Table(
    "lessonbook_checks",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("reply_id", Text, primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("finding", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("overruled", Boolean, nullable=False),
    Index("lessonbook_checks_by_lesson", "lesson_id", "model", "at"),
)

# The lessons that a model has lately broken. It follows from CHECKS, and spares each chat the counting.
HABITS = Table(
    "lessonbook_habits",
    METADATA,
    Column("model", Text, primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("broken", Integer, nullable=False),
    Column("at", Double, nullable=False),
)

# Replies that a person corrected although the lesson was there already.
REPEATS = Table(
    "lessonbook_repeats",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("reply_id", Text, primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("cause", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
)

# Each user's latest replay of a lesson on a model, with its prompts and answers.
REPLAYS = Table(
    "lessonbook_replays",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("trials", JSON, nullable=False),
    Column("judge", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("checksum", BigInteger, nullable=False),
    # The trials, judge and time of the run before, which stand until this one has ended.
    Column("earlier", JSON, nullable=False, server_default="{}"),
)

# What it takes to undo an import, or a change to many lessons.
UNDOS = Table(
    "lessonbook_undos",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("content", JSON, nullable=False),
)

REVIEWERS = Table(
    "lessonbook_reviewers",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("audience", Text, primary_key=True),
)

# The files that lessons follow. See records/sources.py.
SOURCES = Table(
    "lessonbook_sources",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("place", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("reach", Text, nullable=False),
    Column("audience", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("undo_id", Text, nullable=False),
    Column("pieces", JSON, nullable=False),
)

# What a model found of two lessons, or a person decided. Each pair has a row in both directions.
PAIRS = Table(
    "lessonbook_pairs",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("other_id", Text, primary_key=True, index=True),
    Column("finding", Text, nullable=False),
)

# The lessons that wait for `job` to compare them with their neighbours. With a blank `job`, that is done.
COMPARISONS = Table(
    "lessonbook_comparisons",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("job", Text, nullable=False, index=True),
)

# A recount can rebuild these from the facts.
CACHE_TABLES = (VOTES, RATING_TOTALS, MODEL_TOTALS, EVIDENCE)
# Named one by one, so that every pasted file holds them all and can make a whole store.
ALL_TABLES = (
    *(META, LESSONS, CUES, MUTES, HISTORY, CHANGES, NOTICES, NOTICE_READS, COMMENTS, OFFERS, VECTORS, CHAT_STATES),
    *(JOBS, LANGUAGES, TASK_MODELS, APTITUDES, MODEL_CALLS),
    *(CHECKS, HABITS, REPEATS, REPLAYS, UNDOS, SOURCES, PAIRS, COMPARISONS, REVIEWERS),
    *(REPLIES, RATINGS, USES, ERRORS, SIGNS),
    *CACHE_TABLES,
    *(EPISODES, EPISODE_VECTORS, EPISODE_CHANGES),
)


def short_name(table: Table) -> str:
    """What a table is called in files and reports."""
    return table.name.removeprefix("lessonbook_")
