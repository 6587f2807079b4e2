"""All that a subject shows through a span in which none of its parts appears or vanishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from sceneproof.collision.rigid_groups import RigidGroup, clumps_of, switches
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import joined
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.cloud import Cloud
from sceneproof.scene.layout import Part


class VisibleGeometry:
    """Rigid groups taken together, to follow the one box around them all through time."""

    def __init__(self, groups: list[RigidGroup], span: Span) -> None:
        self.clumps, self.span = groups, span

    @cached_property
    def hulls(self) -> list[Track]:
        return [group.hull() for group in self.clumps]

    @cached_property
    def keys(self) -> Floats:
        return merge(track.keys for track in self.hulls)

    def cost(self) -> int:
        """Of one box and its bounds, in points transformed."""
        return 4 * sum(group.box_cost() for group in self.clumps)

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        return reduce(joined, (group.boxes(times, before) for group in self.clumps))

    def centres(self, times: Floats, before: bool = False) -> Floats:
        return np.asarray(self.boxes(times, before).mean(axis=1))

    def stray(self, starts: Floats, ends: Floats) -> Floats:
        """How far a side of its box can pass outside its chord, in each interval."""
        return np.asarray(np.max([track.stray(starts, ends) for track in self.hulls], axis=0))

    def sag(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 2, 3): how far each side can fall inside its chord.

        Were the points to go straight, a side would be convex in time, and such a curve is
        nowhere more than twice as far from its chord as it is halfway.
        """
        error = self.stray(starts, ends)[:, None, None]
        if len(self.clumps) == 1 and self.clumps[0].only_translates:
            return np.broadcast_to(error, (len(starts), 2, 3))
        each = (group.chord_boxes(starts, ends) for group in self.clumps)
        first, last, halfway = reduce(joined, each)
        return np.asarray(2 * np.abs((first + last) / 2 - halfway) + error)

    def centre_stray(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 3): how far its box's centre can be from its chord."""
        error = self.stray(starts, ends)[:, None]
        return np.asarray((self.sag(starts, ends).max(axis=1) + error) / 2)


def figures_of(parts: Sequence[Part], span: Span, error: float) -> Iterator[VisibleGeometry]:
    """One for each span in which any of the parts is shown, in order."""
    for shown in span.split(switches(parts)):
        if groups := clumps_of(parts, shown, error):
            yield VisibleGeometry(groups, shown)


def cloud_of(group: RigidGroup, frame: Pose | None = None) -> Cloud:
    """Its points, in the world or with `frame` in place of its chain."""
    if group.deforms:
        return Cloud(group.track(frame))
    return Cloud.within(group.hull(frame), group.box, lambda: group.points)
