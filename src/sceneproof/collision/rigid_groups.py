"""Rigid groups: parts that move as one while they are shown, and their boxes through time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from sceneproof.geometry.arrays import Floats, batches
from sceneproof.geometry.boxes import box_of, corners, joined, transform, union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.pose import IDENTITY, Pose
from sceneproof.geometry.motion.steps import MotionBounds, Slerp, Step
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.motion.track import POSING_COST, MovingPoints, Track, boxes_around
from sceneproof.geometry.tolerances import MATRIX_ROUNDING
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_under, form_of, own_error
from sceneproof.scene.shapes import Form, PolygonMesh, Primitive, Surface
from sceneproof.scene.tessellation import tessellation

_FEW_PARTS = 8
_FEW_POINTS = 400
_MANY_POSITIONS = 100_000


class RigidGroup:
    """Undeformed parts under one animated transform, or one deforming part with fixed faces."""

    def __init__(self, parts: Sequence[Part], span: Span, error: float) -> None:
        self.parts, self.span, self._error = parts, span, error
        self.world = Pose(IDENTITY, parts[0].pose.chain)
        """From the frame in which its parts lie to the world."""
        self.deforms = len(_shape(parts[0]).keys) > 0 and not span.is_moment
        self._forms = [form_of(part, span.start) for part in parts]
        self._matrices = np.array([part.pose.matrix for part in parts])

    def without_spin(self) -> RigidGroup:
        """The same surface, without the turns that leave it in place, like those of a ball.

        Its points are not the thing's own, so it suits only questions about the space it takes.
        """
        if self.deforms or not all(map(_is_round, self._forms)):
            return self
        steps, matrices = self.world.chain.steps, self._matrices
        while steps and (isinstance(steps[0], Slerp) or not len(steps[0].keys)):
            turns = matrices_through(steps[0], self.span)
            placed = zip(self._forms, matrices, strict=True)
            if not all(_stays_in_place(form, matrix @ turns) for form, matrix in placed):
                break
            steps, matrices = steps[1:], matrices @ turns[0]
        if matrices is self._matrices:
            return self
        group, rest = RigidGroup(self.parts, self.span, self._error), Pose.of(steps)
        group.world, group._matrices = Pose(IDENTITY, rest.chain), matrices @ rest.matrix
        return group

    @cached_property
    def part_boxes(self) -> Floats:
        """In its own frame, at the start."""
        return boxes_under(self._forms, self._matrices)

    @cached_property
    def box(self) -> Floats:
        return union(self.part_boxes)

    @cached_property
    def size(self) -> float:
        """The diagonal of its own box in metres, at the start."""
        sides = (self.box[1] - self.box[0])[:, None] * self.world.at(self.span.start)[:3, :3]
        return float(np.linalg.norm(sides))

    @cached_property
    def meshes(self) -> list[TriMesh]:
        return [mesh for mesh, _ in self._surfaces]

    @cached_property
    def points(self) -> Floats:
        """Those of `meshes`, one after another, in its own frame at the start."""
        placed = zip(self._surfaces, self._matrices, strict=True)
        return np.concatenate([transform(points, matrix) for (_, points), matrix in placed])

    @cached_property
    def starts(self) -> list[int]:
        """Where each part's points begin, and the last one's end."""
        return list(np.cumsum([0, *(len(mesh.points) for mesh in self.meshes)]).tolist())

    def part_of(self, point: int) -> Part:
        return self.parts[int(np.searchsorted(self.starts, point, side="right")) - 1]

    def track(self, frame: Pose | None = None) -> Track:
        """Of all its points, in the world or with `frame` in place of its chain."""
        frame = frame or self.world
        if not self.deforms:
            return Track(self.points, frame, self.span)
        return Track(self._deforming, Pose(self._matrices[0]).then(frame), self.span)

    def bounding_track(self, frame: Pose | None = None) -> Track:
        """Of a few points whose convex hull holds it: the corners of its box, unless it deforms."""
        if self.deforms:
            pose = Pose(self._matrices[0]).then(frame or self.world)
            return Track(_shape(self.parts[0]).cage, pose, self.span)
        return Track(corners(self.box), frame or self.world, self.span)

    def centre_track(self) -> Track:
        """Of the centre of its own box; where it deforms, of the mean of its points."""
        if not self.deforms:
            return Track(self.box.mean(axis=0)[None], self.world, self.span)
        return Track(_MeanPoint(_shape(self.parts[0]).cage), self.parts[0].pose, self.span)

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        """Its exact (k, 2, 3) boxes in the world."""
        if not self.deforms:
            return self._boxes_under(self.world.matrices(times, before))
        matrices = self.parts[0].pose.matrices(times, before)
        forms = (form_of(self.parts[0], time, before) for time in times.tolist())
        return np.array([form.boxes(m[None])[0] for form, m in zip(forms, matrices, strict=True)])

    def chord_boxes(self, starts: Floats, ends: Floats) -> Floats:
        """(3, k, 2, 3): its boxes at the starts, at the ends, and halfway along the chords."""
        if not (self.deforms or self.only_translates):
            first, last = self.world.matrices(starts), self.world.matrices(ends, True)
            frames = np.concatenate((first, last, (first + last) / 2))
            return self._boxes_under(frames).reshape(3, -1, 2, 3)
        first, last = self.boxes(starts), self.boxes(ends, True)
        if self.only_translates:
            return np.array((first, last, (first + last) / 2))
        track = self.track()
        halfway = [
            box_of((track.at(starts[batch]) + track.at(ends[batch], True)) / 2)
            for batch in batches(len(starts), track.count)
        ]
        return np.array((first, last, np.concatenate(halfway)))

    def box_cost(self) -> int:
        """Of one box, in points transformed."""
        if self.deforms:
            return self._deformed_point_count + POSING_COST
        return min(self._mesh_point_count, _FEW_POINTS) + 8 * len(self.parts)

    @cached_property
    def only_translates(self) -> bool:
        """Between its keys. It may still jump to another orientation at a key."""
        chain = self.world.chain
        if self.deforms or chain.rigid_tail < len(chain.steps):
            return False
        cuts = grid(chain.keys, self.span.start, self.span.end)
        return not any(step.turning(cuts[:-1], cuts[1:]).any() for step in chain.steps)

    @cached_property
    def _deformed_point_count(self) -> int:
        return self.track().count

    @cached_property
    def _mesh_point_count(self) -> int:
        """0 unless all its parts are meshes, since the points of a curved shape are not exact."""
        counts = [len(form.points) for form in self._forms if isinstance(form, PolygonMesh)]
        return sum(counts) if len(counts) == len(self._forms) else 0

    def _boxes_under(self, frames: Floats) -> Floats:
        count = self._mesh_point_count
        if self.only_translates:
            if (frames[:, :3, :3] == frames[0, :3, :3]).all():
                box = union(boxes_under(self._forms, self._matrices @ frames[0]))
                return np.asarray(box + (frames[:, 3:, :3] - frames[0, 3:, :3]))
        elif count * len(frames) > _MANY_POSITIONS or (count and len(self.parts) > _FEW_PARTS):
            return boxes_around(self.points, frames)
        placed = zip(self._forms, self._matrices, strict=True)
        return reduce(joined, (form.boxes(matrix @ frames) for form, matrix in placed))

    @cached_property
    def _surfaces(self) -> list[tuple[TriMesh, Floats]]:
        if all(isinstance(form, PolygonMesh) for form in self._forms):
            return [tessellation(form, 0) for form in self._forms]
        forms = [self._deforming.at(self.span.start)] if self.deforms else self._forms
        return [form.tessellated(e) for form, e in zip(forms, self._own_errors, strict=True)]

    @cached_property
    def _deforming(self) -> Surface:
        return _shape(self.parts[0]).within(self._own_errors[0])

    @cached_property
    def _own_errors(self) -> list[float]:
        """Of each part's tessellation in its own coordinates, when it is at its largest."""
        frames = self.world.matrices(grid(self.world.chain.keys, self.span.start, self.span.end))
        largest = frames[np.square(frames[:, :3, :3]).sum(axis=(1, 2)).argmax()]
        return [own_error(matrix @ largest, self._error) for matrix in self._matrices]


