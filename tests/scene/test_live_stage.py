"""A stage that is open in this process: read again after edits, and walked as a bundle."""

import os
import random

import numpy as np
import pytest
from pxr import Gf, Sdf, Ts, Usd, UsdGeom
from scene.reading import places
from support import box, group, ops, write_scene

from sceneproof.basics.errors import InputError
from sceneproof.scene.files.bundle import read_bundle, read_stage
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select
from sceneproof.scene.shapes import Surface

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", 5)))


def instancer(name, prototype, *children):
    return (
        f'def PointInstancer "{name}" {{\nrel prototypes = <{prototype}>\n'
        f"int[] protoIndices = [0, 0]\npoint3f[] positions = [(0, 0, 0), (3, 0, 0)]\n"
        f"{''.join(children)}}}\n"
    )


def open_world(folder):
    """An anonymous layer over a file, with references, instances, a class and instancers."""
    write_scene(folder / "asset.usda", group("Body", box("Shell"), box("Lid", high=(1, 1, 2))))
    asset = "references = @./asset.usda@"
    body = [
        box("Floor"),
        group("Shelf", box("Board"), group("Bin", box("Wall")), more=ops(translate=(1, 2, 3))),
        *(group(name, meta=asset) for name in ("A", "B")),
        *(group(name, meta=f"{asset}\ninstanceable = true") for name in ("C", "D")),
        'class "Kind" {\n' + box("Tag") + "}\n",
        group("Heir", meta="inherits = </World/Kind>"),
        instancer("Own", "/World/Own/Pin", box("Pin")),
        instancer("Far", "/World/Shelf/Bin"),
        instancer("Nest", "/World/Nest/In", instancer("In", "/World/Floor")),
    ]
    base = write_scene(folder / "base.usda", "".join(body))
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().subLayerPaths.append(str(base))
    return stage


def facts(scene):
    def points(part):
        times = (0.0, scene.clock.duration) if isinstance(part.shape, Surface) else ()
        return [(places(part, time).tolist(), part.shown.at(time)) for time in times]

    layout = scene.layout
    spans = [
        (each.path, each.prim.GetPath(), each.start, each.stop, each.names, each.purpose)
        for node in layout.nodes.values()
        for each in (node, *(node.instances or ()))
    ]
    parts = [(x.name, x.prim.GetPath(), x.shape.states_no_scheme, points(x)) for x in layout.parts]
    return scene.clock.duration, spans, parts, sorted(layout.prototypes)


def edit_at_random(stage, chance, folder, history):
    asset = Sdf.Layer.FindOrOpen(str(folder / "asset.usda"))
    prims = [each for each in stage.TraverseAll() if each.GetPath().pathElementCount > 1]
    prim = chance.choice(prims)
    mesh = chance.choice([each for each in prims if each.GetTypeName() == "Mesh"] or [prim])
    shift, root = Gf.Vec3d(chance.random(), 0, 0), stage.GetRootLayer()
    points = np.random.default_rng(chance.randrange(99)).random((8, 3), np.float32).tolist()

    def move(time=Usd.TimeCode.Default()):  # noqa: B008
        op = prim.CreateAttribute("xformOp:translate", Sdf.ValueTypeNames.Double3)
        op.Set(shift, time)
        UsdGeom.Xformable(prim).CreateXformOpOrderAttr([op.GetName()])

    def refer():
        added = stage.DefinePrim(f"/World/N{chance.randrange(4)}", "Xform")
        added.GetReferences().AddReference(asset.identifier)
        added.SetInstanceable(chance.random() < 0.5)

    def edit_asset():
        asset.GetAttributeAtPath("/World/Body/Lid.points").default = points

    def mute():
        is_muted = stage.IsLayerMuted(asset.identifier)
        (stage.UnmuteLayer if is_muted else stage.MuteLayer)(asset.identifier)

    edits = [
        move,
        refer,
        edit_asset,
        lambda: UsdGeom.Mesh(mesh).CreatePointsAttr(points),
        lambda: UsdGeom.Mesh(mesh).CreateSubdivisionSchemeAttr("loop"),
        lambda: UsdGeom.Imageable(prim).CreateVisibilityAttr("invisible"),
        lambda: UsdGeom.Imageable(prim).CreatePurposeAttr(chance.choice(["guide", "default"])),
        lambda: prim.SetActive(not prim.IsActive()),
        lambda: stage.RemovePrim(prim.GetPath()),
        lambda: (
            stage.DefinePrim("/World/Shelf/New", "Cube")
            if stage.GetPrimAtPath("/World/Shelf/Bin")
            else 0
        ),
    ]
    rare = [
        mute,
        lambda: root.ImportFromString(chance.choice(history)),
        lambda: move(chance.randrange(48)),
        lambda: UsdGeom.SetStageMetersPerUnit(stage, chance.choice([0.01, 1.0])),
        lambda: root.pseudoRoot.nameChildren.clear(),
    ]
    history.append(root.ExportToString())
    chance.choice(edits * 3 + rare)()


