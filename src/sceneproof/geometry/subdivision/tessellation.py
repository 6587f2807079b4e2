"""Watertight triangles on a limit surface, refined only where it bends."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, gather, lengths
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.subdivision.cages import Cage, face_planes, fans
from sceneproof.geometry.subdivision.patches import MOST_LEVELS, Patches
from sceneproof.geometry.subdivision.refinement import ControlMesh, LinearMap, Stencils
from sceneproof.geometry.tolerances import TINY
from sceneproof.geometry.topology import triangulate

MOST_FACES = 250_000
"""Refinement adds no more faces than this to a cage."""
_REGULAR_DECAY, _IRREGULAR_DECAY = 4.0, 2.0
"""By how much a level divides a face's error."""


class _Level(NamedTuple):
    kept: Flags
    """The faces that are refined."""
    sampled: Ints
    """Corners of the result."""
    first_name: int
    """Vertex n of the result has this name plus n, unless it is older than the level."""
    first_new: int


class Tessellation:
    """Triangles over *samples*: limit positions of face corners, at whichever level.

    A face beside a finer one is a fan about a hub, so that they share their edge point for point.
    The same triangles serve other poses of the cage, and its primvars.
    """

    def __init__(
        self, cage: Cage, points: Floats, error: float, elsewhen: Floats | None = None
    ) -> None:
        """`elsewhen` holds each face's greatest `face_errors` in the other poses to be served."""
        self._cage, self._sample_count = cage, 0
        self.error = 0.0
        """How far the triangles may lie from the surface. Only a cap can exceed what was asked."""
        self._levels: list[_Level] = []
        self._triangles: list[Ints] = []
        """Rows of three samples and a face of the cage. Hub n is written -1 - n."""
        self._spokes: list[Ints] = []
        """Rows of a hub and one of the samples whose mean it is."""
        names, places = self._refine(points - points[0], error, elsewhen)
        self._names, firsts, of_samples = np.unique(names, return_index=True, return_inverse=True)
        self._hubs, self._around_hubs = np.concatenate(self._spokes).T
        self._hub_count = int(self._hubs.max(initial=-1)) + 1
        rows = np.concatenate(self._triangles)
        self._triangles, self._spokes = [], []
        self.faces: Ints = rows[:, 3].astype(np.int32)
        """Each triangle's face of the cage."""
        samples = np.where(rows[:, :3] < 0, len(names) - 1 - rows[:, :3], rows[:, :3])
        self.samples: Ints = samples.astype(np.int32)
        """(m, 3): the sample or hub at each triangle corner."""
        self._points = np.append(of_samples, len(firsts) + np.arange(self._hub_count))
        placed = self._with_hubs(places[firsts], self._points)
        self.mesh = TriMesh(placed + points[0], self._points[samples])

    @cached_property
    def coordinates(self) -> Floats:
        """(3, n): the points of `mesh`, laid out so that their extremes are quick to find."""
        return np.ascontiguousarray(self.mesh.points.T)

    def at_points(self, values: Floats, mesh: ControlMesh) -> Floats:
        """Values at the vertices of the cage's mesh, or of its `varying`, at each point."""
        return self._to_points(mesh)(values)

    @cached_property
    def posed(self) -> LinearMap:
        """From the cage's points in another pose to those of `mesh`."""
        return self._to_points(self._cage.mesh)

    def at_samples(self, values: Floats, mesh: ControlMesh) -> Floats:
        """The values of a face-varying mesh, for `samples` to index."""
        return self._sampled(mesh, values, _limits)

    def normals(self, points: Floats) -> Floats:
        """Unit normals for `samples` to index, which differ across a crease."""
        found = self._sampled(self._cage.mesh, points, _normals)
        return np.asarray(found / np.maximum(lengths(found), TINY)[:, None])

    def _refine(self, points: Floats, error: float, elsewhen: Floats | None) -> tuple[Ints, Floats]:
        """Returns a name for each sample, shared by those at one vertex, and its position."""
        mesh, active, drawn = self._cage.mesh, self._cage.drawn, self._cage.drawn
        origins, names = np.arange(len(active)), np.arange(len(points))
        expected = np.zeros(len(active)) if elsewhen is None else elsewhen
        named, room, hubs, size = len(names), MOST_FACES, 0, 3 if mesh.loop else 4
        # Rows of a fan triangle, then the corner whose edge is its outer side.
        blades = np.empty((0, 5), np.int64)
        found: list[tuple[Ints, Floats]] = []
        while active.any():
            patches = Patches(mesh, points, active)
            kept, coarse, finer = patches.kept, patches.mesh, patches.finer
            blades[:, 4] = (np.cumsum(kept[mesh.faces]) - 1)[blades[:, 4]]
            active, drawn = active[kept], drawn[kept]
            origins, expected = origins[kept], expected[kept]
            errors = np.zeros(len(active))
            errors[active] = np.maximum(patches.errors(drawn), expected[active])
            split = active & ((errors > error) | (coarse.counts > 4))
            split = _affordable(split, errors, room if len(found) < MOST_LEVELS else 0)
            room -= 3 * int(split.sum())
            self.error = max(self.error, float(errors[~split].max(initial=0)))

            is_cut = np.zeros(len(coarse.ends), bool)
            is_cut[coarse.edges[split[coarse.faces]]] = True
            leaves = active & ~split
            corners = np.flatnonzero(leaves[coarse.faces])
            samples = np.zeros(len(coarse.faces), np.int64)
            samples[corners] = self._sample_count + np.arange(len(corners))
            fanned = leaves & (np.bincount(coarse.faces, is_cut[coarse.edges]) > 0)
            self._add_polygons(patches, leaves & ~fanned, samples, origins)
            rim = np.flatnonzero(fanned[coarse.faces])
            hub = hubs + (np.cumsum(fanned) - 1)[coarse.faces[rim]]
            hubs += int(fanned.sum())
            self._spokes.append(np.column_stack((hub, samples[rim])))
            fresh = -1 - hub, samples[rim], samples[coarse.following[rim]]
            blades = np.vstack((blades, np.column_stack((*fresh, origins[coarse.faces[rim]], rim))))

            halved = is_cut[coarse.edges[blades[:, 4]]]
            self._triangles.append(blades[~halved, :4])
            first, second, sides = blades[halved], blades[halved], blades[halved, 4]
            first[:, 2] = second[:, 1] = self._sample_count + len(corners) + np.arange(len(sides))
            first[:, 4], second[:, 4] = size * sides, size * coarse.following[sides] + size - 1
            blades = np.vstack((first, second))

            sampled = np.append(size * corners, size * sides + 1)
            older = len(patches.vertices)
            self._levels.append(_Level(kept, sampled, named - older, older))
            self._sample_count += len(sampled)
            added = len(patches.control) - older
            names = np.append(names[patches.vertices], named + np.arange(added))
            named += added
            vertices = finer.indices[sampled]
            found.append((names[vertices], gather(patches.limit, vertices)))
            mesh, points, parents = finer, patches.control, coarse.parents
            active, drawn = split[parents], drawn[parents]
            origins, expected = origins[parents], expected[parents]
            if elsewhen is not None:
                is_irregular = mesh.faces_at(
                    mesh.unsettled | (mesh.valences > (6 if mesh.loop else 4))
                )
                expected = expected / np.where(is_irregular, _IRREGULAR_DECAY, _REGULAR_DECAY)
        return np.concatenate([each for each, _ in found]), np.vstack([each for _, each in found])

    def _add_polygons(self, patches: Patches, faces: Flags, samples: Ints, origins: Ints) -> None:
        mesh = patches.mesh
        corners = np.flatnonzero(faces[mesh.faces])
        places = gather(patches.limit, mesh.indices[corners])
        triangles, owners = triangulate(places, mesh.counts[faces], np.arange(len(corners)))
        rows = samples[corners[triangles]], origins[faces][owners]
        self._triangles.append(np.column_stack(rows))

    def _refinements(
        self, mesh: ControlMesh
    ) -> Iterator[tuple[_Level, Ints, LinearMap, ControlMesh]]:
        """Each level as it was made: the vertices kept, the map of their values, and the result."""
        for level in self._levels:
            coarse, vertices = mesh.restricted(level.kept)
            mesh = coarse.refined()
            yield level, vertices, coarse.refinement(), mesh

    def _sampled(
        self, mesh: ControlMesh, values: Floats, read: Callable[[ControlMesh, Floats, Ints], Floats]
    ) -> Floats:
        found = []
        for level, vertices, refine, finer in self._refinements(mesh):
            values = refine(values[vertices])
            found.append(read(finer, values, level.sampled))
        return self._with_hubs(np.vstack(found), np.arange(self._sample_count))

    def _to_points(self, mesh: ControlMesh) -> LinearMap:
        """Each point is projected at the level that made it, which spares the finest."""
        steps: list[tuple[Ints, LinearMap, LinearMap, Ints]] = []
        names = self._names
        for level, vertices, refine, finer in self._refinements(mesh):
            own = names[names < level.first_name + len(finer.vertex_sharpness)]
            places, names = own - level.first_name, names[len(own) :]
            if not steps:
                is_old = places < level.first_new
                places[is_old] = np.searchsorted(vertices, own[is_old])
            steps.append((vertices, refine, _projection(finer, places), places))
            if not len(names):
                break

        def at_points(values: Floats) -> Floats:
            found = []
            for vertices, refine, project, places in steps:
                values = refine(values[vertices])
                found.append(project(values)[places])
            return self._with_hubs(np.vstack(found), self._points)

        return at_points

    def _with_hubs(self, values: Floats, rows: Ints) -> Floats:
        """The values and then those of the hubs. `rows` gives each sample's row among them."""
        shares = 1 / np.bincount(self._hubs)[self._hubs]
        means = Stencils(self._hubs, rows[self._around_hubs], shares, self._hub_count)
        return np.vstack((values, means(values)))


