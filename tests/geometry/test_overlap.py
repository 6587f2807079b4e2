import fcl
import numpy as np
import pytest
from geometry.solids import (
    FRAMES,
    MM,
    ball,
    body,
    box,
    channel,
    circle,
    dot_at,
    inside_out,
    joined,
    level_sheet,
    lump,
    prism,
    random_move,
    sheet,
    shift,
    subdivided,
    tube,
    unwelded,
)

from sceneproof.geometry.distance import nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.overlap import overlaps, penetration

CUBE = box((0, 0, 0), (1, 1, 1))
SLAB = box((-50, -50, -1), (50, 50, 0))
GROUND = level_sheet((-50, -50), (50, 50))
RUG = level_sheet((0, 0), (1, 1))
ROOM = box((0, 0, 0), (5, 5, 3))
OPEN_ROOM = TriMesh(ROOM.points, ROOM.triangles[:-2])
BORE = tube(0.5, 1, 0, 1)

CONTACTS = {
    "stacked": (CUBE, SLAB),
    "on a sheet": (CUBE, GROUND),
    "rug on a solid": (RUG, SLAB),
    "rug on a larger sheet": (RUG, GROUND),
    "rug in the corner of sheets": (RUG, OPEN_ROOM),
    "box in the corner of sheets": (CUBE, OPEN_ROOM),
    "open box in the corner of sheets": (TriMesh(CUBE.points, CUBE.triangles[2:]), OPEN_ROOM),
    "wedged in a slot": (CUBE, channel()),
    "wedged, unwelded and inside out": (unwelded(CUBE), inside_out(unwelded(channel()))),
    "foil in a slit": (box((0, 0, 0), (1e-4, 1, 1)), channel(1e-4)),
    "peg in its hole": (prism(circle(0.5, 32), -1, 2), BORE),
    "filling a cavity": (CUBE, joined(box((-1, -1, -1), (2, 2, 2)), inside_out(CUBE))),
    "thin plates stacked": (box((0, 0, 0), (1, 1, 2e-4)), box((0, 0, 2e-4), (1, 1, 4e-4))),
    "halves of a box": (
        prism([(0, 0), (1, 0), (1, 1)], 0, 1),
        prism([(0, 0), (1, 1), (0, 1)], 0, 1),
    ),
}

OVERLAPS = {
    "beams end to end": (box((0, 0, 0), (4, 0.2, 0.2)), box((3.95, 0, 0), (8, 0.2, 0.2)), 0.05),
    "finer beams": (subdivided(CUBE), subdivided(box((0.95, 0, 0), (8, 1, 1))), 0.05),
    "sunk": (box((0, 0, -1.5 * MM), (1, 1, 1)), SLAB, 1.5 * MM),
    "through a sheet": (box((0, 0, -0.3), (1, 1, 1)), GROUND, 0.3),
    "sheets crossing": (sheet((0, 0, -0.2), (1, 0, -0.2), (1, 0, 1), (0, 0, 1)), GROUND, 0.2),
    "duplicate": (CUBE, CUBE, 1),
    "enclosed": (box((1, 1, 0.4), (2, 2, 0.6)), ROOM, 0.6),
    "sheet enclosed": (level_sheet((1, 1), (2, 2), 0.4), ROOM, 0.4),
    "sunk in a slot's end": (box((0, -0.03, 0), (1, 0.5, 1)), channel(), 0.03),
    "in a slot's wall": (box((-0.02, 0.2, 0), (0.5, 0.7, 1)), channel(), 0.02),
    "too wide for its slot": (box((0, 0.7, 0), (1.003, 2, 1)), channel(), 0.3),
    "peg too thick": (prism(circle(0.502, 32), 0.8, 2), BORE, 0.2),
}


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("tolerance", [0, MM])
@pytest.mark.parametrize("name", CONTACTS)
def test_contact_is_not_overlap(name, tolerance, frame):
    a, b = (body(mesh, at=FRAMES[frame]) for mesh in CONTACTS[name])
    assert nearest(a, b).distance == 0
    assert penetration(a, b, tolerance) is None
    assert not overlaps(b, a, tolerance)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("name", OVERLAPS)
def test_depth(name, frame):
    *meshes, depth = OVERLAPS[name]
    a, b = (body(mesh, at=FRAMES[frame]) for mesh in meshes)
    overlap = penetration(a, b, MM)
    assert overlap.depth == pytest.approx(depth, abs=1e-5)
    assert overlaps(b, a, MM)
    assert not overlaps(a.moved(overlap.move), b, 0)
    assert max(nearest(dot_at(overlap.point), whole).distance for whole in (a, b)) < 1e-8


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "under", [SLAB, GROUND, OPEN_ROOM, joined(SLAB, box((-1, 0, 0), (0, 1, 2)))]
)
@pytest.mark.parametrize(("sunk", "clash"), [(0.4, False), (0.95, False), (1.1, True), (1.5, True)])
def test_tolerance_divides_contact_from_overlap(under, sunk, clash, frame):
    a, b = body(CUBE, at=shift(z=-sunk * MM) @ FRAMES[frame]), body(under, at=FRAMES[frame])
    assert overlaps(a, b, MM) == clash
    assert overlaps(a, b, 0)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("mesh", [RUG, OPEN_ROOM, box((0, 0, 0), (1, 1, 2e-4)), ball()])
def test_duplicates_overlap_by_more_than_the_tolerance(mesh, frame):
    for copy in (mesh, subdivided(inside_out(mesh))):
        assert (
            penetration(body(mesh, at=FRAMES[frame]), body(copy, at=FRAMES[frame]), MM).depth > MM
        )


@pytest.mark.parametrize("seed", range(40))
def test_boxes_at_any_angle_agree_with_fcl(seed):
    rng = np.random.default_rng(seed)
    halves, moves = rng.uniform(0.2, 1, (2, 3)), [random_move(rng, 0.8) for _ in "ab"]
    a, b = (body(box(-half, half), at=move) for half, move in zip(halves, moves, strict=True))
    solids = [
        fcl.CollisionObject(fcl.Box(*2 * half), fcl.Transform(move[:3, :3].T, move[3, :3]))
        for half, move in zip(halves, moves, strict=True)
    ]
    overlap = penetration(a, b, 0)
    assert (overlap is not None) == bool(fcl.collide(*solids))
    if overlap:
        directions = rng.normal(size=(3, 20_000))
        directions /= np.linalg.norm(directions, axis=0)
        past = (b.pieces[0].points @ directions).max(0) - (a.pieces[0].points @ directions).min(0)
        assert past.min() - 0.05 <= overlap.depth <= past.min()
        assert nearest(a.moved(overlap.move * 1.001), b).distance > 0


@pytest.mark.parametrize("seed", range(10))
def test_the_move_frees_whole_bodies(seed):
    rng = np.random.default_rng(seed)
    a = body(lump(rng), CUBE, at=random_move(rng, 0.3))
    b = body(lump(rng), channel(), SLAB, at=random_move(rng, 0.3))
    overlap = penetration(a, b, MM)
    assert overlap.depth == pytest.approx(np.linalg.norm(overlap.move))
    assert not overlaps(a.moved(overlap.move), b, MM)


def test_round_things():
    fine = ball(error=1e-3)
    overlap = penetration(
        body(fine), body(fine, at=random_move(np.random.default_rng(0), 0) @ shift(1, 1, 1)), MM
    )
    assert overlap.depth == pytest.approx(2 - 3**0.5, abs=3e-3)
