"""Ways to cover a connected mesh with convex pieces, which are all that the engine collides."""

import hashlib
import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from manifold3d import Manifold, Mesh64

from sceneproof.basics.errors import WriteError
from sceneproof.basics.files import write_whole
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, TINY
from sceneproof.geometry.topology import area_vectors

MOST_PATCHES = 2500
THICKEST_SKIN = 1e-5
_MOST_CUT_TRIANGLES = 600
_MOST_CUT_PIECES = 64
_MANY_IN_PLANE = 4
_PLANAR_SHARE = 2e-6
"""Of a piece's size: how far a point may lie from a plane that it is in."""
_SAME_SHARE = 1e-5
"""Areas or volumes that differ by less than this share are equal."""
_SKIN_SHARE = 1e-5
"""Of a flat piece's size: the thickness that lets the engine take it for a solid."""
_COACD_SETTINGS = {"threshold": 0.03, "mcts_iterations": 40, "mcts_nodes": 10, "seed": 0}


@dataclass(frozen=True)
class Hull:
    points: Floats
    exact: bool
    """Whether all of its outside that can be touched is the mesh's own surface."""


def hull_of(mesh: TriMesh, closed: bool) -> Hull:
    """One piece around the whole mesh."""
    points, vertices = mesh.points, mesh.points[mesh.triangles]
    if _flat_normal(vertices) is not None:
        return Hull(_thickened(points), _fills_outline(vertices))
    hull = Manifold.hull_points(points)
    exact = closed and hull.volume() <= volume_of(vertices) * (1 + _SAME_SHARE)
    return Hull(_thickened(_points(hull) if hull.num_vert() else points), exact)


def volume_of(vertices: Floats) -> float:
    return float(np.linalg.det(vertices - vertices[0, 0]).sum() / 6)


def cuts(mesh: TriMesh) -> list[Hull] | None:
    """A solid of few faces, cut exactly along its own planes. None if that takes many pieces."""
    if len(mesh.triangles) > _MOST_CUT_TRIANGLES:
        return None
    solid = Manifold(Mesh64(np.array(mesh.points), np.array(mesh.triangles, dtype=np.uint64)))
    if solid.is_empty():
        return None
    reach = _PLANAR_SHARE * float(np.ptp(mesh.points, axis=0).max())
    pending, done = [solid], list[Hull]()
    for _ in range(4 * _MOST_CUT_PIECES):
        if not pending or len(pending) + len(done) > _MOST_CUT_PIECES:
            break
        piece = pending.pop()
        corners = _points(piece)
        vertices = corners[np.array(piece.to_mesh64().tri_verts)]
        normals = area_vectors(vertices)
        areas = np.linalg.norm(normals, axis=1)
        normals /= np.maximum(areas, TINY)[:, None]
        offsets = np.einsum("ij,ij->i", normals, vertices[:, 0])
        beyond = (corners @ normals.T).max(axis=0) - offsets
        scores = areas * (beyond > reach) * (areas > _SAME_SHARE * areas.max())
        if not scores.any():
            done.append(Hull(_thickened(corners), True))
            continue
        face = scores.argmax()
        # A hair outside the face, or rounding would leave a film of it on the far piece.
        for half in piece.split_by_plane(normals[face].tolist(), offsets[face] + reach / 4):
            pending += [p for p in half.decompose() if p.volume() > reach * p.surface_area()]
    return None if pending else done


def patches(mesh: TriMesh, closed: bool, near: Floats) -> list[Hull] | None:
    """The surface itself in flat pieces within the boxes `near`, and coarse hulls elsewhere."""
    everything = mesh.points[mesh.triangles]
    areas = np.linalg.norm(area_vectors(everything), axis=1)
    depth = volume_of(everything) / areas.sum() if closed else 0.0
    pending, done = _by_plane(everything[areas > NEGLIGIBLE_SHARE * areas.max()]), list[Hull]()
    while pending:
        if len(done) + len(pending) > MOST_PATCHES:
            return None
        vertices = pending.pop()
        corners = np.unique(vertices.reshape(-1, 3), axis=0)
        normal = _flat_normal(vertices)
        if normal is not None and (len(vertices) == 1 or _fills_outline(vertices)):
            # A point behind the face makes it harder to sink through.
            root = corners.mean(axis=0) - normal * min(depth, np.ptp(corners, axis=0).max() / 4)
            done.append(Hull(_thickened(np.vstack((corners, root))), True))
        elif box_gaps(box_of(corners), near).min() > 0:
            done.append(Hull(_thickened(corners), False))
        else:
            centres = box_of(vertices).mean(axis=1)
            order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")
            half = len(order) // 2
            half += half % 2 * (len(order) > 2)  # The two triangles of a quad stay together.
            pending += [vertices[order[:half]], vertices[order[half:]]]
    return done


