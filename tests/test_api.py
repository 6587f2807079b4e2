"""The public functions that open, measure, render and build."""

import numpy as np
import pytest
from pxr import Usd, UsdGeom
from support import ROOT, box, write_scene

import sceneproof
from sceneproof import InputError, open_scene, select

PRESS_LINE = ROOT / "examples/press_line/scene.usda"
TARP = 'def NurbsPatch "Tarp" {\npoint3f[] points = [(0, 0, 0), (1, 0, 0)]\n}'


def test_every_public_name_loads():
    assert all(getattr(sceneproof, name) is not None for name in sceneproof.__all__)
    with pytest.raises(AttributeError, match="nothing"):
        sceneproof.nothing  # noqa: B018


def test_subjects_are_measured_in_metres(tmp_path):
    body = box("A") + box("B", (1.25, 0, 0), (2, 1, 1)) + box("C", (0.9, 0, 0), (1.1, 1, 1))
    a, b, c = select(open_scene(str(write_scene(tmp_path / "s.usda", body))), "/World/*")
    assert (a.path, b.box().tolist()) == ("/World/A", [[1.25, 0, 0], [2, 1, 1]])
    assert (a.distance_to(b), a.overlap_with(b)) == (pytest.approx(0.25), 0)
    assert (a.distance_to(c), a.overlap_with(c)) == (0, pytest.approx(0.1))


def test_a_subject_is_posed_at_the_time_asked():
    scene = open_scene(PRESS_LINE)
    for at, length in ((0, 2.01), ("1500 ms", 1.005)):
        ((points, _),) = select(scene, "/World/Transfer/Arm/Beam", at=at)[0].meshes()
        longest = np.linalg.norm(points[:, None] - points, axis=2).max()
        assert longest == pytest.approx(length, abs=0.02)


def test_a_stage_is_followed_through_its_edits():
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    cube = UsdGeom.Cube.Define(stage, "/Cube")
    scene = open_scene(stage)
    for size, color in ((2, (1, 0, 0)), (4, (0, 0, 1)), (6, (0, 1, 0))):
        cube.GetSizeAttr().Set(size)
        cube.GetDisplayColorAttr().Set([color])
        assert select(scene, "/Cube")[0].box()[1].tolist() == [size / 2] * 3
        image = sceneproof.render_image(scene, view="front", size=(32, 32))
        assert np.argmax(image.getpixel((16, 16))[:3]) == np.argmax(color)


@pytest.mark.parametrize(("body", "expression", "at", "cause"), [
    (box("A"), "/World/B", 0, "/World/B"),
    (box("A"), "/World/B*", 0, "matches nothing"),
    (box("A"), "/World/A", 3, "is still"),
    (box("A") + TARP, "/World", 0, "/World/Tarp cannot be measured"),
    (box("A") + 'def "B" (references = @gone.usda@) {}', "/World/A", 0, "not whole: gone.usda"),
])  # fmt: skip
def test_nothing_is_left_out_in_silence(tmp_path, body, expression, at, cause):
    with pytest.raises(InputError, match=cause):
        select(open_scene(write_scene(tmp_path / "s.usda", body)), expression, at=at)


def test_a_stage_that_is_only_partly_loaded_is_not_measured(tmp_path):
    write_scene(tmp_path / "part.usda", box("Big", high=(5, 5, 5)))
    path = str(write_scene(tmp_path / "s.usda", box("A") + 'def "B" (payload = @part.usda@) {}'))
    masked = Usd.Stage.OpenMasked(path, Usd.StagePopulationMask(["/World/A"]))
    with pytest.raises(InputError, match="population mask"):
        select(open_scene(masked), "/World")
    stage = Usd.Stage.Open(path, Usd.Stage.LoadNone)
    scene = open_scene(stage)
    with pytest.raises(InputError, match="/World/B is not loaded"):
        select(scene, "/World")
    stage.Load()
    assert select(scene, "/World")[0].box()[1].tolist() == [5, 5, 5]


def test_a_world_repairs_a_delivery(tmp_path):
    panel = ROOT / "examples/panel"
    terms = {"contract": str(panel / "contract.yaml"), "delivery": str(panel / "scene.usda")}
    world = sceneproof.new_world(str(tmp_path / "w"), "Make the panel fit", **terms)
    widen = {"type": "Scale", "args": {"name": "Panel", "factor": [1.25, 1, 1]}}
    assert world.act([widen]).refused.gate == "look"
    world = sceneproof.new_world(tmp_path / "blind", "Make it fit", without=["look"], **terms)
    assert sceneproof.open_world(str(world.folder)).act([widen]).refused is None
    sceneproof.export(world, str(tmp_path / "panel.usdz"))
    assert sceneproof.check(tmp_path / "panel.usdz", contract=terms["contract"]).verdict == "ACCEPT"
