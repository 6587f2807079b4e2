"""Meshes in place: a `Piece` is one posed mesh, and a `Body` is the pieces of one thing."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, gather, packed
from sceneproof.geometry.boxes import BoxTree, box_gaps, box_of, union
from sceneproof.geometry.kernels.convex import common_directions, convex_sides, distinct_directions
from sceneproof.geometry.kernels.trees import MeshBvh, tree_over
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import SLIVER_SINE
from sceneproof.geometry.topology import area_vectors

NearPairs = list[tuple[int, int, float]]
"""A piece of a, a piece of b, and a lower bound on their gap; nearest first."""

# Separating axes grow as the square of this, and their cost as the cube.
_FEW_TRIANGLES = 32
_MANY_TRIANGLES = 1000
_MAIN_FACES = 12
_POINT = TriMesh(np.zeros((1, 3)), np.zeros((1, 3), dtype=np.int32))


class Piece:
    """A mesh with its points posed in some frame, perhaps deformed. The points may not change."""

    def __init__(self, mesh: TriMesh, points: Floats | None = None) -> None:
        """With no `points`, the mesh stays where it is."""
        self.mesh = mesh
        self.points: Floats = mesh.points if points is None else packed(points)
        # Compiled code does not check its indices.
        if self.points.shape != mesh.points.shape:
            raise ValueError(
                f"a mesh of {len(mesh.points)} points cannot be posed by {len(self.points)}"
            )
        self._shrunk: dict[float, Piece] = {}

    def moved(self, shift: Floats) -> "Piece":
        return Piece(self.mesh, self.points + shift)

    @cached_property
    def used_points(self) -> Floats:
        return self.points[self.mesh.used]

    @cached_property
    def box(self) -> Floats:
        return box_of(self.points[self.mesh.used])

    @cached_property
    def bvh(self) -> MeshBvh:
        """What the compiled queries take: the mesh's BVH, refitted to these points."""
        return self.points, self.mesh.leaves, tree_over(self.points, self.mesh.leaves)

    @cached_property
    def bounds(self) -> list[float]:
        """The box as six plain numbers, which are quicker to compare one pair at a time."""
        tree = self.bvh[2]
        return (tree[1] if len(tree) else self.box.ravel()).tolist()

    @cached_property
    def convex(self) -> bool:
        """Whether it is a convex solid of few faces, such as a box."""
        count = len(self.mesh.triangles)
        return self._may_be_convex and convex_sides(
            self.points, self.mesh.triangles, np.empty(count, dtype=np.int8)
        )

    @property
    def _may_be_convex(self) -> bool:
        return len(self.mesh.triangles) <= _FEW_TRIANGLES and not self.mesh.is_room

    @cached_property
    def sides(self) -> Ints:
        """`Shells.sides` for each leaf, as posed: a mirror turns them over."""
        leaves = self.mesh.leaves
        sides: Ints = np.empty(len(leaves), dtype=np.int8)
        if self._may_be_convex and convex_sides(self.points, leaves, sides):
            return sides
        sides = self.mesh.shells.sides[self.mesh.leaf_order]
        sided = sides != 0
        vertices = gather(self.points, leaves.compress(sided, axis=0))
        cones = np.einsum("ij,ij->i", area_vectors(vertices), vertices[:, 0] - vertices[:1, 0])
        return -sides if (cones * sides[sided]).sum() < 0 else sides

    @property
    def is_dense(self) -> bool:
        """Whether a pass over all its triangles costs more than a query of its BVH."""
        return len(self.mesh.triangles) > _MANY_TRIANGLES

    @cached_property
    def island_points(self) -> Floats:
        """One point of each component. If no surfaces cross, a solid holds both or neither."""
        return packed(self.points[self.mesh.leaves[self.mesh.islands, 0]])

    @cached_property
    def sat_features(self) -> tuple[Floats, Floats, Floats]:
        """Its points, face normals and edge directions, for the separating axis test.

        Of a large mesh only the normals of its largest faces are tried.
        """
        triangles = self.mesh.triangles
        few = len(triangles) <= _FEW_TRIANGLES
        if not few:
            areas = np.linalg.norm(area_vectors(gather(self.points, triangles)), axis=1)
            triangles = triangles[np.argpartition(-areas, _MAIN_FACES)[:_MAIN_FACES]]
        normals, edges = distinct_directions(self.points, triangles)
        return self.used_points, normals, edges if few else edges[:0]

    def shrunk(self, amount: float) -> "Piece":
        """Its closed shells with every point moved inwards by `amount`. Sheets stay as they are."""
        if amount not in self._shrunk:
            self._shrunk[amount] = Piece(self.mesh, self.points - amount * self._outwards)
        return self._shrunk[amount]

    @cached_property
    def _outwards(self) -> Floats:
        """At each point of a shell, the unit direction nearest to all the normals around it."""
        welded = gather(self.mesh.shells.welded, self.mesh.leaf_order)
        vertices = gather(self.points, welded)
        normals = area_vectors(vertices) * self.sides[:, None]
        areas = np.linalg.norm(normals, axis=1)
        spans = np.square(vertices[:, 1:] - vertices[:, :1]).sum(axis=(1, 2))
        faces = np.flatnonzero((self.sides != 0) & (areas > SLIVER_SINE * spans))
        outwards = np.zeros_like(self.points)
        if not len(faces):
            return outwards
        corners, touched = gather(welded, faces).ravel(), faces.repeat(3)
        if len(junctions := self.mesh.shells.junctions):
            leaves = np.argsort(self.mesh.leaf_order)[junctions[:, 0]]
            kept = np.isin(leaves, faces)
            corners, touched = (
                np.append(corners, junctions[kept, 1]),
                np.append(touched, leaves[kept]),
            )
        order, uses = np.argsort(corners, kind="stable"), np.bincount(corners)
        points, touched = np.flatnonzero(uses), touched[order]
        starts = (np.cumsum(uses) - uses)[points]
        around = gather(normals, touched) / areas[touched, None]
        directions = np.add.reduceat(around, starts)  # Kept where no direction suits every face.
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1.0)
        common_directions(around, packed(np.append(starts, len(order)), np.int32), directions)
        outwards[points] = directions
        outwards[self.mesh.leaves] = gather(outwards, welded)
        return outwards


