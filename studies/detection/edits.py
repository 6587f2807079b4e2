"""Edits to a stage, in plain USD. Nothing here or in `faults` and `rewrites` uses Sceneproof.

The examples are in metres with Z up. Each function gives the edit, to be applied later.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

Vector = Sequence[float]
WAYS = {
    sign + name: np.eye(3)[axis] * (1 if sign == "+" else -1)
    for axis, name in enumerate("xyz")
    for sign in "+-"
}


class Edit(NamedTuple):
    kind: str
    says: str
    apply: Callable[[Usd.Stage], object]


def _prim(stage: Usd.Stage, name: str) -> Usd.Prim:
    prim = stage.GetPrimAtPath(f"/World/{name}")
    assert prim and not prim.IsInstanceProxy(), name
    return prim


def _outermost(prim: Usd.Prim, add: str) -> UsdGeom.XformOp:
    xformable = UsdGeom.Xformable(prim)
    ops = xformable.GetOrderedXformOps()
    op = getattr(xformable, add)(opSuffix="fault")
    xformable.SetXformOpOrder([op, *ops])
    return op


def _parent(prim: Usd.Prim) -> Gf.Matrix4d:
    return UsdGeom.XformCache(0).GetParentToWorldTransform(prim)


def _in_world(kind: str, says: str, name: str, linear: Gf.Matrix4d, about: Vector) -> Edit:
    def apply(stage: Usd.Stage) -> None:
        prim, pivot = _prim(stage, name), Gf.Matrix4d().SetTranslate(Gf.Vec3d(*about))
        change, parent = pivot.GetInverse() * linear * pivot, _parent(prim)
        _outermost(prim, "AddTransformOp").Set(parent * change * parent.GetInverse())

    return Edit(kind, f"{name} {says}", apply)


def move(name: str, way: str, metres: float) -> Edit:
    kind = {"+z": "lift", "-z": "sink"}.get(way, "shift")
    step = Gf.Matrix4d().SetTranslate(Gf.Vec3d(*WAYS[way] * metres))
    return _in_world(kind, f"moved {metres * 1000:.6g} mm along {way}", name, step, (0, 0, 0))


def scale(name: str, axes: str, factor: float, about: Vector) -> Edit:
    factors = Gf.Matrix4d().SetScale(Gf.Vec3d(*(factor if a in axes else 1 for a in "xyz")))
    kind = "resize" if axes == "xyz" else "stretch"
    return _in_world(kind, f"scaled by {factor:.6g} along {axes}", name, factors, about)


def turn(name: str, axis: str, degrees: float, about: Vector) -> Edit:
    rotation = Gf.Matrix4d().SetRotate(Gf.Rotation(Gf.Vec3d(*WAYS[f"+{axis}"]), degrees))
    return _in_world("turn", f"turned {degrees:.6g}° about {axis}", name, rotation, about)


def delete(name: str) -> Edit:
    return Edit("delete", f"{name} deleted", lambda s: s.RemovePrim(_prim(s, name).GetPath()))


def rebind(name: str, look: str) -> Edit:
    def apply(stage: Usd.Stage) -> None:
        _prim(stage, name).GetRelationship("material:binding").SetTargets([f"/World/Looks/{look}"])
        assert UsdShade.MaterialBindingAPI(_prim(stage, name)).GetDirectBindingRel()

    return Edit("rebind", f"{name} bound to {look}", apply)


def slip(name: str, way: str, metres: float, seconds: Vector) -> Edit:
    """Out of place at the second of three moments, and in place at the other two."""

    def apply(stage: Usd.Stage) -> None:
        prim = _prim(stage, name)
        offset = _parent(prim).GetInverse().TransformDir(Gf.Vec3d(*WAYS[way] * metres))
        op = _outermost(prim, "AddTranslateOp")
        for time, share in zip(seconds, (0, 1, 0), strict=True):
            op.Set(offset * share, time * stage.GetTimeCodesPerSecond())

    says = f"{name} slips {metres * 1000:.6g} mm along {way} at {seconds[1]:g} s"
    return Edit("detach", says, apply)


def swell(name: str, factor: float, seconds: Vector) -> Edit:
    """Longer along its own X at the second of three moments."""

    def apply(stage: Usd.Stage) -> None:
        op = UsdGeom.Xformable(_prim(stage, name)).AddScaleOp(UsdGeom.XformOp.PrecisionDouble)
        for time, length in zip(seconds, (1, factor, 1), strict=True):
            op.Set((length, 1, 1), time * stage.GetTimeCodesPerSecond())

    return Edit("stretch", f"{name} {factor:.6g} times as long at {seconds[1]:g} s", apply)


def retime(name: str, delay: float = 0, pace: float = 1) -> Edit:
    """The prim's own keys."""

    def apply(stage: Usd.Stage) -> None:
        for attribute in _prim(stage, name).GetAuthoredAttributes():
            keys = {code: attribute.Get(code) for code in attribute.GetTimeSamples()}
            for code in keys:
                attribute.ClearAtTime(code)
            for code, value in keys.items():
                attribute.Set(value, code / pace + delay * stage.GetTimeCodesPerSecond())

    says = f"{delay:+.6g} s" if delay else f"to {pace:.6g} times the pace"
    return Edit("retime", f"{name} retimed {says}", apply)


def end_at(seconds: float) -> Edit:
    says = f"the stage ends at {seconds:.6g} s"
    return Edit("retime", says, lambda s: s.SetEndTimeCode(seconds * s.GetTimeCodesPerSecond()))


def set_keys(kind: str, name: str, attribute: str, values: Mapping[float | None, object]) -> Edit:
    """By seconds. None is the default value."""

    def apply(stage: Usd.Stage) -> None:
        for time, value in values.items():
            code = Usd.TimeCode.Default()
            if time is not None:
                code = round(time * stage.GetTimeCodesPerSecond(), 6)
            assert _prim(stage, name).GetAttribute(attribute).Set(value, code)

    return Edit(kind, f"{name}.{attribute} set to {dict(values)}", apply)


def dent(name: str, index: int, way: str, metres: float) -> Edit:
    def apply(stage: Usd.Stage) -> None:
        attribute = _prim(stage, name).GetAttribute("points")
        points = attribute.Get()
        points[index] += Gf.Vec3f(*WAYS[way] * metres)
        attribute.Set(points)

    return Edit("other", f"{name} point {index} moved {metres * 1000:.6g} mm along {way}", apply)


def add_box(name: str, low: Vector, high: Vector) -> Edit:
    def apply(stage: Usd.Stage) -> None:
        cube = UsdGeom.Cube.Define(stage, Sdf.Path(f"/World/{name}"))
        cube.AddTranslateOp().Set((Gf.Vec3d(*low) + Gf.Vec3d(*high)) / 2)
        cube.AddScaleOp().Set((Gf.Vec3f(*high) - Gf.Vec3f(*low)) / 2)

    return Edit("other", f"{name} added from {low} to {high}", apply)
