"""Inputs with known answers: each folder under cases/ holds a scene and what it must give.

In expected.json, a requirement that does not pass lists all its `findings`. Each has a `subject`,
and for a pair the `other` prim; a list of names means any one of them. Where the row covers a time
other than 0, each also has `at` (seconds) or `during` (intervals, in one of which it must lie).
A `verdict` or `status` that is a list allows any of them. `reported` lists prims: on or beneath one
of them, a rule that needs no contract has a finding.

A faulty case may hold its repaired twin, which must be accepted: `repaired.usda` in place of the
scene, `repaired.yaml` in place of the contract, `repaired-baseline.usda` in place of the baseline,
or several of these.
"""

import json
from pathlib import Path

import pytest

from sceneproof.cli.main import main

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").rglob("expected.json"))
EXIT_CODES = {"ACCEPT": 0, "UNSCOPED": 0, "REJECT": 2, "NEEDS_REVIEW": 3, "ERROR": 4}
TIME_TOLERANCE = 1e-3


def near(found, wanted, within):
    """A null in `wanted` stands for any value."""
    if wanted is None:
        return True
    if isinstance(wanted, list):
        same_length = isinstance(found, list) and len(found) == len(wanted)
        return same_length and all(near(*pair, within) for pair in zip(found, wanted, strict=True))
    return isinstance(found, int | float) and abs(found - wanted) <= within


def matches(finding, wanted):
    for key in ("subject", "other"):
        names = wanted.get(key)
        if finding[key] not in (names if isinstance(names, list) else [names]):
            return False
    if "at" in wanted:
        return near(finding["time"], wanted["at"], TIME_TOLERANCE)
    if "during" in wanted:
        return any(start <= finding["time"] <= end for start, end in wanted["during"])
    return True


def assert_findings(row, wanted):
    """The row has exactly the wanted findings, and no prim or time of them is left unsaid."""
    left = list(row["findings"])
    for each in wanted:
        finding = next((one for one in left if matches(one, each)), None)
        assert finding, f"{row['id']} has no finding like {each} among {left}"
        assert finding["subject"] != finding["other"]
        if finding["time"] is not None and any(row["interval"] or ()):
            assert each.keys() & {"at", "during"}, f"{row['id']} needs the time of {finding}"
        left.remove(finding)
    assert not left, f"{row['id']} has findings that the case does not list: {left}"


@pytest.mark.parametrize(
    "wanted",
    [
        [],
        [{"subject": "/B", "other": "/A", "at": 2}],
        [{"subject": "/A", "at": 2}],
        [{"subject": "/A", "other": "/B"}],
        [{"subject": "/A", "other": "/B", "at": 2.1}],
        [{"subject": "/A", "other": "/B", "during": [[0, 1], [3, 4]]}],
        [{"subject": "/A", "other": "/B", "at": 2}] * 2,
    ],
)
def test_a_case_must_give_the_right_prims_and_time(wanted):
    row = {"id": "r", "interval": [0, 4], "findings": [{"subject": "/A", "other": "/B", "time": 2}]}
    assert_findings(row, [{"subject": "/A", "other": "/B", "at": 2}])
    with pytest.raises(AssertionError):
        assert_findings(row, wanted)


def allowed(found, wanted):
    return found in wanted if isinstance(wanted, list) else found == wanted


def is_reported(prim, rows):
    return any(
        f"{finding['subject']}/".startswith(f"{prim}/")
        for row in rows.values()
        if row["kind"] == "rule" and row["status"] == "FAIL"
        for finding in row["findings"]
    )


def checked(case, capsys, repaired=False):
    """What the case expects, the command's result, and its rows by id."""
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))

    def file(name, twin):
        return case / (twin if repaired and (case / twin).exists() else name)

    arguments = ["check", str(file(expected.get("scene", "scene.usda"), "repaired.usda")), "--json"]
    for flag, path in (
        ("--contract", file("contract.yaml", "repaired.yaml")),
        ("--baseline", file("baseline.usda", "repaired-baseline.usda")),
    ):
        if path.exists():
            arguments += [flag, str(path)]
    code = main(arguments)
    result = json.loads(capsys.readouterr().out)
    rows = {row["id"]: row for row in result["requirements"]}
    assert [row["findings"] for row in rows.values() if row["status"] == "ERROR"] == []
    assert code == EXIT_CODES[result["verdict"]]
    return expected, result, rows


def name_of(case):
    return f"{case.parent.name}/{case.name}"


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_case(case, capsys):
    expected, result, rows = checked(case, capsys)

    assert allowed(result["verdict"], expected["verdict"]), result["error"] or result["reason"]
    if prims := expected.get("reported"):
        assert any(is_reported(prim, rows) for prim in prims)
    for name, wanted in expected.get("requirements", {}).items():
        row = rows[name]
        for key in wanted.keys() & {"status", "next_action"}:
            assert allowed(row[key], wanted[key]), (name, row["findings"])
        assert near(row["measured"], wanted.get("measured"), wanted.get("within", 1e-6)), row
        for key, count in wanted.get("subjects", {}).items():
            assert row["subjects"][key] == count, row
        assert_findings(row, wanted.get("findings", []))
    deciding = {
        name for name, row in rows.items() if row["findings"] and row["severity"] == "required"
    }
    assert deciding <= expected.get("requirements", {}).keys()


@pytest.mark.parametrize("case", [c for c in CASES if any(c.glob("repaired*"))], ids=name_of)
def test_repaired_twin(case, capsys):
    expected, result, rows = checked(case, capsys, repaired=True)

    has_contract = any(case.glob("*.yaml"))
    assert result["verdict"] == ("ACCEPT" if has_contract else "UNSCOPED"), result["reason"]
    named = expected.get("requirements", {}).keys() & rows.keys()
    assert {rows[name]["status"] for name in named} <= {"PASS"}
    assert not any(is_reported(prim, rows) for prim in expected.get("reported", []))
