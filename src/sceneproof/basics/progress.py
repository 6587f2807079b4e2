"""How a long run says where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done now, the steps finished and the steps in all."""


def silent(doing: str, done: int, total: int) -> None:
    """Report nothing."""
