"""Writes docs/checks.md and docs/schemas/ from the code. Run it after changing a check."""

from collections.abc import Iterator
from pathlib import Path

from sceneproof.acceptance.contract import Heading
from sceneproof.checks.base import Check
from sceneproof.checks.registry import CHECKS, RULES
from sceneproof.report.reference import mark, parameter_table, section, summary, table
from sceneproof.workflows import schemas

DOCS = Path(__file__).parent.parent / "docs"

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
    yield parameter_table(Check.model_fields)
    for check in CHECKS.values():
        yield from section(check)
    yield "## Rules that need no contract\n"
    yield table(
        ("Rule", "Default", "Holds when"),
        *((f"`{rule.id}`", rule.severity, rule.says) for rule in RULES.values()),
    )


def generated() -> dict[Path, str]:
    """Each file with the text that it should hold."""
    files = {DOCS / "checks.md": "\n".join(reference())}
    for name in schemas.NAMES:
        files[DOCS / "schemas" / f"{name}.schema.json"] = schemas.schema_text(name, CHECKS) + "\n"
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
