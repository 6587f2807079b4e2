"""Meshes posed by a skeleton and by blend shapes, as `UsdSkel.BakeSkinning` poses them.

Velocities are ignored, as UsdSkel ignores them. Motion between two moments has no bound under
dual-quaternion skinning, animated influences or bind transforms, or non-unit joint rotations.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel, Vt

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.steps import (
    Fixed,
    Lerp,
    MotionBounds,
    Slerp,
    Step,
    embedded,
    scalings,
    translations,
)
from sceneproof.geometry.motion.timeline import NO_KEYS, interval_at, merge
from sceneproof.geometry.tolerances import MATRIX_ROUNDING
from sceneproof.scene.area import has_area, while_it_has_area
from sceneproof.scene.clock import Clock
from sceneproof.scene.limit_surfaces import Subdivision
from sceneproof.scene.reading.meshes import straight_rates
from sceneproof.scene.reading.signals import Signal, distorts, rows
from sceneproof.scene.shapes import CACHED_MOMENTS, PolygonMesh, Shape, Surface, Unmeasurable

Curve = tuple[Floats, Floats, Floats]


class SkinningError(Exception):
    """UsdSkel cannot pose the mesh."""


def skin(prim: Usd.Prim, base: Shape, cache: UsdSkel.Cache, clock: Clock) -> tuple[Shape, str]:
    """The posed shape, and the path of the skeleton if its points are in the skeleton's frame."""
    query = cache.GetSkinningQuery(prim)
    skeleton = UsdSkel.BindingAPI(prim).GetInheritedSkeleton()
    if not query or not skeleton or not isinstance(base, Surface):
        return base, ""
    if not (query.HasJointInfluences() or query.HasBlendShapes()):
        return base, ""
    pose = partial(_posed, prim, query, cache.GetSkelQuery(skeleton), clock)

    def posed_with(subdivision: Subdivision) -> Subdivision:
        if subdivision.unholed is None:
            return subdivision
        unholed = pose(subdivision.unholed)
        if isinstance(unholed, Unmeasurable):
            return Subdivision(fault=unholed)
        return replace(subdivision, unholed=unholed)

    if isinstance(shape := pose(base.cage), Unmeasurable):
        return shape, ""
    frame = str(skeleton.GetPath()) if query.HasJointInfluences() else ""
    if base.subdivision is not None:
        shape.subdivision = posed_with(base.subdivision)
        return shape.subdivision.applied_to(shape), frame
    if (implied := base.implied_subdivision) is not None:
        shape.implied_subdivision = lambda polygons: posed_with(implied(polygons))
    return shape, frame


def _posed(
    prim: Usd.Prim, query: Any, skeleton: Any, clock: Clock, polygons: Surface
) -> Surface | Unmeasurable:
    rest = polygons.at(0.0)
    if not isinstance(rest, PolygonMesh) or len(polygons.breaks):
        return Unmeasurable("is skinned, but is not a mesh with fixed faces")
    try:
        morphing = _MorphedMesh(prim, rest, query, skeleton, clock)
        surface = _SkinnedMesh(morphing) if query.HasJointInfluences() else morphing
        sized = [has_area(surface.at(time)) for time in surface.keys.tolist()]
        if sized and prim.IsA(UsdGeom.Mesh):
            surface.present = while_it_has_area(surface, sized)
        shape = surface if len(surface.keys) else surface.at(0.0)
    except SkinningError as error:
        return Unmeasurable(f"cannot be posed: {error}", broken=True)
    shape.skinned = True
    return shape


