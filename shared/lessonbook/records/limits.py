"""The limits on what is stored."""

MAX_LESSON_CHARS = 4_000
MAX_WHEN_CHARS = 1_000  # It may hold all the headings above a rule.
MAX_EXAMPLES = 20
MAX_EXAMPLE_CHARS = 500
MAX_NAME_CHARS = 400
MAX_MODELS_PER_LESSON = 100
MAX_LESSONS_PER_USER = 20_000
MAX_LESSONS_PER_MINUTE = 120
# Of a longer prompt we keep the start and the end, where people put their question.
MAX_CUE_CHARS = 1_000
# For each lesson, user and kind of cue; the oldest gives way.
MAX_CUES = 10
# On the Lessons page, so that a preview takes under 300 MB. Set by benchmarks/import_speed.py.
MAX_IMPORT_BYTES = 16_000_000
MAX_IMPORT_RECORDS = 25_000
# For whoever holds the store, whose import has a process of its own.
MAX_OWNERS_IMPORT_BYTES = 640_000_000
MAX_OWNERS_IMPORT_RECORDS = 4_000_000


# How long a deleted or declined lesson, and a notice for the admins, are kept.
KEEP_DELETED_DAYS = 30
SECONDS_PER_DAY = 86_400
