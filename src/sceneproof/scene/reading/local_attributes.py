"""A prim's local attributes, without inheritance: its transform, visibility and shape.

Many are read at a time, one property after another, which is much quicker than prim by prim.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.pose import IDENTITY, Pose
from sceneproof.geometry.motion.steps import Fixed, Lerp, Slerp, Step, scalings, translations
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule
from sceneproof.geometry.tolerances import MATRIX_ROUNDING
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.curves import SWEPT_TYPES, read_swept
from sceneproof.scene.reading.meshes import MeshReader
from sceneproof.scene.reading.primitives import DIMENSIONS, read_primitive
from sceneproof.scene.reading.signals import Signal, numbers
from sceneproof.scene.reading.unmeasured import read_unmeasured
from sceneproof.scene.shapes import Shape

_SPLINE_METRES = 2e-6
_SPLINE_DEGREES = 1e-4
_ONE_AXIS_SCALES = ("scaleX", "scaleY", "scaleZ")
_NO_TURN = np.array([0.0, 0.0, 0.0, 1.0])
_NO_POSE = Pose(np.full((4, 4), np.nan))
_QUATERNIONS = (Sdf.ValueTypeNames.Quatf, Sdf.ValueTypeNames.Quatd, Sdf.ValueTypeNames.Quath)
_RADIANS = 2e-5
"""How closely even turns follow an orient op between its samples."""
_FIRST_CUTS, _MOST_CUTS = 2, 12


@cache
def _is_a(type_name: str, schema: type) -> bool:
    return bool(Usd.SchemaRegistry.GetTypeFromSchemaTypeName(type_name).IsA(schema))


def schema_type(prim: Usd.Prim) -> str:
    """Its type, or for one that USD does not know, its stand-in from `fallbackPrimTypes`."""
    name: str = prim.GetTypeName()
    if not name or _is_a(name, Usd.Typed):
        return name
    return str(prim.GetPrimTypeInfo().GetSchemaTypeName() or name)


@dataclass(slots=True, eq=False)
class LocalAttributes:
    """The instances of one prototype share one of these."""

    type: str
    names: tuple[str, ...]
    pose: Pose | None = None
    resets: bool = False
    """Whether it disregards its parent's transform."""
    shown: Schedule = ALWAYS
    rendered: Schedule | None = None
    """From `renderVisibility`, where the nearest opinion wins."""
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
        found, unread = [], []
        for prim in prims:
            source = prim.GetPrimInPrototype().GetPath() if prim.IsInstanceProxy() else None
            if source is None or (local := self._shared.get(source)) is None:
                names = tuple(prim.GetAuthoredPropertyNames())
                names = self._names.setdefault(names, names)
                local = LocalAttributes(sys.intern(schema_type(prim)), names)
                unread.append((prim, local))
                if source is not None:
                    self._shared[source] = local
            found.append(local)
        self._fill(unread)
        return found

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
            elif kind in SWEPT_TYPES:
                local.shape = read_swept(prim, kind, self._clock, self._unit)
            elif _is_a(kind, UsdGeom.Gprim):
                local.shape = read_unmeasured(prim, kind, self._clock)
        poses = _read_poses(list(placed.values()), self._clock, self._unit)
        for local, (pose, resets) in zip(placed, poses, strict=True):
            local.pose, local.resets = pose, resets
            # USD takes an orient of any other type for no rotation, and does not say so.
            orient = "xformOp:orient" in local.names and placed[local].GetAttribute(
                "xformOp:orient"
            )
            if orient and not _is_quaternion(orient) and mistyped_op(placed[local]):
                local.pose = _NO_POSE
        has_holes = any("holeIndices" in local.names for local in meshes)
        shapes = self._meshes.read_all(list(meshes.values()), has_holes)
        for local, shape in zip(meshes, shapes, strict=True):
            local.shape = shape

    def _read_visibility(self, prim: Usd.Prim, local: LocalAttributes) -> None:
        # A value clip can animate an attribute that no layer of the prim names.
        may_hide = self._clock.keyed or "visibility" in local.names
        if may_hide and (visibility := prim.GetAttribute("visibility")).HasAuthoredValue():
            local.shown = _schedule(Signal(visibility, self._clock))
        if "renderVisibility" in local.names:
            attribute = UsdGeom.Imageable(prim).GetPurposeVisibilityAttr("render")
            if attribute and attribute.HasAuthoredValue():
                local.rendered = _schedule(Signal(attribute, self._clock))
        if "purpose" in local.names and prim.GetAttribute("purpose").HasAuthoredValue():
            local.purpose = str(prim.GetAttribute("purpose").Get())


