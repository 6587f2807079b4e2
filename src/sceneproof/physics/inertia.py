"""Mass, centre of mass and inertia, from the true triangles and never from their convex pieces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.topology import area_vectors

SHEET_THICKNESS = 1e-3
"""Metres: the thickness that gives an open mesh its mass."""


@dataclass(frozen=True)
class Inertia:
    mass: float
    centre: Floats
    tensor: Floats
    """About the centre, along the world's axes."""

    def with_mass(self, mass: float) -> Inertia:
        return Inertia(mass, self.centre, self.tensor * (mass / self.mass))


def combined(pieces: Sequence[Inertia]) -> Inertia:
    mass = sum(each.mass for each in pieces)
    centre = np.sum([each.mass * each.centre for each in pieces], axis=0) / mass
    tensor = np.zeros((3, 3))
    for each in pieces:
        arm = each.centre - centre
        tensor += each.tensor + each.mass * _tensor(np.outer(arm, arm))
    return Inertia(mass, centre, tensor)


def ball(mass: float, centre: Floats, radius: float) -> Inertia:
    return Inertia(mass, centre, np.eye(3) * 0.4 * mass * radius**2)


def of_mesh(mesh: TriMesh, points: Floats) -> Inertia | None:
    """At a density of 1, posed by `points`. None if it has no area."""
    origin = points.mean(axis=0)
    vertices, sides = (points - origin)[mesh.triangles], mesh.shells.sides
    volumes = np.linalg.det(vertices) / 6 * sides
    volumes *= np.sign(volumes.sum())  # A mirror turns every face over.
    sheets = np.linalg.norm(area_vectors(vertices), axis=1) * SHEET_THICKNESS * (sides == 0)
    mass = float(volumes.sum() + sheets.sum())
    if not mass > 0:
        return None
    sums = vertices.sum(axis=1)
    centre = (volumes / 4 + sheets / 3) @ sums / mass
    weights = volumes / 20 + sheets / 12
    second = np.einsum("t,tki,tkj->ij", weights, vertices, vertices) + (sums.T * weights) @ sums
    return Inertia(mass, origin + centre, _tensor(second - mass * np.outer(centre, centre)))


def _tensor(second_moment: Floats) -> Floats:
    return np.asarray(np.trace(second_moment) * np.eye(3) - second_moment)
