"""The contract: its format, and reading it together with the contracts that it includes."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field, StrictBool, model_validator

from sceneproof.acceptance.declared import DeclaredItem, Policy, matches, read_items
from sceneproof.acceptance.documents import (
    Document,
    Place,
    PythonDocument,
    require_format,
    validate,
)
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest
from sceneproof.basics.statuses import Severity
from sceneproof.checks.base import Check
from sceneproof.checks.packs import find_check
from sceneproof.checks.parameters import (
    REPEATING,
    Length,
    Number,
    Selector,
    Text,
    Time,
    Viewpoint,
    Whole,
    Written,
    has_reference,
)
from sceneproof.checks.registry import RULES
from sceneproof.scene.conversion import Convention

CAPTURE_BUDGET = 32
_FINEST_FACETS, _COARSEST_FACETS = 1e-6, 0.01
_IfcExtra = Literal["spaces", "openings"]
_SIDES = range(64, 4097)
_STRICTEST_LAST = (Severity.SKIP, Severity.ADVISORY, Severity.REQUIRED)
_RESERVED = ("delivery.", "suspect.", "declared.")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _one_or_more(item: Any) -> BeforeValidator:
    return BeforeValidator(_as_list, json_schema_input_type=item | list[item])


def _pixels(value: Any) -> Any:
    found = isinstance(value, str) and re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", value)
    sides = [int(side) for side in found.groups()] if found else value
    if not (isinstance(sides, list) and len(sides) == 2 and all(x in _SIDES for x in sides)):
        raise ValueError(f"must be pixels, like [1280, 720], from {_SIDES[0]} to {_SIDES[-1]}")
    return sides


class View(Written):
    of: Selector | None = None
    """What to show."""
    from_: Annotated[list[Viewpoint], Field(min_length=1), _one_or_more(Viewpoint)] = Field(
        ["iso"], alias="from"
    )
    """front, rear, left, right, top, bottom, iso or a camera's path, or a list of them."""


class ViewAtTime(NamedTuple):
    of: str | None
    view: str
    at: float


class Ask(Written):
    """A question for review."""

    ask: Text
    """The question."""
    view: Annotated[list[View], Field(min_length=1), _one_or_more(View)] | None = None
    """The picture that would answer it, or a list of them."""
    at: Annotated[list[Time], Field(min_length=1), _one_or_more(Time)] | None = None
    """The moment of those pictures, or a list of moments."""
    size: Annotated[
        tuple[int, int], BeforeValidator(_pixels, json_schema_input_type=tuple[int, int] | str)
    ] = (1280, 720)
    """Their width and height in pixels."""
    min_visible: Annotated[Number, Field(ge=0, le=1)] = 0.25
    """The share of the target that a picture must show."""

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        if "min_visible" in self.model_fields_set and all(x.of is None for x in self.shots):
            raise ValueError("`min_visible` has no effect unless a `view` has `of`")
        return self

    @property
    def shots(self) -> list[ViewAtTime]:
        """Each view at each moment."""
        every = (
            ViewAtTime(view.of, side, round(time, 9) + 0.0)
            for view in self.view or [View.model_validate({})]
            for side in view.from_
            for time in self.at or [0.0]
        )
        return list(dict.fromkeys(every))


class Evidence(Written):
    """A request for evidence."""

    evidence: Text
    """What is to be supplied."""


class Gap(Written):
    """Something that was agreed and that nothing can check."""

    gap: Text
    """What is left unchecked."""


class Heading(Written):
    """What every requirement may carry."""

    id: Text
    """Its name in results. A later run finds it again by this."""
    says: Text | None = None
    """The owner's sentence, shown in place of the generated one."""
    source: Text | None = None
    """Where it comes from, such as a clause of the brief."""
    severity: Literal["required", "advisory"] = "required"
    """Only required rows count in the verdict."""


class ConversionOptions(Written):
    unit: Annotated[Length, Field(gt=0)] | None = None
    """The length of one unit, such as `1 mm`. For glTF, OBJ and STL."""
    up: Literal["Y", "Z", "y", "z"] | None = None
    """The up axis. For those and STEP."""
    tessellation: Annotated[Length, Field(ge=_FINEST_FACETS, le=_COARSEST_FACETS)] | None = None
    """How far facets may lie from a curved surface: 0.25 mm for IFC and 0.1 mm for STEP."""
    include: Annotated[list[_IfcExtra], Field(min_length=1), _one_or_more(_IfcExtra)] | None = None
    """What an IFC model is otherwise read without."""


