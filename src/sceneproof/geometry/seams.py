"""Where open surfaces meet: their boundary edges, T-junctions, and the flat holes in them."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import manifold3d
import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, least_lengths, lengths
from sceneproof.geometry.boxes import BoxTree, box_of
from sceneproof.geometry.tolerances import (
    COARSEST_WELD_SHARE,
    FLAT_HOLE_SHARE,
    FLOAT32_SHARE,
    WELD_SHARE,
)
from sceneproof.geometry.topology import components, has_three_corners, weld

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)
_FEWEST_FACES = 3
"""Of a solid, besides its base."""
_HOLE_DEPTH = 20
"""A surface must rise from a hole by this many times the hole's own unevenness."""


def weld_reach(box: Floats) -> float:
    """How near two points of a mesh with this box must be to count as one.

    Points far from their own origin are coarse in float32, but a gap that shows is still a gap.
    """
    size = (box[1] - box[0]).max()
    rounding = min(FLOAT32_SHARE * np.abs(box).max(), COARSEST_WELD_SHARE * size)
    return float(WELD_SHARE * size + rounding)


def is_seamless(points: Floats, counts: Ints, indices: Ints) -> bool:
    """A quick proof that faces have no boundary: each edge is run as often one way as the other.

    It compares sums of hashes, and so needs no welding. A face given twice proves nothing.
    """
    if len(counts) <= _FEWEST_FACES:
        return False
    hashes = _hashes(points)[indices]
    firsts = np.cumsum(counts) - counts
    following = np.arange(1, len(indices) + 1)
    following[firsts + counts - 1] = firsts
    mixed = _mixed(hashes)
    if hashes @ mixed[following] != mixed @ hashes[following]:
        return False
    faces = np.sort(np.add.reduceat(hashes, firsts))
    return bool((faces[1:] != faces[:-1]).all())


def _hashes(points: Floats) -> Ints:
    bits = np.ascontiguousarray(points + 0.0).view(np.uint64)
    return _mixed(_mixed(_mixed(bits[:, 0]) + bits[:, 1]) + bits[:, 2])


def _mixed(values: Ints) -> Ints:
    for mixer in _MIXERS[:2]:
        values = (values ^ (values >> np.uint64(31))) * mixer + _MIXERS[2]
    return values ^ (values >> np.uint64(29))


