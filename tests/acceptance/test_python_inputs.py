"""`sceneproof.check` on an open stage, and with a contract that is a dict."""

import copy
from pathlib import Path

import numpy as np
import pytest
from pxr import Sdf, Usd, UsdGeom
from support import box, write_contract, write_scene

import sceneproof
from sceneproof.cli.main import main

SIZE = {"id": "size", "check": "size", "select": "/World/Box", "size": [1, 1, 1]}
KEPT = {"id": "kept", "check": "unchanged", "select": "/World/Box"}


def contract(*requirements, **top):
    return {"sceneproof": 1, "requirements": list(requirements), **top}


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_scene(tmp_path / "job" / "scene.usda", box("Box"))


@pytest.fixture
def stage(scene):
    return Usd.Stage.Open(str(scene))


def stretch(stage):
    UsdGeom.Xformable(stage.GetPrimAtPath("/World/Box")).AddScaleOp().Set((2, 1, 1))


def state_of(stage):
    layers = [(it.identifier, it.dirty, it.ExportToString()) for it in stage.GetLayerStack()]
    return layers, stage.GetEditTarget().GetLayer(), stage.GetMutedLayers(), stage.GetLoadSet()


def test_a_dict_gives_the_result_of_the_same_file(scene):
    written = contract(SIZE | {"size": (np.float32(1), "1000 mm", 1)}, intended_use="A test")
    before = copy.deepcopy(written)
    file = write_contract(Path("contract.json"), SIZE, intended_use="A test")
    result = sceneproof.check(scene, contract=written)
    assert (result.verdict, result.contract) == ("ACCEPT", "<dict>")
    assert result.model_copy(update={"contract": file.name}) == sceneproof.check(
        scene, contract=file
    )
    assert written == before


def test_the_approval_of_a_file_covers_the_same_dict(scene):
    write_contract(Path("contract.json"), SIZE)
    assert main(["approve", "contract.json", "--review", "review", "--by", "Olga", "--yes"]) == 0
    assert sceneproof.check(scene, contract=contract(SIZE), review="review").approval == "recorded"
    looser = contract(SIZE | {"tolerance": 1})
    assert sceneproof.check(scene, contract=looser, review="review").approval == "stale"


@pytest.mark.parametrize(
    ("written", "error"),
    [
        ({}, "contract: the format version is missing"),
        ([SIZE], "contract: a contract is a map"),
        (contract(sceneproof=2), "contract['sceneproof']: this Sceneproof reads"),
        (contract(SIZE, SIZE), "contract['requirements'][1]['id']: two requirements"),
        (contract(SIZE | {"check": "sise"}), "[0]['check']: no check named \"sise\". Did you mean"),
        (contract(SIZE | {"tolerence": 1}), "[0]['tolerence']: \"size\": no key named"),
        (contract(SIZE | {"size": [1, "1 kg", 1]}), "contract['requirements'][0]['size'][1]:"),
        (contract(SIZE | {"size": [1, float("nan"), 1]}), "[0]['size'][1]:"),
        (contract(SIZE | {"select": {"/World"}}), "[0]['select']: must be text, a path"),
        (contract(SIZE, include="gone.yaml"), "contract['include'][0]: \"gone.yaml\" is no file"),
    ],
)
def test_a_fault_in_a_dict_names_its_key(scene, written, error):
    result = sceneproof.check(scene, contract=written)
    assert result.verdict == "ERROR"
    assert error in result.error


def test_a_dict_that_holds_itself_is_refused(scene):
    written = contract()
    written["requirements"].append(written)
    assert "holds itself" in sceneproof.check(scene, contract=written).error


def test_paths_in_a_dict_start_at_the_working_directory_and_not_in_the_delivery(scene):
    write_contract(Path("shared.json"), SIZE | {"size": [2, 2, 2]})
    write_contract(Path("job/shared.json"), SIZE)
    written = contract(include=[Path("shared.json")])
    assert sceneproof.check(scene, contract=written, bundle_root="job").verdict == "REJECT"


@pytest.mark.parametrize("name", ["scene", "baseline", "out", "review"])
def test_an_argument_of_another_type_is_named(scene, name):
    error = sceneproof.check(**{"scene": scene, name: Sdf.Layer.CreateAnonymous()}).error
    assert error.startswith(f"`{name}` must be") and "not Layer" in error


