"""A robot in the report's page, in `inspect` and in a drafted contract."""

import numpy as np
import pytest
from pxr import Usd, UsdPhysics
from report.scenes import passing
from report.test_view import box_of, live, pixels, settled  # noqa: F401 - a fixture.
from support import ROOT

import sceneproof
from sceneproof.acceptance.opening import load_scene
from sceneproof.cli.main import main
from sceneproof.geometry.boxes import union
from sceneproof.inspection.inspect import inspect_scene
from sceneproof.inspection.records import Inspection
from sceneproof.report import illustration
from sceneproof.report.kinematics import kinematics_of
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.posing import Posing
from sceneproof.scene.scene import Scene

CELL = ROOT / "examples" / "robot_cell"
JOINTS, PAD = "/World/Robot/Joints", "/World/Robot/FingerRear/Pad"


def in_memory():
    return Usd.Stage.Open(Usd.Stage.Open(str(CELL / "repaired.usda")).Flatten())


def drawn_box(scene, path, time=0.0):
    return union(boxes_of([part for part in scene.layout.parts if part.path == path], time))


def green_share(page):
    image = pixels(settled(page).locator("#port"))
    return (image[..., 1] - image[..., ::2].max(axis=2) > 15).mean()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The result, its page, and the scene that each picture was drawn from."""
    out, pictured = tmp_path_factory.mktemp("cell"), {}

    def noted(located, surfaces, renderer):
        pictured[located.row.id] = surfaces.scene
        return illustration.FindingImage(b"", (1, 1))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(illustration, "draw_picture", noted)
        result = sceneproof.check(CELL / "scene.usda", contract=CELL / "contract.yaml", out=out)
    return result, out / "report.html", pictured


def test_the_view_poses_simulates_and_shows_colliders(live, report):  # noqa: F811
    result, file, pictured = report
    page, posing = (
        live(file, reduced_motion="reduce"),
        Posing(load_scene(CELL / "scene.usda", None)),
    )
    rest, waist = drawn_box(posing.scene, PAD), page.get_by_role("slider", name="Waist")
    assert box_of(page, PAD) == pytest.approx(rest, abs=1e-4)
    assert "Shoulder revolute, -30° to 80°" in page.locator("#links").text_content()
    assert [float(waist.get_attribute(end)) for end in ("min", "max")] == pytest.approx([-120, 120])
    assert not page.locator("#player").is_visible()

    # The pad is on a mimic joint, at the end of the chain.
    waist.fill("-70")
    page.get_by_role("slider", name="Elbow").fill("25")
    page.get_by_role("slider", name="GripFront").fill("20")
    pose = {f"{JOINTS}/Waist": -70, f"{JOINTS}/Elbow": 25, f"{JOINTS}/GripFront": 0.02}
    assert box_of(page, PAD) == pytest.approx(drawn_box(posing.posed(pose), PAD), abs=1e-4)
    follower = page.get_by_role("slider", name="GripRear")
    assert follower.is_disabled() and float(follower.input_value()) == pytest.approx(-20)

    page.locator("#finding-1 .fly").click()
    pose = result["clear-of-fence"].findings[0].pose
    assert float(waist.input_value()) == pytest.approx(pose[f"{JOINTS}/Waist"])
    assert box_of(page, PAD) == pytest.approx(drawn_box(posing.posed(pose), PAD), abs=1e-4)
    page.locator("#rest").click()
    assert box_of(page, PAD) == pytest.approx(rest, abs=1e-4)
    assert not page.evaluate("sceneproof.stage.atStop"), "its marks belong to its pose"

    page.locator("#finding-3 .fly").click()
    sagged = drawn_box(pictured["holds-its-pose"], PAD, result["holds-its-pose"].findings[0].time)
    assert sagged[0, 2] < rest[0, 2] - 0.1
    assert box_of(page, PAD) == pytest.approx(sagged, abs=1e-4)
    assert waist.is_disabled() and page.locator("#clock").text_content().endswith("simulated")
    page.locator("#time").fill("0.15")
    on_the_way = drawn_box(pictured["holds-its-pose"], PAD, 0.15)
    assert box_of(page, PAD) == pytest.approx(on_the_way, abs=1e-3)
    page.locator("#home").click()
    assert box_of(page, PAD) == pytest.approx(rest, abs=1e-4)

    before = green_share(page)
    page.locator("#colliders").click()
    assert green_share(page) > before + 0.05
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_scene_with_no_joints_shows_none_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr(illustration, "_MOST_PICTURES", 0)
    passing(tmp_path)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert [name for name in ("links", "joints", "colliders") if f'id="{name}"' in page] == []
    assert inspect_scene(tmp_path / "scene.usda").kinematics is None


def test_inspect_lists_the_tree(capsys):
    main(["inspect", str(CELL / "repaired.usda")])
    printed = " ".join(capsys.readouterr().out.split())
    assert "(7 links, 7 joints, 23.7 kg)" in printed
    assert "FingerRear 0.1 kg GripRear: prismatic, -30 mm to 0 mm, mimics GripFront" in printed
    stored = inspect_scene(CELL / "repaired.usda").model_dump()
    assert [link["depth"] for link in stored["kinematics"]["links"]] == [0, 1, 2, 3, 4, 5, 5]
    del stored["kinematics"]
    assert Inspection.model_validate(stored).kinematics is None


def test_a_broken_robot_is_still_listed():
    stage = in_memory()
    stage.GetPrimAtPath("/World/Robot/Hand").GetAttribute("physics:mass").Set(np.nan)
    UsdPhysics.Joint.Get(stage, f"{JOINTS}/Elbow").GetBody0Rel().SetTargets(["/World/Gone"])
    found = kinematics_of(Scene.of_stage(stage))
    links = {link.name: link for link in found.links}
    assert (links["Hand"].weight, links["Forearm"].hold) == ("unknown", "floating")
    assert [joint.name for joint in found.other_joints] == ["Elbow"]
    assert found.headline == "7 links, 7 joints"


def test_a_drafted_contract_holds_the_robot_to_what_it_is(tmp_path):
    contract = tmp_path / "contract.yaml"
    main(["draft", str(CELL / "repaired.usda"), "--out", str(contract)])
    assert sceneproof.check(CELL / "repaired.usda", contract=contract).verdict == "ACCEPT"
    stage = in_memory()
    prim = stage.GetPrimAtPath
    prim("/World/Robot/Forearm").GetAttribute("physics:mass").Set(2.6)
    prim(f"{JOINTS}/Waist").GetAttribute("physics:upperLimit").Set(110)
    prim(f"{JOINTS}/Wrist").GetAttribute("physics:axis").Set("X")
    prim(f"{JOINTS}/GripFront").SetTypeName("PhysicsRevoluteJoint")
    prim(f"{JOINTS}/Mount").SetActive(False)
    UsdPhysics.ArticulationRootAPI.Apply(prim("/World/Robot/Hand"))
    result = sceneproof.check(stage, contract=contract)
    failed = {row.id for row in result.requirements if row.status == "FAIL" and row.kind != "rule"}
    assert failed == {
        "forearm-mass",
        "waist-joint",
        "wrist-joint",
        "gripfront-joint",
        "mount-joint",
        "joints-count",
        "articulation-roots-count",
    }
