"""A scene against its equipment list."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.basics.tables import WORKBOOKS, Table, cleaned, read_table
from sceneproof.checks.attributes import (
    Plain,
    lacks,
    no_attribute,
    plain,
    same,
    shown,
    signal_of,
    text_of,
)
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.equipment import EquipmentItem, EquipmentList
from sceneproof.checks.outcome import Measurement, Outcome, failed, undecided
from sceneproof.checks.parameters import NamedFile, Text
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.duplicates import duplicates
from sceneproof.scene.selection import Grain, Subject

_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "0"), False)
_Values = dict[tuple[str, str], Plain]
"""At one moment, by a subject's path and the attribute's name."""


class InventoryCheck(Check):
    """The subjects agree with an equipment list: nothing missing, nothing extra.

    - Without `attribute`, an item is a prim's path or name, and `P-101` matches the prim `P_101`.
    - The header is the first row that has all the named columns, in any letter case. `Power (kW)`
      counts as `Power`. Values are not converted, so a column's cells must share one unit.
    - Commas, semicolons, tabs or bars may separate cells. Text may be UTF-8, UTF-16 or
      Windows-1252.
    - Decimal commas and thousands marks are read. `1,200` is refused unless another number in the
      named columns shows which it is.
    - An empty `compare` cell asks nothing. Dates are compared as text, like `2024-03-15`.
    - A merged cell holds for each of its rows. Invisible characters are ignored.
    - A heading merged across the table, a `Subtotal`, and a `Total` or a sign-off after the last
      item are left out, and the result says so. Any other row that names no item is UNKNOWN, and so
      is a further sheet with content, unless `sheet` says what to read.
    - Subjects that lie in the very same place fail as copies.
    - A formula counts by its stored value, and a workbook with none is refused. `.xls` and `.ods`
      are not read.
    """

    kind, measures, reads = "inventory", "how many items are missing, extra or wrong", "gprims"
    example = "select: /World/Equipment/*, file: equipment.csv"

    file: NamedFile
    """CSV or xlsx, in which rows above the header are passed over. Or a DEXPI 1.3 P&ID, whose
    equipment has the columns `tag` and `class`."""
    column: Text = "tag"
    """The column that identifies an item."""
    attribute: Text | None = None
    """The attribute that identifies a subject. By default its prim's name, or its path."""
    quantity: Text | None = None
    """A column that says how many there are of each item. By default one."""
    compare: dict[Text, Text] = Field(default_factory=dict)
    """Further columns, each with the attribute that must agree with it."""
    sheet: Text | Annotated[list[Text], Field(min_length=1)] | None = None
    """Of a workbook, or a list of them. By default the one visible sheet that has the columns."""

    def validate_parameters(self) -> None:
        if self.sheet is not None and self.file.suffix.lower() not in WORKBOOKS:
            raise ValueError(f"{self.file.name} is no workbook, so leave out `sheet`")
        if not self.listed.items:
            raise ValueError(f"{self.file.name} lists nothing beneath its header")

    def grain(self) -> Grain:
        return "counted"

    @cached_property
    def tables(self) -> list[Table]:
        """One for each sheet that is read."""
        columns = [self.column, *filter(None, [self.quantity]), *self.compare]
        if not isinstance(self.sheet, list):
            return [read_table(self.file, columns, self.sheet)]
        tables = (read_table(self.file, columns, sheet) for sheet in dict.fromkeys(self.sheet))
        return [replace(table, name=f"{table.name}[{table.sheet}]") for table in tables]

    @cached_property
    def listed(self) -> EquipmentList:
        found = EquipmentList(self.column, self.quantity, list(self.compare), self.key)
        for table in self.tables:
            found.add(table)
        return found

    def key(self, label: str) -> str:
        """A prim's name cannot hold a hyphen or a space, so `P-101` is the prim `P_101`."""
        label = cleaned(text_of(label))
        if self.attribute or label.startswith("/"):
            return label.strip()
        return re.sub(r"\W", "_", label).removeprefix("_")

    def sentence(self) -> str:
        return f"{self.select} agrees with {self.file.name}: nothing missing, nothing extra"

    def wanted(self) -> str:
        return "0"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        super().measure_selection(job, outcome)
        for table in self.tables:
            if numbers := [str(row.number) for at, row in self.listed.furniture if at is table]:
                rows = f"row{'s' * (len(numbers) > 1)} {wording.listing(numbers, 6)}"
                job.note(f"Not checked, as naming no item: {rows} of {table.name}.")
        outcome.complete = outcome.inspected != 0
        if outcome.complete:
            outcome.measured = sum(each.status is Status.FAIL for each in outcome.measurements)
            outcome.measurements += self.unread()

    def unread(self) -> Iterator[Measurement]:
        for table, row in self.listed.unnamed:
            says = f"says {shown(', '.join(row.texts))}"
            message = f"{says} but has no {self.column}, so it is not checked; give it one"
            yield undecided(f"{table.name}:{row.number}", "unnamed-row", message)
        for sheet in self.tables[0].unread:
            message = (
                f'is not read, since it lacks the columns of "{self.tables[0].sheet}"; '
                "name the sheets to read with `sheet`, and give them the same headers"
            )
            yield undecided(f"{self.file.name}[{sheet}]", "unread-sheet", message)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        """At each moment at which something appears, vanishes or has a key in an attribute."""
        groups = job.select(self.select, self.hidden == "include", self.grain()).groups
        subjects = [each for each in subjects if each.path not in groups]
        names = [*filter(None, [self.attribute]), *self.compare.values()]
        signals = {(x.path, name): signal_of(x, name, job) for x in subjects for name in names}
        shown_by = {x.path: {part.shown for part in x.parts + x.unmeasured} for x in subjects}
        changes = [each.keys for each in signals.values() if each]
        changes += [each.keys for each in set().union(*shown_by.values())]
        keys, span = merge(changes), job.span
        found: dict[tuple[str, str, bool | None], Measurement] = {}
        for time in grid(keys, span.start, span.end).tolist() if len(keys) else [span.start]:
            there = [x for x in subjects if any(each.at(time) for each in shown_by[x.path])]
            values = {key: plain(each.at(time)) for key, each in signals.items() if each}
            for each in self._compare(there, values, time):
                if time > span.start:
                    each = replace(each, message=each.message + job.when(time), time=time)
                found.setdefault((each.subject, each.code, each.holds), each)
        return found.values()

    def _compare(
        self, subjects: list[Subject], values: _Values, time: float
    ) -> Iterator[Measurement]:
        found: dict[str, list[Subject]] = {}
        for subject in subjects:
            if (label := self._label(subject, values)) is None:
                yield no_attribute(subject, self.attribute or "")
            else:
                found.setdefault(self.key(label), []).append(subject)
        for key, holders in found.items():
            yield from self._measure_holders(key, holders, values)
        for copy, original in duplicates(subjects, time).items():
            yield failed(
                copy, "stacked", f"lies in the very place of {original}; move it to its own"
            )
        unlisted = [key for key in found if key not in self.listed.items]
        for key, item in self.listed.items.items():
            if (count := len(found.get(key, ()))) >= item.quantity:
                continue
            if item.may_be_remark:
                message = (
                    f"stands at {item.place} and is not in the scene; if it is a remark and no "
                    "item, take it off the list"
                )
                yield undecided(item.label, "unclear-row", message)
                continue
            has = f"{count} of the {item.quantity}" if item.quantity > 1 else "none"
            near = wording.closest(key, unlisted[:200], cutoff=0.75)
            hint = f"; is it {found[near[0]][0].path}?" if near else ""
            message = f"is listed at {item.place}, but the scene has {has}{hint}"
            yield failed(item.label, "missing", message)

    def _label(self, subject: Subject, values: _Values) -> str | None:
        if self.attribute is None:
            return (
                subject.path if subject.path in self.listed.items else str(subject.prim.GetName())
            )
        value = values.get((subject.path, self.attribute))
        return None if value is None else text_of(value)

    def _measure_holders(
        self, key: str, holders: list[Subject], values: _Values
    ) -> Iterator[Measurement]:
        item = self.listed.items.get(key)
        for subject in holders:
            if item is None:
                tagged = f' as "{key}"' if self.attribute else ""
                yield failed(subject.path, "extra", f"is not listed{tagged} in {self.file.name}")
            elif len(holders) > item.quantity:
                one_of = f'is one of {len(holders)} "{item.label}"'
                message = f"{one_of}, but the list has {item.quantity}"
                yield failed(subject.path, "too-many", message)
            else:
                yield self._agreement(subject, item, values)

    def _agreement(self, subject: Subject, item: EquipmentItem, values: _Values) -> Measurement:
        faults, doubts = [], []
        for column, attribute in self.compare.items():
            value, listed = values.get((subject.path, attribute)), item.row.cells[column]
            if not listed:
                continue
            says = f'has {attribute} = {shown(value)}, but {item.place} says "{listed}"'
            if value is None:
                faults.append(lacks(subject, attribute))
            elif (cell := _cell_like(value, item, column)) is None:
                doubts.append(f"{says}, and units are not converted; give all of {column} one unit")
            elif not same(cleaned(value) if isinstance(value, str) else value, cell):
                faults.append(says)
        if doubts and not faults:
            return undecided(subject.path, "other-unit", "; ".join(doubts))
        return Measurement(
            not faults, None, "; ".join(faults), code="disagrees", subject=subject.path
        )


def _cell_like(value: Plain, item: EquipmentItem, column: str) -> Plain:
    """The cell as the kind of value that it is compared with. None if it has a unit of its own."""
    cell = item.row.cells[column]
    if isinstance(value, bool):
        return _TRUTHS.get(cell.lower(), cell)
    if not (isinstance(value, int | float) and (found := item.table.number(item.row, column))):
        return cell
    return found[0] if found[1] in ("", item.table.column_units[column]) else None


CHECKS = (InventoryCheck,)
