"""The connected pieces of an asset, and which of them touch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_gaps, box_of
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.shells import weld_reach
from sceneproof.geometry.topology import area_vectors, edges_of, island_labels, weld

_MOST_ISLANDS = 4000
"""A mesh that would bring more, such as foliage, counts as one."""
_MOST_TESTS = 5000
"""Past this many exact measurements, pieces whose boxes touch are taken to touch."""


@dataclass(frozen=True, eq=False)
class Island:
    name: str
    points: Floats
    triangles: Ints
    box: Floats
    area: float
    volume: float
    """Negative if it faces inwards. It means little unless it is closed."""

    @cached_property
    def piece(self) -> Piece:
        mesh = TriMesh(self.points, self.triangles)
        return Piece(mesh, mesh.points)

    @property
    def is_closed(self) -> bool:
        edges, ways = edges_of(self.triangles)
        has_volume = abs(self.volume) > 1e-6 * self.area**1.5
        return has_volume and not np.bincount(edges.ravel(), ways.ravel()).any()


def islands_of(meshes: Sequence[tuple[str, TriMesh]]) -> list[Island]:
    islands: list[Island] = []
    for name, mesh in meshes:
        triangles = mesh.triangles
        # Files part their points along seams.
        if (np.bincount(edges_of(triangles)[0].ravel()) == 1).any():
            triangles = weld(mesh.points, weld_reach(mesh.box))[triangles]
        owners = island_labels(len(mesh.points), triangles)
        order = np.argsort(owners, kind="stable")
        cuts = np.flatnonzero(np.diff(owners[order])) + 1
        groups = [order] if len(islands) + len(cuts) > _MOST_ISLANDS else np.split(order, cuts)
        islands += [_island(name, mesh, triangles[rows]) for rows in groups]
    return [island for island in islands if island.area > 0]


def clusters_of(islands: Sequence[Island], tolerance: float) -> list[list[Island]]:
    """Those joined by gaps within the tolerance, the cluster with the most surface first."""
    boxes = np.array([island.box for island in islands]).reshape(-1, 2, 3)
    free = np.ones(len(islands), bool)
    clusters, tests = [], 0
    for seed in range(len(islands)):
        if not free[seed]:
            continue
        free[seed], members = False, [seed]
        for member in members:
            waiting = np.flatnonzero(free)
            for other in waiting[box_gaps(boxes[member], boxes[waiting]) <= tolerance]:
                tests += 1
                if tests > _MOST_TESTS or _touch(islands[member], islands[other], tolerance):
                    free[other] = False
                    members.append(int(other))
        clusters.append([islands[member] for member in members])
    return sorted(clusters, key=lambda cluster: -sum(island.area for island in cluster))


def _touch(a: Island, b: Island, tolerance: float) -> bool:
    return nearest(Body([a.piece]), Body([b.piece]), tolerance) is not None


def _island(name: str, mesh: TriMesh, triangles: Ints) -> Island:
    used, own = np.unique(triangles.ravel(), return_inverse=True)
    points, own = mesh.points[used], own.reshape(-1, 3)
    corners = points[own] - points[0]
    areas = area_vectors(corners)
    area, volume = np.linalg.norm(areas, axis=1).sum(), (areas * corners[:, 0]).sum() / 3
    return Island(name, points, own, box_of(points), float(area), float(volume))
