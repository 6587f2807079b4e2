"""Subjects that must keep their place: on a point, on a carrier, or wherever they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled, SubjectCheck, worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import at, separation
from sceneproof.checks.outcome import Observation, as_point, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length, Number, Selector
from sceneproof.checks.proof import at_most, concluded, curve_error, require_followable
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.pose import IDENTITY, Pose, seen_from
from sceneproof.geometry.motion.track import Track, lengths
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.posed.clumps import clumps_of
from sceneproof.scene.selection import Subject

_SINGULAR = 1e12
OwnPoint = tuple[Number, Number, Number]


def frames_of(
    check: SubjectCheck, target: str, job: Job
) -> tuple[list[Subject], list[Observation]]:
    """The prims that a target names, a PointInstancer as its instances, and what is missing."""
    selection = check.choose(target, job, geometry=False)
    missing = check.shortfall(selection, job)
    frames = [frame for each in selection.subjects for frame in _instances_of(each, job)]
    if not frames:
        raise Settled(*missing)
    for frame in frames:
        job.saw_keys(frame.pose.chain.keys)
    return frames, missing


def _instances_of(subject: Subject, job: Job) -> list[Subject]:
    node = job.scene.layout.nodes.get(subject.name)
    if node is None or not node.instances:
        return [subject]
    return [Subject(each.path, each.prim, each.pose) for each in node.instances]


class Partners:
    """Of several targets, a subject is held against the one that is nearest at the start."""

    def __init__(self, frames: list[Subject], point: Floats, time: float) -> None:
        self._frames = frames
        self._numbers = {frame.name: index for index, frame in enumerate(frames)}
        self._places = np.array([transform(point, frame.pose.at(time))[0] for frame in frames])

    def of(self, name: str, place: Floats) -> Subject | None:
        distances = lengths(self._places - place)
        if name in self._numbers:
            distances[self._numbers[name]] = np.inf
        return self._frames[int(distances.argmin())] if distances.min() < np.inf else None


def alone(name: str) -> Observation:
    return undecided(name, "no-pair", "is its own only target, so nothing is compared")


class Attached(SubjectCheck):
    """A point of each subject and a point of the target coincide.

    Of several targets, the one that is nearest at the start counts.
    """

    kind, unit, measures = "attached", "m", "largest distance"
    continuous, reads = True, "prims"

    target: Selector
    point: OwnPoint = (0.0, 0.0, 0.0)
    """In the subject's own coordinates and units, like mesh points."""
    target_point: OwnPoint = (0.0, 0.0, 0.0)
    """The same in the target's."""
    tolerance: Length = MILLIMETRE

    def sentence(self) -> str:
        mine, theirs = (
            f"({', '.join(wording.number(x, 6) for x in point)})" if any(point) else "the origin"
            for point in (self.point, self.target_point)
        )
        return (
            f"{mine[0].upper()}{mine[1:]} of {self.select} stays on {theirs} of {self.target} "
            f"within {wording.length(self.tolerance)}"
        )

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        frames, missing = frames_of(self, self.target, job)
        yield from missing
        mine, theirs = np.array([self.point]), np.array([self.target_point])
        partners = Partners(frames, theirs, job.span.start)
        for subject in (one for each in subjects for one in _instances_of(each, job)):
            job.saw_keys(subject.pose.chain.keys)
            target = partners.of(subject.name, transform(mine, subject.pose.at(job.span.start)))
            yield self._measure(subject, target, job) if target else alone(subject.name)

    def _measure(self, subject: Subject, target: Subject, job: Job) -> Observation:
        ends = (np.array([self.point]), subject.pose), (np.array([self.target_point]), target.pose)
        views = zip(ends, seen_from(subject.pose.chain, target.pose.chain), strict=True)
        one, other = (Track(p, Pose(pose.matrix).then(view), job.span) for (p, pose), view in views)
        goal = at_most(self.tolerance)
        worst = separation(one, other).worst(job.span, goal)
        here, there = (transform(point, pose.at(worst.time))[0] for point, pose in ends)
        seen = Observation(
            subject.name,
            Status.FAIL,
            f"is {wording.length(worst.value)} off its point on {target.name}{job.when(worst.time)}",
            "detached",
            worst.value,
            worst.value,
            target.name,
            time=worst.time,
            place=as_point(here),
            mend=as_point(there - here),
        )
        return concluded(seen, worst, goal)