def sides_of(triangles: Ints) -> Ints:
    """(3m, 2): the tail and the head of each side of each triangle."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def edge_numbers(edges: Ints) -> Ints:
    """For edges (k, 2), a number that is equal for those between the same two points."""
    keys = edges.min(axis=1).astype(np.int64) << 32 | edges.max(axis=1)
    return np.unique(keys, return_inverse=True)[1]


def split_edges(points: Floats, edges: Ints, chosen: Flags, reach: float) -> tuple[Ints, Ints]:
    """Cut the chosen edges at T-junctions: wherever the end of one lies on another.

    It gives all the edges, running as before, and the row that each came from.
    """
    rows, ends = np.flatnonzero(chosen), np.unique(edges[chosen])
    if not len(rows):
        return edges, np.arange(len(edges))
    tree = BoxTree(np.repeat(points[ends, None], 2, axis=1))
    cut, at = tree.near(box_of(points[edges[rows]]), 2 * reach)
    cut, at = rows[cut], ends[at]
    apart = (edges[cut] != at[:, None]).all(axis=1)
    cut, at = cut[apart], at[apart]
    gaps, shares = least_lengths(*(points[edges[cut, end]] - points[at] for end in (0, 1)))
    on_edge = (gaps <= 2 * reach) & (shares > 0) & (shares < 1)
    parents = np.concatenate([np.arange(len(edges)), cut[on_edge]])
    order = np.lexsort((np.concatenate([np.zeros(len(edges)), shares[on_edge]]), parents))
    parents, tails = parents[order], np.concatenate([edges[:, 0], at[on_edge]])[order]
    is_last = np.append(parents[1:] != parents[:-1], True)
    heads = np.where(is_last, edges[parents, 1], np.roll(tails, -1))
    return np.column_stack([tails, heads]), parents


def _welded(points: Floats, edges: Ints, reach: float) -> tuple[Ints, Ints]:
    """The edges that keep a length once their ends are welded, and the row of each."""
    used, slots = np.unique(edges, return_inverse=True)
    edges = used[weld(points[used], reach)][slots].reshape(-1, 2)
    rows = np.flatnonzero(edges[:, 0] != edges[:, 1])
    return edges[rows], rows


def _sharing(numbers: Ints, only_pairs: bool = False) -> tuple[Ints, Ints]:
    """Links between rows with equal numbers: enough of them to connect all such rows."""
    order = np.argsort(numbers, kind="stable")
    links = np.flatnonzero(numbers[order[1:]] == numbers[order[:-1]])
    if only_pairs:
        links = links[np.bincount(numbers)[numbers[order[links]]] == 2]
    return order[links], order[links + 1]


def _is_lone(numbers: Ints) -> Flags:
    return np.asarray(np.bincount(numbers)[numbers] == 1)


class Boundary:
    """The edges of a mesh that only one face has, after welding and cutting at T-junctions."""

    def __init__(self, points: Floats, triangles: Ints, reach: float = 0.0) -> None:
        """`reach` widens the weld."""
        self._points = points
        self.edges: Ints = np.empty((0, 2), np.int64)
        """(k, 2) points, in the direction in which their faces run."""
        self.patches: Ints = np.empty(0, np.int64)
        """For each edge, a label of the faces that hang together with its own."""
        if not len(triangles) or is_seamless(points, np.full(len(triangles), 3), triangles.ravel()):
            return
        _, firsts, slots = np.unique(_hashes(points), return_index=True, return_inverse=True)
        triangles = firsts[slots][triangles]
        once = np.unique(_hashes(points)[triangles].sum(axis=1), return_index=True)[1]
        triangles = triangles[np.sort(once[has_three_corners(triangles[once])])]
        edges, faces = sides_of(triangles), np.arange(len(triangles)).repeat(3)
        links = [np.empty((2, 0), np.int64)]
        reach = max(reach, weld_reach(box_of(points)))
        for step in ("exact", "weld", "split"):
            if not len(edges):
                return
            if step == "weld":
                edges, rows = _welded(points, edges, reach)
                faces = faces[rows]
            elif step == "split":
                edges, rows = split_edges(points, edges, np.ones(len(edges), bool), reach)
                faces = faces[rows]
            numbers = edge_numbers(edges)
            links.append(faces[np.array(_sharing(numbers, only_pairs=True))])
            lone = _is_lone(numbers)
            edges, faces = edges[lone], faces[lone]
        self._triangles = triangles
        self._labels = components(len(triangles), *np.concatenate(links, axis=1))
        self.edges, self.patches = edges, self._labels[faces]

    @cached_property
    def holes(self) -> list["FlatHole"]:
        """One for each patch whose whole boundary lies in one plane, and that rises from it."""
        if not len(self.edges):
            return []
        found = []
        faces = dict(_rows_by_label(self._labels))
        for patch, rows in _rows_by_label(self.patches):
            if min(len(rows), len(faces[patch])) < _FEWEST_FACES:
                continue
            rim = self._points[self.edges[rows].ravel()]
            centre = rim.mean(axis=0)
            axes = np.linalg.eigh((rim - centre).T @ (rim - centre))[1].T
            size = float(lengths(rim - centre).max())
            uneven = np.abs((rim - centre) @ axes[0]).max() + WELD_SHARE * size
            heights = (self._points[self._triangles[faces[patch]].ravel()] - centre) @ axes[0]
            if -heights.min() > heights.max():
                axes[0], heights = -axes[0], -heights
            rises = heights.max() > _HOLE_DEPTH * max(uneven, -heights.min())
            if rises and uneven <= FLAT_HOLE_SHARE * size:
                found.append(FlatHole(self._points, self.edges[rows], axes))
        return found


def _rows_by_label(labels: Ints) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(labels, kind="stable")
    names, firsts = np.unique(labels[order], return_index=True)
    return zip(names.tolist(), np.split(order, firsts[1:]), strict=False)


class FlatHole:
    """A hole that one flat face would close, such as the missing base of a box."""

    def __init__(self, points: Floats, edges: Ints, axes: Floats) -> None:
        """The rows of `axes` are the normal that points into the surface, then two in the plane."""
        self._points, self.edges, self.axes = points, edges, axes

    @cached_property
    def cap(self) -> Ints:
        """The triangles that close it, wound like the faces around it."""
        loops = self._loops()
        if not loops:
            return np.empty((0, 3), np.int32)
        origin = self._points[self.edges[0, 0]]
        plan = (self._points - origin) @ self.axes[1:].T
        for index, loop in enumerate(loops):
            others = (each for each in loops if each is not loop)
            is_hole = sum(_surrounds(plan[each], plan[loop[0]]) for each in others) % 2 == 1
            if (_area(plan[loop], np.roll(plan[loop], -1, axis=0)) < 0) != is_hole:
                loops[index] = loop[::-1]
        ears = manifold3d.triangulate([plan[loop] for loop in loops], allow_convex=False)
        cap: Ints = np.concatenate(loops)[ears]
        return cap[:, ::-1] if _area(*plan[self.edges.T]) > 0 else cap

    def _loops(self) -> list[Ints]:
        """Its closed rings of points. Faces need not agree on which way an edge runs."""
        neighbours: dict[int, list[int]] = {}
        for tail, head in self.edges.tolist():
            neighbours.setdefault(tail, []).append(head)
            neighbours.setdefault(head, []).append(tail)
        loops = []
        for start in neighbours:
            path = [start]
            while neighbours[path[-1]]:
                path.append(neighbours[path[-1]].pop())
                neighbours[path[-1]].remove(path[-2])
            if len(path) > _FEWEST_FACES and path[-1] == start:
                loops.append(np.array(path[1:]))
        return loops


def _area(tails: Floats, heads: Floats) -> float:
    return float((tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]).sum()) / 2


def _surrounds(ring: Floats, point: Floats) -> bool:
    tails, heads = ring - point, np.roll(ring, -1, axis=0) - point
    turns = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    return bool(abs(np.arctan2(turns, (tails * heads).sum(axis=1)).sum()) > np.pi)


class Seams:
    """Which of several open meshes meet edge to edge. Meshes are known by their indices.

    Each question takes a *family* for each mesh: only those of one family meet, and none of -1.
    """

    def __init__(
        self, boundaries: Sequence[Boundary], ends: Sequence[Floats], reach: float
    ) -> None:
        """`ends` holds the posed ends (k, 2, 3) of each boundary's edges."""
        self.count = len(boundaries)
        points = np.concatenate(ends).reshape(-1, 3)
        meshes = np.arange(self.count).repeat([len(each) for each in ends])
        labels = meshes << 32 | np.concatenate([each.patches for each in boundaries])
        names, patches = np.unique(labels, return_inverse=True)
        self._mesh_of, self._is_closed = names >> 32, np.zeros(len(names), bool)
        edges, rows = _welded(points, np.arange(len(points)).reshape(-1, 2), reach)
        cut, parents = split_edges(points, edges, np.ones(len(edges), bool), reach)
        # Whole edges are matched first, which keeps apart two solids whose edges overlap.
        self._matchings = [(edge_numbers(edges), patches[rows])]
        if len(cut) > len(edges):
            self._matchings.append((edge_numbers(cut), patches[rows][parents]))

    def close(self, families: Ints) -> Ints:
        """Links (2, n) among meshes that leave each other no open edge. Those edges are used up."""
        links = [np.empty((2, 0), np.int64)]
        for matching in self._matchings:
            numbers, patches = self._among(*matching, families)
            while (lone := _is_lone(numbers)).any():
                kept = ~np.isin(patches, patches[lone])
                numbers, patches = numbers[kept], patches[kept]
            self._is_closed[patches] = True
            links.append(self._mesh_of[patches[np.array(_sharing(numbers))]])
        return np.concatenate(links, axis=1)

    def meet(self, families: Ints) -> Ints:
        """Links (2, n) among meshes that share any edge which is not used up."""
        numbers, patches = self._among(*self._matchings[-1], families)
        return np.asarray(self._mesh_of[patches[np.array(_sharing(numbers))]])

    def sets(self, links: Sequence[Ints]) -> list[list[int]]:
        """The sets of two or more meshes that the links connect."""
        labels = components(self.count, *np.concatenate([np.empty((2, 0), np.int64), *links], 1))
        linked = np.flatnonzero(~_is_lone(labels))
        return [linked[rows].tolist() for _, rows in _rows_by_label(labels[linked])]

    def _among(self, numbers: Ints, patches: Ints, families: Ints) -> tuple[Ints, Ints]:
        family = families[self._mesh_of[patches]]
        kept = (family >= 0) & ~self._is_closed[patches]
        return np.unique(numbers[kept] << 32 | family[kept], return_inverse=True)[1], patches[kept]
