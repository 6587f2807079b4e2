"""A triangle mesh in its own coordinates, with all that no pose changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Final

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, gather, packed
from sceneproof.geometry.boxes import box_of, corners
from sceneproof.geometry.kernels.trees import leaf_order
from sceneproof.geometry.seams import Boundary, weld_reach
from sceneproof.geometry.shells import Shells, find_shells
from sceneproof.geometry.topology import area_vectors, island_labels

_BOX_FACES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
_BOX_TRIANGLES = _BOX_FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32)


class TriMesh:
    """Points (n, 3) and triangles (m, 3). Neither may change: derived values are cached."""

    is_room = False
    """Whether its shells that face inwards are sheets round free space, and not solids."""

    def __init__(self, points: Floats, triangles: Ints, reach: float = 0.0) -> None:
        """`reach` widens the weld, for a mesh that is put together from several."""
        self.reach = reach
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
        a, b, c = gather(self.points, self.triangles.T)
        return leaf_order(packed(a + b + c))

    @cached_property
    def leaves(self) -> Ints:
        """The triangles in that order."""
        return gather(self.triangles, self.leaf_order)

    @cached_property
    def islands(self) -> Ints:
        """One leaf from each connected component."""
        return np.unique(island_labels(len(self.points), self.leaves), return_index=True)[1]

    @cached_property
    def shells(self) -> Shells:
        return find_shells(self.points, self.triangles, self.reach)

    @cached_property
    def boundary(self) -> Boundary:
        return Boundary(self.points, self.triangles, self.reach)

    @cached_property
    def volume(self) -> float:
        """As its faces are wound: negative if they face inwards. Meaningless if it is open."""
        vertices = gather(self.points, self.triangles) - self.box.mean(axis=0)
        return float(np.einsum("ij,ij->", area_vectors(vertices), vertices[:, 0])) / 3

    def as_room(self) -> TriMesh:
        room = TriMesh(self.points, self.triangles, self.reach)
        room.is_room, room.shells = True, replace(self.shells, sides=self.shells.room_sides)
        return room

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
