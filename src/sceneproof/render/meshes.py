"""One distinct mesh as the tracer takes it: triangles in the order of its tree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.polygons import triangulate
from sceneproof.render.kernels.building import build_tree
from sceneproof.render.kernels.jit import Array
from sceneproof.scene.shapes import Form, Mesh, Primitive

_LEAF_SIZE = 4
_ROUNDNESS = 4e-4
"""How far a sphere's or a cylinder's facets may lie from it, as a share of its radius."""


@dataclass(frozen=True, eq=False)
class Traced:
    boxes: Array
    children: Array
    triangles: Array
    """(n, 9), in the mesh's own coordinates."""
    references: Array
    """(n, 7): three points, three face corners and the face, among those that are drawn."""


def polygons_of(form: Form) -> tuple[Floats, Ints, Ints]:
    """Points, the number of corners of each face, and the point at each corner."""
    if isinstance(form, Mesh):
        return form.points, form.faces.counts, form.faces.indices
    assert isinstance(form, Primitive)
    mesh, points = form.tessellated(_ROUNDNESS * max(form.implicit.radii))
    return points, np.full(len(mesh.triangles), 3), mesh.triangles.ravel()


def traced(form: Form) -> Traced:
    points, counts, indices = polygons_of(form)
    corners, faces = triangulate(points[indices], counts, np.arange(len(indices)))
    places = points.astype(np.float32)[indices[corners]]
    a, b, c = places[:, 0], places[:, 1], places[:, 2]
    bounds = np.hstack((np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)))
    boxes, children, order = build_tree(bounds, _LEAF_SIZE)
    references = np.column_stack((indices[corners], corners, faces)).astype(np.int32)
    return Traced(boxes, children, places.reshape(-1, 9)[order], references[order])
