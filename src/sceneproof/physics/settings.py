"""Attributes as an engine reads them, and those that could change the motion but are not read."""

import math
import re
from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.physics.properties import PhysicalProperties
from sceneproof.scene.kinematics import InvalidPhysics, Untranslatable, is_amount, schemas_of
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene

_ENGINES = ("physx", "mjc:", "newton:", "state:", "drive:", "limit:", "physics:startsAsleep")
_UNSUPPORTED_SCHEMAS = re.compile(
    "Deformable|Particle|Vehicle|PhysxForce|SurfaceVelocity|Physx.*Tendon|Character|Attachment"
    "|NewtonActuator|MPM"
)
"""Engines' own schemas that move things in ways that are not simulated."""
_HARMLESS = re.compile(
    r"""mjc:(group|rgba|width|sol(ref|imp|mix).*|priority|gap|torqueScale|qpos|qvel|ctrl|act|mpos
      |mquat|flag:(autoreset|energy|eulerdamp|fwdinv|invdiscrete|island|midphase|multiccd|nativeccd
        |refsafe|sensor|warmstart)
      |option:(iterations|tolerance|(ls|ccd|noslip|sdf|o)_.*|jacobian|solver|cone|impratio
        |integrator|timestep|magnetic)
      |compiler:(alignFree|angle|autoLimits|balanceInertia|fitAABB|fuseStatic|saveInertial
        |useThread))
    |newton:(maxSolverIterations|timeStepsPerSecond|contactGap|sdf.*|(kamino|vbd|xpbd):.*)
    |physx(Scene|Convex\w+|SDF\w+|Sphere\w+|Triangle\w+|CookedData|ContactReport):.*
    |physx\w+:(solver\w+Count|sleepThreshold|stabilizationThreshold|enable\w*CCD|contactOffset
      |maxDepenetrationVelocity|contactSlopCoefficient|cfmScale|enableProjection|contactDistance
      |improvePatchFriction|retainAccelerations|dampingCombineMode)""",
    re.VERBOSE,
)
"""How an engine solves, and not what."""
_READ_ELSEWHERE = re.compile(
    r"""newton:(gravityEnabled|selfCollisionEnabled|jointsAddMobility|mimic.*|massModel
      |shellThickness|inertia)
    |mjc:(ref|coef\d|flag:gravity|inertia|shellinertia)|physxArticulation:enabledSelfCollisions
    |physxMimicJoint:\w+:(gearing|offset|referenceJointAxis)
    |physxMaterial:\w+CombineMode""",
    re.VERBOSE,
)
_NEUTRAL: dict[str, tuple[float, float]] = {
    "mjc:flag:override": (0, 0),
    r"mjc:flag:.*|physx.*:(articulationEnabled|solveContact|enableGyroscopicForces)": (1, 1),
    "mjc:condim": (3, 3),
    r"mjc:maxhullvert|newton:maxHullVertices": (-1, -1),
    r".*[tT]orsional[fF]riction": (0, 0.00501),
    r".*rolling[fF]riction": (0, 0.000101),
    r".*:maxLinearVelocity": (100, math.inf),
    r".*:maxAngularVelocity": (5000, math.inf),
    r".*:(maxContactImpulse|maxActuatorVelocity|maxJointVelocity|velocityLimit)": (1e6, math.inf),
    r"newton:limitStiffness": (math.inf, math.inf),
    r"drive:.*:(maxForce|target\w+)": (-math.inf, math.inf),
    r"limit:.*|mjc:option:actuatorgroupdisable": (math.inf, math.inf),
}
"""The values at which a setting does nothing. Any other setting does nothing at 0."""
_SCHEMA_OF = {
    **dict.fromkeys(
        ("mass", "density", "centerOfMass", "diagonalInertia", "principalAxes"), "PhysicsMassAPI"
    ),
    **dict.fromkeys(("staticFriction", "dynamicFriction", "restitution"), "PhysicsMaterialAPI"),
}


