"""The broad phase: boxes that hold every part through a span, static parts apart from moving."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from sceneproof.collision.rigid_groups import clumps_of
from sceneproof.collision.snapshot import Snapshot
from sceneproof.collision.swept_bodies import MovingBody, StaticBody, SweptBody
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_gaps, union
from sceneproof.geometry.motion.timeline import INSTANT, Span
from sceneproof.scene.layout import Part

BINS = 64
"""Two moving things are first compared in this many equal bins of time."""
NOBODY = -1
"""In place of a subject's index, for a part that belongs to none."""


class BroadPhase:
    """Groups of parts as numbered *proxies*: first each static part, then each moving rigid group.

    `owners` gives the group that each proxy came from, and `homes` the subject that it is part of.
    """

    def __init__(
        self,
        groups: Sequence[Sequence[Part]],
        span: Span,
        error: float,
        subject_of: Mapping[Part, int] | None = None,
    ) -> None:
        """`subject_of` gives the subject of a part, against which that part is never tested."""
        self.span, subject_of = span, subject_of or {}
        self.movers: list[MovingBody] = []
        self._last_swept: tuple[tuple[int, int], Floats] = (-1, -1), np.empty(0)
        static: list[Sequence[Part]] = []
        moving_owners = []
        for owner, group in enumerate(groups):
            if span.is_moment:
                shown = [part for part in group if part.shown.at(span.start)]
                static.append(group if len(shown) == len(group) else shown)
                continue
            static.append([part for part in group if not part.changes])
            if len(static[-1]) == len(group):
                continue
            by_subject: dict[int, list[Part]] = {}
            for part in group:
                if part.changes:
                    by_subject.setdefault(subject_of.get(part, NOBODY), []).append(part)
            for parts in by_subject.values():
                rigid_groups = clumps_of(parts, span, error)
                self.movers += map(MovingBody, rigid_groups)
                moving_owners += [owner] * len(rigid_groups)
        self.still = Snapshot(static, span.start, error)
        self.first_mover = len(self.still.parts)
        self.owners: Ints = np.append(self.still.owners, np.array(moving_owners, np.int64))
        first_parts = (*self.still.parts, *(body.parts[0] for body in self.movers))
        self.homes: Ints = np.array(
            [subject_of.get(part, NOBODY) for part in first_parts], np.int64
        )

    def presences(self, proxies: Sequence[int]) -> list[SweptBody]:
        """The static proxies as one body, then a body for each moving one."""
        static = [proxy for proxy in proxies if proxy < self.first_mover]
        moving = [self.movers[p - self.first_mover] for p in proxies if p >= self.first_mover]
        return [StaticBody(self.still, static, self.span), *moving] if static else [*moving]

    def near(
        self, boxes: Floats, reach: float, start: float, end: float, subject: int
    ) -> list[int]:
        """The proxies, other than the subject's own, that may come within reach of the boxes."""
        proxies = self.still.tree.near(boxes, reach)[1]
        if len(boxes) > 1:
            proxies = np.unique(proxies)
        if self.movers:
            first, last = self._bins_of(np.array([start - INSTANT, end + INSTANT])).tolist()
            gaps = box_gaps(self._swept(first, last), union(boxes))
            close = np.flatnonzero((gaps <= reach) & (gaps < np.inf))
            proxies = np.append(proxies, close + self.first_mover)
        return list(proxies[self.homes[proxies] != subject].tolist())

    def _swept(self, first: int, last: int) -> Floats:
        """Each moving proxy's box through a run of bins. Many ask for the same run in turn."""
        if self._last_swept[0] != (first, last):
            boxes = self.binned[first : last + 1]
            low, high = boxes[:, :, 0].min(axis=0), boxes[:, :, 1].max(axis=0)
            self._last_swept = (first, last), np.stack((low, high), axis=1)
        return self._last_swept[1]

    @cached_property
    def box(self) -> Floats:
        """Holds everything at all times."""
        return union(np.concatenate([self.still.boxes, *(each.course[1] for each in self.movers)]))

    @cached_property
    def legs(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Every swept box of every moving proxy, as columns: proxy, start, end and box."""
        sweeps = [body.course for body in self.movers]
        proxies = np.arange(len(sweeps)) + self.first_mover
        return (
            proxies.repeat([len(boxes) for _, boxes in sweeps]),
            np.concatenate([times[:-1] for times, _ in sweeps]),
            np.concatenate([times[1:] for times, _ in sweeps]),
            np.concatenate([boxes for _, boxes in sweeps]),
        )

    @cached_property
    def binned(self) -> Floats:
        """(bins, moving proxies, 2, 3): the box of each in each bin, inverted while hidden."""
        proxies, starts, ends, boxes = self.legs
        first = self._bins_of(starts - INSTANT)
        counts = self._bins_of(ends + INSTANT) - first + 1
        rows = np.arange(len(proxies)).repeat(counts)
        bins = first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        cells = bins, proxies[rows] - self.first_mover
        low, high = (np.full((BINS, len(self.movers), 3), far) for far in (np.inf, -np.inf))
        np.minimum.at(low, cells, boxes[rows, 0])
        np.maximum.at(high, cells, boxes[rows, 1])
        return np.stack((low, high), axis=2)

    def _bins_of(self, times: Floats) -> Ints:
        shares = (times - self.span.start) / (self.span.end - self.span.start)
        return np.asarray((shares * BINS).astype(np.int64).clip(0, BINS - 1))
