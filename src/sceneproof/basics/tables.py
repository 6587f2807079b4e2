"""Named columns from a CSV or xlsx file, as spreadsheets really save them."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import dropwhile, product
from pathlib import Path
from typing import Any

from sceneproof.basics import dexpi, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.basics.quantities import Dimension

_DELIMITERS = ",;\t|"
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?(?:[1-9]\d{{0,2}}(?:[{other} '\u2019\xa0\u202f]\d{{3}})+|\d+|(?=[{mark}]\d)))"
        rf"(?:[{mark}](\d+))?([eE][+-]?\d+)?\s*([^\d.,]*)"
    )
    for mark, other in (".,", ",.")
}
"""By decimal mark: the whole part, the fraction, the exponent and the unit."""
_LOOK_ALIKES = str.maketrans("\xa0\u2007\u202f\u2010\u2011", "   --")
_END = "\0end"
_UNCOMPUTED = "\0"
"""Stands in the cell of a formula that has no stored value."""
WORKBOOKS = (".xlsx", ".xlsm")
_UNREADABLE = (".xls", ".ods", ".numbers")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOKS, *_UNREADABLE)
_MAX_TITLE_ROWS = 30
_UNIT_IN_HEADER = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")

Grid = list[tuple[int, list[str]]]
"""Rows of cells, each with its number in the file."""


class _Merged(str):
    """A workbook's cell that repeats the first cell of its merged range."""


class _MergedAcross(_Merged):
    """One that lies in another column than the first."""


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[str, str]
    texts: tuple[str, ...] = ()
    """Its filled cells, in any column."""
    merged: frozenset[str] = frozenset()
    """The columns in which it only continues a merged cell."""
    follows_gap: bool = False
    is_banner: bool = False
    """It is one cell, merged across the table."""


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[Row]
    units: dict[str, str]
    """What a header such as `x (mm)` gives in brackets."""
    sheet: str = ""
    """The sheet that it was found on, if the file is a workbook."""
    unread: tuple[str, ...] = ()
    """The other visible sheets that hold more than a title, unless the sheet was named."""

    @cached_property
    def column_units(self) -> dict[str, str]:
        """Each header's unit, or else the one that all its cells agree on, or else none."""
        found = dict(self.units)
        for column in (column for column, unit in self.units.items() if not unit):
            readings = (_readings(row.cells[column]).values() for row in self.rows)
            units = {unit for each in readings for _, unit in each}
            found[column] = units.pop() if len(units) == 1 else ""
        return found

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks that some cell proves to be in use."""
        found = (_readings(cell) for row in self.rows for cell in row.cells.values())
        return {mark for readings in found if len(readings) == 1 for mark in readings}

    def number(self, row: Row, column: str) -> tuple[float, str] | None:
        """The cell's number and the unit after it, or None if it holds none."""
        cell = row.cells[column]
        readings = _readings(cell)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        if len(self._decimal_marks) == 1:
            return readings[next(iter(self._decimal_marks))]
        if not self._decimal_marks and "." in cell:
            return readings["."]
        either = " or ".join(wording.number(value, 9) for value, _ in readings.values())
        raise InputError(
            f'{self.name}:{row.number}: {column} "{cell}" could be {either}. '
            "Write decimals with a point, and no thousands mark."
        )

    def quantities(self, column: str, dimension: Dimension) -> list[float]:
        values = []
        for row in self.rows:
            text = row.cells[column]
            if found := self.number(row, column):
                text = f"{found[0]!r} {found[1] or self.units[column]}"
            try:
                values.append(dimension.read(text))
            except ValueError as error:
                raise InputError(f"{self.name}:{row.number}: {column} {error}") from error
        return values


def _readings(cell: str) -> dict[str, tuple[float, str]]:
    """The number and its unit, for each decimal mark under which the cell holds one."""
    readings = {}
    for mark, pattern in _NUMBERS.items():
        if found := pattern.fullmatch(cell.replace("−", "-")):
            whole, fraction, exponent, unit = found.groups("")
            digits = re.sub(r"[^\d+-]", "", whole)
            readings[mark] = float(f"{digits}.{fraction}{exponent}"), unit
    return readings


