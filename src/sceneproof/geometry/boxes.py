"""Axis-aligned boxes. One box has shape (2, 3): its lowest corner, then its highest."""

from collections.abc import Iterator

import numpy as np

from sceneproof.geometry.arrays import Floats

AXIS_DIRECTIONS: Floats = np.concatenate([np.eye(3), -np.eye(3)])
"""+x, +y, +z, then their opposites."""
_CORNER_SIDES = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_AXES = np.arange(3)
_OUTWARDS = np.array([[-1.0], [1.0]])
_BOXES_AT_ONCE = 16_384


def box_batches(count: int) -> Iterator[slice]:
    """Slices of `count` boxes, small enough that work on one stays in the processor's cache."""
    return (slice(first, first + _BOXES_AT_ONCE) for first in range(0, count, _BOXES_AT_ONCE))


def box_of(points: Floats) -> Floats:
    """The box around points (..., n, 3). No points give an inverted box that meets nothing."""
    box = np.empty((*points.shape[:-2], 2, 3))
    # Reducing along contiguous memory is several times quicker.
    columns = np.ascontiguousarray(points.swapaxes(-1, -2), dtype=np.float64)
    columns.min(axis=-1, initial=np.inf, out=box[..., 0, :])
    columns.max(axis=-1, initial=-np.inf, out=box[..., 1, :])
    return box


def corners(boxes: Floats) -> Floats:
    """The corners (..., 8, 3) of boxes (..., 2, 3), with z changing fastest."""
    return boxes[..., _CORNER_SIDES, _AXES]


def transform(points: Floats, matrices: Floats) -> Floats:
    """Points (n, 3) or (k, n, 3) moved by row-vector matrices (4, 4) or (k, 4, 4)."""
    return points @ matrices[..., :3, :3] + matrices[..., 3:, :3]


def union(boxes: Floats) -> Floats:
    """The box around boxes (n, 2, 3)."""
    low = boxes[:, 0].min(axis=0, initial=np.inf)
    high = boxes[:, 1].max(axis=0, initial=-np.inf)
    return np.array([low, high])


def joined(boxes: Floats, others: Floats) -> Floats:
    """The box around each pair of boxes."""
    low = np.minimum(boxes[..., 0, :], others[..., 0, :])
    return np.stack((low, np.maximum(boxes[..., 1, :], others[..., 1, :])), axis=-2)


def padded(boxes: Floats, by: float | Floats) -> Floats:
    """The boxes grown on every side, by one amount or by one for each."""
    return np.asarray(boxes + np.asarray(by)[..., None, None] * _OUTWARDS)


def diagonal(box: Floats) -> float:
    return float(np.linalg.norm(box[1] - box[0]))


def box_gaps(a: Floats, b: Floats) -> Floats:
    """The distances between boxes, broadcast against each other; 0 where they meet."""
    apart = np.maximum(np.maximum(a[..., 0, :] - b[..., 1, :], b[..., 0, :] - a[..., 1, :]), 0.0)
    gaps: Floats = np.sqrt((apart * apart).sum(axis=-1))
    return gaps
