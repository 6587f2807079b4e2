"""Meshes as the tracer takes them: triangles in BVH order, and primvars fitted to the faces."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdShade

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.topology import triangulate
from sceneproof.render.kernels.building import build_tree
from sceneproof.render.kernels.jit import Array, on_all_cores
from sceneproof.render.kernels.normals import corner_normals
from sceneproof.render.kernels.surfaces import CONSTANT, FACE_VARYING, UNIFORM, VERTEX
from sceneproof.render.kernels.tracing import WIDTH
from sceneproof.scene.limit_surfaces import LimitSurface
from sceneproof.scene.shapes import Form, PolygonMesh, Polygons, Primitive, Shape

_LEAF_SIZE = 4
_WORTH_A_THREAD = 2000
_MOST_THREADS = 4
"""Each holds several times its mesh in scratch memory."""
_MODES = {"uniform": UNIFORM, "vertex": VERTEX, "varying": VERTEX, "faceVarying": FACE_VARYING}
_PRIMITIVE_CREASE, _MESH_CREASE = 30.0, 65.0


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
    mesh, points = form.drawn()
    return points, np.full(len(mesh.triangles), 3), mesh.triangles.ravel()


def triangles_of(form: Form) -> tuple[Floats, Ints]:
    """Points, and for each triangle its references: three points, three face corners, its face."""
    if isinstance(form, LimitSurface):
        drawing = form.drawing
        owners = (np.cumsum(form.cage.faces.kept) - 1)[form.control.faces.kept][drawing.faces]
        references = drawing.mesh.triangles, drawing.samples, owners[:, None]
        return form.drawn()[1], np.hstack(references, dtype=np.int32)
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


@dataclass(eq=False)
class PrimvarValues:
    """A primvar's values, and its interpolation as the kernels number it."""

    rows: Array
    """(n, 3) in single precision. One number fills all three; two are followed by a zero."""
    mode: int

    def at_corners(self, references: Array) -> Array:
        """(triangles, 3, 3)"""
        columns = {UNIFORM: [6, 6, 6], VERTEX: [0, 1, 2], FACE_VARYING: [3, 4, 5]}
        if self.mode == CONSTANT:
            return np.broadcast_to(self.rows[0], (len(references), 3, 3))
        return self.rows[references[:, columns[self.mode]]]