def read_table(
    path: Path, columns: Sequence[str], sheet: str | None = None, optional: Sequence[str] = ()
) -> Table:
    """The rows beneath the first row that has all the `columns`. Empty rows are left out.

    An `optional` column may be absent, but a header that looks like a misspelling of it is refused.
    The table of a P&ID is its equipment.
    """
    is_workbook = path.suffix.lower() in (*WORKBOOKS, dexpi.SUFFIX)
    grids = _read_sheets(path, sheet) if is_workbook else _read_csv(path)
    if path.suffix.lower() == dexpi.SUFFIX:
        del grids[dexpi.LINES]
    # Each grid that has the columns, from its header down.
    found = {name: rest for name, grid in grids.items() if (rest := _from_header(grid, columns))}
    if is_workbook and len(found) > 1:
        raise InputError(
            f"{path.name} has those columns on the sheets {wording.listing(list(found))}. "
            "Name one with `sheet`."
        )
    if not found:
        raise _missing_column(path, _likeliest_header(grids.values(), columns), columns)
    # A wrong delimiter can leave a lone column's name whole, but splits the header less.
    best = max(found, key=lambda name: len(found[name][0][1]))
    (number, header), *body = found[best]
    _require_closed(path, *found[best][-1])
    present = [*columns, *(column for column in optional if _find_column(header, column))]
    unused = [cell for cell in header if not any(_find_column([cell], each) for each in present)]
    for column in optional:
        if column not in present and wording.closest(column, unused):
            raise _missing_column(path, unused, [column])
    indices, units = {}, {}
    for column in present:
        (indices[column], units[column]), *others = _find_column(header, column)
        if others:
            raise InputError(f'{path.name}:{number}: two columns are named "{column}". Rename one.')
    rows = list(_rows(path, header, body, indices))
    if not is_workbook:
        return Table(path.name, rows, units)
    sizes = {name: sum(len(_texts(cells)) for _, cells in grid) for name, grid in grids.items()}
    unread = tuple(name for name, size in sizes.items() if name != best and size > 1)
    return Table(path.name, rows, units, best, unread)


def cleaned(text: str) -> str:
    """Without the invisible characters that pasting leaves, and with plain spaces and hyphens."""
    if text.isascii():
        return text
    return "".join(x for x in text.translate(_LOOK_ALIKES) if unicodedata.category(x) != "Cf")


def read_grids(path: Path, sheet: str | None = None) -> dict[str, Grid]:
    """Every filled row, whatever its columns, by sheet. A CSV file's sheet has no name."""
    if path.suffix.lower() in (*WORKBOOKS, dexpi.SUFFIX):
        grids = _read_sheets(path, sheet)
    else:
        grids = {"": max(_read_csv(path).values(), key=_regularity)}
    for number, cells in (row for grid in grids.values() for row in grid):
        _require_closed(path, number, cells)
        _require_computed(path, number, cells)
    return {
        name: [
            (number, ["" if isinstance(cell, _Merged) else cell for cell in cells])
            for number, cells in grid
            if _texts(cells)
        ]
        for name, grid in grids.items()
    }


def _texts(cells: list[str]) -> tuple[str, ...]:
    return tuple(text for cell in cells if not isinstance(cell, _Merged) and (text := cell.strip()))


def _require_closed(path: Path, number: int, cells: Iterable[str]) -> None:
    if any(cell.endswith(_END) for cell in cells):
        raise InputError(f"{path.name}:{number}: a quote is never closed. Close or remove it.")


def _require_computed(path: Path, number: int, cells: Iterable[str]) -> None:
    if _UNCOMPUTED in cells:
        raise InputError(
            f"{path.name}:{number}: a formula has no stored value. "
            "Open the workbook in a spreadsheet program and save it."
        )


def _regularity(grid: Grid) -> tuple[int, int]:
    """How many rows share a width of several cells, and that width."""
    widths = [len(cells) for _, cells in grid if len(cells) > 1]
    return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))


def _read_csv(path: Path) -> dict[str, Grid]:
    """The file as split by each delimiter. `csv.Sniffer` is misled by titles and decimal commas."""
    if path.suffix.lower() in _UNREADABLE:
        raise InputError(f"{path.name} cannot be read. Save it as .xlsx or .csv.")
    text, grids = cleaned(read_text(path)), {}
    for delimiter in _DELIMITERS:
        # An unclosed quote silently swallows all later rows. It shows by swallowing this one.
        lines = io.StringIO(f"{text}\n{_END}", newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        grid: Grid = []
        start = 1
        try:
            for cells in reader:
                grid.append((start, cells))
                start = reader.line_num + 1
            grids[delimiter] = grid[:-1] if grid[-1][1] == [_END] else grid
        except csv.Error as error:
            raise InputError(f"{path.name}:{reader.line_num}: {error}.") from error
    return grids


def _read_sheets(path: Path, wanted: str | None) -> dict[str, Grid]:
    if path.suffix.lower() == dexpi.SUFFIX:
        return dexpi.read_dexpi(path).sheets()
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (openpyxl.load_workbook(path, data_only=on) for on in (True, False))
    except (OSError, KeyError, ValueError, SyntaxError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name} is not a readable workbook. Save it again as .xlsx."
        ) from error
    if wanted is not None and wanted not in values.sheetnames:
        hint = wording.suggestion(wanted, values.sheetnames)
        raise InputError(f'{path.name} has no sheet named "{wanted}". {hint}')
    return {
        sheet.title: _grid_of(sheet, formulas[sheet.title])
        for sheet in values.worksheets
        if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible")
    }