@pytest.mark.parametrize("seed", SEEDS)
def test_properties_a_refreshed_scene_equals_a_fresh_one(seed, tmp_path):
    stage, chance = open_world(tmp_path), random.Random(seed)
    scene = Scene.of_stage(stage)
    history = []
    for _ in range(40):
        edit_at_random(stage, chance, tmp_path, history)
        scene = scene.refreshed()
        if chance.random() < 0.8:
            assert facts(scene) == facts(Scene.of_stage(stage))


def test_only_what_an_edit_reaches_is_read_again(tmp_path):
    stage = open_world(tmp_path)
    op = UsdGeom.Xformable(stage.GetPrimAtPath("/World/A")).AddTranslateOp()
    scene = Scene.of_stage(stage)
    before = {part.name + part.path: part for part in scene.layout.parts}
    assert select(scene, "//Lid", scene.clock.whole).subjects and stage.GetSessionLayer().empty
    assert scene.refreshed() is scene
    op.Set((5, 0, 0))
    after = {part.name + part.path: part for part in scene.refreshed().layout.parts}
    for name, part in after.items():
        if name.startswith("/World/A/"):
            assert part.shape is before[name].shape and part.pose.at(0.0)[3, 0] == 0.05
        elif not name.startswith(("/World/Far", "/World/Nest")):
            assert part is before[name]


def test_a_shape_does_not_outlive_its_primvars_or_subsets(tmp_path):
    stage = open_world(tmp_path)
    scene = Scene.of_stage(stage)
    world = UsdGeom.PrimvarsAPI(stage.GetPrimAtPath("/World"))
    for edit in (
        lambda: stage.DefinePrim("/World/Floor/Faces", "GeomSubset"),
        lambda: world.CreatePrimvar("displayColor", Sdf.ValueTypeNames.Color3fArray),
    ):
        before = scene.layout.parts[0].shape
        edit()
        scene = scene.refreshed()
        assert scene.layout.parts[0].shape is not before
        assert scene.layout.parts[0].shape.triangles is before.triangles


def test_keys_that_arrive_in_a_nested_instance_are_noticed(tmp_path):
    moving = ops(translate=(0, 0, 0)) + "\ndouble3 xformOp:translate.timeSamples = {9: (1, 0, 0)}\n"
    write_scene(tmp_path / "inner.usda", group("Arm", box("Box"), more=moving))
    nested = group("Inner", meta="references = @./inner.usda@\ninstanceable = true")
    outer = write_scene(tmp_path / "outer.usda", nested)
    stage = Usd.Stage.CreateInMemory()
    scene = Scene.of_stage(stage)
    assert not scene.layout.parts
    assert not scene.clock.keyed
    added = stage.DefinePrim("/Outer")
    added.GetReferences().AddReference(str(outer))
    added.SetInstanceable(True)
    assert scene.refreshed().clock.keyed


def test_an_edit_to_a_value_clip_is_noticed(tmp_path):
    clip = Sdf.Layer.CreateNew(str(tmp_path / "clip.usda"))
    holder = Sdf.CreatePrimInLayer(clip, "/Box")
    shift = Sdf.AttributeSpec(holder, "xformOp:translate", Sdf.ValueTypeNames.Double3).path
    clip.SetTimeSample(shift, 0, Gf.Vec3d(0, 0, 0))
    clip.SetTimeSample(shift, 10, Gf.Vec3d(1, 0, 0))
    stage = Usd.Stage.Open(str(write_scene(tmp_path / "scene.usda", box("Box"))))
    prim = stage.GetPrimAtPath("/World/Box")
    UsdGeom.Xformable(prim).AddTranslateOp()
    clips = Usd.ClipsAPI(prim)
    clips.SetClipAssetPaths(["./clip.usda"])
    clips.SetClipPrimPath("/Box")
    clips.SetClipActive([(0, 0)])
    scene = Scene.of_stage(stage)
    before = facts(scene)
    assert scene.refreshed() is scene
    clip.SetTimeSample(shift, 10, Gf.Vec3d(5, 0, 0))
    assert before != facts(scene.refreshed()) == facts(Scene.of_stage(stage))


