"""What vessels hold, against closed forms."""

import math
import os

import numpy as np
import pytest
from manifold3d import Manifold
from support import box, group, ops, row, run

from sceneproof.geometry.body import Piece
from sceneproof.geometry.capacity import holding_of
from sceneproof.geometry.mesh import TriMesh, box_mesh
from sceneproof.geometry.motion.rotations import from_vectors

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "4")))
NONE = 'uniform token subdivisionScheme = "none"'


def mesh(name, points, faces):
    points, indices = [tuple(map(float, p)) for p in points], [int(i) for f in faces for i in f]
    return (
        f'def Mesh "{name}" {{\npoint3f[] points = {points}\n{NONE}\n'
        f"int[] faceVertexCounts = {[len(f) for f in faces]}\n"
        f"int[] faceVertexIndices = {indices}\n}}\n"
    )


def arrays(solid):
    found = solid.to_mesh64()
    return np.array(found.vert_properties), np.array(found.tri_verts, np.int64)


def block(low, high):
    return Manifold.cube(np.subtract(high, low)).translate(low)


def shape(kind, name, at=(0, 0, 0), **sizes):
    given = "\n".join(f"double {key} = {value}" for key, value in sizes.items())
    return f'def {kind} "{name}" {{\n{given}\n{ops(translate=at)}\n}}\n'


def windowed(nozzle=False):
    """A closed unit box of sheets, with a hole in its side from 0.4 to 0.6, with T-junctions."""
    corners = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    faces = [[0, 3, 2, 1], [0, 1, 5, 4], [2, 3, 7, 6], [3, 0, 4, 7], [4, 5, 6, 7]]
    parts = mesh("Rest", corners, faces)
    strips = ((0, 1, 0, 0.4), (0, 1, 0.6, 1), (0, 0.4, 0.4, 0.6), (0.6, 1, 0.4, 0.6))
    for index, (a, b, c, d) in enumerate(strips):
        parts += mesh(f"S{index}", [(1, a, c), (1, b, c), (1, b, d), (1, a, d)], [[0, 1, 2, 3]])
    ring = [(0.4, 0.4), (0.6, 0.4), (0.6, 0.6), (0.4, 0.6)]
    tube = [(x, y, z + rise) for x, rise in ((1, 0), (1.2, 0.1)) for y, z in ring]
    sides = [[i, (i + 1) % 4, (i + 1) % 4 + 4, i + 4] for i in range(4)]
    return parts + mesh("Nozzle", tube, sides) * nozzle


CUP = block((-0.1, -0.1, -0.1), (1.1, 1.1, 1)) - block((0, 0, 0), (1, 1, 2))
SLABS = [((-0.1, -0.1, -0.1), (1.1, 1.1, 0)), ((-0.1, 0, 0), (0, 1, 1)), ((1, 0, 0), (1.1, 1, 1))]
SLABS += [((-0.1, -0.1, 0), (1.1, 0, 1)), ((-0.1, 1, 0), (1.1, 1.1, 1))]
SHELL = shape("Cylinder", "Shell", (0, 0, 1), radius=0.5, height=2)
HOLDINGS = {
    "solid": (box("A"), 1),
    "thin and open": (box("A", faces=5), 1),
    "thick and open": (mesh("A", *arrays(CUP)), 1),
    "thick with a lid": (mesh("A", *arrays(CUP)) + box("B", (-0.1, -0.1, 1), (1.1, 1.1, 1.1)), 1),
    "cavity": (mesh("A", *arrays(block((-1, -1, -1), (2, 2, 2)) - block((0, 0, 0), (1, 1, 1)))), 1),
    "thick with a hole": (mesh("A", *arrays(CUP - block((0.5, 0.4, 0.3), (2, 0.41, 0.31)))), 0.3),
    "thick with a drain": (mesh("A", *arrays(CUP - block((0.4, 0.4, -1), (0.41, 0.41, 1)))), 0),
    "slabs": ("".join(box(f"A{i}", *each) for i, each in enumerate(SLABS)), 1),
    "hole": (windowed(), 0.4),
    "rising nozzle": (windowed(nozzle=True), 0.5 + 0.2 * 0.2 * 0.1 / 2),
    "covered hole": (windowed() + box("Blind", (1, 0.3, 0.3), (1.05, 0.7, 0.7)), 1),
    "leaking on a stand": (windowed() + box("Stand", (0, 0, -0.8), (1, 1, 0)), 0.4),
    "tilted": (group("A", box("B", faces=5), more=ops(rotateX=30)), 1 - math.tan(math.pi / 6) / 2),
    "mirrored": (group("A", mesh("B", *arrays(CUP)), more=ops(scale=(-2, 1, 1))), 2),
    "far": (group("A", windowed(), more=ops(translate=(4e5, 5e6, 0))), 0.4),
    "cone": (shape("Cone", "A", radius=0.5, height=3), math.pi / 4),
    "with a head": (
        SHELL + shape("Cone", "Head", (0, 0, 2.5), radius=0.5, height=1),
        math.pi * (1 / 2 + 1 / 12),
    ),
    "on a plinth": (SHELL + box("Plinth", (-0.5, -0.5, -0.4), (0.5, 0.5, 0)), math.pi / 2),
    "lined": (box("A") + box("B", (-0.05,) * 3, (1.05,) * 3), 1),
    "no base": (group("A", box("B", faces=5), more=ops(translate=(0, 0, -9), rotateX=180)), 1),
    "thin with a drain": (group("A", windowed(), more=ops(translate=(0, 0, -9), rotateY=90)), 0),
    "flat": (box("A", faces=1), 0),
}


