"""Queries on offers. A row is "read" when there is nothing to answer, "open" while it holds a draft, or "refused"."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from lessonbook.records.batches import in_batches
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.offers import KEEP_OFFER_DAYS, Draft, Offer
from lessonbook.records.text import text_key
from lessonbook.store.tables import CHAT_STATES, OFFERS, RATINGS

NOTHING_TO_ANSWER = {"status": "read", "content": {}, "rule_key": "", "said_key": ""}


def _offer_from_row(row: Row[Any]) -> Offer:
    return Offer(**{**row.content, "draft": Draft(**row.content["draft"])})


def _is_offer(user: str, offer_id: str) -> ColumnElement[bool]:
    return (OFFERS.c.user_id == user) & (OFFERS.c.id == offer_id)


def read_messages(connection: Connection, user: str, ids: Sequence[str]) -> set[str]:
    query = select(OFFERS.c.id).where(OFFERS.c.user_id == user)
    return {name for batch in in_batches(ids) for name in connection.scalars(query.where(OFFERS.c.id.in_(batch)))}


def mark_message_read(connection: Connection, now: float, user: str, message_id: str, chat_id: str) -> bool:
    """False if it had been read before."""
    if read_messages(connection, user, [message_id]):
        return False
    row = {"user_id": user, "id": message_id, "chat_id": chat_id, "at": now}
    connection.execute(OFFERS.insert(), {**row, **NOTHING_TO_ANSWER})
    return True


def mark_message_unread(connection: Connection, user: str, message_id: str) -> None:
    connection.execute(OFFERS.delete().where(_is_offer(user, message_id)))


def put_offer(connection: Connection, offer: Offer, said_key: str = "") -> None:
    """In place of an earlier one with this id, and of an open one with the same words."""
    rule_key = text_key(offer.draft.text)
    drop_offers(connection, OFFERS.c.user_id == offer.user, OFFERS.c.rule_key == rule_key)
    connection.execute(OFFERS.delete().where(_is_offer(offer.user, offer.id)))
    row = {"user_id": offer.user, "id": offer.id, "chat_id": offer.chat_id, "at": offer.at, "content": asdict(offer)}
    connection.execute(OFFERS.insert(), {**row, "status": "open", "rule_key": rule_key, "said_key": said_key})


def open_offers(connection: Connection, now: float, user: str, offer_id: str | None = None) -> list[Offer]:
    """In the order in which they were said."""
    fresh = OFFERS.c.status == "open", OFFERS.c.at > now - KEEP_OFFER_DAYS * SECONDS_PER_DAY
    query = select(OFFERS).where(OFFERS.c.user_id == user if offer_id is None else _is_offer(user, offer_id), *fresh)
    return sorted(map(_offer_from_row, connection.execute(query)), key=lambda offer: (offer.said_at, offer.id))


def drop_offers(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    connection.execute(OFFERS.update().where(OFFERS.c.status == "open", *conditions), NOTHING_TO_ANSWER)


def close_offer(connection: Connection, offer: Offer, *, refused: bool = False) -> None:
    closed = {"status": "refused", "content": {}} if refused else NOTHING_TO_ANSWER
    connection.execute(OFFERS.update().where(_is_offer(offer.user, offer.id)), closed)


def was_refused(connection: Connection, user: str, key: str) -> bool:
    """`key` is that of a rule, or of what the user had said."""
    same = (OFFERS.c.rule_key == key) | (OFFERS.c.said_key == key)
    query = select(OFFERS.c.id).where(OFFERS.c.user_id == user, OFFERS.c.status == "refused", same)
    return connection.scalar(query.limit(1)) is not None


def chat_moved_on(connection: Connection, user: str, chat_id: str, since: float) -> bool:
    """Whether the chat has had another request, or a thumb from this user."""
    request = select(CHAT_STATES.c.at).where(CHAT_STATES.c.scope == chat_id, CHAT_STATES.c.at > since)
    thumb = select(RATINGS.c.at).where(RATINGS.c.at > since, RATINGS.c.user_id == user, RATINGS.c.chat_id == chat_id)
    return connection.scalar(request.union_all(thumb).limit(1)) is not None
