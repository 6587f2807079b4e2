"""The rigid move that best maps one set of points onto another."""

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.tolerances import FIT_SHARE, NEGLIGIBLE_SHARE

_REWEIGHTINGS = 60


def rigid_fit(source: Floats, target: Floats) -> Floats:
    """The rotation and translation (4, 4), never a mirror, from source points to their targets.

    It minimises the sum of distances, not of their squares, so a few outliers do not bias it.
    """
    if not len(source):
        return np.eye(4)
    rounding = NEGLIGIBLE_SHARE * float(np.ptp(source, axis=0).max()) or NEGLIGIBLE_SHARE
    weights = np.ones(len(source))
    residuals = np.zeros(len(source))
    for _ in range(_REWEIGHTINGS):
        move = least_squares_fit(source, target, weights)
        before, residuals = residuals, np.linalg.norm(transform(source, move) - target, axis=1)
        if np.abs(residuals - before).max() <= max(rounding, residuals.max() * FIT_SHARE):
            break
        weights = 1 / np.maximum(residuals, rounding)
    return move


def least_squares_fit(source: Floats, target: Floats, weights: Floats) -> Floats:
    """The proper rigid move with the least weighted sum of squared residuals (Kabsch)."""
    weights = weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    covariance = ((source - source_centre) * weights[:, None]).T @ (target - target_centre)
    move = np.eye(4)
    move[:3, :3] = _best_rotations(covariance)
    move[3, :3] = target_centre - source_centre @ move[:3, :3]
    return move


def fitted_rotations(source: Floats, targets: Floats) -> Floats:
    """The (k, 3, 3) proper rotations that best turn points (n, 3) into each of (k, n, 3)."""
    return _best_rotations((source - source.mean(axis=0)).T @ targets)


def _best_rotations(covariances: Floats) -> Floats:
    left, _, right = np.linalg.svd(covariances)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right)
