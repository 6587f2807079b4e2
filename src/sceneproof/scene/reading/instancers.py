"""Reading a PointInstancer: which prototype stands where, and when.

An instance is followed by its id. Half-precision values are blended without USD's rounding.
"""

from dataclasses import dataclass, replace

import numpy as np
from pxr import Usd

from sceneproof.basics import limits
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_batches
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import (
    ConstantAcceleration,
    Fixed,
    Lerp,
    Slerp,
    Step,
    embedded,
    scalings,
    translations,
)
from sceneproof.geometry.motion.timeline import ALWAYS, NEVER, Schedule, merge
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.signals import Extrapolation, Signal, distorts, integers, rows

_SCALE, _ORIENTATION, _POSITION = slice(0, 3), slice(3, 7), slice(7, 10)
_SPIN, _ACCELERATION = slice(10, 13), slice(13, 16)
_NEUTRAL = np.array([1.0, 1, 1, 0, 0, 0, 1, *[0] * 9])
"""One instance's row: scale, quaternion, position, a rotation vector from its angular velocity,
and its acceleration."""


class InstancerError(Exception):
    """The instancer's arrays do not fit each other. The text reads on from its path."""

    def __init__(self, reason: str, broken: bool = True) -> None:
        """Without `broken`, USD draws the instancer, but its motion cannot be followed."""
        super().__init__(reason)
        self.broken = broken


@dataclass(frozen=True, slots=True)
class Instance:
    id: int
    """From `ids` where they are authored, else the index."""
    pose: Pose
    """Within the instancer."""
    prototypes: tuple[tuple[int, Schedule], ...]
    """The index of each prototype that it ever uses, and when."""
    visible: Schedule
    has_velocities: bool = False
    """Whether authored velocities move it between its samples."""


@dataclass(frozen=True)
class _InstancerSample:
    ids: Ints
    prototypes: Ints
    visible: Flags
    leaving: Floats
    """One row like `_NEUTRAL` for each instance."""
    arriving: Floats
    """The same, just before the next key."""


def read_instances(prim: Usd.Prim, prototype_count: int, clock: Clock) -> list[Instance]:
    reader = _SampleReader(prim, prototype_count, clock)
    times = reader.keys.tolist() or [0.0]
    samples = list(map(reader.read, times, [*times[1:], times[-1]]))
    instances = _still(samples[0]) if len(samples) == 1 else _moving(reader.keys, samples)
    if len(reader.linear.keys) or len(reader.angular.keys):
        instances = [replace(instance, has_velocities=True) for instance in instances]
    switched_off = prim.GetMetadata("inactiveIds")
    inactive = set(switched_off.ApplyOperations([])) if switched_off else set()
    return [instance for instance in instances if instance.id not in inactive]


class _SampleReader:
    def __init__(self, prim: Usd.Prim, prototype_count: int, clock: Clock) -> None:
        precise = prim.GetAttribute("orientationsf")
        turns = "orientationsf" if precise and precise.HasAuthoredValue() else "orientations"
        names = ("protoIndices", "ids", "invisibleIds", "scales", turns, "positions")
        signals = [Signal(prim.GetAttribute(name), clock) for name in names]
        self._prototype_count, self._indices = prototype_count, signals[:3]
        self._columns = list(zip(signals[3:], (_SCALE, _ORIENTATION, _POSITION), strict=True))
        self.linear = Extrapolation(prim, clock, "positions", "velocities", "accelerations")
        self.angular = Extrapolation(prim, clock, turns, "angularVelocities")
        self.keys = merge((*(each.keys for each in signals), self.linear.keys, self.angular.keys))

    def read(self, time: float, end: float) -> _InstancerSample:
        """From one key to the next. For the last, `end` is `time`."""
        prototypes, ids, invisible = (integers(signal.at(time)) for signal in self._indices)
        if prototypes is None or ids is None or invisible is None:
            raise InstancerError("has protoIndices or ids that are not arrays of integers")
        count = len(prototypes)
        limits.require("instances", count, "a PointInstancer")
        if count and not 0 <= prototypes.min() <= prototypes.max() < self._prototype_count:
            raise InstancerError("has protoIndices that name no prototype")
        if len(ids) not in (0, count):
            raise InstancerError(f"has {len(ids):,} ids for {count:,} instances")
        ids = ids if len(ids) else np.arange(count)
        visible = ~np.isin(ids, invisible)
        if len(np.unique(ids)) < count:
            ids = np.arange(count)
        leaving = self._table(time, False, count)
        arriving = leaving if end == time else self._table(end, True, count)
        ends = self._extrapolated(leaving, time, end) or (leaving, arriving)
        return _InstancerSample(ids, prototypes, visible, *ends)

    def _table(self, time: float, before: bool, count: int) -> Floats:
        table = np.tile(_NEUTRAL, (count, 1))
        for signal, columns in self._columns:
            values = rows(signal.at(time, before), columns.stop - columns.start)
            found, name = 0 if values is None else len(values), signal.attribute.GetName()
            if found != count and (found or columns is _POSITION):
                raise InstancerError(f"has {found:,} {name} for {count:,} instances")
            if values is not None and found:
                if not np.isfinite(values).all():
                    raise InstancerError(f"has {name} that are not finite")
                table[:, columns] = values
        return table

    def _extrapolated(self, table: Floats, time: float, end: float) -> tuple[Floats, Floats] | None:
        """Where a velocity of either kind applies, UsdGeom interpolates nothing."""
        segment, spin = self.linear.segment(time, end), self.angular.state(time, 4)
        if segment is None and spin is None:
            return None
        leaving = table.copy()
        for signal, columns in self._columns:
            held = rows(signal.held(time), columns.stop - columns.start)
            if held is not None and len(held) == len(leaving):
                leaving[:, columns] = held
        arriving = leaving.copy()
        if segment is not None:
            leaving[:, _POSITION], arriving[:, _POSITION], leaving[:, _ACCELERATION] = segment
        if spin is not None:
            age, _, (degrees,) = spin
            leaving[:, _SPIN] = np.radians(degrees) * age
            arriving[:, _SPIN] = np.radians(degrees) * (age + end - time)
        if not np.isfinite((leaving, arriving)).all():
            raise InstancerError("has velocities that are not finite")
        return leaving, arriving


