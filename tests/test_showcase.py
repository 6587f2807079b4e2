"""The example machines fail for the reasons that they are meant to show, and no others."""

import re
import runpy
import sys
from functools import cache
from unittest.mock import ANY

import pytest
from pxr import Usd
from support import ROOT

import sceneproof
from sceneproof.checks import motion, space

EXAMPLES = ROOT / "examples"
# The measured values follow from the scripts' dimensions.
FAULTS = {
    "press_line": {
        "arm-rigid": 1.005,  # a diagonal of the 2 m beam, times 1 - cos 60°
        "gripper-on-arm": 0.7927,  # from the beam's tip to the end of the gripper's bar
        "suspect.stretch": 0.9957,
    },
    "crank_slider": {
        "big-end": 0.02929,  # the throw, times 1 - cos 45°
        "small-end": 0.003188,
    },
    "dairy": {
        "product-line": 0.18,
        "no-raw-milk": 0,
        "tanks-stainless": None,
        "plate-service": 0.5,
        "lines": 5,
        "as-drawn": 4,
        "stream": None,
        "delivery.bindings": None,
    },
    "robot_cell": {
        "clear-of-fence": 0,
        "reaches-tables": ANY,  # It depends on where the search stops.
        "holds-its-pose": 0.2378,
    },
    "distribution_centre": {
        "forklift-route": 0.94,
        "pallets-seated": 0.15,
        "indicator-true": 3,  # 1.5 s late, twice
        "suspect.floating": 0.15,
    },
}
each_example = pytest.mark.parametrize("name", FAULTS)


@cache
def checked(name, scene="scene.usda"):
    return sceneproof.check(EXAMPLES / name / scene, contract=EXAMPLES / name / "contract.yaml")


def open_rows(result):
    return {row.id: row for row in result.requirements if row.status not in ("PASS", "NO_SUBJECTS")}


def make(name, *arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["make.py", *map(str, arguments)])
    monkeypatch.setattr(sys, "path", sys.path.copy())
    runpy.run_path(str(EXAMPLES / name / "make.py"), run_name="__main__")


@each_example
def test_the_delivered_scene_fails_for_its_faults_alone(name):
    result = checked(name)
    rows = open_rows(result)
    if name == "dairy":  # OpenUSD's own validator sees the dead binding too.
        rows.pop("delivery.openusd", None)
    assert result.verdict == "REJECT"
    assert {row.status for row in rows.values()} == {"FAIL"}
    assert {key: row.measured for key, row in rows.items()} == {
        key: pytest.approx(value, rel=0.01, abs=1e-6) if isinstance(value, int | float) else value
        for key, value in FAULTS[name].items()
    }


@each_example
def test_the_repair_is_accepted_with_no_finding(name):
    result = checked(name, "repaired.usda")
    assert (result.verdict, open_rows(result)) == ("ACCEPT", {})


@pytest.mark.parametrize(
    ("name", "row", "subject", "time"),
    [
        ("press_line", "gripper-on-arm", "/World/Transfer/Gripper", 1.5),
        ("press_line", "suspect.stretch", "/World/Transfer/Arm/Beam", 1.5),
        ("dairy", "tanks-stainless", "/World/Equipment/BufferTank/Shell", 0),
        ("distribution_centre", "pallets-seated", "/World/Storage/Block2/Stock/Pallet1", 0),
    ],
)
def test_a_finding_says_what_and_when(name, row, subject, time):
    (finding,) = checked(name)[row].findings
    assert (finding.subject, finding.time) == (subject, pytest.approx(time, abs=0.05))


def test_the_forbidden_route_names_the_bypass():
    (finding,) = checked("dairy")["no-raw-milk"].findings
    assert "/World/Pipes/Bypass" in finding.message


def test_the_crank_holds_together_at_every_key(tmp_path):
    joint = "check: attached, select: /World/Rod, target: /World/Crank, target_point: [0.1, 0, 0]"
    rows = "".join(
        f"- {{id: key-{at}, at: {at}, tolerance: 0.01 mm, {joint}}}\n" for at in range(5)
    )
    contract = tmp_path / "contract.yaml"
    contract.write_text(f"sceneproof: 1\nintended_use: Look at keys\nrequirements:\n{rows}")
    result = sceneproof.check(EXAMPLES / "crank_slider" / "scene.usda", contract=contract)
    assert result.verdict == "ACCEPT"


def test_the_contracts_use_every_space_and_motion_check():
    used = {row.check for name in FAULTS for row in checked(name).requirements}
    assert {check.kind for check in (*space.CHECKS, *motion.CHECKS)} - used == set()


@each_example
def test_every_clause_of_the_brief_is_cited(name):
    brief = (EXAMPLES / name / "brief.md").read_text(encoding="utf-8")
    sources = [row.source for row in checked(name).requirements if row.kind != "rule"]
    cited = {number for source in sources for number in re.findall(r"\d+", source)}
    assert cited == set(re.findall(r"^(\d+)\. ", brief, re.MULTILINE))


@each_example
def test_the_scenes_are_what_their_script_writes(name, tmp_path, monkeypatch):
    make(name, tmp_path, monkeypatch=monkeypatch)
    made, shipped = (
        {path.name: path.read_text().splitlines() for path in folder.glob("*.usda")}
        for folder in (tmp_path, EXAMPLES / name)
    )
    assert made == shipped


def test_a_larger_centre_has_its_size_and_the_same_faults(tmp_path, monkeypatch):
    make("distribution_centre", tmp_path, "--prims", 3000, monkeypatch=monkeypatch)
    stage = Usd.Stage.Open(str(tmp_path / "scene.usda"))
    assert 2990 <= len(list(stage.Traverse(Usd.TraverseInstanceProxies()))) <= 3000
    contract = EXAMPLES / "distribution_centre" / "contract.yaml"
    result = sceneproof.check(tmp_path / "scene.usda", contract=contract)
    assert set(open_rows(result)) == set(FAULTS["distribution_centre"])
