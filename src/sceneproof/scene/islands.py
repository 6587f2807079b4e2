"""The connected pieces of shapes, and shapes with some of their faces cut away or pushed out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, lengths
from sceneproof.geometry.boxes import BoxTree, diagonal
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.tolerances import TESSELLATION_SHARE, TINY
from sceneproof.geometry.topology import area_vectors, components
from sceneproof.scene.shapes import Form, PolygonMesh, Polygons, Primitive, Surface, own_boxes
from sceneproof.scene.swept import is_dense

_CORNERS_AT_ONCE = 200_000
_LONGEST_MITRE = 3.0
"""How much further than its faces a sharp corner may be pushed."""


@dataclass(frozen=True, slots=True)
class Islands:
    """The connected pieces of one form, in its local coordinates. Equal points are one point."""

    boxes: Floats
    areas: Floats
    """(n, 3): each one's area as projected along each axis, so that it can be scaled."""
    mesh: PolygonMesh | None = None
    labels: Ints | None = None
    """The island of each face of `mesh`. Both are None where there is only one."""

    def form(self, island: int) -> PolygonMesh:
        assert self.mesh is not None
        return _with_faces(self.mesh, self.labels == island)


_KNOWN: WeakKeyDictionary[Form, Islands] = WeakKeyDictionary()


def islands_in(forms: Sequence[Form]) -> list[Islands]:
    """Each form's islands. Hair or a cloud is one. Small meshes are worked through together."""
    fresh = [form for form in dict.fromkeys(forms) if form not in _KNOWN]
    whole = [form for form in fresh if isinstance(form, Primitive) or is_dense(form)]
    _KNOWN.update(zip(whole, undivided(whole), strict=True))
    meshes = {form: _as_polygons(form.cage, np.inf) for form in fresh if form not in _KNOWN}
    distinct = {(mesh.faces, id(mesh.points)): mesh for mesh in meshes.values()}
    found = [each for batch in _batches(list(distinct.values())) for each in _find_islands(batch)]
    by_content = dict(zip(distinct, found, strict=True))
    for form, mesh in meshes.items():
        _KNOWN[form] = by_content[mesh.faces, id(mesh.points)]
    return [_KNOWN[form] for form in forms]


def undivided(forms: Sequence[Form]) -> list[Islands]:
    """Each form as one island that fills its box."""
    boxes = own_boxes([form.cage for form in forms])
    sides = boxes[:, 1] - boxes[:, 0]
    areas = 2 * sides[:, [1, 2, 0]] * sides[:, [2, 0, 1]]
    return [Islands(box[None], area[None]) for box, area in zip(boxes, areas, strict=True)]


def _batches(meshes: list[PolygonMesh]) -> Iterator[list[PolygonMesh]]:
    first = corners = 0
    for stop, mesh in enumerate(meshes, 1):
        corners += len(mesh.faces.indices)
        if corners >= _CORNERS_AT_ONCE or stop == len(meshes):
            yield meshes[first:stop]
            first, corners = stop, 0


def _find_islands(meshes: list[PolygonMesh]) -> Iterator[Islands]:
    sizes = np.array([(len(x.points), len(x.faces.counts), len(x.faces.indices)) for x in meshes])
    starts = np.vstack(([0, 0, 0], sizes.cumsum(axis=0)))
    points = np.concatenate([mesh.points for mesh in meshes])
    counts = np.concatenate([mesh.faces.counts for mesh in meshes])
    indices = np.concatenate([mesh.faces.indices for mesh in meshes])
    indices = indices + np.repeat(starts[:-1, 0], sizes[:, 2])
    firsts = np.cumsum(counts) - counts
    hubs = np.repeat(indices[firsts], counts)
    roots = components(len(points), hubs, indices)

    owners = np.repeat(np.arange(len(meshes)), sizes[:, 0])
    is_divided = np.bincount(owners, roots == np.arange(len(points))) > 1
    if len(some := np.flatnonzero(is_divided[owners])):
        same = some[_first_equal(np.column_stack((points[some], owners[some])))]
        roots = components(len(points), roots[some], roots[same])[roots]
    is_root = roots == np.arange(len(points))
    of_points = (np.cumsum(is_root) - 1)[roots]
    of_faces, total = of_points[indices[firsts]], int(is_root.sum())

    order = np.argsort(of_points, kind="stable")
    cuts, ordered = np.searchsorted(of_points[order], np.arange(total)), points[order]
    boxes = np.stack((np.minimum.reduceat(ordered, cuts), np.maximum.reduceat(ordered, cuts)), 1)
    is_inner = np.ones(len(indices), bool)
    is_inner[firsts] = is_inner[firsts + counts - 1] = False
    inner = np.flatnonzero(is_inner)
    fans = area_vectors(points[np.column_stack((hubs[inner], indices[inner], indices[inner + 1]))])
    by_face = np.abs(np.add.reduceat(fans, np.cumsum(counts - 2) - (counts - 2)))
    areas = np.column_stack([np.bincount(of_faces, column, total) for column in by_face.T])

    bounds, faces = [*of_points[starts[:-1, 0]].tolist(), total], starts[:, 1].tolist()
    for index, mesh in enumerate(meshes):
        own = slice(bounds[index], bounds[index + 1])
        if own.stop - own.start == 1:
            yield Islands(boxes[own], areas[own])
        else:
            labels = of_faces[faces[index] : faces[index + 1]] - own.start
            # A copy, since the cache must not keep its own key alive.
            yield Islands(boxes[own], areas[own], PolygonMesh(mesh.faces, mesh.points), labels)


