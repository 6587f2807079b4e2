"""Where subjects are."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Discriminator, Field, StrictBool, Tag

from sceneproof.basics import quantities, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.tables import WORKBOOKS, read_table
from sceneproof.checks.base import Effect, ToleranceCheck
from sceneproof.checks.context import Context, Job
from sceneproof.checks.motion.base import MotionCheck, conclude_motion
from sceneproof.checks.outcome import Measurement, worst_of
from sceneproof.checks.parameters import (
    MILLIMETRE,
    Box,
    Length,
    NamedFile,
    Text,
    Time,
    Vector,
    Written,
    within,
)
from sceneproof.checks.poses import PoseCheck, PosedPieces, PoseRow
from sceneproof.checks.proof import at_most, curve_of
from sceneproof.collision.joint_space import JointSpace
from sceneproof.collision.query import tessellation_error
from sceneproof.collision.rigid_groups import VisibleGeometry, topology_changes, visible_geometry_of
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import diagonal, padded, union
from sceneproof.geometry.motion.timeline import ALWAYS, Span, interval_at, merge
from sceneproof.geometry.search.worst_case import TimeFunction, WorstCase
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.frames import POINT
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Grain, Subject
from sceneproof.scene.zones import zone_target


class _BoxCheck(MotionCheck, ToleranceCheck):
    """A length read from the subject's box. Bounds on the box's motion prove it over time."""

    curve_label: ClassVar[str]

    def grain(self) -> Grain:
        return "placed"

    @abstractmethod
    def length(self, box: Floats) -> float:
        """The value that `measure` reports, without the cost of describing it."""

    @abstractmethod
    def quantity(self, geometry: VisibleGeometry) -> TimeFunction:
        """The same for many moments at once, with bounds between them."""

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        span, goal = job.span, at_most(self.tolerance, floor=0.0)
        if span.is_moment or not any(part.changes for part in subject.parts):
            length = self.length(subject.at(span.start).box())
            worst = WorstCase(length, span.start, length)
        else:
            stretches = visible_geometry_of(subject.parts, span, tessellation_error(self.tolerance))
            worst = WorstCase.of(self.quantity(each).worst(each.span, goal) for each in stretches)
        if worst.bound <= goal.limit:
            return Measurement(True, max(worst.value, 0.0))

        def value(time: float) -> float | None:
            posed = subject.at(time)
            return self.length(posed.box()) if posed.parts else None

        curve = curve_of(self.curve_label, value, span, max=self.tolerance)
        failure = replace(self.measure(subject.at(worst.time)), curve=curve)
        return conclude_motion(failure, worst, goal)


def _offset_from(
    wanted: Floats, centre: Floats, tolerance: float, when: str, what: str = "centre"
) -> Measurement:
    off = float(lengths(wanted - centre))
    return Measurement(
        within(off, tolerance),
        off,
        f"is {wording.length(off)} from {wording.point(wanted)}{when}: "
        f"its {what} is at {wording.point(centre)}",
        code="misplaced",
        place=centre,
        mend=wanted - centre,
        segment=(centre, wanted),
    )


class Position(_BoxCheck):
    """The centre of each subject's box is at a point. With `during`, it stays there.

    Give `origin` in place of `center` for the origin of the subject's own coordinates, its pivot.
    """

    kind, measures, continuous = "position", "distance", False
    curve_label = "distance from its place"
    example = "select: /World/Tray, center: [0.5, 0, 0.03]"

    center: Vector | None = None
    """In the world."""
    origin: Vector | None = None
    """In the world."""
    tolerance: Length = MILLIMETRE
    """How far from there it may be."""

    def more_geometry(self) -> Effect:
        return "either"

    def validate_parameters(self) -> None:
        if (self.center is None) == (self.origin is None):
            raise ValueError("give one of `center` and `origin`")

    @property
    def _place(self) -> Floats:
        return np.array(self.center or self.origin)

    def sentence(self) -> str:
        what = "is centred" if self.center else "has its origin"
        return f"{self.select} {what} at {wording.point(self._place)} within {self.allowed}"

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        if self.origin:
            point = Part(subject.path, subject.prim, POINT, subject.pose, ALWAYS)
            subject = replace(subject, parts=[point])
        return super().measure_over(subject, job)

    def measure(self, subject: Subject) -> Measurement:
        centre = subject.box().mean(axis=0)
        what = "centre" if self.center else "origin"
        return _offset_from(self._place, centre, self.tolerance, subject.when, what)

    def length(self, box: Floats) -> float:
        return float(lengths(box.mean(axis=0) - self._place))

    def quantity(self, geometry: VisibleGeometry) -> TimeFunction:
        return TimeFunction(
            geometry.keys,
            lambda times, before: lengths(geometry.centres(times, before) - self._place),
            lambda starts, ends: lengths(geometry.centre_errors(starts, ends)),
            geometry.cost,
        )


class Inside(PoseCheck, _BoxCheck):
    """Each subject stays in the box."""

    kind, measures = "inside", "furthest protrusion along an axis"
    curve_label, unharmed = "protrusion", 0.0
    example = "select: /World/Robot, box: [[-2, -2, 0], [2, 2, 3]]"

    box: Box
    """Its least corner, then its greatest."""
    tolerance: Length = MILLIMETRE
    """How far it may stick out."""

    def more_geometry(self) -> Effect:
        return "harms"

    def sentence(self) -> str:
        low, high = map(wording.point, self.box)
        return f"{self.select} stays in the box from {low} to {high}"

    def _beyond(self, boxes: Floats) -> Floats:
        """(..., 2, 3): how far each side is past the box's."""
        return np.asarray((boxes - self.box) * [[-1], [1]])

    def measure(self, subject: Subject) -> Measurement:
        return self._protrusion(subject.box(), subject.when)

    def measure_poses(
        self, space: JointSpace, subjects: list[Subject], targets: list[Subject], job: Job
    ) -> Iterable[Measurement]:
        """A protrusion is what is missing from the distance to walls that stand far outside."""
        boxes = [np.array(self.box)]
        for part in (part for each in subjects for part in each.parts):
            route = space.route(space.posing.carrier(part))
            boxes += [*space.swept(route, boxes_of([part], job.span.start))]
        far = diagonal(union(np.array(boxes))) + 2 * self.tolerance + 1
        walls = np.tile(padded(boxes[0], 2 * far), (2, 3, 1, 1))
        for axis in range(3):
            walls[0, axis, 1, axis], walls[1, axis, 0, axis] = padded(boxes[0], far)[:, axis]

        def describe(at: PosedPieces) -> Measurement:
            return replace(self._protrusion(at.one.box, at.where), holds=False, mend=None)

        outside = zone_target(subjects[0], walls.reshape(6, 2, 3))
        row = PoseRow(space, subjects, [outside], job, tessellation_error(self.tolerance))
        return row.apart(far - self.tolerance - SLACK, describe, datum=far, most=far)

    def _protrusion(self, box: Floats, when: str) -> Measurement:
        beyond = self._beyond(box)
        side, axis = np.unravel_index(beyond.argmax(), beyond.shape)
        out, place = self.length(box), box.mean(axis=0)
        place[axis] = box[side, axis]
        fits = (beyond.sum(axis=0) <= self.tolerance).all()
        return Measurement(
            within(out, self.tolerance),
            out,
            f"sticks {wording.length(out)} out of the box along {'-+'[side]}{wording.AXES[axis]}"
            f"{when}{'' if fits else ', and is too large to fit'}",
            code="outside",
            place=place,
            mend=beyond[0].clip(0) - beyond[1].clip(0) if fits else None,
            box=self.box,
        )

    def length(self, box: Floats) -> float:
        return max(float(self._beyond(box).max()), 0.0)

    def quantity(self, geometry: VisibleGeometry) -> TimeFunction:
        def values(times: Floats, before: bool) -> Floats:
            return np.asarray(self._beyond(geometry.boxes(times, before)).max(axis=(1, 2)))

        return TimeFunction(geometry.keys, values, geometry.chord_errors, geometry.cost)


