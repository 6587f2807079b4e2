"""The time limit on a step. Python code is interrupted here; compiled code only by a `Worker`."""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

from sceneproof.basics import limits

Value = TypeVar("Value")

skipped: set[str] = set()
"""Steps in which an earlier worker process hung. They time out at once."""
listeners: list[Callable[[str, float | None], None]] = []
"""Called with a step and its time limit when it starts, and with None when it ends."""


class OvertimeError(Exception):
    """A step ran out of time. The text continues a sentence that starts with the step."""


class _Interruption(BaseException):
    """Not an `Exception`, so that the work cannot catch it by accident."""


def in_time(step: str, work: Callable[[], Value]) -> Value:
    """Run `work`, or raise `OvertimeError`. Unlike an alarm signal, it works in any thread."""
    seconds = min(limits.most("seconds"), threading.TIMEOUT_MAX / 2)
    if step in skipped:
        raise OvertimeError(limits.overtime(seconds))
    thread, first_to_end = ctypes.c_ulong(threading.get_ident()), threading.Lock()

    def interrupt() -> None:
        if first_to_end.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Interruption))

    timer = threading.Timer(seconds, interrupt)
    timer.daemon = True
    _notify(step, seconds)
    try:
        try:
            timer.start()
            return work()
        finally:
            timer.cancel()
            if not first_to_end.acquire(blocking=False):
                timer.join()  # So that the interruption lands here, and not in what follows.
                raise _Interruption
    except _Interruption:
        raise OvertimeError(limits.overtime(seconds)) from None
    finally:
        _notify(step, None)


def _notify(step: str, seconds: float | None) -> None:
    for listener in listeners:
        listener(step, seconds)