class _Drifting(SubjectCheck):
    continuous, unit = True, "m"
    measures = "largest drift of a point since the interval began"

    tolerance: Length = MILLIMETRE

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def drift(self, subject: Subject, target: Subject | None, job: Job) -> Observation:
        return worst_of(self._drifts(subject, target, job))

    def _drifts(self, subject: Subject, target: Subject | None, job: Job) -> Iterator[Observation]:
        """Each point is held against where it would be, had it gone along with the target."""
        goal, frame = at_most(self.tolerance), target.pose if target else Pose(IDENTITY)
        other = target.name if target else None
        riding: dict[Part, tuple[Floats, float]] = {}
        for clump in clumps_of(subject.parts, job.span, curve_error(self.tolerance)):
            start = clump.span.start
            if clump.world.chain is frame.chain and not clump.deforms:
                yield Observation(subject.name, Status.PASS, measured=0.0, other=other)
                continue
            if np.linalg.cond(matrix := frame.chain.at(start)) > _SINGULAR:
                yield undecided(subject.name, "no-frame", f"has no frame: {other} is scaled to 0")
                continue
            track, key = clump.track(), clump.parts[0]
            now = transform(at(track, start), np.linalg.inv(matrix)), start
            if key in riding and len(now[0]) != len(riding[key][0]):
                del riding[key]
                message = (
                    f"has other points from {wording.seconds(start)} on, so none can be followed"
                )
                yield undecided(subject.name, "new-points", message)
            points, since = riding.setdefault(key, now)
            carried = Track(points, Pose(IDENTITY, frame.chain), clump.span)
            worst = separation(track, carried).worst(clump.span, goal)
            here, there = at(track, worst.time), at(carried, worst.time)
            index = int(lengths(there - here).argmax())
            part = clump.part_of(index).name
            how = (
                f"slips {wording.length(worst.value)} on {other}"
                if other
                else f"moves {wording.length(worst.value)}"
            )
            message = f"{how} between {wording.seconds(since)} and {wording.seconds(worst.time)}"
            is_shift = lengths(there - here - (there - here)[index]).max() <= goal.limit
            seen = Observation(
                subject.name,
                Status.FAIL,
                message + ("" if part == subject.name else f" (at {part})"),
                "drifts",
                worst.value,
                worst.value,
                other,
                time=worst.time,
                place=as_point(here[index]),
            )
            mend = as_point((there - here)[index]) if is_shift else None
            yield concluded(replace(seen, mend=mend), worst, goal)


class Carried(_Drifting):
    """No subject moves in the target prim's frame.

    Of several targets, the one whose origin is nearest at the start counts.
    """

    kind = "carried"

    target: Selector

    def sentence(self) -> str:
        return f"{self.select} rides on {self.target} within {wording.length(self.tolerance)}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        require_followable(subjects, job)
        frames, missing = frames_of(self, self.target, job)
        yield from missing
        partners = Partners(frames, np.zeros((1, 3)), job.span.start)
        for subject in subjects:
            parts = subject.parts_at(job.span.start)
            centre = union(boxes_of(parts, job.span.start)).mean(axis=0) if parts else None
            place = subject.pose.at(job.span.start)[3, :3] if centre is None else centre
            target = partners.of(subject.name, place)
            yield self.drift(subject, target, job) if target else alone(subject.name)


class Still(_Drifting):
    """Each subject holds still, wherever it is."""

    kind = "still"

    def sentence(self) -> str:
        return f"{self.select} holds still within {wording.length(self.tolerance)}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        require_followable(subjects, job)
        return [self.drift(subject, None, job) for subject in subjects]
