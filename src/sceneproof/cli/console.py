"""What the commands print besides a result: errors and progress."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sceneproof.basics.progress import Progress

_PATIENCE = 5.0
"""Seconds between lines of progress in a log. A shorter run prints none."""


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def print_error(cause: str) -> None:
    print(f"error: {printable(cause)}", file=sys.stderr)


def print_document(text: str) -> None:
    """JSON is UTF-8, whatever the terminal's encoding."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(f"{text}\n".encode())
    else:
        print(text)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """On standard error: a status line in a terminal, an occasional line in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("starting") as status:
            yield lambda doing, done, total: status.update(Text(_step(doing, done, total)))
        return
    step, finished = "starting", threading.Event()

    def note(doing: str, done: int, total: int) -> None:
        nonlocal step
        step = _step(doing, done, total)

    def log() -> None:
        """In a thread, so that a long step is named while it runs."""
        logged = None
        while not finished.wait(_PATIENCE):
            if step != logged:
                logged = step
                print(logged, file=sys.stderr, flush=True)

    logger = threading.Thread(target=log, daemon=True)
    logger.start()
    try:
        yield note
    finally:
        finished.set()
        logger.join()


def _step(doing: str, done: int, total: int) -> str:
    return printable(f"{doing} ({done + 1} of {total})" if total > 1 else doing)
