"""The tables about lessons and the store itself. Vectors, ratings and episodes keep theirs beside their queries."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text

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
    Column("audience", Text, nullable=False),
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
    Index("lessonbook_lessons_by_user", "user_id", "created_at"),
)

CUES = Table(
    "lessonbook_cues",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("lesson_id", Text, nullable=False, index=True),
    Column("user_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("chat_id", Text, nullable=False, index=True),
    Column("reply_id", Text, nullable=False),
    Column("position", Integer, nullable=False),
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
)

# One row per lesson, deleted ones too, with the number of its last change. Indexes catch up from it.
CHANGES = Table(
    "lessonbook_changes",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("number", BigInteger, nullable=False, index=True),
)

# Lessons that wait for expansion. Taking a job moves `due_at` on, which is its lease.
JOBS = Table(
    "lessonbook_jobs",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("lease", Text, nullable=False),
    Column("due_at", Double, nullable=False, index=True),
    Column("attempts", Integer, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("screen", Boolean, nullable=False),
    Column("error", Text, nullable=False),
)

# Toasts that wait for someone's next chat.
NOTICES = Table(
    "lessonbook_notices",
    METADATA,
    Column("user_id", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("text", Text, nullable=False),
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

LESSON_TABLES = (META, LESSONS, CUES, MUTES, HISTORY, CHANGES, JOBS, NOTICES, COMMENTS)
