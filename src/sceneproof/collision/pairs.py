"""Which subjects may come near which targets, and when."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sceneproof.collision.broad_phase import BINS, BroadPhase
from sceneproof.collision.rigid_groups import joined
from sceneproof.collision.swept_bodies import StaticBody, SweptBody, relative, shared_cuts
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_batches, box_gaps
from sceneproof.geometry.broadphase import BoxTree
from sceneproof.geometry.motion.timeline import INSTANT, Span, merge

_ORIGIN = np.zeros((2, 3))
_MOST_PARTS_COMPARED = 64


@dataclass
class CollisionPair:
    """Some of a subject and some of a target, with the spans in which they may be near."""

    one: SweptBody
    other: SweptBody
    spans: list[Span]

    @cached_property
    def views(self) -> tuple[SweptBody, SweptBody]:
        """The two in the frame that suits a proof best."""
        return relative(self.one, self.other)

    @cached_property
    def keys(self) -> Floats:
        return merge(view.keys for view in self.views)

    @property
    def arrangement(self) -> Hashable | None:
        """Equal for standing parts that lie alike. None if there is no cheap way to tell."""
        one, other = self.one, self.other
        if not (isinstance(one, StaticBody) and isinstance(other, StaticBody)):
            return None
        if len(one.indices) + len(other.indices) > _MOST_PARTS_COMPARED:
            return None
        origin = one.snapshot.origin(one.indices[0])
        return tuple(each.snapshot.arrangement(each.indices, origin) for each in (one, other))

    def narrowed(self, reach: float) -> list[Span]:
        """Its spans, less the times at which two moving things are plainly out of reach."""
        if not (self.one.moves and self.other.moves):
            moves = self.one.moves or self.other.moves
            return self.spans if moves else [Span(self.spans[0].start, self.spans[0].start)]
        one, other = self.views
        if not (one.moves or other.moves):
            return [Span(self.spans[0].start, self.spans[0].start)]
        spans = []
        for span in self.spans:
            if span.is_moment:
                spans.append(span)
                continue
            cuts = shared_cuts(one, other, span)
            starts, ends = cuts[:-1], cuts[1:]
            first = one.boxes(cuts) - other.boxes(cuts)[:, ::-1]
            last = one.boxes(ends, True) - other.boxes(ends, True)[:, ::-1]
            gaps = box_gaps(joined(first[:-1], last), _ORIGIN)
            near = ~(gaps - one.strays(starts, ends) - other.strays(starts, ends) > reach)
            near[-1] |= not span.open and box_gaps(first[-1], _ORIGIN) <= reach
            spans += _runs(starts[near], ends[near], span)
        return spans


class _Rows(NamedTuple):
    """Pairs of units, each with a stretch of time and the gap of their boxes in it."""

    mine: Ints
    theirs: Ints
    starts: Floats
    ends: Floats
    gaps: Floats

    def picked(self, rows: Ints) -> _Rows:
        return _Rows._make(column[rows] for column in self)


@dataclass
class CandidatePair:
    subject: int
    target: int
    gap: float
    """They are never nearer than this."""
    _rows: _Rows
    _crowds: tuple[BroadPhase, BroadPhase]

    def meetings(self, reach: float) -> Iterator[CollisionPair]:
        """Those that may be within reach."""
        subjects, targets = self._crowds
        rows = zip(*(column.tolist() for column in self._rows), strict=True)
        groups: dict[tuple[int, int], list[tuple[int, int, float, float]]] = {}
        for mine, theirs, start, end, gap in rows:
            if gap <= reach:
                key = max(mine, subjects.first_mover - 1), max(theirs, targets.first_mover - 1)
                groups.setdefault(key, []).append((mine, theirs, start, end))
        for group in groups.values():
            (one,) = subjects.presences(sorted({row[0] for row in group}))
            (other,) = targets.presences(sorted({row[1] for row in group}))
            if isinstance(one, StaticBody) and isinstance(other, StaticBody):
                yield CollisionPair(one, other, [subjects.span])
            elif (common := overlap_of(one.span, other.span)) is not None:
                starts, ends = np.array(sorted({row[2:] for row in group})).T
                if spans := _runs(starts, ends, common):
                    yield CollisionPair(one, other, spans)


def candidate_pairs(
    subjects: BroadPhase,
    targets: BroadPhase,
    reach: float,
    wanted: Callable[[Ints, Ints], Flags] | None = None,
    sifting: Callable[[Floats, Floats], Flags] | None = None,
) -> Iterator[CandidatePair]:
    """The pairs whose boxes come within reach, nearest first.

    `wanted` picks among pairs of owners, and `sifting` among the boxes of parts that both stand.
    """
    found = _Rows(*map(np.concatenate, zip(*_rows(subjects, targets, reach, sifting), strict=True)))
    ones, others = subjects.owners[found.mine], targets.owners[found.theirs]
    kept = targets.homes[found.theirs] != ones
    if wanted is not None:
        kept &= wanted(ones, others)
    pairs = ones << 32 | others
    order = np.flatnonzero(kept)[np.argsort(pairs[kept], kind="stable")]
    if not len(order):
        return
    firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    lasts = np.append(firsts[1:], len(order))
    gaps = np.minimum.reduceat(found.gaps[order], firsts)
    for index in np.argsort(gaps, kind="stable").tolist():
        picked = order[firsts[index] : lasts[index]]
        pair = int(ones[picked[0]]), int(others[picked[0]])
        yield CandidatePair(*pair, float(gaps[index]), found.picked(picked), (subjects, targets))


def overlap_of(one: Span, other: Span) -> Span | None:
    """The time that two spans share."""
    start, end = max(one.start, other.start), min(one.end, other.end)
    is_open = any(span.open and span.end <= end + INSTANT for span in (one, other))
    if end - start > INSTANT:
        return Span(start, end, is_open)
    return None if is_open or end < start - INSTANT else Span(start, start)


def _rows(
    subjects: BroadPhase,
    targets: BroadPhase,
    reach: float,
    sifting: Callable[[Floats, Floats], Flags] | None,
) -> Iterator[_Rows]:
    span, ones, others = subjects.span, subjects.still, targets.still
    if len(ones.parts) <= len(others.parts):
        mine, theirs = others.tree.near(ones.boxes, reach)
    else:
        theirs, mine = ones.tree.near(others.boxes, reach)
    if sifting is not None:
        kept = np.empty(len(mine), bool)
        for some in box_batches(len(mine)):
            kept[some] = sifting(ones.boxes[mine[some]], others.boxes[theirs[some]])
        mine, theirs = mine[kept], theirs[kept]
    gaps = np.empty(len(mine))
    for some in box_batches(len(mine)):
        gaps[some] = box_gaps(ones.boxes[mine[some]], others.boxes[theirs[some]])
    whole = np.full(len(mine), span.start), np.full(len(mine), span.end)
    yield _Rows(mine, theirs, *whole, gaps)
    if subjects.movers:
        yield _past_standing(subjects, targets, reach)
    if targets.movers:
        rows = _past_standing(targets, subjects, reach)
        yield rows._replace(mine=rows.theirs, theirs=rows.mine)
    if subjects.movers and targets.movers:
        edges = np.linspace(span.start, span.end, BINS + 1)
        for index, (boxes, rivals) in enumerate(zip(subjects.binned, targets.binned, strict=True)):
            mine, theirs = BoxTree(rivals).near(boxes, reach)
            starts, ends = (np.full(len(mine), edge) for edge in edges[index : index + 2])
            gaps = box_gaps(boxes[mine], rivals[theirs])
            yield _Rows(
                mine + subjects.first_mover, theirs + targets.first_mover, starts, ends, gaps
            )


def _past_standing(moving: BroadPhase, standing: BroadPhase, reach: float) -> _Rows:
    units, starts, ends, boxes = moving.legs
    legs, parts = standing.still.tree.near(boxes, reach)
    gaps = box_gaps(boxes[legs], standing.still.boxes[parts])
    return _Rows(units[legs], parts, starts[legs], ends[legs], gaps)


def _runs(starts: Floats, ends: Floats, within: Span) -> list[Span]:
    """Ordered stretches, joined where they abut, as far as they lie within a span."""
    runs: list[list[float]] = []
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        if runs and start <= runs[-1][1] + INSTANT:
            runs[-1][1] = max(runs[-1][1], end)
        else:
            runs.append([start, end])
    spans = (overlap_of(Span(start, end), within) for start, end in runs)
    return [span for span in spans if span is not None]
