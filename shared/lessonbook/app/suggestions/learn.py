"""A program asks what a user's last message teaches."""

from dataclasses import replace

from lessonbook.app.injection.lookup import MessageList
from lessonbook.app.lessons.neighbours import lessons_to_compare
from lessonbook.app.session import Session
from lessonbook.matching.exchanges import last_exchange, trigger_of
from lessonbook.matching.messages import without_blocks
from lessonbook.records.actors import Actor
from lessonbook.records.checks import checks_arguments
from lessonbook.records.offers import Draft
from lessonbook.tasks.noticing import notice


@checks_arguments
def learn_from(session: Session, actor: Actor, messages: MessageList) -> list[Draft]:
    context = session.context
    exchange = last_exchange(without_blocks(messages), context.store.now())
    with context.reading() as tx:
        lessons = lessons_to_compare(tx, actor, exchange, (), None) if exchange else []
    ask = session.own_model()
    if exchange is None:
        return []
    draft, _, corrected = notice(exchange, ask, lessons)
    return [replace(draft, trigger=corrected.request if corrected else trigger_of(exchange))] if draft else []
