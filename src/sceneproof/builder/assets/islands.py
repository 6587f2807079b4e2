"""The connected components of an asset, which of them touch, and whether they are one object."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_gaps, union
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.shells import weld_reach
from sceneproof.geometry.topology import area_vectors, edges_of, island_rows, weld

_MOST_ISLANDS = 4000
"""A mesh that would exceed this, such as foliage, counts as one island."""
_MOST_TESTS = 5000
"""Past this many exact measurements, pieces whose boxes touch are taken to touch."""
_LEAST_VOLUME_SHARE = 1e-6
"""Of the volume that its area could enclose. With less, an island is a sheet."""

# Lengths in metres, by which separate objects are told from the loose parts of one.
_APART = 0.05
"""Nearer than this, two pieces were meant to touch."""
_PAIR_APART = 0.5
"""Two things nearer than this may be a pair, like shoes, or the halves of a broken object."""
_OVERHANG = 0.15
"""How far a leg may stand outside the footprint of the body above it."""
_LEAST_ROOM_SIDE, _THICKEST_WALL, _SMALLEST_FURNITURE = 2.4, 0.31, 0.3


@dataclass(frozen=True, eq=False)
class Island:
    name: str
    mesh: TriMesh
    area: float
    volume: float
    """Negative if it faces inwards. It means little unless it is closed."""

    @cached_property
    def piece(self) -> Piece:
        return Piece(self.mesh)

    @property
    def is_closed(self) -> bool:
        edges, ways = edges_of(self.mesh.triangles)
        has_volume = abs(self.volume) > _LEAST_VOLUME_SHARE * self.area**1.5
        return has_volume and not np.bincount(edges.ravel(), ways.ravel()).any()


def islands_of(meshes: Sequence[tuple[str, TriMesh]]) -> list[Island]:
    islands: list[Island] = []
    for name, mesh in meshes:
        triangles = mesh.triangles
        # Files split their points along seams.
        if (np.bincount(edges_of(triangles)[0].ravel()) == 1).any():
            triangles = weld(mesh.points, weld_reach(mesh.box))[triangles]
        groups = island_rows(len(mesh.points), triangles)
        if len(islands) + len(groups) - 1 > _MOST_ISLANDS:
            groups = [np.concatenate(groups)]
        welded = TriMesh(mesh.points, triangles)
        islands += [_island(name, welded.subset(rows)) for rows in groups]
    return [island for island in islands if island.area > 0]


def clusters_of(islands: Sequence[Island], tolerance: float) -> list[list[Island]]:
    """Groups of islands joined by gaps within the tolerance, the largest in area first."""
    boxes = np.array([island.mesh.box for island in islands]).reshape(-1, 2, 3)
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


def _island(name: str, mesh: TriMesh) -> Island:
    corners = mesh.points[mesh.triangles] - mesh.points[0]
    areas = area_vectors(corners)
    area, volume = np.linalg.norm(areas, axis=1).sum(), (areas * corners[:, 0]).sum() / 3
    return Island(name, mesh, float(area), float(volume))


def separate_objects(islands: list[Island]) -> list[list[Island]]:
    """The bulky clusters that stand apart, on the ground or in a room. Empty for one object."""
    whole = _box(islands)
    enclosure = [island for island in islands if _is_enclosure(island.mesh.box, whole)]
    floors = [
        each.mesh.box[1, 2]
        for each in enclosure
        if each.mesh.box[1, 2] < whole[0, 2] + _THICKEST_WALL
    ]
    in_room = bool(floors) or len(enclosure) > 1
    contents = [island for island in islands if not in_room or island not in enclosure]
    clusters = clusters_of(contents, _APART)
    if len(clusters) < 2:
        return []
    boxes = np.array([_box(cluster) for cluster in clusters])
    sides = np.sort(boxes[:, 1] - boxes[:, 0], axis=1)
    standing = boxes[:, 0, 2] <= max(floors, default=boxes[:, 0, 2].min()) + _APART
    least = _SMALLEST_FURNITURE if in_room else sides.max() / 8
    bulky = (sides[:, 1] >= sides[:, 2] / 6) & (sides[:, 2] >= least)
    # What carries a roof is a pillar.
    roofs = [
        each.mesh.box[0, 2]
        for each in enclosure
        if each.mesh.box[0, 2] > whole[0, 2] + _THICKEST_WALL
    ]
    free = boxes[:, 1, 2] < min(roofs, default=np.inf) - _APART
    objects = np.flatnonzero(standing & bulky & free)
    # Legs or wheels that fall short of the body above them are still one object.
    for body in np.flatnonzero(~standing):
        beneath = objects[box_gaps(boxes[body, :, :2], boxes[objects, :, :2]) <= _OVERHANG]
        if sides[body, 2] >= sides[beneath, 1].max(initial=0):
            objects = np.setdiff1d(objects, beneath[1:])
    is_far_pair = len(objects) == 2 and box_gaps(*boxes[objects]) > _PAIR_APART
    several = len(objects) > 2 or (is_far_pair and (not in_room or len(enclosure) > 1))
    return [clusters[index] for index in objects] if several else []


def _box(islands: list[Island]) -> Floats:
    return union(np.array([island.mesh.box for island in islands]))


def _is_enclosure(box: Floats, whole: Floats) -> bool:
    """A floor, ceiling or wall: a sheet that covers most of one side of something room-sized."""
    size, room = box[1] - box[0], whole[1] - whole[0]
    thin = int(size.argmin())
    at_edge = abs(box[:, thin] - whole[:, thin]).min() <= _THICKEST_WALL
    covers = (np.delete(size, thin) >= 0.7 * np.delete(room, thin)).all()
    return bool(
        room[:2].min() >= _LEAST_ROOM_SIDE and size[thin] <= _THICKEST_WALL and at_edge and covers
    )
