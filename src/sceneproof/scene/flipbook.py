"""Flipbooks: meshes that are shown in turn, and so stand for one thing that moves."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, lengths
from sceneproof.geometry.boxes import diagonal, transform
from sceneproof.geometry.motion.pose import IDENTITY, Pose
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.motion.timeline import Schedule, Span, between, interval_at, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.tolerances import INSTANT, SMALLEST_JUMP, TESSELLATION_SHARE, TINY
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.shapes import PolygonMesh, Polygons, Surface

_BULK = 0.4
"""Where this share of a thing vanishes and this share later appears, it has been swapped."""
_OVERLAP = 0.5
"""Seconds for which both may then be shown."""
_AT_ONCE, _LIKE = 0.1, 2.0
"""A smaller part is swapped for one within so many seconds, and within this factor of its size."""


class _Page(NamedTuple):
    """One stretch in which a part is shown. Either end may be infinite."""

    part: Part
    start: float
    end: float

    @property
    def moment(self) -> float:
        return self.start if np.isfinite(self.start) else self.end - 2 * INSTANT


def swapped(parts: Sequence[Part]) -> set[Part]:
    """Those of one thing's parts that take another's place, or give theirs up."""
    return {page.part for book in _books(parts) for page in book}


def join_swaps(parts: Sequence[Part]) -> list[Part]:
    """One thing's parts, with each flipbook as one part whose points jump at the swaps."""
    rest, joined = {part: part.shown for part in parts}, []
    for book in _books(parts):
        chain = book[0].part.pose.chain
        is_shared = all(page.part.pose.chain is chain for page in book)
        shape = Flipbook(book, is_shared)
        if is_shared and shape.is_still():
            continue
        bounds = [*(page.start for page in book), book[-1].end]
        for page, (start, end) in zip(book, pairwise(bounds), strict=True):
            rest[page.part] &= _schedule(start, end, inside=False)
        pose = Pose(IDENTITY, chain) if is_shared else Pose(IDENTITY)
        shown = _schedule(bounds[0], bounds[-1], inside=True)
        joined.append(replace(book[0].part, shape=shape, pose=pose, shown=shown))
    kept = [
        part if shown is part.shown else replace(part, shown=shown)
        for part, shown in rest.items()
        if shown.states.any()
    ]
    return kept + joined


def _schedule(start: float, end: float, inside: bool) -> Schedule:
    """Shown only from `start` until `end`, or at all other times."""
    keys = np.array([-np.inf, *(time for time in (start, end) if np.isfinite(time))])
    return Schedule.of(keys, ((start <= time < end) == inside for time in keys))


def _pages(part: Part) -> list[_Page]:
    bounds = pairwise([-np.inf, *part.shown.keys.tolist(), np.inf])
    return [_Page(part, *ends) for ends, on in zip(bounds, part.shown.states, strict=True) if on]


def _books(parts: Sequence[Part]) -> list[list[_Page]]:
    """Runs of pages of more than one part. Each page follows the likeliest that has just ended."""
    changing = [part for part in parts if len(part.shown.keys)]
    if len(changing) < 2:
        return []
    pages = sorted((page for part in changing for page in _pages(part)), key=lambda p: p.start)
    starts, ends = np.array([page[1:] for page in pages]).T
    boxes = np.array([boxes_of([page.part], page.moment)[0] for page in pages])
    sizes = lengths(boxes[:, 1] - boxes[:, 0]) ** 2
    lasting = boxes_of([part for part in parts if not len(part.shown.keys)], 0.0)
    always = float((lengths(lasting[:, 1] - lasting[:, 0]) ** 2).sum())

    def are_bulk(times: Floats, side: float) -> Flags:
        """For each page, whether all that switches with it is much of what is shown beside it."""
        moments, which = np.unique(times, return_inverse=True)
        shown = [sizes[(starts < at) & (at < ends)].sum() for at in moments + side * INSTANT]
        return np.asarray((np.bincount(which, sizes) >= _BULK * (always + np.array(shown)))[which])

    arrives, leaves = are_bulk(starts, 1), are_bulk(ends, -1)
    paths, names, instances = np.array(
        [(page.part.path, page.part.prim.GetName(), page.part.instance) for page in pages]
    ).T
    books, free = [[page] for page in pages], np.isfinite(ends)
    for index, page in enumerate(pages):
        some = np.flatnonzero(free & (starts < page.start) & (ends < page.end))
        gaps, ratios = page.start - ends[some], sizes[some] / max(sizes[index], TINY)
        misfits = np.abs(np.log(np.maximum(ratios, TINY))) / 2
        is_own = instances[some] == instances[index]
        is_itself = is_own & (paths[some] == paths[index])
        is_like = is_own & (np.abs(gaps) <= _AT_ONCE) & (misfits <= np.log(_LIKE))
        may = is_itself | is_like | (arrives[index] & leaves[some] & (gaps >= -_OVERLAP))
        if may.any():
            apart = lengths((boxes[some] - boxes[index]).mean(axis=1))
            renamed, waits = names[some] != names[index], np.abs(gaps) // _AT_ONCE
            ranks = apart, misfits // np.log(_LIKE), renamed, np.abs(gaps), ~is_itself, waits, ~may
            last = some[np.lexsort(ranks)[0]]
            free[last], books[index], books[last] = False, books[last], []
            books[index].append(page)
    return [book for book in books if len({page.part for page in book}) > 1]


