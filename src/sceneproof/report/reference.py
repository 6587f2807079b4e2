"""A check's reference in Markdown, from its class."""

import inspect
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sceneproof.basics import wording
from sceneproof.checks import parameters
from sceneproof.checks.base import Check, StageCheck

# Each of these types is known by the validator that it starts with.
MARKED = [
    (get_args(alias)[1], name)
    for alias, name in (
        (parameters.Coordinate, "length"),
        (parameters.Angle, "angle"),
        (parameters.Time, "time"),
        (parameters.Speed, "speed"),
        (parameters.Volume, "volume"),
        (parameters.Selector, "selection"),
    )
]
PLAIN = {str: "text", int: "whole number", float: "number", bool: "true or false", Path: "file"}
SPELLINGS = {"length": wording.length, "angle": wording.degrees, "time": wording.seconds}


def type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return next((n for mark, n in MARKED if mark in arguments[1:]), type_name(arguments[0]))
    if origin in (Union, UnionType):
        return " or ".join(type_name(each) for each in arguments if each is not NoneType)
    if origin is Literal:
        return wording.listing([f"`{each}`" for each in arguments], most=12, joiner="or")
    if origin is list or (origin is tuple and arguments[-1] is ...):
        return f"[{type_name(arguments[0])}, …]"
    if origin is tuple:
        names = [type_name(each) for each in arguments]
        return "[x, y, z]" if names == ["length"] * 3 else f"[{', '.join(names)}]"
    if origin is dict:
        return f"{{{type_name(arguments[0])}: {type_name(arguments[1])}}}"
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return f"{{{', '.join(f.alias or name for name, f in annotation.model_fields.items())}}}"
    return PLAIN.get(annotation, "value")


def default_of(field: FieldInfo, kind: str) -> str:
    if field.is_required():
        return "*required*"
    value = field.get_default(call_default_factory=True)
    if value in (None, [], {}, ()):
        return ""
    if kind in SPELLINGS:
        return SPELLINGS[kind](value)
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def table(*rows: tuple[str, ...]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) + "\n"


def parameter_table(fields: Mapping[str, FieldInfo]) -> str:
    rows = []
    for name, field in sorted(fields.items(), key=lambda item: not item[1].is_required()):
        kind = type_name(field.rebuild_annotation())
        default = default_of(field, kind)
        rows.append((f"`{field.alias or name}`", kind, default, field.description or ""))
    return table(("Parameter", "Type", "Default", "Meaning"), *rows)


def mark(check: type[Check]) -> str:
    return " ⏱" if check.continuous else ""


def section(check: type[Check]) -> Iterator[str]:
    yield f"## {check.kind}\n"
    first, gap, details = (inspect.getdoc(check) or "").partition("\n\n")
    yield f"{first}{mark(check)}{gap}{details}\n"
    selects = not issubclass(check, StageCheck)
    shared = Check.model_fields if selects else {}
    own = {
        name: field
        for name, field in check.model_fields.items()
        if name not in shared or field.description != shared[name].description
    }
    if own:
        yield parameter_table(own)
    facts = [] if selects else ["It takes no `select`."]
    if check.needs_baseline:
        facts.append("It needs `--baseline`.")
    if check.measures:
        facts.append(f"`measured`{f' ({check.unit})' if check.unit else ''}: {check.measures}.")
    if facts:
        yield " ".join(facts) + "\n"
    if check.example:
        yield f"```yaml\n{example(check)}\n```\n"


def summary(check: type[Check]) -> str:
    return " ".join((inspect.getdoc(check) or "").partition("\n\n")[0].split())


def example(check: type[Check]) -> str:
    """A line for a contract's `requirements`."""
    return f"- {{id: a, check: {check.kind}, {check.example}}}"