def matrices_through(step: Step, span: Span) -> Floats:
    """At both ends of each interval, and under a radian into it, which shows a turn's axis."""
    cuts = grid(step.keys, span.start, span.end)
    starts, ends = cuts[:-1], cuts[1:]
    inner = starts + (ends - starts) / (2 + step.turning(starts, ends))
    return np.concatenate((step.matrices(np.append(cuts, inner)), step.matrices(ends, True)))


def _is_round(form: Form) -> bool:
    return isinstance(form, Primitive) and form.implicit.curved and max(form.implicit.radii) > 0


def _stays_in_place(form: Form, matrices: Floats) -> bool:
    """Whether a sphere, cylinder or the like takes the same space under all the matrices."""
    assert isinstance(form, Primitive)
    shape, linear = form.implicit, matrices[:, :3, :3]
    rounding = MATRIX_ROUNDING * np.abs(linear[0]).max()
    kept = [linear.mT @ linear / np.abs(linear[0]).max(), matrices[:, 3, :3] / max(shape.radii)]
    if shape.height or shape.kind == "cylinder" or form.centre.any():
        kept.append(linear[:, shape.axis])
    return all(np.abs(each - each[0]).max() <= rounding for each in kept)


class _MeanPoint:
    """The mean of a deforming surface's points, as a `Deformer` of one point."""

    def __init__(self, shape: Surface) -> None:
        self._shape, self.keys = shape, shape.keys

    def points_at(self, time: float, before: bool = False) -> Floats:
        return np.asarray(self._shape.points_at(time, before).mean(axis=0, keepdims=True))

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        return self._shape.rates(starts, ends)


