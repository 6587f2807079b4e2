"""What a world made with --from writes. Poses are read back with USD's own box cache."""

import shutil

import numpy as np
import pytest
from builder.driving import action, attempt, crate, row, send, warned
from pxr import Usd, UsdGeom, UsdShade
from support import attribute, box, group, ops, write_contract, write_scene

import sceneproof
from sceneproof.workflows.worlds.world import new_world, open_world

COMPONENT = 'kind = "component"'
BOUND = 'prepend apiSchemas = ["MaterialBindingAPI"]'
LOOKS = """def Scope "Looks" {
def Material "Steel" {
token outputs:surface.connect = </World/Looks/Steel/Surface.outputs:surface>
def Shader "Surface" {
uniform token info:id = "UsdPreviewSurface"
color3f inputs:diffuseColor = (0.5, 0.5, 0.5)
token outputs:surface
}
}
}
"""
STEEL = "\nrel material:binding = </World/Looks/Steel>\n"


def opened(tmp_path, body, contract=None, **stage):
    scene = write_scene(tmp_path / "delivery" / "scene.usda", body, **stage)
    without = ["look", "kinds", "sight", "mixing"]
    return new_world(tmp_path / "w", "Mend it", delivery=scene, contract=contract, without=without)


def thing(name, at, size=(0.4, 0.2, 0.3), more="", **turn):
    low, high = (-size[0] / 2, -size[1] / 2, 0), (size[0] / 2, size[1] / 2, size[2])
    return group(
        name, box("Body", low, high), more=ops(translate=at, **turn) + more, meta=COMPONENT
    )


def saved(world):
    stage = Usd.Stage.Open(str(world.scene))
    stage.Reload()
    return stage


def box_in(stage, path, time=0):
    """In metres with Z up."""
    cache = UsdGeom.XformCache(time)
    points = np.array(
        [
            cache.GetLocalToWorldTransform(prim).Transform(point)
            for prim in Usd.PrimRange(stage.GetPrimAtPath(path), Usd.TraverseInstanceProxies())
            if prim.IsA(UsdGeom.Mesh)
            for point in prim.GetAttribute("points").Get()
        ]
    ) * UsdGeom.GetStageMetersPerUnit(stage)
    if UsdGeom.GetStageUpAxis(stage) == "Y":
        points = points[:, [0, 2, 1]] * (1, -1, 1)
    return np.array([points.min(axis=0), points.max(axis=0)])


def assert_saved_as_seen(world, seen):
    stage, entries = saved(world), world.latest().state.session.objects
    for each in seen.objects:
        low, high = box_in(stage, entries[each.name].path)
        assert (low + high) / 2 == pytest.approx(each.center, abs=2e-4), each.name
        assert high - low == pytest.approx(each.size, abs=2e-4), each.name


def colour_of(stage, path):
    material, _ = UsdShade.MaterialBindingAPI(stage.GetPrimAtPath(path)).ComputeBoundMaterial()
    shader = material.ComputeSurfaceSource()[0] if material else None
    return shader and tuple(shader.GetInput("diffuseColor").Get())


def changed(tmp_path, world, *paths):
    rows = ({"check": "unchanged", "select": path} for path in paths)
    contract = write_contract(tmp_path / "same.json", *rows)
    result = sceneproof.check(
        world.scene, contract=contract, baseline=tmp_path / "delivery" / "scene.usda"
    )
    return [path for number, path in enumerate(paths) if result[f"r{number}"].status != "PASS"]