def test_a_stage_with_no_edits_gives_the_result_of_its_file(scene):
    saved = sceneproof.check(scene, contract=contract(SIZE), review="review")
    stage = Usd.Stage.Open(str(scene))
    assert sceneproof.check(stage, contract=contract(SIZE), review="review") == saved


@pytest.mark.parametrize("layer", ["GetRootLayer", "GetSessionLayer"])
def test_unsaved_edits_are_checked_and_the_stage_is_left_alone(scene, stage, layer):
    saved, text = sceneproof.check(stage, contract=contract(SIZE)), scene.read_text()
    stage.SetEditTarget(getattr(stage, layer)())
    stretch(stage)
    before, prim = state_of(stage), stage.GetPrimAtPath("/World/Box")
    result = sceneproof.check(
        stage, contract=contract(SIZE, SIZE | {"id": "all", "select": "//B*"})
    )
    assert (saved.verdict, result.verdict) == ("ACCEPT", "REJECT")
    assert result["size"].measured == [2, 1, 1]
    assert result.revision != saved.revision
    assert (state_of(stage), prim.IsValid(), scene.read_text()) == (before, True, text)


def test_a_file_that_was_mended_behind_the_stage_does_not_pass_it(scene):
    write_scene(scene, box("Box", high=(2, 1, 1)))
    stage = Usd.Stage.Open(str(scene))
    write_scene(scene, box("Box"))
    before = state_of(stage)
    assert sceneproof.check(stage, contract=contract(SIZE)).verdict == "REJECT"
    assert state_of(stage) == before


@pytest.mark.parametrize("root", [None, "job"])
def test_a_stage_in_memory_is_checked_and_reported(scene, root):
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(scene.read_text())
    assert sceneproof.check(stage, contract=contract(SIZE), bundle_root=root).verdict == "ACCEPT"
    stretch(stage)
    result = sceneproof.check(stage, contract=contract(SIZE), bundle_root=root, out="out")
    assert result.verdict == "REJECT"
    # A layer of findings would lie over a file that is not what was measured.
    assert sorted(path.name for path in Path("out").iterdir()) == ["report.html", "result.json"]


def test_an_outside_validator_does_not_pass_the_saved_file_in_its_place(stage):
    stretch(stage)
    row = sceneproof.check(stage, contract=contract({"id": "valid", "check": "nvidia"}))["valid"]
    assert row.status == "UNKNOWN" and "unsaved" in row.findings[0].message


def test_unsaved_edits_cannot_be_reviewed(stage):
    stretch(stage)
    assert "Save the stage" in sceneproof.check(stage, review="review").error
    assert not Path("review").exists()


def test_a_stage_must_lie_in_the_bundle_root(stage):
    Path("other").mkdir()
    assert "outside the bundle root" in sceneproof.check(stage, bundle_root="other").error
    assert "is not a folder" in sceneproof.check(stage, bundle_root="gone").error


@pytest.mark.parametrize("live", [False, True])
def test_edits_in_the_session_layer_are_compared_with_the_file(scene, stage, live):
    baseline = Usd.Stage.Open(str(scene)) if live else scene
    stage.SetEditTarget(stage.GetSessionLayer())
    stretch(stage)
    assert sceneproof.check(stage, baseline=baseline, contract=contract(KEPT)).verdict == "REJECT"


@pytest.mark.parametrize("session", [False, True])
def test_a_baseline_that_shares_the_edited_layer_is_refused(scene, stage, session):
    twin = Usd.Stage.Open(str(scene))
    stretch(stage)
    if session:
        Sdf.CreatePrimInLayer(stage.GetSessionLayer(), "/World")
    before = state_of(stage)
    for baseline in (stage, twin, scene):
        assert sceneproof.check(stage, baseline=baseline, contract=contract(KEPT)).error
    assert state_of(stage) == before


def test_a_baseline_file_reloads_no_layer_of_the_stage(scene):
    part = write_scene(Path("job/part.usda"), box("Part"))
    for path in (scene, Path("job/before.usda")):
        write_scene(path, box("Box"), header="subLayers = [@part.usda@]")
    stage = Usd.Stage.Open(str(scene))
    write_scene(part, box("Other"))
    before = state_of(stage)
    result = sceneproof.check(stage, baseline="job/before.usda", contract=contract(KEPT))
    assert (result.verdict, state_of(stage)) == ("ERROR", before)
