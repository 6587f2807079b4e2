"""The stated limits. Only the caller can change them: no file of a delivery is asked."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError

VARIABLE = "SCENEPROOF_LIMITS"
IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
"""The only decoders that Pillow may try on a user's file."""


class Limit(NamedTuple):
    default: int
    counts: str
    """What is counted, as it follows a number in a message."""


LIMITS = {
    "prims": Limit(2_000_000, "prims"),
    "triangles": Limit(100_000_000, "stored triangles"),
    "instances": Limit(5_000_000, "instanced gprims"),
    "nesting": Limit(500, "levels of nesting"),
    "layers": Limit(200_000, "layers"),
    "unpacked": Limit(20_000_000_000, "bytes when unpacked"),
    "pixels": Limit(300_000_000, "pixels"),
    "aliases": Limit(500_000, "values repeated by aliases"),
    "seconds": Limit(600, "seconds"),
}
_in_force: ContextVar[Mapping[str, float] | None] = ContextVar("limits", default=None)


class PastLimitError(LimitError):
    """The whole call is refused, even where one check met the limit."""


def most(name: str) -> float:
    """The limit in force: the caller's, else the environment's, else the default."""
    return (_in_force.get() or _from_environment(os.environ.get(VARIABLE, "")))[name]


def require(name: str, count: float, subject: str) -> None:
    if count > most(name):
        raise PastLimitError(f"{subject} has over {_described(name)}. {advice(name)}")


def advice(name: str) -> str:
    more = wording.number(most(name) * 10, 15)
    return f"That is the limit `{name}`; to go on, raise it, as with --limit {name}={more}."


def overtime(seconds: float) -> str:
    """Continues a sentence that starts with what was stopped."""
    with applying({"seconds": seconds}):
        return f"was stopped after {_described('seconds')}. {advice('seconds')}"


def parse(settings: Iterable[str]) -> dict[str, float]:
    """From `prims=5000000` and the like."""
    pairs = (setting.partition("=") for setting in settings)
    return _validated({name.strip().lower(): value for name, _, value in pairs})


@contextmanager
def applying(changes: Mapping[str, float]) -> Iterator[None]:
    token = _in_force.set({**{name: most(name) for name in LIMITS}, **_validated(changes)})
    try:
        yield
    finally:
        _in_force.reset(token)


@lru_cache(1)
def _from_environment(variable: str) -> Mapping[str, float]:
    try:
        changes = parse(variable.split())
    except InputError as error:
        raise InputError(f"{VARIABLE}: {error}") from None
    return {name: changes.get(name, limit.default) for name, limit in LIMITS.items()}


def _validated(changes: Mapping[str, float | str]) -> dict[str, float]:
    checked = {}
    for name, given in changes.items():
        if name not in LIMITS:
            raise InputError(f'no limit is named "{name}". {wording.suggestion(name, LIMITS)}')
        try:
            value = float(given.replace(" ", "") if isinstance(given, str) else given)
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not value > 0:
            example = f"{name}={LIMITS[name].default * 2}"
            raise InputError(f'the limit `{name}` needs a number above 0, as in "{example}".')
        checked[name] = value
    return checked


def _described(name: str) -> str:
    return f"{most(name):,.15g} {LIMITS[name].counts}"
