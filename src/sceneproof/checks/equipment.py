"""The items of an equipment list, told from the headings, totals and sign-offs around them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from sceneproof.basics.errors import InputError
from sceneproof.basics.tables import Row, Table

_TOTAL = re.compile(r"((grand )?totals?|sum)\s*:?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub[- ]?totals?\s*:?", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r"(prepared|checked|approved|reviewed|issued|drawn|printed|signed)\b"
    r"|(notes?|rev(ision)?\.?|date|source)\s*:|rev(ision)?\.? \w+\b|page \d+ of \d+",
    re.IGNORECASE,
)
_PROSE_WORDS = 3


def is_footer(text: str) -> bool:
    """Whether it reads as a total or a sign-off."""
    return bool(_TOTAL.fullmatch(text) or _SUBTOTAL.fullmatch(text) or _SIGN_OFF.match(text))


@dataclass(frozen=True)
class EquipmentItem:
    """One entry of the list, with the quantities of its rows added up."""

    label: str
    quantity: int
    row: Row
    table: Table
    may_be_remark: bool = False
    """It stands apart from the others, and is not written like them."""

    @property
    def place(self) -> str:
        return f"{self.table.name}:{self.row.number}"


@dataclass
class EquipmentList:
    column: str
    quantity: str | None
    compared: Sequence[str]
    key: Callable[[str], str]
    """From a label to what identifies the item."""
    items: dict[str, EquipmentItem] = field(default_factory=dict)
    furniture: list[tuple[Table, Row]] = field(default_factory=list)
    """Headings, totals and sign-offs."""
    unnamed: list[tuple[Table, Row]] = field(default_factory=list)
    """Rows among the items that say something, but name no item."""

    def add(self, table: Table) -> None:
        """Raises InputError for rows that contradict each other."""
        body = [row for row in table.rows if row.cells[self.column] and not self._may_end(row)]
        last = body[-1].number if body else 0
        is_apart, has_ended, most_words = False, False, 0
        for row in table.rows:
            label = row.cells[self.column]
            is_sum = any(_SUBTOTAL.fullmatch(x) or _TOTAL.fullmatch(x) for x in row.texts[:1])
            is_apart |= row.follows_gap
            has_ended |= row.number > last and (is_sum or row.follows_gap or self._may_end(row))
            is_heading = row.is_banner and not any(map(str.isdigit, label))
            if label and row.number <= last and not (is_heading or _SUBTOTAL.fullmatch(label)):
                words = len(label.split())
                is_prose = is_apart and words >= _PROSE_WORDS and words > most_words > 0
                self._add_item(table, row, is_prose or row.is_banner)
                if not is_prose:
                    is_apart, most_words = False, max(most_words, words)
            elif label or is_sum or is_heading or (has_ended and not self._describes_item(row)):
                self.furniture.append((table, row))
            else:
                self.unnamed.append((table, row))

    def _may_end(self, row: Row) -> bool:
        """A row named Total is a total only if no item comes after it, and so is a sign-off."""
        return is_footer(row.cells[self.column] or row.texts[0])

    def _describes_item(self, row: Row) -> bool:
        return not self._may_end(row) and (any(row.cells.values()) or len(row.texts) > 1)

    def _add_item(self, table: Table, row: Row, may_be_remark: bool) -> None:
        label, where = row.cells[self.column], f"{table.name}:{row.number}"
        earlier, is_continued = self.items.get(self.key(label)), self.column in row.merged
        if earlier is None:
            amount = 1 if may_be_remark and not self._has_amount(row) else self._amount(table, row)
            self.items[self.key(label)] = EquipmentItem(label, amount, row, table, may_be_remark)
            return
        on_row = f"row {earlier.row.number}" if earlier.table is table else earlier.place
        if not (self.quantity or is_continued):
            raise InputError(
                f'{where}: "{label}" is also on {on_row}. '
                "List each item once, or name a `quantity` column."
            )
        cells = earlier.row.cells
        if is_continued:  # One item on several lines, each of which may fill other columns.
            cells = {column: cell or row.cells[column] for column, cell in cells.items()}
        asked = (column for column in self.compared if row.cells[column] or not is_continued)
        if any(row.cells[column] != cells[column] for column in asked):
            raise InputError(
                f'{where}: "{label}" has other values on {on_row}. '
                "Make them agree, or give each kind its own name."
            )
        adds = not is_continued or (self._has_amount(row) and self.quantity not in row.merged)
        total = earlier.quantity + (self._amount(table, row) if adds else 0)
        merged = replace(earlier.row, cells=cells)
        self.items[self.key(label)] = replace(earlier, quantity=total, row=merged)

    def _has_amount(self, row: Row) -> bool:
        return self.quantity is not None and bool(row.cells[self.quantity])

    def _amount(self, table: Table, row: Row) -> int:
        if self.quantity is None:
            return 1
        where = f"{table.name}:{row.number}: {self.quantity}"
        if self.quantity in row.merged:
            raise InputError(f"{where} is merged over several items. Give each its own.")
        found = table.number(row, self.quantity)
        if found is None or found[0] < 0 or not found[0].is_integer():
            raise InputError(f'{where} must be a whole number, not "{row.cells[self.quantity]}".')
        return int(found[0])