def grouped_by_motion(parts: Iterable[Part]) -> list[list[Part]]:
    """The parts that move, appear and vanish as one."""
    groups: dict[object, list[Part]] = {}
    for part in parts:
        key = part if len(_shape(part).keys) else (part.pose.chain, part.shown)
        groups.setdefault(key, []).append(part)
    return list(groups.values())


def rigid_groups_of(parts: Iterable[Part], span: Span, error: float) -> list[RigidGroup]:
    """A group for each span in which it is shown. `error` is that of the tessellation."""
    return [
        RigidGroup(group, shown, error)
        for group in grouped_by_motion(parts)
        for shown in span.split(topology_changes(group[:1]))
        if group[0].shown.at(shown.start)
    ]


def has_fixed_points(part: Part) -> bool:
    """False for a capsule or a tapered cylinder whose dimensions change: it has no fixed points."""
    shape = _shape(part)
    if not len(shape.keys) or len(shape.breaks):
        return True
    return not isinstance(shape.at(shape.keys[0]), Primitive)


def topology_changes(parts: Iterable[Part]) -> Floats:
    """When any of the parts appears, vanishes or gets other faces."""
    return merge(keys for part in parts for keys in (part.shown.keys, _shape(part).breaks))


def _shape(part: Part) -> Surface:
    assert isinstance(part.shape, Surface), "only measurable parts are placed"
    return part.shape


class VisibleGeometry:
    """Rigid groups taken together, to follow the one box around them all through time."""

    def __init__(self, groups: list[RigidGroup], span: Span) -> None:
        self.groups, self.span = groups, span

    @cached_property
    def bounding_tracks(self) -> list[Track]:
        return [group.bounding_track() for group in self.groups]

    @cached_property
    def keys(self) -> Floats:
        return merge(track.keys for track in self.bounding_tracks)

    def cost(self) -> int:
        """Of one box and its bounds, in points transformed."""
        return 4 * sum(group.box_cost() for group in self.groups)

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        return reduce(joined, (group.boxes(times, before) for group in self.groups))

    def centres(self, times: Floats, before: bool = False) -> Floats:
        return np.asarray(self.boxes(times, before).mean(axis=1))

    def chord_errors(self, starts: Floats, ends: Floats) -> Floats:
        """How far a side of its box can pass outside its chord, in each interval."""
        errors = [track.chord_errors(starts, ends) for track in self.bounding_tracks]
        return np.asarray(np.max(errors, axis=0))

    def inward_errors(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 2, 3): how far each side can fall inside its chord.

        Were the points to go straight, a side would be convex in time, and such a curve is
        nowhere more than twice as far from its chord as it is halfway.
        """
        error = self.chord_errors(starts, ends)[:, None, None]
        if len(self.groups) == 1 and self.groups[0].only_translates:
            return np.broadcast_to(error, (len(starts), 2, 3))
        each = (group.chord_boxes(starts, ends) for group in self.groups)
        first, last, halfway = reduce(joined, each)
        return np.asarray(2 * np.abs((first + last) / 2 - halfway) + error)

    def centre_errors(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 3): how far its box's centre can be from its chord."""
        error = self.chord_errors(starts, ends)[:, None]
        return np.asarray((self.inward_errors(starts, ends).max(axis=1) + error) / 2)


def visible_geometry_of(
    parts: Sequence[Part], span: Span, error: float
) -> Iterator[VisibleGeometry]:
    """One for each span in which any of the parts is shown, in order."""
    for shown in span.split(topology_changes(parts)):
        if groups := rigid_groups_of(parts, shown, error):
            yield VisibleGeometry(groups, shown)


def moving_points_of(group: RigidGroup, frame: Pose | None = None) -> MovingPoints:
    """Its points, in the world or with `frame` in place of its chain."""
    if group.deforms:
        return MovingPoints(group.track(frame))
    return MovingPoints.within(group.bounding_track(frame), group.box, lambda: group.points)
