"""A triangle mesh in its own coordinates: its closed shells, and all else that no pose changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, packed
from sceneproof.geometry.boxes import box_of, corners
from sceneproof.geometry.kernels.trees import leaf_order
from sceneproof.geometry.tolerances import (
    BACK_TO_BACK_ANGLE,
    FLAT_SHARE,
    FLOAT32_SHARE,
    FOLD_COSINE,
    NEGLIGIBLE_SHARE,
    WELD_SHARE,
)
from sceneproof.geometry.topology import (
    area_vectors,
    components,
    edges_of,
    has_three_corners,
    island_labels,
    weld,
)

_BOX_FACES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
_BOX_TRIANGLES = _BOX_FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32)
_CAVITY_PROBES = 12


class TriMesh:
    """Points (n, 3) and triangles (m, 3). Neither may change: derived values are cached."""

    def __init__(self, points: Floats, triangles: Ints) -> None:
        self.points: Final[Floats] = packed(points).reshape(-1, 3)
        self.triangles: Final[Ints] = packed(triangles, np.int32).reshape(-1, 3)

    def subset(self, rows: Ints) -> TriMesh:
        """Some of its triangles, with only the points that they use, in their present order."""
        used, triangles = np.unique(self.triangles[rows], return_inverse=True)
        return TriMesh(self.points[used], triangles)

    @cached_property
    def used(self) -> Ints | slice:
        """An index that picks the points which triangles use."""
        uses = np.bincount(self.triangles.ravel(), minlength=len(self.points))
        return slice(None) if uses.all() else np.flatnonzero(uses)

    @cached_property
    def box(self) -> Floats:
        return box_of(self.points[self.used])

    @cached_property
    def leaf_order(self) -> Ints:
        """The triangle at each leaf of its BVH, whose topology every placement of it shares."""
        return leaf_order(packed(self.points[self.triangles].sum(axis=1)))

    @cached_property
    def leaves(self) -> Ints:
        """The triangles in that order."""
        return self.triangles[self.leaf_order]

    @cached_property
    def islands(self) -> Ints:
        """One leaf from each connected component."""
        return np.unique(island_labels(len(self.points), self.leaves), return_index=True)[1]

    @cached_property
    def shells(self) -> Shells:
        return _find_shells(self.points, self.triangles)

    @cached_property
    def open_edges(self) -> int:
        """Edges used an odd number of times after welding, and the rims of doubled sheets."""
        return self.shells.open_edges

    @cached_property
    def has_solid(self) -> bool:
        """Whether any of it is a closed shell."""
        return bool(self.shells.sides.any())

    @cached_property
    def closed(self) -> bool:
        """Whether it is watertight and encloses something."""
        return self.open_edges == 0 and self.has_solid

    @cached_property
    def is_box(self) -> bool:
        """Whether it is a solid that exactly fills its own bounding box."""
        if len(self.triangles) < len(_BOX_TRIANGLES):
            return False
        reach = np.minimum(weld_reach(self.box), (self.box[1] - self.box[0]) / 1000)
        on_face = np.abs(self.points[:, None] - self.box) <= reach
        return bool(on_face[self.triangles].all(axis=1).any(axis=(1, 2)).all()) and self.closed


def concatenate(meshes: Sequence[TriMesh]) -> TriMesh:
    """One mesh with the points and triangles of all, in order. Nothing is welded."""
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]
    return TriMesh(np.concatenate([mesh.points for mesh in meshes]), np.concatenate(triangles))


def box_mesh(box: Floats) -> TriMesh:
    """The twelve outward triangles of a box, over its `corners`."""
    return TriMesh(corners(np.asarray(box, dtype=np.float64)), _BOX_TRIANGLES)


@dataclass(frozen=True)
class Shells:
    """What a mesh encloses.

    `sides` is +1 for a triangle that faces out of the solid, -1 for one that faces into it, and 0
    for part of a sheet. `welded` is the triangles with each shell's coincident points merged.
    """

    sides: Ints
    welded: Ints
    open_edges: int


def _find_shells(points: Floats, triangles: Ints) -> Shells:
    """Sort the triangles into closed shells and sheets."""
    welded = triangles.copy()
    sides = np.zeros(len(triangles), dtype=np.int8)
    shell_of = np.full(len(triangles), -1)
    loose: Ints = np.flatnonzero(has_three_corners(triangles))

    def take_shells(rows: Ints) -> Ints:
        shells, turns = _closed_shells(welded[rows], points)
        closed = shells >= 0
        volumes = _volumes(points[welded[rows[closed]]], shells[closed], turns[closed])
        closed[closed] = volumes != 0
        shell_of[rows[closed]], sides[rows[closed]] = rows[shells[closed]], turns[closed]
        return rows[~closed]

    # Welding comes last, so that shells which merely touch stay apart and fine detail survives.
    loose = take_shells(loose)
    for rough in (False, True):
        if len(loose):
            used, slots = np.unique(welded[loose], return_inverse=True)
            merged = weld(points[used], weld_reach(box_of(points[used])) if rough else 0.0)
            welded[loose] = used[merged][slots].reshape(-1, 3)
            loose = take_shells(loose[has_three_corners(welded[loose])])
    open_edges = _open_edges(points, welded[loose]) if len(loose) else 0
    if len(loose) and np.bincount(edges_of(welded[loose])[0].ravel()).max() > 2:
        # Faces given twice, and walls shared by two cells, hide a shell from the count of edges.
        loose = loose[np.unique(np.sort(welded[loose], axis=1), axis=0, return_index=True)[1]]
        outer, sides[loose] = _outer_shells(points, welded[loose])
        shell_of[loose] = len(triangles) + outer
    _face_outwards(points, welded, shell_of, sides)
    return Shells(sides, welded, open_edges)


def weld_reach(box: Floats) -> float:
    """How near two points of a mesh with this box must be to count as one."""
    return float(WELD_SHARE * (box[1] - box[0]).max() + FLOAT32_SHARE * np.abs(box).max())


def _closed_shells(triangles: Ints, points: Floats) -> tuple[Ints, Ints]:
    """Each triangle's shell (-1 for none), and the sign that winds it like most of that shell."""
    count = len(triangles)
    edges, runs = edges_of(triangles)
    order = np.argsort(edges.ravel(), kind="stable")
    edge, owner, run = edges.ravel()[order], order // 3, runs.ravel()[order]
    uses = np.bincount(edge)
    shared = np.flatnonzero(edge[1:] == edge[:-1])

    # A patch spreads over edges that just two triangles use. Node t + count is t turned over.
    seams = shared[uses[edge[shared]] == 2]
    here = owner[seams]
    there = owner[seams + 1] + count * (run[seams] == run[seams + 1])
    roots = components(
        2 * count,
        np.concatenate([here, here + count]),
        np.concatenate([there, (there + count) % max(2 * count, 1)]),
    )
    patches = np.minimum(roots[:count], roots[count:])
    turns = np.where(roots[:count] == patches, 1, -1)
    if (turns < 0).any():
        areas = np.linalg.norm(area_vectors(points[triangles]), axis=1)
        turns[np.bincount(patches, turns * areas)[patches] < 0] *= -1

    kept = np.ones(count, dtype=bool)
    while (boundary := kept[owner] & (np.bincount(edge, kept[owner])[edge] == 1)).any():
        kept &= ~np.isin(patches, patches[owner[boundary]])
    edge, run, owner = edge[kept[owner]], run[kept[owner]], owner[kept[owner]]

    # Patches that are not closed by themselves join up across the edges where they end.
    _, slots, own_uses = np.unique(
        edge * count + patches[owner], return_inverse=True, return_counts=True
    )
    ends = own_uses[slots] % 2 == 1
    joins = np.flatnonzero(edge[ends][1:] == edge[ends][:-1])
    ending = patches[owner[ends]]
    shells = components(count, ending[joins], ending[joins + 1])[patches]
    unbalanced = np.bincount(edge, run * turns[owner])[edge] != 0
    if unbalanced.any():
        kept &= ~np.isin(shells, shells[owner[unbalanced]])
    return np.where(kept, shells, -1), turns


