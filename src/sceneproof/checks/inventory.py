"""A scene against its equipment list."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import Status
from sceneproof.basics.tables import Row, Table, read_table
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
from sceneproof.checks.outcome import Measurement, Outcome, failed
from sceneproof.checks.parameters import NamedFile, Text
from sceneproof.scene.selection import Subject

_TOTALS = ("total", "totals", "grand total", "sum")
_SUBTOTALS = ("subtotal", "sub-total", "sub total")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "0"), False)


@dataclass(frozen=True)
class _EquipmentItem:
    """One entry of the equipment list, with the quantities of its rows added up."""

    label: str
    quantity: int
    row: Row


class InventoryCheck(Check):
    """The subjects agree with an equipment list: nothing missing, nothing extra.

    - Without `attribute`, an item is a prim's path or name, and `P-101` matches the prim `P_101`.
    - The header is the first row that has all the named columns, in any letter case. `Power (kW)`
      counts as `Power`; values are not converted.
    - Commas, semicolons, tabs or bars may separate cells. Text may be UTF-8, UTF-16 or
      Windows-1252.
    - Decimal commas and thousands marks are read. `1,200` is refused unless another number in the
      named columns shows which it is.
    - An empty `compare` cell asks nothing. Dates are compared as text, like `2024-03-15`.
    - A row that names no item, a `Subtotal`, or a `Total` after the last item is left out, and the
      result says so.
    - A formula counts by its stored value, and a workbook with none is refused. `.xls` and `.ods`
      are not read.
    """

    kind, measures, reads = "inventory", "how many items are missing, extra or wrong", "gprims"
    example = "select: /World/Equipment/*, file: equipment.csv"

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
    """Of a workbook. By default the one visible sheet that has the columns."""

    def validate_parameters(self) -> None:
        if self.during is not None:
            raise ValueError("an inventory is taken at one moment. Give `at`, not `during`")
        if not self._items:
            raise ValueError(f"{self.file.name} lists nothing beneath its header")

    @cached_property
    def _table(self) -> Table:
        columns = [self.column, *filter(None, [self.quantity]), *self.compare]
        return read_table(self.file, columns, self.sheet)

    @cached_property
    def _items(self) -> dict[str, _EquipmentItem]:
        items: dict[str, _EquipmentItem] = {}
        for row in self._table.rows:
            label, where = row.cells[self.column], f"{self.file.name}:{row.number}"
            if self._is_no_item(row):
                continue
            earlier = items.get(self._key(label))
            if earlier and not self.quantity:
                raise InputError(
                    f'{where}: "{label}" is also on row {earlier.row.number}. '
                    "List each item once, or name a `quantity` column."
                )
            if earlier and any(row.cells[c] != earlier.row.cells[c] for c in self.compare):
                raise InputError(
                    f'{where}: "{label}" has other values on row {earlier.row.number}. '
                    "Make them agree, or give each kind its own name."
                )
            total = self._amount(row) + (earlier.quantity if earlier else 0)
            items[self._key(label)] = _EquipmentItem(label, total, row)
        return items

    def _is_no_item(self, row: Row) -> bool:
        label = _normalized(row.cells[self.column])
        return not label or label in _SUBTOTALS or row.number > self._last_item

    @cached_property
    def _last_item(self) -> int:
        """The last row with an item. A row named Total is a total only if it comes after that."""
        no_items = ("", *_TOTALS, *_SUBTOTALS)
        rows = (it for it in self._table.rows if _normalized(it.cells[self.column]) not in no_items)
        return max((row.number for row in rows), default=0)

    def _amount(self, row: Row) -> int:
        if self.quantity is None:
            return 1
        found = self._table.number(row, self.quantity)
        if found is None or found[0] < 0 or not found[0].is_integer():
            raise InputError(
                f"{self.file.name}:{row.number}: {self.quantity} must be a whole number, "
                f'not "{row.cells[self.quantity]}".'
            )
        return int(found[0])

    def _key(self, label: str) -> str:
        """A prim's name cannot hold a hyphen or a space, so `P-101` is the prim `P_101`."""
        label = text_of(label)
        if self.attribute or label.startswith("/"):
            return label.strip()
        return re.sub(r"\W", "_", label).removeprefix("_")

    def sentence(self) -> str:
        return f"{self.select} agrees with {self.file.name}: nothing missing, nothing extra"

    def wanted(self) -> str:
        return "0"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        super().measure_selection(job, outcome)
        if blank := [str(row.number) for row in self._table.rows if self._is_no_item(row)]:
            rows = f"row{'s' * (len(blank) > 1)} {wording.listing(blank, 6)}"
            job.note(f"Not checked, as naming no item: {rows} of {self.file.name}.")
        outcome.complete = outcome.inspected != 0
        if outcome.complete:
            outcome.measured = sum(each.status is Status.FAIL for each in outcome.measurements)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        found: dict[str, list[Subject]] = {}
        for subject in subjects:
            if (label := self._label(subject, job)) is None:
                yield no_attribute(subject, self.attribute or "")
            else:
                found.setdefault(self._key(label), []).append(subject)
        for key, holders in found.items():
            yield from self._measure_holders(key, holders, job)
        unlisted = [key for key in found if key not in self._items]
        for key, item in self._items.items():
            count, listed = len(found.get(key, ())), f"{self.file.name}:{item.row.number}"
            if count >= item.quantity:
                continue
            has = f"{count} of the {item.quantity}" if item.quantity > 1 else "none"
            near = wording.closest(key, unlisted[:200], cutoff=0.75)
            hint = f"; is it {found[near[0]][0].path}?" if near else ""
            message = f"is listed at {listed}, but the scene has {has}{hint}"
            yield failed(item.label, "missing", message)

    def _label(self, subject: Subject, job: Job) -> str | None:
        if self.attribute is None:
            return subject.path if subject.path in self._items else str(subject.prim.GetName())
        value = _value(subject, self.attribute, job)
        return None if value is None else text_of(value)

    def _measure_holders(self, key: str, holders: list[Subject], job: Job) -> Iterator[Measurement]:
        item = self._items.get(key)
        for subject in holders:
            if item is None:
                tagged = f' as "{key}"' if self.attribute else ""
                yield failed(subject.path, "extra", f"is not listed{tagged} in {self.file.name}")
            elif len(holders) > item.quantity:
                one_of = f'is one of {len(holders)} "{item.label}"'
                message = f"{one_of}, but the list has {item.quantity}"
                yield failed(subject.path, "too-many", message)
            else:
                faults = list(self._disagreements(subject, item.row, job))
                message = "; ".join(faults)
                yield Measurement(not faults, None, message, code="disagrees", subject=subject.path)

    def _disagreements(self, subject: Subject, row: Row, job: Job) -> Iterator[str]:
        for column, attribute in self.compare.items():
            value, listed = _value(subject, attribute, job), row.cells[column]
            if listed and value is None:
                yield lacks(subject, attribute)
            elif listed and not same(value, self._cell_like(value, row, column)):
                where = f"{self.file.name}:{row.number}"
                yield f'has {attribute} = {shown(value)}, but {where} says "{listed}"'

    def _cell_like(self, value: Plain, row: Row, column: str) -> Plain:
        """The cell as the kind of value that it is compared with."""
        cell = row.cells[column]
        if isinstance(value, bool):
            return _TRUTHS.get(cell.lower(), cell)
        found = self._table.number(row, column) if isinstance(value, int | float) else None
        # Nothing says which unit the attribute is in, so a cell with one cannot agree.
        return found[0] if found and not found[1] else cell


def _normalized(label: str) -> str:
    return label.rstrip(":").lower()


def _value(subject: Subject, attribute: str, job: Job) -> Plain:
    signal = signal_of(subject, attribute, job)
    return plain(signal.at(job.span.start)) if signal else None


CHECKS = (InventoryCheck,)
