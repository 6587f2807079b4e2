"""From authored faces, creases and boundary rules to the mesh that is refined."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, crosses, gather, lengths
from sceneproof.geometry.subdivision.refinement import ControlMesh, next_corners
from sceneproof.geometry.tolerances import FLOAT32_SHARE, TINY
from sceneproof.geometry.topology import components

SCHEMES = ("catmullClark", "loop", "bilinear")
BOUNDARY_RULES = ("edgeAndCorner", "edgeOnly", "none")
TRIANGLE_RULES = ("catmullClark", "smooth")
INFINITELY_SHARP = 10.0


@dataclass(frozen=True)
class Tags:
    """What decides a limit surface besides faces and points, in USD's words."""

    scheme: str = SCHEMES[0]
    boundary: str = BOUNDARY_RULES[0]
    triangles: str = TRIANGLE_RULES[0]
    creases: tuple[tuple[int, int, float], ...] = ()
    """The two ends of an edge, and its sharpness."""
    corners: tuple[tuple[int, float], ...] = ()
    holes: tuple[int, ...] = ()


class Cage:
    """A control mesh, and which of its faces have a limit surface."""

    def __init__(self, counts: Ints, indices: Ints, tags: Tags) -> None:
        """Every vertex is used, and every face has three corners or more."""
        self.tags, self._counts, self._indices = tags, counts, indices

    @cached_property
    def mesh(self) -> ControlMesh:
        mesh = _with_sharp_borders(self._creased)
        if self.tags.scheme == "bilinear":
            return _linear(mesh)
        if self.tags.boundary != "edgeAndCorner":
            return mesh
        return _pinned(mesh, np.bincount(mesh.indices) == 1)

    @cached_property
    def drawn(self) -> Flags:
        drawn = np.ones(len(self._counts), bool)
        drawn[list(self.tags.holes)] = False
        if self.tags.boundary == "none" and self.tags.scheme != "bilinear":
            mesh = self._creased
            loose = (np.bincount(mesh.edges) == 1) & (mesh.edge_sharpness < np.inf)
            drawn &= ~mesh.faces_at(mesh.at_vertices(loose) > 0)
        return drawn

    def is_its_own_limit(self, points: Floats | None) -> bool:
        """Whether the limit surface is the polygons: at these points, or with None at any."""
        counts, indices, tags = self._counts, self._indices, self.tags
        if tags.scheme != "bilinear":
            # Without creases, only faces that share no edge can be sharp all round.
            if not (tags.creases or len(indices) == indices.max() + 1):
                return False
            mesh = self.mesh
            is_pinned = (mesh.vertex_sharpness == np.inf) | (mesh.valences > 2)
            is_sharp = (mesh.edge_sharpness == np.inf).all() and is_pinned.all()
            if not is_sharp or self.drawn.sum() + len(tags.holes) < len(counts):
                return False
        if (counts == 3).all():
            return True
        if points is None:
            return False
        warps = face_planes(points[indices], counts)[2]
        return bool(warps.max() <= FLOAT32_SHARE * np.abs(points).max())

    def varying(self) -> ControlMesh:
        """The mesh that interpolates a value at each vertex linearly."""
        return _linear(self.mesh)

    def face_varying(self, indices: Ints, linear: str) -> ControlMesh:
        """The mesh of a primvar with these value indices.

        `linear` is USD's faceVaryingLinearInterpolation.
        """
        whole = self.mesh
        keys, at_corners = np.unique(whole.indices << 32 | indices, return_inverse=True)
        vertices = keys >> 32
        edges, ends = _edges(whole.counts, at_corners)
        sharpness = np.empty(len(ends))
        sharpness[edges] = whole.edge_sharpness[whole.edges]
        mesh = replace(whole, indices=at_corners, edges=edges, ends=ends, edge_sharpness=sharpness)
        mesh = replace(mesh, vertex_sharpness=whole.vertex_sharpness[vertices])
        if linear == "all":
            return _linear(mesh)
        is_seam = np.bincount(edges) == 1
        on_seam, is_corner = mesh.at_vertices(is_seam) > 0, np.bincount(at_corners) == 1
        sides = np.bincount(vertices)[vertices]

        def on_any_side(values: Flags) -> Flags:
            return np.asarray(np.bincount(vertices, values)[vertices] > 0)

        meets_crease = on_any_side(mesh.at_vertices((sharpness == np.inf) & ~is_seam) > 0)
        junctions = is_corner | (sides > 2) | ((sides == 2) & meets_crease)
        is_dart = (sides == 1) & (mesh.valences > whole.valences[vertices])
        pinned = {
            "none": np.zeros(len(keys), bool),
            "cornersOnly": is_corner,
            "cornersPlus2": junctions | is_dart | on_any_side(is_corner),
            "boundaries": on_seam,
        }.get(linear, junctions)
        return _pinned(_with_sharp_borders(mesh), pinned)

    @cached_property
    def _creased(self) -> ControlMesh:
        """With the authored sharpness alone. A crease along no edge has no effect."""
        counts, indices = self._counts.astype(np.int64), self._indices.astype(np.int64)
        tags, (edges, ends) = self.tags, _edges(counts, indices)
        of_edges, of_vertices = np.zeros(len(ends)), np.zeros(indices.max() + 1)
        if tags.creases:
            table, keys = np.array(tags.creases), ends[:, 0] << 32 | ends[:, 1]
            low, high = np.sort(table[:, :2].astype(np.int64)).T
            places = np.searchsorted(keys, low << 32 | high).clip(max=len(keys) - 1)
            found = keys[places] == low << 32 | high
            of_edges[places[found]] = table[found, 2]
        for vertex, sharpness in tags.corners:
            of_vertices[vertex] = sharpness
        for each in (of_edges, of_vertices):
            each[each < 0], each[each >= INFINITELY_SHARP] = 0, np.inf
        rules = tags.scheme == "loop", tags.triangles == "smooth"
        return ControlMesh(counts, indices, edges, ends, of_edges, of_vertices, *rules)


