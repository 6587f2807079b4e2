"""What the checks of attributes share: values as a contract writes them, and a prim's own."""

from __future__ import annotations

import json
import math
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any, TypeAlias

from pxr import Gf, Sdf
from pydantic import BeforeValidator, WithJsonSchema

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed
from sceneproof.checks.parameters import Padded, Text
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.selection import Subject

Plain: TypeAlias = "bool | int | float | str | tuple[Plain, ...] | None"
_FLOAT_ROUNDING = 2.5e-7
"""Relative. A float attribute does not hold 0.9 exactly."""
_INNER_SHARES = (0.381966, 0.707107)
"""Where to sample between two keys so that an interpolated value is no round number."""


class PrimCheck(Check):
    """A check of one attribute of each subject, which needs no geometry."""

    continuous, reads = True, "prims"

    name: Text
    """The attribute, with its namespace."""


def plain(value: Any) -> Plain:
    """A USD value as plain Python."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Sdf.AssetPath):
        return str(value.path)
    if isinstance(value, Sdf.TimeCode):
        return float(value)
    if isinstance(value, Gf.Quatd | Gf.Quatf | Gf.Quath):
        return (value.GetReal(), *value.GetImaginary())
    try:
        return tuple(plain(each) for each in value)
    except TypeError:
        return str(value)


def _written(value: Any) -> Plain:
    if isinstance(value, list):
        return tuple(_written(each) for each in value)
    if not isinstance(value, bool | int | float | str):
        raise ValueError("must be text, a number, true, false or a list of them")
    return str(value) if isinstance(value, Padded) else value


Value = Annotated[
    Any,
    BeforeValidator(_written),
    WithJsonSchema({"type": ["string", "number", "boolean", "array"]}),
]


def same(value: Plain, wanted: Plain) -> bool:
    if value is None or wanted is None:
        return False
    if isinstance(value, tuple) or isinstance(wanted, tuple):
        if not (isinstance(value, tuple) and isinstance(wanted, tuple)):
            return False
        return len(value) == len(wanted) and all(map(same, value, wanted))
    if isinstance(value, str) or isinstance(wanted, str):
        # YAML reads the tag 101 as a number, and JSON can give a map only text keys.
        return text_of(value) == text_of(wanted)
    if float(value).is_integer() and float(wanted).is_integer():
        return value == wanted
    return math.isclose(value, wanted, rel_tol=_FLOAT_ROUNDING, abs_tol=NEGLIGIBLE_SHARE)


def text_of(value: Plain) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # A serial number that is stored as a double keeps all its digits.
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.7g}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    # macOS saves an accent as a character of its own.
    return unicodedata.normalize("NFC", str(value))


def shown(value: Plain) -> str:
    """The value as a message quotes it."""
    if value is None:
        return "no value"
    text = text_of(value)
    text = text if len(text) <= 80 else f"{text[:80]}…"
    return json.dumps(text, ensure_ascii=False) if isinstance(value, str) else text


def any_of(values: Iterable[Plain]) -> str:
    return wording.listing([shown(value) for value in values], most=6, joiner="or")


def signal_of(subject: Subject, name: str, job: Job) -> Signal | None:
    """None if the prim has no such attribute, or it has no value."""
    attribute = subject.prim.GetAttribute(name)
    if not attribute or not attribute.HasValue():
        return None
    signal = Signal(attribute, job.scene.clock)
    job.saw_keys(signal.keys)
    return signal


def inner_times(span: Span) -> list[float]:
    return [span.start + share * (span.end - span.start) for share in _INNER_SHARES]


def lacks(subject: Subject, name: str) -> str:
    """The message for a subject that lacks the attribute."""
    if subject.prim.GetAttribute(name):
        return f"has no value for {name}"
    authored = subject.prim.GetAuthoredPropertyNames()
    near = wording.closest(name, authored) or [n for n in authored if n.endswith(f":{name}")]
    return f"has no attribute {name}" + (f"; the nearest is {near[0]}" if near else "")


def no_attribute(subject: Subject, name: str) -> Measurement:
    return failed(subject.path, "no-attribute", lacks(subject, name))
