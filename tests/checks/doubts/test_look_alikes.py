"""Faulty scenes that look like sound ones, each beside its sound twin."""

import numpy as np
import pytest
from checks.doubts.doubtful import FLOOR, ask, boxes, material, told
from checks.space.plumbing import circle, loft, mesh, rings
from support import box, group, ops, row

from sceneproof.geometry.crossings import self_crossings, stay_apart
from sceneproof.geometry.topology import triangulate

BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI"]'
WALL = box("Wall", (2, -1, 0), (2.2, 2, 2))


def with_schema(gprim, name, more=""):
    return gprim.replace('"\n{\n', f'" (prepend apiSchemas = ["{name}"])\n{{\n{more}\n', 1)


def test_a_volume_leaves_a_row_open_only_if_its_bounds_are_near(tmp_path):
    smoke = """def Volume "Smoke" {
        float3[] extent = [(5, 5, 5), (6, 6, 6)]
        rel field:density = </World/Smoke/Density>
        def OpenVDBAsset "Density" {}
    }
    """
    asked = ask("clearance", "Crate", "*", min=0.5)
    assert told(row(tmp_path, box("Crate") + WALL + smoke, asked)) == "PASS"
    near = box("Crate") + WALL + smoke.replace("(5, 5, 5)", "(1, 1, 1)")
    assert told(row(tmp_path, near, asked)) == ("UNKNOWN", "unmeasurable")


def test_a_loose_block_does_not_touch_for_its_thing(tmp_path):
    def shelf(start):
        return WALL + group("Shelf", box("Body"), box("Block", (start, 0, 0), (2, 0.9, 0.9)))

    asked = ask("touches", "Shelf", "Wall")
    assert told(row(tmp_path, shelf(1.2), asked)) == ("UNKNOWN", "detached-piece")
    assert told(row(tmp_path, shelf(1), asked)) == "PASS"


@pytest.mark.parametrize(
    ("low", "expected"),
    [((0, 0, 1), "PASS"), ((2, 0, 0), "PASS"), ((0, 0, 1.04), ("UNKNOWN", "detached-piece"))],
)
def test_a_piece_that_hovers_is_not_borne(tmp_path, low, expected):
    lid = box("Lid", low, (low[0] + 1, 1, low[2] + 0.2))
    scene = FLOOR + group("Crate", box("Body"), lid)
    assert told(row(tmp_path, scene, ask("rests_on", "Crate", "Floor"))) == expected


@pytest.mark.parametrize(("opacity", "expected"), [(1, "PASS"), (0, ("FAIL", "transparent"))])
def test_a_material_that_is_bound_for_previews_counts(tmp_path, opacity, expected):
    plate = box("Plate", (1, 0, 0), (2, 1, 1))
    plate = with_schema(plate, "MaterialBindingAPI", "rel material:binding:preview = </World/M>")
    scene = material("M", f"float inputs:opacity = {opacity}") + group("Shelf", box("Body"), plate)
    assert told(row(tmp_path, scene + WALL, ask("touches", "Shelf", "Wall"))) == expected


@pytest.mark.parametrize(("plinth", "least"), [(0.5, 1.2), (3, 2.5)])
def test_a_plinth_with_the_outline_of_a_tank_is_no_tank(tmp_path, plinth, least):
    tank = group("Tank", box("Shell"), box("Base", (0, 0, -plinth), (1, 1, 0)))
    assert row(tmp_path, tank, ask("capacity", "Tank", min=least)).status == "UNKNOWN"
    assert row(tmp_path, tank, ask("capacity", "Tank", min=0.9)).status == "PASS"


