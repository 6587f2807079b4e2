"""Where subjects are."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from sceneproof.basics import quantities, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import Status
from sceneproof.basics.tables import read_table
from sceneproof.checks.base import worst_of
from sceneproof.checks.context import Context, Job
from sceneproof.checks.motion.base import MotionCheck, concluded
from sceneproof.checks.outcome import Curve, Observation, as_point, status_of
from sceneproof.checks.parameters import (
    MILLIMETRE,
    Box,
    Length,
    NamedFile,
    Time,
    Vector,
    Written,
    within,
)
from sceneproof.checks.proof import at_most, curve_error, curve_of
from sceneproof.collision.rigid_groups import switches
from sceneproof.collision.visible_geometry import VisibleGeometry, figures_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span, piece_at
from sceneproof.geometry.motion.track import lengths
from sceneproof.geometry.search.goal import Worst
from sceneproof.geometry.search.pieces import Quantity
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject


def _box_at(subject: Subject, time: float) -> Floats:
    return union(boxes_of(subject.parts_at(time), time))


def _stands(subject: Subject, span: Span) -> bool:
    return span.is_moment or not any(part.changes for part in subject.parts)


def _misplaced(name: str, centre: Floats, wanted: Floats, time: float, job: Job) -> Observation:
    off = float(lengths(wanted - centre))
    message = (
        f"is {wording.length(off)} from {wording.point(wanted)}{job.when(time)}: "
        f"its centre is at {wording.point(centre)}"
    )
    where, move = as_point(centre), as_point(wanted - centre)
    seen = Observation(name, Status.FAIL, message, "misplaced", off, off, time=time, place=where)
    return replace(seen, mend=move, segment=(where, as_point(wanted)))


def _curve(
    label: str, of_box: Callable[[Floats], float], subject: Subject, job: Job, limit: float
) -> Curve | None:
    def at(time: float) -> float | None:
        return of_box(_box_at(subject, time)) if subject.parts_at(time) else None

    return curve_of(label, at, job.span, max=limit)


class Position(MotionCheck):
    """The centre of each subject's box is at a point. With `during`, it stays there."""

    kind, measures, continuous = "position", "distance", False
    example = "select: /World/Tray, center: [0.5, 0, 0.03]"

    center: Vector
    """In the world."""
    tolerance: Length = MILLIMETRE
    """How far from there it may be."""

    def sentence(self) -> str:
        tolerance = wording.length(self.tolerance)
        return f"{self.select} is centred at {wording.point(self.center)} within {tolerance}"

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def measure(self, subject: Subject, job: Job) -> Observation:
        def off(box: Floats) -> float:
            return float(lengths(box.mean(axis=0) - self.center))

        goal, start = at_most(self.tolerance), job.span.start
        if _stands(subject, job.span):
            worst = Worst(value := off(_box_at(subject, start)), start, value)
        else:
            figures = figures_of(subject.parts, job.span, curve_error(self.tolerance))
            worst = Worst.of(self._distance(each).worst(each.span, goal) for each in figures)
        if worst.bound <= goal.limit:
            return Observation(subject.name, Status.PASS, measured=worst.value, badness=worst.value)
        centre = _box_at(subject, worst.time).mean(axis=0)
        seen = _misplaced(subject.name, centre, np.array(self.center), worst.time, job)
        curve = _curve("distance from its place", off, subject, job, self.tolerance)
        return concluded(replace(seen, curve=curve), worst, goal)

    def _distance(self, figure: VisibleGeometry) -> Quantity:
        return Quantity(
            figure.keys,
            lambda times, before: lengths(figure.centres(times, before) - self.center),
            lambda starts, ends: lengths(figure.centre_stray(starts, ends)),
            figure.cost,
        )


