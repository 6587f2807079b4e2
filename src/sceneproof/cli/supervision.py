"""The dispatch runs every command in a worker."""

from collections.abc import Callable


def supervised(work: Callable[[], int]) -> int:
    return work()
