"""How a prompt gets its lessons. Start here.

A block is the text that goes before a user's words. Each turn of a chat takes three steps:

1. `begin_turn` finds out who will read the reply, how much the model can read, and which blocks earlier turns had.
2. The embedder turns the prompt into vectors. If it fails or is late, words alone will do.
3. `finish_turn` ranks the lessons (`matching/`), and puts the best into a block that fits the window (`turn.py`).

Nothing here writes. The caller puts the blocks into the request, and records what the reply was given.
"""

from dataclasses import replace

from lessonbook.app.context import Context
from lessonbook.app.injection.candidates import MAX_RANKED, InjectionRequest, reader_of
from lessonbook.app.injection.earlier_turns import earlier_turns
from lessonbook.app.injection.embedding import prompt_vectors
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.injection.turn import ChatInjection, ChatTurn, fit_into_window, injection_of
from lessonbook.app.injection.whole_book import MAX_BOOK_LESSONS, WHOLE_BOOK_REASONS, book_reason
from lessonbook.app.injection.windows import window_for
from lessonbook.matching.blocks import turn_keys
from lessonbook.matching.domains import domain_of
from lessonbook.matching.room import Room
from lessonbook.matching.terms import Floats
from lessonbook.records.blocks import Chat


def begin_turn(
    context: Context, index: LessonIndex, request: InjectionRequest, chat: Chat, *, api_client: bool
) -> ChatTurn:
    """Who reads the reply, how much the model can read, and what the earlier turns have left."""
    keys = turn_keys(request.scope, chat.turns)
    # A script's chat has no id, so its first turn decides the holdout for all of it.
    drawn = replace(request, id=keys[0]) if request.id else request
    with context.reading() as tx:
        reader, room = reader_of(tx, index, drawn), Room(window_for(tx, request), chat)
        reason = book_reason(tx, request.base_model or request.model, api_client)
        earlier = earlier_turns(tx, index, reader, request, chat, keys, reason in WHOLE_BOOK_REASONS)
    return ChatTurn(request, index, reader, room, keys, earlier, reason)


def finish_turn(context: Context, turn: ChatTurn, vectors: Floats | None, *, explain: bool = False) -> ChatInjection:
    """Rank the lessons, and fit the best into the window. Without `vectors` they are ranked on words alone."""
    request = turn.request
    ranked, affinities = turn.index.rank(
        request.prompt,
        request.actor,
        attachments=request.attachments,
        earlier=turn.unseen_turns,
        vectors=vectors,
        limit=MAX_BOOK_LESSONS if turn.gets_book else MAX_RANKED,
        floor=0.0 if explain or turn.gets_book else turn.reader.settings.min_relevance,
    )
    domain = request.domain or domain_of(request.prompt, request.previous, affinities)
    turn = replace(turn, ranked=ranked, domain=domain)
    with context.reading() as tx:
        inside, choice = fit_into_window(tx, turn)
    return injection_of(turn, inside, choice, tx.now)


def inject_into_chat(
    context: Context,
    index: LessonIndex,
    request: InjectionRequest,
    chat: Chat,
    *,
    api_client: bool,
    explain: bool = False,
) -> ChatInjection:
    """Reads only. With `explain`, the candidates include those that fell short.

    In Open WebUI the engine takes the same three steps, and awaits the second.
    """
    turn = begin_turn(context, index, request, chat, api_client=api_client)
    vectors = prompt_vectors(context.embedder, turn.texts_to_embed)
    return finish_turn(context, turn, vectors, explain=explain)