class Waypoint(Written):
    """Where the centre of a subject's box is at one moment."""

    at: Time
    """When."""
    center: Vector
    """Where, in the world."""


def _form_of_points(value: Any) -> str:
    return "list" if isinstance(value, list | dict) else "file"


class Path(ToleranceCheck):
    """The centre of each subject's box is at each point on time, or on the way to it too."""

    kind, measures, continuous, simulates = "path", "largest distance", True, True
    example = "select: /World/Cart, points: [{at: 2, center: [4, 0, 0.5]}]"

    points: Annotated[
        Annotated[list[Waypoint], Field(min_length=1), Tag("list")]
        | Annotated[NamedFile, Tag("file")],
        Discriminator(_form_of_points),
    ]
    """A list of {at, center}, or a CSV or xlsx file with the columns at, x, y and z."""
    tolerance: Length = MILLIMETRE
    """How far from each point it may be."""
    throughout: StrictBool = False
    """From each point to the next it goes straight, at a steady speed. Otherwise nothing is asked
    between them."""
    sheet: Text | None = None
    """Of a workbook that has content on several."""

    def grain(self) -> Grain:
        return "placed"

    @cached_property
    def _schedule(self) -> tuple[Floats, Floats]:
        if isinstance(self.points, list):
            return np.array([p.at for p in self.points]), np.array([p.center for p in self.points])
        table = read_table(self.points, ("at", *wording.AXES), self.sheet)
        if table.unread:
            raise InputError(
                f"{table.name} also has content on {wording.listing(table.unread)}, which would "
                "not be read. Name the sheet that has all the points with `sheet`."
            )
        if not table.rows:
            raise InputError(f"{self.points.name} has no points beneath its header.")
        places = [table.quantities(axis, quantities.LENGTH) for axis in wording.AXES]
        return np.array(table.quantities("at", quantities.TIME)), np.array(places).T

    def validate_parameters(self) -> None:
        if self.at is not None or self.during is not None:
            raise ValueError("the points give the times, so leave out `at` and `during`")
        is_workbook = not isinstance(self.points, list) and self.points.suffix.lower() in WORKBOOKS
        if self.sheet is not None and not is_workbook:
            raise ValueError("the points are in no workbook, so leave out `sheet`")
        try:
            self._schedule  # noqa: B018
        except InputError as error:
            raise ValueError(str(error)) from error
        times = self._schedule[0]
        if self.throughout and not 1 < len(times) == len(np.unique(times)):
            raise ValueError("`throughout` needs two points or more, each at a time of its own")

    def sentence(self) -> str:
        source = "" if isinstance(self.points, list) else f" of {self.points.name}"
        points = wording.counted(len(self._schedule[0]), "point")
        verb = "runs straight through" if self.throughout else "meets"
        return f"{self.select} {verb} the {points}{source} within {self.allowed}"

    def span(self, context: Context) -> Span:
        times = self._schedule[0]
        return self.in_range(Span(float(times.min()), float(times.max())), context)

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        times, wanted = self._schedule
        times = times.clip(job.span.start, job.span.end)
        centres = np.full_like(wanted, np.nan)
        keys = topology_changes(subject.parts)
        stretches = interval_at(keys, times)
        for geometry in visible_geometry_of(subject.parts, job.span, MILLIMETRE):
            if (here := stretches == interval_at(keys, geometry.span.start)).any():
                centres[here] = geometry.centres(times[here])
        offs, found = lengths(centres - wanted), []
        if (absent := np.isnan(offs)).any():
            index = int(absent.argmax())
            time, place = float(times[index]), wording.point(wanted[index])
            message = f"is not shown at {wording.seconds(time)}, when it should be at {place}"
            found.append(Measurement(False, None, message, code="not-shown", time=time))
        if not absent.all():
            index = int(np.nanargmax(offs))
            time = float(times[index])
            worst = _offset_from(wanted[index], centres[index], self.tolerance, job.when(time))
            missed = sum(not within(off, self.tolerance) for off in offs.tolist())
            count = f"it misses {missed:,} of {wording.counted(len(offs), 'point')}"
            found.append(replace(worst, message=f"{worst.message}; {count}", time=time))
        if self.throughout and all(each.holds for each in found):
            found += self._between_points(subject, job)
        return worst_of(found)

    def _line(self, times: Floats) -> Floats:
        """(k, 3): where it should be."""
        keys, points = self._schedule
        order = np.argsort(keys)
        return np.column_stack([np.interp(times, keys[order], each) for each in points[order].T])

    def _between_points(self, subject: Subject, job: Job) -> Iterator[Measurement]:
        goal = at_most(self.tolerance, floor=0.0)
        for span in job.span.split(topology_changes(subject.parts)):
            if not subject.parts_at(span.start):
                message = f"is not shown at {wording.seconds(span.start)}, between two points"
                yield Measurement(False, None, message, code="not-shown", time=span.start)

        def distance(geometry: VisibleGeometry) -> TimeFunction:
            return TimeFunction(
                merge((geometry.keys, self._schedule[0])),
                lambda times, before: lengths(geometry.centres(times, before) - self._line(times)),
                lambda starts, ends: lengths(geometry.centre_errors(starts, ends)),
                geometry.cost,
            )

        stretches = visible_geometry_of(subject.parts, job.span, tessellation_error(self.tolerance))
        worst = WorstCase.of(distance(each).worst(each.span, goal) for each in stretches)
        posed, wanted = subject.at(worst.time), self._line(np.array([worst.time]))[0]
        failure = _offset_from(wanted, posed.box().mean(axis=0), self.tolerance, posed.when)
        yield conclude_motion(replace(failure, code="off-path"), worst, goal)
