"""A contract's `policy`: how declared items are treated, and what may close without a person."""

from __future__ import annotations

import json
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, StrictBool

from sceneproof.acceptance.declared import DeclaredItem, ItemId, Kind, Sentence
from sceneproof.basics.statuses import Severity
from sceneproof.checks.parameters import Text, Written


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
