"""Runs a task in a second process, so that a crash or a hang in USD cannot take the caller along.

A task is a function of no arguments. It, its value and its errors are pickled, so use a
module-level function or a `functools.partial` of one.
"""

from __future__ import annotations

import ctypes
import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any, Literal, TypeVar

from sceneproof.basics import deadlines, limits
from sceneproof.basics.errors import InputError, internal_error
from sceneproof.basics.progress import Progress, silent

Value = TypeVar("Value")

_GRACE_SECONDS = 3.0
"""How long a process gets to stop by itself, once it is interrupted or a step is overdue."""
_LONGEST_POLL_SECONDS = 3600.0
"""The system's wait overflows on a very long time limit."""
_MAX_TASKS = 2000
"""A process is then replaced, so that nothing that USD caches can pile up."""
_PR_SET_PDEATHSIG = 1
_SERVE = "from sceneproof.basics.worker import _serve; _serve({}, {})"

_caller: Connection | None = None
"""In a worker's process, the connection to the process that started it."""
_sending = threading.Lock()
_launcher = ThreadPoolExecutor(1)
"""On Linux a worker is killed when the thread that started it ends, so one that lasts does it."""


@dataclass(eq=False)
class WorkerFailure(InputError):
    """A worker's process ended, or was stopped, before it answered."""

    kind: Literal["died", "timeout"]
    exit_code: int = 0
    """Of a process that died. A signal is given as its negative number."""
    seconds: float = 0.0
    """The time limit that ran out."""
    step: str | None = None
    """The step of `deadlines.in_time` that ran out, or None if the whole task did."""

    @property
    def was_killed(self) -> bool:
        return self._ending == "SIGKILL"

    @property
    def _ending(self) -> str:
        signals = {-each: each.name for each in signal.Signals}
        return signals.get(self.exit_code, f"exit code {self.exit_code}")

    def __str__(self) -> str:
        if self.step is not None:
            return f"{self.step} {limits.overtime(self.seconds)}"
        if self.kind == "timeout":
            return f"the work on the scene was stopped after {self.seconds:g} s."
        if self.was_killed:
            return (
                "the process that read the scene was killed, perhaps for want of memory. "
                "Give it more memory, or a part of the scene."
            )
        return (
            f"the process that read the scene crashed with {self._ending}, most likely inside "
            "OpenUSD. Export the scene again; if other USD programs open it, report this."
        )