def _schedule(visibility: Signal) -> Schedule:
    keys = visibility.keys if len(visibility.keys) else np.zeros(1)
    return Schedule.of(keys, (value != "invisible" for value in visibility.values()))


def _read_poses(
    prims: Sequence[Usd.Prim], clock: Clock, meters_per_unit: float
) -> list[tuple[Pose, bool]]:
    """Each one's pose within its parent, and whether it disregards its parent.

    One that USD cannot compute is not a number, which `screen` then reports.
    """
    try:
        return _computed_poses(prims, clock, meters_per_unit)
    except Tf.ErrorException:
        if prims[1:]:
            return [_read_poses([prim], clock, meters_per_unit)[0] for prim in prims]
        return [(_NO_POSE, False)]


def mistyped_op(prim: Usd.Prim) -> Usd.Attribute | None:
    """A transform op whose type USD cannot use, such as a translation of one number."""
    for op in UsdGeom.Xformable(prim).GetOrderedXformOps() if prim.IsA(UsdGeom.Xformable) else ():
        if op.GetOpType() == UsdGeom.XformOp.TypeOrient and not _is_quaternion(op.GetAttr()):
            return op.GetAttr()
        try:
            op.GetOpTransform(Usd.TimeCode.EarliestTime())
        except Tf.ErrorException:
            return op.GetAttr()
    return None


def _is_quaternion(attribute: Usd.Attribute) -> bool:
    return attribute.GetTypeName() in _QUATERNIONS


def _computed_poses(
    prims: Sequence[Usd.Prim], clock: Clock, meters_per_unit: float
) -> list[tuple[Pose, bool]]:
    moving = [_moving_pose(prim, clock, meters_per_unit) if clock.keyed else None for prim in prims]
    cache = UsdGeom.XformCache(clock.start)
    unread = (prim for prim, found in zip(prims, moving, strict=True) if found is None)
    read = list(map(cache.GetLocalTransformation, unread))
    matrices = np.frombuffer(bytearray().join(matrix for matrix, _ in read)).reshape(-1, 4, 4)
    still = zip(map(Pose, matrices), (resets for _, resets in read), strict=True)
    return [found or next(still) for found in moving]


def _moving_pose(prim: Usd.Prim, clock: Clock, meters_per_unit: float) -> tuple[Pose, bool] | None:
    xformable = UsdGeom.Xformable(prim)
    if not xformable.TransformMightBeTimeVarying():
        return None
    xformable.GetLocalTransformation(clock.start)  # It raises for an op of the wrong type.
    ops = reversed(xformable.GetOrderedXformOps())
    pose = Pose.of(step for op in ops for step in _steps(op, clock, meters_per_unit))
    return pose, xformable.GetResetXformStack()


def _steps(op: UsdGeom.XformOp, clock: Clock, meters_per_unit: float) -> list[Step]:
    if not op.MightBeTimeVarying():
        return [Fixed(np.array(op.GetOpTransform(clock.start)))]
    steps = list(_animated_steps(op.GetAttr(), clock, meters_per_unit))
    if not op.IsInverseOp():
        return steps
    if (name := op.GetAttr().GetName().split(":")[1]) in _ONE_AXIS_SCALES:
        # USD inverts a scale along one axis by negating it, and that is what viewers show.
        return [*steps, Fixed(scalings(np.where(np.array(_ONE_AXIS_SCALES) == name, -1.0, 1.0)))]
    return [step.inverse() for step in reversed(steps)]


