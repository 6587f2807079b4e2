"""The broad phase: swept boxes of all parts, and the pairs whose boxes come near each other."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sceneproof.collision.rigid_groups import rigid_groups_of
from sceneproof.collision.snapshot import Snapshot
from sceneproof.collision.swept_bodies import MovingBody, StaticBody, SweptBody, in_relative_frame
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import BoxTree, box_batches, box_gaps, joined, union
from sceneproof.geometry.distance import plainly_apart
from sceneproof.geometry.motion.timeline import Span, common_span, grid, merge
from sceneproof.geometry.tolerances import INSTANT, SLACK
from sceneproof.scene.joining import Joined, join
from sceneproof.scene.layout import Part
from sceneproof.scene.solids import as_solid

TIME_BINS = 64
"""Two moving things are first compared in this many equal bins of time."""
NO_SUBJECT = -1
"""In place of a subject's index, for a part that belongs to none."""
_ORIGIN = np.zeros((2, 3))
MOST_PARTS_COMPARED = 64
"""Pairs with more parts are not checked for congruence with pairs already measured."""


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
        static = Joined()
        moving_owners = []
        for owner, group in enumerate(join(groups, span.start, subject_of)):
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
                    subject = subject_of.get(part, NO_SUBJECT)
                    by_subject.setdefault(subject, []).append(as_solid(part, span.start, span.end))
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


@dataclass
class CollisionPair:
    """A body of a subject and one of a target, with the spans in which they may be near."""

    one: SweptBody
    other: SweptBody
    spans: list[Span]

    @cached_property
    def relative_bodies(self) -> tuple[SweptBody, SweptBody]:
        """The two in the frame in which their chord error is least."""
        return in_relative_frame(self.one, self.other)

    @cached_property
    def keys(self) -> Floats:
        return merge(view.keys for view in self.relative_bodies)

    @property
    def congruence_key(self) -> Hashable | None:
        """Equal for static pairs that are translated copies. None if that is costly to tell."""
        one, other = self.one, self.other
        if not (isinstance(one, StaticBody) and isinstance(other, StaticBody)):
            return None
        if len(one.indices) + len(other.indices) > MOST_PARTS_COMPARED:
            return None
        origin = one.snapshot.origin(one.indices[0])
        return tuple(each.snapshot.congruence_key(each.indices, origin) for each in (one, other))

    def is_plainly_beyond(self, reach: float) -> bool:
        """Whether still limit surfaces are out of reach at their coarsest, so need no refining."""
        sides = [each for each in (self.one, self.other) if isinstance(each, StaticBody)]
        if len(sides) < 2 or not any(x.snapshot.is_subdivided(x.indices) for x in sides):
            return False
        (one, mine), (other, theirs) = (x.snapshot.rough_body(x.indices) for x in sides)
        return plainly_apart(one, other, reach + mine + theirs + SLACK)

    def near_spans(self, reach: float) -> list[Span]:
        """Its spans, less the times at which two moving things are out of reach by their boxes."""
        if self.one.moves != self.other.moves:
            return self.spans
        one, other = self.relative_bodies
        if not (one.moves or other.moves):
            return [Span(self.spans[0].start, self.spans[0].start)]
        assert isinstance(one, MovingBody) and isinstance(other, MovingBody), "both move"
        spans = []
        for span in self.spans:
            if span.is_moment:
                spans.append(span)
                continue
            cuts = grid(merge((one.cuts, other.cuts)), span.start, span.end)
            starts, ends = cuts[:-1], cuts[1:]
            first = one.boxes(cuts) - other.boxes(cuts)[:, ::-1]
            last = one.boxes(ends, True) - other.boxes(ends, True)[:, ::-1]
            gaps = box_gaps(joined(first[:-1], last), _ORIGIN)
            errors = (body.bounding.chord_errors(starts, ends) for body in (one, other))
            near = ~(gaps - sum(errors) > reach)
            near[-1] |= not span.open and box_gaps(first[-1], _ORIGIN) <= reach
            spans += _runs(starts[near], ends[near], span)
        return spans


class _ProxyPairs(NamedTuple):
    """Pairs of proxies, each with an interval of time and the gap of their boxes in it."""

    mine: Ints
    theirs: Ints
    starts: Floats
    ends: Floats
    gaps: Floats


