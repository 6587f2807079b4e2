"""Pipes are joined at their ends."""

import numpy as np
import pytest
from checks.space.plumbing import FORMS, MESHES, circle, loft, mesh, pipe, rectangle, rings
from manifold3d import Manifold
from support import box, group, ops, run

from sceneproof.geometry.body import Piece
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.pipes.joints import PipeShell
from sceneproof.geometry.topology import triangulate

ROUTE = {"select": "//A", "target": "//B", "via": "/World/P*"}
TANKS = box("A", (-1, -2, -1), (0, 2, 1)) + box("B", (4, -2, -1), (5, 2, 1))
JOINED, APART, UNSURE = ("PASS", "FAIL"), ("FAIL", "PASS"), ("UNKNOWN", "UNKNOWN")


def both(tmp_path, body, seconds=None, **keys):
    rows = ({"check": check, **ROUTE, **keys} for check in ("connected", "no_route"))
    result = run(tmp_path, TANKS + body, *rows, seconds=seconds)
    return result["r0"].status, result["r1"].status


def along(*xs, y=0.0, z=0.0):
    return [(x, y, z) for x in xs]


@pytest.mark.parametrize("form", MESHES)
def test_the_ends_of_a_bent_pipe_are_found_in_any_pose(form):
    for seed in range(3):
        random = np.random.default_rng(seed)
        turn, radius = np.linalg.qr(random.normal(size=(3, 3)))[0], random.uniform(0.02, 0.08)
        route = np.cumsum([(0, 0, 0), *np.eye(3)[[0, 1, 2]] * random.uniform(1, 3, (3, 1))], 0)
        points, faces = MESHES[form](route, radius)
        points = (points @ turn + 50).astype(np.float32).astype(float)
        triangles = triangulate(points, [len(each) for each in faces], np.concatenate(faces))[0]
        ends = PipeShell(Piece(TriMesh(points, triangles))).ends
        assert len(ends) == 2
        for at, way in ((route[0], -turn[0]), (route[-1], turn[2])):
            end = min(ends, key=lambda each: np.linalg.norm(each.centre - at @ turn - 50))
            assert np.linalg.norm(end.centre - at @ turn - 50) < radius / 2
            assert end.axis @ way > 0.97


@pytest.mark.parametrize("form", FORMS)
def test_a_joint_needs_an_end(tmp_path, form):
    keys = {"tolerance": 0.002}  # A coarser mesh of the round shapes, for speed.

    def pipes(*routes):
        return "".join(pipe(f"P{n}", *route, form=form) for n, route in enumerate(routes))

    assert both(tmp_path, pipes(along(0, 2), along(2, 4)), **keys) == JOINED
    tee = [(2, -1, 0), (2, 1, 0)]
    assert both(tmp_path, pipes(along(0, 1.97, y=0.5), tee, along(2.03, 4)), **keys) == JOINED
    beside = UNSURE if form == "flanged" else APART  # Each flange cuts into the other pipe.
    assert both(tmp_path, pipes(along(0, 2.5), along(1.5, 4, y=0.1)), **keys) == beside
    for z, expected in (0.1, APART), (0.07, UNSURE):
        crossed = pipes(along(0, 3), [(2, -1, z), (2, 1, z)], along(2.03, 4, y=0.5, z=z))
        assert both(tmp_path, crossed, **keys) == expected


def elbow(outline, bend):
    """From (2, 0, 0) along x, round to y."""
    arc = [(2 + bend * np.sin(a), bend * (1 - np.cos(a)), 0) for a in np.linspace(0, np.pi / 2, 7)]
    way = rings([(1, 0, 0), *arc, (2 + bend, 1, 0)], outline)[1:-1]
    way[0, :, 0], way[-1, :, 1] = 2, bend
    return way


def fittings(outline, bend):
    second = elbow(outline, bend)[..., [1, 0, 2]] + (2 + bend, bend - 2, 0)
    inlet, outlet = along(0, 2), along(2 + 2 * bend, 4, y=2 * bend)
    shapes = [rings(inlet, outline), elbow(outline, bend), second, rings(outlet, outline)]
    return "".join(mesh(f"P{n}", *loft(each)) for n, each in enumerate(shapes))


def two_in_one():
    (a, first), (b, second) = (MESHES["capped"](x, 0.05) for x in (along(0, 3), along(1, 4, y=0.1)))
    return mesh("P", [*a, *b], first + [[i + len(a) for i in face] for face in second])


def rod(start, length, radius, turn=(0, 90, 0)):
    return Manifold.cylinder(length, radius, radius, 16).rotate(turn).translate(start)


def carved(name, solid):
    made = solid.to_mesh()
    return mesh(name, made.vert_properties[:, :3], made.tri_verts.tolist())


def header(radius):
    return rod((2, -1, 0), 2, radius, (-90, 0, 0))


def branch(radius):
    return rod((0, 0, 0), 2, radius)