class _MorphedMesh(Surface):
    """The points before the joints move them: as authored, plus blend shapes."""

    def __init__(
        self, prim: Usd.Prim, rest: PolygonMesh, query: Any, skeleton: Any, clock: Clock
    ) -> None:
        if not skeleton:
            raise SkinningError("its skeleton's joints are not in a valid order")
        self.rest, self.query, self.skeleton, self.clock = rest, query, skeleton, clock
        self.animation = skeleton.GetAnimQuery()
        self._points = Signal(prim.GetAttribute("points"), clock)
        self._targets = None
        if query.HasBlendShapes() and self.animation:
            self._targets = UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(prim))
            self._indices = self._targets.ComputeBlendShapePointIndices()
            self._offsets = self._targets.ComputeSubShapePointOffsets()
            self._weights = self.signal("blendShapeWeights")
        self.keys = merge((self._points.keys, self._weight_keys()))

    def signal(self, name: str) -> Signal:
        return Signal(self.animation.GetPrim().GetAttribute(name), self.clock)

    def all_points(self, time: float, before: bool) -> Vt.Vec3fArray:
        positions = rows(self._points.at(time, before), 3)
        if positions is None:
            raise SkinningError("it has no points")
        points = Vt.Vec3fArray.FromNumpy(positions)
        if self._targets is not None:
            mix = self._targets.ComputeSubShapeWeights(self._weights_at(time, before))
            if not self._targets.ComputeDeformedPoints(*mix, self._indices, self._offsets, points):
                raise SkinningError("its blend shapes do not fit its points")
        return points

    def mesh_of(self, points: Vt.Vec3fArray) -> PolygonMesh:
        positions = np.asarray(points, np.float64)[self.rest.faces.used]
        if not np.isfinite(positions).all():
            raise SkinningError("its posed points are not finite")
        return PolygonMesh(self.rest.faces, positions, self.rest)

    def at(self, time: float, before: bool = False) -> PolygonMesh:
        return self.mesh_of(self.all_points(time, before))

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        return straight_rates(self, starts, ends) if len(self.keys) else super().rates(starts, ends)

    def _weights_at(self, time: float, before: bool = False) -> Vt.FloatArray:
        names, values = self.animation.GetBlendShapeOrder(), self._weights.at(time, before)
        weights = dict(zip(names, values or (), strict=False))
        return Vt.FloatArray([weights.get(name, 0.0) for name in self.query.GetBlendShapeOrder()])

    def _weight_keys(self) -> Floats:
        """The weights' keys, and the moments when one passes an in-between shape."""
        if self._targets is None:
            return NO_KEYS
        inbetweens = map(self._targets.GetInbetween, range(self._targets.GetNumSubShapes()))
        levels = {inbetween.GetWeight() for inbetween in inbetweens if inbetween}
        keys = [self._weights.keys]
        for start, end in pairwise(self._weights.keys.tolist() if levels else ()):
            first, last = np.array(self._weights_at(start)), np.array(self._weights_at(end, True))
            for level in (*levels, 0.0, 1.0):
                passing = (first - level) * (last - level) < 0
                fractions = (level - first[passing]) / (last - first)[passing]
                keys.append(np.unique(start + (end - start) * fractions.astype(np.float64)))
        return merge(keys)


class _SkinnedMesh(Surface):
    """Posed by UsdSkel. A point is a weighted mean over joints, whose motion bounds its own."""

    def __init__(self, morphing: _MorphedMesh) -> None:
        self._morphing, self._query = morphing, morphing.query
        self._skeleton, self._clock = morphing.skeleton, morphing.clock
        names = ("scales", "rotations", "translations") if morphing.animation else ()
        signals = [morphing.signal(name) for name in names]
        # The query's own GetTimeSamples raises where there is no geomBindTransform.
        binding = (
            self._query.GetJointIndicesPrimvar().GetAttr(),
            self._query.GetJointWeightsPrimvar().GetAttr(),
            self._query.GetGeomBindTransformAttr(),
        )
        self._rebinds = merge(Signal(each, self._clock).keys for each in binding)
        self.keys = merge((morphing.keys, self._rebinds, *(signal.keys for signal in signals)))
        self._mesh_at = lru_cache(CACHED_MOMENTS)(self._pose)
        self._joints: _SkeletonAnimation | None = None
        self._pose(0.0, False)  # UsdSkel goes first, to say whether the skeleton is whole.
        self._joints = _SkeletonAnimation.read(self._skeleton, self._clock, signals)

    def at(self, time: float, before: bool = False) -> PolygonMesh:
        return self._mesh_at(time, before)

    def _pose(self, time: float, before: bool) -> PolygonMesh:
        moment = self._clock.time_code(time, before)
        if self._joints is None:
            joints = self._skeleton.ComputeSkinningTransforms(moment)
        else:
            joints = Vt.Matrix4dArray.FromNumpy(self._joints.skinning_matrices(time, before))
        if not joints:
            raise SkinningError("its skeleton lacks a bind or rest transform for some joint")
        points = self._morphing.all_points(time, before)
        if not self._query.ComputeSkinnedPoints(joints, points, moment):
            raise SkinningError("its joint indices or weights do not fit its points and skeleton")
        return self._morphing.mesh_of(points)

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        if self._influences is None:
            return MotionBounds.filled(len(starts), np.inf)
        influences, weight = self._influences
        morphing, worst = self._morphing, MotionBounds.filled(len(starts), 0)
        entering = morphing.rates(starts, ends)
        moments = starts.tolist() if len(morphing.keys) else [0.0]
        boxes = np.array([
            [box_of(points[moved]) for _, moved in influences]
            for points in map(morphing.points_at, moments)
        ])  # fmt: skip
        for joint, (chain, _) in enumerate(influences):
            carried = chain.propagate(corners(boxes[:, joint]), entering, starts, ends)
            worst = MotionBounds(*np.maximum(worst, carried))
        return MotionBounds(*(np.array(worst) * weight))

    @cached_property
    def _influences(self) -> tuple[list[tuple[Chain, Any]], float] | None:
        """Each joint's chain with the points that it moves, and the largest sum of weights."""
        query, joints = self._query, self._joints
        if joints is None or len(self._rebinds) or query.GetSkinningMethod() == "dualQuaternion":
            return None
        bound = np.array(query.GetGeomBindTransform(self._clock.start))
        last_columns = np.vstack((joints.binds[:, :, 3], bound[:, 3]))
        if np.abs(last_columns - (0, 0, 0, 1)).max() > MATRIX_ROUNDING:
            return None
        count, used = len(self._morphing.all_points(0.0, False)), self._morphing.rest.faces.used
        indices, weights = (
            np.array(values).reshape(count, -1)[used]
            for values in query.ComputeVaryingJointInfluences(count, self._clock.start)
        )
        names = joints.names
        order = list(query.GetJointOrder() or names)
        influences = []
        for index in np.unique(indices[weights != 0]).tolist():
            if order[index] in names:
                joint = names.index(order[index])
                steps = (Fixed(bound @ joints.inverse_binds[joint]), *joints.steps[joint])
            else:
                steps = (Fixed(bound),)
            influences.append((Chain(steps), ((indices == index) & (weights != 0)).any(axis=1)))
        return (influences, float(np.abs(weights).sum(axis=1).max())) if influences else None


