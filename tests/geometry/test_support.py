"""Contacts that surround a centre of mass, against an independent hull."""

import numpy as np
import pytest

from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.mesh import box_mesh
from sceneproof.geometry.support import Contacts, centre_of_mass, surrounds, way_inside


def outside(points):
    """How far the origin is beyond the farthest side of their hull."""
    edges = (points[:, None] - points)[~np.eye(len(points), dtype=bool)]
    normals = edges[:, ::-1] * [-1, 1] / np.linalg.norm(edges, axis=1, keepdims=True)
    return -(points @ normals.T).max(axis=0).min()


def test_at_a_moment_surrounding_is_being_in_the_hull():
    rng = np.random.default_rng(0)
    for _ in range(100):
        points = rng.normal(size=(rng.integers(3, 9), 2)) + rng.normal(size=2) / 2
        contacts = Contacts(np.stack((points, points), axis=1), np.zeros(len(points)))
        assert surrounds(contacts, np.zeros((2, 2)), 0.0) == (outside(points) < 0)
        if outside(points) > 0.01:
            assert outside(points - way_inside(points, np.zeros(2))) < 0.02


def test_no_moment_contradicts_a_proof_of_surrounding():
    rng, proved = np.random.default_rng(1), 0
    for _ in range(100):
        first = rng.normal(size=(7, 2))
        last = first + rng.normal(size=(7, 2)) / 2
        contacts = Contacts(np.stack((first, last), axis=1), np.full(7, 0.05))
        if surrounds(contacts, np.zeros((2, 2)), 0.0):
            proved += 1
            assert max(map(outside, np.linspace(first, last, 9))) <= -0.05
    assert 10 < proved < 100


@pytest.mark.parametrize("stretch", [1, -3])
def test_the_centre_of_mass_weighs_each_piece_as_it_is_posed(stretch):
    cube = box_mesh(np.array([[0, 0, 0], [1, 1, 1]]))
    body = Body([Piece(cube), Piece(cube, cube.points * [stretch, 1, 1] + [0, 0, 1])])
    centres, masses = [(0.5, 0.5, 0.5), (stretch / 2, 0.5, 1.5)], [1, abs(stretch)]
    assert centre_of_mass(body) == pytest.approx(np.average(centres, 0, masses))