def _outer_shells(points: Floats, triangles: Ints) -> tuple[Ints, Ints]:
    """Each triangle's outer shell and its side, in a mesh with non-manifold edges."""
    count = len(triangles)
    edges, runs = (values.ravel() for values in edges_of(triangles))
    vertices = points[triangles]
    inwards = _inward_directions(vertices)
    axes = (vertices[:, [1, 2, 0]] - vertices).reshape(-1, 3) * runs[:, None]
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    zero = inwards[np.unique(edges, return_index=True)[1][edges]]
    angles = np.arctan2((np.cross(zero, inwards) * axes).sum(axis=1), (zero * inwards).sum(axis=1))

    # Going round an edge, each face and the next look into the same space. Node t is the front
    # of triangle t and node t + count its back. Faces that coincide are put back to back.
    order = np.lexsort(((angles + BACK_TO_BACK_ANGLE * runs) % (2 * np.pi), edges))
    following = np.arange(1, len(order) + 1)
    lasts = np.flatnonzero(np.append(np.diff(edges[order]), 1))
    following[lasts] = np.append(0, lasts[:-1] + 1)
    ahead, behind = (order // 3 + count * (runs[order] == way) for way in (-1, 1))
    spaces = components(2 * count, ahead, behind[following])
    is_outside = _volumes(np.tile(vertices, (2, 1, 1)), spaces, np.repeat([1, -1], count)) > 0
    sides = is_outside[:count].astype(np.int8) - is_outside[count:]
    return np.where(sides > 0, spaces[:count], spaces[count:]), sides


def _volumes(vertices: Floats, shells: Ints, turns: Ints) -> Floats:
    """For each triangle, the signed volume of its shell: 0 if that is too thin to hold any."""
    _, first, shells = np.unique(shells, return_index=True, return_inverse=True)
    areas = area_vectors(vertices)
    cones = np.einsum("ij,ij->i", areas, vertices[:, 0] - vertices[first[shells], 0]) / 3
    volume = np.bincount(shells, cones * turns)
    area = np.bincount(shells, np.linalg.norm(areas, axis=1))
    rounding = FLOAT32_SHARE * np.abs(vertices[first]).max(axis=(1, 2), initial=0.0) / 8
    holds = np.abs(volume) > area * (FLAT_SHARE * np.sqrt(area) + rounding)
    return np.where(holds, volume, 0.0)[shells]


def _inward_directions(vertices: Floats) -> Floats:
    """For each side of each triangle, the unit direction from it into the triangle."""
    inwards = np.cross(area_vectors(vertices)[:, None], vertices[:, [1, 2, 0]] - vertices)
    lengths = np.linalg.norm(inwards, axis=2, keepdims=True)
    units: Floats = inwards / np.where(lengths > 0, lengths, 1)
    return units.reshape(-1, 3)


def _open_edges(points: Floats, triangles: Ints) -> int:
    vertices = points[triangles]
    spans = np.ptp(vertices, axis=1).max(axis=1)
    has_area = np.linalg.norm(area_vectors(vertices), axis=1) > NEGLIGIBLE_SHARE * spans**2
    # A triangle without area may seal a T-junction, but it cannot open anything.
    edges = edges_of(triangles)[0]
    uses, uses_with_area = np.bincount(edges.ravel()), np.bincount(edges[has_area].ravel())
    odd = int(min((uses % 2).sum(), (uses_with_area % 2).sum()))
    # At the rim of a doubled sheet, all the faces leave the edge the same way.
    sums = [np.bincount(edges.ravel(), part) for part in _inward_directions(vertices).T]
    alignment = np.linalg.norm(sums, axis=0)
    return odd + int(((uses % 2 == 0) & (alignment > FOLD_COSINE * uses)).sum())


def _face_outwards(points: Floats, triangles: Ints, shell_of: Ints, sides: Ints) -> None:
    """Turn the shells outwards. One inside another and wound against it is a cavity."""
    rows = np.flatnonzero(sides)
    if not len(rows):
        return
    rows = rows[np.argsort(shell_of[rows], kind="stable")]
    _, first, shells = np.unique(shell_of[rows], return_index=True, return_inverse=True)
    vertices, turns = points[triangles[rows]], sides[rows]
    volume = _volumes(vertices, shells, turns)[first]
    signs = np.where(volume < 0, -1, 1).astype(np.int8)
    if signs.min() != signs.max():
        spans = [slice(*ends) for ends in zip(first, [*first[1:], len(rows)], strict=True)]
        low = np.minimum.reduceat(vertices.min(axis=1), first)
        high = np.maximum.reduceat(vertices.max(axis=1), first)
        largest_first = np.argsort(-np.abs(volume))
        for shell in largest_first:
            around = (low <= low[shell]).all(axis=1) & (high >= high[shell]).all(axis=1)
            around &= np.abs(volume) > abs(volume[shell]) * (1 + WELD_SHARE)
            for outer in largest_first[around[largest_first]]:
                if _encloses(vertices[spans[outer]], turns[spans[outer]], vertices[spans[shell]]):
                    signs[shell] = signs[outer]
                    break
    sides[rows] *= signs[shells]


def _encloses(shell: Floats, turns: Ints, inner: Floats) -> bool:
    """Whether the shell winds round the outermost points of `inner`, and a spread of others."""
    points = inner.reshape(-1, 3)
    spread = np.linspace(0, len(points) - 1, _CAVITY_PROBES).astype(int)
    for probe in points[np.unique([*points.argmin(axis=0), *points.argmax(axis=0), *spread])]:
        a, b, c = (shell - probe).swapaxes(0, 1)
        la, lb, lc = (np.linalg.norm(corner, axis=1) for corner in (a, b, c))
        below = la * lb * lc + (a * b).sum(1) * lc + (b * c).sum(1) * la + (c * a).sum(1) * lb
        half_solid_angle = np.arctan2((a * np.cross(b, c)).sum(1), below) @ turns
        if abs(half_solid_angle) < np.pi:
            return False
    return True