@pytest.mark.parametrize(
    ("meta", "approximation", "expected"),
    [("", "none", "PASS"), (BODY, "sdf", "PASS"), (BODY, "none", ("UNKNOWN", "raw-triangles"))],
)
def test_raw_triangles_on_a_moving_body_may_be_their_hull(tmp_path, meta, approximation, expected):
    tines = boxes("Tines", ((-1, 0, 0), (-0.5, 1, 1)), ((1.5, 0, 0), (2, 1, 1)))
    tines = with_schema(
        tines,
        'PhysicsCollisionAPI", "PhysicsMeshCollisionAPI',
        f'uniform token physics:approximation = "{approximation}"',
    )
    scene = group("Fork", tines, meta=meta) + with_schema(box("Post"), "PhysicsCollisionAPI")
    asked = ask("no_overlap", "Fork", "Post", geometry="collision")
    assert told(row(tmp_path, scene, asked)) == expected


@pytest.mark.parametrize("emptied", ["Rod", "Crank"])
def test_an_emptied_thing_is_not_attached(tmp_path, emptied):
    scene = "".join(group(x, "" if x == emptied else box("Mesh")) for x in ("Rod", "Crank"))
    assert told(row(tmp_path, scene, ask("attached", "Rod", "Crank"))) == ("UNKNOWN", "emptied")
    assert (
        told(row(tmp_path, scene, ask("attached", "Rod{isa:Xform}", "Crank{isa:Xform}"))) == "PASS"
    )


def test_crates_in_an_xform_are_compared_and_a_prop_is_named(tmp_path):
    def bay(*names):
        held = box(names[0]), box(names[1], (0.5, 0, 0), (1.2, 0.5, 0.5))
        return FLOOR + group("Bay", *held, more=ops(translate=(1, 0, 0)))

    asked = ask("no_overlap", "*")
    assert told(row(tmp_path, bay("Crate_1", "Crate_2"), asked)) == ("UNKNOWN", "unmarked-group")
    prop = row(tmp_path, bay("Body", "Spout"), asked)
    assert prop.status == "PASS" and "within: /World/Bay." in prop.notes[0]


def hook(x):
    """A bent bar. Its tip is at x, and its upright at 0."""
    route = [(0, 0, -1), (0, 0, 1), (0, 2, 1), (0, 2, 0), (0, -1, 0)]
    points, faces = loft(rings(route, circle(0.05, 5)))
    points[15:, 0] += x
    return points, faces


@pytest.mark.parametrize(("end", "expected"), [(0.3, "PASS"), (-0.3, ("FAIL", "self-crossing"))])
def test_a_mesh_may_cross_itself_only_between_its_samples(tmp_path, end, expected):
    bar = mesh("Bar", {0: hook(0.9)[0], 1: hook(end)[0]}, hook(0)[1])
    assert told(row(tmp_path, bar, ask("closed", "Bar"), seconds=1)) == expected


def test_faces_that_are_proved_apart_never_cross():
    points, faces = loft(rings([(0, 0, z) for z in range(3)], circle(0.7, 5)))
    triangles = triangulate(points, [*map(len, faces)], np.concatenate(faces))[0]
    shells, random, proved = np.zeros(len(triangles), int), np.random.default_rng(0), []
    for size in np.geomspace(0.02, 0.6, 30):
        first, last = points + random.normal(0, size, (2, *points.shape))
        proved.append(stay_apart(first, last, triangles, shells, 0.0))
        for moved in np.linspace(first, last, 20) if proved[-1] else ():
            assert not len(self_crossings(moved, triangles, shells))
    assert all(proved[:10]) and not all(proved)


def test_a_view_past_a_large_limit_surface_allows_for_its_facets(tmp_path):
    dome = box("Dome", (0, 0, 0), (20, 20, 20)).replace('"none"', '"catmullClark"')
    seen = ask("visible", "Stud", view={"from": "top"})
    clear, grazing = (box("Stud", (x, x, -1), (x + 0.004, x + 0.004, -0.996)) for x in (17, 16.098))
    assert told(row(tmp_path, dome + clear, seen)) == "PASS"
    assert told(row(tmp_path, dome + grazing, seen)) == ("UNKNOWN", "coarse")