class EngineSettings(PhysicalProperties):
    """Keeps track of what was read, so that nothing else is passed over in silence."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._read: set[tuple[str, str]] = set()

    def authored(self, prim: Usd.Prim, name: str) -> Any:
        self._read.add((prim.GetPath().pathString, name))
        return super().authored(prim, name)

    def value(self, prim: Usd.Prim, name: str) -> Any:
        """An engine reads a value only where its schema is applied."""
        value = super().value(prim, name)
        if value is None or name not in _SCHEMA_OF:
            return value
        is_material = name == "density" and prim.GetTypeName() == "Material"
        schema = "PhysicsMaterialAPI" if is_material else _SCHEMA_OF[name]
        return value if self.is_applied(prim, schema) else None

    def is_applied(self, prim: Usd.Prim, schema: str) -> bool:
        """Asked of a prim that has the schema's attributes. If it is not, the row says so."""
        applied = schemas_of(prim)
        if schema in applied or schema.replace("Physics", "Newton") in applied:
            return True
        what = f"values of {schema} have no effect where it is not applied"
        self.assumed.add(what, str(prim.GetPath()))
        return False

    def setting(self, prim: Usd.Prim, name: str, signed: bool = False) -> float | None:
        """A finite number, which must not be negative unless it is `signed`."""
        if (value := self.authored(prim, name)) is None or value == -math.inf:
            return None
        if is_amount(abs(value) if signed and isinstance(value, int | float) else value):
            return float(value)
        wanted = "a finite number" + ", 0 or more" * (not signed)
        raise InvalidPhysics(f"{prim.GetPath()} has {value} as {name}; give {wanted}")

    def mujoco_fields(self, prim: Usd.Prim, pattern: str) -> dict[str, Any]:
        """The `mjc:` attributes whose names match, for MuJoCo to use as they are."""
        names = self.scene.layout.nodes[prim.GetPath().pathString].names
        found = (x for x in names if re.fullmatch(f"mjc:({pattern})", x))
        values = {x.removeprefix("mjc:"): self.authored(prim, x) for x in found}
        return {name: value for name, value in values.items() if value is not None}

    def pass_over(self, node: Node) -> None:
        """It has no part in the motion."""
        self._read.update((node.path, name) for name in node.names)

    def require_honoured(self) -> None:
        """Raises `Untranslatable` for the first setting that was not read and could matter."""
        layouts = self.scene.layout, *self.scene.layout.prototypes.values()
        for path, node in (each for layout in layouts for each in layout.nodes.items()):
            if "physics:jointEnabled" in node.names and not self.value(node.prim, "jointEnabled"):
                continue
            found = [x for x in (node.type, *schemas_of(node.prim)) if _is_unsupported(x)]
            for name in node.names:
                if name.startswith(("physics:", *_ENGINES)):
                    found += self._unhonoured(node, name)
            if found:
                raise not_simulated(path, found[0])

    def _unhonoured(self, node: Node, name: str) -> list[str]:
        attribute = node.prim.GetAttribute(name)
        if not attribute or _HARMLESS.fullmatch(name):
            return []
        # Engines write velocities and joint states back into the stage as they play.
        may_vary = name.startswith("state:") or ":target" in name or name.endswith("elocity")
        if attribute.ValueMightBeTimeVarying() and not may_vary:
            return [f"an animated {name}"]
        if not name.startswith(_ENGINES) or (node.path, name) in self._read:
            return []
        if _READ_ELSEWHERE.fullmatch(name) or _is_neutral(name, attribute.Get(self.time_code)):
            return []
        return [name]


def not_simulated(path: str, what: str) -> Untranslatable:
    return Untranslatable(
        f"{path} has {what}, which could change the motion and is not simulated here; "
        "ask for `evidence` from the engine that the scene was made for"
    )


def _is_unsupported(schema: str) -> bool:
    return _UNSUPPORTED_SCHEMAS.search(schema) is not None


def _is_neutral(name: str, value: Any) -> bool:
    if value is None or isinstance(value, str):
        return value in (None, "", "solid", "auto", "force", "acceleration")
    numbers = np.array(value)
    if numbers.dtype.kind not in "biuf":
        return False
    low, high = next((x for key, x in _NEUTRAL.items() if re.fullmatch(key, name)), (0, 0))
    return bool((((low <= numbers) & (numbers <= high)) | (numbers == -math.inf)).all())