def _grid_of(sheet: Any, formulas: Any) -> Grid:
    """The filled rows, and one empty row for each gap. A merged cell fills its whole range."""
    # `iter_rows` would make every cell up to the last one that has as much as a format.
    texts = {
        place: text
        for place, cell in sheet._cells.items()
        if (text := _cell_text(cell, formulas.cell(*place)))
    }
    numbers, width = sorted({row for row, _ in texts}), max((c for _, c in texts), default=0)
    rows = {number: [""] * width for number in numbers}
    for (number, column), text in texts.items():
        rows[number][column - 1] = text
    for merged in sheet.merged_cells.ranges:
        if text := texts.get((merged.min_row, merged.min_col), ""):
            columns = range(merged.min_col, min(merged.max_col, width) + 1)
            for number, column in product(range(merged.min_row, merged.max_row + 1), columns):
                if number in rows and (number, column) != (merged.min_row, merged.min_col):
                    kind = _Merged if column == merged.min_col else _MergedAcross
                    rows[number][column - 1] = kind(text)
    gaps: Grid = [(number - 1, []) for number in numbers[1:] if number - 1 not in rows]
    return sorted([*rows.items(), *gaps])


def _cell_text(cell: Any, formula: Any) -> str:
    value, shown_as = cell.value, cell.number_format
    if value is None:
        return _UNCOMPUTED if (formula.data_type, cell.data_type) == ("f", "n") else ""
    if isinstance(value, int | float) and not isinstance(value, bool) and float(value).is_integer():
        # A tag such as 0042 is stored as a number, and its zeros only in the format.
        return str(int(value)).zfill(len(shown_as) if set(shown_as) == {"0"} else 0)
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return cleaned(str(value).replace("_x000D_", ""))  # A carriage return, as Excel stores it.


def _key(header: str) -> str:
    return " ".join(header.replace("_", " ").split()).casefold()


def _find_column(header: list[str], column: str) -> list[tuple[int, str]]:
    """Each index at which the header has the column, with the unit that it gives there."""
    found = []
    for index, cell in enumerate(header):
        if isinstance(cell, _MergedAcross):
            continue
        if _key(cell) == _key(column):
            found.append((index, ""))
        elif (parts := _UNIT_IN_HEADER.fullmatch(cell.strip())) and _key(parts[1]) == _key(column):
            found.append((index, parts[2]))
    return found


def _from_header(grid: Grid, columns: Sequence[str]) -> Grid:
    return list(dropwhile(lambda row: not all(_find_column(row[1], c) for c in columns), grid))


def _rows(path: Path, header: list[str], body: Grid, indices: dict[str, int]) -> Iterator[Row]:
    follows_gap = False
    for number, cells in body:
        texts, padded = _texts(cells), cells + [""] * len(header)
        picked = {column: padded[index] for column, index in indices.items()}
        is_comment = len(texts) == 1 and cells[0].startswith("# ")
        # A header is repeated on each printed page, and may be merged over two rows.
        is_header = any(
            type(picked[x]) is _Merged and picked[x] == header[indices[x]] for x in picked
        )
        if texts and not (cells == header or is_header or is_comment):
            _require_computed(path, number, picked.values())
            yield Row(
                number,
                {column: cell.strip() for column, cell in picked.items()},
                texts,
                frozenset(column for column, cell in picked.items() if type(cell) is _Merged),
                follows_gap,
                is_banner=len(texts) == 1 and _spans(cells) > _spans(header),
            )
        follows_gap = not texts


def _spans(cells: list[str]) -> int:
    return sum(isinstance(cell, _MergedAcross) for cell in cells)


def _likeliest_header(grids: Iterable[Grid], columns: Sequence[str]) -> list[str]:
    def likeness(cells: list[str]) -> tuple[int, int]:
        near = sum(bool(wording.closest(column, cells)) for column in columns)
        return near, sum(bool(cell.strip()) for cell in cells)

    candidates = (cells for grid in grids for _, cells in grid[:_MAX_TITLE_ROWS])
    return max(candidates, key=likeness, default=[])


def _missing_column(path: Path, header: list[str], columns: Sequence[str]) -> InputError:
    absent = next((column for column in columns if not _find_column(header, column)), columns[0])
    hint = wording.suggestion(absent, filter(None, map(str.strip, header))) or "The file is empty."
    return InputError(f'{path.name} has no column named "{absent}". {hint}')
