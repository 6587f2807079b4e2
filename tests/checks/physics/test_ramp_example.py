"""The ramp example gives what its description promises."""

import runpy
import sys

import pytest
from support import ROOT

import sceneproof

pytest.importorskip("mujoco")

RAMP = ROOT / "examples" / "ramp"


def test_the_parcel_arrives_only_on_the_steeper_chute(tmp_path):
    contract = RAMP / "contract.yaml"
    stuck = sceneproof.check(RAMP / "scene.usda", contract=contract, out=tmp_path)
    assert (stuck.verdict, stuck["arrives"].measured) == ("REJECT", pytest.approx(1.48, abs=1e-3))
    assert sceneproof.check(RAMP / "repaired.usda", contract=contract).verdict == "ACCEPT"


def test_a_missing_parcel_fails_though_nothing_is_left_to_simulate(tmp_path):
    text = (RAMP / "repaired.usda").read_text().replace('"Parcel" (', '"Parcel" (active = false')
    (tmp_path / "scene.usda").write_text(text)
    result = sceneproof.check(tmp_path / "scene.usda", contract=RAMP / "contract.yaml")
    assert (result.verdict, result["arrives"].findings[0].code) == ("REJECT", "empty-selection")


def test_the_scenes_are_what_their_script_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["make.py", str(tmp_path)])
    runpy.run_path(str(RAMP / "make.py"), run_name="__main__")
    for name in ("scene.usda", "repaired.usda"):
        assert (tmp_path / name).read_text() == (RAMP / name).read_text()
