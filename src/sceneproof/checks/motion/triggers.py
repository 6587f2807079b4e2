"""Things that happen to a subject, and when they do."""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from sceneproof.basics import wording
from sceneproof.checks.attributes import Plain, Value, any_of, plain, same, shown, signal_of
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import refined, triangles_of
from sceneproof.checks.parameters import MILLIMETRE, Axis, Box, Coordinate, Text, Written
from sceneproof.collision.rigid_groups import VisibleGeometry, visible_geometry_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import box_mesh
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.search.worst_case import SearchGoal, TimeFunction, WorstCase
from sceneproof.geometry.search.zone import ZoneContact
from sceneproof.geometry.tolerances import EVENT_ROUNDING, JUST_BEFORE, SLACK
from sceneproof.scene.selection import Subject

NO_TIMES = math.inf, math.inf
"""The earliest and latest time of something that never happens."""
_KINDS = ("crosses", "enters", "leaves", "becomes")
_CLEARLY_OUT = 10 * SLACK


def _plane(value: Any) -> Any:
    keys = [str(key).strip().lower() for key in value] if isinstance(value, dict) else []
    if keys not in (["x"], ["y"], ["z"]):
        raise ValueError("must be one of x, y and z with a place along it, like {x: 4}")
    return value


def _setting(value: Any) -> Any:
    if not isinstance(value, dict) or len(value) != 1:
        raise ValueError("must be one attribute with a value, like {route: left}")
    return value


_One = Field(min_length=1, max_length=1)


