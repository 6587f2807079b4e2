"""Rotation matrices in the row-vector convention, many at a time."""

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import TINY


def from_quaternions(quaternions: Floats) -> Floats:
    """(..., 4) as x, y, z, w to (..., 3, 3). One of length 0 gives no rotation."""
    lengths = np.linalg.norm(quaternions, axis=-1, keepdims=True)
    x, y, z, w = np.moveaxis(quaternions / np.maximum(lengths, TINY), -1, 0)
    entries = (
        1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w),
        2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w),
        2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y),
    )  # fmt: skip
    return np.stack(entries, axis=-1).reshape(*quaternions.shape[:-1], 3, 3)


def from_vectors(vectors: Floats) -> Floats:
    """Right-handed turns about each vector by its length in radians."""
    angles = np.linalg.norm(vectors, axis=-1, keepdims=True)
    halves = vectors * (0.5 * np.sinc(angles / (2 * np.pi)))
    return from_quaternions(np.concatenate((halves, np.cos(angles / 2)), axis=-1))


def to_vectors(rotations: Floats) -> Floats:
    """The shortest turn that gives each (k, 3, 3) rotation."""
    r = rotations
    xx, yy, zz = r[:, 0, 0], r[:, 1, 1], r[:, 2, 2]
    xy, xz, yz = r[:, 0, 1] + r[:, 1, 0], r[:, 0, 2] + r[:, 2, 0], r[:, 1, 2] + r[:, 2, 1]
    xw, yw, zw = r[:, 1, 2] - r[:, 2, 1], r[:, 2, 0] - r[:, 0, 2], r[:, 0, 1] - r[:, 1, 0]
    # Each row is a multiple of the quaternion; the one with the largest diagonal is the safest.
    products = np.array([
        [1 + xx - yy - zz, xy, xz, xw],
        [xy, 1 - xx + yy - zz, yz, yw],
        [xz, yz, 1 - xx - yy + zz, zw],
        [xw, yw, zw, 1 + xx + yy + zz],
    ]).transpose(2, 0, 1)  # fmt: skip
    best = np.einsum("kii->ki", products).argmax(axis=1)
    return _vectors_of(products[np.arange(len(r)), best])


def slerp_vectors(start: Floats, end: Floats) -> Floats:
    """The rotation vector of the slerp from each `start` quaternion to its `end`."""
    sv, sw, ev, ew = start[:, :3], start[:, 3:], end[:, :3], end[:, 3:]
    imaginary = sw * ev - ew * sv - np.cross(ev, sv)
    return _vectors_of(np.concatenate((imaginary, (start * end).sum(1, keepdims=True)), axis=1))


def nearest_rotations(linear: Floats, proper: bool = False) -> Floats:
    """Each (..., 3, 3) matrix without its scale and shear. Unless `proper`, a mirror stays one."""
    left, _, right = np.linalg.svd(linear)
    if proper:
        left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right)


def _vectors_of(quaternions: Floats) -> Floats:
    shorter = np.where(quaternions[:, 3:] < 0, -quaternions, quaternions)
    sines = np.linalg.norm(shorter[:, :3], axis=1, keepdims=True)
    angles = 2 * np.arctan2(sines, shorter[:, 3:])
    return np.asarray(shorter[:, :3] / np.maximum(sines, TINY) * angles)
