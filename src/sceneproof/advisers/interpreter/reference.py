"""Describes the checks for the interpreter, and lists the numbers that a check holds."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sceneproof.basics.quantities import ANGLE, LENGTH, SPEED, TIME
from sceneproof.checks.base import Check, StageCheck
from sceneproof.checks.registry import CHECKS
from sceneproof.report.reference import MARKED

_DIMENSIONS = {"length": LENGTH.name, "angle": ANGLE.name, "time": TIME.name, "speed": SPEED.name}
_PLAIN = {str: "text", int: "whole number", float: "number", bool: "true|false", Path: "file"}


class ParameterValue(NamedTuple):
    parameter: str
    value: float
    dimension: str | None
    is_default: bool


def reference() -> str:
    shared = {name: f for name, f in Check.model_fields.items() if name != "optional"}
    lines = ["All but those marked (no select) take:", *_parameters(shared)]
    for kind, check in CHECKS.items():
        selects = not issubclass(check, StageCheck)
        marks = " (no select)" * (not selects) + " (needs a baseline scene)" * check.needs_baseline
        marks += " (holds over the whole animation)" * check.continuous
        lines += ["", f"## {kind}{marks}", " ".join((inspect.getdoc(check) or "").split())]
        inherited = Check.model_fields if selects else {}
        lines += _parameters({n: f for n, f in check.model_fields.items() if n not in inherited})
    return "\n".join(lines)


def numbers_of(model: BaseModel) -> Iterator[ParameterValue]:
    """In metres, degrees and seconds."""
    for name, field in type(model).model_fields.items():
        value, parts = getattr(model, name), list(_parts(field.rebuild_annotation()))
        dimension = next((_DIMENSIONS.get(kind) for mark, kind in MARKED if mark in parts), None)
        for leaf in _leaves(value):
            if isinstance(leaf, BaseModel):
                yield from numbers_of(leaf)
            elif isinstance(leaf, int | float) and not isinstance(leaf, bool):
                yield ParameterValue(field.alias or name, leaf, dimension, value == field.default)


def file_parameters(kind: str) -> list[str]:
    fields = CHECKS[kind].model_fields if kind in CHECKS else {}
    return [f.alias or name for name, f in fields.items() if Path in _parts(f.rebuild_annotation())]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _parameters(fields: Mapping[str, FieldInfo]) -> Iterator[str]:
    for name, field in fields.items():
        kind, default = _type(field.rebuild_annotation()), field.default
        kind += ", required" * field.is_required()
        kind += f", default {default}" * isinstance(default, str | float | int)
        yield f"- {field.alias or name} ({kind}): {' '.join((field.description or '').split())}"


def _type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        marked = (kind for mark, kind in MARKED if mark in arguments[1:])
        return next(marked, None) or _type(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(_type(each) for each in arguments if each is not NoneType)
    if origin is Literal:
        return "|".join(map(str, arguments))
    if origin in (list, tuple):
        names = ["..." if each is ... else _type(each) for each in arguments]
        return f"[{', '.join(names)}{', ...' * (origin is list)}]"
    if origin is dict:
        return f"{{{_type(arguments[0])}: {_type(arguments[1])}}}"
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        inner = (f"{f.alias or name}: {_type(f.rebuild_annotation())}" for name, f in fields)
        return f"{{{', '.join(inner)}}}"
    return _PLAIN.get(annotation, "value")