def face_planes(corners: Floats, counts: Ints) -> tuple[Floats, Floats, Floats]:
    """Each face's unit normal and area, and how far its corners lie from its plane at most."""
    starts = np.cumsum(counts) - counts
    spokes = corners - (np.add.reduceat(corners, starts) / counts[:, None]).repeat(counts, axis=0)
    doubled = np.add.reduceat(crosses(spokes, gather(spokes, next_corners(counts))), starts)
    sizes = lengths(doubled)
    normals = doubled / np.maximum(sizes, TINY)[:, None]
    heights = np.abs(np.einsum("ij,ij->i", spokes, normals.repeat(counts, axis=0)))
    return normals, sizes / 2, np.maximum.reduceat(heights, starts)


def fans(mesh: ControlMesh, joining: Flags) -> Ints:
    """A label for each corner, shared around a vertex across these edges of two faces each."""
    corners = np.flatnonzero(joining[mesh.edges])
    others = np.empty(len(mesh.ends), np.int64)
    others[mesh.edges[corners]] = corners
    twins = others[mesh.edges[corners]]
    one, other = corners[twins != corners], twins[twins != corners]
    ahead = mesh.following[np.append(other, one)]
    return components(len(mesh.indices), np.append(one, other), ahead)


def _edges(counts: Ints, indices: Ints) -> tuple[Ints, Ints]:
    """The edge that leaves each corner, and the ends of the edges in ascending order."""
    heads = indices[next_corners(counts)]
    keys = np.minimum(indices, heads) << 32 | np.maximum(indices, heads)
    keys, edges = np.unique(keys, return_inverse=True)
    return edges, np.column_stack((keys >> 32, keys & 0xFFFFFFFF))


def _with_sharp_borders(mesh: ControlMesh) -> ControlMesh:
    """Boundary edges and all that is not manifold become infinitely sharp."""
    uses = np.bincount(mesh.edges)
    forwards = np.bincount(mesh.edges, mesh.indices < mesh.indices[mesh.following])
    # Two corners have this sum and spread of faces only if they are of one face.
    total, squares = (np.bincount(mesh.edges, mesh.faces**power) for power in (1, 2))
    is_manifold = (uses == 2) & (forwards == 1) & (total**2 != 2 * squares)
    is_boundary = (uses == 1) & (mesh.ends[:, 0] != mesh.ends[:, 1])
    tangled = mesh.at_vertices(~(is_manifold | is_boundary))
    is_first = fans(mesh, is_manifold) == np.arange(len(mesh.indices))
    is_tangled = (tangled > 0) | (np.bincount(mesh.indices, is_first) > 1)
    # The line along which a fin stands on a surface is a crease, not a row of corners.
    has_fin = np.bincount(mesh.indices) > mesh.valences
    is_tangled &= ~((tangled == 2) & (mesh.at_vertices(is_boundary) == 0) & has_fin)
    sharpness = np.where(is_manifold, mesh.edge_sharpness, np.inf)
    return _pinned(replace(mesh, edge_sharpness=sharpness), is_tangled)


def _pinned(mesh: ControlMesh, vertices: Flags) -> ControlMesh:
    return replace(mesh, vertex_sharpness=np.where(vertices, np.inf, mesh.vertex_sharpness))


def _linear(mesh: ControlMesh) -> ControlMesh:
    """Where all is sharp, the smooth rules reproduce linear interpolation."""
    sharp = replace(mesh, edge_sharpness=np.full(len(mesh.ends), np.inf), linear=True)
    return _pinned(sharp, np.ones(len(mesh.vertex_sharpness), bool))
