"""The boxes of limit surfaces, by branch and bound: only what may reach a side is refined."""

from collections.abc import Iterable, Iterator

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.subdivision.bezier import bezier_nets, raise_to_peaks, regular_faces
from sceneproof.geometry.subdivision.cages import Cage
from sceneproof.geometry.subdivision.patches import MOST_LEVELS, Patches
from sceneproof.geometry.subdivision.refinement import ControlMesh, disjoint_union

BOX_SHARE = 1e-6
"""A side of a box may fall short of the surface by this share of the cage's size."""
_MOST_AT_ONCE, _POINTS_AT_ONCE = 32, 200_000


def limit_boxes(surfaces: Iterable[tuple[Cage, Floats]]) -> Iterator[Floats]:
    """The box of each cage with its points. A search is many small steps, so several share one."""
    cages: list[Cage] = []
    clouds: list[Floats] = []
    for cage, points in surfaces:
        is_full = len(cages) == _MOST_AT_ONCE or sum(map(len, clouds)) > _POINTS_AT_ONCE
        if cages and (is_full or cage.mesh.rules != cages[0].mesh.rules):
            yield from _search(cages, clouds)
            cages, clouds = [], []
        cages.append(cage)
        clouds.append(points)
    if cages:
        yield from _search(cages, clouds)


def _search(cages: list[Cage], clouds: list[Floats]) -> Floats:
    mesh = disjoint_union([cage.mesh for cage in cages])
    active = np.concatenate([cage.drawn for cage in cages])
    origins = np.array([cloud[0] for cloud in clouds])
    owners = np.repeat(np.arange(len(cages)), [len(cloud) for cloud in clouds])
    points = np.concatenate(clouds) - origins[owners]
    slack = BOX_SHARE * np.array([[np.ptp(cloud, axis=0).max()] for cloud in clouds])
    # How far each surface is known to reach: along -x, -y, -z, and then +x, +y, +z.
    reached = np.full((len(cages), 6), -np.inf)
    drawn = mesh.vertices_of(active)
    _raise(reached, owners[drawn], _least_around(mesh, _heights(points))[drawn])
    for _ in range(MOST_LEVELS):
        # A patch lies within the convex hull of the faces around it.
        beyond = (_heights(points) > (reached + slack)[owners]).any(axis=1)
        active = active & mesh.around(mesh.faces_at(beyond))
        if not active.any():
            break
        kept = mesh.around(active)
        (mesh, vertices), active = mesh.restricted(kept), active[kept]
        points, owners = points[vertices], owners[vertices]
        if (regular := active & regular_faces(mesh)).any():
            nets = _heights(bezier_nets(mesh, points, regular)).mT.reshape(-1, 4, 4)
            rows = 6 * owners[mesh.indices[mesh.starts[regular]], None] + np.arange(6)
            raise_to_peaks(reached.reshape(-1), slack.repeat(6), nets, rows.ravel())
            if not (active := active & ~regular).any():
                break
        patches = Patches(mesh, points, active)
        of_faces = owners[patches.vertices][patches.mesh.indices[patches.mesh.starts]]
        mesh, points, parents = patches.finer, patches.control, patches.mesh.parents
        owners = np.zeros(len(points), np.int64)
        owners[mesh.indices] = of_faces[parents][mesh.faces]
        _raise(reached, owners[patches.on_surface], _heights(patches.limit[patches.on_surface]))
        bounds = (patches.boxes() * [[-1], [1]]).reshape(-1, 6)
        undecided: Flags = patches.active.copy()
        undecided[patches.active] = (bounds > (reached + slack)[of_faces[patches.active]]).any(1)
        active = undecided[parents]
    return np.asarray(reached.reshape(-1, 2, 3) * [[-1], [1]] + origins[:, None])


def _heights(points: Floats) -> Floats:
    return np.concatenate((-points, points), axis=-1)


def _raise(greatest: Floats, rows: Ints, values: Floats) -> None:
    for column, each in zip(greatest.T, values.T, strict=True):
        np.maximum.at(column, rows, each)


def _least_around(mesh: ControlMesh, heights: Floats) -> Floats:
    """The least height in each vertex's faces, which its limit position cannot fall below."""
    deepest = np.full(heights.shape, -np.inf)
    of_faces = np.minimum.reduceat(heights[mesh.indices], mesh.starts)
    _raise(deepest, mesh.indices, -of_faces[mesh.faces])
    return -deepest
