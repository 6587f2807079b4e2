"""A gprim's primvars, normals and face subsets, fitted to the faces that are drawn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdShade

from sceneproof.geometry.arrays import Flags, Ints
from sceneproof.render.kernels.jit import Array
from sceneproof.render.kernels.normals import corner_normals
from sceneproof.render.kernels.surfaces import CONSTANT, FACE_VARYING, UNIFORM, VERTEX
from sceneproof.render.meshes import polygons_of
from sceneproof.scene.shapes import Form, PolygonMesh, Primitive, Shape

_MODES = {"uniform": UNIFORM, "vertex": VERTEX, "varying": VERTEX, "faceVarying": FACE_VARYING}
_PRIMITIVE_CREASE, _MESH_CREASE = 30.0, 65.0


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
        corners: Array = self.rows[references[:, columns[self.mode]]]
        return corners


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
        authored = self._read(UsdGeom.PrimvarsAPI(self._prim).GetPrimvar("normals"))
        if authored is None and (attribute := self._prim.GetAttribute("normals")):
            interpolation = UsdGeom.Mesh(self._prim).GetNormalsInterpolation()
            self.varies |= attribute.ValueMightBeTimeVarying()
            authored = self._fitted(attribute.Get(self._code), interpolation)
        if authored and not self._shape.skinned:
            return authored
        return self._smoothed(_MESH_CREASE) if authored or self._shape.subdivided else None

    @cached_property
    def subsets(self) -> tuple[list[str], PrimvarValues | None]:
        """The names of its material subsets, and each face's subset from 1, or 0 for none."""
        if not isinstance(self._form, PolygonMesh) or not self._prim.GetAllChildrenNames():
            return [], None
        names, slots = [], np.zeros(self._form.faces.total)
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
        return self._fitted(value, primvar.GetInterpolation())

    def _fitted(self, value: Any, interpolation: str) -> PrimvarValues | None:
        """The values for the faces and points that are drawn; None if their number is wrong."""
        rows = _as_rows(value)
        if rows is None:
            return None
        mode = _MODES.get(interpolation, CONSTANT)
        if mode == CONSTANT or len(rows) == 1:
            return PrimvarValues(rows[:1], CONSTANT)
        if not isinstance(self._form, PolygonMesh):
            return None
        faces = self._form.faces
        if mode == VERTEX:
            return PrimvarValues(rows[faces.used], mode) if faces.used[-1] < len(rows) else None
        if len(faces.counts) == faces.total:
            wanted = faces.total if mode == UNIFORM else len(faces.indices)
            return PrimvarValues(rows, mode) if len(rows) == wanted else None
        counts, drawn = self._drawn
        kept = drawn if mode == UNIFORM else np.repeat(drawn, counts)
        fits = len(rows) == len(kept) and drawn.sum() == len(faces.counts)
        return PrimvarValues(rows[kept], mode) if fits else None

    @cached_property
    def _drawn(self) -> tuple[Ints, Flags]:
        """The corners of every authored face, and whether it is drawn."""
        counts, holes = (
            np.asarray(self._prim.GetAttribute(name).Get(self._code) or [], dtype=np.int64)
            for name in ("faceVertexCounts", "holeIndices")
        )
        return counts, (counts >= 3) & ~np.isin(np.arange(len(counts)), holes)


def _as_rows(value: Any) -> Array | None:
    if value is None:
        return None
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
