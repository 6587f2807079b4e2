"""`inventory`, and the equipment lists that it reads."""

from datetime import date

import openpyxl
import pytest
from support import attribute, box, group, row, write_contract, write_scene

import sceneproof

LIST = {"check": "inventory", "select": "/World/*", "file": "list.csv"}


def pump(name, tag=None, power=1.5):
    tagged = attribute("string", "tag", tag) if tag else ""
    x = 2 * sum(map(ord, name))  # Each in its own place.
    return box(name, (x, 0, 0), (x + 1, 1, 1), more=tagged + attribute("float", "power", power))


PUMPS = pump("P_101") + pump("P_102", power=2200)


def faults(tmp_path, text, body=PUMPS, encoding="utf-8", **terms):
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    found = row(tmp_path, body, {**LIST, **terms})
    assert found.status == ("FAIL" if found.findings else "PASS")
    return {each.subject: each.code for each in found.findings}


def refusal(tmp_path, **terms):
    contract = write_contract(tmp_path / "contract.json", {**LIST, **terms})
    return sceneproof.check(write_scene(tmp_path / "scene.usda", PUMPS), contract=contract).error


def test_missing_and_extra(tmp_path):
    assert faults(tmp_path, "tag\nP-101\nV-7\n") == {"V-7": "missing", "/World/P_102": "extra"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("tag,power\nP-101,1.5\nP-102,2200\n", "utf-8-sig"),
        ("Tag\tPower (kW)\r\nP-101\t1.5\r\nP-102\t2200\r\n", "utf-16"),
        ("Gerät;;\n\ntag;power;note\nP-101;1,5;größer\n;;\nP-102;2200;\n", "cp1252"),
        ('tag, power\n"P-101", 1.50\n# spare\nP-102 ,"2,200.0"\n', "utf-8"),
        ("no,tag,power\n# 1,P-101,1.5\n# 2,P-102,2.2e3\n", "utf-8"),
    ],
)
def test_lists_as_spreadsheets_save_them(tmp_path, text, encoding):
    assert faults(tmp_path, text, encoding=encoding, compare={"power": "power"}) == {}


def test_a_column_must_agree(tmp_path):
    found = faults(tmp_path, "tag,kW\nP-101,1.6\nP-102,\n", compare={"kW": "power"})
    assert found == {"/World/P_101": "disagrees"}


def test_tags_and_quantities(tmp_path):
    body = pump("A", "P-1") + pump("B", "P-1") + pump("C", "P-2") + pump("D")
    terms = {"attribute": "tag", "quantity": "qty"}
    assert faults(tmp_path, "tag,qty\nP-1,1\nP-2,2\n", body, **terms) == {
        "/World/A": "too-many",
        "/World/B": "too-many",
        "/World/D": "no-attribute",
        "P-2": "missing",
    }


def test_an_empty_or_hidden_prim_is_not_the_equipment(tmp_path):
    body = pump("A") + group("B") + box("C", more='token visibility = "invisible"')
    assert faults(tmp_path, "tag\nA\nB\nC\n", body) == {"B": "missing", "C": "missing"}


def test_instances_are_counted_by_their_prototype(tmp_path):
    body = (
        'def PointInstancer "Bolts"\n{\nrel prototypes = [</World/Bolts/M8>, </World/Bolts/M10>]\n'
        "int[] protoIndices = [0, 0, 1]\npoint3f[] positions = [(0,0,0), (2,0,0), (4,0,0)]\n"
        f"{box('M8')}{box('M10')}}}\n"
    )
    assert faults(tmp_path, "tag,n\nM8,2\nM10,1\n", body, quantity="n") == {}


def test_rows_that_name_no_item_are_pointed_out(tmp_path):
    (tmp_path / "list.csv").write_text("tag,name\nP-101,Feed\n,Spare\nP-102,Drain\nTotal,2\n")
    found = row(tmp_path, PUMPS, LIST)
    assert (found.status, found.findings[0].subject) == ("UNKNOWN", "list.csv:3")
    assert "row 5 of list.csv" in found.notes[0]


def test_subtotals_and_a_total_above_a_note_are_no_items(tmp_path):
    listed = "tag,name\nP-101,Feed\nSubtotal,1\nP-102,Drain\nSubtotal:,1\nTotal,2\n,Checked\n"
    assert faults(tmp_path, listed, PUMPS) == {}
    assert [*faults(tmp_path, "tag\nP-101\nSum\nP-102\n", PUMPS)] == ["Sum"]


def test_an_accent_is_the_same_however_it_is_stored(tmp_path):
    assert faults(tmp_path, "tag\nRu\u0308hrer\n", pump("Rührer")) == {}


@pytest.mark.parametrize(
    ("text", "terms", "cause"),
    [
        ("Tags\nP-101\n", {}, 'no column named "tag". Did you mean "Tags"?'),
        ("tag\n", {}, "lists nothing"),
        ("tag\nP-101\nP-101\n", {}, 'list.csv:3: "P-101" is also on row 2'),
        ('tag,note\nP-101,"6 inch\nP-102,\n', {}, "list.csv:2: a quote is never closed"),
        ('tag,n\nP-101,"1,200"\n', {"quantity": "n"}, "could be 1200 or 1.2"),
        ("tag,n,kW\nP,1,2\nP,1,3\n", {"quantity": "n", "compare": {"kW": "power"}}, "other values"),
        ("tag,n\nP-101,some\n", {"quantity": "n"}, "list.csv:2: n must be a whole number"),
        ("tag\nP-101\n", {"file": "lst.csv"}, "which is no file"),
        ("tag\nP-101\n", {"sheet": "Pumps"}, "is no workbook"),
    ],
)
def test_a_list_that_cannot_be_understood_is_refused(tmp_path, text, terms, cause):
    (tmp_path / "list.csv").write_text(text)
    assert cause in refusal(tmp_path, **terms)


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for cells in rows:
            sheet.append(cells)
    book.save(tmp_path / "list.xlsx")


def test_a_workbook(tmp_path):
    rows = [["Plant"], [], ["Tag", "Power", "Since"], ["P-101", 1.5], [42, None, date(2024, 3, 5)]]
    workbook(tmp_path, Cover=[["Plant 4"]], Pumps=rows)
    body = pump("P_101") + box("_42", more=attribute("string", "since", "2024-03-05"))
    asked = {**LIST, "file": "list.xlsx", "compare": {"power": "power", "since": "since"}}
    assert row(tmp_path, body, asked).status == "PASS"


def test_a_workbook_is_never_guessed_at(tmp_path):
    workbook(tmp_path, Old=[["tag"], ["P-101"]], New=[["tag"], ["P-102"]])
    assert "Old and New" in refusal(tmp_path, file="list.xlsx")
    workbook(tmp_path, New=[["tag"], ['="P-"&101']])
    assert "no stored value" in refusal(tmp_path, file="list.xlsx", sheet="New")
    assert 'Did you mean "New"' in refusal(tmp_path, file="list.xlsx", sheet="Nwe")
    (tmp_path / "list.xlsx").write_text("tag\nP-101\n")
    assert "not a readable workbook" in refusal(tmp_path, file="list.xlsx")
