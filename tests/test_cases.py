"""Inputs with known answers: each folder under cases/ holds a scene and what it must give."""

import json
from pathlib import Path

import pytest

from sceneproof.cli.main import main

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").rglob("expected.json"))
EXIT_CODES = {"ACCEPT": 0, "UNSCOPED": 0, "REJECT": 2, "NEEDS_REVIEW": 3, "ERROR": 4}


def near(found, wanted, within):
    """A null in `wanted` stands for any value."""
    if wanted is None:
        return True
    if isinstance(wanted, list):
        same_length = isinstance(found, list) and len(found) == len(wanted)
        return same_length and all(near(*pair, within) for pair in zip(found, wanted, strict=True))
    return isinstance(found, int | float) and abs(found - wanted) <= within


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case(case, capsys):
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    arguments = ["check", str(case / expected.get("scene", "scene.usda")), "--json"]
    for flag, name in (("--contract", "contract.yaml"), ("--baseline", "baseline.usda")):
        if (case / name).exists():
            arguments += [flag, str(case / name)]

    code = main(arguments)

    result = json.loads(capsys.readouterr().out)
    rows = {row["id"]: row for row in result["requirements"]}
    assert [row["findings"] for row in rows.values() if row["status"] == "ERROR"] == []
    assert result["verdict"] == expected["verdict"], result["error"] or result["reason"]
    assert code == EXIT_CODES[expected["verdict"]]
    for name, wanted in expected.get("requirements", {}).items():
        row = rows[name]
        for key in wanted.keys() & {"status", "next_action"}:
            assert row[key] == wanted[key], (name, row["findings"])
        assert near(row["measured"], wanted.get("measured"), wanted.get("within", 1e-6)), row
        for key, count in wanted.get("subjects", {}).items():
            assert row["subjects"][key] == count, row
