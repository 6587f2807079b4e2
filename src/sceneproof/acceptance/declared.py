"""The producer's declared items, and the owner's policy on them and on what needs a person."""

import io
import json
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool
from ruamel.yaml import YAML

from sceneproof.acceptance.documents import Document, Place, require_format, validate
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.basics.statuses import Severity
from sceneproof.checks.parameters import Selector, Text, Written, lowered

PREFIX = "declared."
_OWNERS_KEYS = (
    "policy", "severity", "needs_person", "judge_may_close", "engine_may_close", "risk", "rules",
)  # fmt: skip


def _filled(value: str) -> str:
    if not value.strip():
        raise ValueError("is empty")
    return value.strip()


def _bare_id(value: str) -> str:
    return _filled(value.strip().removeprefix(PREFIX))


Kind = Annotated[
    Literal["inference", "approximation", "tolerance", "choice"], BeforeValidator(lowered)
]
ItemId = Annotated[Text, AfterValidator(_bare_id)]
Sentence = Annotated[Text, AfterValidator(_filled)]


class DeclaredItem(Written):
    """One choice that the producer made."""

    id: ItemId
    """Its row is `declared.<id>`."""
    says: Sentence
    """What was chosen."""
    kind: Kind = "choice"
    """An inference, an approximation, a chosen tolerance, or another choice."""
    about: Selector | None = None
    """The prims that it concerns."""
    basis: Sentence | None = None
    """Why, or from what."""

    @property
    def row_id(self) -> str:
        return f"{PREFIX}{self.id}"

    @property
    def meaning(self) -> dict[str, Any]:
        """Its fields with whitespace normalised, so that rewrapping the YAML changes no hash."""
        written = self.model_dump(exclude_none=True)
        return {key: " ".join(value.split()) for key, value in written.items()}


class Declarations(Written):
    """A producer's list of its own choices."""

    sceneproof: Literal[1] = 1
    """The format version."""
    declared: list[Any] | None


def read_declared(path: Path) -> list[DeclaredItem]:
    """A map with `declared`, or the bare list. Raises InputError, with the line."""
    document = Document(path)
    data = document.data
    if isinstance(data, list):
        return read_items(data, document, ())
    if not isinstance(data, dict):
        example = "`sceneproof: 1`, then `declared: [{id: a, says: What was chosen}]`"
        raise document.error((), f"a list of declared items is written {example}")
    require_format(document, "declared items")
    _refuse_policy(data, document, ())
    listed = validate(Declarations, data, document, ()).declared
    return read_items(listed or [], document, ("declared",))


def read_items(listed: list[Any], document: Document, place: Place) -> list[DeclaredItem]:
    items: dict[str, DeclaredItem] = {}
    for index, written in enumerate(listed):
        here = (*place, index)
        if not isinstance(written, dict):
            example = "{id: wall, says: The wall is taken to be 0.2 m thick}"
            raise document.error(here, f"a declared item is a map, like {example}")
        _refuse_policy(written, document, here)
        item = validate(DeclaredItem, written, document, here, {"id": written.get("id")})
        if item.id in items:
            raise document.error((*here, "id"), f'two items have the id "{item.id}". Rename one')
        items[item.id] = item
    return list(items.values())


def require_consistent(declared: list[DeclaredItem], agreed: list[DeclaredItem], name: str) -> None:
    """Refuses a producer's list, named `name`, that rewords an item of the contract."""
    meanings = {item.id: item.meaning for item in agreed}
    for item in declared:
        if meanings.get(item.id, item.meaning) != item.meaning:
            raise InputError(
                f'{name} declares "{item.id}" otherwise than the contract does, and cannot '
                "replace it. Give it another id, or have the owner change the contract."
            )


def write_declared(path: Path, items: Iterable[DeclaredItem]) -> None:
    """The file that `--declared` reads: JSON if its name says so, else YAML."""
    listed = [item.model_dump(exclude_none=True) for item in items]
    whole = Declarations(declared=listed)
    if path.suffix.lower() == ".json":
        write_whole(path, f"{whole.model_dump_json(indent=2)}\n".encode())
        return
    yaml, text = YAML(), io.StringIO()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 100
    yaml.dump(whole.model_dump(), text)
    write_whole(path, text.getvalue().encode())


