"""A scene against its equipment list."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import Status
from sceneproof.basics.tables import Row, read_table
from sceneproof.checks.base import SubjectCheck
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, Outcome, failed
from sceneproof.checks.parameters import NamedFile, Text
from sceneproof.checks.values import Plain, lacks, plain, same, shown, signal_of, text_of
from sceneproof.scene.selection import Subject


@dataclass(frozen=True)
class _Item:
    label: str
    quantity: int
    row: Row


class Inventory(SubjectCheck):
    """The subjects agree with an equipment list: nothing missing, nothing extra."""

    kind, measures, reads = "inventory", "how many items are missing, extra or wrong", "gprims"

    file: NamedFile
    """CSV or xlsx. Rows above the header are passed over."""
    column: Text = "tag"
    """The column that identifies an item."""
    attribute: Text | None = None
    """The attribute that identifies a subject. By default its prim's name, or its path."""
    quantity: Text | None = None
    """A column that says how many there are of each item. By default one."""
    compare: dict[Text, Text] = Field(default_factory=dict)
    """Further columns, each with the attribute that must agree with it."""
    sheet: Text | None = None

    @model_validator(mode="after")
    def _list_is_sound(self) -> Self:
        if not self._items:
            raise ValueError(f"{self.file.name} lists nothing beneath its header")
        return self

    @cached_property
    def _items(self) -> dict[str, _Item]:
        columns = [self.column, *filter(None, [self.quantity]), *self.compare]
        items: dict[str, _Item] = {}
        for row in read_table(self.file, columns, self.sheet).rows:
            label, where = row.cells[self.column], f"{self.file.name}:{row.number}"
            if not label:
                continue
            amount = row.cells[self.quantity] if self.quantity else "1"
            if not re.fullmatch(r"\d+(?:[.,]00?)?", amount):
                raise InputError(
                    f'{where}: {self.quantity} must be a whole number, not "{amount}".'
                )
            earlier = items.get(self._key(label))
            if earlier and not self.quantity:
                raise InputError(
                    f'{where}: "{label}" is also on row {earlier.row.number}. '
                    "List each item once, or name a `quantity` column."
                )
            total = int(re.split("[.,]", amount)[0]) + (earlier.quantity if earlier else 0)
            items[self._key(label)] = _Item(label, total, row)
        return items

    def _key(self, label: str) -> str:
        """A prim's name cannot hold a hyphen or a space, so `P-101` is the prim `P_101`."""
        if self.attribute or label.startswith("/"):
            return label.strip()
        return re.sub(r"\W", "_", label).removeprefix("_")

    def sentence(self) -> str:
        return f"{self.select} agrees with {self.file.name}: nothing missing, nothing extra"

    def wanted(self) -> str:
        return "0"

    def observe(self, job: Job, outcome: Outcome) -> None:
        super().observe(job, outcome)
        outcome.complete = True
        if outcome.observations:
            outcome.measured = sum(each.status is Status.FAIL for each in outcome.observations)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        found: dict[str, list[Subject]] = {}
        for subject in subjects:
            if (label := self._label(subject, job)) is None:
                yield failed(subject.name, "no-attribute", lacks(subject, self.attribute or ""))
            else:
                found.setdefault(self._key(label), []).append(subject)
        for key, holders in found.items():
            yield from self._judge(key, holders, job)
        unlisted = [key for key in found if key not in self._items]
        for key, item in self._items.items():
            count, listed = len(found.get(key, ())), f"{self.file.name}:{item.row.number}"
            if count >= item.quantity:
                continue
            has = f"{count} of the {item.quantity}" if item.quantity > 1 else "none"
            near = wording.closest(key, unlisted[:200], cutoff=0.75)
            hint = f"; is it {found[near[0]][0].name}?" if near else ""
            yield failed(
                item.label, "missing", f"is listed at {listed}, but the scene has {has}{hint}"
            )

    def _label(self, subject: Subject, job: Job) -> str | None:
        if self.attribute is None:
            return subject.name if subject.name in self._items else str(subject.prim.GetName())
        value = _value(subject, self.attribute, job)
        return None if value is None else text_of(value)

    def _judge(self, key: str, holders: list[Subject], job: Job) -> Iterator[Observation]:
        item = self._items.get(key)
        for subject in holders:
            if item is None:
                tagged = f' as "{key}"' if self.attribute else ""
                yield failed(subject.name, "extra", f"is not listed{tagged} in {self.file.name}")
            elif len(holders) > item.quantity:
                message = (
                    f'is one of {len(holders)} "{item.label}", but the list has {item.quantity}'
                )
                yield failed(subject.name, "too-many", message)
            else:
                faults = list(self._disagreements(subject, item.row, job))
                seen = failed(subject.name, "disagrees", "; ".join(faults))
                yield seen if faults else replace(seen, status=Status.PASS)

    def _disagreements(self, subject: Subject, row: Row, job: Job) -> Iterator[str]:
        for column, attribute in self.compare.items():
            value, listed = _value(subject, attribute, job), row.cells[column]
            if listed and value is None:
                yield lacks(subject, attribute)
            elif listed and not same(value, _like(listed, value)):
                where = f"{self.file.name}:{row.number}"
                yield f'has {attribute} = {shown(value)}, but {where} says "{listed}"'


def _value(subject: Subject, attribute: str, job: Job) -> Plain:
    signal = signal_of(subject, attribute, job)
    return plain(signal.at(job.span.start)) if signal else None


def _like(cell: str, value: Plain) -> Plain:
    """The cell as the kind of value that it is compared with."""
    if isinstance(value, bool):
        return {"yes": "true", "no": "false", "1": "true", "0": "false"}.get(
            cell.lower(), cell.lower()
        )
    if isinstance(value, int | float) and re.fullmatch(r"[+-]?\d*\.?\d+(?:[eE][+-]?\d+)?", cell):
        return float(cell)
    return cell


CHECKS = (Inventory,)
