"""Writes docs/checks.md and docs/schemas/ from the code. Run it after changing a check."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args

from pydantic import Field, create_model

from sceneproof.acceptance.contract import OPEN_KINDS, Front, Heading
from sceneproof.acceptance.declared import Declarations, Item
from sceneproof.acceptance.result import Result
from sceneproof.checks.base import SubjectCheck
from sceneproof.checks.registry import CHECKS, RULES
from sceneproof.report.reference import mark, parameter_table, section, summary, table

DOCS = Path(__file__).parent.parent / "docs"
DIALECT = "https://json-schema.org/draft/2020-12/schema"

INTRODUCTION = """\
<!-- Written by scripts/generate_reference.py from the checks' docstrings. Edit those. -->

# Checks

What a requirement's `check` can be. [The contract](contract.md) explains quantities, selections and
time. A check marked ⏱ covers the stage's whole range by default, between the samples too. The
others that have a `select` measure at time 0.
"""


def reference() -> Iterator[str]:
    yield INTRODUCTION
    yield table(
        ("Check", "Holds when"),
        *((f"[`{kind}`](#{kind}){mark(check)}", summary(check)) for kind, check in CHECKS.items()),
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
