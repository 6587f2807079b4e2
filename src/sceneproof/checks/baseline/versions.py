"""Two versions of one subject: which parts and points correspond, and whether they move alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.collision.rigid_groups import has_fixed_points
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import corners, transform, union
from sceneproof.geometry.motion.pose import Chain, Pose
from sceneproof.geometry.motion.steps import Step
from sceneproof.geometry.motion.timeline import Span, grid
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.tolerances import FINEST_COMPARISON
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.shapes import PolygonMesh, Surface

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body

Views = dict[Chain, Pose]

_PRIMITIVE_SHARE = 1e-3
"""Of a primitive's size: the error of the points by which two of them are compared."""
_BETWEEN_KEYS = 0.382
"""Of the way from one key to the next. Two curves may well meet halfway, but hardly here too."""


@dataclass(frozen=True)
class Versions:
    """The parts of one subject that are shown at one time, now and in the baseline."""

    path: str
    time: float
    now: list[Part]
    then: list[Part]

    @cached_property
    def pairs(self) -> list[tuple[Part, Part]] | str:
        """Each part with its earlier version, or a message that names those with none."""
        now, then = ({(p.instance, p.path): p for p in parts} for parts in (self.now, self.then))
        if len(now) == len(then) == 1:
            return [(self.now[0], self.then[0])]
        for verb, keys in (("lost", then.keys() - now), ("gained", now.keys() - then)):
            if keys:
                return f"has {verb} {wording.listing(sorted(a or b for a, b in keys))}"
        return [(part, then[key]) for key, part in now.items()]

    @cached_property
    def _matched(self) -> list[tuple[tuple[Part, Floats], tuple[Part, Floats]]] | str:
        if isinstance(self.pairs, str):
            return self.pairs
        matched = []
        for part, earlier in self.pairs:
            if isinstance(found := _corresponding(part, earlier, self.time), str):
                return found + ("" if part.path == self.path else f" in {part.path}")
            matched.append(((part, found[0]), (earlier, found[1])))
        return matched

    def points(self) -> tuple[Floats, Floats] | str:
        """Corresponding points in the world, or a message that says why there are none."""
        if isinstance(self._matched, str):
            return self._matched
        now, then = (
            np.vstack([transform(points, part.pose.at(self.time)) for part, points in side])
            for side in zip(*self._matched, strict=True)
        )
        return now, then

    def bodies(self, error: float) -> tuple[Body, Body]:
        from sceneproof.scene.bodies import body_of

        return body_of(self.now, self.time, error), body_of(self.then, self.time, error)

    def move_alike(self, span: Span) -> bool:
        """Whether every part has the very motion that it had, so that nothing need be searched."""
        return not isinstance(self.pairs, str) and all(
            _is_same_motion(part, earlier, span) for part, earlier in self.pairs
        )

    def tracks(
        self, span: Span, mine: Views | None = None, theirs: Views | None = None
    ) -> list[tuple[Track, Track]] | None:
        """Corresponding points through the span, if any. Views stand in for the parts' chains."""

        def track(part: Part, points: Floats, views: Views | None) -> Track:
            pose = Pose(part.pose.matrix).then(views[part.pose.chain]) if views else part.pose
            return Track(_surface(part).cage if part.shape.deforms else points, pose, span)

        if isinstance(self._matched, str) or not all(map(has_fixed_points, self.now + self.then)):
            return None
        found = [(track(*now, mine), track(*then, theirs)) for now, then in self._matched]
        return found if all(now.count == then.count for now, then in found) else None

    def box_tracks(self, span: Span) -> list[tuple[Track, Track]] | None:
        """Where each version is one rigid body: the box around both, as each would carry it."""
        chains = [{part.pose.chain for part in side} for side in (self.now, self.then)]
        deforms = any(part.shape.deforms for part in self.now + self.then)
        if deforms or any(len(side) > 1 for side in chains):
            return None
        one, other = (side.pop() for side in chains)
        if any(chain.rigid_tail < len(chain.steps) for chain in (one, other)):
            return None
        box = corners(union(boxes_of(self.now, self.time)))
        mine, theirs = (
            Pose(np.linalg.inv(x.at(self.time)).astype(np.float64), x) for x in (one, other)
        )
        return [(Track(box, mine, span), Track(box, theirs, span))]


def largest_offset(offsets: Floats, places: Floats) -> tuple[float, Floats]:
    distances = lengths(offsets)
    return float(distances.max()), places[distances.argmax()]


def _surface(part: Part) -> Surface:
    assert isinstance(part.shape, Surface)
    return part.shape


def _corresponding(part: Part, earlier: Part, time: float) -> tuple[Floats, Floats] | str:
    """The points of both in their own coordinates, or how their topologies differ.

    A subdivision surface moves no further than the points of its cage.
    """
    if part.shape.subdivision != earlier.shape.subdivision:
        return "has another subdivision scheme or other creases than in the baseline"
    now, then = form_of(part, time).cage, form_of(earlier, time).cage
    if isinstance(now, PolygonMesh) and isinstance(then, PolygonMesh):
        if now.faces.same_as(then.faces):
            return now.points, then.points
        is_still = not (part.shape.deforms or earlier.shape.deforms)
        if is_still and np.array_equal(_edges(now), _edges(then)):
            return now.points, now.points
    else:
        for share in (_PRIMITIVE_SHARE, np.inf):
            (first, points), (second, others) = (
                form.tessellated(share * max(float(np.ptp(form.box)), FINEST_COMPARISON))
                for form in (now, then)
            )
            if np.array_equal(first.triangles, second.triangles):
                return points, others
    return "has other points or faces than in the baseline"


def _edges(mesh: PolygonMesh) -> Floats:
    """Each edge of each face by its two ends, sorted: the same however the points are numbered."""
    counts, indices = mesh.faces.counts, mesh.faces.indices
    following, ends = np.arange(1, len(indices) + 1), np.cumsum(counts)
    following[ends - 1] = ends - counts
    edges = np.hstack((mesh.points[indices], mesh.points[indices[following]]))
    return np.asarray(edges[np.lexsort(edges.T)])


def _is_same_motion(part: Part, earlier: Part, span: Span) -> bool:
    if not is_same_pose(part.pose, earlier.pose):
        return False
    now, then = _surface(part).cage, _surface(earlier).cage
    if not np.array_equal(now.keys, then.keys):
        return False
    if not len(now.keys):
        found = _corresponding(part, earlier, span.start)
        return not isinstance(found, str) and np.array_equal(*found)
    cuts = grid(now.keys, span.start, span.end)
    within = [*cuts[:-1], *(cuts[:-1] + _BETWEEN_KEYS * np.diff(cuts))]
    moments = [(time, False) for time in within] + [(time, True) for time in cuts[1:]]
    moments += [] if span.open else [(span.end, False)]
    return all(np.array_equal(now.points_at(*at), then.points_at(*at)) for at in moments)


def is_same_pose(pose: Pose, other: Pose) -> bool:
    """Whether both are made of equal steps."""
    mine, theirs = pose.chain.steps, other.chain.steps
    is_alike = len(mine) == len(theirs) and np.array_equal(pose.matrix, other.matrix, True)
    return is_alike and all(map(_is_same_step, mine, theirs))


def _is_same_step(step: Any, other: Any) -> bool:
    """By the arrays and steps that it is made of."""
    if not isinstance(step, Step):
        return np.array_equal(step, other)
    fields = vars(step).keys() & vars(other).keys()
    is_alike = type(step) is type(other)
    return is_alike and all(_is_same_step(vars(step)[name], vars(other)[name]) for name in fields)