def test_a_y_up_scene_in_centimetres_on_an_upper_floor_is_worked_in_metres(tmp_path):
    bench = group(
        "Bench",
        box("Top", (-50, 0, -30), (50, 80, 30)),
        meta=COMPONENT,
        more=ops(translate=(100, 300, -200)),
    )
    tin = group(
        "Tin",
        box("Body", (-5, 0, -10), (5, 20, 10)),
        meta=COMPONENT,
        more=ops(translate=(-100, 300, 0), rotateY=30),
    )
    floor = box("Slab", (-400, 280, -400), (400, 300, 400))
    world = opened(tmp_path, floor + bench + tin, header='metersPerUnit = 0.01\nupAxis = "Y"')
    seen = world.show()
    assert (seen.floor, [each.name for each in seen.surroundings], seen.warnings) == (
        3,
        ["Slab"],
        [],
    )
    assert (row(seen, "Bench").center, row(seen, "Bench").size) == ((1, 2, 3.4), (1, 0.6, 0.8))
    assert row(seen, "Tin").rotation == (0, 0, 30)
    send(world, crate(), action("PutOn", "Tin", "Bench"), action("PutOn", "crate", "floor"))
    seen = send(world, action("Duplicate", "Bench"), action("Place", "Bench_copy_1", [-2, -2, 3.4]))
    assert [
        row(seen, name).center[2] for name in ("Tin", "crate", "Bench_copy_1")
    ] == pytest.approx([3.9, 3.15, 3.4], abs=1e-3)
    assert seen.warnings == []
    assert_saved_as_seen(world, seen)
    stage = saved(world)
    assert (UsdGeom.GetStageUpAxis(stage), stage.GetDefaultPrim().GetName()) == ("Y", "World")
    assert changed(tmp_path, world, "/World/Bench", "/World/Slab", "/World/Tin") == ["/World/Tin"]
    assert not stage.GetRootLayer().GetPrimAtPath("/World/Bench")


@pytest.mark.parametrize("seed", range(3))
def test_any_pose_under_any_parent_is_saved_as_it_is_seen(tmp_path, seed):
    random = np.random.default_rng(seed)

    def any_ops():
        turn, scale = (
            random.uniform(-180, 180, 3),
            random.uniform(0.5, 2, 3) * random.choice([-1, 1], 3),
        )
        return {"rotateXYZ": tuple(turn.tolist()), "scale": tuple(scale.tolist())}

    things = [thing(f"T{n}", (3 * n, 0, 0), **any_ops()) for n in range(3)]
    things[2] = things[2].replace("xformOpOrder = [", 'xformOpOrder = ["!resetXformStack!", ')
    header = f'metersPerUnit = {[1, 0.3, 2][seed]}\nupAxis = "{"ZY"[seed % 2]}"'
    world = opened(
        tmp_path, group("Rig", *things, more=ops(translate=(1, 2, 3), **any_ops())), header=header
    )
    assert_saved_as_seen(world, world.show())
    moves = [action("Duplicate", "T0"), crate()]
    for name in ("T0", "T1", "T2", "T0_copy_1", "crate"):
        moves += [
            action("Rotate", name, "xyz"[seed], random.uniform(-90, 90)),
            action("Scale", name, random.uniform(0.5, 2, 3).tolist()),
            action("Place", name, random.uniform(10, 30, 3).tolist()),
        ]
    assert_saved_as_seen(world, send(world, *moves))


def test_a_moved_object_keeps_its_animation_and_the_clock(tmp_path):
    world = opened(tmp_path, thing("Cart", {0: (0, 0, 0), 2: (2, 0, 0)}), seconds=2)
    send(world, action("Rotate", "Cart", "z", 90), action("Translate", "Cart", "x", 5))
    stage = saved(world)
    assert (stage.GetEndTimeCode(), stage.GetTimeCodesPerSecond()) == (48, 24)
    assert box_in(stage, "/World/Cart", 0).mean(axis=0) == pytest.approx([5, 0, 0.15], abs=1e-6)
    assert box_in(stage, "/World/Cart", 48).mean(axis=0) == pytest.approx([5, 2, 0.15], abs=1e-6)


