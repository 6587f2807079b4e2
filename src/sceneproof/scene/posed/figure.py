"""All that a subject shows through a span in which nothing of it appears or vanishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.cloud import POSING, Cloud, boxes_around
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.posed.clumps import Clump, clumps_of, joined, switches
from sceneproof.scene.shapes import Mesh

_FEW_POINTS = 400
_MANY_PLACES = 100_000


class Figure:
    def __init__(self, clumps: list[Clump], span: Span) -> None:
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
    def _slides(self) -> bool:
        return len(self.clumps) == 1 and slides(self.clumps[0])

    def cost(self) -> int:
        """Of one box and its bounds, in points placed."""
        return 4 * sum(
            hull.count + POSING if clump.deforms else min(count, _FEW_POINTS) + 8 * len(clump.parts)
            for clump, hull, count in zip(self.clumps, self.hulls, self._counts, strict=True)
        )

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        each = (
            boxes_around(clump.points, clump.world.matrices(times, before))
            if self._is_heavy(count, times)
            else clump.boxes(times, before)
            for clump, count in zip(self.clumps, self._counts, strict=True)
        )
        return reduce(joined, each)

    def _chord_boxes(self, starts: Floats, ends: Floats) -> Iterator[Floats]:
        for clump, count in zip(self.clumps, self._counts, strict=True):
            if self._is_heavy(count, starts):
                both = clump.world.matrices(starts) + clump.world.matrices(ends, True)
                yield boxes_around(clump.points, both / 2)
            else:
                yield clump.chord_boxes(starts, ends)

    def _is_heavy(self, count: int, times: Floats) -> bool:
        return count * len(times) > _MANY_PLACES and not self._slides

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
        if self._slides:
            return np.broadcast_to(stray, (len(starts), 2, 3))
        halfway = reduce(joined, self._chord_boxes(starts, ends))
        chord = (self.boxes(starts) + self.boxes(ends, True)) / 2
        return np.asarray(2 * np.abs(chord - halfway) + stray)

    def centre_stray(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 3): how far its box's centre can be from the line between its ends."""
        stray = self.stray(starts, ends)[:, None]
        return np.asarray((self.sag(starts, ends).max(axis=1) + stray) / 2)


def figures_of(parts: Sequence[Part], span: Span, error: float) -> Iterator[Figure]:
    """One for each stretch in which any of the parts is shown, in order."""
    for stretch in span.split(switches(parts)):
        if clumps := clumps_of(parts, stretch, error):
            yield Figure(clumps, stretch)


def slides(clump: Clump) -> bool:
    """Whether it neither turns nor changes shape between its keys."""
    chain = clump.world.chain
    if clump.deforms or chain.rigid_tail < len(chain.steps):
        return False
    cuts = grid(chain.keys, clump.span.start, clump.span.end)
    return not any(step.turning(cuts[:-1], cuts[1:]).any() for step in chain.steps)


def cloud_of(clump: Clump, frame: Pose | None = None) -> Cloud:
    """Its points, in the world or with `frame` in place of its chain."""
    if clump.deforms:
        return Cloud(clump.track(frame))
    return Cloud.within(clump.hull(frame), clump.box, lambda: clump.points)
