"""What is simulated, as plain records."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import diagonal
from sceneproof.geometry.motion.pose import Pose
from sceneproof.physics.components import ConnectedComponent, MeshComponent
from sceneproof.scene.joints import Joint
from sceneproof.scene.mechanism import Link

DEFAULT_FRICTION = 0.5
"""Between two surfaces of which neither authors any."""
COMBINE_MODES = ("average", "min", "multiply", "max")
"""How two surfaces' coefficients give one. Where their modes differ, the later is used."""

Fields = dict[str, Any]
"""MuJoCo's own settings, by their names in USD without `mjc:`."""


class MissingEngine(Exception):
    def __init__(self, cause: ImportError) -> None:
        super().__init__(wording.without_extra("simulated", "physics", cause))


@dataclass(frozen=True)
class PhysicsMaterial:
    """Coefficients of friction and restitution. None where they are not authored."""

    static: float | None = None
    dynamic: float | None = None
    restitution: float | None = None
    friction_mode: int = 0
    restitution_mode: int = 0
    """Indices into `COMBINE_MODES`."""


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
    damping: tuple[float, float] = (0.0, 0.0)
    """The shares of its velocity and of its spin that it loses in a second."""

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
    margin: float = 0.0
    """How far beyond its surface it collides."""
    fields: Fields = field(default_factory=dict)

    @property
    def meshes(self) -> list[MeshComponent]:
        return [each for each in self.components if isinstance(each, MeshComponent)]


@dataclass(frozen=True)
class Drive:
    stiffness: float
    damping: float
    max_force: float
    target: Callable[[float], tuple[float, float]]
    """The position and the velocity wanted at a time."""
    per_inertia: bool = False
    """An acceleration drive, whose gains scale with what it moves."""


@dataclass
class JointDynamics:
    """What acts in a joint, per radian or per metre."""

    drive: Drive | None = None
    armature: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    static_friction: float = 0.0
    load_friction: float = 0.0
    """Friction as a share of the force and torque that the joint passes on."""
    stiffness: float = 0.0
    spring_rest: float = 0.0
    top_speed: float = math.inf
    position: float | None = None
    speed: float | None = None
    """With `position`: the state that it starts in, where that is authored."""
    mimic_spring: tuple[float, float] | None = None
    """The natural frequency and the damping ratio of a mimic joint that yields."""
    fields: Fields = field(default_factory=dict)

    @property
    def friction_varies(self) -> bool:
        return bool(self.load_friction) or self.static_friction > self.friction


@dataclass(frozen=True)
class Tendon:
    """A weighted sum of joint values."""

    name: str
    coefficients: list[tuple[str, float]]
    fields: Fields


@dataclass(frozen=True)
class Actuator:
    """One of MuJoCo's, on a joint or a tendon. Its control stays at 0."""

    name: str
    target: str
    fields: Fields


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
    links: dict[str, Link] = field(default_factory=dict)
    """How each body that has a parent or joints hangs on it, parents first."""
    loops: list[Joint] = field(default_factory=list)
    joints: dict[Joint, JointDynamics] = field(default_factory=dict)
    """Those of the links and the loops."""
    tendons: list[Tendon] = field(default_factory=list)
    actuators: list[Actuator] = field(default_factory=list)
    options: Fields = field(default_factory=dict)
    is_mujocos: bool = False
    """It was written for MuJoCo, which runs it with its own step and its own soft constraints."""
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
