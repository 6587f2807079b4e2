"""What gprims draw through time, against UsdGeom."""

import numpy as np
import pytest
from pxr import UsdGeom
from scene.reading import TRIANGLE, moments, places, read, sampled, track_of
from scene.soundness import assert_sound
from support import attribute, box, group, row, run

from sceneproof.geometry.boxes import box_of
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.reading.primitives import DIMENSIONS

FLAT = "[(0, 0, 0), (1, 0, 0), (0, 1, 0)]"


def gprim(kind, body, name="A"):
    return f'def {kind} "{name}"\n{{\n{body}\n}}\n'


@pytest.mark.parametrize("animated", [False, True])
@pytest.mark.parametrize("axis", "XYZ")
@pytest.mark.parametrize("kind", DIMENSIONS)
def test_implicit_shapes_have_usds_extent(tmp_path, kind, axis, animated):
    rng = np.random.default_rng(0)
    body = f'uniform token axis = "{axis}"\n'
    for name in DIMENSIONS[kind]:
        sizes = {time: rng.uniform(0.5, 2) for time in (0.0, rng.uniform(0, 2), 2.0)}
        body += attribute("double", name, sizes if animated else sizes[0])
    scene = read(tmp_path, gprim(kind, body))
    (part,) = scene.layout.parts
    scene.stage.SetEditTarget(scene.stage.GetSessionLayer())
    counts = set()
    for time in moments(scene, 3):
        # USD's extent for a Plane disregards time, so a still twin is asked.
        twin = scene.stage.DefinePrim("/Twin", kind)
        for name in DIMENSIONS[kind]:
            twin.GetAttribute(name).Set(part.prim.GetAttribute(name).Get(scene.clock.code(time)))
        if kind not in ("Cube", "Sphere"):
            twin.GetAttribute("axis").Set(axis)
        expected = UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(twin), 0)
        found = boxes_of([part], time)[0]
        assert found == pytest.approx(np.array(expected), abs=1e-5)
        points = places(part, time)
        assert box_of(points) == pytest.approx(found, abs=5e-3)
        counts.add(len(points))
    assert len(counts) == 1
    if animated and axis == "X" and kind != "Capsule_1":
        assert_sound(track_of(part, scene), samples=5)


def test_a_capsule_whose_ends_change_unequally_claims_no_bound(tmp_path):
    scene = read(tmp_path, gprim("Capsule_1", attribute("double", "radiusTop", {0: 0.1, 2: 3})))
    assert np.isinf(track_of(scene.layout.parts[0], scene).rates.speed).all()


@pytest.mark.parametrize(
    "rates", [(), ("velocities",), ("velocities", "accelerations"), ("accelerations",)]
)
@pytest.mark.parametrize("codes", [(0, 48), (5, 11.5, 40), (10,), (-20, 30, 90)])
def test_deforming_points_are_those_that_usd_computes(tmp_path, codes, rates):
    rng = np.random.default_rng(0)
    body = TRIANGLE + "".join(
        sampled(declaration, {code: rng.normal(size=(4, 3)) for code in codes})
        for declaration in ("point3f[] points", *(f"vector3f[] {name}" for name in rates))
    )
    scene = read(tmp_path, gprim("Mesh", body))
    (part,) = scene.layout.parts
    for time in moments(scene):
        code = scene.clock.code(time)
        expected = np.array(UsdGeom.Mesh(part.prim).ComputePointsAtTime(code, code))[:3]
        assert places(part, time) == pytest.approx(expected, abs=5e-6), time
    assert part.has_velocities == ("velocities" in rates)
    assert_sound(track_of(part, scene))


def test_velocities_that_agree_with_the_samples_make_no_jump(tmp_path):
    start, pace = np.random.default_rng(0).normal(size=(2, 3, 3))
    body = sampled("point3f[] points", {code: start + pace * code / 24 for code in (0, 7, 48)})
    body += sampled("vector3f[] velocities", dict.fromkeys((0, 7, 48), pace))
    scene = read(tmp_path, gprim("Mesh", TRIANGLE + body))
    shape = scene.layout.parts[0].shape
    assert (shape.points_at(7 / 24, before=True) == shape.points_at(7 / 24)).all()


def test_a_mesh_is_measured_where_its_velocities_take_it(tmp_path):
    body = sampled("point3f[] points", {0: FLAT, 48: FLAT})
    body += sampled("vector3f[] velocities", dict.fromkeys((0, 48), np.diag([0, 0, 3])))
    wanted = {"check": "size", "select": "/World/A", "size": [1, 1, 0], "at": 1}
    found = row(tmp_path, gprim("Mesh", TRIANGLE + body), wanted, seconds=2)
    assert (found.status, found.measured) == ("FAIL", pytest.approx([1, 1, 3]))


def test_changing_topology_holds_each_mesh_until_the_next(tmp_path):
    square = "[(0, 0, 1), (2, 0, 1), (2, 2, 1), (0, 2, 1)]"
    body = sampled("point3f[] points", {0: FLAT, 24: square, 36: "[]", 42: FLAT})
    body += sampled("int[] faceVertexCounts", {0: [3], 24: [4], 36: [], 42: [3]})
    body += sampled(
        "int[] faceVertexIndices", {0: [0, 1, 2], 24: [0, 1, 2, 3], 36: [], 42: [0, 1, 2]}
    )
    scene = read(tmp_path, gprim("Mesh", body))
    (part,) = scene.layout.parts
    assert list(part.shape.breaks) == [1, 1.5, 1.75]
    assert [part.shown.at(time) for time in (0.9, 1, 1.6, 2)] == [True, True, False, True]
    assert [places(part, time).max() for time in (0.9, 1, 1.4, 2)] == [1, 2, 2, 1]
    assert len(part.shape.points_at(1.0, before=True)) == 3


def test_samples_that_repeat_are_no_motion(tmp_path):
    body = TRIANGLE + sampled("point3f[] points", {0: FLAT, 24: FLAT, 48: FLAT})
    assert not read(tmp_path, gprim("Mesh", body)).layout.parts[0].changes


def test_visibility_is_inherited_and_held(tmp_path):
    def blinking(*samples):
        states = ("invisible", "inherited")
        return attribute("token", "visibility", {time: states[on] for time, on in samples})

    leaf = box("A", more=blinking((0.25, 0), (0.5, 1), (1.5, 0), (1.75, 1)))
    scene = read(tmp_path, group("G", leaf, box("B"), more=blinking((0, 1), (1, 0), (1.25, 1))))
    for part in scene.layout.parts:
        for time in moments(scene):
            state = UsdGeom.Imageable(part.prim).ComputeVisibility(scene.clock.code(time))
            assert part.shown.at(time) == (state != "invisible")


@pytest.mark.parametrize("kind", ["NurbsPatch", "TetMesh", "Volume"])
def test_what_has_no_surface_is_named_and_blocks_a_pass(tmp_path, kind):
    body = group("G", box("Solid"), gprim(kind, ""))
    result = run(tmp_path, body, {"check": "size", "select": "/World/G", "size": [1, 1, 1]})
    assert [each.path for each in result.inventory.unmeasured] == ["/World/G/A"]
    assert result["r0"].status == "UNKNOWN"
