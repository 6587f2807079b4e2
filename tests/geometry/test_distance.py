import numpy as np
import pytest
from geometry.solids import (
    FRAMES,
    ball,
    body,
    box,
    dot_at,
    fcl_distance,
    inside_out,
    joined,
    level_sheet,
    lump,
    placed,
    random_move,
    shift,
    turn,
    unwelded,
)

from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.mesh import TriMesh

BLOCK = box((-1, -1, -1), (1, 1, 1))
CORE = box((-0.5, -0.5, -0.5), (0.5, 0.5, 0.5))
GRAIN = box((-0.1, -0.1, -0.1), (0.1, 0.1, 0.1))
NEXT_DOOR = box((1, -1, -1), (3, 1, 1))
OTHER_DIAGONALS = BLOCK.triangles.reshape(6, 6)[:, [5, 2, 1, 5, 1, 0]].reshape(-1, 3)


def scrambled(mesh):
    triangles = mesh.triangles.copy()
    triangles[::3] = triangles[::3, ::-1]
    return TriMesh(mesh.points, triangles)


def witness_triangle(whole, piece, triangle):
    piece = whole.pieces[piece]
    return body(TriMesh(piece.points, piece.mesh.triangles[triangle]))


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_fcl_and_its_witnesses_are_real(seed):
    rng = np.random.default_rng(seed)
    a, b = (
        Body(body(lump(rng), at=random_move(rng, 3)).pieces[0] for _ in range(rng.integers(1, 4)))
        for _ in "ab"
    )
    gap = nearest(a, b)
    assert gap.distance == pytest.approx(fcl_distance(a, b), abs=1e-9)
    assert np.linalg.norm(gap.on_a - gap.on_b) == pytest.approx(gap.distance, abs=1e-9)
    assert fcl_distance(dot_at(gap.on_a), witness_triangle(a, gap.piece_a, gap.triangle_a)) < 1e-8
    assert fcl_distance(dot_at(gap.on_b), witness_triangle(b, gap.piece_b, gap.triangle_b)) < 1e-8
    for frame in FRAMES.values():
        moved = nearest(placed(b, frame), placed(a, frame))
        assert moved.distance == pytest.approx(gap.distance, abs=1e-8)


def test_degenerate_and_coplanar_triangles_agree_with_sampling():
    rng = np.random.default_rng(0)
    weights = np.array([(i, j, 12 - i - j) for i in range(13) for j in range(13 - i)]) / 12
    for _ in range(1500):
        one, other = rng.integers(0, 3, (2, 3, 3)) * rng.integers(0, 2, 3)
        sampled = np.linalg.norm((weights @ one)[:, None] - weights @ other, axis=2).min()
        pair = [body(TriMesh(points, [0, 1, 2])) for points in (one, other)]
        distance = nearest(*pair).distance
        assert sampled - 0.2 <= distance <= sampled + 1e-12
        turned = nearest(*(placed(triangle, FRAMES["turned"]) for triangle in pair))
        assert turned.distance == pytest.approx(distance, abs=1e-9)


def test_edge_to_edge():
    a = body(box((-2, -0.1, -0.1), (2, 0.1, 0.1)), at=turn(0, 45))
    b = placed(a, turn(2, 90) @ shift(z=0.2 * 2**0.5 + 0.04))
    assert nearest(a, b).distance == pytest.approx(0.04)
    assert nearest(a, b, 0.04) is not None
    assert nearest(a, b, 0.039) is None


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("mesh", "distance"),
    [
        (BLOCK, 0),
        (inside_out(BLOCK), 0),
        (scrambled(ball()), 0),
        (unwelded(scrambled(ball())), 0),
        (joined(BLOCK, BLOCK), 0),
        (joined(BLOCK, CORE), 0),
        (joined(BLOCK, box((-0.5, -0.5, -0.5), (2, 2, 2))), 0),
        (joined(BLOCK, inside_out(box((-0.5, -0.5, -0.5), (2, 2, 2)))), 0),
        (joined(BLOCK, level_sheet((-3, -3), (3, 3), 0.5)), 0),
        (unwelded(joined(BLOCK, level_sheet((1, -1), (3, 1), 1))), 0),
        (unwelded(joined(BLOCK, inside_out(NEXT_DOOR))), 0),
        (TriMesh(BLOCK.points, [*BLOCK.triangles, *OTHER_DIAGONALS]), 0),
        (joined(BLOCK, TriMesh(NEXT_DOOR.points, NEXT_DOOR.triangles[2:])), 0),
        (unwelded(joined(BLOCK, TriMesh(NEXT_DOOR.points, NEXT_DOOR.triangles[2:]))), 0),
        (joined(BLOCK, inside_out(CORE)), 0.4),
        (joined(inside_out(BLOCK), CORE), 0.4),
        (joined(box((-2, -2, -2), (2, 2, 2)), inside_out(BLOCK), CORE), 0),
        (TriMesh(BLOCK.points, BLOCK.triangles[2:]), 0.9),
    ],
)
def test_what_is_solid(mesh, distance, frame):
    around, grain = body(mesh, at=FRAMES[frame]), body(GRAIN, at=FRAMES[frame])
    assert nearest(grain, around).distance == pytest.approx(distance, abs=1e-9)
    assert (nearest(around, grain, 0.01) is None) == (distance > 0)


def test_one_enclosed_part_of_a_mesh_is_enough():
    gap = nearest(body(joined(box((5, 5, 5), (6, 6, 6)), GRAIN)), body(BLOCK))
    assert gap.distance == 0
    assert np.abs(gap.on_a).max() <= 0.1


def test_many_pieces():
    places = np.random.default_rng(0).uniform(0, 40, (2, 400, 3))
    a, b = (Body(Piece(GRAIN, GRAIN.points + at) for at in side) for side in places)
    apart = np.maximum(np.abs(places[0][:, None] - places[1]) - 0.2, 0)
    assert nearest(a, b).distance == pytest.approx(np.linalg.norm(apart, axis=2).min())


def test_nothing_is_near_nothing():
    blank = TriMesh(np.empty((0, 3)), np.empty((0, 3)))
    assert nearest(body(), body(BLOCK)) is None
    assert nearest(body(blank), body(BLOCK)) is None
    assert nearest(body(blank, GRAIN), body(BLOCK)).piece_a == 1
