"""A process that answers hooks for a while, so that only the first pays for importing the store's libraries.

The first hook forks it. It listens on a socket in a folder that only this account can enter, and ends when it has been
idle or its socket is removed. Where there is no such process, a hook does the work itself.
"""

import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from lessonbook.claude_code.notes import private_folder, short_hash
from lessonbook.claude_code.request import HookRequest
from lessonbook.errors import LessonbookError, describe_error

IDLE_SECONDS = 900
ANSWER_SECONDS = 4
FIRST_ANSWER_SECONDS = 10
_STUCK_SECONDS = 120
_LOOK_UP_SECONDS = 0.5


def _address(store: str) -> Path:
    """Each store has its own, so that a stuck one holds up no other.

    A process keeps the code and the environment that it began with. So a change to our code, or to the variables with
    which PostgreSQL's client completes a URL, gives a new one.
    """
    folders = os.walk(Path(__file__).parents[1])
    sources = (f"{folder}/{name}" for folder, _, names in folders for name in names if name.endswith(".py"))
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith("PG") and "://" in store)
    name = short_hash(store, variables, sys.prefix, __file__, sorted(map(os.path.getmtime, sources)))
    return private_folder() / f"{name}.socket"


def dismiss_residents() -> None:
    for path in private_folder().glob("*.socket"):
        path.unlink(missing_ok=True)


def _receive(connection: socket.socket) -> Any:
    with connection.makefile("rb") as stream:
        return json.loads(stream.readline() or "null")


def _send(connection: socket.socket, message: object) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def _serve(listener: socket.socket, address: Path) -> None:
    from lessonbook.claude_code.answering import Answerer

    answerer, last_asked = Answerer(), time.monotonic()
    listener.settimeout(_LOOK_UP_SECONDS)
    while address.exists() and time.monotonic() - last_asked < IDLE_SECONDS:
        signal.alarm(_STUCK_SECONDS)
        # Nobody may be asking, or whoever asked may have stopped waiting.
        with suppress(OSError, ValueError), listener.accept()[0] as connection:
            connection.settimeout(ANSWER_SECONDS)
            request, last_asked = _receive(connection), time.monotonic()
            try:
                _send(connection, {"answer": answerer.answer(HookRequest(*request))})
            except Exception as error:
                _send(connection, {"problem": describe_error(error)})


def _detach(*kept: int) -> None:
    """Claude Code waits until a hook's output is closed."""
    os.setsid()
    os.chdir("/")
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
    for descriptor in set(range(3, 256)).difference(kept):
        with suppress(OSError):
            os.close(descriptor)


def _start(address: Path) -> None:
    """Raises OSError if another process is starting or ending, or sockets are forbidden here."""
    import fcntl

    with address.with_suffix(".lock").open("w") as lock, socket.socket(socket.AF_UNIX) as listener:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # The child keeps it.
        address.unlink(missing_ok=True)
        listener.bind(str(address))
        listener.listen()
        if os.fork() == 0:
            try:
                _detach(lock.fileno(), listener.fileno())
                _serve(listener, address)
            finally:
                address.unlink(missing_ok=True)
                os._exit(0)


def _ask(address: Path, request: HookRequest, seconds: float) -> Any:
    """None if nobody has answered."""
    with suppress(FileNotFoundError, ConnectionError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(seconds)
        try:
            connection.connect(str(address))
            _send(connection, request)
            return _receive(connection)
        except TimeoutError:
            raise LessonbookError(f"The store did not answer within {seconds} s.") from None
    return None


def ask_resident(request: HookRequest) -> str:
    reply = None
    if hasattr(os, "fork"):
        with suppress(OSError):
            if (reply := _ask(address := _address(request.store), request, ANSWER_SECONDS)) is None:
                with suppress(BlockingIOError):
                    _start(address)
                reply = _ask(address, request, FIRST_ANSWER_SECONDS)
    if reply is None:
        from lessonbook.claude_code.answering import Answerer

        return Answerer().answer(request)
    if "problem" in reply:
        raise LessonbookError(reply["problem"])
    return str(reply["answer"])