class Body:
    """The pieces of one thing, all in one frame."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.pieces = tuple(pieces)

    def moved(self, shift: Floats) -> "Body":
        return Body(piece.moved(shift) for piece in self.pieces)

    @cached_property
    def boxes(self) -> Floats:
        return np.array([piece.box for piece in self.pieces]).reshape(-1, 2, 3)

    @cached_property
    def box(self) -> Floats:
        return self.pieces[0].box if len(self.pieces) == 1 else union(self.boxes)

    @cached_property
    def tree(self) -> BoxTree:
        return BoxTree(self.boxes)


def point_piece(point: Floats) -> Piece:
    """A single point, as a triangle of no size."""
    return Piece(_POINT, point[None])


def near_pieces(a: Body, b: Body, reach: float, shifts: Floats | None = None) -> NearPairs:
    """The pieces of a and of b whose boxes may be within reach.

    `shifts` is a box of translations of a, any of which may bring a pair within reach.
    """
    if shifts is None:
        if len(a.pieces) == len(b.pieces) == 1:
            return [(0, 0, 0.0)]
        shifts = np.zeros((2, 3))
    if len(a.pieces) <= len(b.pieces):
        in_a, in_b = b.tree.near(a.boxes + shifts, reach)
    else:
        in_b, in_a = a.tree.near(b.boxes - shifts[::-1], reach)
    return nearest_first(in_a, in_b, box_gaps(a.boxes[in_a], b.boxes[in_b]))


def nearest_first(in_a: Ints, in_b: Ints, gaps: Floats) -> NearPairs:
    order = np.argsort(gaps, kind="stable")
    return list(zip(in_a[order].tolist(), in_b[order].tolist(), gaps[order].tolist(), strict=True))
