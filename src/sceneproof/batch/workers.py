"""Processes that run one task at a time, and are replaced when one crashes or hangs.

The local pool and a Dask worker both work through these, so a scene can kill neither.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

_START_SECONDS = 300.0
_GRACE_SECONDS = 5.0
_MOST_TASKS = 2000
"""A process is then replaced, so that nothing that USD keeps can pile up."""
_SERVE = "from sceneproof.workflows.batch.cells import serve; serve()"


@dataclass(frozen=True)
class WorkerFailure:
    """A task gave no answer."""

    cause: str


class Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.tasks, self.overdue = 0, False

    @property
    def alive(self) -> bool:
        return not self.overdue and self._process.poll() is None

    def call(self, function: Callable[[Any], Any], argument: Any, seconds: float) -> Any:
        process, timer = self._process, threading.Timer(seconds, self._expire)
        assert process.stdin and process.stdout
        timer.daemon = True
        timer.start()
        try:
            process.stdin.write(pickle.dumps((function, argument, seconds)))
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            self.close()
            return WorkerFailure(self._ending(seconds))
        finally:
            timer.cancel()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass

    def _expire(self) -> None:
        self.overdue = True
        self.kill()

    def _ending(self, seconds: float) -> str:
        if self.overdue:
            return f"it was stopped after {seconds:g} s. If it needs longer, raise --timeout."
        code = self._process.returncode
        how = next((each.name for each in signal.Signals if each == -code), f"exit code {code}")
        if how == "SIGKILL":
            return "its process was killed, perhaps for want of memory. Try fewer --jobs."
        return f"its process crashed with {how}. Run `sceneproof check` on it, and report that."


class Workers:
    """As many processes as there are threads that call `run` at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._stopped = False

    def run(self, function: Callable[[Any], Any], argument: Any, seconds: float) -> Any:
        """The function's value, or a `WorkerFailure`."""
        fresh = False
        while cell := self._take(fresh):
            used = cell.tasks > 0
            answer = None if used else cell.call(_load, None, _START_SECONDS)
            if answer is None:
                answer = cell.call(function, argument, seconds)
            died = not cell.alive and not cell.overdue
            self._give_back(cell)
            # An earlier scene may have left the process unsound, so only a new one can convict.
            if not (isinstance(answer, WorkerFailure) and died and used):
                return answer
            fresh = True
        return WorkerFailure("the batch was stopped.")

    def release(self) -> None:
        """End the processes that have nothing to do."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for cell in self._busy:
                cell.kill()
        self.release()

    def _take(self, fresh: bool) -> Worker | None:
        with self._lock:
            if self._stopped:
                return None
            cell = self._idle.pop() if self._idle and not fresh else Worker()
            self._busy.add(cell)
            return cell

    def _give_back(self, cell: Worker) -> None:
        cell.tasks += 1
        with self._lock:
            self._busy.remove(cell)
            if cell.alive and cell.tasks < _MOST_TASKS and not self._stopped:
                self._idle.append(cell)
                return
        cell.close()


def _load(_: None) -> None:
    """Apart from the first task, whose time limit is for the scene alone."""
    import_module("sceneproof.workflows.checking")


def serve() -> None:
    """Ends with its input, and so with the process that started it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints must stay out of the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
        while True:
            function, argument, seconds = pickle.load(sys.stdin.buffer)
            # For a hang that outlives the batch. This watchdog needs no interpreter lock.
            faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=nowhere)
            try:
                answer = function(argument)
            except Exception as error:
                answer = WorkerFailure(
                    f"Sceneproof crashed with {type(error).__name__}. "
                    "Run `sceneproof check` on it with SCENEPROOF_DEBUG=1, and report that."
                )
            faulthandler.cancel_dump_traceback_later()
            answers.write(pickle.dumps(answer))
            answers.flush()
    os._exit(0)
