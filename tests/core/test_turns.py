"""The chats of a burst work a few at a time."""

import time

import pytest

from lessonbook.openwebui.turns import OutOfTimeError, Turns


def test_a_chat_gets_a_place_only_while_another_waits_for_its_embedder():
    turns = Turns()

    def chat(seconds):
        return turns.of_chat(1.5, time.monotonic() + seconds)

    first = chat(60)
    with first, chat(60):
        with pytest.raises(OutOfTimeError, match="1500"), chat(0.01):
            pass
        with first.set_aside(), chat(60):
            pass
        with pytest.raises(OutOfTimeError), chat(0.01):
            pass
    with pytest.raises(OutOfTimeError), chat(-1):  # Its answer would come too late, though there is a place.
        pass
    with chat(60), chat(60):
        pass