def instances(*places):
    return (
        f'def PointInstancer "P"\n{{\npoint3f[] positions = {list(places)}\n'
        f"int[] protoIndices = {[0] * len(places)}\nrel prototypes = </World/P/Length>\n"
        f"{pipe('Length', *along(-1, 1), more=ops(scale=(-1, 1, 1)))}}}\n"
    )


def face_by_face(name, route):
    points, faces = MESHES["capped"](route, 0.05)
    return group(name, *(mesh(f"F{n}", points[x], [range(len(x))]) for n, x in enumerate(faces)))


ONWARD = pipe("P3", (2, 1, 0), (2, 1.5, 0), (4, 1.5, 0), form="thick")
DOME = Manifold.sphere(0.05, 24).translate((0.05, 0, 0)) + rod((0.05, 0, 0), 1.95, 0.05)
IN, OUT = pipe("P1", *along(0, 2)), pipe("P2", *along(2.2, 4))
BALL = f'def Sphere "P3"\n{{\ndouble radius = 0.1\n{ops(translate=(2.1, 0, 0))}\n}}\n'
REDUCER = np.concatenate(
    [rings(along(2.02, 2.18), circle(r))[[n]] for n, r in ((0, 0.05), (1, 0.03))]
)
SMOOTH = 'uniform token subdivisionScheme = "catmullClark"'
SCENES = {
    "two elbows": (fittings(circle(0.05), 0.075), JOINED),
    "two duct elbows": (fittings(rectangle(0.2, 0.2), 0.2), JOINED),
    "flanges and a reducer": (
        IN
        + pipe("P3", *along(2, 2.02), radius=0.09)
        + mesh("P4", *loft(REDUCER))
        + pipe("P5", *along(2.18, 2.2), radius=0.07)
        + OUT,
        JOINED,
    ),
    "a hollow tee in one mesh": (
        carved("P1", header(0.05) + branch(0.05) - header(0.045) - branch(0.045)) + ONWARD,
        JOINED,
    ),
    "a branch with a rounded end": (carved("P1", header(0.05) + DOME) + ONWARD, JOINED),
    "a saddle on a hole": (
        carved("P1", branch(0.03) - branch(0.027) - header(0.05))
        + carved("P2", header(0.05) - header(0.045) - branch(0.027))
        + ONWARD,
        JOINED,
    ),
    "an equal saddle": (
        carved("P1", branch(0.05) - branch(0.045) - header(0.05))
        + carved("P2", header(0.05) - header(0.045) - branch(0.045))
        + ONWARD,
        JOINED,
    ),
    "pushed into a hole": (
        carved("P1", rod((0, 0, 0), 1.965, 0.03) - branch(0.027))
        + carved("P2", header(0.05) - header(0.045) - branch(0.03))
        + ONWARD,
        JOINED,
    ),
    "mirrored instances": (instances((1, 0, 0), (3, 0, 0)), JOINED),
    "instances side by side": (instances((1, 0, 0), (2, 0.1, 0), (3, 0.2, 0)), APART),
    "a mesh for each face": (face_by_face("P1", along(0, 2.2)) + OUT, JOINED),
    "faces side by side": (face_by_face("P1", along(0, 3, y=0.1)) + OUT, APART),
    "a ball valve": (IN + BALL + OUT, JOINED),
    "a block valve": (IN + box("P3", (2, -0.1, -0.1), (2.2, 0.1, 0.1)) + OUT, JOINED),
    "cylinders round a corner": (
        pipe("P1", *along(0, 2), form="Cylinder")
        + pipe("P2", (2, 0, 0), (2, 1, 0), form="Cylinder")
        + pipe("P3", *along(2, 4, y=1), form="Cylinder"),
        JOINED,
    ),
    "a bent curve": (pipe("P", (0, 0, 0), (2, 0, 0), (2, 1, 0), (4, 1, 0), form="curve"), JOINED),
    "subdivided": (
        pipe("P", *along(-0.5, -0.3, 1, 3, 4.3, 4.5), form="duct", more=SMOOTH),
        JOINED,
    ),
    "a tee that only touches": (
        pipe("P1", *along(0, 1.95), form="open")
        + pipe("P2", (2, -1, 0), (2, 1, 0), form="open")
        + pipe("P3", *along(2.05, 4, y=0.5), form="thick"),
        JOINED,
    ),
    "in a socket": (
        pipe("P1", *along(0, 2.3), form="open")
        + pipe("P2", *along(2, 4), radius=0.0505, form="open"),
        JOINED,
    ),
    "side by side in one group": (
        group("P", pipe("One", *along(0, 3)), pipe("Two", *along(1, 4, y=0.1))),
        APART,
    ),
    "side by side in one mesh": (two_in_one(), APART),
    "side by side and overlapping": (IN + pipe("P2", *along(1, 4, y=0.09)), UNSURE),
    "end beside end": (IN + pipe("P2", *along(2, 4, y=0.1)), APART),
    "along a tank's wall": (pipe("P", (0, 0, 0), (3.95, 0, 0), (3.95, 3, 0)), APART),
    "through a tank and out": (pipe("P", *along(0, 6)), UNSURE),
    "ends out of line": (IN + pipe("P2", *along(2, 4, y=0.06)), UNSURE),
    "flanges out of line": (
        pipe("P1", *along(0, 2), form="flanged") + pipe("P2", *along(2, 4, y=0.08), form="flanged"),
        UNSURE,
    ),
    "a ball against a side": (IN + BALL + pipe("P2", *along(1, 4, y=0.15)), UNSURE),
}