def test_an_edit_reaches_neither_a_copy_nor_a_prim_that_refers_to_the_edited_one(tmp_path):
    first = thing("A", (0, 0, 0), more=STEEL).replace(COMPONENT, f"{COMPONENT}\n{BOUND}")
    second = group(
        "B", meta="references = </World/A>", more="double3 xformOp:translate = (2, 0, 0)"
    )
    world = opened(tmp_path, LOOKS + first + second)
    send(world, action("Duplicate", "A"), action("Place", "A_copy_1", [4, 0, 0.15]))
    seen = send(
        world,
        action("Edit", name="A", color="#ff0000", only=True),
        action("Translate", "A", "y", 1),
    )
    assert_saved_as_seen(world, seen)
    colours = [colour_of(saved(world), f"/World/{name}/Body") for name in ("A", "B", "A_copy_1")]
    assert colours == [(1, 0, 0), (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)]
    assert_saved_as_seen(world, send(world, action("Delete", "A")))
    assert not saved(world).GetPrimAtPath("/World/A").IsActive()
    assert changed(tmp_path, world, "/World/A", "/World/B") == ["/World/A"]
    seen = send(world, crate("A"), action("PutOn", "A", "B"))
    assert_saved_as_seen(world, seen)


def test_instances_stay_instances_unless_one_part_is_painted(tmp_path):
    parts = box("Body", (0, 0, 0), (1, 1, 1)) + box("Lid", (0, 0, 1), (1, 1, 1.1))
    meta = "instanceable = true\nreferences = </World/Bin>"
    bins = [group(f"Bin{n}", meta=meta, more=ops(translate=(2 * n, 0, 0))) for n in range(3)]
    world = opened(tmp_path, f'class Xform "Bin" {{\n{parts}}}\n' + "".join(bins))
    paints = (
        action("Edit", name="Bin0", color="#00ff00"),
        action("Edit", name="Bin1", color="#0000ff", part="Lid"),
    )
    assert_saved_as_seen(world, send(world, *paints, action("Translate", "Bin*", "y", 1)))
    stage = saved(world)
    assert [stage.GetPrimAtPath(f"/World/Bin{n}").IsInstance() for n in range(3)] == [
        True,
        False,
        True,
    ]
    paths = ("Bin0/Body", "Bin1/Body", "Bin1/Lid", "Bin2/Lid")
    assert [colour_of(stage, f"/World/{it}") for it in paths] == [(0, 1, 0), None, (0, 0, 1), None]
    assert (
        "keeps its parts"
        in attempt(world, action("Edit", name="Bin0", remove="Lid")).refused.message
    )


def test_instances_of_any_size_are_one_kind(tmp_path):
    meta = "instanceable = true\nreferences = </World/Bin>"
    poses = [ops(translate=(5 * n, 0, 0), rotateZ=17.3 * n, scale=(1 + n, 2, 1)) for n in range(3)]
    bins = "".join(group(f"Bin{n}", meta=meta, more=pose) for n, pose in enumerate(poses))
    world = opened(tmp_path, f'class Xform "Bin" {{\n{box("Body")}}}\n{bins}')
    assert len({each.kind for each in world.latest().state.session.objects.values()}) == 1
    assert row(world.show(), "Bin2").scale == (3, 1, 1)
    assert_saved_as_seen(world, send(world, action("Scale", "Bin2", 1)))


def test_point_instances_are_edited_in_their_arrays(tmp_path):
    places = {0: [(n, 0, 0) for n in range(4)], 1: [(n, 1, 0) for n in range(4)]}
    world = opened(
        tmp_path,
        f"""def PointInstancer "Cans" {{
        rel prototypes = </World/Cans/Can>
        int[] protoIndices = [0, 0, 0, 0]
        int64[] ids = [10, 11, 12, 13]
        {attribute("point3f[]", "positions", places)}
        {group("Can", box("Body", (-0.1, -0.2, 0), (0.1, 0.2, 0.3)))}}}""",
        seconds=1,
    )
    seen = send(
        world,
        action("Translate", "Cans_10", "y", -2),
        action("Rotate", "Cans_10", "z", 90),
        action("Delete", "Cans_11"),
        action("Scale", "Cans_12", [2, 1, 1]),
        action("Duplicate", "Cans_13"),
        action("PutOn", "Cans_13_copy_1", "Cans_13"),
    )
    stage = saved(world)
    poses = UsdGeom.PointInstancer.Get(stage, "/World/Cans").ComputeInstanceTransformsAtTime(0, 0)
    assert [tuple(pose.ExtractTranslation()) for pose in poses] == [(0, -2, 0), (3, 0, 0)]
    assert poses[0].TransformDir((1, 0, 0)) == pytest.approx((0, 1, 0), abs=2e-3)
    for name in ("Cans_12", "Cans_13_copy_1"):
        start, end = (box_in(stage, f"/World/{name}", time) for time in (0, 24))
        assert start.mean(axis=0) == pytest.approx(row(seen, name).center, abs=1e-3)
        assert end - start == pytest.approx(np.array([(0, 1, 0)] * 2), abs=1e-6)