def _by_plane(vertices: Floats) -> list[Floats]:
    """Each plane that many triangles share, and then the rest, so that flats have no seams."""
    normals = area_vectors(vertices)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    offsets = np.einsum("ij,ij->i", normals, vertices[:, 0] - vertices[0, 0])
    size = np.ptp(vertices, axis=(0, 1)).max()
    planes = np.column_stack((normals, offsets / size)).round(4) + 0.0
    _, labels, counts = np.unique(planes, axis=0, return_inverse=True, return_counts=True)
    labels = np.where(counts[labels] >= _MANY_IN_PLANE, labels, -1).ravel()
    return [vertices[labels == label] for label in np.unique(labels)]


def _points(solid: Any) -> Floats:
    return np.array(solid.to_mesh64().vert_properties)[:, :3]


def _flat_normal(vertices: Floats) -> Floats | None:
    normals = area_vectors(vertices)
    normal = normals[np.square(normals).sum(axis=1).argmax()]
    normal = normal / np.linalg.norm(normal)
    corners = vertices.reshape(-1, 3)
    flat = np.ptp(corners @ normal) <= _PLANAR_SHARE * np.ptp(corners, axis=0).max()
    return normal if flat else None


def _fills_outline(vertices: Floats) -> bool:
    normals, corners = area_vectors(vertices), vertices.reshape(-1, 3)
    areas = np.linalg.norm(normals, axis=1)
    height = float(np.ptp(corners, axis=0).max())
    apex = corners.mean(axis=0) + normals[areas.argmax()] / areas.max() * height
    outline = 3 * Manifold.hull_points(np.vstack((corners, apex))).volume() / height
    return bool(abs(outline - areas.sum()) <= 10 * _SAME_SHARE * outline)


def _thickened(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    skin = min(_SKIN_SHARE * np.ptp(points, axis=0).max(), THICKEST_SKIN)
    for axis in np.linalg.eigh(centred.T @ centred)[1].T[:2]:
        if np.ptp(centred @ axis) < skin:
            return np.vstack((points + axis * skin / 2, points - axis * skin / 2))
    return points


def cache_folder() -> Path:
    if named := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return Path(named) / "sceneproof" / "convex"
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return Path.home() / usual / "sceneproof" / "convex"


def decomposed(mesh: TriMesh) -> list[Floats]:
    """The corners of CoACD's approximate pieces, cached on disk because they take seconds.

    Give the mesh's own coordinates, so that copies share a file.
    """
    import coacd

    points, triangles = mesh.points, mesh.triangles.astype(np.int64)
    recipe = json.dumps([_COACD_SETTINGS, metadata.version("coacd"), len(points)]).encode()
    key = hashlib.sha256(recipe + points.tobytes() + triangles.tobytes())
    path = cache_folder() / f"{key.hexdigest()}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        pieces = [np.array(each, dtype=np.float64).reshape(-1, 3) for each in stored["pieces"]]
        sound = all(len(each) >= 4 and np.isfinite(each).all() for each in pieces)
        if stored["sceneproof"] == 1 and pieces and sound:
            return pieces
    coacd.set_log_level("off")
    found = coacd.run_coacd(coacd.Mesh(points, triangles), **_COACD_SETTINGS)
    pieces = [np.array(corners) for corners, _ in found if len(corners) >= 4]
    record = {"sceneproof": 1, "pieces": [each.tolist() for each in pieces]}
    with suppress(WriteError):  # A cache that cannot be written only costs time.
        write_whole(path, json.dumps(record).encode())
    return pieces
