"""A command and its terminal: lines, errors, progress, and the worker that stands in for it."""

import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sceneproof.basics.progress import Progress, compiling
from sceneproof.basics.worker import Worker, WorkerFailure

if TYPE_CHECKING:
    from rich.text import Text

_PATIENCE = 5.0
"""Seconds between lines of progress in a log. A shorter run prints none."""
_CONTROLS = re.compile("[\\x7f-\\x9f\\u061c\\u200e\\u200f\\u2028-\\u202e\\u2066-\\u2069]")
"""Control and direction characters, which JSON leaves unescaped and a terminal acts on."""
_COMPILING = "compiling its code, which happens only on first use"
isolating = False
"""Set in the program itself. A caller of `main` keeps its own streams and signals."""


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def print_line(line: str) -> None:
    """Escapes what the terminal cannot encode, so that finished work does not end in an error."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding))


def print_aside(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print_aside(f"note: {note}")


def print_error(cause: str) -> None:
    print_aside(f"error: {cause}")


def print_document(text: str) -> None:
    """JSON is UTF-8, whatever the terminal's encoding."""
    text = _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(f"{text}\n".encode())
    else:
        print(text)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """On standard error: a status line in a terminal, an occasional line in a log."""
    step, finished = _CurrentStep(), threading.Event()
    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True).status(step):
            yield step.note
        return

    def log() -> None:
        """In a thread, so that a long step is named while it runs."""
        logged = None
        while not finished.wait(_PATIENCE):
            if (line := str(step)) != logged:
                logged = line
                print(logged, file=sys.stderr, flush=True)

    logger = threading.Thread(target=log, daemon=True)
    logger.start()
    try:
        yield step.note
    finally:
        finished.set()
        logger.join()


class _CurrentStep:
    """The current step, as text."""

    _doing = "starting"

    def note(self, doing: str, done: int, total: int) -> None:
        self._doing = printable(f"{doing} ({done + 1} of {total})" if total > 1 else doing)

    def __str__(self) -> str:
        return f"{self._doing}: {_COMPILING}" if compiling.is_set() else self._doing

    def __rich__(self) -> "Text":
        from rich.text import Text

        return Text(str(self))


def run_isolated(command: Callable[[], int | None], repeatable: bool = False) -> int:
    """Run a command in a worker, so that a crash or a hang in USD ends in a clear error.

    It should do its heavy imports itself, so that it can be forked.
    """
    if not isolating:
        return command() or 0
    with Worker(foreground=True) as worker:
        earlier = signal.signal(signal.SIGTERM, lambda number, _: worker.send_signal(number))
        try:
            return (worker.run(command) if repeatable else worker.run_once(command)) or 0
        except WorkerFailure as failure:
            if sys.stderr.isatty():  # Clear the worker's status line, which hid the cursor.
                print("\r\x1b[2K\x1b[?25h", end="", file=sys.stderr, flush=True)
            if failure.exit_code == -signal.SIGTERM:  # No crash: end as the worker was told to.
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTERM)
            raise
        finally:
            signal.signal(signal.SIGTERM, earlier)
