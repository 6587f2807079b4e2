"""Writes docs/checks.md, docs/commands.md and docs/schemas/ from the code."""

import inspect
from collections.abc import Iterator
from pathlib import Path

from cyclopts import App

from sceneproof.acceptance.contract import Ask, ContractHeader, Heading
from sceneproof.checks.base import Check
from sceneproof.checks.references import Reference
from sceneproof.checks.registry import CHECKS, RULES
from sceneproof.checks.repetition import Repetition
from sceneproof.cli.main import app
from sceneproof.report.reference import mark, parameter_table, section, summary, table
from sceneproof.workflows import schemas

DOCS = Path(__file__).parent.parent / "docs"
GENERATED = "<!-- Written by scripts/generate_reference.py from docstrings. Edit those. -->\n"

CHECKS_INTRODUCTION = """\
# Reference: checks, rules and contract keys

[Write a contract](contracts.md) explains selections, units and time. With `simulate`, a check
marked ⏱ covers the whole run, and the others measure its end.
"""
RULES_INTRODUCTION = """\
## Rules that need no contract

These run on every scene. A contract's `rules` makes any of them `required`, `advisory` or `skip`.
"""
# These groups of flags are the same wherever they appear, so each is listed once.
SHARED_GROUPS = ("Limits", "Model", "Sources of assets")


def checks() -> Iterator[str]:
    yield CHECKS_INTRODUCTION
    yield table(
        ("Check", "Holds when"),
        *((f"[`{kind}`](#{kind}){mark(check)}", summary(check)) for kind, check in CHECKS.items()),
    )
    yield "## Contract keys\n\nAt the top level:\n"
    yield parameter_table(ContractHeader.model_fields)
    for owner, model in (
        ("every requirement", Heading),
        ("every check that has subjects", Check),
        ("a check that is [said of each](contracts.md#say-it-of-each)", Repetition),
        ("a value that is taken from the subject", Reference),
        ("a question", Ask),
    ):
        yield f"Of {owner}:\n"
        yield parameter_table(model.model_fields)
    for check in CHECKS.values():
        yield from section(check)
    yield RULES_INTRODUCTION
    for rule in RULES.values():
        yield f"### {rule.id}\n\n{rule.says}. It is {rule.severity} by default.\n"
        yield f"{inspect.getdoc(rule.evaluate)}\n"


def commands() -> Iterator[str]:
    yield "# Reference: commands\n"
    shared: dict[str, list[tuple[str, str]]] = {}
    for name, command in leaves(app):
        groups: dict[str, list[tuple[str, str]]] = {}
        for argument in command.assemble_argument_collection(parse_docstring=True):
            if argument.show:
                group = next((it.name for it in argument.parameter.group), "")
                rows = groups.setdefault(group if group in SHARED_GROUPS else "", [])
                rows.append((f"`{argument.names[0]}`", argument.parameter.help or ""))
        own = groups.pop("", [])
        shared |= groups
        links = [f"[{group.lower()}](#{group.lower().replace(' ', '-')})" for group in groups]
        description = (inspect.getdoc(command.default_command) or "").partition("Parameters\n")[0]
        yield f"## {name}\n\n{description.strip() or command.help}\n"
        if own:
            yield table(("Argument", "Meaning"), *own)
        if links:
            yield f"It also takes the flags for: {', '.join(links)}.\n"
    for group, rows in shared.items():
        yield f"## {group}\n"
        yield table(("Argument", "Meaning"), *rows)


def leaves(parent: App, prefix: str = "") -> Iterator[tuple[str, App]]:
    """Each command that does something, by its whole name."""
    for name in parent:
        if not name.startswith("-"):
            command = parent[name]
            if command.default_command is not None:
                yield prefix + name, command
            yield from leaves(command, f"{prefix}{name} ")


def generated() -> dict[Path, str]:
    """Each file with the text that it should hold."""
    pages = {"checks.md": checks(), "commands.md": commands()}
    files = {DOCS / name: "\n".join([GENERATED, *blocks]) for name, blocks in pages.items()}
    for name in schemas.NAMES:
        files[DOCS / "schemas" / f"{name}.schema.json"] = schemas.schema_text(name, CHECKS) + "\n"
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
