"""Inputs with known answers: each folder under cases/ holds a scene and what it must give."""

import json
from pathlib import Path

import pytest

import sceneproof

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").rglob("expected.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case(case):
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    named = {"contract": case / "contract.yaml", "baseline": case / "baseline.usda"}
    given = {key: path for key, path in named.items() if path.exists()}

    result = sceneproof.check(case / expected.get("scene", "scene.usda"), **given)

    assert [row.findings for row in result.requirements if row.status == "ERROR"] == []
    assert result.verdict == expected["verdict"], result.error or result.reason
    for name, wanted in expected.get("requirements", {}).items():
        row = result[name]
        for key in wanted.keys() & {"status", "next_action"}:
            assert getattr(row, key) == wanted[key], (name, row.findings)
        if "measured" in wanted:
            assert row.measured == pytest.approx(wanted["measured"], abs=wanted.get("within", 1e-6))
        for key, count in wanted.get("subjects", {}).items():
            assert getattr(row.subjects, key) == count
