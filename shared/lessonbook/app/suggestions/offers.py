"""A user's answer to an offered rule. Nothing that a model drafted becomes a lesson in any other way."""

from dataclasses import dataclass, replace

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.replacing import keep_both, older_in_use, set_link
from lessonbook.app.lessons.teach import Taught, in_place_of, reteach, share_taught, teach
from lessonbook.app.ratings.rate import occasion_of
from lessonbook.app.sharing.access import may_relink, may_see, open_audiences, teams_of
from lessonbook.app.sharing.proposals import waiting_proposal
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.matching.typed_words import leans_on_chat, speaks_of_oneself
from lessonbook.records.actors import User
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson, Occasion
from lessonbook.records.offers import EDIT_MARK, Draft, Offer
from lessonbook.records.ratings import Conversation
from lessonbook.records.scope import scope_in_words
from lessonbook.records.wording import lesson_fields, typed_part
from lessonbook.store.lessons import get_lesson
from lessonbook.store.offers import chat_moved_on, close_offer, open_offers, put_offer

NAME_THE_SUBJECT = "Others will not see your chat, so say what this is about before you share it."


@dataclass(frozen=True)
class OfferView:
    offer: Offer
    lesson: Lesson | None  # that it would change
    older: Lesson | None  # that it contradicts
    share_with: str  # the audience to suggest: that of the older lesson, or everyone. PRIVATE if there is none.
    teams: tuple[str, ...] = ()  # to offer beside "Only me": the audience that was asked for, or those with a reviewer

    @property
    def changes_nothing(self) -> bool:
        """Whether the offer only stands for a lesson that waits to be shared."""
        return self.lesson is not None and self.offer.draft == draft_of_lesson(self.lesson)

    @property
    def only_shares(self) -> bool:
        """Whether the user need not be asked who the lesson is for."""
        return self.changes_nothing and self.offer.draft.personal is False


def draft_of_lesson(lesson: Lesson) -> Draft:
    return Draft(lesson.text, "", lesson.always, lesson.until, lesson.project)


@dataclass(frozen=True)
class OfferAnswer:
    text: str = ""  # blank: as offered
    subject: str = ""  # what it is about
    audience: str | None = None  # None: the one that was asked for before
    replacing: bool | None = None  # None: the question about the older lesson stays open


def lacks_subject(lesson: Lesson) -> bool:
    """Whether a colleague could not tell what it is about. A model's `when` is not shared."""
    return not lesson.always and not typed_part(lesson).when and leans_on_chat(lesson.text)


def _offer_view(tx: Transaction, actor: User, offer: Offer) -> OfferView | None:
    """None if its lesson has been reworded or taken out of use since."""
    lesson = get_lesson(tx.connection, offer.lesson_id) if offer.lesson_id else None
    if offer.lesson_id and not (lesson and lesson.status == "active" and lesson.taught_at <= offer.at):
        return None
    if lesson:
        older = (
            older_in_use(tx, actor, lesson) if lesson.relation == "conflict" and may_relink(tx, actor, lesson) else None
        )
    else:
        older = get_lesson(tx.connection, offer.draft.replaces or "")
    if older and not (older.status == "active" and may_see(actor, older)):
        older = None
    if older and not older.shared and (proposal := waiting_proposal(tx, older)):
        older = replace(older, audience=proposal.audience)
    audience = older.audience if older else EVERYONE
    share_with = audience if audience in open_audiences(actor, tx.policy) else PRIVATE
    teams = (offer.audience,) if offer.audience != PRIVATE else () if lesson else teams_of(tx, actor)
    return OfferView(offer, lesson, older, share_with, teams)


def offer_views(tx: Transaction, actor: User, offer_id: str | None = None) -> list[OfferView]:
    offers = open_offers(tx.connection, tx.now, actor.id, offer_id)
    return list(filter(None, (_offer_view(tx, actor, offer) for offer in offers)))


def list_offers(context: Context, actor: User, offer_id: str | None = None) -> list[OfferView]:
    with context.reading() as tx:
        return offer_views(tx, actor, offer_id)


def open_conflict(context: Context, actor: User, lesson_id: str) -> OfferView | None:
    """The question whether a lesson replaces an older one, in the shape of an offer. It waits on the lesson itself."""
    with context.reading() as tx:
        lesson = get_lesson(tx.connection, lesson_id)
        view = lesson and _offer_view(tx, actor, _standing_offer(actor, lesson, tx.now))
    return view if view and view.older and lesson and actor.wrote(lesson) else None


def _standing_offer(actor: User, lesson: Lesson, now: float) -> Offer:
    return Offer(lesson.id, actor.id, draft_of_lesson(lesson), lesson_id=lesson.id, at=now)


