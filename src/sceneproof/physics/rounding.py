"""Meshes that stand for a ball or a roller, and would otherwise topple off a corner of a facet."""

from __future__ import annotations

import math

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.physics.lumps import Analytic, Faceted, Lump

_ALIKE = 2e-3
_FEWEST_SIDES = 12
_FULL = 0.8
"""The share of a sphere's volume that a mesh of it fills at the least."""


def rounded(lump: Lump, down: Floats) -> Analytic | None:
    """The round shape through a convex mesh's corners, if it stands on one of them."""
    if not isinstance(lump, Faceted) or not lump.hulls[0].exact:
        return None
    points = lump.hulls[0].points
    if len(points) < 2 * _FEWEST_SIDES:
        return None
    centre = points.mean(axis=0)
    arms = points - centre
    radius, axes = float((arms @ down).max()), np.linalg.eigh(arms.T @ arms)[1].T
    for axis in axes:
        along = arms @ axis
        half = float(np.abs(along).max())
        if np.abs(along).min() < half * (1 - _ALIKE):
            continue
        across = np.linalg.norm(arms - np.outer(along, axis), axis=1)
        rim = across[across > _ALIKE * radius]
        if abs(axis @ down) < _ALIKE and np.allclose(rim, radius, rtol=_ALIKE / 10, atol=0):
            side = np.cross(down, axis)
            side /= np.linalg.norm(side)
            frame = np.array([side, np.cross(axis, side), axis])
            return Analytic("cylinder", (radius, half), centre, frame)
        return None
    on_sphere = np.allclose(np.linalg.norm(arms, axis=1), radius, rtol=_ALIKE / 10, atol=0)
    if on_sphere and lump.volume > _FULL * 4 / 3 * math.pi * radius**3:
        return Analytic("sphere", (radius, 0), centre, np.eye(3))
    return None
