"""Meshes as the tracer takes them: each once, with its triangles in the order of its BVH."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.topology import triangulate
from sceneproof.render.kernels.building import build_tree
from sceneproof.render.kernels.jit import Array, on_all_cores
from sceneproof.render.kernels.lanes import WIDTH
from sceneproof.scene.shapes import Form, PolygonMesh, Primitive

_LEAF_SIZE = 4
_WORTH_A_THREAD = 2000
_MOST_THREADS = 4
"""Each holds several times its mesh in scratch memory."""
_CHORD_ERROR = 4e-4
"""How far a sphere's or a cylinder's facets may lie from it, as a share of its radius."""


class MeshPool:
    """Distinct meshes end to end, each in its own coordinates."""

    def __init__(self, forms: Iterable[Form], earlier: MeshPool | None = None) -> None:
        """Those that `earlier` holds are not built again."""
        self.numbers = {form: number for number, form in enumerate(forms)}
        counts = {form: triangle_count(form) for form in self.numbers}
        self.first_triangles = np.cumsum([0, *counts.values()])
        self.triangles = np.empty((self.first_triangles[-1], 9), np.float32)
        self.references = np.empty((self.first_triangles[-1], 7), np.int32)
        """Each triangle's three points, three face corners and face, among those drawn."""

        def fill(form: Form) -> tuple[Array, Array]:
            mesh = earlier.mesh(form) if earlier and form in earlier.numbers else _build_mesh(form)
            own = self.rows(form)
            self.triangles[own], self.references[own] = mesh[2:]
            return mesh[:2]

        # Threads pay only where the compiled part of the work outweighs the rest.
        large = [form for form, count in counts.items() if count > _WORTH_A_THREAD]
        done = dict(zip(large, on_all_cores(fill, large, _MOST_THREADS), strict=True))
        trees = [done.get(form) or fill(form) for form in self.numbers]
        self.first_nodes = np.cumsum([0, *(len(children) // WIDTH for _, children in trees)])
        self.nodes = (
            np.concatenate([np.empty(0, np.float32), *(boxes for boxes, _ in trees)]),
            np.concatenate([np.empty(0, np.int32), *(children for _, children in trees)]),
        )

    def rows(self, form: Form) -> slice:
        number = self.numbers[form]
        return slice(*self.first_triangles[number : number + 2])

    def mesh(self, form: Form) -> tuple[Array, Array, Array, Array]:
        """Its nodes' boxes and children, its triangles and their references."""
        number, own, (boxes, children) = self.numbers[form], self.rows(form), self.nodes
        first, last = self.first_nodes[number : number + 2] * WIDTH
        nodes = boxes[6 * first : 6 * last], children[first:last]
        return *nodes, self.triangles[own], self.references[own]


def polygons_of(form: Form) -> tuple[Floats, Ints, Ints]:
    """Points, the number of corners of each face, and the point at each corner."""
    if isinstance(form, PolygonMesh):
        return form.points, form.faces.counts, form.faces.indices
    assert isinstance(form, Primitive)
    mesh, points = form.tessellated(_CHORD_ERROR * max(form.implicit.radii))
    return points, np.full(len(mesh.triangles), 3), mesh.triangles.ravel()


def triangles_of(form: Form) -> tuple[Floats, Ints]:
    """Points, and for each triangle its references: three points, three face corners, its face."""
    points, counts, indices = polygons_of(form)
    corners, faces = triangulate(points[indices], counts, np.arange(len(indices)))
    return points, np.hstack((indices[corners], corners, faces[:, None]), dtype=np.int32)


def triangle_count(form: Form) -> int:
    return form.faces.triangle_count if isinstance(form, PolygonMesh) else len(polygons_of(form)[1])


def _build_mesh(form: Form) -> tuple[Array, Array, Array, Array]:
    points, references = triangles_of(form)
    places = points.astype(np.float32)[references[:, :3]]
    a, b, c = places[:, 0], places[:, 1], places[:, 2]
    bounds = np.hstack((np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)))
    boxes, children, order = build_tree(bounds, _LEAF_SIZE)
    return boxes, children, places.reshape(-1, 9)[order], references[order]
