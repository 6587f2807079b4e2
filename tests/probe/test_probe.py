"""`sceneproof probe`, held against real checks of the faulty scenes."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest
from pxr import Usd, UsdGeom
from support import ROOT, attribute, box, group, ops, write_contract, write_scene

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import compose, open_bundle
from sceneproof.basics.progress import silent
from sceneproof.checks.context import Context
from sceneproof.cli.main import main
from sceneproof.probe.detection import Detector
from sceneproof.probe.faults import KINDS
from sceneproof.probe.planting import trials
from sceneproof.probe.runner import probe
from sceneproof.probe.tricks import TRICKS
from sceneproof.workflows.options import ProbeOptions

BOUND = 'prepend apiSchemas = ["MaterialBindingAPI"]'
CENTIMETRES = 'metersPerUnit = 0.01\nupAxis = "Y"'
THERE = {"check": "count", "select": "/World", "equals": 1}


def look(name, color):
    return f"""def Material "{name}" {{
    token outputs:surface.connect = </World/{name}/S.outputs:surface>
    def Shader "S" {{
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor = {color}
        token outputs:surface
    }}\n}}\n"""


def instancer(positions):
    return f"""def PointInstancer "Bricks" {{
    rel prototypes = </World/Bricks/Brick>
    int[] protoIndices = [0, 0]
    int64[] ids = [7, 9]
    quath[] orientations = [(1, 0, 0, 0), (0, 0, 0, 1)]
    {attribute("point3f[]", "positions", positions)}
    {ops(translate=(0, 5, 0), rotateZ=90)}
    {box("Brick", (0, 0, 0), (0.4, 0.2, 0.1))}\n}}\n"""


TABLE = box("Top", (0, 0, 0.7), (2, 1, 0.8)) + box("Leg", (0.8, 0.4, 0), (1.1, 0.6, 0.7))
YARD = "".join([
    look("Red", (1, 0, 0)),
    look("Blue", (0, 0, 1)),
    box("Floor", (-9, -9, -0.1), (9, 9, 0)),
    f'class Xform "Model" {{\n{TABLE}}}\n',
    group(
        "Table",
        meta=f"instanceable = true\nreferences = </World/Model>\n{BOUND}",
        more=f"rel material:binding = </World/Red>\n{ops(translate=(3, 0, 0), rotateZ=30)}",
    ),
    group("Cart", box("Body"), more=ops(translate={0: (-5, 0, 0), 2: (-3, 0, 0)})),
    instancer([(0, 0, 0), (2, 0, 0)]),
])  # fmt: skip
YARD_CONTRACT = (
    {"check": "rests_on", "select": "/World/Table", "target": "/World/Floor"},
    {"check": "position", "select": "/World/Cart", "center": [-3.5, 0.5, 0.5], "at": 1},
    {"check": "count", "select": "/World/Bricks", "equals": 2},
    {"check": "touches", "select": "/World/Table/Leg", "target": "/World/Table/Top"},
)


def probed(tmp_path, body, *requirements, most=100, seed=0, baseline=None, **stage):
    scene = write_scene(tmp_path / "scene.usda", body, **stage)
    contract = write_contract(tmp_path / "contract.json", *requirements)
    return probe(scene, ProbeOptions(contract=contract, faults=most, seed=seed, baseline=baseline))


def planting(scene, seed=0):
    delivered, copy = open_bundle(scene, None), open_bundle(scene, None)
    original = Context(compose(delivered))
    return original, trials(original, copy, seed)


def outcomes(found, subject):
    return {each.kind: each.outcome for each in found.faults if each.subject == subject}


def test_outcomes_and_remedies_agree_with_a_real_check_of_each_saved_fault(tmp_path):
    found = probed(tmp_path, YARD, *YARD_CONTRACT, seconds=2, most=30)
    assert {each.kind for each in found.faults} == {*KINDS, *TRICKS} - {"mirror", "strip", "stack"}
    assert found.caught and found.missed
    scene, saved = tmp_path / "scene.usda", tmp_path / "faulty.usda"
    remedies = {
        it.remedy.requirement["id"]: it.remedy.requirement for it in found.faults if it.remedy
    }
    mended = write_contract(tmp_path / "mended.json", *YARD_CONTRACT, *remedies.values())
    compares = any(it.remedy and it.remedy.needs_baseline for it in found.faults)
    copy = shutil.copy(scene, tmp_path / "copy.usda") if compares else None
    assert sceneproof.check(scene, contract=mended, baseline=copy).verdict == "ACCEPT"
    for fault, trial in zip(found.faults, planting(scene)[1], strict=False):
        assert fault.says == trial.fault.says
        trial.faulty.scene.stage.Export(str(saved))
        result = sceneproof.check(saved, contract=mended, baseline=copy)
        failed = {
            it.id for it in result.requirements if (it.status, it.severity) == ("FAIL", "required")
        }
        assert failed - remedies.keys() == set(fault.by if fault.outcome == "caught" else ()), fault
        assert fault.outcome == "caught" or fault.remedy.requirement["id"] in failed, fault


def world_box(stage, name):
    """By USD's own arithmetic, in the stage's units."""
    path, _, number = name.partition("[")
    prim, start = stage.GetPrimAtPath(path), Usd.TimeCode(0)
    poses = UsdGeom.XformCache(start)
    if number:
        row = list(prim.GetAttribute("ids").Get()).index(int(number[:-1]))
        matrix = UsdGeom.PointInstancer(prim).ComputeInstanceTransformsAtTime(start, start)[row]
        placed = [(prim.GetChild("Brick"), matrix * poses.GetLocalToWorldTransform(prim))]
    else:
        meshes = (it for it in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()) if it.IsA("Mesh"))
        placed = [(mesh, poses.GetLocalToWorldTransform(mesh)) for mesh in meshes]
    points = np.array([m.Transform(p) for it, m in placed for p in it.GetAttribute("points").Get()])
    return np.array([points.min(axis=0), points.max(axis=0)])


@pytest.mark.parametrize(("seed", "header", "unit", "up"), [
    (1, 'metersPerUnit = 1\nupAxis = "Z"', 1, 2), (2, CENTIMETRES, 0.01, 1),
])  # fmt: skip
def test_a_fault_is_what_it_says(tmp_path, seed, header, unit, up):
    scope = f'def Scope "Pair" {{\n{box("A")}{box("B", (2, 0, 0), (3, 2, 1))}}}\n'
    scene = write_scene(tmp_path / "scene.usda", YARD + scope, seconds=2, header=header)
    (original, planted), seen = planting(scene, seed), set()
    for trial in planted:
        name, says = trial.fault.subject.path, trial.fault.says
        if trial.kind not in ("lift", "sink", "shift", "resize", "turn"):
            continue
        old, new = (world_box(it.scene.stage, name) * unit for it in (original, trial.faulty))
        amount, close = float(re.search(r"[\d.]+", says)[0]), {"abs": 2e-3 * unit}
        if trial.kind == "resize":
            assert np.ptp(new, axis=0) == pytest.approx(np.ptp(old, axis=0) * amount / 100, **close)
        if trial.kind in ("resize", "turn"):
            assert new[0, up] == pytest.approx(old[0, up], **close), (name, says)
        else:
            axis = "xyz".index(says[-1]) if trial.kind == "shift" else up
            sign = -1 if trial.kind == "sink" or "-" in says else 1
            step = np.eye(3)[axis] * sign * amount * (0.001 if " mm" in says else 1)
            assert new == pytest.approx(old + step, **close), (name, says)
        seen.add(name)
    assert {"/World/Table/Leg", "/World/Bricks[9]", "/World/Pair", "/World/Cart"} <= seen


def test_a_late_thing_is_late_by_what_is_said_at_any_rate(tmp_path):
    cart = group("Cart", box("Body"), more=ops(translate={0: (0, 0, 0), 2: (2, 0, 0)}))
    header = "metersPerUnit = 1\nstartTimeCode = 0\nendTimeCode = 48\ntimeCodesPerSecond = 48"
    _, planted = planting(write_scene(tmp_path / "scene.usda", cart, header=header))
    trial = next(each for each in planted if each.kind == "retime")
    says = trial.fault.says.split()
    late = float(says[1]) * (1 if says[-1] == "late" else -1)
    place = trial.faulty.scene.layout.nodes["/World/Cart"].pose.at(0.5)[3, 0]
    assert place == pytest.approx(2 * (0.5 - late))


def test_a_moving_instance_is_retimed_and_left_behind_alone(tmp_path):
    body = instancer({0: [(0, 0, 0), (2, 0, 0)], 2: [(0, 3, 0), (2, 3, 0)]})
    _, planted = planting(write_scene(tmp_path / "scene.usda", body, seconds=2))
    moved = {}
    for trial in (each for each in planted if each.kind in ("retime", "detach")):
        bricks = trial.faulty.scene.stage.GetPrimAtPath("/World/Bricks")
        halfway = np.array(bricks.GetAttribute("positions").Get(24))[:, 1]
        moved[trial.kind, trial.fault.subject.path[-2]] = (halfway != 1.5).tolist()
    assert moved == {(k, n): [n == "7", n == "9"] for k in ("retime", "detach") for n in "79"}


@pytest.mark.parametrize("seed", range(3))
def test_turning_what_is_round_is_no_fault(tmp_path, seed):
    body = f'def Sphere "Ball" {{\n{ops(translate=(9, 0, 0))}\n}}\ndef Cylinder "Drum" {{}}'
    found = probed(tmp_path, body, THERE, seed=seed)
    assert {each.kind for each in found.faults} - set(TRICKS) == set(KINDS) - {
        "turn",
        "detach",
        "retime",
        "rebind",
    }
    assert found.notes == ["Nothing was found to turn, detach, retime or rebind."]


def test_a_large_series_does_not_take_all_the_faults(tmp_path):
    crates = "".join(box(f"Crate{n}", (2 * n, 3, 0), (2 * n + 1, 5, 1)) for n in range(30))
    found = probed(tmp_path, crates + box("Pump", high=(1, 2, 1)), THERE, most=6)
    assert len(outcomes(found, "/World/Pump")) == 3
    deleted = probed(tmp_path, crates, THERE, most=4).faults[-1]
    assert deleted.remedy.requirement.items() >= {"select": "/World/Crate*", "equals": 30}.items()


def test_what_fails_already_is_no_catch(tmp_path):
    body = box("A", high=(2, 1, 1)) + box("B", (5, 0, 0), (6, 1, 1))
    found = probed(tmp_path, body, {"check": "size", "select": "/World/*", "size": [1, 1, 1]})
    assert outcomes(found, "/World/A")["resize"] == "missed"
    assert outcomes(found, "/World/B")["resize"] == "caught"
    assert found.notes[0].startswith("The scene already fails r0.")


def test_advice_and_questions_catch_nothing(tmp_path):
    size = {"check": "size", "select": "/World/A", "size": [1, 1, 1], "severity": "advisory"}
    body = box("A") + box("B", (5, 0, 0), (6, 1, 1))
    found = probed(tmp_path, body, size, {"ask": "Is it tidy?"}, {"check": "nvidia"})
    assert (found.caught, outcomes(found, "/World/A")["resize"]) == (0, "flagged")
    assert "saved files: r2" in found.notes[0] and "through r1" in found.notes[1]


def test_a_row_that_becomes_undecided_is_counted_apart(tmp_path):
    cart = group("Cart", box("Body"), more=ops(translate={1: (0, 0, 0), 2: (2, 0, 0)}))
    fence = box("Fence", (-5, -2, 0), (5, -1.9, 0.2))
    scene = write_scene(tmp_path / "scene.usda", cart + fence, seconds=2)
    seen = {"check": "visible", "select": "/World/Cart", "min": 0.5, "during": [0, 0.99]}
    seen["view"] = {"from": "front"}
    contract = read_contract(write_contract(tmp_path / "contract.json", seen))
    for seed in range(9):
        original, planted = planting(scene, seed)
        trial = next(each for each in planted if each.kind == "retime")
        if trial.fault.says.endswith("early"):
            break
    detector = Detector(contract, original, silent)
    assert detector.outcome("/World/Cart", trial.faulty) == ("unknown", ["r0"])


def test_tricks_get_past_a_loose_contract_and_not_a_tight_one(tmp_path):
    crates = (group(f"Crate_{n}", box("Body", (2 * n, 0, 0), (2 * n + 1, 1, 1))) for n in range(2))
    body = box("Floor", (-9, -9, -0.1), (9, 9, 0)) + "".join(crates)
    stand = {"check": "rests_on", "select": "/World/Crate_*", "target": "/World/Floor"}
    two = {"check": "count", "select": "/World/Crate_*", "equals": 2}

    def let_through(*requirements):
        faults = probed(tmp_path, body, *requirements).faults
        tricks = [it for it in faults if it.kind in TRICKS and "Crate" in it.subject]
        assert {it.kind for it in tricks} >= {"hide", "rename", "speck", "empty", "fade", "stack"}
        return {it.kind for it in tricks if it.outcome in ("missed", "flagged")}

    assert let_through(stand) == {"rename", "stack", "fade"}
    assert let_through(stand, two) == set()


def test_the_scene_may_be_its_own_baseline(tmp_path):
    same = {"check": "unchanged", "select": "/World/A"}
    body = box("A", high=(2, 1, 1)) + box("B", (5, 0, 0), (6, 1, 1))
    alone = probed(tmp_path, body, same)
    assert (alone.caught, alone.notes[0]) == (0, "Without --baseline, r0 can catch nothing.")
    found = probed(tmp_path, body, same, baseline=tmp_path / "scene.usda")
    assert set(outcomes(found, "/World/A").values()) == {"caught"}


def test_the_page_shows_what_is_printed_and_pasting_it_catches_them(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/contracts.md").read_text(encoding="utf-8")
    command = shlex.split(re.search(r"^sceneproof (probe .*)$", page, re.MULTILINE)[1])
    folder = shutil.copytree(ROOT / "examples/panel", tmp_path / "examples/panel")
    monkeypatch.chdir(tmp_path)
    files = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert printed == re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    assert {path: path.read_bytes() for path in folder.iterdir() if path.is_file()} == files
    with (folder / "contract.yaml").open("a") as contract:
        contract.write(printed.partition("`requirements`:\n")[2])
    assert main([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["sceneproof"], found["planted"], found["caught"]) == (1, 13, 12)


@pytest.mark.parametrize(("body", "flags", "cause"), [
    (box("A"), ["--faults", "0"], "--faults must be at least 1"),
    ("", [], "shows nothing to plant a fault in"),
    ("def {", [], "cannot be opened"),
])  # fmt: skip
def test_bad_input_is_named(tmp_path, capsys, body, flags, cause):
    scene = write_scene(tmp_path / "scene.usda", body)
    contract = write_contract(tmp_path / "contract.json", THERE)
    assert main(["probe", str(scene), "--contract", str(contract), *flags]) == 4
    assert cause in capsys.readouterr().err