def test_each_way_to_draw_a_vessel(tmp_path):
    names = {name: f"V{index}" for index, name in enumerate(HOLDINGS)}
    body = "".join(
        group(names[name], parts, more=ops(translate=(9 * index, 0, 0)))
        for index, (name, (parts, _)) in enumerate(HOLDINGS.items())
    )
    wanted = [
        {"check": "capacity", "select": f"/World/{names[name]}", "min": least}
        for name, (_, volume) in HOLDINGS.items()
        for least in (max(volume * 0.995, 1e-3), volume * 1.005 + 0.002)
    ]
    rows = iter(run(tmp_path, body, *wanted).requirements)
    found = {name: (next(rows), next(rows)) for name in HOLDINGS}
    assert {name: each.measured for name, (each, _) in found.items()} == {
        name: pytest.approx(volume, rel=1e-3) for name, (_, volume) in HOLDINGS.items()
    }
    assert [name for name, (each, _) in found.items() if each.status != "PASS"] == [
        "thick with a drain",
        "thin with a drain",
        "flat",
    ]
    undecided = {name: each.status for name, (_, each) in found.items() if each.status != "FAIL"}
    assert undecided == dict.fromkeys(("thick with a drain", "on a plinth", "lined"), "UNKNOWN")


def test_it_is_unknown_within_the_error_and_an_exact_fit_passes(tmp_path):
    rule = {"check": "capacity", "select": "/World/Shell", "min": math.pi / 2}
    exact = {"check": "capacity", "select": "/World/A", "min": "1000 L", "max": "1 m3"}
    result = run(tmp_path, SHELL + box("A", (3, 0, 0), (4, 1, 1)), rule, exact)
    assert (result["r0"].status, result["r1"].status) == ("UNKNOWN", "PASS")


def test_up_and_units_are_the_stage_s(tmp_path):
    body = group("A", box("B", high=(100, 100, 100), faces=5), more=ops(rotateX=-90))
    rule = {"check": "capacity", "select": "/World/A", "min": "999 L"}
    assert row(tmp_path, body, rule, header='metersPerUnit = 0.01\nupAxis = "Y"').status == "PASS"


def test_over_time(tmp_path):
    carried = ops(translate={0: (0, 0, 0), 2: (50, 0, 0)}, rotateZ={0: 0, 2: 180})
    body = (
        group("Carried", box("B", faces=5), more=carried)
        + group("Rocked", box("B", faces=5), more=ops(rotateX={0: 0, 1: 5, 2: 0}))
        + group("Tumbled", box("B"), more=ops(rotateX={0: 0, 2: 360}))
        + group("Tipped", box("B", faces=5), more=ops(rotateX={0: 0, 1: 60, 2: 0}))
    )
    found = row(tmp_path, body, {"check": "capacity", "select": "/World/*", "min": 0.8}, seconds=2)
    assert [(each.subject, each.status) for each in found.findings] == [("/World/Tipped", "FAIL")]


@pytest.mark.parametrize("seed", SEEDS)
def test_properties_of_a_tilted_open_prism(seed):
    """While its floor stays covered, it holds its floor's area times the depth along its axis."""
    rng = np.random.default_rng(seed)
    sides, wall = rng.uniform(0.5, 1, 3) * (1, 1, 3), rng.uniform(0.002, 0.2)
    turn = from_vectors(rng.uniform(-0.3, 0.3, (1, 3)))[0] @ from_vectors(np.eye(3)[2:] * seed)[0]
    wanted = (
        sides[0] * sides[1] * (sides[2] - np.abs(sides[:2] * turn[:2, 2]).sum() / 2 / turn[2, 2])
    )
    outer = block((-wall,) * 3, sides + np.array([wall, wall, 0]))
    cube = box_mesh(np.array([np.zeros(3), sides]))
    thin = cube.triangles[cube.points[cube.triangles][..., 2].min(axis=1) == 0]
    thin = np.where(rng.random((len(thin), 1)) < 0.5, thin, thin[:, ::-1])
    for meshes in (
        [TriMesh(*arrays(outer - block((0, 0, 0), sides * (1, 1, 2))))],
        [TriMesh(cube.points, thin)],
        [TriMesh(cube.points[each], np.arange(3)) for each in thin],
    ):
        place = rng.uniform(-1000, 1000, 3)
        held = holding_of([Piece(each, each.points @ turn + place) for each in meshes], 2)
        assert (held.low, held.high) == pytest.approx((wanted, wanted), rel=1e-4)
