"""Two things that are pinned together at a point."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    Separation,
    inverse_at,
    nearest_targets,
    own_target,
    tracking_doubt,
)
from sceneproof.checks.motion.movers import (
    Mover,
    Targets,
    is_speck,
    movers_of,
    nearest_mover,
    targets_of,
    things_of,
)
from sceneproof.checks.outcome import Measurement, Outcome, failed, undecided, worst_of
from sceneproof.checks.parameters import MILLIMETRE, Length, Number, Selector
from sceneproof.geometry.arrays import Floats, least_lengths, lengths
from sceneproof.geometry.boxes import diagonal, transform
from sceneproof.geometry.motion.fitting import AffineFit
from sceneproof.geometry.motion.pose import Pose, relative_poses
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.motion.track import MovingPoints, Track
from sceneproof.geometry.proximity import gap_near
from sceneproof.geometry.tolerances import TINY
from sceneproof.scene.placement import form_of
from sceneproof.scene.reading.signals import rows
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh

_REACH = 0.25
"""Of the smaller thing's diagonal: how far outside its own thing's convex hull a point may lie."""
_PLAY = 0.01
"""Of the same: the clearance that a joint may have."""
_NEAREST_FACES = 2
_HULL_STEPS = 24


def _without_units(value: Any) -> Any:
    if isinstance(value, list) and any(isinstance(x, str) and x[-1:].isalpha() for x in value):
        raise ValueError("is in the prim's own units, like mesh points, so give bare numbers")
    return value


OwnPoint = Annotated[tuple[Number, Number, Number], BeforeValidator(_without_units)]


def _named(point: OwnPoint) -> str:
    coordinates = ", ".join(wording.number(x, 6) for x in point)
    return f"the point ({coordinates})" if any(point) else "the origin"


class _Pin(NamedTuple):
    """A point (1, 3) under the pose that carries it."""

    point: Floats
    pose: Pose
    name: str

    def at(self, time: float) -> Floats:
        return np.asarray(transform(self.point, self.pose.at(time))[0])


def _first_place(thing: Subject, point: OwnPoint) -> Floats:
    """(1, 3): where a point of the prim is at time 0. On a skinned mesh it is posed with it."""
    own = np.array([point])
    part = next((each for each in thing.parts if each.path == thing.path), None)
    if part and part.shape.skinned and isinstance(form := form_of(part, 0.0).cage, PolygonMesh):
        bound = rows(part.prim.GetAttribute("points").Get(thing.clock.code(0.0)), 3)
        if bound is not None:
            bound, triangles = bound[form.faces.used], form.triangles.triangles
            near = np.argsort(lengths(bound[triangles] - own).sum(axis=1))[:_NEAREST_FACES]
            posing = AffineFit(bound, triangles[near]).matrices(form.points[None])[0]
            return transform(own, posing @ part.pose.at(0.0))
    return transform(own, thing.pose.at(0.0))


def _pins(thing: Subject, point: OwnPoint, movers: list[Mover]) -> list[_Pin] | Measurement:
    """The point on the geometry that is nearest to it; if that is a speck, also on the next."""
    on_prim = _Pin(np.array([point]), thing.pose, thing.path)
    if not movers:
        return [on_prim]
    place = _first_place(thing, point)
    large = [mover for mover in movers if not is_speck(mover, movers)]
    pins = []
    for mover in dict.fromkeys(nearest_mover(each, place, 0.0) for each in (large, movers)):
        if mover.doubt:
            return mover.doubt
        chain = mover.around(place[0], 0.0).chain
        if chain is thing.pose.chain and not mover.part.shape.skinned:
            pins.append(on_prim._replace(name=mover.name))
        elif (inverse := inverse_at(chain, 0.0)) is not None:
            pins.append(_Pin(place, Pose(inverse, chain), mover.name))
        else:
            message = (
                f"cannot be pinned to {mover.name}, which is scaled to nothing at the start; "
                "select that prim itself"
            )
            return undecided(thing.path, "no-frame", message)
    return pins


def _when_first_shown(thing: Subject, span: Span) -> Subject:
    keys = np.unique(np.concatenate([part.shown.keys for part in thing.parts]))
    return thing.at(next(each.start for each in span.split(keys) if thing.parts_at(each.start)))


def _carrying(thing: Subject, pins: list[_Pin]) -> Subject:
    """Only what moves with the point stays at the joint."""
    own = [part for part in thing.parts if any(part.pose.chain is x.pose.chain for x in pins)]
    return replace(thing, parts=own or thing.parts)


def _hull_gap(points: Floats) -> tuple[float, Floats]:
    """By Gilbert's algorithm: at most the origin's distance from their hull, and a near point."""
    near, gap = points[lengths(points).argmin()], 0.0
    for _ in range(_HULL_STEPS):
        heights = points @ near / max(float(lengths(near)), TINY)
        gap, support = max(gap, float(heights.min())), points[heights.argmin()]
        near = near + least_lengths(near, support)[1] * (support - near)
    return gap, near


class Attached(ToleranceCheck):
    """A point of each subject and a point of the target coincide.

    Each point goes with the geometry that is nearest to it at time 0, however that moves. A point
    that lies outside its own geometry by over a quarter of the smaller thing's size FAILs, since
    it says nothing of where that geometry is. Either prim may be a bare frame. If the two do not
    meet at the point, but for a clearance of 1% of the smaller one's size, the row is UNKNOWN.

    Of several targets, the one whose point is nearest at the start counts.
    """

    kind, measures = "attached", "largest distance"
    example = "select: /World/Rod, target: /World/Crank, target_point: [0.1, 0, 0]"
    continuous, simulates = True, True
    follows_swaps, measures_contact = True, True

    target: Selector
    """The prims that they are attached to."""
    point: OwnPoint = (0.0, 0.0, 0.0)
    """In the subject's own coordinates and units, like mesh points."""
    target_point: OwnPoint = (0.0, 0.0, 0.0)
    """The same in the target's."""
    tolerance: Length = MILLIMETRE
    """How far apart the points may be."""

    def sentence(self) -> str:
        mine, theirs = _named(self.point).capitalize(), _named(self.target_point)
        return f"{mine} of {self.select} stays on {theirs} of {self.target} within {self.allowed}"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection = things_of(self, self.select, job)
        outcome.measurements += self.shortfall(selection, job)
        if selection.subjects:
            outcome.measurements += self.measure_all(selection.subjects, job)
        else:
            outcome.inspected = 0

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        def box(point: OwnPoint, prim: Subject) -> Floats:
            return transform(np.array([point, point]), prim.pose.at(job.span.start))

        targets, missing = targets_of(self, self.target, job)
        yield from missing
        theirs = [box(self.target_point, each) for each in targets]
        mine = [box(self.point, each) for each in subjects]
        known = Targets(Span(0.0, job.span.end))
        for subject, target in nearest_targets(targets, theirs, subjects, mine):
            if target is None:
                yield own_target(subject.path)
            else:
                found = self._measure_pair(subject, target, known, job)
                yield replace(found, subject=subject.path, other=target.path)

    def _measure_pair(
        self, subject: Subject, target: Subject, known: Targets, job: Job
    ) -> Measurement:
        for thing in (subject, target):
            moments = np.append(thing.pose.chain.keys, job.span.start)
            if not np.isfinite(thing.pose.matrices(moments)).all():
                message = f"cannot be placed: {thing.path} has a transform that is not finite"
                return failed(subject.path, "unmeasurable", f"{message}; mend that first")
            if doubt := tracking_doubt(thing, job):
                return doubt
        mine = _pins(subject, self.point, movers_of(subject, Span(0.0, job.span.end)))
        theirs = _pins(target, self.target_point, known.movers(target, subject))
        if isinstance(mine, Measurement):
            return mine
        if isinstance(theirs, Measurement):
            return replace(theirs, message=f"is pinned to {target.path}, which {theirs.message}")
        pairs = list(product(mine, theirs))
        found = [self._measure_gap(*pair, target.path, job) for pair in pairs]
        worst = worst_of(found)
        if worst.status is Status.FAIL and any(each.holds for each in found):
            parted = " and ".join(pin.name for pin in pairs[found.index(worst)])
            message = (
                f"stays on its point only by some of the parts there: going by {parted}, it "
                f"{worst.message}; select the parts that are meant"
            )
            return worst.doubted("many-motions", message, mend=None)
        if worst.status is Status.FAIL:
            return worst
        ends = (subject, mine[0]), (target, theirs[0])
        return self._far_point(ends, job) or self._unjoined(
            ((subject, mine), (target, theirs)), worst, job
        )

    def _unjoined(
        self, ends: tuple[tuple[Subject, list[_Pin]], ...], found: Measurement, job: Job
    ) -> Measurement:
        """Points that coincide are no joint if the things do not meet there."""
        if not found.holds or any(thing.is_frame or not thing.parts for thing, _ in ends):
            return found
        time = max(_when_first_shown(thing, job.span).time for thing, _ in ends)
        things = [_carrying(thing.at(time), pins) for thing, pins in ends]
        if not all(each.parts for each in things):
            return found
        play = self.tolerance + _PLAY * min(diagonal(each.box()) for each in things)
        place = ends[0][1][0].at(time)
        one, other = (each.meshes(play / 4) for each in things)
        here, there = gap_near(one, other, place)
        if (gap := float(lengths(there - here))) <= play:
            return found
        message = (
            f"keeps its point on {ends[1][0].path}, but the two are {wording.length(gap)} apart "
            "there; model the pin that joins them, or have a reviewer `decide`"
        )
        action, segment = NextAction.REVIEW_FINDING, (here, there)
        return found.doubted(
            "unjoined", message, action=action, place=place, segment=segment, time=time, mend=None
        )

    def _far_point(self, ends: tuple[tuple[Subject, _Pin], ...], job: Job) -> Measurement | None:
        """Origins that coincide prove nothing where the points are baked in the world's frame."""
        posed = {thing: _when_first_shown(thing, job.span) for thing, _ in ends if thing.parts}
        reach = _REACH * min((diagonal(each.box()) for each in posed.values()), default=0.0)
        for (thing, pin), key in zip(ends, ("point", "target_point"), strict=True):
            if thing not in posed:
                continue
            time = posed[thing].time
            place = pin.at(time)
            gap, near = _hull_gap(
                np.vstack([points for points, _ in posed[thing].meshes()]) - place
            )
            if gap > reach + self.tolerance:
                message = (
                    f"is not pinned by its geometry: {_named(getattr(self, key))} of {thing.path} "
                    f"lies {wording.length(gap)} outside that prim's geometry; move its origin to "
                    f"the joint, or give `{key}`"
                )
                segment = place, place + near
                return failed("", "far-point", message, place=place, segment=segment, time=time)
        return None

    def _measure_gap(self, mine: _Pin, theirs: _Pin, target: str, job: Job) -> Measurement:
        views = relative_poses(mine.pose.chain, theirs.pose.chain)
        one, other = (
            Track(pin.point, Pose(pin.pose.matrix).then(view), job.span)
            for pin, view in zip((mine, theirs), views, strict=True)
        )
        gap = Separation(MovingPoints(one), other, self.tolerance)
        far, time = gap.worst.value, gap.worst.time
        here, there = mine.at(time), theirs.at(time)
        failure = Measurement(
            False,
            far,
            f"is {wording.length(far)} off its point on {target}{job.when(time)}; "
            f"wanted: {self.wanted()}",
            code="detached",
            place=here,
            mend=there - here,
            segment=(here, there),
        )
        return gap.concluded(failure, "distance between the points")
