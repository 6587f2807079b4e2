"""Runs a command in a worker process, so that a crash or a hang in USD ends in a clear error."""

import signal
import sys
from collections.abc import Callable

from sceneproof.basics.worker import Worker, WorkerFailure

enabled = False
"""Whether this process is the program. A caller of `main` keeps its own streams and signals."""


def run_isolated(command: Callable[[], int | None], repeatable: bool = False) -> int:
    """The command's exit code. It should do its heavy imports itself, so that it can be forked."""
    if not enabled:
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
