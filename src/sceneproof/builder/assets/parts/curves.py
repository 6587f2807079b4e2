"""Polylines, splines and fillets, in any number of dimensions."""

import math
from itertools import pairwise

import numpy as np

from sceneproof.builder.assets.normals import normalized
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import EDGE_ON, SLACK

_TINY = 1e-30
"""Keeps a division by a length of zero finite."""
_STEP_ANGLE = math.radians(11)
_X, _Z = np.eye(3)[[0, 2]]


def distinct(points: Floats, closed: bool = False) -> Floats:
    """Without points that repeat the one before."""
    points = points[np.r_[True, np.linalg.norm(np.diff(points, axis=0), axis=1) > SLACK]]
    return points[:-1] if closed and is_loop(points) else points


def is_loop(points: Floats) -> bool:
    return len(points) > 2 and bool(np.linalg.norm(points[0] - points[-1]) <= SLACK)


def arc_lengths(points: Floats) -> Floats:
    """How far along the line each point is."""
    return np.asarray(np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])


def resampled(values: Floats, stations: Floats, wanted: Floats) -> Floats:
    return np.column_stack([np.interp(wanted, stations, column) for column in values.T])


def smoothed(points: Floats, closed: bool, detail: float) -> Floats:
    """A curve through the points. One that is given twice stays a sharp corner."""
    if closed and is_loop(points):
        points = points[:-1]
    corners = np.flatnonzero(np.linalg.norm(np.diff(points, axis=0), axis=1) <= SLACK) + 1
    if closed and not len(corners):
        return _spline(np.vstack([points[-1:], points, points[:2]]), detail)[:-1]
    if closed:
        points = np.roll(points, -corners[0], axis=0)
        corners = corners[1:] - corners[0]
    runs = [_spline(_extended(run), detail) for run in np.split(points, corners) if len(run) > 1]
    return distinct(np.vstack(runs or [points]), closed)


def _extended(run: Floats) -> Floats:
    """With a point beyond each end, placed so that the curve keeps bending as it was."""

    def beyond(end: Floats) -> Floats:
        chord, following = end[1] - end[0], end[-1] - end[-2]
        return np.asarray(end[0] + following - 2 * chord * (following @ chord) / (chord @ chord))

    return np.vstack([beyond(run[:3]), run, beyond(run[::-1][:3])])


def _spline(points: Floats, detail: float) -> Floats:
    """A Hermite spline through all but the end points. Short tangents keep it from overshooting."""
    chords = np.diff(points, axis=0)
    lengths = np.maximum(np.linalg.norm(chords, axis=1, keepdims=True), SLACK)
    directions = chords / lengths
    tangents = directions[:-1] * lengths[1:] + directions[1:] * lengths[:-1]
    tangents /= lengths[:-1] + lengths[1:]
    tangents = (tangents + (directions[:-1] + directions[1:]) / 2) / 2
    tangents /= np.maximum(np.linalg.norm(tangents, axis=1, keepdims=True), 0.7)
    spans = []
    for index, (first, last) in enumerate(pairwise(tangents), 1):
        turn = _angle(first, directions[index]) + _angle(directions[index], last)
        steps = max(1, math.ceil(turn / _STEP_ANGLE * detail - 0.01))
        t = np.arange(steps)[:, None] / steps
        bulge = t * (1 - t) * ((1 - t) * first - t * last) * lengths[index]
        spans.append(points[index] + chords[index] * t * t * (3 - 2 * t) + bulge)
    return np.vstack([*spans, points[-2]])


def _angle(a: Floats, b: Floats) -> float:
    return math.acos(max(-1.0, min(1.0, float(a @ b) / max(math.sqrt((a @ a) * (b @ b)), _TINY))))


def filleted(points: Floats, radius: float | Floats, closed: bool, detail: float) -> Floats:
    """With each corner an arc of that radius, or of the largest that fits."""
    count, out = len(points), []
    radii = np.broadcast_to(radius, count)
    for index, corner in enumerate(points):
        before, after = points[index - 1] - corner, points[(index + 1) % count] - corner
        turn = math.pi - _angle(before, after)
        if not (radii[index] and 0.05 < turn < 3.1 and (closed or 0 < index < count - 1)):
            out.append(corner[None])
            continue
        back, forth = np.linalg.norm(before), np.linalg.norm(after)
        room_back = back * (0.49 if radii[index - 1] else 0.98)
        room_forth = forth * (0.49 if radii[(index + 1) % count] else 0.98)
        reach = min(radii[index] * math.tan(turn / 2), room_back, room_forth)
        steps = math.ceil(turn / min(2 * _STEP_ANGLE / detail, 0.55) - 0.1)
        t = np.linspace(0, 1, steps + 1)[:, None]
        # A rational quadratic with this middle weight is a circular arc.
        weight = (1 - t) ** 2 + 2 * t * (1 - t) * math.cos(turn / 2) + t**2
        out.append(corner + reach * ((1 - t) ** 2 * before / back + t**2 * after / forth) / weight)
    return distinct(np.vstack(out), closed)


def frame_along(direction: Floats) -> Floats:
    """Rows X, Y, Z of a frame whose Z is the direction and whose X is level."""
    z = normalized(direction)
    x = _X if math.hypot(z[0], z[1]) < SLACK else normalized(np.cross(_Z, z))
    return np.array([x, np.cross(z, x), z])


def frames_along(path: Floats, closed: bool = False) -> Floats:
    """(n, 3, 3): rotation-minimising frames, whose Z follows the path."""
    directions = normalized(np.diff(np.vstack([path, path[:1]]) if closed else path, axis=0))
    padded = np.pad(directions, ((1, int(not closed)), (0, 0)), "wrap" if closed else "edge")
    tangents = normalized(padded[:-1] + padded[1:])
    # A path that starts straight up takes its sideways direction from where it leans.
    leaning = np.flatnonzero(np.hypot(tangents[:, 0], tangents[:, 1]) > EDGE_ON)
    side = frame_along(tangents[leaning[0] if len(leaning) else 0])[0]
    sides = []
    for tangent in tangents:
        side = side - tangent * (side @ tangent)
        size = math.sqrt(side @ side)
        side = side / size if size > SLACK else frame_along(tangent)[0]
        sides.append(side)
    x, y = np.array(sides), np.cross(tangents, sides)
    if closed:
        twist = np.linspace(0, math.atan2(x[0] @ y[-1], x[0] @ x[-1]), len(path))[:, None]
        x, y = x * np.cos(twist) + y * np.sin(twist), y * np.cos(twist) - x * np.sin(twist)
    return np.stack([x, y, tangents], axis=1)
