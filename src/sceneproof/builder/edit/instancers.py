"""Edits to one instance of a PointInstancer. They go into its arrays and its `inactiveIds`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pxr import Gf, Sdf, UsdGeom

from sceneproof.builder.edit.layer import EditLayer, is_identity
from sceneproof.builder.edit.overrides import reference_prim
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import MATRIX_ROUNDING, ROUNDOFF
from sceneproof.scene.authoring import Types

_POSING = ("positions", "orientations", "orientationsf", "scales")


def is_point_instance(path: str) -> bool:
    return path.endswith("]")


class PointInstance:
    def __init__(self, edits: EditLayer, path: str) -> None:
        """`path` is like `/Instancer[id]`."""
        self._edits = edits
        instancer, _, number = path.partition("[")
        self._prim, self._id = edits.stage.GetPrimAtPath(instancer), int(number.rstrip("]"))
        self._instancer = UsdGeom.PointInstancer(self._prim)

    @property
    def prototype(self) -> str:
        start = self._edits.start
        kind = self._instancer.GetProtoIndicesAttr().Get(start)[self._index(start)]
        return str(self._instancer.GetPrototypesRel().GetForwardedTargets()[kind])

    @property
    def inherits_edits(self) -> bool:
        """Whether its instancer references another, which has been edited."""
        layer, path = self._edits.layer, self._prim.GetPath()
        return any(it.layer == layer and it.path != path for it in self._prim.GetPrimStack())

    def deactivate(self) -> None:
        earlier = self._prim.GetMetadata("inactiveIds")
        ids = [*(earlier.ApplyOperations([]) if earlier else ()), self._id]
        self._prim.SetMetadata("inactiveIds", Sdf.Int64ListOp.CreateExplicit(ids))

    def move(self, change: Floats) -> bool:
        """By a matrix in the world, at every sample. False for a stretch: arrays cannot hold it."""
        world = self._edits.world_matrix(self._prim.GetPath())
        local = world @ change @ np.linalg.pinv(world)
        linear = local[:3, :3]
        factor = float(np.cbrt(np.linalg.det(linear)))
        turn = linear / factor
        if np.abs(turn @ turn.T - np.eye(3)).max() > MATRIX_ROUNDING:
            return False
        self._change("positions", lambda place: Gf.Vec3f(*(np.append(place, 1) @ local)[:3]))
        if not is_identity(linear):
            for name in ("velocities", "accelerations"):
                self._change(name, lambda way: Gf.Vec3f(*(np.array(way) @ linear)))
        if abs(factor - 1) > ROUNDOFF:
            self._change("scales", lambda scale: scale * factor, Gf.Vec3f(1))
        if not is_identity(turn):
            spin = Gf.Matrix3d(turn).ExtractRotation().GetQuat()
            self._change("angularVelocities", lambda way: Gf.Vec3f(*(np.array(way) @ turn)))
            self._change("orientationsf", lambda old: Gf.Quatf(spin * Gf.Quatd(old)))
            self._change("orientations", lambda old: Gf.Quath(spin * Gf.Quatd(old)), Gf.Quath(1))
        return True

    def as_prim(self, name: str | None = None) -> str:
        """Defines a sibling of the instancer that is posed as the instance at every sample.

        Gives its path.
        """
        edits, instancer = self._edits, self._instancer
        name = name or f"{self._prim.GetName()}_{self._id}".replace("-", "_")
        path = edits.free_path(self._prim.GetPath().GetParentPath(), name)
        reference_prim(edits, path, self.prototype)
        if not edits.base.GetPrimAtPath(self.prototype).IsA(UsdGeom.Xformable):
            edits.spec(path).typeName = "Xform"
        op = edits.attribute(path, "xformOp:transform:instance", Types.Matrix4d)
        edits.set_op_order(path, [op.name])
        posing = filter(None, map(self._prim.GetAttribute, _POSING))
        times = {time for each in (instancer, *posing) for time in each.GetTimeSamples()}
        for time in sorted({edits.start, *times}):
            if (index := self._index(time)) is None:
                continue
            poses = instancer.ComputeInstanceTransformsAtTime(
                time, time, instancer.IncludeProtoXform, instancer.IgnoreMask
            )
            pose = poses[index] * instancer.GetLocalTransformation(time)
            if times:
                edits.layer.SetTimeSample(op.path, time, pose)
            else:
                op.default = pose
        return path

    def _index(self, time: float) -> int | None:
        """Its place in the arrays, if they list it at that time code."""
        ids = list(self._instancer.GetIdsAttr().Get(time) or ())
        if ids and len({*ids}) == len(ids):
            return ids.index(self._id) if self._id in ids else None
        return self._id if self._id < len(self._instancer.GetProtoIndicesAttr().Get(time)) else None

    def _change(self, name: str, changed: Callable[[Any], Any], neutral: Any = None) -> None:
        """An array that the instancer lacks is made only if there is a `neutral` value for it."""
        edits, attribute = self._edits, self._prim.GetAttribute(name)
        exists = bool(attribute) and bool(attribute.Get(edits.start))
        if not exists and neutral is None:
            return
        counted, array_type = self._instancer.GetProtoIndicesAttr(), attribute.GetTypeName()
        # All samples are read first, since the first that is written hides the base's others.
        samples = {}
        for time in (attribute if exists else counted).GetTimeSamples() or [None]:
            at = edits.start if time is None else time
            values = attribute.Get(at) if exists else [neutral] * len(counted.Get(at))
            samples[time] = values = array_type.type.pythonClass(values)
            if (index := self._index(at)) is not None and index < len(values):
                values[index] = changed(values[index])
        own = edits.attribute(self._prim.GetPath(), name, array_type)
        for time, values in samples.items():
            if time is None:
                own.default = values
            else:
                edits.layer.SetTimeSample(own.path, time, values)