class Inside(MotionCheck):
    """Each subject stays in the box."""

    kind, measures = "inside", "furthest protrusion along an axis"
    example = "select: /World/Robot, box: [[-2, -2, 0], [2, 2, 3]]"

    box: Box
    """Its least corner, then its greatest."""
    tolerance: Length = MILLIMETRE
    """How far it may stick out."""

    def sentence(self) -> str:
        low, high = map(wording.point, self.box)
        return f"{self.select} stays in the box from {low} to {high}"

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def _beyond(self, boxes: Floats) -> Floats:
        """(..., 2, 3): how far each side is past the box's."""
        return np.asarray((boxes - self.box) * [[-1], [1]])

    def measure(self, subject: Subject, job: Job) -> Observation:
        def protrusion(box: Floats) -> float:
            return max(float(self._beyond(box).max()), 0.0)

        goal, start = at_most(self.tolerance, floor=0.0), job.span.start
        if _stands(subject, job.span):
            out = float(self._beyond(_box_at(subject, start)).max())
            worst = Worst(out, start, out)
        else:
            figures = figures_of(subject.parts, job.span, curve_error(self.tolerance))
            worst = Worst.of(self._protrusion(each).worst(each.span, goal) for each in figures)
        out = max(worst.value, 0.0)
        if worst.bound <= goal.limit:
            return Observation(subject.name, Status.PASS, measured=out, badness=worst.value)
        box = _box_at(subject, worst.time)
        beyond = self._beyond(box)
        side, axis = np.unravel_index(beyond.argmax(), beyond.shape)
        place = box.mean(axis=0)
        place[axis] = box[side, axis]
        fits = (beyond.sum(axis=0) <= self.tolerance).all()
        message = (
            f"sticks {wording.length(out)} out of the box along {'-+'[side]}{wording.AXES[axis]}"
            f"{job.when(worst.time)}{'' if fits else ', and is too large to fit'}"
        )
        seen = Observation(
            subject.name,
            Status.FAIL,
            message,
            "outside",
            out,
            out,
            time=worst.time,
            place=as_point(place),
            mend=as_point(beyond[0].clip(0) - beyond[1].clip(0)) if fits else None,
            box=self.box,
            curve=_curve("protrusion", protrusion, subject, job, self.tolerance),
        )
        return concluded(seen, worst, goal)

    def _protrusion(self, figure: VisibleGeometry) -> Quantity:
        def values(times: Floats, before: bool) -> Floats:
            return np.asarray(self._beyond(figure.boxes(times, before)).max(axis=(1, 2)))

        return Quantity(figure.keys, values, figure.stray, figure.cost)


class Waypoint(Written):
    """Where the centre of a subject's box is at one moment."""

    at: Time
    """When."""
    center: Vector
    """Where, in the world."""


def _form_of_points(value: Any) -> str:
    return "list" if isinstance(value, list | dict) else "file"


class Path(MotionCheck):
    """The centre of each subject's box is at each point on time. Nothing is asked between them."""

    kind, measures = "path", "largest distance"
    example = "select: /World/Cart, points: [{at: 2, center: [4, 0, 0.5]}]"

    points: Annotated[
        Annotated[list[Waypoint], Field(min_length=1), Tag("list")]
        | Annotated[NamedFile, Tag("file")],
        Discriminator(_form_of_points),
    ]
    """A list of {at, center}, or a CSV or xlsx file with the columns at, x, y and z."""
    tolerance: Length = MILLIMETRE
    """How far from each point it may be."""

    @cached_property
    def _schedule(self) -> tuple[Floats, Floats]:
        if isinstance(self.points, list):
            return np.array([p.at for p in self.points]), np.array([p.center for p in self.points])
        table = read_table(self.points, ("at", *wording.AXES))
        if not table.rows:
            raise InputError(f"{self.points.name} has no points beneath its header.")
        places = [table.quantities(axis, quantities.LENGTH) for axis in wording.AXES]
        return np.array(table.quantities("at", quantities.TIME)), np.array(places).T

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        if self.at is not None or self.during is not None:
            raise ValueError("the points give the times, so leave out `at` and `during`")
        try:
            self._schedule  # noqa: B018
        except InputError as error:
            raise ValueError(str(error)) from error
        return self

    def sentence(self) -> str:
        source = "" if isinstance(self.points, list) else f" of {self.points.name}"
        points = wording.counted(len(self._schedule[0]), "point")
        return f"{self.select} meets the {points}{source} within {wording.length(self.tolerance)}"

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def span(self, context: Context) -> Span:
        times = self._schedule[0]
        return self.in_range(Span(float(times.min()), float(times.max())), context)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        # Only single moments are asked about, so nothing has to be followed.
        return [self.measure(subject, job) for subject in subjects]

    def measure(self, subject: Subject, job: Job) -> Observation:
        times, wanted = self._schedule
        times = times.clip(job.span.start, job.span.end)
        centres = np.full_like(wanted, np.nan)
        keys = switches(subject.parts)
        stretches = piece_at(keys, times)
        for figure in figures_of(subject.parts, job.span, MILLIMETRE):
            if (here := stretches == piece_at(keys, figure.span.start)).any():
                centres[here] = figure.centres(times[here])
        return worst_of(self._observations(subject.name, times, centres, wanted, job))

    def _observations(
        self, name: str, times: Floats, centres: Floats, wanted: Floats, job: Job
    ) -> Iterable[Observation]:
        offs = lengths(centres - wanted)
        if (absent := np.isnan(offs)).any():
            index = int(absent.argmax())
            time, place = float(times[index]), wording.point(wanted[index])
            message = f"is not shown at {wording.seconds(time)}, when it should be at {place}"
            yield Observation(name, Status.FAIL, message, "not-shown", time=time)
        if not absent.all():
            index = int(np.nanargmax(offs))
            seen = _misplaced(name, centres[index], wanted[index], float(times[index]), job)
            missed = sum(not within(off, self.tolerance) for off in offs.tolist())
            message = (
                f"{seen.message}; it misses {missed:,} of {wording.counted(len(offs), 'point')}"
            )
            yield replace(
                seen, status=status_of(within(offs[index], self.tolerance)), message=message
            )