def _refuse_policy(written: dict[Any, Any], document: Document, place: Place) -> None:
    for key in _OWNERS_KEYS:
        if key in written:
            message = f"`{key}` is for the owner to set, in the contract's `policy`. Remove it"
            raise document.error((*place, key), message)


class ItemRule(Written):
    """How some declared items are treated. With no `id` and no `kind`, all of them."""

    id: ItemId | None = None
    """An item's id, or a pattern like `colour-*`."""
    kind: Kind | None = None
    severity: Literal["required", "advisory"] | None = None
    needs_person: StrictBool | None = None
    """False lets triage close an item that it finds routine."""

    def applies_to(self, item: DeclaredItem) -> bool:
        return self.kind in (None, item.kind) and matches(item.id, self.id or "*")

    def sentence(self) -> str:
        which = f" of kind {self.kind}" * bool(self.kind) + f" named {self.id}" * bool(self.id)
        effects = [f"are {self.severity}"] if self.severity else []
        if self.needs_person is not None:
            effects.append("need a person" if self.needs_person else "may be closed by triage")
        return f"Declared items{which} {' and '.join(effects) or 'are treated as by default'}"


class Risks(Written):
    """What triage is told that each level means."""

    low: Sentence = "If it is wrong, the intended use is still served, and it is cheap to mend."
    medium: Sentence = "If it is wrong, some results mislead, or work has to be done again."
    high: Sentence = "If it is wrong, the intended use fails, or someone could come to harm."


class Treatment(NamedTuple):
    severity: Severity
    needs_person: bool


def _patterns(value: Any) -> Any:
    if isinstance(value, bool):
        return ["*"] * value
    return [value] if isinstance(value, str) else value


def _rules(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


_Patterns = Annotated[
    list[Text], BeforeValidator(_patterns, json_schema_input_type=bool | str | list[str])
]


def engine_key(name: str) -> str:
    return " ".join(name.split()).casefold()


class Policy(Written):
    """By default every declared item is required, and only a person closes anything."""

    judge_may_close: _Patterns = Field(default_factory=list)
    """The questions that a judge's "consistent" closes: ids, patterns, or true for all."""
    engine_may_close: dict[Sentence, _Patterns] = Field(default_factory=dict)
    """For each outside engine, the `evidence` rows that its imported PASS closes."""
    declared: Annotated[
        list[ItemRule], BeforeValidator(_rules, json_schema_input_type=ItemRule | list[ItemRule])
    ] = Field(default_factory=list)
    """Where several rules apply to an item, the strictest counts."""
    risk: Risks = Risks()

    @property
    def meaning(self) -> dict[str, Any]:
        """The settings that differ from the default, in an order that is stable for hashing."""
        rules = (rule.model_dump(exclude_none=True) for rule in self.declared)
        risks = self.risk.model_dump(exclude_defaults=True)
        parts = {
            "judge_may_close": sorted(set(self.judge_may_close)),
            "engine_may_close": sorted(
                {(engine_key(e), row) for e, rows in self.engine_may_close.items() for row in rows}
            ),
            "declared": sorted({json.dumps(rule) for rule in rules}),
            "risk": {level: " ".join(words.split()) for level, words in risks.items()},
        }
        return {name: part for name, part in parts.items() if part}

    def lets_judge_close(self, question: str) -> bool:
        return any(matches(question, pattern) for pattern in self.judge_may_close)

    def engines_closing(self, row: str) -> list[str]:
        named = self.engine_may_close.items()
        return [engine for engine, rows in named if any(matches(row, each) for each in rows)]

    def treatment(self, *versions: DeclaredItem) -> Treatment:
        """The strictest treatment that any of these versions of one item gets."""
        each = [[rule for rule in self.declared if rule.applies_to(item)] for item in versions]
        advisory = all({r.severity for r in rules} - {None} == {"advisory"} for rules in each)
        delegated = all({r.needs_person for r in rules} - {None} == {False} for rules in each)
        return Treatment(Severity.ADVISORY if advisory else Severity.REQUIRED, not delegated)


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