class Trigger(Written):
    """One of `crosses`, `enters`, `leaves` and `becomes`."""

    model_config = ConfigDict(defer_build=True)

    crosses: Annotated[dict[Axis, Coordinate], _One, BeforeValidator(_plane)] | None = None
    """A plane, like {x: 4}: it gets there from the side that it is first shown on."""
    enters: Box | None = None
    """A box: it is in there, be it from the start."""
    leaves: Box | None = None
    """A box: it is out of there, having been in."""
    becomes: Annotated[dict[Text, Value], _One, BeforeValidator(_setting)] | None = None
    """An attribute and a value, like {route: left}: it has that value, or runs through it."""
    by: Literal["center", "any", "all"] = "center"
    """What has to get there: the centre of its box, any of its geometry, or all of it."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError("needs exactly one of `crosses`, `enters`, `leaves` and `becomes`")
        if self.becomes and self.by != "center":
            raise ValueError("`by` is about geometry, so it does not go with `becomes`")
        return self

    @property
    def box(self) -> Box | None:
        return self.enters or self.leaves

    def happening(self) -> str:
        """`crosses x = 4 m`."""
        if self.becomes:
            ((name, value),) = self.becomes.items()
            return f"has {name} = {shown(value)}"
        by = {"center": "", "any": " with any part", "all": " wholly"}[self.by]
        if self.crosses:
            ((axis, place),) = self.crosses.items()
            return f"crosses {axis} = {wording.length(place)}{by}"
        low, high = map(wording.point, self.box or ())
        return f"{'enters' if self.enters else 'leaves'} the box from {low} to {high}{by}"

    def state(self) -> str:
        """`is in the box ...`: what holds once it has happened."""
        verb, _, rest = self.happening().partition(" ")
        states = {"crosses": "is at or past", "enters": "is in", "leaves": "is out of"}
        return f"{states.get(verb, verb)} {rest}"

    def first(self, subject: Subject, job: Job) -> tuple[float, float]:
        """Between which two times it first holds."""
        if not self.leaves:
            return self._first(subject, job, job.span, undone=False)
        earliest, latest = self.first_undone(subject, job, job.span)
        if math.isinf(latest):
            return earliest, latest
        left = self._first(subject, job, Span(latest, job.span.end), undone=False)
        # It may have been in and out again before it was first seen in.
        return (earliest, left[1]) if latest - earliest > EVENT_ROUNDING else left

    def repeats(
        self, subject: Subject, job: Job, since: float, back: bool = False
    ) -> Iterator[tuple[float, float]]:
        """Between which two times it comes to hold again, each time that it does after `since`.

        With `back`, the same for crossing the plane the other way. Where it cannot be followed
        further, the two times are far apart, and are the last.
        """
        while True:
            ceased = self._first(subject, job, Span(since, job.span.end), True, back)
            if ceased == NO_TIMES:
                return
            # Until it has surely ceased, it may have ceased and happened again.
            found = ceased
            if ceased[1] - ceased[0] <= EVENT_ROUNDING:
                rest = Span(min(ceased[1] + EVENT_ROUNDING, job.span.end), job.span.end)
                if (found := self._first(subject, job, rest, False, back)) == NO_TIMES:
                    return
            yield found
            if found[1] - found[0] > EVENT_ROUNDING or found[1] >= job.span.end:
                return
            since = min(found[1] + EVENT_ROUNDING, job.span.end)

    def holds_within(self, subject: Subject, job: Job, span: Span) -> tuple[float, float]:
        """Between which two times of the span it first holds."""
        return self._first(subject, job, span, undone=False)

    def why_never(self, subject: Subject, job: Job) -> str:
        """`it gets no nearer than 20 mm, at 2 s`."""
        if self.becomes:
            signal = signal_of(subject, next(iter(self.becomes)), job)
            assert signal is not None
            values = (plain(signal.at(each.start)) for each in job.span.split(signal.keys))
            return f"it is {any_of(dict.fromkeys([*values, plain(signal.at(job.span.end))]))}"
        if self.leaves:
            was_in = self.first_undone(subject, job, job.span) != NO_TIMES
            whole = " wholly" if self.by == "any" else ""
            return "it stays in" if was_in else f"it is never{whole} in it"
        geometries = list(visible_geometry_of(subject.parts, job.span, MILLIMETRE))
        margins_of, goal = self._margins(geometries[0]), SearchGoal(-math.inf)
        worst = WorstCase.of(
            self._quantity(f, margins_of, False).worst(f.span, goal) for f in geometries
        )
        return f"at its nearest it is {wording.length(-worst.value)} short{job.when(worst.time)}"

    def first_undone(self, subject: Subject, job: Job, span: Span) -> tuple[float, float]:
        """Between which two times of the span it first does not hold."""
        return self._first(subject, job, span, undone=True)

    def _first(
        self, subject: Subject, job: Job, span: Span, undone: bool, back: bool = False
    ) -> tuple[float, float]:
        if self.becomes:
            time = self._first_with_value(subject, job, span, undone)
            return time, time
        first = next(visible_geometry_of(subject.parts, job.span, MILLIMETRE))
        margins_of = self._margins(first, back)
        for geometry in visible_geometry_of(subject.parts, span, MILLIMETRE):
            found = self._quantity(geometry, margins_of, undone).first_reached(geometry.span)
            if found != NO_TIMES:
                return found
        return NO_TIMES

    def _margins(self, first: VisibleGeometry, back: bool = False) -> Callable[[Floats], Floats]:
        """From (k, 2, 3) boxes to rows of margins, all positive when it holds (`leaves`: any)."""
        if self.crosses:
            ((name, place),) = self.crosses.items()
            axis = wording.AXES.index(name)
            rises = (first.centres(np.array([first.span.start]))[0, axis] <= place) != back
            side = int(rises == (self.by == "any"))
            return lambda boxes: (self._sides(boxes)[:, side, axis, None] - place) * (2 * rises - 1)
        box, outwards = np.array(self.box), 1 if self.leaves else -1
        signs = np.array([[-outwards], [outwards]])
        return lambda boxes: ((self._sides(boxes) - box) * signs).reshape(-1, 6)

    def _sides(self, boxes: Floats) -> Floats:
        return boxes.mean(axis=1, keepdims=True).repeat(2, axis=1) if self.by == "center" else boxes

    def _quantity(
        self, geometry: VisibleGeometry, margins_of: Callable[[Floats], Floats], undone: bool
    ) -> TimeFunction:
        # Lying on a box's side is being in it, not out of it.
        is_any = bool(self.leaves) != undone
        if self.box and self.by == ("all" if self.leaves else "any"):
            # The box around a subject may meet a zone that none of its surface does.
            contact = _contact(geometry, np.array(self.box))
            return contact.parting(_CLEARLY_OUT) if is_any else contact.meeting()

        def values(times: Floats, before: bool) -> Floats:
            margins = margins_of(geometry.boxes(times, before)) * (-1 if undone else 1)
            return margins.max(axis=1) - _CLEARLY_OUT if is_any else margins

        def excess(starts: Floats, ends: Floats) -> Floats:
            return np.asarray(geometry.inward_errors(starts, ends).max(axis=(1, 2)))

        return TimeFunction(geometry.keys, values, excess, geometry.cost)

    def _first_with_value(self, subject: Subject, job: Job, span: Span, undone: bool) -> float:
        ((name, wanted),) = (self.becomes or {}).items()
        signal = signal_of(subject, name, job)
        assert signal is not None
        for piece in span.split(signal.keys):
            first = plain(signal.at(piece.start))
            last = first if piece.is_moment else plain(signal.at(piece.end, True))
            if undone and not (same(first, wanted) and same(last, wanted)):
                return piece.start
            if not undone and (share := _share_at(wanted, first, last)) is not None:
                return piece.start + share * (piece.end - piece.start)
        return math.inf


def _contact(geometry: VisibleGeometry, box: Floats) -> ZoneContact:
    def encloses(time: float, before: bool) -> bool:
        from sceneproof.geometry.body import Body, Piece
        from sceneproof.geometry.distance import nearest
        from sceneproof.scene.bodies import body_of

        parts = [part for group in geometry.groups for part in group.parts]
        moment = max(time - JUST_BEFORE * before, geometry.span.start)
        return bool(nearest(body_of(parts, moment, MILLIMETRE), Body([Piece(box_mesh(box))]), 0.0))

    meshes = [(group.track(), triangles_of(group)) for group in map(refined, geometry.groups)]
    return ZoneContact(meshes, box, encloses)


def _share_at(wanted: Plain, first: Plain, last: Plain) -> float | None:
    """How far along a piece its value is the wanted one."""
    if same(first, wanted):
        return 0.0
    if same(last, wanted):
        return 1.0
    if not (
        isinstance(first, float) and isinstance(last, float) and isinstance(wanted, int | float)
    ):
        return None
    return (wanted - first) / (last - first) if (first - wanted) * (last - wanted) < 0 else None
