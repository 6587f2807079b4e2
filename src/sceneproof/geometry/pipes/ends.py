"""The ends of one connected mesh: its open rims and its end faces."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, crosses, lengths
from sceneproof.geometry.curves.tubes import dots, square_to, units
from sceneproof.geometry.tolerances import ROUNDOFF, TINY
from sceneproof.geometry.topology import area_vectors, components, edges_of

_CREASE, _CORNER = np.cos(np.radians([20, 55]))
"""Faces that turn less than the first are one surface. An angular end turns by the second."""
_FLAT = 0.995
_ROUND = 0.69
"""The share of its circle that an outline fills: a square 0.64, a mitred pipe 0.71."""
_BORE = 0.4
"""A hole of this share of an end face is a bore."""
_LONG, _SHORT = 0.85, 0.5
"""How far a duct runs behind an angular end, over that end's diagonal: plainly, and at least."""
_WALL = 0.6
"""The greatest mean sine between an open rim's axis and the wall that leads to it."""
_SHEET_CORNER = np.radians(120)
_HEM = 1.5
"""A sheet is so many times as long as the border of its end."""
_WALLED = 0.8
"""The share of an end face's outline that must lead into one wall, and not be open or shared."""
_CRACK = 0.01
_SLIVER = 1e-5
_RIM_POINTS = 16


@dataclass(frozen=True, eq=False)
class PipeEnd:
    centre: Floats
    axis: Floats
    """A unit vector that points out of the pipe."""
    spans: Floats
    """(2, 3): half its width and half its height, as vectors."""
    rim: Floats
    """Points of its outline."""
    is_round: bool
    is_hollow: bool = False

    @cached_property
    def radius(self) -> float:
        """Half its lesser width."""
        return float(lengths(self.spans).min())

    @cached_property
    def reach(self) -> float:
        """Half its greater width."""
        return float(lengths(self.spans).max())

    def ring(self, count: int) -> Floats:
        """Points around its outline, as offsets from the centre."""
        angles = np.arange(count) * 2 * np.pi / count
        flat = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        if not self.is_round:
            flat /= np.abs(flat).max(axis=1, keepdims=True)
        return np.asarray(flat @ self.spans)

    @cached_property
    def face(self) -> Floats:
        """Triangles (m, 3, 3) that close it."""
        ring = self.centre + self.ring(_RIM_POINTS)
        return np.stack([np.broadcast_to(self.centre, ring.shape), ring, np.roll(ring, -1, 0)], 1)


