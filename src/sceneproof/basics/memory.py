"""Python's cycle collector, which walks every object many times while a large scene is read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = (200_000, 50, 100)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    usual = gc.get_threshold()
    if usual == _SELDOM or not usual[0]:
        yield
        return
    gc.set_threshold(*_SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def abandon(thing: object) -> None:
    """Never free it. The system takes a process's memory back far sooner than Python would."""
    cycle: list[object] = [thing]
    cycle.append(cycle)
    gc.freeze()
