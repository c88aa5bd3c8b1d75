"""Short ways to plant lessons, record replies and rate them in a real store."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace

import pytest

from lessonbook.app.context import Context, Transaction
from lessonbook.app.insights.trust import model_trust
from lessonbook.app.ratings.rules import rate, unrate
from lessonbook.records.actors import actor_for
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson, Occasion, new_id, with_status
from lessonbook.records.ratings import Given, Reply
from lessonbook.settings import Settings
from lessonbook.store.cues import get_cues
from lessonbook.store.database import Store
from lessonbook.store.evidence import with_evidence
from lessonbook.store.lessons import get_lesson, save_lesson
from lessonbook.store.recounting import rejudge
from lessonbook.store.replies import record_reply


class OpenTransaction:
    """Stands in for a store, so that all use cases work inside one transaction, which the test rolls back."""

    def __init__(self, connection, clock):
        self.connection, self.now = connection, clock

    def read(self, durable=True):
        return nullcontext(self.connection)

    write = snapshot = read


class Desk:
    """Call it with a rule that takes a transaction first. Use cases take its `context`."""

    def __init__(self, connection, clock):
        self.connection, self.clock, self.settings = connection, clock, Settings()

    @property
    def context(self):
        return Context(OpenTransaction(self.connection, self.clock), self.settings)

    def __call__(self, rule, *arguments, **options):
        return rule(Transaction(self.context, self.connection), *arguments, **options)

    def plant(self, name, user="ann", shared=False, **fields):
        now, audience = self.clock(), EVERYONE if shared else PRIVATE
        save_lesson(self.connection, Lesson(name, name, user, audience, taught_at=now, judged_since=now, **fields))

    def reply(self, *lessons, user="ann", model="m", domain="code", chat="chat", id=None, withheld=False):
        given = tuple(Given(name, 0.9, "words", withheld) for name in lessons)
        reply = Reply(id or new_id(), user, model, domain, chat, self.clock(), given)
        record_reply(self.connection, reply)
        return reply.id

    def rate(self, reply, up, user="ann", prompt="", **options):
        return self(rate, actor_for(user), Occasion(prompt, reply_id=reply), up, **options)

    def unrate(self, reply, user="ann"):
        return self(unrate, actor_for(user), reply)

    def rated(self, thumbs, *lessons, user="ann", reason=None, verdicts=None, **about):
        """A new reply for each "+" or "-" in `thumbs`, rated so. Returns their ids."""
        replies = [self.reply(*lessons, user=user, **about) for _ in thumbs]
        for reply, thumb in zip(replies, thumbs, strict=True):
            self.rate(reply, thumb == "+", user, reason=reason, verdicts=verdicts)
        return replies

    def lesson(self, name):
        return with_evidence(self.connection, self.settings, self.clock(), [get_lesson(self.connection, name)])[0]

    def thumbs(self, name):
        lesson = self.lesson(name)
        return lesson.ups, lesson.downs

    def trust(self, model=None, domain=None):
        return model_trust(self.context, model, domain)

    def cues(self, name):
        return [(cue.user, cue.kind, cue.text) for cue in get_cues(self.connection, [name]).get(name, [])]

    def restore(self, name):
        lesson = replace(with_status(self.lesson(name), "active"), judged_since=self.clock())
        save_lesson(self.connection, lesson)
        rejudge(self.connection, lesson)


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def lasting_store(request):
    """One store for a whole module, since a new PostgreSQL database takes longer than most of these tests."""
    server = request.getfixturevalue("postgres") if request.param == "postgres" else None
    target = server.new_database() if server else ":memory:"
    store = Store(target)
    yield store
    store.close()
    if server:
        server.drop_database(target)


@contextmanager
def rolled_back(store, clock):
    with store.read() as connection:
        connection.exec_driver_sql("BEGIN")
        try:
            yield Desk(connection, clock)
        finally:
            connection.exec_driver_sql("ROLLBACK")


@pytest.fixture
def desk(lasting_store, clock):
    with rolled_back(lasting_store, clock) as opened:
        yield opened
