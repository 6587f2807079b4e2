"""How far the limit surface over a face departs from flat, as its next level shows it."""

from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, crosses, gather, lengths
from sceneproof.geometry.subdivision.cages import face_planes
from sceneproof.geometry.subdivision.refinement import ControlMesh, next_corners
from sceneproof.geometry.tolerances import TINY

MOST_LEVELS = 20
_BENT_SHARE = 1 / 8
"""A face whose edges swerve by this share of its width cannot leave that to its neighbours."""


class Patches:
    """Some faces of a mesh, refined once together with the faces around them."""

    def __init__(self, mesh: ControlMesh, points: Floats, active: Flags) -> None:
        self.kept = mesh.around(active)
        self.mesh, self.vertices = mesh.restricted(self.kept)
        self.active: Flags = active[self.kept]
        self.finer, self.control = (
            self.mesh.refined(),
            self.mesh.refinement()(gather(points, self.vertices)),
        )
        self.on_surface = self.finer.vertices_of(self.active[self.mesh.parents])
        """The vertices of `finer` for which `limit` holds."""
        self.limit: Floats = self.finer.projection(self.on_surface)(self.control)
        self.corners = np.flatnonzero(self.active[self.mesh.faces])
        """Those of the active faces."""
        self._counts = self.mesh.counts[self.active]
        self._starts = np.cumsum(self._counts) - self._counts
        self._tails = gather(self.limit, self.mesh.indices[self.corners])
        self._heads = gather(self.limit, self.mesh.indices[self.mesh.following[self.corners]])
        self._means = np.add.reduceat(self._tails, self._starts) / self._counts[:, None]

    def per_face(self, at_corners: Floats) -> Floats:
        """The greatest over each active face's corners."""
        return np.maximum.reduceat(at_corners, self._starts)

    @cached_property
    def _edge_offsets(self) -> list[Floats]:
        """At each corner, of control and limit points from the chord of the edge that leaves it.

        A cubic's Bézier points are blends of these, so it strays no further from its chord.
        """
        mesh, corners, middle = self.mesh, self.corners, (self._tails + self._heads) / 2
        halfway = len(mesh.vertex_sharpness) + mesh.edges[corners]
        return [
            gather(self.control, mesh.indices[corners]) - self._tails,
            gather(self.control, mesh.indices[mesh.following[corners]]) - self._heads,
            gather(self.control, halfway) - middle,
            gather(self.limit, halfway) - middle,
        ]

    @cached_property
    def _centre_offsets(self) -> list[Floats]:
        """The same for each face's centre, from the mean of its corners."""
        if self.mesh.loop:
            return []
        first = len(self.mesh.vertex_sharpness) + len(self.mesh.ends)
        centres = first + np.flatnonzero(self.active)
        return [gather(each, centres) - self._means for each in (self.control, self.limit)]

    def boxes(self) -> Floats:
        """(active faces, 2, 3) boxes that hold their patches."""
        reach = self.per_face(np.abs(self._edge_offsets).max(axis=0))
        reach = np.abs([reach, *self._centre_offsets]).max(axis=0)
        # What the next level's own points leave uncertain is a quarter of what this level's do.
        middles = (self._tails + self._heads) / 2
        offsets = self._edge_offsets
        points = np.array((self._tails + offsets[0], *(middles + each for each in offsets[2:])))
        low = -self.per_face(-np.minimum(points.min(axis=0), self._tails))
        high = self.per_face(np.maximum(points.max(axis=0), self._tails))
        for centres in (self._means + each for each in self._centre_offsets):
            low, high = np.minimum(low, centres), np.maximum(high, centres)
        return np.stack((low - reach / 4, high + reach / 4), axis=1)

    def errors(self, drawn: Flags) -> Floats:
        """How far each active face's patch may lie from the triangles over its limit corners.

        Sliding within the surface is no error. `drawn` is false for the holes in `mesh`.
        """
        mesh, counts, edges = self.mesh, self._counts, self.mesh.edges[self.corners]
        normals, areas, warps = face_planes(self._tails, counts)
        facing, chords = normals.repeat(counts, axis=0), self._heads - self._tails
        spans = lengths(chords)
        along = chords / np.maximum(spans, TINY)[:, None]
        heights, swerves = np.zeros((2, len(chords)))
        for offsets in self._edge_offsets:
            heights = np.maximum(heights, np.abs(_dots(offsets, facing)))
            # Sliding along the chord counts only for what could pass its ends.
            slide = np.minimum(np.abs(_dots(offsets, along)), spans / 2)
            squares = _dots(offsets, offsets) - slide**2
            swerves = np.maximum(swerves, np.sqrt(squares.clip(min=0)))
        is_bent = self.per_face(swerves) * self.per_face(spans) >= _BENT_SHARE * areas
        is_outline = np.bincount(mesh.edges, drawn[mesh.faces])[edges] != 2
        matters = is_bent.repeat(counts) | is_outline | (mesh.edge_sharpness[edges] > 0)
        errors = self.per_face(np.where(matters, swerves, heights))
        for offsets in self._centre_offsets:
            errors = np.maximum(errors, np.abs(_dots(offsets, normals)))
        # A quad's triangles are `warps` from its bilinear patch, and up to twice that if it is no
        # parallelogram. The patch of a concave one folds over, and spills past its outline.
        ahead = gather(chords, next_corners(counts))
        turns = -self.per_face(-_dots(crosses(chords, ahead), facing))
        skew = np.where(counts > 3, 1 - turns / np.maximum(areas, TINY), 0)
        spill = (skew - 1).clip(0, 1) * self.per_face(spans) / 4
        return np.asarray(errors + warps * (1 + skew.clip(0, 1)) + spill)


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", a, b))