def end_around(points: Floats, axis: Floats, across: Floats, *kind: bool) -> PipeEnd:
    """The end whose outline has these points. Its width is measured along `across`."""
    first = square_to(axis[None], across[None])[0]
    frame, middle = np.array([first, crosses(axis, first)]), points.mean(axis=0)
    flat = (points - middle) @ frame.T
    low, high = flat.min(axis=0), flat.max(axis=0)
    rim = points[:: len(points) // _RIM_POINTS + 1]
    return PipeEnd(
        middle + (low + high) / 2 @ frame, axis, frame * (high - low)[:, None] / 2, rim, *kind
    )


def crossings(triangles: Floats, origin: Floats, directions: Floats) -> Floats:
    """(triangles, directions): how far along each line it meets each triangle, or NaN."""
    corners = triangles - origin
    turns = crosses(corners, corners[:, [1, 2, 0]])
    sides = turns @ directions.T
    total = sides.sum(axis=1)
    slack = ROUNDOFF * np.abs(total)
    hits = (sides.min(axis=1) >= -slack) | (sides.max(axis=1) <= slack)
    is_edge_on = np.abs(total) <= _SLIVER * lengths(turns.sum(axis=1))[:, None] + TINY
    volumes = dots(turns[:, 0], corners[:, 2])[:, None]
    return np.asarray(volumes / np.where(hits & ~is_edge_on, total, np.nan))


def rows_by(labels: Ints) -> list[Ints]:
    """The indices that share each label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def flat_ends(points: Floats, triangles: Ints) -> list[PipeEnd]:
    """The triangles must be welded. A rounded or ragged end is not found: see `tips`."""
    skin = _HalfEdges(points, triangles)
    if (skin.uses == 1).any() and (hems := list(skin.hems()))[1:]:
        return hems
    found = [*skin.rims(), *skin.faces()]
    plain = [end for end, is_plain in found if is_plain]
    # The two short ends of an elbow stand out. The six faces of a block do not.
    return [end for end, _ in found] if len(found) == 2 else plain


class _HalfEdges:
    """A side is one edge of one triangle, numbered 3 × triangle + corner."""

    def __init__(self, points: Floats, triangles: Ints) -> None:
        vertices = points[triangles]
        areas = area_vectors(vertices)
        kept = lengths(areas) > _SLIVER * np.square(np.ptp(vertices, axis=1)).sum(axis=1)
        triangles, self.vertices, self.areas = triangles[kept], vertices[kept], areas[kept]
        self.points, self.normals = points, units(self.areas)
        self.tails, self.heads = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
        edges = edges_of(triangles)[0].ravel()
        self.uses = np.bincount(edges)[edges]
        sides = np.arange(len(edges))
        partners = np.bincount(edges, sides)[edges].astype(int) - sides
        self.beyond = np.where(self.uses == 2, partners, sides) // 3
        """The triangle across each side, or else its own."""
        self.turns = dots(self.normals[sides // 3], self.normals[self.beyond])

    def rims(self) -> Iterator[tuple[PipeEnd, bool]]:
        for loop in self._loops(np.flatnonzero(self.uses == 1)):
            area, weights = self._area(loop), lengths(self._steps(loop))
            if lengths(area) <= _CRACK * self._diameter(loop) ** 2:
                continue
            axis = units(area)
            if np.average(np.abs(self.normals[loop // 3] @ axis), weights=weights) > _WALL:
                continue
            axis = -axis if np.average(self._heights(loop, axis), weights=weights) > 0 else axis
            end = self._end(loop, axis, True)
            if end.is_round or self._run(end.centre, axis, loop) > _SHORT:
                yield end, True

    def hems(self) -> Iterator[PipeEnd]:
        """The short sides of a long sheet, such as a tray: between two corners of its border."""
        steps = units(self._steps(np.arange(len(self.tails)))).reshape(-1, 3, 3)
        angles = np.arccos(-dots(steps, steps[:, [2, 0, 1]]).clip(-1, 1)).ravel()
        is_corner = np.bincount(self.tails, angles, len(self.points)) < _SHEET_CORNER
        border = np.flatnonzero(self.uses == 1)
        leaving = np.zeros(len(self.points), int)
        leaving[self.tails[border]] = np.arange(len(border))
        following, goes_on = leaving[self.heads[border]], ~is_corner[self.heads[border]]
        runs = components(len(border), np.flatnonzero(goes_on), following[goes_on])
        sizes = np.bincount(runs, lengths(self._steps(border)))
        for before in np.flatnonzero(~goes_on):
            rows = np.flatnonzero(runs == runs[following[before]])
            after = following[rows[goes_on[rows].argmin()]]
            if sizes[runs[rows[0]]] * _HEM < min(sizes[runs[before]], sizes[runs[after]]):
                sides, ways = border[rows], units(self._steps(border[[before, after]]))
                points = self.points[np.union1d(self.tails[sides], self.heads[sides])]
                across = self._steps(sides).sum(axis=0)
                yield end_around(points, units(ways[0] - ways[1]), across, False, True)

    def faces(self) -> Iterator[tuple[PipeEnd, bool]]:
        count, owners = len(self.areas), np.arange(len(self.tails)) // 3
        smooth = (self.uses == 2) & (self.turns > _CREASE)
        patches = components(count, owners[smooth], self.beyond[smooth])
        sums: Floats = np.stack(
            [np.bincount(patches, each, count) for each in self.areas.T], axis=1, dtype=float
        )
        sizes = lengths(self.areas)
        is_flat = lengths(sums) > _FLAT * np.bincount(patches, sizes, count)
        of_side = patches[owners]
        border = ~smooth & is_flat[of_side]
        blunt = np.bincount(
            of_side[border & (self.uses == 2) & (self.turns > _CORNER)], None, count
        )
        may_be_round = np.bincount(of_side[border], None, count) > 4
        outlines = np.flatnonzero(border & (may_be_round | (blunt == 0))[of_side])
        for sides in (outlines[rows] for rows in rows_by(of_side[outlines])):
            patch = of_side[sides[0]]
            axis, walled = units(sums[patch]), sides[self.uses[sides] == 2]
            heights = self._heights(walled, axis)
            is_walled = (
                lengths(self._steps(walled)).sum() > _WALLED * lengths(self._steps(sides)).sum()
            )
            # The back of a flange has the pipe before it, and its own rim behind.
            if not is_walled or heights.min() * heights.max() < 0:
                continue
            axis = -axis if heights.sum() > 0 else axis
            loop = max(self._loops(sides), key=self._diameter)
            is_hollow = bool(lengths(sums[patch]) < (1 - _BORE) * lengths(self._area(loop)))
            if self._is_round(loop) or (is_hollow and not blunt[patch]):
                yield self._end(loop, axis, is_hollow), True
            elif not blunt[patch]:
                largest = np.argmax(np.where(patches == patch, sizes, 0))
                run = self._run(self.vertices[largest].mean(axis=0), axis, loop)
                if run > _SHORT:
                    yield self._end(loop, axis, False), run > _LONG

    def _loops(self, sides: Ints) -> list[Ints]:
        used, ends = np.unique([self.tails[sides], self.heads[sides]], return_inverse=True)
        tails, heads = ends.reshape(2, -1)
        return [sides[rows] for rows in rows_by(components(len(used), tails, heads)[tails])]

    def _steps(self, loop: Ints) -> Floats:
        return np.asarray(self.points[self.heads[loop]] - self.points[self.tails[loop]])

    def _offsets(self, loop: Ints) -> Floats:
        """Of its points from the middle of its length."""
        tails, steps = self.points[self.tails[loop]], self._steps(loop)
        return np.asarray(tails - np.average(tails + steps / 2, axis=0, weights=lengths(steps)))

    def _diameter(self, loop: Ints) -> float:
        return 2 * float(lengths(self._offsets(loop)).max())

    def _area(self, loop: Ints) -> Floats:
        return np.asarray(crosses(self._offsets(loop), self._steps(loop)).sum(axis=0) / 2)

    def _is_round(self, loop: Ints) -> bool:
        return bool(lengths(self._area(loop)) > _ROUND * np.pi * self._diameter(loop) ** 2 / 4)

    def _heights(self, sides: Ints, axis: Floats) -> Floats:
        """How far the triangle across each side leans along the axis."""
        middles = self.points[self.tails[sides]] + self._steps(sides) / 2
        return np.asarray((self.vertices[self.beyond[sides]].mean(axis=1) - middles) @ axis)

    def _run(self, start: Floats, axis: Floats, loop: Ints) -> float:
        """How far it is from an end to the next surface behind it, over the end's diagonal."""
        depths = crossings(self.vertices, start, -axis[None]) / self._diameter(loop)
        return float(depths[depths > _SLIVER].min(initial=np.inf))

    def _end(self, loop: Ints, axis: Floats, is_hollow: bool) -> PipeEnd:
        is_round = self._is_round(loop)
        ways = self._offsets(loop) if is_round else self._steps(loop)
        across = ways[lengths(ways).argmax()]
        return end_around(self.points[self.tails[loop]], axis, across, is_round, is_hollow)
