"""The rigid move that best carries one set of points onto another."""

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.tolerances import FIT_SHARE, NEGLIGIBLE_SHARE

_REWEIGHTINGS = 60


def rigid_fit(source: Floats, target: Floats) -> Floats:
    """The rotation and translation (4, 4), never a mirror, from source points to their targets.

    It minimises the sum of distances, not of their squares, so a few dents do not drag it.
    """
    if not len(source):
        return np.eye(4)
    rounding = NEGLIGIBLE_SHARE * float(np.ptp(source, axis=0).max()) or NEGLIGIBLE_SHARE
    weights = np.ones(len(source))
    misses = np.zeros(len(source))
    for _ in range(_REWEIGHTINGS):
        move = least_squares_fit(source, target, weights)
        before, misses = misses, np.linalg.norm(transform(source, move) - target, axis=1)
        if np.abs(misses - before).max() <= max(rounding, misses.max() * FIT_SHARE):
            break
        weights = 1 / np.maximum(misses, rounding)
    return move


def least_squares_fit(source: Floats, target: Floats, weights: Floats) -> Floats:
    """The proper rigid move with the least weighted sum of squared misses (Kabsch)."""
    weights = weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    covariance = ((source - source_centre) * weights[:, None]).T @ (target - target_centre)
    left, _, right = np.linalg.svd(covariance)
    if np.linalg.det(left @ right) < 0:
        left[:, 2] *= -1
    move = np.eye(4)
    move[:3, :3] = left @ right
    move[3, :3] = target_centre - source_centre @ move[:3, :3]
    return move


def fitted_rotations(source: Floats, targets: Floats) -> Floats:
    """The (k, 3, 3) proper rotations that best turn points (n, 3) into each of (k, n, 3)."""
    left, _, right = np.linalg.svd((source - source.mean(axis=0)).T @ targets)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(left @ right)
