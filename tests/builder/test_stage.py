import shutil

import numpy as np
import pytest
from builder.observe.blocks import Blocks, png_of
from pxr import Usd, UsdGeom, UsdLux, UsdPhysics, UsdValidation

import sceneproof
from sceneproof.acceptance.opening import open_scene
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import floor_texture
from sceneproof.builder.assets.sources.finding import Sources
from sceneproof.builder.observe.viewpoints import camera_for, solids_of
from sceneproof.builder.stage import write_scene
from sceneproof.builder.state import AgentView
from sceneproof.render.views import authored

CAMERA = "/World/Looks/Camera"


@pytest.fixture
def blocks(tmp_path):
    blocks = Blocks(tmp_path)
    blocks.add("Camera", (0.5, 0.5, 0.5), (0, 0, 0.25), description='a "box" @with@\n\0\\ ü')
    blocks.add("Camera_copy_1", (0.5, 0.5, 0.5), (1, 0, 0.25), rotation=(0, 0, 30))
    blocks.add("Light", (0.2, 0.2, 0.2), (0, 0, 0.6), look={"image": png_of([[[9, 99, 199]]])})
    blocks.add("waiting", (1, 1, 1), placed=False)
    return blocks


def written(blocks, **state):
    path = blocks.library.folder.parent / "scene" / "scene.usda"
    write_scene(blocks.state(**state), blocks.library, path)
    return path


def files(path):
    return {each.name: each.read_bytes() for each in path.parent.rglob("*") if each.is_file()}


@pytest.mark.parametrize("world", ["empty", "open", "room"])
def test_a_scene_passes_every_rule_and_validator_away_from_its_library(blocks, tmp_path, world):
    floor = None
    if world == "empty":
        blocks.items.clear()
    if world == "room":
        blocks.enclose()
        floor = blocks.library.add_floor(floor_texture("grey tiles", Sources()))
    moved = shutil.move(written(blocks, floor=floor).parent, tmp_path / "elsewhere") / "scene.usda"
    shutil.rmtree(blocks.library.folder)
    statuses = {row.id: row.status for row in sceneproof.check(moved).requirements}
    assert {*statuses.values()} == {"PASS", "NO_SUBJECTS"}
    assert world == "empty" or statuses["suspect.overlap"] == statuses["suspect.floating"] == "PASS"
    context = UsdValidation.ValidationContext(
        UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    )
    assert [each.GetMessage() for each in context.Validate(Usd.Stage.Open(str(moved)))] == []


def test_placed_objects_are_components_and_copies_are_instances(blocks):
    blocks.enclose()
    stage = Usd.Stage.Open(str(written(blocks)))
    prims = {prim.GetName(): prim for prim in stage.GetDefaultPrim().GetChildren()}
    assert [*prims] == ["Floor", "Looks", "Room", "Camera", "Camera_copy_1", "Light"]
    assert all(prims[name].IsComponent() for name in ("Camera", "Light", "Room"))
    assert prims["Camera"].IsInstance()
    assert prims["Camera"].GetPrototype() == prims["Camera_copy_1"].GetPrototype()
    assert prims["Room"].GetChild("wall_north") and prims["Room"].GetChild("ceiling")
    assert prims["Floor"].HasAPI(UsdPhysics.CollisionAPI)
    assert UsdGeom.Mesh(prims["Floor"]).GetExtentAttr().Get()[1] == pytest.approx((2.1, 2.1, 0))
    lamps = [prim for prim in stage.Traverse() if prim.IsA(UsdLux.RectLight)]
    places = np.array([lamp.GetAttribute("xformOp:translate").Get() for lamp in lamps])
    assert len(lamps) == 4 and (np.abs(places) < (2, 2, 2.5)).all()


def test_properties_of_poses(blocks):
    random = np.random.default_rng(0)
    for number in range(20):
        pose = {"rotation": random.uniform(-400, 400, 3), "scale": random.uniform(0.1, 4, 3)}
        blocks.add(f"box_copy_{number}", (1, 2, 3), random.uniform(-50, 50, 3), **pose)
    stage = Usd.Stage.Open(str(written(blocks)))
    for name, item in blocks.state().present.items():
        matrix = UsdGeom.XformCache().GetLocalToWorldTransform(
            stage.GetPrimAtPath(f"/World/{name}")
        )
        assert np.array(matrix) == pytest.approx(blocks.library.solid(item).matrix, abs=1e-9)


@pytest.mark.parametrize(
    "view", [AgentView(), AgentView(azimuth=0, elevation=90, zoom=2, focus=("Light",))]
)
def test_the_camera_is_the_agents(blocks, view):
    saved = authored(open_scene(written(blocks, view=view), None), CAMERA, 0, (1280, 960))
    agents = camera_for(view, solids_of(blocks.state(), blocks.library), (1280, 960))
    points = blocks.library.solid(blocks.items["Light"]).points
    assert saved.project(points) == pytest.approx(agents.project(points), abs=0.05)


def test_in_a_room_the_camera_is_inside_and_sees_the_middle(blocks):
    blocks.enclose()
    saved = authored(open_scene(written(blocks), None), CAMERA, 0, (400, 300))
    assert (np.abs(saved.position - (0, 0, 1.25)) < (2, 2, 1.25)).all()
    assert saved.project((0, 0, 0.5))[:2] == pytest.approx((200, 150), abs=30)


def test_the_folder_depends_on_the_state_alone_and_keeps_a_users_file(blocks):
    path = written(blocks)
    for name in ("mine.usdc", "20240101.jpg", "textures/IMG-20240101.png"):
        (path.parent / "assets" / name).write_text("mine")
    first, light = files(path), blocks.items.pop("Light")
    gone = first.keys() - files(written(blocks)).keys()
    assert sorted(name.rpartition(".")[2] for name in gone) == ["png", "usdc"]
    next(path.parent.glob("assets/Camera-*")).write_text("damaged")
    blocks.items["Light"] = light
    assert files(written(blocks)) == first


def test_a_folder_that_cannot_be_written_is_named(blocks, tmp_path):
    (tmp_path / "scene").write_text("a file")
    with pytest.raises(InputError, match=r"scene.* cannot be written: "):
        written(blocks)
