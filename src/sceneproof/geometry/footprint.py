"""A body's footprint: its triangles seen from above."""

import math

import numpy as np

from sceneproof.geometry.arrays import Floats, least_lengths
from sceneproof.geometry.body import Body
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, SLACK, TOUCH

_SCAN_LINES = 256


def bearing_to(body: Body, origin: Floats, direction: Floats, up: int) -> tuple[float, float]:
    """In plan: the degrees from `direction` to the footprint's nearest bearing, and its distance.

    From inside the footprint, the bearing is its centroid's. A direction that is straight up or
    down is 90 degrees from every bearing.
    """
    plan = [(up + 1) % 3, (up + 2) % 3]
    posed = [piece.points[piece.mesh.triangles] for piece in body.pieces]
    triangles = (np.concatenate([np.empty((0, 3, 3)), *posed]) - origin)[..., plan]
    if not len(triangles):
        return 180.0, math.inf
    heads = triangles[:, [1, 2, 0]]
    turns = triangles[..., 0] * heads[..., 1] - triangles[..., 1] * heads[..., 0]
    edges = np.stack([triangles, heads], axis=2).reshape(-1, 2, 2)
    distance = float(least_lengths(triangles, heads)[0].min())
    rounding = NEGLIGIBLE_SHARE * np.square(triangles).sum(axis=(1, 2))[:, None]
    covers_origin = (turns > rounding).all(axis=1) | (turns < -rounding).all(axis=1)
    if distance <= TOUCH or covers_origin.any():
        distance = 0.0

    x, y = np.asarray(direction, dtype=np.float64)[plan]
    if math.hypot(x, y) <= SLACK * np.linalg.norm(direction):
        return 90.0, distance
    ahead_and_left = np.array([[x, -y], [y, x]]) / math.hypot(x, y)
    if distance == 0:
        ahead, left = _centroid(triangles) @ ahead_and_left
        centred = math.hypot(ahead, left) <= SLACK
        return 0.0 if centred else math.degrees(math.atan2(abs(left), ahead)), distance
    edges = edges @ ahead_and_left
    bearings = np.arctan2(edges[..., 1], edges[..., 0])
    # An edge is seen under less than half a turn, so one that spans more passes behind.
    hit = (bearings.prod(axis=1) <= 0) & (np.ptp(bearings, axis=1) < math.pi)
    return 0.0 if hit.any() else math.degrees(np.abs(bearings).min()), distance


def _centroid(triangles: Floats) -> Floats:
    """The centroid of the triangles' union, so that layers on top of each other count once."""
    # Scanning is exact along its lines, so each coordinate gets a scan of its own.
    return np.array([_mean_along_x(triangles), _mean_along_x(triangles[..., ::-1])])


def _mean_along_x(triangles: Floats) -> float:
    lowest, highest = triangles[..., 1].min(axis=1), triangles[..., 1].max(axis=1)
    shares = (np.arange(_SCAN_LINES) + 0.5) / _SCAN_LINES
    length = moment = 0.0
    for y in lowest.min() + shares * (highest.max() - lowest.min()):
        tails = triangles[(lowest <= y) & (y < highest)]
        heads = tails[:, [1, 2, 0]]
        crossing = (tails[..., 1] <= y) != (heads[..., 1] <= y)
        tails, spans = tails[crossing], (heads - tails)[crossing]
        runs = (tails[:, 0] + spans[:, 0] * (y - tails[:, 1]) / spans[:, 1]).reshape(-1, 2)
        runs = np.sort(np.sort(runs, axis=1), axis=0)  # Sorting the ends apart keeps the union.
        runs[1:, 0] = np.maximum(runs[1:, 0], runs[:-1, 1])
        length += np.diff(runs).sum()
        moment += np.diff(runs * runs).sum() / 2
    if length <= TOUCH * _SCAN_LINES:
        return float(triangles[..., 0].min() + triangles[..., 0].max()) / 2
    return moment / length