class ContractHeader(Written):
    """A contract's top level."""

    sceneproof: Literal[1]
    """The format version."""
    intended_use: Text | None = None
    """What the scene is for."""
    proposed: StrictBool = False
    """Nobody has approved it yet, so it cannot give ACCEPT."""
    include: Annotated[list[Text], _one_or_more(Text)] | None = None
    """Shared contracts, relative to this one, whose requirements and rules hold too."""
    rules: dict[str, Literal["required", "advisory", "skip"]] | None = None
    """Severities for the rules that need no contract."""
    capture_budget: Whole = CAPTURE_BUDGET
    """The most pictures that its questions may ask for."""
    policy: Policy | None = None
    """How declared items are treated, and what a model's opinion may close."""
    declared: list[Any] | None = None
    """Choices of the producer's that are already known."""
    conversion: ConversionOptions | None = None
    """How to read a delivery that is not USD."""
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
        """The parameters that decide its outcome, without its wording or its units.

        Approvals and results hold hashes of this, so it must not change for a stored contract.
        """
        parameters = self.body.model_dump(mode="json", exclude_defaults=True)
        if isinstance(self.body, Check):
            parameters |= {"check": self.body.kind, "check version": self.body.version}
        elif isinstance(self.body, Ask):
            parameters |= {"view": sorted(map(json.dumps, self.body.shots)), "at": None}
        return parameters | {"severity": self.heading.severity}


@dataclass(frozen=True)
class Contract:
    name: str
    intended_use: str | None
    proposed: bool
    rules: dict[str, Severity]
    clauses: list[Clause]
    capture_budget: int = CAPTURE_BUDGET
    policy: Policy = field(default_factory=Policy)
    declared: list[DeclaredItem] = field(default_factory=list)
    documents: tuple[Path, ...] = ()
    """Its own file, then those that it includes."""
    conversion: Convention | None = None

    @property
    def files(self) -> list[Path]:
        """Its documents, then every file that their requirements name."""
        named = (file for clause in self.clauses for file in _paths_in(clause.body))
        return [*dict.fromkeys((*self.documents, *named))]


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel | list | tuple):
        for each in value:
            yield from _paths_in(each)


def fingerprint(meaning: Any) -> str:
    """A hash of JSON data, whatever the order of its keys."""
    return digest(json.dumps(meaning, sort_keys=True).encode())


def read_contract(source: Path | Mapping[str, Any] | Document) -> Contract:
    """Raises InputError, with the line or the key, for anything that is not exactly understood."""
    if isinstance(source, Path):
        return _read(Document(source), (source,), {})
    document = source if isinstance(source, Document) else PythonDocument(source, "contract")
    return _read(document, (), {})


def _read(document: Document, chain: tuple[Path, ...], done: dict[Path, Contract]) -> Contract:
    """`chain` is the files that led here, ending in the document's own if it has one."""
    data = document.data
    if not isinstance(data, dict):
        raise document.error((), "a contract is a map that starts with `sceneproof: 1`")
    misspelt = wording.closest("sceneproof", map(str, data.keys() - {"sceneproof"}))
    if data.get("sceneproof") is None and not misspelt:
        raise document.error((), "the format version is missing. Start with `sceneproof: 1`")
    require_format(document, "contracts")
    header = validate(ContractHeader, data, document, ())
    for rule in (header.rules or {}).keys() - RULES.keys():
        hint = wording.suggestion(rule, RULES)
        raise document.error(("rules", rule), f'no rule named "{rule}". {hint}')
    shared = [*_included(header, document, chain, done)]
    clauses = _clauses(header, shared, document)
    policy = header.policy or Policy()
    _require_closable(policy, clauses, document)
    return Contract(
        document.name,
        header.intended_use,
        header.proposed or any(each.proposed for each in shared),
        _rules(header, shared),
        clauses,
        header.capture_budget,
        policy,
        read_items(header.declared or [], document, ("declared",)),
        (*chain[-1:], *dict.fromkeys(file for each in shared for file in each.documents)),
        _convention(header, shared, document),
    )


def _clauses(header: ContractHeader, shared: list[Contract], document: Document) -> list[Clause]:
    """The included contracts' requirements, then this one's own."""
    clauses: dict[str, Clause] = {}
    for clause in (clause for each in shared for clause in each.clauses):
        if clauses.setdefault(name := clause.heading.id, clause) is not clause:
            raise document.error(("include",), f'two included contracts have the id "{name}"')
    inherited = {*clauses}
    for index, written in enumerate(header.requirements or ()):
        place = ("requirements", index)
        clause = _read_clause(written, document, place)
        name = clause.heading.id
        if name in clauses:
            who = "an included requirement has" if name in inherited else "two requirements have"
            raise document.error((*place, "id"), f'{who} the id "{name}". Rename one')
        if name.startswith(_RESERVED):
            message = f'ids like "{name}" are kept for rules. Rename it, or set the rule in `rules`'
            raise document.error((*place, "id"), message)
        clauses[name] = clause
    return list(clauses.values())


