"""Meshes that state a subdivision scheme, as scenes read, check and draw them."""

import numpy as np
import pytest
from support import attribute, box, group, ops, row, run, write_scene

from sceneproof.acceptance.opening import load_scene
from sceneproof.geometry.subdivision import tessellation
from sceneproof.inspection.prims import traits
from sceneproof.render.meshes import GprimPrimvars, triangles_of
from sceneproof.scene.limit_surfaces import LimitSurface
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.shapes import EMPTY, PolygonMesh

WIDTH = 68 / 81
INSET = (1 - WIDTH) / 2
POINTS = np.array([(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))], float)
RIMS_AND_POSTS = [0, 1, 2, 3, 0, 4, 5, 6, 7, 4, 0, 4, 1, 5, 2, 6, 3, 7]
FLOOR = box("Floor", (-5, -5, -1), (5, 5, INSET))


def cage(name="A", more="", scheme="catmullClark", **options):
    stated = f'uniform token subdivisionScheme = "{scheme}"' if scheme else ""
    plain = box(name, more=more, **options)
    return plain.replace('uniform token subdivisionScheme = "none"', stated)


def creases(indices, lengths, sharpnesses):
    return (
        f"int[] creaseIndices = {indices}\nint[] creaseLengths = {lengths}\n"
        f"float[] creaseSharpnesses = {sharpnesses}\n"
    )


def all_creased(sharpness, count=6):
    return creases(RIMS_AND_POSTS, [5, 5, 2, 2, 2, 2], [sharpness] * count)


def moving(**poses):
    """Points at each time, which is written as `at1` for 1 s."""
    samples = {int(at[2:]): list(map(tuple, each.tolist())) for at, each in poses.items()}
    return attribute("point3f[]", "points", samples)


def scene_of(tmp_path, body, **stage):
    return load_scene(write_scene(tmp_path / "scene.usda", body, **stage), None)


def parts_of(tmp_path, body, **stage):
    return scene_of(tmp_path, body, **stage).layout.parts


def shape_of(tmp_path, body, **stage):
    return parts_of(tmp_path, body, **stage)[0].shape


@pytest.mark.parametrize("count", [6, 12], ids=["for each crease", "for each edge"])
def test_sharpness_in_both_layouts(tmp_path, count):
    shape = shape_of(tmp_path, cage(more=all_creased(0.5, count)))
    assert np.ptp(shape.box, axis=0) == pytest.approx([0.919753] * 3, abs=1e-6)


@pytest.mark.parametrize("body", [cage(more=all_creased(10)), cage(scheme="bilinear")])
def test_a_cage_that_nothing_rounds_off_stays_polygons(tmp_path, body):
    assert type(shape_of(tmp_path, body)) is PolygonMesh


def test_a_warped_bilinear_face_is_curved(tmp_path):
    body = cage(scheme="bilinear").replace("(1, 1, 1)", "(1, 1, 2)")
    points = shape_of(tmp_path, body).tessellated(1e-3)[1]
    assert [0.5, 0.5, 1.25] in points.tolist()


def test_a_mesh_that_states_no_scheme_has_a_second_reading(tmp_path):
    scene = scene_of(tmp_path, cage("A", scheme="") + cage("B"))
    first, second = (part.shape for part in scene.layout.parts)
    assert (first.states_no_scheme, second.states_no_scheme) == (True, False)
    assert first.box.tolist() == [[0, 0, 0], [1, 1, 1]]
    assert first.as_subdivided().tessellated(0.01)[0] is second.tessellated(0.01)[0]
    assert second.as_subdivided() is second


def test_a_hole_still_shapes_the_faces_around_it(tmp_path):
    shape = shape_of(tmp_path, cage(more="int[] holeIndices = [0, 1, 2, 3, 4]"))
    assert shape.box[:, 2] == pytest.approx([0.75, 1 - INSET], abs=1e-5)
    assert len(shape.cage.faces.counts) == 1
    assert not triangles_of(shape)[1][:, 6].any()


def test_boundary_rules(tmp_path):
    def lid(rule):
        body = cage(more=f'token interpolateBoundary = "{rule}"', faces=1)
        return shape_of(tmp_path, body)

    assert type(lid("edgeAndCorner")) is PolygonMesh
    assert np.ptp(lid("edgeOnly").box, axis=0) == pytest.approx([11 / 12, 11 / 12, 0], abs=1e-5)
    parts = parts_of(tmp_path, cage(more='token interpolateBoundary = "none"', faces=1))
    assert all(part.shape is EMPTY for part in parts)


