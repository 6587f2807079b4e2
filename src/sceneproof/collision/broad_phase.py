"""Many groups of parts through a span, sorted into what stands and what changes."""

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
"""Things that both move are first compared in this many equal stretches of time."""
NOBODY = -1


class BroadPhase:
    """A *unit* is one part that stands or one clump that changes. The standing ones come first."""

    def __init__(
        self,
        groups: Sequence[Sequence[Part]],
        span: Span,
        error: float,
        homes: Mapping[Part, int] | None = None,
    ) -> None:
        """`homes` gives the subject that a part belongs to, which must never meet it."""
        self.span, homes = span, homes or {}
        self.movers: list[MovingBody] = []
        self._last_swept: tuple[tuple[int, int], Floats] = (-1, -1), np.empty(0)
        standing: list[Sequence[Part]] = []
        mover_owners = []
        for owner, group in enumerate(groups):
            if span.is_moment:
                shown = [part for part in group if part.shown.at(span.start)]
                standing.append(group if len(shown) == len(group) else shown)
                continue
            standing.append([part for part in group if not part.changes])
            if len(standing[-1]) < len(group):
                by_home: dict[int, list[Part]] = {}
                for part in group:
                    if part.changes:
                        by_home.setdefault(homes.get(part, NOBODY), []).append(part)
                clumps = [c for parts in by_home.values() for c in clumps_of(parts, span, error)]
                self.movers += map(MovingBody, clumps)
                mover_owners += [owner] * len(clumps)
        self.still = Snapshot(standing, span.start, error)
        self.first_mover = len(self.still.parts)
        self.owners: Ints = np.append(self.still.owners, np.array(mover_owners, np.int64))
        firsts = (*self.still.parts, *(mover.parts[0] for mover in self.movers))
        self.homes: Ints = np.array([homes.get(part, NOBODY) for part in firsts], np.int64)

    def presences(self, units: Sequence[int]) -> list[SweptBody]:
        """The standing units as one, then each mover."""
        still = [unit for unit in units if unit < self.first_mover]
        movers = [self.movers[u - self.first_mover] for u in units if u >= self.first_mover]
        return [StaticBody(self.still, still, self.span), *movers] if still else [*movers]

    def near(self, boxes: Floats, reach: float, start: float, end: float, home: int) -> list[int]:
        """The units, other than `home`'s, that may come within reach of any of the boxes."""
        units = self.still.tree.near(boxes, reach)[1]
        if len(boxes) > 1:
            units = np.unique(units)
        if self.movers:
            first, last = self.bins_of(np.array([start - INSTANT, end + INSTANT])).tolist()
            gaps = box_gaps(self._swept(first, last), union(boxes))
            close = np.flatnonzero((gaps <= reach) & (gaps < np.inf))
            units = np.append(units, close + self.first_mover)
        return list(units[self.homes[units] != home].tolist())

    def _swept(self, first: int, last: int) -> Floats:
        """Each mover's box through a run of bins. The last run is kept, as many ask for it."""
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
        """Every leg of every mover's course: its unit, start, end and box."""
        courses = [mover.course for mover in self.movers]
        units = np.arange(len(courses)) + self.first_mover
        return (
            units.repeat([len(boxes) for _, boxes in courses]),
            np.concatenate([times[:-1] for times, _ in courses]),
            np.concatenate([times[1:] for times, _ in courses]),
            np.concatenate([boxes for _, boxes in courses]),
        )

    @cached_property
    def binned(self) -> Floats:
        """(BINS, movers, 2, 3): the box of each mover in each bin, inverted while it is absent."""
        units, starts, ends, boxes = self.legs
        first = self.bins_of(starts - INSTANT)
        counts = self.bins_of(ends + INSTANT) - first + 1
        legs = np.arange(len(units)).repeat(counts)
        bins = first[legs] + np.arange(len(legs)) - (np.cumsum(counts) - counts)[legs]
        cells = bins, units[legs] - self.first_mover
        low, high = (np.full((BINS, len(self.movers), 3), far) for far in (np.inf, -np.inf))
        np.minimum.at(low, cells, boxes[legs, 0])
        np.maximum.at(high, cells, boxes[legs, 1])
        return np.stack((low, high), axis=2)

    def bins_of(self, times: Floats) -> Ints:
        shares = (times - self.span.start) / (self.span.end - self.span.start)
        return np.asarray((shares * BINS).astype(np.int64).clip(0, BINS - 1))
