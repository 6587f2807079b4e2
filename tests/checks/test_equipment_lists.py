"""Equipment lists as people keep them: nothing in them is passed over in silence."""

import openpyxl
import pytest
from openpyxl.styles import Font
from support import attribute, box, row

from sceneproof.basics.tables import read_table

LIST = {"check": "inventory", "select": "/World/P_*"}
POWER = {"compare": {"power": "power"}}


def pump(number, power=15, more=""):
    place = (2 * number, 0, 0), (2 * number + 1, 1, 1)
    return box(f"P_{number}", *place, more=attribute("float", "power", power) + more)


PUMPS = pump(1) + pump(2)


def codes(tmp_path, file, body=PUMPS, seconds=None, **terms):
    found = row(tmp_path, body, {**LIST, "file": file, **terms}, seconds=seconds)
    return [f"{each.status} {each.code}" for each in found.findings]


def workbook(tmp_path, merges=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for cells in rows:
            sheet.append(cells)
    for each in merges:
        book.worksheets[0].merge_cells(each)
    book.save(tmp_path / "list.xlsx")
    return book


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("P-1,15,\nP-2,15,\n\nPrepared by J. Smith on 3 March,,\nRev. B", []),
        ("P-1,15,\nP-2,15,\n\n,,Subject to change", []),
        ("P-1,15,\nP-2,15,\n\nAll powers are nominal", ["UNKNOWN unclear-row"]),
        ("P-1,15,\nP-2,15,\n\nP-3,15,", ["FAIL missing"]),
        ("P-1,15,\n,4,Buffer pump\nP-2,15,", ["UNKNOWN unnamed-row"]),
        ("P-1,15,\nP-2,15,\n,,Buffer tank", ["UNKNOWN unnamed-row"]),
        ("P-1,15,\nP-2,15,\n\n,4,Buffer pump", ["UNKNOWN unnamed-row"]),
        ("\u200bP\u20111\xa0,15,\nP-2\ufeff,1\xad5,", []),
        ("P-1,15 kW,\nP-2,15kW,", []),
        ("P-1,15 kW,\nP-2,15 W,", ["UNKNOWN other-unit"] * 2),
        ("P-1,15 kW,\nP-2,7.5 kW,", ["FAIL disagrees"]),
    ],
)
def test_what_stands_among_the_items(tmp_path, rows, expected):
    (tmp_path / "list.csv").write_text(f"Tag,Power,Name\n{rows}\n", "utf-8")
    assert codes(tmp_path, "list.csv", **POWER) == expected


def test_a_further_sheet_is_read_or_pointed_out(tmp_path):
    workbook(tmp_path, A=[["Tag"], ["P-1"], ["P-2"]], B=[["Tag No."], ["P-3"]])
    assert codes(tmp_path, "list.xlsx") == ["UNKNOWN unread-sheet"]
    assert codes(tmp_path, "list.xlsx", sheet="A") == []
    workbook(tmp_path, A=[["Tag"], ["P-1"], ["P-2"]], B=[["Tag"], ["P-3"]])
    assert codes(tmp_path, "list.xlsx", sheet=["A", "B"]) == ["FAIL missing"]


def test_merged_cells(tmp_path):
    header = [["Tag", "Power", "Qty"], [None, None, "pieces"]]
    rows = [["Pumps"], ["P-1", 15, 1], ["P-2", None, 1], [None, None, None, "a second line"]]
    workbook(tmp_path, ["A1:A2", "B1:B2", "A3:C3", "B4:B6", "A5:A6", "C5:C6"], A=header + rows)
    terms = POWER | {"quantity": "qty"}
    assert codes(tmp_path, "list.xlsx", **terms) == []
    assert codes(tmp_path, "list.xlsx", pump(1) + pump(2, 7.5), **terms) == ["FAIL disagrees"]


def test_a_far_formatted_cell_makes_no_rows(tmp_path):
    book = workbook(tmp_path, A=[["Tag"], ["P-1"]])
    book["A"].cell(1_000_000, 16_000).font = Font(bold=True)
    book.save(tmp_path / "list.xlsx")
    assert [each.cells for each in read_table(tmp_path / "list.xlsx", ["tag"]).rows] == [
        {"tag": "P-1"}
    ]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (pump(2, {0: 15, 1: 15}), []),
        (pump(2, {0: 15, 1: 7}), ["FAIL disagrees"]),
        (pump(2, float("nan")), ["FAIL disagrees"]),
        (pump(1).replace("P_1", "P_2"), ["FAIL stacked"]),
    ],
    ids=["steady", "changes", "nan", "stacked"],
)
def test_the_scene_agrees_throughout(tmp_path, second, expected):
    (tmp_path / "list.csv").write_text("Tag,Power\nP-1,15\nP-2,15\n")
    assert codes(tmp_path, "list.csv", pump(1) + second, seconds=1, **POWER) == expected