@pytest.mark.parametrize(
    ("body", "fact"),
    [
        (cage(more=creases([0, 8], [2], [1])), "creaseIndices outside its points, such as 8"),
        (cage(more=creases([0, 1], [3], [1])), "creaseLengths that do not add up"),
        (cage(more=creases([0, 1], [1, 1], [1, 1])), "creaseLengths under 2"),
        (cage(more=all_creased(1, 7)), "7 creaseSharpnesses for 6 creases of 12 edges"),
        (cage(more=creases([0, 1], [2], "[nan]")), "creaseSharpnesses that are not an array"),
        (cage(more="int[] cornerIndices = [-1]"), "cornerIndices outside its points"),
        (cage(more="int[] cornerIndices = [1]"), "0 cornerSharpnesses for 1 cornerIndices"),
        (cage(scheme="loop"), '6 faces of more than three corners, which its subdivisionScheme "l'),
        (cage(scheme="catmull"), 'the subdivisionScheme "catmull", which is not one of'),
    ],
    ids=range(9),
)
def test_bad_data_is_named_and_never_passes(tmp_path, body, fact):
    result = run(tmp_path, body, {"check": "size", "select": "/World/A", "size": [1, 1, 1]})
    assert result["r0"].status != "PASS"
    assert fact in result["delivery.meshes"].findings[0].message


def test_animated_creases_are_not_measured(tmp_path):
    sharpness = attribute("float[]", "creaseSharpnesses", {0: [10] * 6, 1: [0] * 6})
    body = cage(more=all_creased(10) + sharpness)
    size = {"check": "size", "select": "/World/A", "size": [1, 1, 1]}
    assert row(tmp_path, body, size, seconds=1).status == "UNKNOWN"


def test_boxes_of_many_instances_match_those_of_a_few(tmp_path):
    turns = np.random.default_rng(0).normal(size=(120, 4))
    turns = [tuple(each.tolist()) for each in turns / np.linalg.norm(turns, axis=1)[:, None]]
    body = f"""def PointInstancer "Many" {{
        rel prototypes = </World/Many/A>
        int[] protoIndices = {[0] * len(turns)}
        point3f[] positions = {[(0, 0, 0)] * len(turns)}
        quatf[] orientationsf = {turns}
        {cage(high=(0.02, 0.03, 0.04))}}}"""
    parts = parts_of(tmp_path, body)
    few = boxes_of(parts[:3], 0.0)
    assert boxes_of(parts, 0.0)[:3] == pytest.approx(few, abs=5e-5)
    assert np.ptp(few, axis=1).max() < 0.04


@pytest.mark.parametrize(("least", "status"), [(0.0157, "PASS"), (0.0163, "FAIL")])
def test_clearance_to_a_mirrored_surface_in_centimetres(tmp_path, least, status):
    pair = group("A", cage(), more=ops(scale=(-10, 10, 10))) + cage("B", high=(10, 10, 10))
    check = {"check": "clearance", "select": "/World/A", "target": "/World/B", "min": least}
    found = row(tmp_path, pair, check, header="metersPerUnit = 0.01")
    assert (found.status, found.measured) == (status, pytest.approx(0.2 * INSET, abs=1e-4))


def test_cages_may_overlap_where_their_surfaces_do_not(tmp_path):
    def status(shift):
        other = cage("B", low=(shift, 0, 0), high=(shift + 0.1, 0.1, 0.1))
        body = cage(high=(0.1, 0.1, 0.1)) + other
        return row(tmp_path, body, {"check": "no_overlap", "select": "/World/*"}).status

    assert [status(0.085), status(0.08)] == ["PASS", "FAIL"]


@pytest.mark.parametrize(("wall", "status"), [(0.305, "PASS"), (0.3, "FAIL")])
def test_a_deforming_surface_is_followed_through_time(tmp_path, wall, status):
    small = POINTS / 10
    body = cage(more=moving(at0=small, at1=small + np.array([0.2, 0, 0]), at2=small))
    body += box("Wall", (wall, -1, -1), (1, 1, 1))
    check = {"check": "clearance", "select": "/World/A", "target": "/World/Wall", "min": 0.01}
    found = row(tmp_path, body, check, seconds=2)
    assert found.status == status
    assert found.measured == pytest.approx(wall - 0.3 + INSET / 10, abs=2e-4)


def test_a_sheet_that_bends_at_one_key_alone_is_refined_for_it(tmp_path):
    side, grid = 8, np.array([(x, y, 0.0) for y in range(9) for x in range(9)])
    firsts = np.array([y * 9 + x for y in range(side) for x in range(side)])
    poses = {f"at{time}": grid.copy() for time in range(6)}
    poses["at1"][20, 2], poses["at4"][60, 2] = 1, 0.1
    body = f"""def Mesh "A" {{
        uniform token subdivisionScheme = "catmullClark"
        int[] faceVertexCounts = {[4] * side**2}
        int[] faceVertexIndices = {(firsts[:, None] + [0, 1, 10, 9]).ravel().tolist()}
        {moving(**poses)}}}"""
    points = shape_of(tmp_path, body, seconds=5).within(1e-3).points_at(4.0)
    (beside,) = points[np.abs(points[:, :2] - (6.5, 6)).max(axis=1) < 1e-6]
    assert beside[2] == pytest.approx(0.1 * 23 / 48 * 2 / 3)


