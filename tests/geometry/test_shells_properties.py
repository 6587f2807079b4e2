"""Shells, caps and crossings of random surfaces, against answers that are known otherwise."""

import os

import numpy as np
import pytest
from manifold3d import Manifold
from writings import prism_faces

from sceneproof.geometry.crossings import self_crossings
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.topology import triangulate

SEEDS = range(int(os.environ.get("SCENEPROOF_SEEDS", "4")))


def ball(random, roughness):
    raw = Manifold.sphere(1, 12).to_mesh64()
    points = np.array(raw.vert_properties)
    return points + random.normal(0, roughness, points.shape), np.array(raw.tri_verts, np.int32)


def piercings(points, triangles):
    """How many sides pass through a triangle, by solving for the point where each would."""
    tails, heads = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    count = 0
    for triangle in triangles:
        apart = ~np.isin(tails, triangle) & ~np.isin(heads, triangle)
        (a, b, c), tail, head = points[triangle], points[tails[apart]], points[heads[apart]]
        systems = np.stack(np.broadcast_arrays(b - a, c - a, tail - head), axis=2)
        solvable = np.abs(np.linalg.det(systems)) > 1e-18
        found = np.linalg.solve(systems[solvable], (tail - a)[solvable, :, None])[..., 0]
        inside = (found > 0).all(axis=1) & (found[:, :2].sum(axis=1) < 1) & (found[:, 2] < 1)
        count += inside.sum()
    return count


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("roughness", [0.02, 0.1, 0.4])
def test_a_surface_crosses_itself_where_a_side_pierces_a_face(seed, roughness):
    points, triangles = ball(np.random.default_rng(seed), roughness)
    found = self_crossings(points, triangles, np.zeros(len(triangles), int))
    assert bool(len(found)) == bool(piercings(points, triangles))


@pytest.mark.parametrize("seed", SEEDS)
def test_cutting_faces_leaves_a_solid_closed_and_removing_one_does_not(seed):
    random = np.random.default_rng(seed)
    points, triangles = ball(random, 0.02)
    faces = list(points[triangles])
    for _ in range(80):
        a, b, c = np.roll(faces.pop(random.integers(len(faces))), random.integers(3), axis=0)
        cut = a + random.uniform(0.2, 0.8) * (b - a)
        faces += [np.array([a, cut, c]), np.array([cut, b, c])]
    soup = np.float32(faces).reshape(-1, 3)
    mesh = TriMesh(soup, np.arange(len(soup)))
    assert mesh.closed
    assert (mesh.shells.sides == 1).all()
    assert not len(mesh.boundary.edges)
    assert not len(self_crossings(mesh.points, mesh.triangles, mesh.shells.labels))
    assert not TriMesh(soup, np.arange(3, len(soup))).closed


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cap_restores_the_volume_of_a_prism(seed):
    random = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    plan = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.3, 1, (14, 1))
    faces = prism_faces(plan, 0, 2)[1:]
    points = np.concatenate(faces) @ np.linalg.qr(random.normal(size=(3, 3)))[0]
    counts = np.array([len(face) for face in faces])
    mesh = TriMesh(points, triangulate(points, counts, np.arange(len(points)))[0])
    (hole,) = mesh.boundary.holes
    capped = TriMesh(points, np.concatenate([mesh.triangles, hole.cap]))
    following = np.roll(plan, -1, axis=0)
    volume = (plan[:, 0] * following[:, 1] - plan[:, 1] * following[:, 0]).sum()
    assert capped.closed
    assert abs(capped.volume) == pytest.approx(volume)
