"""The command's work runs in a child process, so that a crash in USD still ends in a result."""

import gc
import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sceneproof.basics.errors import InputError

_GRACE_SECONDS = 3.0
"""For a child to stop by itself, once it is interrupted or a step is overdue."""
_IS_CHILD = "SCENEPROOF_SUPERVISED"
_END_WITH_PARENT = 1
"""Linux's PR_SET_PDEATHSIG."""
_ORDINARY_CODES = (0, 1, 2, 3, 4, 130)
_allowed = False


class DiedError(InputError):
    """The child ended without an answer."""


def allow() -> None:
    """Only for a process that is the command and nothing else, since both halves return."""
    global _allowed
    _allowed = True


def owns_process() -> bool:
    return _allowed


def supervised(work: Callable[[], int]) -> int:
    """The exit code of `work`, which should do the heavy imports itself."""
    if not _allowed or os.environ.pop(_IS_CHILD, "") != "":
        return work()
    sys.stdout.flush()
    if not hasattr(os, "fork") or threading.active_count() > 1:
        return _in_new_process()
    gc.freeze()  # A collection would make each process copy what the two share.
    given_up: set[str] = set()
    while True:
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            os.close(reading)
            return _as_child(work, writing, given_up)
        os.close(writing)
        watch = _Watch(child, reading)
        code = watch.wait()
        if watch.answer is not None:
            return watch.answer
        if watch.stuck is None:
            if watch.has_ended and code >= 0:
                return code
            raise _death(code)
        given_up.add(watch.stuck)  # The next child does all the rest.


def _as_child(work: Callable[[], int], pipe: int, given_up: set[str]) -> int:
    import ctypes

    from sceneproof.basics import deadlines

    def tell(*news: object) -> None:
        os.write(pipe, json.dumps(news).encode() + b"\n")

    def interrupt(*_: object) -> None:
        """Once, though Ctrl-C comes from both the terminal and the parent."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt

    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_END_WITH_PARENT, signal.SIGKILL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    deadlines.given_up.update(given_up)
    deadlines.listeners.append(tell)
    try:
        code = work()
        sys.stdout.flush()
    except BaseException:
        tell(None, None)
        raise
    tell(None, code)
    return code


class _Watch:
    def __init__(self, child: int, pipe: int) -> None:
        self._child, self._pipe = child, pipe
        self._due: dict[str, float] = {}
        self.stuck: str | None = None
        """The step that the child was killed in."""
        self.has_ended = False
        self.answer: int | None = None
        """It stands even if the child crashes on its way out."""

    def wait(self) -> int:
        earlier = signal.signal(signal.SIGTERM, self._terminate)
        try:
            self._listen()
        except KeyboardInterrupt:
            self._interrupt()
            raise
        finally:
            signal.signal(signal.SIGTERM, earlier)
            os.close(self._pipe)
        return os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1])

    def _listen(self) -> None:
        unread = b""
        while True:
            # One step can hold up another that runs beside it, so all must be overdue.
            left = max(self._due.values()) - time.monotonic() if self._due else None
            if not select.select([self._pipe], [], [], left and max(left, 0))[0]:
                self.stuck = next(reversed(self._due))
                self._kill()
                return
            if not (heard := os.read(self._pipe, 65536)):
                return
            *lines, unread = (unread + heard).split(b"\n")
            for line in lines:
                self._note(*json.loads(line))

    def _note(self, step: str | None, number: Any) -> None:
        if step is None:
            self.has_ended, self.answer = True, number
        elif number is None:
            self._due.pop(step, None)
        else:
            self._due[step] = time.monotonic() + number + _GRACE_SECONDS

    def _interrupt(self) -> None:
        os.kill(self._child, signal.SIGINT)
        end = time.monotonic() + _GRACE_SECONDS
        with suppress(KeyboardInterrupt):
            while time.monotonic() < end:
                if os.waitpid(self._child, os.WNOHANG)[0]:
                    return
                time.sleep(0.02)
        self._kill()
        os.waitpid(self._child, 0)

    def _terminate(self, number: int, _: object) -> None:
        os.kill(self._child, number)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    def _kill(self) -> None:
        os.kill(self._child, signal.SIGKILL)
        _restore_terminal()


def _in_new_process() -> int:
    """It costs a second start, and cannot stop compiled code that is overdue."""
    import subprocess

    command = [sys.executable, *sys.orig_argv[1:]]
    code = subprocess.call(command, env={**os.environ, _IS_CHILD: "1"})
    if code not in _ORDINARY_CODES:
        raise _death(code)
    return code


def _death(code: int) -> DiedError:
    _restore_terminal()
    how = next((each.name for each in signal.Signals if each == -code), f"exit code {code}")
    if how == "SIGKILL":
        return DiedError(
            "the process that read the scene was killed, perhaps for want of memory. "
            "Give it more memory, or a part of the scene."
        )
    return DiedError(
        f"the process that read the scene crashed with {how}, most likely inside OpenUSD. "
        "Export the scene again; if other USD programs open it, report this."
    )


def _restore_terminal() -> None:
    """The child's status line hid the cursor."""
    if sys.stderr.isatty():
        print("\r\x1b[2K\x1b[?25h", end="", file=sys.stderr, flush=True)
