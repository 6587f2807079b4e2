import numpy as np
import pytest
from geometry.solids import (
    FRAMES,
    MIRROR,
    ball,
    body,
    box,
    channel,
    circle,
    dot_at,
    fcl_distance,
    joined,
    level_sheet,
    lump,
    placed,
    prism,
    random_move,
    subdivided,
)

from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.registration import align_surfaces, surface_deviation

CUBE = box((-1, -1, -1), (1, 1, 1))
SHAPES = {
    "brick": box((0, 0, 0), (1, 2, 3)),
    "cube": CUBE,
    "cube with a pip": joined(CUBE, box((0.3, 0.6, 1), (0.33, 0.63, 1.03))),
    "hexagonal bar": prism(circle(1, 6), 0, 5),
    "keyed disc": joined(prism(circle(1, 48), 0, 0.2), box((0.5, 0, 0.2), (0.55, 0.05, 0.25))),
    "square sheet": level_sheet((0, 0), (1, 1)),
    "channel": channel(),
    "ball": ball(error=0.1),
    "lump": lump(np.random.default_rng(0)),
}


@pytest.mark.parametrize("frame", FRAMES)
def test_a_remesh_does_not_deviate(frame):
    rng = np.random.default_rng(0)
    hall = box((0, 0, 0), (200, 100, 10))
    a, b = (body(subdivided(subdivided(hall, rng), rng), at=FRAMES[frame]) for _ in "ab")
    assert surface_deviation(a, b, 1e-5)[0] < 1e-8


def test_a_hole_is_found_although_every_corner_is_on_the_other_surface():
    lidless = TriMesh(CUBE.points, CUBE.triangles[:-2])
    for pair in ((CUBE, lidless), (lidless, CUBE)):
        distance, point = surface_deviation(*(body(mesh) for mesh in pair), 1e-4)
        assert distance == pytest.approx(1, abs=1e-4)
        assert point == pytest.approx([0, 0, 1], abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_no_sample_is_farther_than_the_deviation(seed):
    rng = np.random.default_rng(seed)
    a, b = lump(rng), lump(rng)
    distance, point = surface_deviation(body(a), body(b), 1e-4)
    assert max(fcl_distance(dot_at(point), body(m)) for m in (a, b)) == pytest.approx(distance)
    for one, other in ((a, b), (b, a)):
        samples = subdivided(one, rng).points
        assert max(fcl_distance(dot_at(p), body(other)) for p in samples) <= distance + 1e-4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SHAPES)
def test_a_moved_remesh_is_put_back(name, seed):
    rng = np.random.default_rng(seed)
    a, b = body(subdivided(SHAPES[name], rng), at=random_move(rng, 50)), body(SHAPES[name])
    assert surface_deviation(placed(a, align_surfaces(a, b)), b, 1e-5)[0] < 1e-5


def test_a_mirror_image_is_not_put_back():
    a, b = body(SHAPES["lump"], at=MIRROR), body(SHAPES["lump"])
    move = align_surfaces(a, b)
    assert np.linalg.det(move) == pytest.approx(1)
    assert surface_deviation(placed(a, move), b, 1e-3)[0] > 0.05


def test_a_coarser_cylinder_is_put_back_to_within_its_facets():
    a = body(prism(circle(1, 40), 0, 3), at=random_move(np.random.default_rng(0)))
    b = body(prism(circle(1, 64), 0, 3))
    assert surface_deviation(placed(a, align_surfaces(a, b)), b, 1e-4)[0] < 0.004
