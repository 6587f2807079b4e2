"""The connected pieces of shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, crosses, gather, lengths
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import TINY
from sceneproof.geometry.topology import components
from sceneproof.scene.shapes import Form, PolygonMesh, Polygons, Primitive, own_boxes
from sceneproof.scene.swept import is_dense

_CORNERS_AT_ONCE = 200_000
_WHISKER_SHARE, _WHISKER_LENGTH = 0.01, 10
"""A thread is thinner than this share of its mesh, and so many times longer than its foot."""
_STRAIGHT = 1e-3
"""Radians: a corner that turns by less is on a straight edge."""
_SLIVER_SHARE, _SLIVER_ROUNDS = 0.25, 3
"""A narrow face with this share of its outline on wide ones is one of them, so many faces deep."""


@dataclass(frozen=True, slots=True)
class Islands:
    """The connected pieces of one form, in its local coordinates. Equal points are one point.

    A thread that is drawn out of a piece is a piece of its own.
    """

    boxes: Floats
    areas: Floats
    """(n, 3): each one's area as projected along each axis, so that it can be scaled."""
    mesh: PolygonMesh | None = None
    labels: Ints | None = None
    """The island of each face of `mesh`. Both are None where there is only one."""

    def form(self, island: int) -> PolygonMesh:
        assert self.mesh is not None
        return with_faces(self.mesh, np.asarray(self.labels == island))


_KNOWN: WeakKeyDictionary[Form, Islands] = WeakKeyDictionary()


def islands_in(forms: Sequence[Form]) -> list[Islands]:
    """Each form's islands. Hair or a cloud is one. Small meshes are worked through together."""
    fresh = [form for form in dict.fromkeys(forms) if form not in _KNOWN]
    whole = [form for form in fresh if isinstance(form, Primitive) or is_dense(form)]
    _KNOWN.update(zip(whole, undivided(whole), strict=True))
    meshes = {form: as_polygons(form.cage, np.inf) for form in fresh if form not in _KNOWN}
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
    """A concave polygon may hold a thread, so a mesh that has one is taken as its triangles."""
    sizes = np.array([(len(x.points), len(x.faces.counts), len(x.faces.indices)) for x in meshes])
    starts = np.vstack(([0, 0, 0], sizes.cumsum(axis=0)))
    points = np.concatenate([mesh.points for mesh in meshes])
    counts = np.concatenate([mesh.faces.counts for mesh in meshes])
    indices = np.concatenate([mesh.faces.indices for mesh in meshes])
    indices = indices + np.repeat(starts[:-1, 0], sizes[:, 2])
    firsts = np.cumsum(counts) - counts
    hubs = np.repeat(indices[firsts], counts)
    spokes = gather(points, indices) - gather(points, hubs)
    # A face's first spoke has no length, so the last corner of the face before adds nothing.
    edges = np.roll(spokes, -1, axis=0) - spokes
    normals = np.add.reduceat(crosses(spokes, edges) / 2, firsts)
    if len(concave := _concave_faces(edges, normals, counts)):
        cut = set((np.searchsorted(starts[:, 1], concave, "right") - 1).tolist())
        yield from _find_islands(
            [_as_triangles(x) if i in cut else x for i, x in enumerate(meshes)]
        )
        return
    roots = components(len(points), hubs, indices)

    owners = np.repeat(np.arange(len(meshes)), sizes[:, 0])
    is_divided = np.bincount(owners, roots == np.arange(len(points))) > 1
    if len(some := np.flatnonzero(is_divided[owners])):
        same = np.arange(len(points))
        same[some] = some[first_equal(np.column_stack((points[some], owners[some])))]
        roots, indices = (
            components(len(points), roots[some], roots[same[some]])[roots],
            same[indices],
        )
    of_points = (np.cumsum(roots == np.arange(len(points))) - 1)[roots]
    of_faces = of_points[indices[firsts]]

    faces = _Faces(points, counts, indices, np.abs(normals))
    boxes, areas = boxes_by_label(points, of_points), faces.areas_by(of_faces)
    reaches = np.sqrt(np.maximum.reduceat(np.einsum("ij,ij->i", spokes, spokes), firsts))
    limits = _WHISKER_SHARE * _widths(boxes, areas)[of_faces]
    if (whiskers := faces.whiskers(faces.areas.sum(1) < limits * reaches, limits)).any():
        of_faces = np.unique(of_faces * (len(points) + 1) + whiskers, return_inverse=True)[1]
        boxes, areas = faces.boxes_by(of_faces), faces.areas_by(of_faces)

    cuts = starts[:, 1].tolist()
    bounds = [*np.minimum.reduceat(of_faces, cuts[:-1]).tolist(), len(boxes)]
    for index, mesh in enumerate(meshes):
        own = slice(bounds[index], bounds[index + 1])
        if own.stop - own.start == 1:
            yield Islands(boxes[own], areas[own])
        else:
            labels = of_faces[cuts[index] : cuts[index + 1]] - own.start
            # A copy, since the cache must not keep its own key alive.
            yield Islands(boxes[own], areas[own], PolygonMesh(mesh.faces, mesh.points), labels)


