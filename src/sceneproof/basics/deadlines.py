"""The limit on time. Python code is interrupted here; compiled code only by a supervisor."""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

from sceneproof.basics import limits

Answer = TypeVar("Answer")

given_up: set[str] = set()
"""Steps that an earlier process had to be killed in."""
listeners: list[Callable[[str, float | None], None]] = []
"""Told of each step with its seconds when it starts, and with None when it ends."""


class OvertimeError(Exception):
    """The text reads on from what was stopped."""


class _Interruption(BaseException):
    """No `Exception`, so that the work cannot take it for a fault of its own and go on."""


def in_time(step: str, work: Callable[[], Answer]) -> Answer:
    """Raises `OvertimeError`. It works in any thread, which an alarm signal would not."""
    if step in given_up:
        raise OvertimeError(limits.overtime())
    seconds = min(limits.most("seconds"), threading.TIMEOUT_MAX / 2)
    thread, turn = ctypes.c_ulong(threading.get_ident()), threading.Lock()

    def interrupt() -> None:
        if turn.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Interruption))

    timer = threading.Timer(seconds, interrupt)
    timer.daemon = True
    _tell(step, seconds)
    try:
        try:
            timer.start()
            return work()
        finally:
            timer.cancel()
            if not turn.acquire(blocking=False):
                timer.join()  # So that the interruption lands here, and not in what follows.
                raise _Interruption
    except _Interruption:
        raise OvertimeError(limits.overtime()) from None
    finally:
        _tell(step, None)


def _tell(step: str, seconds: float | None) -> None:
    for listener in listeners:
        listener(step, seconds)
