"""The lines that a connection list or a P&ID asks for."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from sceneproof.basics import dexpi
from sceneproof.basics.errors import InputError
from sceneproof.basics.tables import Row, read_grids, read_table
from sceneproof.checks.equipment import is_footer
from sceneproof.checks.piping.sizes import LineSize, read_size

_SIDES = ("from", "to")
_COLUMNS = {
    "name": r"(line|pipe)( ?(name|no|number|id|tag|#))?|name",
    "size": r"((line|pipe|nominal) )?(size|diameter|bore)|dn|nps",
    "from nozzle": r"from (nozzle|port)",
    "to nozzle": r"to (nozzle|port)",
}
"""The optional columns, with the headers that mean them."""


@dataclass(frozen=True, eq=False)
class ListedLine:
    ends: tuple[tuple[str, str], ...]
    """Each as its equipment's tag, and its nozzle's name or nothing."""
    place: str
    names: tuple[str, ...] = ()
    sizes: tuple[LineSize, ...] = ()
    free_ends: int = 0
    is_net: bool = False
    """It is all that is joined there, as in a P&ID. Rows of a list may share a header."""

    @property
    def label(self) -> str:
        tags = " to ".join(tag for tag, _ in self.ends)
        return f"line {', '.join(self.names)}" if self.names else f"the line from {tags}"


@dataclass
class LineList:
    lines: list[ListedLine] = field(default_factory=list)
    rows: set[tuple[str, int]] = field(default_factory=set)
    """Those that were read, by sheet and number."""
    unclear: dict[str, str] = field(default_factory=dict)
    """By place, what may ask for a line but could not be read as one."""
    notes: list[str] = field(default_factory=list)


def read_lines(path: Path, sheet: str | None) -> LineList:
    """Raises InputError."""
    if path.suffix.lower() != dexpi.SUFFIX:
        return _read_list(path, sheet)
    found = LineList()
    for net in dexpi.read_dexpi(path).nets:
        place = f"{path.name}:{net.line}"
        sizes = tuple(_size(each, "", place) for each in net.sizes)
        found.lines.append(ListedLine(net.nozzles, place, net.names, sizes, net.free_ends, True))
        found.rows.add((dexpi.LINES, net.line))
    return found


def _size(text: str, unit: str, place: str) -> LineSize:
    try:
        return read_size(text, unit)
    except ValueError as error:
        raise InputError(f"{place}: the size {str(error).removesuffix('.')}.") from error


def _plain(header: str) -> str:
    return " ".join(re.sub(r"[(\[].*|[_.]", " ", normalize("NFKC", header).casefold()).split())


def _read_list(path: Path, sheet: str | None) -> LineList:
    grid = read_grids(path, sheet)[read_table(path, _SIDES, sheet).sheet]
    header = next((cells for _, cells in grid if {*_SIDES} <= {*map(_plain, cells)}), [])
    columns = {}
    for role, pattern in _COLUMNS.items():
        named = [cell.strip() for cell in header if re.fullmatch(pattern, _plain(cell))]
        if named[1:]:
            both = " and ".join(f'"{each}"' for each in named[:2])
            raise InputError(f"{path.name} has {both} for a line's {role}. Rename one.")
        if named:
            columns[role] = re.sub(r"\s*[(\[].*", "", named[0])
    table, found = read_table(path, [*_SIDES, *columns.values()], sheet), LineList()
    read = {*_SIDES, *map(_plain, columns.values())}
    if unread := [cell.strip() for cell in header if cell.strip() and _plain(cell) not in read]:
        found.notes.append(f"Columns of {path.name} that are not checked: {', '.join(unread)}.")
    for name in table.unread:
        found.unclear[f"{path.name}[{name}]"] = "is not read; name the sheet to read with `sheet`"
    size = columns.get("size", "")
    unit = _plain(size) if _plain(size) in ("dn", "nps") else table.units.get(size, "")

    def cell(row: Row, role: str) -> str:
        return row.cells.get(columns.get(role, ""), "")

    for row in table.rows:
        place = f"{path.name}:{row.number}"
        if all(row.cells[side] for side in _SIDES) and not row.is_banner:
            ends = tuple((row.cells[side], cell(row, f"{side} nozzle")) for side in _SIDES)
            sizes = (_size(cell(row, "size"), unit, place),) if cell(row, "size") else ()
            found.lines.append(
                ListedLine(ends, place, (*filter(None, [cell(row, "name")]),), sizes)
            )
            found.rows.add((table.sheet, row.number))
        elif row.is_banner or is_footer(row.texts[0]):
            found.notes.append(f"Not checked, as naming no line: {place}.")
        else:
            found.unclear[place] = f'says "{", ".join(row.texts)}"; give it both `from` and `to`'
    return found
