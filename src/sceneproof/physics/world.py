"""What is simulated, as plain records."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import diagonal
from sceneproof.geometry.motion.pose import Pose
from sceneproof.physics.components import ConnectedComponent, MeshComponent
from sceneproof.scene.kinematics import Joint

DEFAULT_FRICTION = 0.5
"""Between two surfaces of which neither authors any."""


class MissingEngine(Exception):
    def __init__(self, cause: ImportError) -> None:
        super().__init__(wording.without_extra("simulated", "physics", cause))


@dataclass(frozen=True)
class PhysicsMaterial:
    """Coefficients of friction and restitution. None where they are not authored."""

    static: float | None = None
    dynamic: float | None = None
    restitution: float | None = None


@dataclass(frozen=True)
class Inertia:
    mass: float
    centre: Floats
    tensor: Floats
    """About the centre, along the world's axes."""

    def with_mass(self, mass: float) -> Inertia:
        return Inertia(mass, self.centre, self.tensor * (mass / self.mass))

    @staticmethod
    def of_ball(mass: float, centre: Floats, radius: float) -> Inertia:
        return Inertia(mass, centre, np.eye(3) * 0.4 * mass * radius**2)


@dataclass(eq=False)
class RigidBody:
    name: str
    inertia: Inertia
    box: Floats
    """Its bounding box at the start."""
    animation: Pose | None = None
    """Of a kinematic body: from where it starts to where it is."""
    velocity: Floats = field(default_factory=lambda: np.zeros(3))
    angular_velocity: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def size(self) -> float:
        """The diagonal of its box."""
        return diagonal(self.box)


@dataclass(eq=False)
class Collider:
    name: str
    body: RigidBody | None
    """None for a fixed collider."""
    components: list[ConnectedComponent]
    material: PhysicsMaterial
    doubt: str | None = None
    """Why nothing that touches it can be judged. Reads on from what touches it."""

    @property
    def meshes(self) -> list[MeshComponent]:
        return [each for each in self.components if isinstance(each, MeshComponent)]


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
    bodies_by_path: dict[str, RigidBody] = field(default_factory=dict)
    """Those that are authored as rigid bodies, which joints may name."""
    filtered: set[tuple[int, int]] = field(default_factory=set)
    """Pairs of colliders, by number, that pass through each other."""

    @property
    def down(self) -> Floats:
        return self.gravity / np.linalg.norm(self.gravity)

    def too_intricate(self, collider: int) -> str:
        return (
            f"{self.colliders[collider].name} is too intricate for convex pieces to follow where "
            "it is touched; give it fewer faces, or build it from convex parts"
        )
