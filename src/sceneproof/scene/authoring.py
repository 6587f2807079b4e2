"""Helpers that author prims and attributes straight into a layer, with no stage."""

from typing import Any

import numpy as np
from pxr import Sdf, Vt

from sceneproof.geometry.arrays import Floats, Ints

Types = Sdf.ValueTypeNames
_PRIMVAR_TYPES = {"normals": Types.Normal3fArray, "displayColor": Types.Color3fArray}


def define_prim(parent: Sdf.PrimSpec, name: str, type_name: str) -> Sdf.PrimSpec:
    return Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, type_name)


def add_attribute(
    prim: Sdf.PrimSpec, name: str, value_type: Any, value: Any = None, *, uniform: bool = False
) -> Sdf.AttributeSpec:
    variability = Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying
    attribute = Sdf.AttributeSpec(prim, name, value_type, variability)
    if value is not None:
        attribute.default = value
    return attribute


def apply_schemas(prim: Sdf.PrimSpec, *names: str) -> None:
    """Prepend API schemas, keeping those that the spec already applies."""
    applied = prim.GetInfo("apiSchemas").prependedItems
    prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(list(dict.fromkeys([*applied, *names]))))


def write_polygons(prim: Sdf.PrimSpec, points: Floats, counts: Ints, indices: Ints) -> None:
    """Give a Mesh prim its points and faces, with no subdivision."""
    add_attribute(prim, "points", Types.Point3fArray, vector_array(points))
    add_attribute(prim, "faceVertexCounts", Types.IntArray, int_array(counts))
    add_attribute(prim, "faceVertexIndices", Types.IntArray, int_array(indices))
    add_attribute(prim, "subdivisionScheme", Types.Token, "none", uniform=True)


def write_primvar(prim: Sdf.PrimSpec, name: str, values: Floats, interpolation: str) -> None:
    """`name` is `normals`, `displayColor`, or else a set of texture coordinates."""
    value_type = _PRIMVAR_TYPES.get(name, Types.TexCoord2fArray)
    primvar = add_attribute(prim, f"primvars:{name}", value_type, vector_array(values))
    primvar.SetInfo("interpolation", interpolation)


def vector_array(values: Floats) -> Any:
    array_type = Vt.Vec2fArray if values.shape[1] == 2 else Vt.Vec3fArray
    return array_type.FromNumpy(np.ascontiguousarray(values, np.float32))


def int_array(values: Ints) -> Any:
    return Vt.IntArray.FromNumpy(np.ascontiguousarray(values, np.int32).ravel())