def test_an_edit_to_a_point_instance_does_not_reach_an_instancer_that_references_it(tmp_path):
    cans = f"""def PointInstancer "Cans" {{
        rel prototypes = </World/Cans/Can>
        int[] protoIndices = [0, 0]
        point3f[] positions = [(0, 0, 0), (2, 0, 0)]
        {group("Can", box("Body", (-0.1, -0.2, 0), (0.1, 0.2, 0.3)))}}}
        def "More" (references = </World/Cans>) {{
        {ops(translate=(0, 5, 0))}
        }}"""
    world = opened(tmp_path, cans)
    edits = action("Rotate", "Cans_0", "z", 90), action("Translate", "Cans_0", "x", -1)
    send(world, *edits, action("Delete", "Cans_1"), action("Translate", "More_1", "x", 1))
    again = new_world(tmp_path / "again", "More", delivery=world.scene).show()
    assert {each.name: (*each.center[:2], round(each.size[0], 2)) for each in again.objects} == {
        "Cans_0": (-1, 0, 0.4),
        "More_0": (0, 5, 0.2),
        "More_1": (3, 5, 0.2),
    }


def test_edits_in_later_steps_add_up_to_one_op_and_one_binding(tmp_path):
    parts = box("Body", (0, 0, 0), (1, 1, 1)) + box("Lid", (0, 0, 1), (1, 1, 1.1))
    bin_ = group("Bin", meta="instanceable = true\nreferences = </World/Model>")
    world = opened(tmp_path, f'class Xform "Model" {{\n{parts}}}\n{bin_}')
    send(world, action("Edit", name="Bin", color="#00ff00"), action("Translate", "Bin", "x", 1))
    paint = action("Edit", name="Bin", color="#0000ff", part="Lid")
    seen = send(open_world(world.folder), paint, action("Rotate", "Bin", "z", 120))
    assert_saved_as_seen(world, seen)
    stage = saved(world)
    assert [colour_of(stage, f"/World/Bin/{it}") for it in ("Body", "Lid")] == [
        (0, 1, 0),
        (0, 0, 1),
    ]
    order = stage.GetAttributeAtPath("/World/Bin.xformOpOrder").Get()
    assert [*order] == ["xformOp:transform:edit"]


def test_an_open_world_follows_its_folder_when_that_is_made_anew(tmp_path):
    world = opened(tmp_path, thing("A", (0, 0, 0)))
    shutil.rmtree(world.folder)
    opened(tmp_path, thing("B", (0, 0, 0)))
    assert row(send(world, action("Translate", "B", "x", 1)), "B").center[0] == 1


def test_an_instance_within_an_object_is_an_object_of_its_own(tmp_path):
    cup = group(
        "Cup", meta="instanceable = true\nreferences = </World/Mug>", more=ops(translate=(0, 0, 1))
    )
    mug = f'class Xform "Mug" {{\n{box("Body", high=(0.1, 0.1, 0.1))}}}\n'
    world = opened(tmp_path, mug + group("Table", box("Top"), cup))
    seen = send(world, action("Translate", "Table", "x", 3))
    assert box_in(saved(world), "/World/Table/Top").mean(axis=0) == pytest.approx(
        row(seen, "Table").center
    )
    assert box_in(saved(world), "/World/Table/Cup").mean(axis=0) == pytest.approx(
        row(seen, "Cup").center
    )
    seen = send(world, action("Delete", "Table"))
    assert [each.name for each in seen.objects] == ["Cup"]
    assert box_in(saved(world), "/World/Table")[0] == pytest.approx([0, 0, 1])


