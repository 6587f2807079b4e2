"""What a body rests on: how far it would fall, or how far it has sunk."""

import math
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece, near_pieces
from sceneproof.geometry.kernels.shape_cast import CastSettings, always_hits, cast_down
from sceneproof.geometry.kernels.vectors import ZERO, Vector
from sceneproof.geometry.overlap import exit_distance, overlaps, penetration
from sceneproof.geometry.sweep import (
    Sweep,
    near_sweeps,
    never_overlaps,
    relative_chord_error,
    swept_bvh,
)
from sceneproof.geometry.tolerances import LEDGE, SLACK

_UP: tuple[Vector, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@dataclass(frozen=True)
class DropHit:
    """How far a would fall onto b (negative: the lift that frees it), and the point hit."""

    height: float
    point: Floats


def drop(a: Body, b: Body, up: int, tolerance: float) -> DropHit | None:
    """The fall of a along -`up` onto b, 0 if it rests there; None if nothing of b is beneath it."""
    contact = min(tolerance, LEDGE)
    if not overlaps(a, b, contact):
        return _fall(a, b, up, contact) or _fall_on_seam(a, b, up, contact)
    direction = np.array(_UP[up])
    lift = exit_distance(a, b, direction, contact)
    if hit := _fall(a.moved(direction * lift), b, up, contact, depth=contact + LEDGE):
        return DropHit(min(hit.height - lift, -contact), hit.point)
    overlap = penetration(a, b, contact)
    return DropHit(-lift, overlap.point) if overlap else None


def stays_supported(a: Sweep, b: Sweep, up: int, chord_error: float, tolerance: float) -> bool:
    """True only if the drop is proved to stay within the tolerance, up or down, throughout.

    The points of each moving body may be up to `chord_error` off their straight lines.
    """
    contact, margin = min(tolerance, LEDGE), relative_chord_error(a, b, chord_error)
    depth = tolerance + SLACK
    # If it is free when lifted by no more than the tolerance, it has sunk no deeper than that.
    for lift in (0.0, tolerance / 2, tolerance - contact):
        lifted = a.moved(np.array(_UP[up]) * lift) if lift else a
        if not never_overlaps(lifted, b, chord_error, min(contact, tolerance - lift)):
            continue
        for i, j, _ in near_sweeps(lifted, b, depth + lift):
            one, other = lifted.ends(i), b.ends(j)
            settings = _cast_settings(one[0], other[0], up, contact)
            if always_hits(swept_bvh(one), swept_bvh(other), settings, margin, depth + lift):
                return True
        return False
    return False


def _cast_settings(a: Piece, b: Piece, up: int, contact: float) -> CastSettings:
    bottom, top = a.bounds[up], a.bounds[up + 3]
    top_begins = top - LEDGE if top - bottom > 2 * LEDGE else math.inf
    return a.sides, b.sides, _UP[up], contact + SLACK, top_begins


def _fall(
    a: Body, b: Body, up: int, contact: float, shift: Vector = ZERO, depth: float = math.inf
) -> DropHit | None:
    depth = min(depth, float(a.box[1, up] - b.box[0, up]) + SLACK)
    # Looking a short way down first spares fine meshes most of their pairs.
    window = 2 * LEDGE
    while True:
        shifts = np.array([shift, shift])
        shifts[:, up] += -window, contact + SLACK
        best = None
        for i, j in zip(*(found.tolist() for found in near_pieces(a, b, 0.0, shifts)), strict=True):
            one, other = a.pieces[i], b.pieces[j]
            settings = _cast_settings(one, other, up, contact)
            reach = window if best is None else max(best.height, 0.0)
            height, point = cast_down(one.bvh, other.bvh, shift, settings, reach)
            if height < (math.inf if best is None else best.height):
                best = DropHit(height + 0.0, np.array(point))
        if best is not None or not window < depth:
            return best
        window = min(window * 8, depth)


def _fall_on_seam(a: Body, b: Body, up: int, contact: float) -> DropHit | None:
    """An upright sheet exactly over an edge between two faces overlaps the plan of neither."""
    if any(piece.sides.any() for piece in a.pieces):
        return None
    x, y, z = np.roll([0.0, 3.7 * LEDGE, 1.5 * LEDGE], up).tolist()
    one_way, other_way = (_fall(a, b, up, contact, shift) for shift in ((x, y, z), (-x, -y, -z)))
    return one_way and other_way and max(one_way, other_way, key=lambda hit: hit.height)
