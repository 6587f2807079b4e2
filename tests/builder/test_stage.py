import json
import shutil

import numpy as np
import pytest
from builder.driving import action, crate, send, start
from pxr import Usd, UsdGeom, UsdLux, UsdPhysics, UsdValidation

import sceneproof
from sceneproof.acceptance.opening import load_scene
from sceneproof.basics.errors import InputError
from sceneproof.builder.edit.solids import turning
from sceneproof.builder.observe.cameras import camera_for
from sceneproof.render.views import authored
from sceneproof.workflows.worlds.world import open_world

CAMERA = "/World/Looks/Camera"
ROOM = action("Room", [4, 4, 2.5])


@pytest.fixture
def world(tmp_path):
    world = start(tmp_path, without=["kinds", "sight", "mixing"])
    parts = crate(size=(0.5, 0.5, 0.5))["args"]["parts"]
    send(
        world,
        action("Create", name="Camera", description='a "box" @with@\n\0\\ ü', parts=parts),
        action("Duplicate", "Camera"),
        crate("Light", (0.2, 0.2, 0.2), texture="oak"),
        crate("waiting"),
        action("Place", "Camera", [0, 0, 0.25]),
        action("Place", "Camera#1", [1, 0, 0.25]),
        action("Rotate", "Camera#1", "z", 30),
        action("Place", "Light", [0, 0, 0.6]),
    )
    return world


def files(path):
    return {each.name: each.read_bytes() for each in path.parent.rglob("*") if each.is_file()}


@pytest.mark.parametrize("kind", ["empty", "open", "room"])
def test_a_scene_passes_every_rule_and_validator_away_from_its_library(world, tmp_path, kind):
    if kind == "empty":
        world.rewind(0)
    if kind == "room":
        send(world, ROOM, action("GenerateFloorTexture", "grey tiles"))
    moved = shutil.move(world.scene.parent, tmp_path / "elsewhere") / "scene.usda"
    shutil.rmtree(world.library.folder)
    statuses = {row.id: row.status for row in sceneproof.check(moved).requirements}
    assert {*statuses.values()} == {"PASS", "NO_SUBJECTS"}
    assert kind == "empty" or statuses["suspect.overlap"] == statuses["suspect.floating"] == "PASS"
    context = UsdValidation.ValidationContext(
        UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    )
    assert [each.GetMessage() for each in context.Validate(Usd.Stage.Open(str(moved)))] == []


def test_placed_objects_are_components_and_copies_are_instances(world):
    send(world, ROOM)
    stage = Usd.Stage.Open(str(world.scene))
    prims = {prim.GetName(): prim for prim in stage.GetDefaultPrim().GetChildren()}
    assert [*prims] == ["Floor", "Looks", "Camera", "Camera_copy_1", "Light", "Room"]
    assert all(prims[name].IsComponent() for name in ("Camera", "Light", "Room"))
    assert prims["Camera"].IsInstance() and not prims["Light"].IsInstance()
    assert prims["Camera"].GetPrototype() == prims["Camera_copy_1"].GetPrototype()
    assert prims["Room"].GetChild("wall_north") and prims["Room"].GetChild("ceiling")
    assert prims["Floor"].HasAPI(UsdPhysics.CollisionAPI)
    assert UsdGeom.Mesh(prims["Floor"]).GetExtentAttr().Get()[1] == pytest.approx((2.12, 2.12, 0))
    lamps = [prim for prim in stage.Traverse() if prim.IsA(UsdLux.RectLight)]
    places = np.array([lamp.GetAttribute("xformOp:translate").Get() for lamp in lamps])
    assert len(lamps) == 4 and (np.abs(places) < (2, 2, 2.5)).all()


def test_properties_of_poses(world):
    random = np.random.default_rng(0)
    actions, poses = [action("Duplicate", "Light", 20)], {}
    for name in (f"Light_copy_{number}" for number in range(1, 21)):
        center, angles, scale = (random.uniform(*it, 3) for it in ((5, 50), (-400, 400), (0.1, 4)))
        poses[name] = center, np.diag(scale) @ turning(angles)
        actions += [action("Rotate", name, *each) for each in zip("xyz", angles, strict=True)]
        actions += [action("Scale", name, [*scale]), action("Place", name, [*center])]
    send(world, *actions)
    stage = Usd.Stage.Open(str(world.scene))
    for name, (center, linear) in poses.items():
        matrix = UsdGeom.XformCache().GetLocalToWorldTransform(
            stage.GetPrimAtPath(f"/World/{name}")
        )
        assert np.array(matrix)[:3, :3] == pytest.approx(linear, abs=1e-9)
        assert matrix.Transform((0, 0, 0.1)) == pytest.approx(center, abs=1e-7)


@pytest.mark.parametrize("verb", [action("ViewScene"), action("FocusOn", "Light", "top", 2)])
def test_the_camera_is_the_agents(world, verb):
    send(world, verb)
    saved = authored(load_scene(world.scene, None), CAMERA, 0, (1280, 960))
    with world.reading() as editor:
        points = {name: solid.points for name, solid in editor.solids().items()}
        agents = camera_for(editor.session.view, points, (), (1280, 960))
    assert saved.project(points["Light"]) == pytest.approx(
        agents.project(points["Light"]), abs=0.05
    )


def test_in_a_room_the_camera_is_inside_and_sees_the_middle(world):
    send(world, ROOM)
    saved = authored(load_scene(world.scene, None), CAMERA, 0, (400, 300))
    assert (np.abs(saved.position - (0, 0, 1.25)) < (2, 2, 1.25)).all()
    assert saved.project((0, 0, 0.5))[:2] == pytest.approx((200, 150), abs=30)


def test_the_folder_depends_on_the_state_alone_and_keeps_a_users_file(world):
    path = world.scene
    for name in ("mine.usdc", "20240101.jpg", "textures/IMG-20240101.png"):
        (path.parent / "assets" / name).write_text("mine")
    first = files(path)
    send(world, action("Delete", "Light"))
    gone = first.keys() - files(path).keys()
    assert sorted(name.rpartition(".")[2] for name in gone) == ["jpg", "usdc"]
    next(path.parent.glob("assets/Camera-*")).write_text("damaged")
    send(world, action("Undo"))
    assert files(path) == first


def test_a_folder_that_cannot_be_written_is_named(world):
    shutil.rmtree(world.scene.parent)
    world.scene.parent.write_text("a file")
    with pytest.raises(InputError, match=r"scene.* cannot be written: "):
        world.show()


@pytest.mark.parametrize("layer", ["not USD", "#usda 1.0\n(subLayers = [@../../other.usda@])"])
def test_a_stored_layer_that_is_damaged_or_names_other_files_is_refused(world, layer):
    path = world.folder / "steps/step-001.json"
    record = json.loads(path.read_text())
    record["state"]["layer"] = layer
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"is damaged. Restore"):
        send(world, action("ViewScene"))


def test_a_lost_asset_is_reported_and_not_taken_for_an_empty_object(world):
    for asset in world.library.folder.glob("*.usdc"):
        asset.unlink()
    moved = open_world(shutil.move(world.folder, world.folder.with_name("moved")))
    with pytest.raises(InputError, match=r"Camera has no surface.*missing or damaged"):
        send(moved, action("ViewScene"))
