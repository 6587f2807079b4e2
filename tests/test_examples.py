"""The shipped examples give what their descriptions promise."""

import runpy
import sys

import pytest
from support import ROOT

import sceneproof

PANEL, TRAY = ROOT / "examples" / "panel", ROOT / "examples" / "tray"


def failures(result):
    return {row.id: row.measured for row in result.requirements if row.findings}


def test_the_panel_and_its_repair(tmp_path):
    contract = PANEL / "contract.yaml"
    narrow = sceneproof.check(PANEL / "scene.usda", contract=contract, out=tmp_path)
    assert (narrow.exit_code, failures(narrow)) == (2, {"panel-size": [0.24, 0.16, 0]})
    repaired = sceneproof.check(PANEL / "repaired.usda", contract=contract, previous=tmp_path)
    assert (repaired.verdict, failures(repaired)) == ("ACCEPT", {})
    assert [each.fate for each in repaired["panel-size"].earlier_findings] == ["fixed"]


def test_the_tray_fails_on_shape_alone():
    given = {"contract": "contract.yaml", "baseline": "baseline.usda", "bundle_root": TRAY}
    dented = sceneproof.check("scene.usda", **given)
    assert (dented.exit_code, failures(dented)) == (2, {"tray-shape": 0.04})
    assert sceneproof.check("repaired.usda", **given).verdict == "ACCEPT"


@pytest.mark.parametrize("example", [PANEL, TRAY], ids=lambda folder: folder.name)
def test_the_scenes_are_what_their_script_writes(example, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["make.py", str(tmp_path)])
    runpy.run_path(str(example / "make.py"), run_name="__main__")
    made, shipped = (
        {path.name: path.read_text() for path in folder.glob("*.usda")}
        for folder in (tmp_path, example)
    )
    assert made == shipped