def _matrices(table: Floats) -> Floats:
    matrices = np.empty((len(table), 4, 4))
    for some in box_batches(len(table)):
        linear = table[some, _SCALE, None] * _linear_maps(table[some, _ORIENTATION])
        matrices[some] = embedded(linear @ rotations.from_vectors(table[some, _SPIN]))
    matrices[:, 3, :3] = table[:, _POSITION]
    return matrices


def _linear_maps(quaternions: Floats) -> Floats:
    """(n, 3, 3), as a PointInstancer makes them: it does not normalise the quaternions."""
    squares = (quaternions**2).sum(axis=1)[:, None, None]
    turns = rotations.from_quaternions(quaternions)
    return np.asarray(turns + (squares - 1) * (turns - np.eye(3)))


def _still(sample: _InstancerSample) -> list[Instance]:
    columns = (sample.ids.tolist(), sample.prototypes.tolist(), sample.visible.tolist())
    kinds = {kind: ((kind, ALWAYS),) for kind in set(columns[1])}
    poses = map(Pose, _matrices(sample.leaving))
    return [
        Instance(number, pose, kinds[prototype], ALWAYS if visible else NEVER)
        for pose, number, prototype, visible in zip(poses, *columns, strict=True)
    ]


def _moving(keys: Floats, samples: list[_InstancerSample]) -> list[Instance]:
    ids = np.unique(np.concatenate([sample.ids for sample in samples]))
    prototypes = np.full((len(ids), len(keys)), -1)
    visible = np.ones((len(ids), len(keys)), bool)
    leaving = np.full((len(ids), len(keys), len(_NEUTRAL)), np.nan)
    ending = leaving.copy()
    for key, sample in enumerate(samples):
        present = np.searchsorted(ids, sample.ids)
        prototypes[present, key], visible[present, key] = sample.prototypes, sample.visible
        leaving[present, key], ending[present, key] = sample.leaving, sample.arriving
    instances = []
    for row, number in enumerate(ids.tolist()):
        kinds = [kind for kind in np.unique(prototypes[row]).tolist() if kind >= 0]
        uses = tuple((kind, Schedule.of(keys, prototypes[row] == kind)) for kind in kinds)
        pose = _pose(keys, leaving[row], ending[row])
        instances.append(Instance(number, pose, uses, Schedule.of(keys, visible[row])))
    return instances


def _pose(keys: Floats, leaving: Floats, ending: Floats) -> Pose:
    # While an instance does not exist it goes straight to where it will next appear, and waits.
    absent = np.isnan(leaving[:, 0])
    if absent.any():
        exists = np.flatnonzero(~absent)
        waits = np.vstack((leaving[exists], ending[exists[-1:]]))
        waits[:, _ACCELERATION] = 0
        leaving[absent] = ending[absent] = waits[np.searchsorted(exists, np.flatnonzero(absent))]
        gone = np.flatnonzero(absent[1:] & ~absent[:-1]) + 1
        leaving[gone, _POSITION] = ending[gone - 1, _POSITION]
    if (leaving == leaving[0]).all() and (ending == leaving[0]).all():
        return Pose(_matrices(leaving[:1])[0])
    arriving = np.vstack((leaving[:1], ending[:-1]))
    steps = [
        Lerp.through(keys, scalings(leaving[:, _SCALE]), scalings(arriving[:, _SCALE])),
        _orientation_step(keys, leaving[:, _ORIENTATION], arriving[:, _ORIENTATION]),
    ]
    if leaving[:, _SPIN].any() or ending[:, _SPIN].any():
        begun = np.vstack((leaving[:1], leaving))[:, _SPIN]
        ended = np.vstack((leaving[:1], ending))[:, _SPIN]
        steps.append(Slerp(keys, rotations.from_vectors(begun), ended - begun))
    positions = translations(leaving[:, _POSITION]), translations(arriving[:, _POSITION])
    steps.append(Lerp.through(keys, *positions))
    if leaving[:-1, _ACCELERATION].any():
        steps.append(ConstantAcceleration(keys, leaving[:-1, _ACCELERATION]))
    return Pose.of(steps)


def _orientation_step(keys: Floats, leaving: Floats, arriving: Floats) -> Step:
    if not distorts(np.array((leaving, arriving))).any():
        return Slerp.through(keys, leaving, arriving)
    if (np.array((leaving, arriving)) != leaving[0]).any():
        reason = "has animated orientations that are not unit quaternions"
        raise InstancerError(reason, broken=False)
    return Fixed(embedded(_linear_maps(leaving[:1])[0]))