@pytest.mark.parametrize("name", SCENES)
def test_fittings_and_look_alikes(tmp_path, name):
    body, wanted = SCENES[name]
    assert both(tmp_path, body) == wanted


def test_a_wide_tolerance_does_not_join_sides_but_contact_does(tmp_path):
    body = pipe("P1", *along(0, 2.5)) + pipe("P2", *along(1.5, 4, y=0.1))
    assert both(tmp_path, body, tolerance=0.08) == APART
    assert both(tmp_path, body, joined="contact") == JOINED


def hose(*routes):
    shapes = [MESHES["capped"](route, 0.05) for route in routes]
    return mesh("P", {time: each[0] for time, each in enumerate(shapes)}, shapes[0][1])


def sagging(sag, end=4):
    return [(0, 0, 0), (1, 0, 0), (2, 0, -sag), (3, 0, 0), (end, 0, 0)]


def sliding(name, route, *offsets):
    return pipe(name, *route, more=ops(translate=dict(enumerate(offsets))))


SPIN = ops(rotateX={0: 0, 2: 720})
MOVING = {
    "a swivel": (IN + pipe("P2", *along(2, 4), more=SPIN), JOINED),
    "a hose that sags": (hose(sagging(0.1), sagging(0.6), sagging(0.1)), JOINED),
    "a hose that comes off": (hose(sagging(0.1), sagging(0.6, 3.9), sagging(0.1)), ("FAIL",) * 2),
    "an end that slips to the side": (
        IN + sliding("P2", along(2, 4), (0, 0, 0), (0, 0.1, 0), (0, 0, 0)),
        ("FAIL",) * 2,
    ),
    "a side that swings into line": (
        IN + sliding("P2", along(2, 4), (0, 0.1, 0), (0, -0.1, 0), (0, -0.1, 0)),
        ("FAIL",) * 2,
    ),
    "side by side while a wheel turns": (
        group(
            "P1", pipe("Run", *along(0, 3)), pipe("Wheel", *along(0.5, 0.6), radius=0.1, more=SPIN)
        )
        + pipe("P2", *along(1, 4, y=0.1)),
        APART,
    ),
}


@pytest.mark.parametrize("name", MOVING)
def test_joints_are_proved_over_time(tmp_path, name):
    body, wanted = MOVING[name]
    assert both(tmp_path, body, seconds=2) == wanted


def unit(name, x, y=0.0):
    return box(name, (x, y - 0.2, -0.2), (x + 0.5, y + 0.2, 0.2))


def status(tmp_path, body, **keys):
    found = run(tmp_path, TANKS + body, {"check": "connected", **ROUTE, **keys})["r0"]
    return found.findings[0].code if found.findings else found.status


def test_a_route_passes_equipment_in_order(tmp_path):
    body = unit("Filter", 1) + unit("Heater", 2.5)
    body += "".join(pipe(f"P{n}", *along(*x)) for n, x in enumerate([(0, 1), (1.5, 2.5), (3, 4)]))
    assert status(tmp_path, body, through=["//Filter", "//Heater"]) == "PASS"
    assert status(tmp_path, body, through=["//Heater", "//Filter"]) == "wrong-order"
    assert status(tmp_path, body, through=["//Filter", "//Cooler"]) == "empty-selection"


def test_equipment_on_a_dead_leg_is_not_passed(tmp_path):
    body = pipe("P1", *along(0, 4)) + pipe("P2", (2, 0, 0), (2, 0.8, 0)) + unit("Filter", 1.8, 1)
    assert status(tmp_path, body, through=["//Filter"]) == "wrong-order"


def exchanger(outlet):
    sides = {"MilkIn": (1.3, 0), "MilkOut": (2.5, 0), "WaterIn": (1.3, 1), "WaterOut": (2.5, 1)}
    nozzles = [pipe(name, *along(x, x + 0.2, y=y)) for name, (x, y) in sides.items()]
    body = group("Pack", box("Plates", (1.5, -1, -0.5), (2.5, 1.5, 0.5)), *nozzles)
    return body + pipe("P1", *along(0, 1.3)) + pipe("P2", *outlet)


@pytest.mark.parametrize(
    ("outlet", "wanted"),
    [(along(2.7, 4), JOINED), (along(2.7, 4, y=1), APART), (along(2.5, 4, y=0.5), UNSURE)],
)
def test_circuits_are_separate(tmp_path, outlet, wanted):
    assert both(tmp_path, exchanger(outlet), circuits=["//Milk*", "//Water*"]) == wanted


def test_circuits_that_divide_nothing_are_questioned(tmp_path):
    assert status(tmp_path, exchanger(along(2.7, 4)), circuits=["//P1", "//P2"]) == "idle-circuit"