def _concave_faces(edges: Floats, normals: Floats, counts: Ints) -> Ints:
    """Given the edge that leaves each corner."""
    if counts.max() <= 3:
        return counts[:0]
    ends, faces = np.cumsum(counts), np.repeat(np.arange(len(counts)), counts)
    following = np.roll(edges, -1, axis=0)
    following[ends - 1] = edges[ends - counts]
    turns = np.einsum("ij,ij->i", crosses(edges, following), normals[faces])
    sizes = lengths(edges)
    is_reflex = turns < -_STRAIGHT * sizes * lengths(following) * lengths(normals)[faces]
    # A point that is given twice hides the turn there.
    is_hidden = (sizes == 0) & (counts > 4)[faces]
    return np.asarray(faces[(is_reflex & (counts > 3)[faces]) | is_hidden])


def _as_triangles(mesh: PolygonMesh) -> PolygonMesh:
    return polygons_of_triangles(mesh.triangles, mesh.points)


class _Faces(NamedTuple):
    points: Floats
    counts: Ints
    indices: Ints
    areas: Floats

    def areas_by(self, labels: Ints) -> Floats:
        return np.column_stack([np.bincount(labels, column) for column in self.areas.T])

    def boxes_by(self, labels: Ints) -> Floats:
        return boxes_by_label(self.points[self.indices], np.repeat(labels, self.counts))

    def _edges(self) -> tuple[Ints, Ints]:
        """For each corner, a number for the edge that leaves it, and the point that it runs to."""
        tails, ends = self.indices.astype(np.int64), np.cumsum(self.counts)
        heads = np.roll(tails, -1)
        heads[ends - 1] = tails[ends - self.counts]
        return np.minimum(tails, heads) << 32 | np.maximum(tails, heads), heads

    def whiskers(self, is_narrow: Flags, limits: Floats) -> Ints:
        """For each face, the number of the thread that it is in, if one is drawn out of a mesh.

        Narrow faces make one if they are thin together, and far longer than the foot they stand on.
        """
        found = np.zeros(len(is_narrow), np.int64)
        if is_narrow.all() or not is_narrow.any():
            return found
        edges, heads = self._edges()
        outline = lengths(self.points[self.indices] - self.points[heads])
        for left in range(_SLIVER_ROUNDS, -1, -1):
            corners = np.repeat(is_narrow, self.counts)
            shared, spans = np.isin(edges[corners], edges[~corners]), outline[corners]
            faces = np.repeat(np.flatnonzero(is_narrow), self.counts[is_narrow])
            is_sliver = np.bincount(faces, spans * (shared - _SLIVER_SHARE), len(found)) > 0
            if not (left and is_sliver.any()):
                break
            if not (is_narrow := is_narrow & ~is_sliver).any():
                return found
        counts, indices = self.counts[is_narrow], self.indices[corners]
        hubs = indices[np.cumsum(counts) - counts]
        roots = components(len(self.points), np.repeat(hubs, counts), indices)[hubs]
        labels = np.unique(roots, return_inverse=True)[1]
        narrow = _Faces(self.points, counts, indices, self.areas[is_narrow])
        boxes, is_shared = narrow.boxes_by(labels), np.zeros(len(self.points), bool)
        is_shared[self.indices[~corners]] = True
        on_foot = is_shared[indices]
        feet = np.zeros(len(boxes))
        if on_foot.any():
            held, places = np.unique(np.repeat(labels, counts)[on_foot], return_inverse=True)
            feet[held] = _diagonals(boxes_by_label(self.points[indices[on_foot]], places))
        # A thread that is held at both ends has two small feet, far apart.
        seams = np.bincount(np.repeat(labels, counts), spans * shared)
        feet = np.where(seams > 0, np.minimum(feet, seams), feet)
        is_long = _diagonals(boxes) > _WHISKER_LENGTH * feet
        is_thin = _widths(boxes, narrow.areas_by(labels))[labels] < limits[is_narrow]
        found[is_narrow] = (labels + 1) * (is_long[labels] & is_thin)
        return found


def boxes_by_label(points: Floats, labels: Ints) -> Floats:
    """The box around the points of each label. Every label up to the greatest has some."""
    order = np.argsort(labels, kind="stable")
    cuts, ordered = (
        np.searchsorted(labels[order], np.arange(labels.max() + 1)),
        gather(points, order),
    )
    return np.stack((np.minimum.reduceat(ordered, cuts), np.maximum.reduceat(ordered, cuts)), 1)


def _diagonals(boxes: Floats) -> Floats:
    return lengths(boxes[:, 1] - boxes[:, 0])


def _widths(boxes: Floats, areas: Floats) -> Floats:
    return np.asarray(areas.sum(axis=1) / (np.pi * np.maximum(_diagonals(boxes), TINY)))


def first_equal(rows: Floats) -> Ints:
    """For each row, the index of one that stands for all that equal it."""
    order = np.lexsort(rows.T)
    is_new = np.append(True, np.diff(rows[order], axis=0).any(axis=1))
    firsts = np.empty(len(rows), np.int64)
    firsts[order] = order[is_new][np.cumsum(is_new) - 1]
    return firsts


def as_polygons(form: Form, error: float) -> PolygonMesh:
    if isinstance(form, PolygonMesh):
        return form
    return polygons_of_triangles(*form.tessellated(error))


def polygons_of_triangles(mesh: TriMesh, points: Floats | None = None) -> PolygonMesh:
    faces = Polygons(np.full(len(mesh.triangles), 3), mesh.triangles.ravel())
    return PolygonMesh(faces, (mesh.points if points is None else points)[faces.used])


def with_faces(mesh: PolygonMesh, kept: Flags) -> PolygonMesh:
    faces = Polygons(mesh.faces.counts, mesh.faces.indices, np.flatnonzero(~kept))
    return PolygonMesh(faces, mesh.points[faces.used])