def test_references_to_one_asset_share_their_triangles(tmp_path):
    shapes = {part.path: part.shape for part in Scene.of_stage(open_world(tmp_path)).layout.parts}
    assert shapes["/World/A/Body/Lid"].triangles is shapes["/World/B/Body/Lid"].triangles
    assert shapes["/World/A/Body/Lid"].triangles is not shapes["/World/A/Body/Shell"].triangles


def test_an_unsaved_spline_is_noticed(tmp_path):
    stage = Usd.Stage.Open(str(write_scene(tmp_path / "a.usda", box("A"))))
    scene, spline = Scene.of_stage(stage), Ts.Spline("double")
    assert not scene.layout.parts[0].changes
    for time in (0, 48):
        spline.SetKnot(Ts.Knot("double", time=time, value=time, nextInterp=Ts.InterpLinear))
    UsdGeom.Xformable(stage.GetPrimAtPath("/World/A")).AddRotateZOp(
        UsdGeom.XformOp.PrecisionDouble
    ).GetAttr().SetSpline(spline)
    for each in (scene.refreshed(), Scene.of_stage(stage)):
        assert each.clock.duration == 2 and each.layout.parts[0].changes


def test_the_revision_of_a_stage_covers_what_is_in_memory(tmp_path):
    write_scene(tmp_path / "more.usda", box("B"))
    path = write_scene(tmp_path / "a.usda", box("A"), header="subLayers = [@./more.usda@]")
    revisions = [read_bundle(path, tmp_path).revision]
    stage = Usd.Stage.Open(str(path))
    assert read_stage(stage).revision == revisions[0]

    def in_session():
        with Usd.EditContext(stage, stage.GetSessionLayer()):
            stage.DefinePrim("/World/D", "Cube")

    for edit, names in (
        (lambda: write_scene(tmp_path / "more.usda", box("E")), "AB"),
        (lambda: stage.DefinePrim("/World/C", "Cube"), "ABC"),
        (in_session, "ABCD"),
        (lambda: stage.MuteLayer(str(tmp_path / "more.usda")), "ACD"),
    ):
        edit()
        bundle = read_stage(stage)
        parts = Scene(bundle, bundle.stage).layout.parts
        assert "".join(sorted(part.path[-1] for part in parts)) == names
        assert bundle.revision not in revisions and not bundle.problems and not bundle.changed()
        revisions.append(bundle.revision)
    stage.DefinePrim("/World/F", "Cube")
    assert bundle.changed() == ["a.usda"]
    assert not bundle.is_saved and read_bundle(tmp_path / "more.usda", tmp_path).is_saved


def test_a_stage_in_memory_is_held_to_the_file_rules(tmp_path):
    def bundle_of(*references):
        stage, layer = Usd.Stage.CreateInMemory(), Sdf.Layer.CreateAnonymous()
        stage.GetRootLayer().subLayerPaths.append(layer.identifier)
        stage.SetEditTarget(layer)
        for index, path in enumerate(references):
            stage.DefinePrim(f"/R{index}").GetReferences().AddReference(str(path))
        return read_stage(stage, tmp_path / "in")

    inside, outside = (write_scene(tmp_path / x / "a.usda", box("A")) for x in ("in", "out"))
    sound = bundle_of(inside)
    assert not sound.problems and [file.path for file in sound.files] == ["a.usda"]
    assert sound.revision == bundle_of(inside).revision != bundle_of(inside, inside).revision
    faulty = bundle_of(inside, outside, tmp_path / "in" / "lost.usda")
    assert sorted(each.code for each in faulty.problems) == ["missing", "outside-bundle"]
    assert len(Scene(faulty, faulty.stage).layout.parts) == 1


def test_without_reload_an_open_layer_is_left_alone(tmp_path):
    stage = Usd.Stage.Open(str(path := write_scene(tmp_path / "a.usda", box("A"))))
    assert not read_bundle(path, tmp_path, reload=False).problems
    write_scene(path, box("B"))
    with pytest.raises(InputError, match="unsaved edits"):
        read_bundle(path, tmp_path, reload=False)
    assert stage.GetPrimAtPath("/World/A")
