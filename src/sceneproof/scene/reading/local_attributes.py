"""A prim's local attributes, without inheritance.

Many are read at a time, one property after another, which is much quicker than prim by prim.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.meshes import MeshReader
from sceneproof.scene.reading.primitives import DIMENSIONS, read_primitive
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.reading.transforms import read_poses
from sceneproof.scene.shapes import Shape, Unmeasurable

_NO_SURFACE = {
    "Points": "is a cloud of points",
    "BasisCurves": "is a set of curves",
    "NurbsCurves": "is a set of curves",
    "HermiteCurves": "is a set of curves",
    "Volume": "is a volume",
}


@cache
def _is_a(type_name: str, schema: type) -> bool:
    return bool(Usd.SchemaRegistry.GetTypeFromSchemaTypeName(type_name).IsA(schema))


@dataclass(slots=True, eq=False)
class LocalAttributes:
    """The instances of one prototype share one of these."""

    type: str
    names: tuple[str, ...]
    pose: Pose | None = None
    resets: bool = False
    """Whether it disregards its parent's transform."""
    shown: Schedule = ALWAYS
    purpose: str | None = None
    shape: Shape | None = None
    sizing: Pose | None = None
    """For a primitive whose dimensions are animated: the scaling that has the same effect."""


class LocalAttributeReader:
    def __init__(self, clock: Clock, meters_per_unit: float) -> None:
        self._clock, self._unit, self._meshes = clock, meters_per_unit, MeshReader(clock)
        self._shared: dict[Sdf.Path, LocalAttributes] = {}
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}

    def read(self, prims: Sequence[Usd.Prim]) -> list[LocalAttributes]:
        sources = [
            prim.GetPrimInPrototype().GetPath() if prim.IsInstanceProxy() else None
            for prim in prims
        ]
        found, unread = [], []
        for prim, source in zip(prims, sources, strict=True):
            if source is None or (local := self._shared.get(source)) is None:
                local = LocalAttributes(sys.intern(prim.GetTypeName()), self._read_names(prim))
                unread.append((prim, local))
                if source is not None:
                    self._shared[source] = local
            found.append(local)
        self._fill(unread)
        return found

    def _read_names(self, prim: Usd.Prim) -> tuple[str, ...]:
        names = tuple(prim.GetAuthoredPropertyNames())
        return self._names.setdefault(names, names)

    def _fill(self, unread: list[tuple[Usd.Prim, LocalAttributes]]) -> None:
        placed, meshes = {}, {}
        for prim, local in unread:
            kind = local.type
            if not _is_a(kind, UsdGeom.Imageable):
                continue
            self._read_visibility(prim, local)
            if "xformOpOrder" in local.names and _is_a(kind, UsdGeom.Xformable):
                placed[local] = prim
            if kind == "Mesh":
                meshes[local] = prim
            elif kind in DIMENSIONS:
                local.shape, local.sizing = read_primitive(prim, kind, self._clock)
            elif _is_a(kind, UsdGeom.Gprim):
                local.shape = Unmeasurable(_NO_SURFACE.get(kind, f"is a {kind}"))
        poses = read_poses(list(placed.values()), self._clock, self._unit)
        for local, (pose, resets) in zip(placed, poses, strict=True):
            local.pose, local.resets = pose, resets
        has_holes = any("holeIndices" in local.names for local in meshes)
        shapes = self._meshes.read_all(list(meshes.values()), has_holes)
        for local, shape in zip(meshes, shapes, strict=True):
            local.shape = shape

    def _read_visibility(self, prim: Usd.Prim, local: LocalAttributes) -> None:
        # A value clip can animate an attribute that no layer of the prim names.
        may_hide = self._clock.keyed or "visibility" in local.names
        if may_hide and (visibility := prim.GetAttribute("visibility")).HasAuthoredValue():
            signal = Signal(visibility, self._clock)
            times = signal.keys.tolist() or [0.0]
            states = (signal.at(time) != "invisible" for time in times)
            local.shown = Schedule.of(np.array(times), states)
        if (
            "purpose" in local.names
            and (purpose := prim.GetAttribute("purpose")).HasAuthoredValue()
        ):
            local.purpose = str(purpose.Get())