@dataclass
class CandidatePair:
    """A subject and a target, by index, whose boxes come within reach of each other."""

    subject: int
    target: int
    gap: float
    """They are never nearer than this."""
    _proxy_pairs: _ProxyPairs
    _broad_phases: tuple[BroadPhase, BroadPhase]

    def collision_pairs(self, reach: float) -> Iterator[CollisionPair]:
        """Their pairs of bodies that may be within reach. All static parts make one body."""
        subjects, targets = self._broad_phases
        rows = zip(*(column.tolist() for column in self._proxy_pairs), strict=True)
        groups: dict[tuple[int, int], list[tuple[int, int, float, float]]] = {}
        for mine, theirs, start, end, gap in rows:
            if gap <= reach:
                key = max(mine, subjects.static_count - 1), max(theirs, targets.static_count - 1)
                groups.setdefault(key, []).append((mine, theirs, start, end))
        for group in groups.values():
            (one,) = subjects.swept_bodies(sorted({row[0] for row in group}))
            (other,) = targets.swept_bodies(sorted({row[1] for row in group}))
            if isinstance(one, StaticBody) and isinstance(other, StaticBody):
                yield CollisionPair(one, other, [subjects.span])
            elif (common := common_span(one.span, other.span)) is not None:
                starts, ends = np.array(sorted({row[2:] for row in group})).T
                if spans := _runs(starts, ends, common):
                    yield CollisionPair(one, other, spans)


def candidate_pairs(
    subjects: BroadPhase,
    targets: BroadPhase,
    reach: float,
    pair_filter: Callable[[Ints, Ints], Flags] | None = None,
    box_filter: Callable[[Floats, Floats], Flags] | None = None,
) -> Iterator[CandidatePair]:
    """The pairs whose boxes come within reach, nearest first.

    `pair_filter` picks among pairs of a subject and a target, and `box_filter` among static boxes.
    """
    columns = zip(*_proxy_pairs(subjects, targets, reach, box_filter), strict=True)
    found = _ProxyPairs(*map(np.concatenate, columns))
    ones, others = subjects.owners[found.mine], targets.owners[found.theirs]
    kept = targets.subject_indices[found.theirs] != ones
    if pair_filter is not None:
        kept &= pair_filter(ones, others)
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
        rows = _ProxyPairs._make(column[picked] for column in found)
        yield CandidatePair(*pair, float(gaps[index]), rows, (subjects, targets))


def _proxy_pairs(
    subjects: BroadPhase,
    targets: BroadPhase,
    reach: float,
    box_filter: Callable[[Floats, Floats], Flags] | None,
) -> Iterator[_ProxyPairs]:
    span, ones, others = subjects.span, subjects.static, targets.static
    mine, theirs = ones.tree.pairs_with(others.tree, reach)
    if box_filter is not None:
        kept = np.empty(len(mine), bool)
        for some in box_batches(len(mine)):
            kept[some] = box_filter(ones.boxes[mine[some]], others.boxes[theirs[some]])
        mine, theirs = mine[kept], theirs[kept]
    gaps = np.empty(len(mine))
    for some in box_batches(len(mine)):
        gaps[some] = box_gaps(ones.boxes[mine[some]], others.boxes[theirs[some]])
    whole = np.full(len(mine), span.start), np.full(len(mine), span.end)
    yield _ProxyPairs(mine, theirs, *whole, gaps)
    if subjects.moving:
        yield _moving_against_static(subjects, targets, reach)
    if targets.moving:
        rows = _moving_against_static(targets, subjects, reach)
        yield rows._replace(mine=rows.theirs, theirs=rows.mine)
    if subjects.moving and targets.moving:
        edges = np.linspace(span.start, span.end, TIME_BINS + 1)
        for index in range(TIME_BINS):
            boxes, target_boxes = subjects.binned_boxes[index], targets.binned_boxes[index]
            mine, theirs = BoxTree(target_boxes).near(boxes, reach)
            starts, ends = (np.full(len(mine), edge) for edge in edges[index : index + 2])
            gaps = box_gaps(boxes[mine], target_boxes[theirs])
            proxies = mine + subjects.static_count, theirs + targets.static_count
            yield _ProxyPairs(*proxies, starts, ends, gaps)


def _moving_against_static(moving: BroadPhase, static: BroadPhase, reach: float) -> _ProxyPairs:
    proxies, starts, ends, boxes = moving.swept_boxes
    swept, parts = static.static.tree.near(boxes, reach)
    gaps = box_gaps(boxes[swept], static.static.boxes[parts])
    return _ProxyPairs(proxies[swept], parts, starts[swept], ends[swept], gaps)


def _runs(starts: Floats, ends: Floats, within: Span) -> list[Span]:
    """Ordered intervals, joined where they abut, as far as they lie within a span."""
    runs: list[list[float]] = []
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        if runs and start <= runs[-1][1] + INSTANT:
            runs[-1][1] = max(runs[-1][1], end)
        else:
            runs.append([start, end])
    spans = (common_span(Span(start, end), within) for start, end in runs)
    return [span for span in spans if span is not None]
