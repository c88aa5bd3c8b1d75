"""The generated Filter does for one chat only that chat's work, however much the store holds."""

from contextlib import closing

from lessonbook.app.context import open_context
from lessonbook.store.cues import add_cue
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, settle
from tests.support.functions import request_with
from tests.support.provider import hashed_words

QUOTE = "Draw up a quotation for the roof"


async def embed(texts, prefix=None, user=None):
    return [hashed_words("bag", text, 64) for text in texts]


def rate_up(path, lesson, user, *prompts):
    with closing((context := open_context(path)).store), context.writing() as tx:
        for prompt in prompts:
            add_cue(tx.connection, lesson.id, user, "widen", prompt)


def test_a_thumb_has_no_other_lesson_and_no_other_users_cue_read_for_its_vector(new_worker, book, path):
    lesson, other = book.add_lesson(EUR, trigger=INVOICE), book.add_lesson(METRIC, trigger=PARCEL)
    rate_up(path, lesson, "cy", "Bill them for the fence")
    worker = new_worker(request_with(embed))
    for _ in range(2):
        worker.ask(INVOICE, "bob")
        settle(worker)
    rate_up(path, lesson, "bob", QUOTE)
    module, read = worker.module, set()
    get_vectors = module.get_vectors

    def noting(connection, name, ids, cues=()):
        cues = list(cues)
        read.update(ids, (cue.user for cue in cues))
        return get_vectors(connection, name, ids, cues)

    module.get_vectors = noting
    for _ in range(2):
        worker.ask(INVOICE, "bob")
        settle(worker)

    assert "bob" in read and read.isdisjoint({other.id, "cy"})
    assert not worker.engine.chooser._index.lacks_vectors
