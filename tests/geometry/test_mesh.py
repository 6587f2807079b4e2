import numpy as np
import pytest
from geometry.solids import (
    ball,
    box,
    channel,
    inside_out,
    joined,
    level_sheet,
    subdivided,
    unwelded,
)

from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.topology import weld

CUBE = box((0, 0, 0), (1, 1, 1))
QUAD = level_sheet((0, 0), (1, 1))
LIDLESS = TriMesh(CUBE.points, CUBE.triangles[:-2])


@pytest.mark.parametrize(
    ("mesh", "open_edges"),
    [
        (CUBE, 0),
        (unwelded(ball()), 0),
        (box((0, 0, 0), (100, 100, 1e-4)), 0),
        (joined(CUBE, CUBE), 0),
        (unwelded(joined(CUBE, box((1, 0, 0), (2, 1, 1)))), 0),
        (TriMesh(CUBE.points, [*CUBE.triangles, *CUBE.triangles[:, ::-1]]), 0),
        (TriMesh(CUBE.points, [*CUBE.triangles, (0, 0, 7)]), 0),
        (joined(CUBE, TriMesh(np.outer([2, 3, 4], [1, 0, 0]), [0, 1, 2])), 0),
        (QUAD, 4),
        (LIDLESS, 4),
        (joined(CUBE, level_sheet((5, 5), (6, 6))), 4),
        (joined(QUAD, inside_out(QUAD)), 4),
        (TriMesh(QUAD.points, [*QUAD.triangles, (3, 2, 1), (3, 1, 0)]), 4),
        (joined(LIDLESS, inside_out(LIDLESS)), 4),
        (joined(LIDLESS, LIDLESS), 4),
    ],
)
def test_open_edges(mesh, open_edges):
    assert (mesh.open_edges, mesh.closed) == (open_edges, open_edges == 0)


def test_nothing_is_not_closed():
    assert not TriMesh(np.empty((0, 3)), np.empty((0, 3))).closed


def test_rounding_is_welded_but_a_crack_is_not():
    soup = unwelded(box((100, 0, 0), (101, 1, 1)))
    noise = np.random.default_rng(0).uniform(-1, 1, soup.points.shape)
    assert TriMesh(soup.points + noise * 7e-6, soup.triangles).closed
    assert not TriMesh(soup.points + noise * 1e-3, soup.triangles).closed


def test_twins_are_welded_wherever_they_lie():
    rng = np.random.default_rng(0)
    points = rng.uniform(size=(2000, 3))
    twins = weld(np.concatenate([points, points + rng.uniform(-1e-5, 1e-5, points.shape)]), 1e-5)
    assert twins.tolist() == 2 * list(range(2000))


def test_is_box():
    assert all(mesh.is_box for mesh in (CUBE, unwelded(CUBE), subdivided(CUBE), inside_out(CUBE)))
    assert not any(mesh.is_box for mesh in (QUAD, subdivided(LIDLESS), channel(), ball()))


def test_a_subset_of_concatenated_meshes_gives_one_of_them_back():
    first, second = box((0, 0, 0), (1, 1, 1)), box((2, 0, 0), (3, 1, 2))
    both = concatenate([first, second])
    assert both.closed and len(both.islands) == 2
    back = both.subset(np.arange(12, 24))
    assert np.array_equal(back.points, second.points)
    assert np.array_equal(back.triangles, second.triangles)
