import numpy as np
import pytest
from geometry.solids import body, dot_at, fcl_distance, random_move

from sceneproof.geometry.boxes import box_of, transform
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.registration import surface_deviation

SOLIDS = [
    Implicit.cube(2),
    Implicit.sphere(0.7),
    Implicit.cylinder(0.5, 0.5, 2, 0),
    Implicit.cylinder(1, 0, 2, 1),
    Implicit.capsule(0.5, 0.5, 1, 2),
    Implicit.capsule(0.3, 0.8, 1, 0),
    Implicit.capsule(1, 0.2, 0.3, 1),
]


@pytest.mark.parametrize("shape", [*SOLIDS, Implicit.plane(1, 2, 0)])
def test_boxes_are_those_of_a_fine_mesh_under_shear(shape):
    rng = np.random.default_rng(0)
    matrices = np.array([random_move(rng) for _ in range(5)])
    matrices[:, :3, :3] += rng.normal(0, 0.4, (5, 3, 3))
    margins = shape.boxes(matrices) - box_of(transform(shape.mesh(1e-4).points, matrices))
    margins[:, 0] *= -1
    assert margins.min() > -1e-12
    assert margins.max() < 5e-4


@pytest.mark.parametrize("shape", SOLIDS)
def test_meshes_are_closed_and_as_near_as_they_claim(shape):
    mesh, claimed = shape.mesh(0.02), shape.error(0.02)
    assert mesh.closed
    assert (mesh.shells.sides == 1).all()
    assert claimed <= 0.02
    assert surface_deviation(body(mesh), body(shape.mesh(2e-3)), 1e-3)[0] <= claimed + 1e-9


def test_error_admits_the_cap():
    sphere = Implicit.sphere(100)
    sag = 100 - fcl_distance(body(sphere.mesh(0)), dot_at((0, 0, 0)))
    assert sag <= sphere.error(0) < 1.01 * sag


@pytest.mark.parametrize(("axis", "size"), [(0, [0, 2, 1]), (1, [1, 0, 2]), (2, [1, 2, 0])])
def test_planes_lie_as_in_usd(axis, size):
    assert np.ptp(Implicit.plane(1, 2, axis).mesh(1).points, axis=0).tolist() == size