def _rules(header: ContractHeader, shared: list[Contract]) -> dict[str, Severity]:
    """Its own settings, and for the other rules the strictest that it includes."""
    settings = [setting for each in shared for setting in each.rules.items()]
    rules = dict(sorted(settings, key=lambda setting: _STRICTEST_LAST.index(setting[1])))
    return rules | {rule: Severity(severity) for rule, severity in (header.rules or {}).items()}


def _require_closable(policy: Policy, clauses: list[Clause], document: Document) -> None:
    """Each pattern of the policy must name a row of the kind that it can close."""

    def require(patterns: list[str], kind: str, closer: str, place: Place) -> None:
        names = [each.heading.id for each in clauses if isinstance(each.body, OPEN_KINDS[kind])]
        for pattern in patterns:
            if pattern != "*" and not any(matches(name, pattern) for name in names):
                message = f'no `{kind}` is named "{pattern}", and {closer} closes nothing else'
                hint = f". {wording.suggestion(pattern, names)}" if names else ""
                raise document.error(("policy", *place), message + hint)

    require(policy.judge_may_close, "ask", "a judge", ("judge_may_close",))
    for engine, patterns in policy.engine_may_close.items():
        require(patterns, "evidence", "an engine", ("engine_may_close", engine))


def _convention(
    header: ContractHeader, shared: list[Contract], document: Document
) -> Convention | None:
    if own := header.conversion:
        include = tuple(sorted({*own.include})) if own.include else None
        return Convention(own.unit, own.up and own.up.upper(), own.tessellation, include)
    inherited = {each.conversion for each in shared if each.conversion}
    if len(inherited) > 1:
        raise document.error(("include",), "these differ on `conversion`. State it here")
    return next(iter(inherited), None)


def _included(
    header: ContractHeader, document: Document, chain: tuple[Path, ...], done: dict[Path, Contract]
) -> Iterator[Contract]:
    """A contract that is included twice is read once, so that its ids do not clash."""
    for index, written in enumerate(header.include or ()):
        place, path = ("include", index), document.folder / written.replace("\\", "/")
        if "\0" in written or not os.path.isfile(path):  # noqa: PTH113 - it raises for no name.
            raise document.error(place, f'"{written}" is no file. It is relative to this contract')
        if any(path.samefile(each) for each in chain):
            raise document.error(place, f'"{written}" leads back to this contract. Remove one link')
        if (key := path.resolve()) not in done:
            done[key] = _read(Document(path), (*chain, path), done)
        shared = done[key]
        if shared.capture_budget not in (CAPTURE_BUDGET, header.capture_budget):
            message = f'"{written}" has a `capture_budget`, which is not inherited. State it here'
            raise document.error(place, message)
        if shared.declared or shared.policy != Policy():
            message = f'"{written}" has a policy or declared items, which belong to one job'
            raise document.error(place, f"{message}. Move them to the job's own contract")
        yield shared


def _read_clause(written: Any, document: Document, place: Place) -> Clause:
    forms = ("check", *OPEN_KINDS)
    if not isinstance(written, dict):
        example = "{id: a, check: closed, select: /A}"
        raise document.error(place, f"a requirement is a map, like {example}")
    given = [form for form in forms if form in written]
    if len(given) != 1:
        for key in written if not given else ():
            if near := wording.closest(str(key), forms, cutoff=0.7):
                message = f'no key named "{key}". Did you mean "{near[0]}"?'
                raise document.error((*place, key), message)
        raise document.error(place, "a requirement has exactly one of check, ask, evidence or gap")
    shared = {key: value for key, value in written.items() if key in Heading.model_fields}
    own = {key: value for key, value in written.items() if key not in shared}
    model: type[Check | Ask | Evidence | Gap]
    if given == ["check"]:
        try:
            model = find_check(str(own.pop("check")))
        except InputError as error:
            raise document.error((*place, "check"), str(error)) from error
        if not own.keys().isdisjoint(REPEATING) or has_reference(own):
            from sceneproof.checks.repeated import model_for

            model = model_for(model, own)
    elif "for_each" in own:
        message = "`for_each` is for checks. Name all the matches in the question and in its `view`"
        raise document.error((*place, "for_each"), message, shared.get("id"))
    else:
        model = OPEN_KINDS[given[0]]
    context = {"folder": document.folder, "id": shared.get("id")}
    other_keys = [*Heading.model_fields, *sorted(REPEATING if given == ["check"] else ())]
    body = validate(model, own, document, place, context, other_keys)
    return Clause(validate(Heading, shared, document, place, context), body)
