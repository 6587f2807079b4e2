"""Normals for a mesh that authors none: smooth except at its creases."""

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, packed
from sceneproof.geometry.kernels.jit import IndexColumn, Table, compiled
from sceneproof.geometry.kernels.vectors import ZERO, along, dot, put, row, unit

_MOST_NEIGHBOURS = 256


def corner_normals(points: Floats, counts: Ints, indices: Ints, crease: float) -> Floats:
    """One for each face corner. Faces that meet at over `crease` degrees keep their edge."""
    firsts = np.cumsum(counts) - counts
    following = np.arange(1, len(indices) + 1)
    following[firsts + counts - 1] = firsts
    spokes = points[indices] - np.repeat(points[indices[firsts]], counts, axis=0)
    areas = np.add.reduceat(np.cross(spokes, spokes[following]), firsts)
    faces = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    order = np.argsort(indices, kind="stable").astype(np.int32)
    starts = np.append(0, np.cumsum(np.bincount(indices))).astype(np.int32)
    return _blend(packed(areas), faces, order, starts, float(np.cos(np.radians(crease))))


@compiled
def _blend(
    facing: Table, faces: IndexColumn, order: IndexColumn, starts: IndexColumn, least: float
) -> Table:
    normals = np.empty((len(order), 3))
    for face in range(len(facing)):
        put(facing, face, unit(row(facing, face)))
    for point in range(len(starts) - 1):
        first, last = starts[point], starts[point + 1]
        for at in range(first, last):
            own, total = row(facing, faces[order[at]]), ZERO
            for other in range(first, last, 1 + (last - first) // _MOST_NEIGHBOURS):
                theirs = row(facing, faces[order[other]])
                if dot(own, theirs) >= least:
                    total = along(total, theirs, 1.0)
            put(normals, order[at], unit(total))
    return normals
