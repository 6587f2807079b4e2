"""Bodies through a span of time: posed at any moment, and swept from one moment to another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from sceneproof.collision.movement import cuts_of
from sceneproof.collision.rigid_groups import RigidGroup
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Floats, batches, lengths
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_of, joined, padded, union
from sceneproof.geometry.motion.pose import Pose, relative_poses
from sceneproof.geometry.motion.timeline import NO_KEYS, Span, interval_at, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.worst_case import subdivided
from sceneproof.geometry.sweep import Sweep
from sceneproof.geometry.tolerances import FAR, SLACK
from sceneproof.scene.layout import Part

_BODIES_KEPT = 32
_POINTS_KEPT = 2000
_MOST_EXTRA_CUTS = 2048
_CHORD_ERROR_SHARE = 0.005
"""Of a body's size: the chord error by which its swept boxes may be padded."""


class SweptBody(ABC):
    """Parts that keep their triangles and stay shown throughout `span`."""

    span: Span
    parts: Sequence[Part]
    """One for each piece of its bodies."""
    keys: Floats = NO_KEYS
    moves = False

    @abstractmethod
    def body(self, time: float, before: bool = False) -> Body: ...

    @abstractmethod
    def boxes(self, times: Floats, before: bool = False) -> Floats:
        """(k, 2, 3) boxes that hold it."""

    def chord_error_over(self, start: float, end: float) -> float:
        """The chord error in one interval, which may span keys."""
        return 0.0

    def sweep(self, start: float, end: float) -> Sweep:
        first = self.body(start)
        return Sweep(first, self.body(end, True) if self.moves else first)


class StaticBody(SweptBody):
    """Parts of a snapshot that do not change."""

    def __init__(self, snapshot: Snapshot, indices: list[int], span: Span) -> None:
        self.snapshot, self.indices, self.span = snapshot, indices, span
        self.parts = [snapshot.parts[index] for index in indices]

    @cached_property
    def _body(self) -> Body:
        return self.snapshot.body(self.indices)

    def body(self, time: float, before: bool = False) -> Body:
        return self._body

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        return np.broadcast_to(union(self.snapshot.boxes[self.indices]), (len(times), 2, 3))


