"""Progress reports from a long run."""

import threading
from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done now, the steps finished and the steps in all."""

compiling = threading.Event()
"""Set while a kernel is compiled that will be kept for later runs."""


def silent(doing: str, done: int, total: int) -> None:
    """Report nothing."""
