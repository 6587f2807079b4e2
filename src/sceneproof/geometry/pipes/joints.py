"""Whether the end of one shell meets another shell: end to end, as a tee, or at equipment."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from sceneproof.geometry.arrays import Floats, gather, lengths
from sceneproof.geometry.body import Body, Piece, point_piece
from sceneproof.geometry.boxes import box_gaps, box_of, diagonal
from sceneproof.geometry.curves.tubes import units
from sceneproof.geometry.distance import enclosed_point, nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.overlap import penetration
from sceneproof.geometry.pipes.ends import PipeEnd, crossings, flat_ends
from sceneproof.geometry.pipes.tips import tips
from sceneproof.geometry.seams import weld_reach
from sceneproof.geometry.tolerances import CONTACT_DEPTH, SLACK
from sceneproof.geometry.topology import area_vectors, weld

_SLENDER = 3
"""A shell that is so many times as long as its ends are wide is plainly a pipe."""
_SET_BACK, _AHEAD, _ASIDE = 0.1, 0.6, 0.25
"""Shares of an end's radius. It is probed from just behind its face, and a curved or slanting
surface that touches the face may lie this far ahead of the probe, or beside it."""
_OFF_CENTRE = 0.6
_COLLAR, _COLLAR_DEPTH, _COLLAR_POINTS = 1.1, 1.5, 12
"""The edge of a hole is sought so many radii out from the axis, and back from the end."""
_SURROUNDED = 0.6
"""A header as wide as its branch surrounds little more than this share of it."""
_FACING = -0.9
_AROUND = units(
    np.array([*product((-1.0, 1.0), repeat=3), *np.eye(3)]) + np.array([0.03, 0.07, 0.05])
)
"""Lines in all directions, and along no axis."""
_SAMPLES, _MOST_SIDES, _BLOCK = 25, 128, 64
_FACETED = 0.85, 1.05
"""A polygon's width across its flats, over its diameter."""
_ENDS: WeakKeyDictionary[TriMesh, dict[bytes, list[PipeEnd]]] = WeakKeyDictionary()
"""By the posed points. Rows and moments ask again about all that stands still."""


@dataclass(frozen=True, eq=False)
class Seat:
    """An end that meets a shell."""

    end: PipeEnd
    gap: float
    is_sure: bool
    """Its middle meets the shell, and not only a part of its face."""
    mate: PipeEnd | None
    """The shell's end that faces it."""

    @property
    def play(self) -> float:
        """How far the end may be from the shell sideways, whatever the tolerance."""
        return _ASIDE * self.end.radius


