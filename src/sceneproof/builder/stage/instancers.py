"""Edits to one instance of a PointInstancer, which is written `/Instancer[id]`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from sceneproof.builder.stage.overs import Overs, is_still
from sceneproof.geometry.arrays import Floats

_POSING = ("positions", "orientations", "orientationsf", "scales")


def _found(overs: Overs, instance: str) -> tuple[Any, int]:
    path, _, number = instance.partition("[")
    return UsdGeom.PointInstancer(overs.before.GetPrimAtPath(path)), int(number.rstrip("]"))


def _index(instancer: Any, number: int, time: float) -> int | None:
    ids = list(instancer.GetIdsAttr().Get(time) or ())
    if ids and len({*ids}) == len(ids):
        return ids.index(number) if number in ids else None
    return number if number < len(instancer.GetProtoIndicesAttr().Get(time)) else None


def deactivate(overs: Overs, instance: str) -> None:
    instancer, number = _found(overs, instance)
    spec = overs.spec(instancer.GetPath())
    holder = spec.GetInfo if spec.HasInfo("inactiveIds") else instancer.GetPrim().GetMetadata
    earlier = holder("inactiveIds")
    numbers = earlier.ApplyOperations([]) if earlier else []
    spec.SetInfo("inactiveIds", Sdf.Int64ListOp.CreateExplicit([*numbers, number]))


def prototype_of(overs: Overs, instance: str) -> Sdf.Path:
    instancer, number = _found(overs, instance)
    kind = instancer.GetProtoIndicesAttr().Get(overs.start)[_index(instancer, number, overs.start)]
    return instancer.GetPrototypesRel().GetForwardedTargets()[kind]


def move(overs: Overs, instance: str, change: Floats) -> bool:
    """By a change in the world, at every sample. False for a stretch, which arrays cannot hold."""
    if is_still(change):
        return True
    instancer, number = _found(overs, instance)
    prim, world = instancer.GetPrim(), overs.world(instancer.GetPrim())
    local = world @ change @ np.linalg.pinv(world)
    factor = float(np.cbrt(np.linalg.det(local[:3, :3])))
    turn = local[:3, :3] / factor
    if np.abs(turn @ turn.T - np.eye(3)).max() > 1e-6:
        return False

    def edit(name: str, changed: Callable[[Any], Any], neutral: Any = None) -> None:
        _edit(overs, instancer, number, prim.GetAttribute(name), changed, neutral)

    edit("positions", lambda place: Gf.Vec3f(*(np.append(place, 1) @ local)[:3]))
    if not is_still(local[:3, :3]):
        for name in ("velocities", "accelerations"):
            edit(name, lambda way: Gf.Vec3f(*(np.array(way) @ local[:3, :3])))
    if abs(factor - 1) > 1e-9:
        edit("scales", lambda scale: scale * factor, Gf.Vec3f(1))
    if not is_still(turn):
        spin = Gf.Matrix3d(turn).ExtractRotation().GetQuat()
        edit("angularVelocities", lambda way: Gf.Vec3f(*(np.array(way) @ turn)))
        edit("orientationsf", lambda old: Gf.Quatf(spin * Gf.Quatd(old)))
        edit("orientations", lambda old: Gf.Quath(spin * Gf.Quatd(old)), Gf.Quath(1))
    return True


def _edit(
    overs: Overs,
    instancer: Any,
    number: int,
    attribute: Usd.Attribute,
    changed: Callable[[Any], Any],
    neutral: Any,
) -> None:
    """An array that was not delivered is made only where it has a `neutral` value."""
    given = bool(attribute) and bool(attribute.Get(overs.start))
    if not given and neutral is None:
        return
    kind, counted = attribute.GetTypeName(), instancer.GetProtoIndicesAttr()
    own = overs.attribute(instancer.GetPath(), attribute.GetName(), kind)
    for time in (attribute if given else counted).GetTimeSamples() or [None]:
        at = overs.start if time is None else time
        values = own.default if time is None else overs.layer.QueryTimeSample(own.path, time)
        if values is None:
            values = attribute.Get(at) if given else [neutral] * len(counted.Get(at))
        values = kind.type.pythonClass(values)
        if (index := _index(instancer, number, at)) is not None and index < len(values):
            values[index] = changed(values[index])
        if time is None:
            own.default = values
        else:
            overs.layer.SetTimeSample(own.path, time, values)


def stand_in(overs: Overs, instance: str, path: Sdf.Path, change: Floats) -> None:
    """Poses a sibling of the instancer as the instance is at each sample, and then changed."""
    instancer, number = _found(overs, instance)
    prim = instancer.GetPrim()
    parent = overs.world(prim.GetParent())
    posing = (prim.GetAttribute(name) for name in _POSING)
    times = {time for each in posing if each for time in each.GetTimeSamples()}
    times |= {*instancer.GetTimeSamples()}
    if not overs.before.GetPrimAtPath(prototype_of(overs, instance)).IsA(UsdGeom.Xformable):
        overs.spec(path).typeName = "Xform"
    op = overs.attribute(path, "xformOp:transform:edit", Sdf.ValueTypeNames.Matrix4d)
    overs.set_order(path, [op.name])
    for time in sorted({overs.start, *times}):
        if (index := _index(instancer, number, time)) is None:
            continue
        poses = instancer.ComputeInstanceTransformsAtTime(
            time, time, instancer.IncludeProtoXform, instancer.IgnoreMask
        )
        own = np.array(poses[index] * instancer.GetLocalTransformation(time))
        value = Gf.Matrix4d(own @ parent @ change @ np.linalg.pinv(parent))
        if times:
            overs.layer.SetTimeSample(op.path, time, value)
        else:
            op.default = value
