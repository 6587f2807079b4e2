"""All that a subject shows through a span in which none of its parts appears or vanishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from sceneproof.collision.rigid_groups import RigidGroup, rigid_groups_of, topology_changes
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import joined
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.moving_points import MovingPoints
from sceneproof.scene.layout import Part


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
