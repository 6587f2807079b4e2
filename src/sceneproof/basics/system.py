"""This process's memory and cores."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = (200_000, 50, 100)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Python's cycle collector would walk every object many times while a large scene is read."""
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
    """Never free it. At exit, the system reclaims memory far faster than Python would."""
    cycle: list[object] = [thing]
    cycle.append(cycle)
    gc.freeze()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