def _first_equal(rows: Floats) -> Ints:
    """For each row, the index of one that stands for all that equal it."""
    order = np.lexsort(rows.T)
    is_new = np.append(True, np.diff(rows[order], axis=0).any(axis=1))
    firsts = np.empty(len(rows), np.int64)
    firsts[order] = order[is_new][np.cumsum(is_new) - 1]
    return firsts


def _as_polygons(form: Form, error: float) -> PolygonMesh:
    if isinstance(form, PolygonMesh):
        return form
    return polygons_of_triangles(*form.tessellated(error))


def polygons_of_triangles(mesh: TriMesh, points: Floats | None = None) -> PolygonMesh:
    faces = Polygons(np.full(len(mesh.triangles), 3), mesh.triangles.ravel())
    return PolygonMesh(faces, (mesh.points if points is None else points)[faces.used])


def _with_faces(mesh: PolygonMesh, kept: Flags) -> PolygonMesh:
    faces = Polygons(mesh.faces.counts, mesh.faces.indices, np.flatnonzero(~kept))
    return PolygonMesh(faces, mesh.points[faces.used])


def without_islands(shape: Surface, time: float, dropped: Flags) -> Surface | None:
    """The shape without some of the islands that it has at `time`. None if its faces change."""
    form = shape.at(time)
    error = TESSELLATION_SHARE * diagonal(form.cage.box)
    mesh = _as_polygons(shape.within(error).at(time), error)
    known, fine = islands_in([form, mesh])
    if fine.labels is None:
        return None
    if known is not fine:
        centres = (each.boxes.mean(axis=1, keepdims=True).repeat(2, 1) for each in (known, fine))
        dropped = dropped[BoxTree(next(centres)).nearest(next(centres))[0]]
    return _remainder(shape.within(error), mesh, ~dropped[fine.labels], error)


def without_faces(shape: Surface, dropped: Flags) -> Surface | None:
    """A mesh without the flagged ones of its authored faces. None for any other shape."""
    mesh = shape.at(0.0)
    if not isinstance(mesh, PolygonMesh) or len(dropped) != len(mesh.faces.counts):
        return None
    return _remainder(shape, mesh, ~dropped, 0.0)


def _remainder(shape: Surface, mesh: PolygonMesh, kept: Flags, error: float) -> Surface | None:
    if len(shape.breaks) or not kept.any():
        return None
    rest = _with_faces(mesh, kept)
    return _DeformingRemainder(shape, rest, error) if shape.deforms else rest


class _DeformingRemainder(Surface):
    def __init__(self, whole: Surface, rest: PolygonMesh, error: float) -> None:
        self._whole, self._rest, self._error = whole, rest, error
        self.keys, self.present = whole.keys, whole.present

    def at(self, time: float, before: bool = False) -> PolygonMesh:
        points = _as_polygons(self._whole.at(time, before), self._error).points
        return PolygonMesh(self._rest.faces, points[self._rest.faces.used], self._rest)

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        return self._whole.rates(starts, ends)


def pushed(form: Form, matrix: Floats, distance: float) -> Form:
    """The form with every face moved `distance` metres along its normal, once under `matrix`."""
    mesh = _as_polygons(form, TESSELLATION_SHARE * diagonal(form.cage.box))
    linear, same = matrix[:3, :3], _first_equal(mesh.points)
    corners = same[mesh.triangles.triangles]
    normals = area_vectors((mesh.points @ linear)[corners]) * np.sign(np.linalg.det(linear))
    normals /= np.maximum(lengths(normals), TINY)[:, None]
    # The least move of each point that advances all the faces around it equally.
    products, sums = np.zeros((len(same), 3, 3)), np.zeros((len(same), 3))
    np.add.at(products, corners, (normals[:, :, None] * normals[:, None])[:, None])
    np.add.at(sums, corners, normals[:, None])
    inverses = np.linalg.pinv(products, rcond=_LONGEST_MITRE**-4, hermitian=True)
    moves = np.einsum("nij,nj->ni", inverses, sums)[same]
    moves /= np.maximum(lengths(moves) / _LONGEST_MITRE, 1.0)[:, None]
    moved = PolygonMesh(mesh.faces, mesh.points + distance * moves @ np.linalg.pinv(linear), mesh)
    return moved if mesh is form else _Facets(moved)


class _Facets(Form):
    """Triangles that are not a prim's authored faces, so that its primvars do not apply."""

    def __init__(self, mesh: PolygonMesh) -> None:
        self._mesh, self.box = mesh, mesh.box

    def boxes(self, matrices: Floats) -> Floats:
        return self._mesh.boxes(matrices)

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        return self._mesh.tessellated(error)