class Worker:
    """Runs one task at a time. Its process starts on first use, and again after a failure.

    A `foreground` worker stands in for the command: it has the standard streams, and is passed
    Ctrl-C. Any other has no input, and prints only to standard error.
    """

    def __init__(self, foreground: bool = False) -> None:
        self._foreground = foreground
        self._process: subprocess.Popen[bytes] | _ForkedProcess | None = None
        self._tasks_done = 0
        self._cancelled = False

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(
        self, task: Callable[[], Value], seconds: float | None = None, progress: Progress = silent
    ) -> Value:
        """Run a task that is safe to repeat. Raises its `InputError`, or `WorkerFailure`.

        If a step hangs in compiled code, the task is run again without that step, so that it costs
        one row and not the result. A crash is blamed on the task only in a new process, since an
        earlier task may have corrupted a used one.
        """
        skipped: set[str] = set()
        while True:
            was_used = self._tasks_done > 0
            try:
                return self._attempt(task, seconds, progress, skipped)
            except WorkerFailure as failure:
                if failure.step is not None:
                    skipped.add(failure.step)
                elif self._cancelled or not (failure.kind == "died" and was_used):
                    raise

    def run_once(self, task: Callable[[], Value], seconds: float | None = None) -> Value:
        """Like `run`, for a task that must not be repeated."""
        return self._attempt(task, seconds, silent, set())

    def send_signal(self, number: int) -> None:
        if process := self._process:
            process.send_signal(number)

    def cancel(self) -> None:
        """From another thread, make the running task and all later ones fail."""
        self._cancelled = True
        if process := self._process:
            process.kill()

    def close(self) -> int:
        """End the process, and give its exit code."""
        process, self._process, self._tasks_done = self._process, None, 0
        if process is None:
            return 0
        process.kill()
        self._connection.close()
        return process.wait()

    def _attempt(
        self, task: Callable[[], Value], seconds: float | None, progress: Progress, skip: set[str]
    ) -> Value:
        request = pickle.dumps((task, seconds, skip))
        if self._process and (self._tasks_done >= _MAX_TASKS or self._connection.poll()):
            self.close()  # An idle process sends nothing, so it is readable only if it has died.
        if self._process is None:
            self._start()
        if self._cancelled:
            self.cancel()
        try:
            self._connection.send_bytes(request)
            value: Value
            value, error = self._await_answer(progress)
        except (EOFError, OSError):  # The latter if it died within a message.
            raise WorkerFailure("died", exit_code=self.close()) from None
        except KeyboardInterrupt:
            self._interrupt()
            raise
        except BaseException:
            self.close()
            raise
        self._tasks_done += 1
        if error is not None:
            raise error
        return value

    def _await_answer(self, progress: Progress) -> tuple[Any, BaseException | None]:
        """The task's value and its error. Raises `WorkerFailure` if a time limit runs out."""
        task_due: list[tuple[float, float, None]] = []
        steps_due: dict[str, tuple[float, float, str]] = {}
        while True:
            # A step can hold up another that runs beside it, so only the last deadline counts.
            pending = [*task_due, *sorted(steps_due.values())[-1:]]
            due, seconds, step = min(pending, default=(float("inf"), 0.0, None))
            if not self._connection.poll(min(due - time.monotonic(), _LONGEST_POLL_SECONDS)):
                if time.monotonic() >= due:
                    raise WorkerFailure("timeout", seconds=seconds, step=step)
                continue
            match self._connection.recv():
                case "answer", value, error:
                    return value, error
                case "progress", doing, done, total:
                    progress(doing, done, total)
                case "timed", limit:
                    task_due.append((time.monotonic() + limit, limit, None))
                case "step", name, None:
                    steps_due.pop(name, None)
                case "step", name, limit:
                    steps_due[name] = time.monotonic() + limit + _GRACE_SECONDS, limit, name

    def _interrupt(self) -> None:
        """A foreground task gets a moment to clean up, unless Ctrl-C is pressed again."""
        if self._foreground:
            self.send_signal(signal.SIGINT)
            due = time.monotonic() + _GRACE_SECONDS
            with suppress(EOFError, OSError, KeyboardInterrupt):
                while self._connection.poll(due - time.monotonic()):
                    if self._connection.recv()[0] == "answer":
                        break
        self.close()

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        arguments = theirs.fileno(), self._foreground
        sys.stdout.flush()
        with theirs:
            if self._foreground and _can_fork():
                gc.freeze()  # A collection would make each process copy what the two share.
                if (pid := os.fork()) == 0:
                    self._connection.close()
                    _serve(*arguments)
                self._process = _ForkedProcess(pid)
            else:
                # Without -P, Python would import from the working folder, which may be a delivery.
                self._process = _launcher.submit(
                    subprocess.Popen,
                    [sys.executable, "-P", "-c", _SERVE.format(*arguments)],
                    stdin=None if self._foreground else subprocess.DEVNULL,
                    stdout=None if self._foreground else 2,
                    pass_fds=[theirs.fileno()],
                ).result()


def report_progress(doing: str, done: int, total: int) -> None:
    """A `Progress` for a task, which reaches the one given to `Worker.run`."""
    _send("progress", doing, done, total)


def in_worker() -> bool:
    return _caller is not None


def _can_fork() -> bool:
    """Forking saves a second start of Python, but is safe only while there are no threads."""
    return hasattr(os, "fork") and threading.active_count() == 1 and "pxr" not in sys.modules


class _ForkedProcess:
    """What `Worker` uses of `subprocess.Popen`."""

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def send_signal(self, number: int) -> None:
        os.kill(self._pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def wait(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])


def _serve(handle: int, foreground: bool) -> None:
    """The main loop of a worker's process. It ends when the caller's end of the pipe closes."""
    global _caller
    try:
        _caller = Connection(handle)
        os.set_inheritable(handle, False)  # Or a program that a task starts would hide a crash.
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A fork inherits the caller's handler.
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, _interrupt_once if foreground else signal.SIG_IGN)
        deadlines.listeners.append(lambda step, seconds: _send("step", step, seconds))
        while True:
            _answer(_caller.recv_bytes())
    finally:
        os._exit(1)  # A forked process must never return into its caller's code.


def _answer(request: bytes) -> None:
    try:
        # This imports the task's module, which does not count against the task's time.
        task, seconds, deadlines.skipped = pickle.loads(request)
        if seconds is not None:
            _send("timed", seconds)
            # Except on Linux, a hang could outlive the caller. This watchdog needs no GIL.
            nowhere = open(os.devnull, "w")  # noqa: PTH123, SIM115 (the watchdog holds it)
            patience = min(seconds + _GRACE_SECONDS, threading.TIMEOUT_MAX / 2)
            faulthandler.dump_traceback_later(patience, exit=True, file=nowhere)
        try:
            value = task()
        finally:
            faulthandler.cancel_dump_traceback_later()
            sys.stdout.flush()
        _send("answer", value, None)
    except (InputError, OSError, KeyboardInterrupt, SystemExit) as error:
        _send("answer", None, error)
    except Exception as error:
        _send("answer", None, internal_error(error))


def _send(*message: object) -> None:
    if _caller is not None:
        with _sending:
            _caller.send(message)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C arrives twice: from the terminal, and from the caller."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt
