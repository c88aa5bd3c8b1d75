"""Putting the block into a request changes one user message, loses nothing, and can be repeated."""

import copy

from hypothesis import given
from hypothesis import strategies as st

from lessonbook.matching.messages import chat_in, message_text, prompt_and_previous, turn_in, user_positions, with_block
from lessonbook.matching.small_talk import MAX_EARLIER_TURNS

BLOCK = "<lessons>\n- Invoices are in EUR.\n</lessons>"

texts = st.text(max_size=300).filter(lambda text: BLOCK not in text)
parts = st.one_of(
    st.fixed_dictionaries({"type": st.just("text"), "text": texts}),
    st.fixed_dictionaries({"type": st.just("image_url"), "image_url": st.fixed_dictionaries({"url": texts})}),
    st.sampled_from([None, 7, "loose", {}, {"type": "text"}, {"type": "text", "text": None}]),
)
contents = st.one_of(texts, st.none(), st.lists(parts, max_size=4))


def messages_by(*roles):
    return st.fixed_dictionaries({"role": st.sampled_from(roles)}, optional={"content": contents, "name": texts})


others = st.lists(messages_by("system", "assistant", "tool"), max_size=3)
chats = st.builds(
    lambda before, asked, after: [*before, asked, *after],
    st.lists(messages_by("system", "user", "assistant", "tool"), max_size=9),
    messages_by("user"),
    others,
)


def latest_turn(messages):
    return turn_in(chat_in(messages).turns, len(user_positions(messages)) - 1)


def all_but_words(message):
    content = message.get("content")
    kept = [part for part in content if not message_text({"content": [part]})] if isinstance(content, list) else []
    return [part for part in kept if part != {"type": "text", "text": ""}], {**message, "content": None}


@given(chats)
def test_only_the_latest_user_message_changes_and_it_keeps_all_that_it_had(messages):
    original, at = copy.deepcopy(messages), user_positions(messages)[-1]
    changed = with_block(messages, latest_turn(messages), BLOCK)
    assert messages == original
    assert changed[:at] + changed[at + 1 :] == original[:at] + original[at + 1 :]
    assert message_text(changed[at]) in (BLOCK, f"{BLOCK}\n\n{message_text(original[at])}")
    assert message_text(changed[at]).endswith(message_text(original[at]))
    assert all_but_words(changed[at]) == all_but_words(original[at])


@given(chats, others)
def test_a_tool_loop_gets_the_block_once(messages, later):
    turn = latest_turn(messages)
    longer = with_block(messages, turn, BLOCK) + later
    assert with_block(longer, turn, BLOCK) == longer


@given(chats, texts, texts, st.lists(messages_by("user", "assistant", "tool"), max_size=3))
def test_the_turn_is_found_after_the_host_wraps_it_and_adds_messages(messages, before, after, later):
    turn, at = latest_turn(messages), user_positions(messages)[-1]
    wrapped = {"role": "user", "content": before + message_text(messages[at]) + after}
    changed = with_block([*messages[:at], wrapped, *later], turn, BLOCK)
    assert [number for number, message in enumerate(changed) if BLOCK in message_text(message)] == [at]


@given(chats)
def test_the_prompt_is_read_from_the_users_messages_alone(messages):
    prompt, previous = prompt_and_previous(messages)
    said = [message_text(messages[at]).strip() for at in user_positions(messages)]
    assert prompt == said[-1]
    assert previous == [text for text in said[-MAX_EARLIER_TURNS - 1 : -1] if text]
