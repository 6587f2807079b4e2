"""Subjects that must keep their place: on a carrier, or at rest."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    Separation,
    fine_groups,
    in_part,
    inverse_at,
    nearest_targets,
    own_target,
    points_at,
    refined,
    topology_doubt,
    tracking_doubt,
)
from sceneproof.checks.motion.movers import (
    Mover,
    Targets,
    has_bulk,
    is_speck,
    measure_bulk,
    nearest_mover,
    targets_of,
)
from sceneproof.checks.outcome import Measurement, undecided, worst_of
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector
from sceneproof.collision.rigid_groups import RigidGroup, moving_points_of
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import corners, union
from sceneproof.geometry.motion.pose import IDENTITY, STATIC, Chain, Pose, relative_poses
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.motion.track import MovingPoints, Track
from sceneproof.scene.flipbook import join_swaps
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh, Polygons, Surface

_AXIS_LENGTH = 0.1
"""Metres: a camera, a light or a bare frame counts as this large."""
_GRIP = 0.25
"""Of the way that a load is carried: how far fingers may move on it, and still hold it."""


def _with_axes(frame: Subject, job: Job) -> list[Part]:
    """A bare frame as its origin and a point along two axes, so that turning it moves something."""
    (part,) = frame.parts
    scales = lengths(part.pose.at(job.span.start)[:3, :3])
    points = _AXIS_LENGTH * np.eye(3, k=-1) / np.where(scales > 0, scales, 1)
    return [replace(part, shape=PolygonMesh(Polygons(np.array([3]), np.arange(3)), points))]


class _DriftCheck(MotionCheck, ToleranceCheck):
    measures, compares_moments = "largest drift of a point since the interval began", True
    follows_swaps = True

    tolerance: Length = MILLIMETRE
    """How far any point may drift."""

    def measure_drift(
        self, subject: Subject, frame: Chain, other: str | None, job: Job
    ) -> Measurement:
        """In the frame of the prim `other`, or of the world."""
        parts = _with_axes(subject, job) if subject.is_frame else join_swaps(subject.parts)
        drifts = self._drifts(replace(subject, parts=parts), frame, other, job)
        return replace(worst_of(drifts), subject=subject.path, other=other)

    def _drifts(
        self, subject: Subject, frame: Chain, other: str | None, job: Job
    ) -> Iterator[Measurement]:
        if doubt := topology_doubt(subject, job.span):
            yield doubt
        first_shown: dict[Part, float] = {}
        for group in fine_groups(subject.parts, job.span):
            part, start = group.parts[0], group.span.start
            since = first_shown.setdefault(part, start)
            alone = replace(subject, parts=[part])
            if doubt and topology_doubt(alone, replace(group.span, start=since)):
                since = first_shown[part] = start
            if group.world.chain is frame and not part.shape.deforms:
                yield Measurement(True, 0.0)
            elif (inverse := inverse_at(frame, since)) is None:
                message = (
                    f"has nothing to ride on at {wording.seconds(since)}, when {other} is scaled "
                    "to 0; ask `during` an interval that starts later"
                )
                yield undecided(subject.path, "no-frame", message)
            else:
                yield self._drift(subject.path, group, Pose(inverse, frame), since, other)

    def _drift(
        self, name: str, group: RigidGroup, riding: Pose, since: float, other: str | None
    ) -> Measurement:
        """Each point is held against where it would be, had it gone along with the frame."""
        part = group.parts[0]

        def pair(mine: Pose, theirs: Pose) -> tuple[MovingPoints, Track]:
            along = Pose(group.world.at(since) @ riding.matrix).then(theirs)
            if not part.shape.deforms:
                return moving_points_of(group, mine), group.bounding_track(along)
            # A group of one moment has no track through time.
            source = refined(group, Span(since, since)) if group.span.is_moment else group
            points = points_at(source.track(Pose(IDENTITY)), since)
            return MovingPoints(group.track(mine)), Track(points, along, group.span)

        views = relative_poses(group.world.chain, riding.chain)
        gap = Separation(*pair(*views), self.tolerance)
        worst = gap.worst
        if gap.is_proved:
            return Measurement(True, worst.value)
        cloud, carried = pair(group.world, Pose(IDENTITY, riding.chain))
        here = cloud.at(worst.time)
        mends = cloud.interpolate(points_at(carried, worst.time)[None])[0] - here
        index = int(lengths(mends).argmax())
        is_shift = lengths(mends - mends[index]).max() <= self.goal.limit
        far = wording.length(worst.value)
        message = (
            f"{f'slips {far} on {other}' if other else f'moves {far}'} between "
            f"{wording.seconds(since)} and {wording.seconds(round(worst.time, 4))}"
            f"{in_part(group.part_of(index), name)}; wanted: {self.wanted()}"
        )
        failure = Measurement(
            False,
            worst.value,
            message,
            code="drifts",
            place=here[index],
            mend=mends[index] if is_shift else None,
            segment=(here[index], here[index] + mends[index]),
        )
        return gap.concluded(failure, "drift")


class Carried(_DriftCheck):
    """No subject moves against the target's geometry, however that is moved.

    Where the target's parts move differently, its bulk counts, or the part at the subject if that
    takes the subject along. The target may be a bare frame.

    Of several targets, the one whose box is nearest at the start counts.

    It compares one moment with another, so with `at` it is UNKNOWN.
    """

    kind = "carried"
    example = "select: /World/Part, target: /World/Gripper, during: [1, 3]"

    target: Selector
    """The prims that carry them."""

    def sentence(self) -> str:
        return f"{self.select} rides on {self.target} within {self.allowed}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        targets, missing = targets_of(self, self.target, job)
        yield from missing
        theirs = [_box_or_origin(each, job.span.start) for each in targets]
        mine = [_box_or_origin(each, job.span.start) for each in subjects]
        known = Targets(job.span)
        for subject, target in nearest_targets(targets, theirs, subjects, mine):
            if target is None:
                yield own_target(subject.path)
                continue
            found = (
                tracking_doubt(subject, job)
                or tracking_doubt(target, job)
                or self._measure_ride(subject, target, known.movers(target, subject), job)
            )
            yield replace(found, subject=subject.path, other=target.path)

    def _measure_ride(
        self, subject: Subject, target: Subject, movers: list[Mover], job: Job
    ) -> Measurement:
        def slip_on(mover: Mover) -> Measurement:
            if mover.doubt:
                return replace(
                    mover.doubt, message=f"rides on {target.path}, which {mover.doubt.message}"
                )
            chain = mover.around(box.mean(axis=0), start).chain
            return self.measure_drift(
                subject, chain, mover.name if movers[1:] else target.path, job
            )

        def on_prim() -> Measurement:
            return self.measure_drift(subject, target.pose.chain, target.path, job)

        start = job.span.start
        box = _box_or_origin(subject, start)
        if len(movers) < 2:
            return slip_on(movers[0]) if movers else on_prim()
        on_bulk, is_bulk = measure_bulk(target, movers, job, slip_on), has_bulk(target, movers)
        nearest = nearest_mover(movers, corners(box), start)
        if is_bulk and nearest is movers[0]:
            return on_bulk
        # Parts disagree. One that takes the subject along carries it; one that stays does not.
        on_nearest = slip_on(nearest)
        moved = self.measure_drift(subject, STATIC, None, job).badness + self.tolerance
        if on_bulk.holds and on_nearest.status is Status.FAIL and on_nearest.badness > moved:
            message = (
                f"keeps its place on most of {target.path}, but {on_nearest.message}; "
                "name the part that carries it in `target`"
            )
            return on_nearest.doubted("many-motions", message, mend=None)
        if on_bulk.holds or not on_bulk.badness:
            return on_bulk
        if on_nearest.holds and on_bulk.badness <= moved and not is_speck(nearest, movers):
            return on_nearest
        if not is_bulk and on_bulk.badness <= _GRIP * moved and (between := on_prim()).holds:
            return between
        return on_bulk


def _box_or_origin(prim: Subject, time: float) -> Floats:
    if parts := [part for part in prim.parts if isinstance(part.shape, Surface)]:
        return union(boxes_of(parts, time))
    return np.nan_to_num(prim.pose.at(time)[[3, 3], :3])


class Still(_DriftCheck):
    """Each subject holds still, wherever it is.

    It compares one moment with another, so with `at` it is UNKNOWN.
    """

    kind = "still"
    example = "select: /World/Gate, during: [1, 2]"

    def sentence(self) -> str:
        return f"{self.select} holds still within {self.allowed}"

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        return self.measure_drift(subject, STATIC, None, job)