def test_a_new_object_leaves_the_others_objects_where_there_are_no_kinds(tmp_path):
    world = opened(tmp_path, box("Block"))
    send(world, crate(), action("PutOn", "crate", "Block"))
    again = new_world(tmp_path / "again", "More", delivery=world.scene)
    assert sorted(each.name for each in again.show().objects) == ["Block", "crate"]


def test_deleting_an_object_leaves_the_materials_that_others_use(tmp_path):
    owner = group("Owner", box("Body"), LOOKS.replace("/World/", "/World/Owner/"), meta=COMPONENT)
    user = thing("User", (3, 0, 0), more=STEEL.replace("/World/", "/World/Owner/"))
    world = opened(tmp_path, owner + user.replace(COMPONENT, f"{COMPONENT}\n{BOUND}"))
    send(world, action("Delete", "Owner"))
    assert changed(tmp_path, world, "/World/Owner", "/World/User") == ["/World/Owner"]


def test_faults_that_came_with_it_block_only_once_they_are_touched(tmp_path):
    things = [("A", (0, 0, 0)), ("B", (0.3, 0, 0)), ("Lamp", (2, 0, 2)), ("Post", (-2, 0, -0.1))]
    body = box("Floor", (-5, -5, -0.2), (5, 5, 0)) + "".join(thing(*each) for each in things)
    world = opened(tmp_path, body)
    seen = send(
        world,
        action("Edit", name=["A", "Post"], color="red"),
        crate(size=(0.1, 0.1, 0.1)),
        action("PutOn", "crate", "Lamp"),
    )
    told = [each for each in seen.warnings if each.message.startswith("As delivered")]
    assert sorted(name for each in told for name in each.objects) == [
        "A",
        "B",
        "Lamp",
        "Post",
        "World_Floor",
    ]
    assert row(seen, "Post").center[2] == 0.05
    assert send(world, action("Finish")).finished
    world.tell("Once more")
    seen = send(world, action("Translate", ["B", "Lamp", "Post"], "y", 0.01))
    assert [each.objects for each in warned(seen, "lifted")] == [["Post"]]
    refusal = attempt(world, action("Finish")).refused.message
    assert "deep in" in refusal
    assert "Lamp floats" in refusal


def test_what_loses_its_support_blocks_though_it_was_not_touched(tmp_path):
    world = opened(tmp_path, thing("Base", (0, 0, 0)) + thing("Top", (0, 0, 0.3)))
    send(world, action("Delete", "Base"))
    assert "Top floats" in attempt(world, action("Finish")).refused.message


def test_surroundings_are_solid_targets_and_do_not_hide_the_objects(tmp_path):
    hall = [
        box("Ground", (96, -4, -0.2), (104, 4, 0)),
        box("Roof", (96, -4, 3), (104, 4, 3.2)),
        box("South", (96, -4.2, 0), (104, -4, 3)),
        box("Dais", (101, 1, 0), (103, 3, 0.5)),
    ]
    world = opened(tmp_path, group("Hall", *hall) + thing("A", (98, 0, 0)) + thing("B", (99, 0, 0)))
    assert world.show().warnings == []
    seen = send(
        world,
        crate(),
        action("PutOn", "crate", "floor"),
        action("PutOn", "A", "Dais"),
        action("Slide", "B", "-y"),
    )
    assert 96 < row(seen, "crate").center[0] < 104
    assert row(seen, "A").center[2] == pytest.approx(0.65, abs=1e-3)
    assert row(seen, "B").center[1] == pytest.approx(-3.9, abs=1e-3)
    seen = send(world, action("Translate", "B", "y", -0.05))
    assert [each.objects for each in warned(seen, "collision")] == [["B", "South"]]
    assert "surroundings" in attempt(world, action("Delete", "Dais")).refused.message


def test_the_original_is_the_baseline_of_the_contract(tmp_path):
    contract = write_contract(tmp_path / "c.json", {"check": "unchanged", "select": "/World/Row/A"})
    world = opened(tmp_path, group("Row", thing("A", (0, 0, 0))), contract)
    assert world.show().warnings == []
    seen = send(world, action("Translate", "A", "x", 1))
    assert [each.objects for each in warned(seen, "requirement")] == [["A"]]