class MovingBody(SweptBody):
    """A rigid group, in the world or in another frame that keeps distances."""

    def __init__(self, group: RigidGroup, frame: Pose | None = None) -> None:
        """`frame` takes the place of the chain of a group that is already `without_spin`."""
        group = group if frame else group.without_spin()
        self.group, self.span, self.parts = group, group.span, group.parts
        self._frame = frame or group.world
        self.bounding = group.bounding_track(self._frame)
        self.keys, self.moves = self.bounding.keys, self.bounding.moves
        self._bodies: dict[tuple[float, bool], Body] = {}
        self._envelopes: dict[float, tuple[Floats, Floats]] = {}

    @cached_property
    def _track(self) -> Track:
        return self.group.track(self._frame)

    def body(self, time: float, before: bool = False) -> Body:
        key = (time, before) if self.moves else (self.span.start, False)
        if key not in self._bodies:
            if len(self._bodies) >= min(_BODIES_KEPT, 3 + _POINTS_KEPT // self._track.count):
                del self._bodies[next(iter(self._bodies))]
            points, starts = self._track.at(np.array(key[:1]), key[1])[0], self.group.starts
            self._bodies[key] = Body(
                Piece(mesh, points[starts[index] : starts[index + 1]])
                for index, mesh in enumerate(self.group.meshes)
            )
        return self._bodies[key]

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        parts = batches(len(times), self.bounding.count)
        return np.concatenate([box_of(self.bounding.at(times[part], before)) for part in parts])

    def chord_error_over(self, start: float, end: float) -> float:
        return self.bounding.chord_error_over(start, end)

    def envelope(self, start: float, end: float, precision: float) -> Floats:
        """A box that holds it in the world throughout, to within `precision` if it can."""
        if precision not in self._envelopes:
            cuts, error = cuts_of([self.bounding], self.span, precision)
            boxes = joined(self.group.boxes(cuts[:-1]), self.group.boxes(cuts[1:], True))
            self._envelopes[precision] = cuts, padded(boxes, min(error, FAR))
        cuts, boxes = self._envelopes[precision]
        first, last = interval_at(cuts[1:-1], start), interval_at(cuts[1:-1], end, before=True)
        return union(boxes[int(first) : int(max(first, last)) + 1])

    @cached_property
    def size(self) -> float:
        ends = self.boxes(np.array([self.span.start, self.span.end]), True)
        return max(float(lengths(ends[:, 1] - ends[:, 0]).max()), SLACK)

    @cached_property
    def cuts(self) -> Floats:
        """Times between which it goes nearly straight, and no further than its own size."""
        keys, rates = self.bounding.grid, self.bounding.rates
        if not self.moves or self.span.is_moment:
            return keys
        to_curve = np.sqrt(rates.acceleration / (8 * _CHORD_ERROR_SHARE * self.size))
        per_second = np.maximum(rates.speed / self.size, to_curve)
        return subdivided(keys, per_second * np.diff(keys), _MOST_EXTRA_CUTS)

    @cached_property
    def swept_boxes(self) -> tuple[Floats, Floats]:
        """k + 1 times, and the k boxes that hold it between them, each about twice its size."""
        cuts = self.cuts
        starts, ends = cuts[:-1], cuts[1:]
        at_cuts = self.boxes(cuts[:-1] if self.span.open else cuts)
        arriving = self.boxes(ends, not self.span.is_moment)
        boxes = joined(at_cuts[: len(starts)], arriving)
        boxes[-1] = joined(boxes[-1], at_cuts[-1])
        boxes = padded(boxes, self.bounding.chord_errors(starts, ends))
        moves = np.abs(arriving - at_cuts[: len(starts)]).max(axis=(1, 2))
        sizes_travelled = (np.cumsum(moves) - moves) // self.size
        firsts = np.flatnonzero(np.diff(sizes_travelled, prepend=-1))
        low = np.minimum.reduceat(boxes[:, 0], firsts)
        high = np.maximum.reduceat(boxes[:, 1], firsts)
        return np.append(cuts[firsts], cuts[-1]), np.stack((low, high), axis=1).clip(-FAR, FAR)


class CompoundBody(SweptBody):
    """Several swept bodies in the world, taken as one body."""

    def __init__(self, members: Sequence[SweptBody], span: Span) -> None:
        self._members, self.span = members, span
        self.parts = [part for member in members for part in member.parts]
        self.keys = merge(member.keys for member in members)
        self.moves = any(member.moves for member in members)

    def body(self, time: float, before: bool = False) -> Body:
        if len(self._members) == 1:
            return self._members[0].body(time, before)
        return Body(piece for each in self._members for piece in each.body(time, before).pieces)

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        return reduce(joined, (member.boxes(times, before) for member in self._members))

    def chord_error_over(self, start: float, end: float) -> float:
        return max((member.chord_error_over(start, end) for member in self._members), default=0.0)


def in_relative_frame(one: SweptBody, other: SweptBody) -> tuple[SweptBody, SweptBody]:
    """The two in the frame of one of them: whichever makes the other's path straighter."""
    if not (
        isinstance(one, MovingBody) and isinstance(other, MovingBody) and one.moves and other.moves
    ):
        return one, other
    chains = one.group.world.chain, other.group.world.chain
    mine, theirs = relative_poses(*chains)
    in_other_frame = MovingBody(one.group, mine), MovingBody(other.group, theirs)
    if not (bending := sum(map(_bending, in_other_frame))):
        return in_other_frame
    theirs, mine = relative_poses(*reversed(chains))
    in_own_frame = MovingBody(one.group, mine), MovingBody(other.group, theirs)
    return in_other_frame if bending <= sum(map(_bending, in_own_frame)) else in_own_frame


def _bending(body: MovingBody) -> float:
    """Grows as the number of chords that it takes to follow the path."""
    if not body.moves:
        return 0.0
    return float(np.sqrt(body.bounding.rates.acceleration) @ np.diff(body.bounding.grid))
