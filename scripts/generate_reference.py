"""Writes docs/checks.md and docs/schemas/ from the code. Run it after changing a check."""

import inspect
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, Field, create_model
from pydantic.fields import FieldInfo

from sceneproof.acceptance.contract import OPEN_KINDS, Front, Heading
from sceneproof.acceptance.declared import Declarations, Item
from sceneproof.acceptance.result import Result
from sceneproof.basics import wording
from sceneproof.checks import parameters
from sceneproof.checks.base import Check, SubjectCheck
from sceneproof.checks.registry import CHECKS, RULES

DOCS = Path(__file__).parent.parent / "docs"
DIALECT = "https://json-schema.org/draft/2020-12/schema"

# Each of these types is known by the validator that it starts with.
MARKED = [
    (get_args(alias)[1], name)
    for alias, name in (
        (parameters.Coordinate, "length"),
        (parameters.Angle, "angle"),
        (parameters.Time, "time"),
        (parameters.Speed, "speed"),
        (parameters.Selector, "selection"),
    )
]
PLAIN = {str: "text", int: "whole number", float: "number", bool: "true or false", Path: "file"}
SPELLINGS = {"length": wording.length, "angle": wording.degrees, "time": wording.seconds}

INTRODUCTION = """\
<!-- Written by scripts/generate_reference.py from the checks' docstrings. Edit those. -->

# Checks

What a requirement's `check` can be. [The contract](contract.md) explains quantities, selections and
time. A check marked ⏱ covers the stage's whole range by default, between the samples too. The
others that have a `select` measure at time 0.
"""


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
    return " ⏱" if issubclass(check, SubjectCheck) and check.continuous else ""


def section(check: type[Check]) -> Iterator[str]:
    yield f"## {check.kind}\n"
    summary, gap, details = (inspect.getdoc(check) or "").partition("\n\n")
    yield f"{summary}{mark(check)}{gap}{details}\n"
    selects = issubclass(check, SubjectCheck)
    shared = SubjectCheck.model_fields if selects else {}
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


def reference() -> Iterator[str]:
    yield INTRODUCTION
    yield table(
        ("Check", "Holds when"),
        *(
            (f"[`{kind}`](#{kind}){mark(check)}", (inspect.getdoc(check) or "").split("\n\n")[0])
            for kind, check in CHECKS.items()
        ),
    )
    yield "## Shared parameters\n\nOf every requirement:\n"
    yield parameter_table(Heading.model_fields)
    yield "Of every check that has subjects:\n"
    yield parameter_table(SubjectCheck.model_fields)
    for check in CHECKS.values():
        yield from section(check)
    yield "## Rules that need no contract\n"
    yield table(
        ("Rule", "Default", "Holds when"),
        *((f"`{rule.id}`", rule.severity, rule.says) for rule in RULES.values()),
    )


def contract_schema() -> dict[str, Any]:
    # Under aliases, since `says` is also a method of every check.
    heading = {
        f"{name}_": (Annotated[field.annotation, field], Field(field.default, alias=name))
        for name, field in Heading.model_fields.items()
    }
    forms = [
        create_model(name, __base__=body, __doc__=body.__doc__, **heading, **more)
        for name, body, more in (
            *((kind, check, {"check": (Literal[kind], ...)}) for kind, check in CHECKS.items()),
            *((kind, body, {}) for kind, body in OPEN_KINDS.items()),
        )
    ]
    severities = get_args(get_args(Front.model_fields["rules"].annotation)[0])[1]
    contract = create_model(
        "Contract",
        __base__=Front,
        __doc__="A Sceneproof contract.",
        rules=(dict[Literal[*RULES], severities] | None, Front.model_fields["rules"]),
        declared=(list[Item] | None, Front.model_fields["declared"]),
        requirements=(list[Union[*forms]] | None, None),
    )
    return contract.model_json_schema()


def generated() -> dict[Path, str]:
    """Each file with the text that it should hold."""
    schemas = {
        "contract": contract_schema(),
        "declared": create_model(
            "Declared",
            __base__=Declarations,
            __doc__=Declarations.__doc__,
            declared=(list[Item] | None, ...),
        ).model_json_schema(),
        "result": Result.model_json_schema(mode="serialization"),
    }
    files = {DOCS / "checks.md": "\n".join(reference())}
    for name, schema in schemas.items():
        text = json.dumps({"$schema": DIALECT, **schema}, indent=1, ensure_ascii=False)
        files[DOCS / "schemas" / f"{name}.schema.json"] = text + "\n"
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