def test_faces_may_change(tmp_path):
    quads = [0, 3, 2, 1, 0, 1, 5, 4, 1, 2, 6, 5, 2, 3, 7, 6, 3, 0, 4, 7, 4, 5, 6, 7]
    more = attribute("int[]", "faceVertexCounts", {0: [4] * 6, 1: [4] * 5})
    more += attribute("int[]", "faceVertexIndices", {0: quads, 1: quads[:20]})
    shape = shape_of(tmp_path, cage(more=more), seconds=2)
    assert [shape.at(time).box[1, 2] for time in (0.5, 1.5)] == pytest.approx([1 - INSET, 1])
    assert [shape.at(time).tessellated(0.01)[0].closed for time in (0.5, 1.5)] == [True, False]


@pytest.mark.parametrize(("gap", "status"), [(0.5, "PASS"), (0.0995, "UNKNOWN")])
def test_a_capped_surface_passes_only_beyond_its_error(tmp_path, monkeypatch, gap, status):
    monkeypatch.setattr(tessellation, "MOST_FACES", 100)
    body = cage(high=(1, 1, 1.0625)).replace("(1, 1, 1.0625)", "(1.2, 1.1, 1.0625)")
    reach = float(shape_of(tmp_path, body).box[1, 0])
    body += box("Wall", (reach + gap, 0.4, -1), (3, 2, 2))
    check = {"check": "clearance", "select": "/World/A", "target": "/World/Wall", "min": 0.1}
    assert row(tmp_path, body, check).status == status


def test_primvars_follow_the_surface(tmp_path):
    def primvar(name, values, interpolation):
        values = list(map(tuple, values.tolist()))
        return f'float3[] primvars:{name} = {values} (interpolation = "{interpolation}")\n'

    quads = [0, 3, 2, 1, 0, 1, 5, 4, 1, 2, 6, 5, 2, 3, 7, 6, 3, 0, 4, 7, 4, 5, 6, 7]
    more = primvar("vertex", POINTS, "vertex") + primvar("varying", POINTS, "varying")
    more += primvar("seams", POINTS[quads], "faceVarying") + primvar("faces", POINTS[:6], "uniform")
    more += primvar("joined", POINTS, "faceVarying") + f"int[] primvars:joined:indices = {quads}"
    scene = scene_of(tmp_path, cage(more=more + "\nint[] holeIndices = [1]"))
    (part,) = scene.layout.parts
    gprim = GprimPrimvars(part.prim, part.shape, part.shape, 0.0)
    points, references = triangles_of(part.shape)
    places = points[references[:, :3]]

    def read(name):
        return gprim.primvar(name, part.prim).at_corners(references)

    assert np.allclose(read("vertex"), places, atol=1e-6)
    assert np.allclose(read("joined"), places, atol=1e-6)
    assert np.allclose(np.abs(read("varying") - 0.5).max(axis=2), 0.5, atol=1e-6)
    assert np.allclose(read("seams"), read("varying"), atol=1e-6)
    on_top = (read("varying")[..., 2] == 1).all(axis=1)
    assert (read("faces")[on_top] == POINTS[5]).all()
    outwards = (places - 0.5) / np.linalg.norm(places - 0.5, axis=2, keepdims=True)
    assert (gprim.normals.at_corners(references) * outwards).sum(axis=2).min() > 0.98


def test_default_rules_tessellate_nothing_that_stands_alone_on_a_floor(tmp_path, monkeypatch):
    monkeypatch.delattr(LimitSurface, "tessellated")
    body = (
        FLOOR
        + cage(more=moving(at0=POINTS, at1=POINTS + 1))
        + cage("B", low=(-3, -3, 0), high=(-2, -2, 1))
    )
    assert run(tmp_path, body, seconds=1).verdict == "UNSCOPED"


def test_inspect_names_it(tmp_path):
    assert traits(None, parts_of(tmp_path, cage())) == ["subdivision surface"]


def test_a_collider_falls_until_its_surface_lands(tmp_path):
    pytest.importorskip("mujoco")
    schemas = '(prepend apiSchemas = ["PhysicsCollisionAPI"{}])'
    top = creases([4, 5, 6, 7, 4], [5], [10])
    body = cage(high=(0.2, 0.2, 0.1), more=top + ops(translate=(0, 0, 0.01)))
    body = body.replace('"A"', '"A" ' + schemas.format(', "PhysicsRigidBodyAPI"'))
    body += box("Floor", (-1, -1, -1), (1, 1, 0)).replace(
        '"Floor"', '"Floor" ' + schemas.format("")
    )
    check = {"check": "touches", "select": "/World/A", "target": "/World/Floor", "at": 0.3}
    assert row(tmp_path, body, {**check, "simulate": 0.3}).status == "PASS"
