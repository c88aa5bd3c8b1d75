"""For chats whose turn did not come in time: the lessons that always apply, read once for them all."""

from collections.abc import Mapping, Sequence

from lessonbook.app.chat import ChatInjection
from lessonbook.app.context import Context
from lessonbook.app.inject import Injection, InjectionRequest, always_matches, matches_given, oldest_first
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.matching.domains import domain_of
from lessonbook.matching.rendering import render_block
from lessonbook.matching.room import Room
from lessonbook.matching.selection import Reader, choose_lessons
from lessonbook.matching.successors import later_lessons
from lessonbook.matching.tokens import text_tokens
from lessonbook.records.blocks import Chat
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.ratings import Reply
from lessonbook.store.cues import mutes_by_user
from lessonbook.store.evidence import with_evidence
from lessonbook.store.lessons import active_successors


def _always_only(
    request: InjectionRequest, chat: Chat, reader: Reader, matches: Mapping[str, Match], rows: Mapping[str, Lesson]
) -> ChatInjection:
    # One that a newer lesson qualifies must not go without that one.
    alone = (name for name in matches if all(newer.id in matches for newer in later_lessons(name, reader)))
    found = [rows[name] for name in alone if name in rows and rows[name].always and reader.may_get(rows[name])]
    room = Room(request.window, chat)
    candidates = choose_lessons(found, matches, reader, tokens=room.for_matches(0))
    lessons = oldest_first(one.lesson for one in candidates if one.used)
    at_end = room.loses_start_of_turn(text_tokens(render_block(lessons, ())))
    text = render_block(lessons, (), after_request=at_end)
    model, domain = request.model, domain_of(request.prompt, request.previous)
    return ChatInjection(
        Injection(request.id, text, tuple(lessons), (), tuple(candidates), model, domain),
        {len(chat.turns) - 1: text} if text and not at_end else {},
        Reply(request.id, request.actor.account, model, domain, request.chat_id, reader.now, matches_given(candidates)),
        None,  # So the next turn takes this one for unseen, and matches it too.
        "off",
        closing=text if at_end else "",
    )


def inject_always_lessons(
    context: Context, index: LessonIndex, chats: Sequence[tuple[InjectionRequest, Chat]]
) -> list[ChatInjection]:
    """The index may be behind and there is no time to catch up, so the links to newer lessons come from the store."""
    matches = [{match.lesson_id: match for match in always_matches(index, request.actor)} for request, _ in chats]
    with context.reading() as tx:
        mutes = mutes_by_user(tx.connection, [request.actor.person for request, _ in chats if request.actor.person])
        found = index.lessons(tx.connection, list(set().union(*matches)))
        rows = {one.id: one for one in with_evidence(tx.connection, tx.settings, tx.now, list(found.values()))}
        successors, settings = active_successors(tx.connection, list(rows)), tx.settings

    def linked_to(lesson_id: str) -> Sequence[Lesson]:
        return successors.get(lesson_id, ())

    chosen = []
    for (request, chat), own in zip(chats, matches, strict=True):
        models, muted = (request.model, request.base_model), mutes.get(request.actor.person or "", ())
        reader = Reader(request.actor, models, muted, settings, False, tx.now, request.projects, linked_to)
        chosen.append(_always_only(request, chat, reader, own, rows))
    return chosen