class PipeShell:
    """One connected piece of surface, of a pipe or of what a pipe may end at."""

    def __init__(self, piece: Piece) -> None:
        self.piece, self.body = piece, Body([piece])

    @cached_property
    def ends(self) -> list[PipeEnd]:
        known = _ENDS.setdefault(self.piece.mesh, {})
        if (key := hashlib.sha256(self.piece.points.tobytes()).digest()) not in known:
            known[key] = self._find_ends()
        return known[key]

    def _find_ends(self) -> list[PipeEnd]:
        mesh = self.piece.mesh
        used, corners = np.unique(
            weld(mesh.points, weld_reach(mesh.box))[mesh.triangles], return_inverse=True
        )
        points, triangles = self.piece.points[used], corners.reshape(-1, 3)
        # The bottom of a recess looks like an end from within the material.
        found = [end for end in flat_ends(points, triangles) if not self._buries(end)]
        for tip in () if _is_straight(points, found) or mesh.is_box else tips(points, triangles):
            apart = (lengths(tip.centre - e.centre) > 2 * (tip.reach + e.reach) for e in found)
            if tip.reach and all(apart):
                found.append(tip)
        return found

    def _buries(self, end: PipeEnd) -> bool:
        probe = point_piece(end.centre + end.axis * _SET_BACK**2 * end.radius)
        return enclosed_point(probe, self.piece) is not None

    @cached_property
    def reach(self) -> float:
        """Half the width of its widest end."""
        return max((end.reach for end in self.ends), default=0.0)

    @cached_property
    def is_slender(self) -> bool:
        return len(self.ends) > 1 and diagonal(self.piece.box) > 2 * _SLENDER * self.reach

    @cached_property
    def has_plain_ends(self) -> bool:
        """Whether its ends can be told from its sides. Those of a block or a ball cannot."""
        marked = sum(end.is_round or end.is_hollow for end in self.ends)
        return self.is_slender or marked > 1

    @cached_property
    def _triangles(self) -> Floats:
        return gather(self.piece.points, self.piece.mesh.triangles)

    @cached_property
    def _blocks(self) -> tuple[Floats, Floats, Floats]:
        """Its triangles in blocks of neighbours, with the centre and radius of each block."""
        order = self.piece.mesh.leaf_order
        padded = np.pad(order, (0, -len(order) % _BLOCK), "edge")
        blocks = gather(self._triangles, padded.reshape(-1, _BLOCK))
        low, high = box_of(blocks.reshape(len(blocks), -1, 3)).swapaxes(0, 1)
        return blocks, (low + high) / 2, lengths(high - low) / 2 + SLACK

    def _crossings(self, origin: Floats, directions: Floats, capped: bool = False) -> Floats:
        """As `crossings`, but rows may be repeated, and left out where no line comes near."""
        triangles = self._triangles
        if self.piece.is_dense:
            blocks, centres, radii = self._blocks
            asides = lengths(np.cross((centres - origin)[:, None], units(directions)))
            triangles = blocks[asides.min(axis=1) <= radii].reshape(-1, 3, 3)
        if capped:
            triangles = np.concatenate([triangles, *(end.face for end in self.ends)])
        return crossings(triangles, origin, directions)

    @cached_property
    def _closed(self) -> Body:
        """With a face over each end, so that a bore counts as inside."""
        if not self.ends:
            return self.body
        return Body([self.piece, _piece_of(np.concatenate([end.face for end in self.ends]))])

    @cached_property
    def section(self) -> tuple[float, float]:
        """The outer width and height of a slender shell, along most of its length."""
        end = min(self.ends, key=lambda each: each.reach)
        if not end.is_round:
            return 2 * end.reach, 2 * end.radius
        areas = area_vectors(self._triangles)
        shares = np.cumsum(lengths(areas))
        rows = np.searchsorted(shares, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * shares[-1])
        widths = []
        for row in rows.tolist():
            start, normal = self._triangles[row].mean(axis=0), units(areas[row])
            hits = self._crossings(start, normal[None])
            hits = hits[np.abs(hits) < 2 * self.reach * _FACETED[1]]
            widths.append(float(np.ptp(hits)) if len(hits) else 0.0)
        width = float(np.median(widths))
        if _FACETED[0] < width / (2 * end.radius) < _FACETED[1]:  # No flange, so it is exact.
            width = 2 * (end.reach if end.radius > _FACETED[0] * end.reach else end.radius)
        return width, width

    def seat_of(self, end: PipeEnd, tolerance: float) -> Seat | None:
        """How another shell's end meets this one, if it does."""
        if box_gaps(np.array([end.centre] * 2), self.piece.box) > 2 * end.reach + tolerance:
            return None
        mate = next((each for each in self.ends if _faces(end, each, tolerance)), None)
        touch = nearest(Body([_piece_of(end.face)]), self._closed, tolerance)
        gap = touch.distance if touch else None
        probe = end.centre - end.axis * _SET_BACK * end.radius
        touches = touch is not None
        if self._meets(probe, end, touches, tolerance) or self._surrounds(end, touches):
            return Seat(end, gap or 0.0, mate is None or _is_in_line(end, mate), mate)
        if gap is None:
            return None
        ring = probe + _OFF_CENTRE * end.ring(8)
        if mate or any(self._meets(each, end, True, 0.0) for each in ring):
            return Seat(end, gap, False, mate)
        return None

    def _meets(self, probe: Floats, end: PipeEnd, touches: bool, tolerance: float) -> bool:
        size = max(end.radius, _SET_BACK * end.reach)
        hits = self._crossings(probe, end.axis[None], capped=True)
        ahead = _AHEAD * size + tolerance if touches else 0.0
        if ((hits > -size) & (hits <= ahead)).any():
            return True
        hits = self._crossings(probe, _AROUND, capped=True)
        misses = (~(hits > 0).any(axis=0)).sum() + (~(hits < 0).any(axis=0)).sum()
        beside = min(tolerance, _ASIDE * size)
        return misses <= 1 or nearest(Body([point_piece(probe)]), self._closed, beside) is not None

    def _surrounds(self, end: PipeEnd, touches: bool) -> bool:
        """Whether the end is set into a hole in it: its wall lies just outside the rim."""
        ahead, count = _ASIDE * end.radius * touches, 0
        for offset in _COLLAR * end.ring(_COLLAR_POINTS):
            hits = self._crossings(end.centre + offset, end.axis[None])
            count += bool(((hits > -_COLLAR_DEPTH * end.radius) & (hits < ahead)).any())
        return count >= _SURROUNDED * _COLLAR_POINTS

    def runs_through(self, other: "PipeShell") -> bool:
        """Whether its middle, and not only its side, passes inside the other."""
        boxes = np.sort(self._triangles, axis=1)[:, ::2]
        near = self._triangles[box_gaps(boxes, other.piece.box) == 0]
        near = near[:: len(near) // _MOST_SIDES + 1]
        hit = []
        for tail, head in zip(near.reshape(-1, 3), near[:, [1, 2, 0]].reshape(-1, 3), strict=True):
            shares = other._crossings(tail, (head - tail)[None])
            hit.append(bool(((shares >= 0) & (shares <= 1)).any()))
        # Only a wall that cuts the whole pipe cuts faces that point opposite ways.
        normals = units(area_vectors(near[np.reshape(hit, (-1, 3)).any(axis=1)]))
        return bool((normals @ normals.T < _FACING).any())

    def cuts_into(self, other: "PipeShell") -> bool:
        """Whether the two overlap by more than resting contact, bores included."""
        return penetration(self._closed, other._closed, CONTACT_DEPTH) is not None

    def goes_beyond(self, end: PipeEnd) -> bool:
        """Whether it leads on from an end that meets it, as a flange around that end does not."""
        beyond = ((self.piece.used_points - end.centre) @ end.axis).max()
        return bool(beyond > _SET_BACK**2 * end.reach)


def _is_straight(points: Floats, ends: list[PipeEnd]) -> bool:
    """Whether it has two ends, and no room for a branch beside the line between them."""
    if len(ends) != 2:
        return False
    aside = np.cross(points - ends[0].centre, units(ends[1].centre - ends[0].centre))
    return bool(lengths(aside).max() < 2 * max(end.reach for end in ends))


def _piece_of(triangles: Floats) -> Piece:
    return Piece(TriMesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles))))


def _offset(end: PipeEnd, other: PipeEnd) -> tuple[float, float]:
    """From one centre to the other: along the axis, and across it."""
    between = other.centre - end.centre
    along = float(between @ end.axis)
    return along, float(lengths(between - along * end.axis))


def _faces(end: PipeEnd, other: PipeEnd, tolerance: float) -> bool:
    along, across = _offset(end, other)
    least = min(end.radius, other.radius)
    is_near = abs(along) < _AHEAD * least + tolerance
    overlaps = across < end.radius + other.radius - _ASIDE * least
    return is_near and overlaps and float(end.axis @ other.axis) < _FACING


def _is_in_line(end: PipeEnd, other: PipeEnd) -> bool:
    return _offset(end, other)[1] <= max(end.reach, other.reach) - min(end.reach, other.reach) / 2
