"""What is simulated, in terms that know neither USD nor the engine."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import Pose
from sceneproof.physics.inertia import Inertia
from sceneproof.physics.lumps import Lump

FRICTION = 0.5
"""Between two surfaces of which neither authors any."""


class Untranslatable(Exception):
    """The simulation would not be of this scene. The text is a clause that gives cause and fix."""


class MissingEngine(Exception):
    def __init__(self, cause: ImportError) -> None:
        super().__init__(wording.without_extra("simulated", "physics", cause))


@dataclass(frozen=True)
class PhysicsMaterial:
    """How a surface meets others. None is unauthored."""

    static: float | None = None
    dynamic: float | None = None
    restitution: float | None = None


@dataclass(eq=False)
class RigidBody:
    name: str
    inertia: Inertia
    box: Floats
    """Around it at the start."""
    animation: Pose | None = None
    """Of a kinematic body: from where it starts to where it is."""
    velocity: Floats = field(default_factory=lambda: np.zeros(3))
    spin: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def size(self) -> float:
        """The diagonal of its box."""
        return float(np.linalg.norm(np.ptp(self.box, axis=0)))


@dataclass(eq=False)
class Collider:
    name: str
    body: RigidBody | None
    """None is fixed."""
    lumps: list[Lump]
    finish: PhysicsMaterial
    doubt: str | None = None
    """Why nothing that touches it can be judged. Reads on from what touches it."""


@dataclass(frozen=True)
class Drive:
    stiffness: float
    damping: float
    most: float
    target: Callable[[float], tuple[float, float]]
    """The position and the velocity wanted at a time."""
    per_inertia: bool = False


@dataclass(eq=False)
class Joint:
    """Its position is that of the second body against the first. None is the world."""

    name: str
    kind: Literal["fixed", "hinge", "slide", "ball"]
    bodies: tuple[RigidBody | None, RigidBody | None]
    anchor: Floats
    axis: Floats
    start: float = 0.0
    limits: tuple[float, float] = (-math.inf, math.inf)
    drive: Drive | None = None

    @property
    def limited(self) -> bool:
        return any(map(math.isfinite, self.limits))


class Assumptions:
    """Each parameter that the scene does not author, and where it was needed."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def add(self, what: str, name: str = "") -> None:
        self._names.setdefault(what, {}).update({name: None} if name else {})

    def sentences(self) -> list[str]:
        return [
            f"Assumed: {what}" + (f", for {wording.listing(list(names))}." if names else ".")
            for what, names in self._names.items()
        ]


@dataclass
class PhysicsWorld:
    gravity: Floats
    assumed: Assumptions
    bodies: list[RigidBody] = field(default_factory=list)
    colliders: list[Collider] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    filtered: set[tuple[int, int]] = field(default_factory=set)
    """Pairs of colliders, by number, that pass through each other."""


def too_intricate(world: PhysicsWorld, collider: int) -> str:
    return (
        f"{world.colliders[collider].name} is too intricate for convex pieces to follow where "
        "it is touched; give it fewer faces, or build it from convex parts"
    )
