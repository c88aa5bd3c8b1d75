"""The chats of a burst work a few at a time, and their clock does not count the time that the host is behind."""

import asyncio
import threading
import time

import pytest

from lessonbook.openwebui.attempt import Attempt, OutOfTimeError
from lessonbook.openwebui.chat_clock import ChatClock
from lessonbook.openwebui.turns import Turns
from tests.production.support import eventually


def test_a_chat_that_is_back_from_the_embedder_goes_before_new_ones():
    turns, order = Turns(), []
    answered, first_done, second_done = (threading.Event() for _ in range(3))

    def embedding():
        with turns.set_aside():
            answered.wait(30)
        order.append("back")

    back = turns.submit(embedding)
    working = [turns.submit(lambda done=done: done.wait(30)) for done in (first_done, second_done)]
    eventually(lambda: all(one.running() for one in working))
    new, given_up = (turns.submit(lambda name=name: order.append(name)) for name in ("new", "given up"))
    answered.set()
    eventually(lambda: turns._returning)
    assert (order, given_up.cancel()) == ([], True)

    first_done.set()
    new.result(30), back.result(30)
    second_done.set()
    assert order == ["back", "new"]


def test_stuck_work_that_is_given_up_leaves_its_place_once():
    turns, freed, held = Turns(), threading.Event(), threading.Event()
    stuck = [turns.submit(lambda: freed.wait(30)) for _ in range(2)]
    eventually(lambda: all(one.running() for one in stuck))
    *working, waiting = (turns.submit(lambda: held.wait(30)) for _ in range(3))

    for one in stuck:
        turns.give_up(one)
    eventually(lambda: all(one.running() for one in working))
    freed.set()

    assert [one.result(30) for one in stuck] == [True, True]
    time.sleep(0.05)
    assert waiting.cancel()
    held.set()


def test_work_that_fails_gives_up_its_place():
    turns = Turns()

    def fail():
        with turns.set_aside():
            raise ValueError("No answer.")

    assert [type(turns.submit(fail).exception(30)) for _ in range(5)] == [ValueError] * 5


def test_time_in_which_the_event_loop_is_behind_is_not_counted():
    clock = ChatClock()

    async def chat():
        with clock.timing_chat():
            async with clock.timeout(0.2):
                time.sleep(0.3)  # noqa: ASYNC251
                await asyncio.sleep(0.001)
            with pytest.raises(TimeoutError):
                async with clock.timeout(0.05):
                    await asyncio.sleep(30)

    asyncio.run(chat())
    idle = clock.now()
    time.sleep(0.1)
    assert clock.now() - idle >= 0.1  # Or a thread that waits by it would never end.


def test_the_hosts_database_has_a_budget_of_its_own():
    attempt = Attempt(ChatClock(), 0.5)

    async def ask(seconds):
        async with attempt.asking_host():
            await asyncio.sleep(seconds)

    with pytest.raises(OutOfTimeError, match=r"Open WebUI's own database took over time_budget_ms \(500\)"):
        asyncio.run(ask(30))
    assert time.monotonic() - attempt.arrived - attempt.spent() > 0.4