def _animated_steps(attribute: Usd.Attribute, clock: Clock, unit: float) -> Iterator[Step]:
    name = attribute.GetName().split(":")[1]
    kind = name.rstrip("XYZ")
    axes = ["XYZ".index(letter) for letter in name[len(kind) :]]

    def vectors(neutral: float, precision: float) -> tuple[Floats, Floats, Floats]:
        """Three components, of which an op on one axis gives one."""
        given = axes if len(axes) == 1 else [0, 1, 2]
        fallback = np.full(len(given), neutral)
        signal = Signal(attribute, clock, precision)
        keys, *sides = signal.curve(lambda value: numbers(value, fallback))
        whole = np.full((2, len(keys), 3), neutral)
        whole[:, :, given] = sides
        return keys, whole[0], whole[1]

    if kind == "translate":
        keys, leaving, arriving = vectors(0.0, _SPLINE_METRES / unit)
        yield Lerp.through(keys, translations(leaving), translations(arriving))
    elif kind == "scale":
        keys, leaving, arriving = vectors(1.0, _SPLINE_METRES)
        yield Lerp.through(keys, scalings(leaving), scalings(arriving))
    elif kind == "rotate":
        keys, leaving, arriving = vectors(0.0, _SPLINE_DEGREES)
        for axis in axes:
            yield Slerp.about(axis, keys, *np.radians((leaving[:, axis], arriving[:, axis])))
    elif kind == "orient":
        yield _orient_step(*Signal(attribute, clock).curve(lambda value: numbers(value, _NO_TURN)))
    else:
        yield Lerp.through(*Signal(attribute, clock).curve(lambda value: numbers(value, IDENTITY)))


def _orient_step(keys: Floats, leaving: Floats, arriving: Floats) -> Step:
    """USD does not normalise: it blends the raw values, then takes the real part's angle."""
    if not np.abs(np.linalg.norm((leaving, arriving), axis=2) - 1).max() > MATRIX_ROUNDING:
        return Slerp.through(keys, leaving, arriving)
    pieces = np.arange(len(keys) - 1)
    shares, width = np.zeros(len(pieces)), 1.0
    times, lefts, rights = [keys], [_as_op(leaving)], [_as_op(arriving)]
    for cut in range(_MOST_CUTS):
        first, middle, last = (
            _as_op(_blend(leaving[pieces], arriving[pieces + 1], shares + part * width))
            for part in (0, 0.5, 1)
        )
        off = rotations.slerp_vectors(first, middle) - rotations.slerp_vectors(first, last) / 2
        # An S-bend has no error at its middle, so the first cuts are always made.
        bent = (np.linalg.norm(off, axis=1) > _RADIANS) | (cut < _FIRST_CUTS)
        pieces, shares, width = pieces[bent], shares[bent], width / 2
        times.append(keys[pieces] + (shares + width) * np.diff(keys)[pieces])
        lefts.append(middle[bent])
        rights.append(middle[bent])
        pieces, shares = np.tile(pieces, 2), np.concatenate((shares, shares + width))
    order = np.argsort(np.concatenate(times))
    return Slerp.through(*(np.concatenate(each)[order] for each in (times, lefts, rights)))


def _as_op(quaternions: Floats) -> Floats:
    axes, real = quaternions[:, :3], np.clip(quaternions[:, 3:], -1, 1)
    sizes = np.linalg.norm(axes, axis=1, keepdims=True)
    real = np.where(sizes > 0, real, 1)
    return np.hstack((axes / np.where(sizes > 0, sizes, 1) * np.sqrt(1 - real**2), real))


def _blend(start: Floats, end: Floats, shares: Floats) -> Floats:
    """Gf.Slerp."""
    cosines = (start * end).sum(axis=1)
    turns = np.arccos(np.minimum(np.abs(cosines), 1)) / np.pi
    early, late = (part * np.sinc(part * turns) / np.sinc(turns) for part in (1 - shares, shares))
    return np.asarray(early[:, None] * start + np.where(cosines < 0, -late, late)[:, None] * end)