def hold_sharing(
    tx: Transaction, actor: User, lesson: Lesson, audience: str, where: Conversation, chosen: bool
) -> None:
    """Sharing waits, as an offer, until the lesson says what it is about.

    Unless the user has `chosen` the audience, it also waits until a model or the user says that it is not personal.
    """
    draft = replace(draft_of_lesson(lesson), personal=False if chosen else speaks_of_oneself(lesson.text) or None)
    offer = replace(_standing_offer(actor, lesson, tx.now), draft=draft, audience=audience, said_at=tx.now)
    put_offer(tx.connection, replace(offer, chat_id=where.chat_id, reply_id=where.reply_id))


def needs_subject(view: OfferView, answer: OfferAnswer) -> bool:
    draft, text = view.offer.draft, answer.text.strip() or view.offer.draft.text
    sharing = (answer.audience or view.offer.audience) != PRIVATE
    vouched = view.offer.stands_alone and text == draft.text
    lesson = replace(view.lesson or Lesson("", ""), text=text, always=draft.always)
    return sharing and not vouched and not answer.subject.strip() and lacks_subject(lesson)


def _waiting_view(tx: Transaction, actor: User, offer_id: str) -> OfferView:
    if not (views := offer_views(tx, actor, offer_id)):
        raise NotFoundError("This suggestion has been answered already, or has expired.")
    return views[0]


def _carry_out(
    tx: Transaction, actor: User, view: OfferView, answer: OfferAnswer, where: Conversation, occasion: Occasion
) -> Taught:
    draft, text = view.offer.draft, answer.text.strip() or view.offer.draft.text
    if needs_subject(view, answer):
        raise InvalidInputError(NAME_THE_SUBJECT)
    given = {"text": text, "always": draft.always, "until": draft.until, "project": draft.project}
    if text != draft.text:
        given |= scope_in_words(text, tx.now, actor.zone, where.place.project)
    fields = lesson_fields(**given, **({"when": answer.subject} if answer.subject.strip() else {}))
    taught = (
        reteach(tx, actor, view.lesson, fields, occasion) if view.lesson else teach(tx, actor, fields, "chat", occasion)
    )
    if view.older and view.older.id != taught.lesson.id:
        if answer.replacing:
            taught = in_place_of(tx, actor, taught, view.older.id)
        elif may_relink(tx, actor, taught.lesson):
            linked = set_link(tx, taught.lesson, view.older.id, "conflict")
            taught = replace(taught, lesson=linked if answer.replacing is None else keep_both(tx, linked, view.older))
    elif taught.new and view.offer.stands_alone:  # A model found no conflict, which outweighs a shared prompt.
        taught = replace(taught, lesson=set_link(tx, taught.lesson, None))
    return share_taught(tx, actor, taught, answer.audience or view.offer.audience, {}, occasion.model)


def accept_offer(context: Context, actor: User, offer_id: str, answer: OfferAnswer, where: Conversation) -> Taught:
    """`where` is the chat up to the reply that was corrected."""
    occasion = occasion_of(context, actor, where, up=False)
    with context.writing() as tx:
        view = _waiting_view(tx, actor, offer_id)
        close_offer(tx.connection, view.offer)
        return _carry_out(tx, actor, view, answer, where, occasion).on_prompt(where.prompt, occasion)


def answer_conflict(context: Context, actor: User, seen: OfferView, answer: OfferAnswer) -> Taught:
    """`seen` is what `open_conflict` gave."""
    with context.writing() as tx:
        view = _offer_view(tx, actor, seen.offer)
        if view is None or view.older is None or view.lesson is None:
            raise NotFoundError("One of the two lessons has changed since you were asked.")
        current = replace(view, offer=_standing_offer(actor, view.lesson, tx.now))
        return _carry_out(tx, actor, current, answer, Conversation(""), Occasion())


def refuse_offer(context: Context, actor: User, offer_id: str) -> None:
    with context.writing() as tx:
        close_offer(tx.connection, _waiting_view(tx, actor, offer_id).offer, refused=True)


def withdraw_edit_offers(context: Context, actor: User, reply_id: str) -> None:
    """The reply has been edited again."""
    with context.writing(durable=False) as tx:
        for offer in open_offers(tx.connection, tx.now, actor.id):
            if offer.id.startswith(reply_id + EDIT_MARK):
                close_offer(tx.connection, offer)


def has_moved_on(context: Context, actor: User, chat_id: str, since: float) -> bool:
    with context.reading() as tx:
        return chat_moved_on(tx.connection, actor.id, chat_id, since)
