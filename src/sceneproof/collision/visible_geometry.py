"""All that a subject shows through a span in which nothing of it appears or vanishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from sceneproof.collision.rigid_groups import RigidGroup, clumps_of, joined, switches
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.cloud import POSING, Cloud, boxes_around
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.shapes import Mesh

_FEW_PARTS = 8
_FEW_POINTS = 400
_MANY_PLACES = 100_000


class VisibleGeometry:
    def __init__(self, clumps: list[RigidGroup], span: Span) -> None:
        self.clumps, self.span = clumps, span

    @cached_property
    def hulls(self) -> list[Track]:
        return [clump.hull() for clump in self.clumps]

    @cached_property
    def keys(self) -> Floats:
        return merge(hull.keys for hull in self.hulls)

    @cached_property
    def _counts(self) -> list[int]:
        """The points of each clump that is all unchanging meshes, and 0 for any other."""
        counts = []
        for clump in self.clumps:
            forms = [form_of(part, self.span.start) for part in clump.parts]
            sizes = [len(form.points) for form in forms if isinstance(form, Mesh)]
            counts.append(sum(sizes) if len(sizes) == len(forms) and not clump.deforms else 0)
        return counts

    @cached_property
    def _turning(self) -> list[bool]:
        """Which clumps keep their points, under a matrix that does more than shift them."""
        return [not clump.deforms and not _slides(clump) for clump in self.clumps]

    def cost(self) -> int:
        """Of one box and its bounds, in points placed."""
        return 4 * sum(
            hull.count + POSING if clump.deforms else min(count, _FEW_POINTS) + 8 * len(clump.parts)
            for clump, hull, count in zip(self.clumps, self.hulls, self._counts, strict=True)
        )

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        each = (
            self._turned(index, clump.world.matrices(times, before))
            if self._turning[index]
            else clump.boxes(times, before)
            for index, clump in enumerate(self.clumps)
        )
        return reduce(joined, each)

    def _turned(self, index: int, frames: Floats) -> Floats:
        clump, count = self.clumps[index], self._counts[index]
        if count * len(frames) > _MANY_PLACES or (count and len(clump.parts) > _FEW_PARTS):
            return boxes_around(clump.points, frames)
        start = self.span.start
        return reduce(
            joined, (form_of(p, start).boxes(p.pose.matrix @ frames) for p in clump.parts)
        )

    def _ends_and_halfway(self, index: int, starts: Floats, ends: Floats) -> Floats:
        """(3, k, 2, 3): a clump's boxes, the last as if its points went in straight lines."""
        clump = self.clumps[index]
        if not self._turning[index]:
            first, last = clump.boxes(starts), clump.boxes(ends, True)
            halfway = clump.chord_boxes(starts, ends) if clump.deforms else (first + last) / 2
            return np.array((first, last, halfway))
        first, last = clump.world.matrices(starts), clump.world.matrices(ends, True)
        frames = np.concatenate((first, last, (first + last) / 2))
        return self._turned(index, frames).reshape(3, -1, 2, 3)

    def centres(self, times: Floats, before: bool = False) -> Floats:
        return np.asarray(self.boxes(times, before).mean(axis=1))

    def stray(self, starts: Floats, ends: Floats) -> Floats:
        """How far a side of its box can pass outside the line between its ends, in each piece."""
        return np.asarray(np.max([hull.stray(starts, ends) for hull in self.hulls], axis=0))

    def sag(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 2, 3): how far each side can fall inside that line.

        Were the points to go straight, a side would be convex in time, and such a curve is
        nowhere more than twice as far from its chord as it is halfway.
        """
        stray = self.stray(starts, ends)[:, None, None]
        if len(self.clumps) == 1 and not (self.clumps[0].deforms or self._turning[0]):
            return np.broadcast_to(stray, (len(starts), 2, 3))
        each = (self._ends_and_halfway(index, starts, ends) for index in range(len(self.clumps)))
        first, last, halfway = reduce(joined, each)
        return np.asarray(2 * np.abs((first + last) / 2 - halfway) + stray)

    def centre_stray(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 3): how far its box's centre can be from the line between its ends."""
        stray = self.stray(starts, ends)[:, None]
        return np.asarray((self.sag(starts, ends).max(axis=1) + stray) / 2)


def figures_of(parts: Sequence[Part], span: Span, error: float) -> Iterator[VisibleGeometry]:
    """One for each stretch in which any of the parts is shown, in order."""
    for stretch in span.split(switches(parts)):
        if clumps := clumps_of(parts, stretch, error):
            yield VisibleGeometry(clumps, stretch)


def _slides(clump: RigidGroup) -> bool:
    """Whether it is only shifted between its keys."""
    chain = clump.world.chain
    if chain.rigid_tail < len(chain.steps):
        return False
    cuts = grid(chain.keys, clump.span.start, clump.span.end)
    return not any(step.turning(cuts[:-1], cuts[1:]).any() for step in chain.steps)


def cloud_of(clump: RigidGroup, frame: Pose | None = None) -> Cloud:
    """Its points, in the world or with `frame` in place of its chain."""
    if clump.deforms:
        return Cloud(clump.track(frame))
    return Cloud.within(clump.hull(frame), clump.box, lambda: clump.points)
