"""What the owner agreed to."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool

from sceneproof.acceptance.documents import Document, Place
from sceneproof.acceptance.validation import validate
from sceneproof.basics import wording
from sceneproof.basics.files import digest
from sceneproof.basics.statuses import Severity
from sceneproof.checks.base import Check
from sceneproof.checks.parameters import Selector, Text, Time
from sceneproof.checks.registry import CHECKS, RULES

FORMAT = 1
_DIRECTIONS = ("front", "rear", "left", "right", "top", "bottom", "iso")
_RESERVED = ("delivery.", "suspect.", "declared.")


class _Written(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


def _viewpoint(value: str) -> str:
    if value not in _DIRECTIONS and not value.startswith("/"):
        hint = wording.suggestion(value, _DIRECTIONS)
        raise ValueError(f'must be a direction or a camera\'s path, not "{value}". {hint}')
    return value


class View(_Written):
    of: Selector | None = None
    """What to frame."""
    from_: Annotated[str, AfterValidator(_viewpoint)] = Field("iso", alias="from")
    """front, rear, left, right, top, bottom, iso, or a camera's path."""


class Ask(_Written):
    """A question for review."""

    ask: Text
    """The question."""
    view: View | None = None
    """The picture that would answer it."""
    at: Time | None = None
    """The moment of that picture."""


class Evidence(_Written):
    """A request for evidence."""

    evidence: Text
    """What is to be supplied."""


class Gap(_Written):
    """Something that was agreed and that nothing can check."""

    gap: Text
    """What is left unchecked."""


class Heading(_Written):
    """What every requirement may carry."""

    id: Text
    """Its name in results. A later run finds it again by this."""
    says: Text | None = None
    """The owner's sentence, shown in place of the generated one."""
    source: Text | None = None
    """Where it comes from, such as a clause of the brief."""
    severity: Literal["required", "advisory"] = "required"
    """Only required rows count in the verdict."""


class Front(_Written):
    """A contract's top level."""

    sceneproof: Literal[1]
    """The format version."""
    intended_use: Text | None = None
    """What the scene is for."""
    proposed: StrictBool = False
    """Nobody has approved it yet, so it cannot give ACCEPT."""
    rules: dict[str, Literal["required", "advisory", "skip"]] | None = None
    """Severities for the rules that need no contract."""
    requirements: list[Any] | None = None


OPEN_KINDS: dict[str, type[Ask | Evidence | Gap]] = {"ask": Ask, "evidence": Evidence, "gap": Gap}


@dataclass(frozen=True)
class Clause:
    """One requirement."""

    heading: Heading
    body: Check | Ask | Evidence | Gap

    @property
    def severity(self) -> Severity:
        return Severity(self.heading.severity)

    @property
    def meaning(self) -> dict[str, Any]:
        """All that decides its outcome: not its wording, or the units that it is written in."""
        parameters = self.body.model_dump(mode="json", exclude_defaults=True)
        if isinstance(self.body, Check):
            parameters |= {"check": self.body.kind, "check version": self.body.version}
        return parameters | {"severity": self.heading.severity}


@dataclass(frozen=True)
class Contract:
    name: str
    intended_use: str | None
    proposed: bool
    rules: dict[str, Severity]
    clauses: list[Clause]


def fingerprint(meaning: Any) -> str:
    return digest(json.dumps(meaning, sort_keys=True).encode())


def read_contract(path: Path) -> Contract:
    """Raises InputError, with the line, for anything that is not exactly understood."""
    document = Document(path)
    data = document.data
    if not isinstance(data, dict):
        raise document.error((), "a contract is a map that starts with `sceneproof: 1`")
    version = data.get("sceneproof")
    if version is None and not wording.closest(
        "sceneproof", map(str, data.keys() - {"sceneproof"})
    ):
        raise document.error((), "the format version is missing. Start with `sceneproof: 1`")
    if version is not None and (version != FORMAT or isinstance(version, bool)):
        newer = isinstance(version, int) and version > FORMAT
        fix = "Upgrade Sceneproof" if newer else "Write `sceneproof: 1`"
        message = f"this Sceneproof reads contracts of format {FORMAT}, not {version!r}. {fix}"
        raise document.error(("sceneproof",), message)
    front = validate(Front, data, document, ())
    for rule in (front.rules or {}).keys() - RULES.keys():
        hint = wording.suggestion(rule, RULES)
        raise document.error(("rules", rule), f'no rule named "{rule}". {hint}')
    clauses: dict[str, Clause] = {}
    for index, written in enumerate(front.requirements or ()):
        place = ("requirements", index)
        clause = _read_clause(written, document, place, path.parent)
        name = clause.heading.id
        if name in clauses:
            raise document.error(
                (*place, "id"), f'two requirements have the id "{name}". Rename one'
            )
        if name.startswith(_RESERVED):
            message = f'ids like "{name}" are kept for rules. Rename it, or set the rule in `rules`'
            raise document.error((*place, "id"), message)
        clauses[name] = clause
    rules = {rule: Severity(severity) for rule, severity in (front.rules or {}).items()}
    return Contract(path.name, front.intended_use, front.proposed, rules, list(clauses.values()))


def _read_clause(written: Any, document: Document, place: Place, folder: Path) -> Clause:
    forms = ("check", *OPEN_KINDS)
    if not isinstance(written, dict):
        raise document.error(
            place, "a requirement is a map, like {id: a, check: closed, select: /A}"
        )
    given = [form for form in forms if form in written]
    if len(given) != 1:
        for key in written if not given else ():
            if near := wording.closest(str(key), forms, cutoff=0.7):
                raise document.error(
                    (*place, key), f'no key named "{key}". Did you mean "{near[0]}"?'
                )
        raise document.error(place, "a requirement has exactly one of check, ask, evidence or gap")
    shared = {key: value for key, value in written.items() if key in Heading.model_fields}
    own = {key: value for key, value in written.items() if key not in shared}
    model: type[Check | Ask | Evidence | Gap]
    if given == ["check"]:
        kind = str(own.pop("check"))
        if kind not in CHECKS:
            hint = wording.suggestion(kind, CHECKS)
            raise document.error((*place, "check"), f'no check named "{kind}". {hint}')
        model = CHECKS[kind]
    else:
        model = OPEN_KINDS[given[0]]
    context = {"folder": folder, "id": shared.get("id")}
    body = validate(model, own, document, place, context, Heading.model_fields)
    return Clause(validate(Heading, shared, document, place, context), body)
