"""Opinions in a layer, about the prims of the stage beneath it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from sceneproof.geometry.arrays import Floats
from sceneproof.scene.clock import may_be_animated, read_clock

_RESET = UsdGeom.XformOpTypes.resetXformStack
_STILL = 1e-9


class Overs:
    def __init__(self, layer: Sdf.Layer, before: Usd.Stage) -> None:
        self.layer, self.before = layer, before

    @cached_property
    def start(self) -> float:
        animated = any(map(may_be_animated, self.before.GetUsedLayers()))
        return read_clock(self.before, animated).start

    def world(self, prim: Usd.Prim) -> Floats:
        return np.array(UsdGeom.XformCache(self.start).GetLocalToWorldTransform(prim))

    def spec(self, path: Sdf.Path) -> Sdf.PrimSpec:
        return Sdf.CreatePrimInLayer(self.layer, path)

    def within(self, path: Sdf.Path, source: Sdf.Path, inner: str) -> Sdf.PrimSpec:
        """Of a descendant of `path`, which is or refers to `source`. USD ignores opinions inside
        an instance, so those above it stop being instances.
        """
        target = Sdf.Path(inner).MakeAbsolutePath(source)
        for above in target.GetPrefixes()[source.pathElementCount - 1 : -1]:
            if self.before.GetPrimAtPath(above).IsInstanceable():
                self.spec(above.ReplacePrefix(source, path)).instanceable = False
        return self.spec(target.ReplacePrefix(source, path))

    def attribute(self, path: Sdf.Path, name: str, kind: Any) -> Sdf.AttributeSpec:
        spec = self.spec(path)
        return spec.attributes.get(name) or Sdf.AttributeSpec(spec, name, kind)

    def set_order(self, path: Sdf.Path, order: Sequence[str]) -> None:
        tokens, uniform = Sdf.ValueTypeNames.TokenArray, Sdf.VariabilityUniform
        Sdf.AttributeSpec(self.spec(path), "xformOpOrder", tokens, uniform).default = [*order]

    def move(self, path: Sdf.Path, source: Sdf.Path, change: Floats, carried: Floats) -> None:
        """By a change in the world, where an ancestor has been changed by `carried`."""
        if is_still(change) and is_still(carried):
            return
        top = self.before.GetPrimAtPath(source)
        for prim in Usd.PrimRange(top, Usd.TraverseInstanceProxies()):
            if _RESET in order_of(prim):
                inner = str(prim.GetPath().MakeRelativePath(source))
                self._add_op(self.within(path, source, inner).path, prim, change)
        if _RESET not in order_of(top):
            parent = self.world(top.GetParent())
            self._add_op(path, top, parent @ change @ np.linalg.inv(parent @ carried))

    def _add_op(self, path: Sdf.Path, prim: Usd.Prim, matrix: Floats) -> None:
        """Outermost, so that the prim's own ops, animated or not, go along."""
        if is_still(matrix):
            return
        if not prim.IsA(UsdGeom.Xformable):
            self.spec(path).typeName = "Xform"
        shifts = is_still(matrix[:3, :3])
        name = f"xformOp:{'translate' if shifts else 'transform'}:edit"
        while prim.HasAttribute(name):
            name += "_again"
        matrix, kinds = matrix.round(9) + 0.0, Sdf.ValueTypeNames
        op = self.attribute(path, name, kinds.Double3 if shifts else kinds.Matrix4d)
        op.default = Gf.Vec3d(*matrix[3, :3]) if shifts else Gf.Matrix4d(matrix)
        order = order_of(prim)
        order.insert(len(order) - order[::-1].index(_RESET) if _RESET in order else 0, name)
        self.set_order(path, order)


def holds_prims(prim: Usd.Prim) -> bool:
    return not (prim.IsInstance() or prim.IsA(UsdGeom.Boundable))


def order_of(prim: Usd.Prim) -> list[str]:
    return (
        list(prim.GetAttribute("xformOpOrder").Get() or ()) if prim.IsA(UsdGeom.Xformable) else []
    )


def is_still(matrix: Floats) -> bool:
    return bool(np.abs(matrix - np.eye(len(matrix))).max() < _STILL)