class _SkeletonAnimation:
    """Animated joints. UsdSkel blends scales in half precision, whose steps no bound covers."""

    def __init__(self, skeleton: Any, clock: Clock, curves: list[Curve]) -> None:
        self._curves = curves
        animated = list(skeleton.GetAnimQuery().GetJointOrder()) if curves else []
        columns = {name: column for column, name in enumerate(animated)}
        self.names = list(skeleton.GetJointOrder())
        self._columns = {at: columns[name] for at, name in enumerate(self.names) if name in columns}
        self._parents = list(skeleton.GetTopology().GetParentIndices())
        self._rest = np.array(skeleton.ComputeJointLocalTransforms(clock.start))
        self.binds = np.array(skeleton.GetSkeleton().GetBindTransformsAttr().Get())
        self.inverse_binds = np.linalg.pinv(self.binds)

    @staticmethod
    def read(skeleton: Any, clock: Clock, signals: Sequence[Signal]) -> _SkeletonAnimation | None:
        """From scales, rotations and translations. None where only UsdSkel can pose the joints."""
        count = len(skeleton.GetAnimQuery().GetJointOrder()) if signals else 0
        if not count:
            return _SkeletonAnimation(skeleton, clock, [])
        for signal in signals:
            if any(len(signal.at(time) or ()) != count for time in signal.keys.tolist() or [0.0]):
                return None
        curves = [signal.curve(lambda value: np.asarray(value, np.float64)) for signal in signals]
        is_distorted = distorts(np.array(curves[1][1:])).any()
        return None if is_distorted else _SkeletonAnimation(skeleton, clock, curves)

    def skinning_matrices(self, time: float, before: bool) -> Floats:
        """(joints, 4, 4) from where the mesh was bound to the skeleton's frame."""
        matrices = self._rest.copy()
        if self._columns:
            scale, rotation, translation = (_bracket(curve, time, before) for curve in self._curves)
            first, last, fraction = rotation
            turned = rotations.from_vectors(rotations.slerp_vectors(first, last) * fraction)
            linear = _lerp(*scale)[..., None] * (rotations.from_quaternions(first) @ turned)
            local = embedded(linear)
            local[:, 3, :3] = _lerp(*translation)
            matrices[list(self._columns)] = local[list(self._columns.values())]
        for joint, parent in enumerate(self._parents):
            if parent >= 0:
                matrices[joint] = matrices[joint] @ matrices[parent]
        return np.asarray(self.inverse_binds @ matrices)

    @cached_property
    def steps(self) -> list[tuple[Step, ...]]:
        """For each joint, the steps from its own frame to the skeleton's."""
        chains: list[tuple[Step, ...]] = []
        for joint, parent in enumerate(self._parents):
            local: tuple[Step, ...] = (Fixed(self._rest[joint]),)
            if (column := self._columns.get(joint)) is not None:
                scale, turn, shift = ((k, a[:, column], b[:, column]) for k, a, b in self._curves)
                local = (
                    Lerp.through(scale[0], scalings(scale[1]), scalings(scale[2])),
                    Slerp.through(*turn),
                    Lerp.through(shift[0], translations(shift[1]), translations(shift[2])),
                )
            chains.append(local + (chains[parent] if parent >= 0 else ()))
        return chains


def _bracket(curve: Curve, time: float, before: bool) -> tuple[Floats, Floats, float]:
    """The values at both ends of the piece in force, and the share of it that has passed."""
    keys, leaving, arriving = curve
    passed = int(interval_at(keys, time, before))
    if passed in (0, len(keys)):
        held = leaving[-1] if passed else arriving[0]
        return held, held, 0.0
    fraction = (time - keys[passed - 1]) / (keys[passed] - keys[passed - 1])
    return leaving[passed - 1], arriving[passed], min(max(float(fraction), 0.0), 1.0)


def _lerp(first: Floats, last: Floats, fraction: float) -> Floats:
    return first + fraction * (last - first)
