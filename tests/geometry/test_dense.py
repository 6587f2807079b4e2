"""The short cuts that dense meshes take change no answer."""

import numpy as np
import pytest
from manifold3d import Manifold

from sceneproof.geometry.arrays import crosses
from sceneproof.geometry.body import Piece, point_piece
from sceneproof.geometry.distance import enclosed_point
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.overlap import interpenetrate
from sceneproof.geometry.pipes.ends import crossings
from sceneproof.geometry.pipes.joints import PipeShell
from sceneproof.geometry.topology import area_vectors


def ball(radius=1.0, at=(0, 0, 0)):
    mesh = Manifold.sphere(radius, 64).translate(at).to_mesh64()
    piece = Piece(TriMesh(np.array(mesh.vert_properties), np.array(mesh.tri_verts)))
    assert piece.is_dense
    return piece


@pytest.mark.parametrize("count", [0, 1, 50])
def test_cross_products_are_numpys(count):
    corners = np.random.default_rng(count).normal(size=(count, 3, 3))
    a, b, c = corners.swapaxes(0, 1)
    assert np.array_equal(area_vectors(corners), np.cross(b - a, c - a) / 2)
    assert np.array_equal(crosses(corners, np.arange(3.0)), np.cross(corners, np.arange(3.0)))


def test_a_dense_solid_holds_only_what_is_inside_it():
    solid, probe = ball(), point_piece(np.array([0.0, 0.0, 2.0]))
    assert enclosed_point(probe, solid) is None
    assert not interpenetrate(solid, ball(at=(1.5, 1.5, 1.5)), 0.001)
    assert enclosed_point(probe, solid, (0.0, 0.0, -1.5)) == (0, 0, 0.5)
    assert enclosed_point(ball(), probe, (0.0, 0.0, 1.5)) == (0, 0, 2)
    assert interpenetrate(ball(), ball(0.1), 0.001)


def test_lines_meet_the_same_triangles_in_blocks():
    piece, random = ball(), np.random.default_rng(0)
    shell, triangles = PipeShell(piece), piece.points[piece.mesh.triangles]
    for count in (1, 3) * 20:
        origin, directions = random.uniform(-0.8, 0.8, 3), random.normal(size=(count, 3))
        hits = shell._crossings(origin, directions), crossings(triangles, origin, directions)
        found, wanted = (np.unique(each[np.isfinite(each)].round(9)) for each in hits)
        assert found == pytest.approx(wanted)