class Flipbook(Surface):
    """Each page holds until the next appears. Pages with the same faces have the same points."""

    def __init__(self, pages: list[_Page], is_shared: bool) -> None:
        """Its points are in the frame of the pages' chain if they share one, else in the world."""
        self._swaps = np.array([page.start for page in pages[1:]])
        self._rests: list[PolygonMesh] = []
        self._sources: list[tuple[Floats | Surface, Pose]] = []
        keys, tenures = [self._swaps], pairwise([-np.inf, *self._swaps.tolist(), np.inf])
        breaks = []
        for page, (start, end) in zip(pages, tenures, strict=True):
            # Only the cages of two subdivision surfaces have points that correspond.
            part, shape = page.part, page.part.shape.cage
            assert isinstance(shape, Surface)
            rest = _mesh_of(shape, page.moment, False)
            if self._rests and self._rests[-1].faces.same_as(rest.faces):
                rest = PolygonMesh(self._rests[-1].faces, rest.points, self._rests[-1])
            elif self._rests:
                breaks.append(np.array([start]))
            pose = Pose(part.pose.matrix) if is_shared else part.pose
            self._rests.append(rest)
            self._sources.append((shape if shape.deforms else rest.points, pose))
            keys += [between(each, start, end) for each in (shape.keys, pose.chain.keys)]
            breaks.append(between(shape.breaks, start, end))
        self.keys, self.breaks = merge(keys), merge(breaks)
        self.skinned = any(page.part.shape.skinned for page in pages)

    def is_still(self) -> bool:
        """Whether every page is the first in another guise, such as a lamp that is lit or dark."""
        if len(self.keys) > len(self._swaps):
            return False
        meshes = [self.at(time) for time in (-np.inf, *self._swaps.tolist())]
        first, *others = (_outline(each) if len(self.breaks) else each.points for each in meshes)
        return all(np.abs(each - first).max() <= SMALLEST_JUMP for each in others)

    def at(self, time: float, before: bool = False) -> PolygonMesh:
        page = int(interval_at(self._swaps, time, before))
        rest, source = self._rests[page], self._sources[page][0]
        if isinstance(source, Surface) and len(source.breaks):
            rest = _mesh_of(source, time, before)
        return PolygonMesh(rest.faces, self.points_at(time, before), rest)

    def points_at(self, time: float, before: bool = False) -> Floats:
        source, pose = self._sources[int(interval_at(self._swaps, time, before))]
        points = source.points_at(time, before) if isinstance(source, Surface) else source
        return transform(points, pose.at(time, before))

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        found, pages = np.empty((3, len(starts))), interval_at(self._swaps, starts)
        for page in np.unique(pages).tolist():
            here = pages == page
            source, pose = self._sources[page]
            track = Track(source, pose, Span(starts[here].min(), ends[here].max()))
            found[:, here] = np.array(track.rates)[:, track.intervals_of(starts[here])]
        return MotionBounds(*found)


def _outline(mesh: PolygonMesh) -> Floats:
    """Lengths that do not depend on its faces: its box, its centroid and the root of its area."""
    faces = mesh.points[mesh.triangles.triangles]
    areas = lengths(area_vectors(faces)) + TINY
    centroid = areas @ faces.mean(axis=1) / areas.sum()
    return np.array([*mesh.box.ravel(), *centroid, np.sqrt(areas.sum())])


def _mesh_of(shape: Surface, time: float, before: bool) -> PolygonMesh:
    if isinstance(form := shape.at(time, before), PolygonMesh):
        return form
    mesh, points = form.tessellated(0 if shape.deforms else TESSELLATION_SHARE * diagonal(form.box))
    return PolygonMesh(Polygons(np.full(len(mesh.triangles), 3), mesh.triangles.ravel()), points)
