"""Shapes, moves and slow but plain oracles for the geometry tests."""

import fcl
import numpy as np

from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.mesh import TriMesh, box_mesh
from sceneproof.geometry.topology import triangulate

MM = 1e-3


def box(low, high):
    return box_mesh(np.array([low, high], dtype=float))


def sheet(*corners):
    return TriMesh(np.array(corners), np.array([[0, 1, 2], [0, 2, 3]]))


def level_sheet(low, high, z=0.0):
    return sheet((*low, z), (high[0], low[1], z), (*high, z), (low[0], high[1], z))


def prism(ring, bottom, top):
    """A solid with this anticlockwise plan."""
    count = len(ring)
    points = np.array([(*corner, z) for z in (bottom, top) for corner in ring], dtype=float)
    walls = [(i, (i + 1) % count, (i + 1) % count + count, i + count) for i in range(count)]
    faces = [range(count - 1, -1, -1), range(count, 2 * count), *walls]
    counts = [len(face) for face in faces]
    return TriMesh(points, triangulate(points, counts, np.concatenate(faces))[0])


def channel(gap=1.0):
    """A U of one mesh, standing on its side: its slot is x 0..gap, y 0..1, z 0..1."""
    ring = [(-1, -1), (gap + 1, -1), (gap + 1, 1), (gap, 1), (gap, 0), (0, 0), (0, 1), (-1, 1)]
    return prism(ring, 0, 1)


def circle(radius, segments):
    angles = np.arange(segments) * 2 * np.pi / segments
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def tube(inner, outer, bottom, top, segments=32):
    profile = [(inner, bottom), (outer, bottom), (outer, top), (inner, top)]
    points = [(*point, z) for radius, z in profile for point in circle(radius, segments)]
    here = np.arange(4 * segments).reshape(4, segments)
    ahead = np.roll(here, -1, axis=1)
    quads = np.stack([here, ahead, np.roll(ahead, -1, axis=0), np.roll(here, -1, axis=0)], axis=2)
    return TriMesh(np.array(points), quads[..., [0, 1, 2, 0, 2, 3]])


def ball(radius=1.0, error=0.02):
    return Implicit.sphere(radius).mesh(error * radius)


def lump(rng):
    """A closed mesh that is far from convex."""
    mesh = ball(error=0.1)
    return TriMesh(mesh.points * rng.uniform(0.5, 1, (len(mesh.points), 1)), mesh.triangles)


def joined(*meshes):
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return TriMesh(np.concatenate([mesh.points for mesh in meshes]), np.concatenate(triangles))


def inside_out(mesh):
    return TriMesh(mesh.points, mesh.triangles[:, ::-1])


def unwelded(mesh):
    return TriMesh(mesh.points[mesh.triangles], np.arange(mesh.triangles.size))


def subdivided(mesh, rng=None):
    """The same surface in three times the triangles."""
    count = len(mesh.triangles)
    weights = rng.dirichlet([3, 3, 3], count) if rng else np.full((count, 3), 1 / 3)
    centres = np.einsum("ij,ijk->ik", weights, mesh.points[mesh.triangles])
    hubs = np.repeat(len(mesh.points) + np.arange(count), 3)
    fans = np.column_stack([mesh.triangles.ravel(), mesh.triangles[:, [1, 2, 0]].ravel(), hubs])
    return TriMesh(np.concatenate([mesh.points, centres]), fans)


def shift(x=0.0, y=0.0, z=0.0):
    matrix = np.eye(4)
    matrix[3, :3] = x, y, z
    return matrix


def turn(axis, degrees):
    matrix = np.eye(4)
    i, j = (axis + 1) % 3, (axis + 2) % 3
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix[[i, i, j, j], [i, j, i, j]] = cosine, sine, -sine, cosine
    return matrix


def random_move(rng, reach=1.0):
    rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    matrix = shift(*rng.uniform(-reach, reach, 3))
    matrix[:3, :3] = rotation * np.sign(np.linalg.det(rotation))
    return matrix


MIRROR = np.diag([-1.0, 1, 1, 1])
FRAMES = {
    "as built": np.eye(4),
    "mirrored": MIRROR,
    "turned": random_move(np.random.default_rng(1)),
    "far away": random_move(np.random.default_rng(2)) @ MIRROR @ shift(4e4, -7e4, 300),
}
"""Placements of a whole scene, none of which may change an answer."""

UPRIGHT_FRAMES = {
    "as built": (np.eye(4), 2),
    "mirrored and far away": (MIRROR @ turn(2, 31) @ shift(4e4, -7e4, 300), 2),
    "y up": (turn(2, 200) @ turn(0, -90), 1),
}
"""The same for answers that depend on gravity, with the axis that is then up."""


def body(*meshes, at=None):
    at = np.eye(4) if at is None else at
    return Body(Piece(mesh, transform(mesh.points, at)) for mesh in meshes)


def placed(whole, matrix):
    return Body(Piece(piece.mesh, transform(piece.points, matrix)) for piece in whole.pieces)


def fcl_distance(a, b):
    """The distance between the surfaces."""

    def model(piece):
        bvh = fcl.BVHModel()
        bvh.beginModel(len(piece.points), len(piece.mesh.triangles))
        bvh.addSubModel(piece.points, piece.mesh.triangles)
        bvh.endModel()
        return fcl.CollisionObject(bvh)

    ones, others = [model(piece) for piece in a.pieces], [model(piece) for piece in b.pieces]
    return max(min(fcl.distance(one, other) for one in ones for other in others), 0.0)


def dot_at(point):
    """A body that is a single point."""
    return body(TriMesh(np.array([point]), np.array([[0, 0, 0]])))
