"""One level of subdivision: the finer mesh, its control points, and their limit positions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints

LinearMap: TypeAlias = Callable[[Floats], Floats]
"""From (n, k) values at vertices to (m, k) others."""

_SMOOTH_TRIANGLE_WEIGHT = 0.47
_MOST_SETTLING_LEVELS = 10
"""By then every finite sharpness has decayed, and the end of a crease has all but stopped."""


class Stencils(NamedTuple):
    """A linear map with `size` rows, as the row, column and weight of each of its terms."""

    rows: Ints
    columns: Ints
    weights: Floats
    size: int

    @staticmethod
    def of(size: int, *terms: tuple[Ints, Ints, Floats]) -> Stencils:
        rows, columns, weights = map(np.concatenate, zip(*terms, strict=True))
        return Stencils(rows, columns, weights, size)

    def __call__(self, values: Floats) -> Floats:
        found = np.empty((self.size, values.shape[1]))
        for number, column in enumerate(np.ascontiguousarray(values.T, np.float64)):
            terms = column.take(self.columns)
            terms *= self.weights
            found[:, number] = np.bincount(self.rows, terms, self.size)
        return found


@dataclass(frozen=True, eq=False)
class ControlMesh:
    """Faces and their sharpness, without points. Boundary edges are infinitely sharp."""

    counts: Ints
    indices: Ints
    """The vertex at each face corner."""
    edges: Ints
    """The edge that leaves each face corner."""
    ends: Ints
    """(edges, 2)"""
    edge_sharpness: Floats
    vertex_sharpness: Floats
    loop: bool = False
    """Loop's rules apply, and not Catmull and Clark's."""
    smooth_triangles: bool = False
    linear: bool = False
    """All of it is infinitely sharp, and so is all that refinement adds."""

    @property
    def rules(self) -> tuple[bool, bool, bool]:
        return self.loop, self.smooth_triangles, self.linear

    @cached_property
    def starts(self) -> Ints:
        """Each face's first corner."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def faces(self) -> Ints:
        """Each corner's face."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def following(self) -> Ints:
        """The next corner of the same face."""
        return next_corners(self.counts)

    @cached_property
    def preceding(self) -> Ints:
        preceding = np.empty_like(self.following)
        preceding[self.following] = np.arange(len(preceding))
        return preceding

    @cached_property
    def halves(self) -> tuple[Ints, Ints]:
        """The nearer half of the edge that leaves each corner, and of the one that arrives.

        Edge e has the halves 2e and 2e + 1, in the order of its ends.
        """
        sides = self.edges, self.edges[self.preceding]
        leaving, arriving = (
            2 * edges + (self.ends[:, 0][edges] != self.indices) for edges in sides
        )
        return leaving, arriving

    @cached_property
    def parents(self) -> Ints:
        """For each face of `refined`, the face that it is part of. Face c lies at corner c."""
        return np.append(self.faces, np.arange(len(self.counts))) if self.loop else self.faces

    def vertices_of(self, faces: Flags) -> Flags:
        found = np.zeros(len(self.vertex_sharpness), bool)
        found[self.indices[faces[self.faces]]] = True
        return found

    def faces_at(self, vertices: Flags) -> Flags:
        found = np.zeros(len(self.counts), bool)
        found[self.faces[vertices[self.indices]]] = True
        return found

    def around(self, faces: Flags) -> Flags:
        """These faces and all that touch them, which together decide their limit surface."""
        return self.faces_at(self.vertices_of(faces))

    def at_vertices(self, of_edges: Flags | Floats) -> Floats:
        """The sum over each vertex's edges."""
        if not of_edges.any():  # As for sharpness, on most levels.
            return np.zeros(len(self.vertex_sharpness))
        sums = np.bincount(self.ends.ravel(), of_edges.repeat(2), len(self.vertex_sharpness))
        return sums.astype(np.float64, copy=False)

    @cached_property
    def valences(self) -> Floats:
        return np.maximum(np.bincount(self.ends.ravel(), None, len(self.vertex_sharpness)), 1.0)

    def restricted(self, faces: Flags) -> tuple[ControlMesh, Ints]:
        """Just these faces, and the vertices kept. Those on the cut refine to nonsense."""
        if faces.all():
            return self, np.arange(len(self.vertex_sharpness))
        corners, vertices = faces[self.faces], self.vertices_of(faces)
        edges = np.zeros(len(self.ends), bool)
        edges[self.edges[corners]] = True
        numbers = np.cumsum(vertices) - 1
        mesh = ControlMesh(
            self.counts[faces],
            numbers[self.indices[corners]],
            (np.cumsum(edges) - 1)[self.edges[corners]],
            numbers[self.ends.compress(edges, axis=0)],
            self.edge_sharpness[edges],
            self.vertex_sharpness[vertices],
            *self.rules,
        )
        return mesh, np.flatnonzero(vertices)

    def refined(self) -> ControlMesh:
        """Its vertices are this mesh's, then one for each edge, then one for each face."""
        vertex_count, edge_count = len(self.vertex_sharpness), len(self.ends)
        own, preceding = np.arange(len(self.indices)), self.preceding
        ahead, behind = vertex_count + self.edges, vertex_count + self.edges[preceding]
        first, last = self.halves
        inner = 2 * edge_count + own
        if self.loop:
            across, size, added = behind, 3, edge_count
            indices = np.append(np.column_stack((self.indices, ahead, behind)), ahead)
            edges = np.append(np.column_stack((first, inner, last)), inner[self.following])
        else:
            across = vertex_count + edge_count + self.faces
            size, added = 4, edge_count + len(self.counts)
            indices = np.column_stack((self.indices, ahead, across, behind)).ravel()
            edges = np.column_stack((first, inner, inner[preceding], last)).ravel()
        halves = np.column_stack((self.ends.ravel(), vertex_count + np.arange(2 * edge_count) // 2))
        fresh = np.inf if self.linear else 0.0
        return ControlMesh(
            np.full(len(self.parents), size),
            indices,
            edges,
            np.vstack((halves, np.column_stack((ahead, across)))),
            np.append(_decayed(self.edge_sharpness).repeat(2), np.full(len(own), fresh)),
            np.append(_decayed(self.vertex_sharpness), np.full(added, fresh)),
            self.loop,
            linear=self.linear,
        )

    def refinement(self) -> LinearMap:
        """To the control values of `refined`."""
        centring, masks = self._centring, self._masks()
        return lambda values: masks(centring(values))

    def projection(self, wanted: Flags, levels: int = _MOST_SETTLING_LEVELS) -> LinearMap:
        """To the wanted vertices' limit values. The mesh must be the result of a refinement."""
        unsettled = wanted & self.unsettled & (levels > 0)
        centring, masks = self._centring, self._limit_masks()
        if not unsettled.any():
            return lambda values: masks(centring(values))
        near, kept = self.restricted(self.faces_at(unsettled))
        finer, places = near.refined(), np.flatnonzero(unsettled[kept])
        followed = np.zeros(len(finer.vertex_sharpness), bool)
        followed[places] = True
        refine, project = near.refinement(), finer.projection(followed, levels - 1)

        def settled(values: Floats) -> Floats:
            found = masks(centring(values))
            found[unsettled] = project(refine(values[kept]))[places]
            return found

        return settled

    @cached_property
    def unsettled(self) -> Flags:
        """Vertices that no limit mask fits: those whose rule will change, and ends of creases."""
        infinite = self.at_vertices(self.edge_sharpness == np.inf)
        fading = (self.at_vertices(self.edge_sharpness > 0) > infinite) | (infinite == 1)
        is_pinned = (self.vertex_sharpness == np.inf) | (infinite > 2)
        return np.asarray((fading | (self.vertex_sharpness > 0)) & ~is_pinned)

    @cached_property
    def _centring(self) -> LinearMap:
        """Appends each face's mean to the values, since all masks are simplest in those terms."""
        means = Stencils(self.faces, self.indices, (1 / self.counts)[self.faces], len(self.counts))
        return lambda values: np.concatenate((values, means(values)))

    def _masks(self) -> Stencils:
        count, valences = len(self.vertex_sharpness), self.valences
        smoothness = 1 - self.edge_sharpness.clip(max=1)
        of_face = np.full(len(self.ends), 3 / 8 if self.loop else 1 / 4)
        if self.smooth_triangles and not self.loop:
            triangles = np.bincount(self.edges, self.counts[self.faces] == 3, len(self.ends))
            of_face += triangles.clip(max=2) / 2 * (_SMOOTH_TRIANGLE_WEIGHT - 1 / 4)
        of_face *= smoothness
        terms = [
            (count + np.arange(self.ends.size) // 2, self.ends.ravel(), (0.5 - of_face).repeat(2)),
            (count + self.edges, count + self.faces, of_face[self.edges]),
        ]
        faces = np.arange(0 if self.loop else len(self.counts))
        terms.append((count + len(self.ends) + faces, count + faces, np.ones(len(faces))))
        # Where sharpness runs out, the vertex blends its rule with that of the next level.
        edge, vertex = self.edge_sharpness, self.vertex_sharpness
        last_edge, last_vertex = (np.where(each <= 1, each, 0) for each in (edge, vertex))
        ending = self.at_vertices(last_edge > 0) + (last_vertex > 0)
        share = (self.at_vertices(last_edge) + last_vertex) / ending.clip(min=1)
        rules = [(edge > 1, vertex > 1, 1 - share)]
        rules += [(edge > 0, vertex > 0, share)] if ending.any() else []
        smooth = (_loop_weight(valences), 0 * valences) if self.loop else (valences**-2,) * 2
        terms += self._vertex_terms(rules, *smooth, 1 / 8)
        return Stencils.of(count + len(self.ends) + len(faces), *terms)

    def _limit_masks(self) -> Stencils:
        n = self.valences
        if self.loop:
            smooth = 1 / (n + 3 / (8 * _loop_weight(n))), 0 * n
        else:
            smooth = 2 / (n * (n + 5)), 4 / (n * (n + 5))
        rule = self.edge_sharpness > 0, self.vertex_sharpness > 0, np.ones(len(n))
        return Stencils.of(len(n), *self._vertex_terms([rule], *smooth, 1 / 6))

    def _vertex_terms(
        self,
        rules: list[tuple[Flags, Flags, Floats]],
        of_neighbour: Floats,
        of_face: Floats,
        along_crease: float,
    ) -> list[tuple[Ints, Ints, Floats]]:
        """Each rule gives the sharp edges, the sharp vertices, and its share at each vertex."""
        count, hubs = len(self.vertex_sharpness), self.ends.ravel()
        smooth, whole, spokes = np.zeros(count), np.zeros(count), np.zeros(len(hubs))
        for sharp_edges, sharp_vertices, share in rules:
            creases, free = self.at_vertices(sharp_edges), share * ~sharp_vertices
            smooth += free * (creases < 2)
            if sharp_edges.any():
                spokes += (free * (creases == 2) * along_crease)[hubs] * sharp_edges.repeat(2)
            whole += share
        spokes += (smooth * of_neighbour)[hubs]
        centres = (smooth * of_face)[self.indices]
        rest = whole - np.bincount(hubs, spokes, count) - np.bincount(self.indices, centres, count)
        own = np.arange(count)
        return [
            (own, own, rest),
            (hubs, np.column_stack((hubs[1::2], hubs[::2])).ravel(), spokes),
            (self.indices, count + self.faces, centres),
        ]


def next_corners(counts: Ints) -> Ints:
    """For each face corner, the next one of the same face."""
    stops = np.cumsum(counts)
    following = np.arange(1, counts.sum() + 1)
    following[stops - 1] = stops - counts
    return following


def disjoint_union(meshes: Sequence[ControlMesh]) -> ControlMesh:
    """Meshes of one scheme as one, in order."""
    if len(meshes) == 1:
        return meshes[0]
    vertices = np.cumsum([0, *(len(mesh.vertex_sharpness) for mesh in meshes)])
    edges = np.cumsum([0, *(len(mesh.ends) for mesh in meshes)])
    return ControlMesh(
        np.concatenate([mesh.counts for mesh in meshes]),
        np.concatenate([mesh.indices + vertices[n] for n, mesh in enumerate(meshes)]),
        np.concatenate([mesh.edges + edges[n] for n, mesh in enumerate(meshes)]),
        np.concatenate([mesh.ends + vertices[n] for n, mesh in enumerate(meshes)]),
        np.concatenate([mesh.edge_sharpness for mesh in meshes]),
        np.concatenate([mesh.vertex_sharpness for mesh in meshes]),
        *meshes[0].rules,
    )


def _decayed(sharpness: Floats) -> Floats:
    return (sharpness - 1).clip(min=0)


def _loop_weight(valences: Floats) -> Floats:
    return np.asarray((5 / 8 - (3 / 8 + np.cos(2 * np.pi / valences) / 4) ** 2) / valences)
