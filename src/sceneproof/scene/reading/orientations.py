"""Quaternions that are not of unit length. USD normalises none, and reads them in two ways."""

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.steps import Slerp, Step
from sceneproof.geometry.tolerances import MATRIX_ROUNDING

_NEARLY_UNIT = 2e-3
"""The rounding of half precision."""
_RADIANS = 2e-5
"""How closely even turns follow an orient op between its samples."""
_FIRST_CUTS, _MOST_CUTS = 2, 12


def distorts(quaternions: Floats) -> Flags:
    """Whether an instancer or a skeleton makes more than a rotation of each (..., 4)."""
    off = np.abs(np.linalg.norm(quaternions, axis=-1) - 1) > _NEARLY_UNIT
    return np.asarray(off & quaternions[..., :3].any(axis=-1))


def instance_matrices(quaternions: Floats) -> Floats:
    """(n, 3, 3), as a PointInstancer makes them."""
    squares = (quaternions**2).sum(axis=1)[:, None, None]
    turns = rotations.from_quaternions(quaternions)
    return np.asarray(turns + (squares - 1) * (turns - np.eye(3)))


def orient_step(keys: Floats, leaving: Floats, arriving: Floats) -> Step:
    """An orient op takes its angle from the real part alone, after blending the raw values."""
    if not np.abs(np.linalg.norm((leaving, arriving), axis=2) - 1).max() > MATRIX_ROUNDING:
        return Slerp.through(keys, leaving, arriving)
    pieces = np.arange(len(keys) - 1)
    shares, width = np.zeros(len(pieces)), 1.0
    times, lefts, rights = [keys], [_as_op(leaving)], [_as_op(arriving)]
    for cut in range(_MOST_CUTS):
        first, middle, last = (
            _as_op(_blend(leaving[pieces], arriving[pieces + 1], shares + part * width))
            for part in (0, 0.5, 1)
        )
        off = rotations.slerp_vectors(first, middle) - rotations.slerp_vectors(first, last) / 2
        # An S-bend has no error at its middle, so the first cuts are always made.
        bent = (np.linalg.norm(off, axis=1) > _RADIANS) | (cut < _FIRST_CUTS)
        pieces, shares, width = pieces[bent], shares[bent], width / 2
        times.append(keys[pieces] + (shares + width) * np.diff(keys)[pieces])
        lefts.append(middle[bent])
        rights.append(middle[bent])
        pieces, shares = np.tile(pieces, 2), np.concatenate((shares, shares + width))
    order = np.argsort(np.concatenate(times))
    return Slerp.through(*(np.concatenate(each)[order] for each in (times, lefts, rights)))


def _as_op(quaternions: Floats) -> Floats:
    axes, real = quaternions[:, :3], np.clip(quaternions[:, 3:], -1, 1)
    sizes = np.linalg.norm(axes, axis=1, keepdims=True)
    real = np.where(sizes > 0, real, 1)
    return np.hstack((axes / np.where(sizes > 0, sizes, 1) * np.sqrt(1 - real**2), real))


def _blend(start: Floats, end: Floats, shares: Floats) -> Floats:
    """Gf.Slerp."""
    cosines = (start * end).sum(axis=1)
    turns = np.arccos(np.minimum(np.abs(cosines), 1)) / np.pi
    early, late = (part * np.sinc(part * turns) / np.sinc(turns) for part in (1 - shares, shares))
    return np.asarray(early[:, None] * start + np.where(cosines < 0, -late, late)[:, None] * end)