def face_errors(cage: Cage, points: Floats) -> Floats:
    """How far the surface over each face may lie from flat."""
    patches, errors = Patches(cage.mesh, points - points[0], cage.drawn), np.zeros(len(cage.drawn))
    errors[cage.drawn] = patches.errors(patches.active)
    return errors


def _affordable(wanted: Flags, errors: Floats, room: int) -> Flags:
    """The worst of the wanted faces, as many as there is room to split."""
    if 3 * wanted.sum() <= room:
        return wanted
    return np.asarray(errors > np.sort(errors[wanted])[-1 - max(room, 0) // 3])


def _projection(mesh: ControlMesh, vertices: Ints) -> LinearMap:
    wanted = np.zeros(len(mesh.vertex_sharpness), bool)
    wanted[vertices] = True
    return mesh.projection(wanted)


def _limits(mesh: ControlMesh, values: Floats, corners: Ints) -> Floats:
    return _projection(mesh, mesh.indices[corners])(values)[mesh.indices[corners]]


def _normals(mesh: ControlMesh, points: Floats, corners: Ints) -> Floats:
    """The mean normal of the faces at each corner's vertex, as far as the nearest creases."""
    normals, _, _ = face_planes(points[mesh.indices], mesh.counts)
    is_smooth = mesh.edge_sharpness == 0
    labels = mesh.indices if is_smooth.all() else fans(mesh, is_smooth)
    sums = Stencils(labels, mesh.faces, np.ones(len(labels)), len(labels))(normals)[labels[corners]]
    return np.asarray(sums / np.maximum(lengths(sums), TINY)[:, None])