class GprimPrimvars:
    """The primvars of one gprim at one time. The instances of a prototype share it."""

    def __init__(self, prim: Usd.Prim, shape: Shape, form: Form, code: float) -> None:
        self._prim, self._shape, self._form, self._code = prim, shape, form, code
        self._own: dict[str, PrimvarValues | None] = {}
        self.varies = False
        """Whether anything that was read is animated."""
        self.inherited_lookups = 0
        """How often a primvar was looked up in ancestors, which differ among instances."""

    def primvar(self, name: str, placed: Usd.Prim) -> PrimvarValues | None:
        """None if it is absent or does not fit. `placed` is the prim that may inherit one."""
        if name not in self._own:
            self._own[name] = self._read(UsdGeom.PrimvarsAPI(self._prim).GetPrimvar(name))
        if self._own[name] is not None:
            return self._own[name]
        self.inherited_lookups += 1
        return self._read(UsdGeom.PrimvarsAPI(placed).FindPrimvarWithInheritance(name))

    @cached_property
    def normals(self) -> PrimvarValues | None:
        """None for flat faces, which is what USD gives a polygonal mesh without normals."""
        form = self._form
        if isinstance(form, Primitive):
            return self._smoothed(_PRIMITIVE_CREASE) if form.implicit.curved else None
        if isinstance(form, LimitSurface):  # USD ignores authored normals on these.
            normals = form.drawing.normals(form.control.points)
            return PrimvarValues(normals.astype(np.float32), FACE_VARYING)
        if not isinstance(form, PolygonMesh):
            return self._smoothed(_MESH_CREASE)
        authored = self._read(UsdGeom.PrimvarsAPI(self._prim).GetPrimvar("normals"))
        if authored is None and (attribute := self._prim.GetAttribute("normals")):
            interpolation = UsdGeom.Mesh(self._prim).GetNormalsInterpolation()
            self.varies |= attribute.ValueMightBeTimeVarying()
            authored = self._fitted(attribute.Get(self._code), interpolation)
        if authored and not self._shape.skinned:
            return authored
        return self._smoothed(_MESH_CREASE) if authored or self._shape.states_no_scheme else None

    @cached_property
    def subsets(self) -> tuple[list[str], PrimvarValues | None]:
        """The names of its material subsets, and each face's subset from 1, or 0 for none."""
        cage = self._form.cage
        if not isinstance(cage, PolygonMesh) or not self._prim.GetAllChildrenNames():
            return [], None
        names, slots = [], np.zeros(cage.faces.total)
        for subset in UsdShade.MaterialBindingAPI(self._prim).GetMaterialBindSubsets():
            if subset.GetElementTypeAttr().Get() == "face":
                self.varies |= subset.GetIndicesAttr().ValueMightBeTimeVarying()
                listed = subset.GetIndicesAttr().Get(self._code)
                faces = np.asarray([] if listed is None else listed, dtype=np.int64).ravel()
                names.append(subset.GetPrim().GetName())
                slots[faces[(faces >= 0) & (faces < len(slots))]] = len(names)
        return names, self._fitted(slots, "uniform") if names else None

    def _smoothed(self, crease: float) -> PrimvarValues:
        normals = corner_normals(*polygons_of(self._form), crease)
        return PrimvarValues(normals.astype(np.float32), FACE_VARYING)

    def _read(self, primvar: Any) -> PrimvarValues | None:
        if not primvar or not primvar.HasAuthoredValue():
            return None
        self.varies |= primvar.ValueMightBeTimeVarying()
        try:
            value = primvar.ComputeFlattened(self._code)
        except RuntimeError:
            return None
        if value is not None and not primvar.GetTypeName().isArray:
            value = [value]
        return self._fitted(value, primvar.GetInterpolation(), primvar)

    def _fitted(self, value: Any, interpolation: str, primvar: Any = None) -> PrimvarValues | None:
        """The values for the faces and points that are drawn; None if their number is wrong."""
        rows = _as_rows(value)
        if rows is None:
            return None
        mode = _MODES.get(interpolation, CONSTANT)
        if mode == CONSTANT or len(rows) == 1:
            return PrimvarValues(rows[:1], CONSTANT)
        form = self._form
        if isinstance(form, LimitSurface) and mode != UNIFORM:
            found = self._subdivided(form, rows, interpolation, primvar)
        elif isinstance(form.cage, PolygonMesh):
            found = self._on_polygons(form.cage.faces, rows, mode)
        else:
            found, mode = form.at_drawn_points(rows, interpolation), VERTEX
        return None if found is None else PrimvarValues(found.astype(np.float32, copy=False), mode)

    def _on_polygons(self, faces: Polygons, rows: Array, mode: int) -> Array | None:
        if mode == VERTEX:
            return rows[faces.used] if faces.used[-1] < len(rows) else None
        if len(faces.counts) == faces.total:
            wanted = faces.total if mode == UNIFORM else len(faces.indices)
            return rows if len(rows) == wanted else None
        counts = self._prim.GetAttribute("faceVertexCounts").Get(self._code) or []
        if len(counts) != faces.total:
            return None
        kept = faces.kept if mode == UNIFORM else np.repeat(faces.kept, counts)
        return rows[kept] if len(rows) == len(kept) else None

    def _subdivided(
        self, form: LimitSurface, rows: Array, interpolation: str, primvar: Any
    ) -> Array | None:
        faces, cage = form.control.faces, form.topology
        if (values := self._on_polygons(faces, rows, _MODES[interpolation])) is None:
            return None
        if interpolation != "faceVarying":
            mesh = cage.varying() if interpolation == "varying" else cage.mesh
            return np.asarray(form.drawing.at_points(values, mesh))
        # Only a primvar's indices join its values across an edge. With none, each is a seam.
        listed = np.asarray(primvar.GetIndices(self._code), np.int64)
        listed = listed if len(listed) == len(rows) else np.arange(len(rows))
        indices = self._on_polygons(faces, listed, FACE_VARYING)
        assert indices is not None
        linear = self._prim.GetAttribute("faceVaryingLinearInterpolation").Get(self._code)
        mesh = cage.face_varying(indices, str(linear))
        at_vertices = np.empty((len(mesh.vertex_sharpness), 3))
        at_vertices[mesh.indices] = values
        return form.drawing.at_samples(at_vertices, mesh)


def _as_rows(value: Any) -> Array | None:
    try:
        array = np.asarray(value, dtype=np.float32)
    except (TypeError, ValueError):
        return None
    if array.ndim not in (1, 2) or not array.size:
        return None
    array = array.reshape(len(array), -1)[:, :3]
    rows = np.zeros((len(array), 3), np.float32)
    rows[:, : 2 if array.shape[1] == 2 else 3] = array
    rows[~np.isfinite(rows)] = 0
    return rows
