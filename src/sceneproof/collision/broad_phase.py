"""The broad phase: swept boxes of all parts, and the pairs whose boxes come near each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from sceneproof.collision.rigid_groups import rigid_groups_of
from sceneproof.collision.snapshot import Snapshot
from sceneproof.collision.swept_bodies import MovingBody, StaticBody, SweptBody
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_gaps, union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import INSTANT
from sceneproof.scene.layout import Part

TIME_BINS = 64
"""Two moving things are first compared in this many equal bins of time."""
NO_SUBJECT = -1
"""In place of a subject's index, for a part that belongs to none."""


class BroadPhase:
    """Groups of parts as numbered *proxies*: first each static part, then each moving rigid group.

    `owners` gives the group that each proxy came from, and `subject_indices` its subject.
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
        self.moving: list[MovingBody] = []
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
                    by_subject.setdefault(subject_of.get(part, NO_SUBJECT), []).append(part)
            for parts in by_subject.values():
                rigid_groups = rigid_groups_of(parts, span, error)
                self.moving += map(MovingBody, rigid_groups)
                moving_owners += [owner] * len(rigid_groups)
        self.static = Snapshot(static, span.start, error)
        self.static_count = len(self.static.parts)
        self.owners: Ints = np.append(self.static.owners, np.array(moving_owners, np.int64))
        first_parts = (*self.static.parts, *(body.parts[0] for body in self.moving))
        subjects = [subject_of.get(part, NO_SUBJECT) for part in first_parts]
        self.subject_indices: Ints = np.array(subjects, np.int64)

    def swept_bodies(self, proxies: Sequence[int]) -> list[SweptBody]:
        """The static proxies as one body, then a body for each moving one."""
        static = [proxy for proxy in proxies if proxy < self.static_count]
        moving = [self.moving[p - self.static_count] for p in proxies if p >= self.static_count]
        return [StaticBody(self.static, static, self.span), *moving] if static else [*moving]

    def near(
        self, boxes: Floats, reach: float, start: float, end: float, subject: int
    ) -> list[int]:
        """The proxies, other than the subject's own, that may come within reach of the boxes."""
        proxies = self.static.tree.near(boxes, reach)[1]
        if len(boxes) > 1:
            proxies = np.unique(proxies)
        if self.moving:
            first, last = self._bins_of(np.array([start - INSTANT, end + INSTANT])).tolist()
            gaps = box_gaps(self._swept(first, last), union(boxes))
            close = np.flatnonzero((gaps <= reach) & (gaps < np.inf))
            proxies = np.append(proxies, close + self.static_count)
        return list(proxies[self.subject_indices[proxies] != subject].tolist())

    def _swept(self, first: int, last: int) -> Floats:
        """Each moving proxy's box through a run of bins. Many ask for the same run in turn."""
        if self._last_swept[0] != (first, last):
            boxes = self.binned_boxes[first : last + 1]
            low, high = boxes[:, :, 0].min(axis=0), boxes[:, :, 1].max(axis=0)
            self._last_swept = (first, last), np.stack((low, high), axis=1)
        return self._last_swept[1]

    @cached_property
    def box(self) -> Floats:
        """Holds everything at all times."""
        swept = (each.swept_boxes[1] for each in self.moving)
        return union(np.concatenate([self.static.boxes, *swept]))

    @cached_property
    def swept_boxes(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Every swept box of every moving proxy, as columns: proxy, start, end and box."""
        sweeps = [body.swept_boxes for body in self.moving]
        proxies = np.arange(len(sweeps)) + self.static_count
        return (
            proxies.repeat([len(boxes) for _, boxes in sweeps]),
            np.concatenate([times[:-1] for times, _ in sweeps]),
            np.concatenate([times[1:] for times, _ in sweeps]),
            np.concatenate([boxes for _, boxes in sweeps]),
        )

    @cached_property
    def binned_boxes(self) -> Floats:
        """(bins, moving proxies, 2, 3): the box of each in each bin, inverted while hidden."""
        proxies, starts, ends, boxes = self.swept_boxes
        first = self._bins_of(starts - INSTANT)
        counts = self._bins_of(ends + INSTANT) - first + 1
        rows = np.arange(len(proxies)).repeat(counts)
        bins = first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        cells = bins, proxies[rows] - self.static_count
        low, high = (np.full((TIME_BINS, len(self.moving), 3), far) for far in (np.inf, -np.inf))
        np.minimum.at(low, cells, boxes[rows, 0])
        np.maximum.at(high, cells, boxes[rows, 1])
        return np.stack((low, high), axis=2)

    def _bins_of(self, times: Floats) -> Ints:
        shares = (times - self.span.start) / (self.span.end - self.span.start)
        return np.asarray((shares * TIME_BINS).astype(np.int64).clip(0, TIME_BINS - 1))
