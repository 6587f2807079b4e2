"""What acts in a joint, as UsdPhysics, Newton, MuJoCo and PhysX each write it, in SI units."""

import math
from typing import Any

from sceneproof.physics.settings import EngineSettings, not_simulated
from sceneproof.physics.world import Drive, JointDynamics
from sceneproof.scene.joints import Joint, mujoco_position
from sceneproof.scene.kinematics import InvalidPhysics, Untranslatable, schemas_of

_UNBREAKABLE = 1e30
_ALIKE = 1e-3
"""The share by which two engines' values for one thing may differ."""
_UNLIMITED = 1e6
"""PhysX's fallback for a joint's top speed."""
_SOFTNESS = "sol(ref|imp)(limit|friction)?|margin|torqueScale"


def read_dynamics(joint: Joint, settings: EngineSettings, articulated: bool) -> JointDynamics:
    """PhysX reads its joint attributes only with their schema, and within an articulation."""
    prim, found, applied = joint.prim, JointDynamics(), schemas_of(joint.prim)
    for strength in ("breakForce", "breakTorque"):
        if (value := settings.value(prim, strength)) is not None and value < _UNBREAKABLE:
            raise not_simulated(joint.name, f"physics:{strength}")
    if joint.kind == "fixed":
        settings.pass_over(settings.scene.layout.nodes[joint.name])
        return found
    axis = "linear" if joint.kind == "slide" else "angular"
    effort = settings.kilograms * settings.metres ** (1 if joint.kind == "slide" else 2)
    inertia = effort / settings.metres if joint.kind == "slide" else effort

    def physx(name: str, general: str = "") -> list[str]:
        """The attribute of one axis overrides that of the whole joint."""
        own = f"physxJointAxis:{axis}:{name}"
        schemas = {own: f"PhysxJointAxisAPI:{axis}", general: "PhysxJointAPI"}
        given = [x for x, schema in schemas.items() if articulated and x and schema in applied]
        return [x for x in given if settings.authored(prim, x) is not None][:1]

    def agreed(units: dict[str, float]) -> float:
        """One quantity by each of its names, with that name's unit."""
        given = {name: settings.setting(prim, name) for name in units}
        values = {name: x * units[name] for name, x in given.items() if x is not None}
        least, most = min(values.values(), default=0.0), max(values.values(), default=0.0)
        if most - least > _ALIKE * most:
            raise Untranslatable(
                f"{joint.name} has {' and '.join(values)}, which differ, so that each engine "
                "moves it its own way; make them agree"
            )
        return most

    armature = "newton:armature", "mjc:armature", *physx("armature", "physxJoint:armature")
    found.armature = agreed(dict.fromkeys(armature, inertia))
    per_degree = "newton:damping", *physx("viscousFrictionCoefficient")
    damping = dict.fromkeys(per_degree, effort / joint.unit)
    found.damping = agreed(damping | {"mjc:damping": inertia})
    friction = "newton:friction", "mjc:frictionloss", *physx("dynamicFrictionEffort")
    found.friction = agreed(dict.fromkeys(friction, effort))
    sticking = agreed(dict.fromkeys(physx("staticFrictionEffort"), effort))
    found.static_friction = max(found.friction, sticking)
    found.stiffness = agreed({"mjc:stiffness": inertia})
    found.fields = settings.mujoco_fields(prim, "springdamper|actuatorfrc(limited|range:.*)")
    if not joint.has_value:
        return found
    settings.authored(prim, "mjc:springref")
    found.spring_rest = mujoco_position(joint, "mjc:springref", settings)
    speeds = ("newton:velocityLimit", *physx("maxJointVelocity", "physxJoint:maxJointVelocity"))
    limits = [x for name in speeds if (x := settings.authored(prim, name)) is not None]
    if not all(isinstance(x, int | float) and x >= 0 for x in limits):
        raise InvalidPhysics(f"{joint.name} has a top speed below 0; give one above, or remove it")
    found.top_speed = min((x * joint.unit for x in limits if x < _UNLIMITED), default=math.inf)
    found.drive = _drive(joint, settings, axis, effort)
    if articulated:
        _read_physx(joint, settings, axis, found)
    elif any(name.startswith("PhysxMimicJointAPI") for name in applied):
        raise not_simulated(joint.name, "PhysxMimicJointAPI outside an articulation")
    return found


def read_softness(joint: Joint, settings: EngineSettings) -> dict[str, Any]:
    """How its limits, its friction and its equality yield in MuJoCo."""
    return settings.mujoco_fields(joint.prim, _SOFTNESS)


def _read_physx(joint: Joint, settings: EngineSettings, axis: str, found: JointDynamics) -> None:
    prim, schemas = joint.prim, schemas_of(joint.prim)
    if "PhysxJointAPI" in schemas and not found.static_friction:  # Else the newer model is used.
        found.load_friction = settings.setting(prim, "physxJoint:jointFriction") or 0.0
    if f"PhysicsJointStateAPI:{axis}" in schemas:
        found.position, found.speed = (
            None if value is None else value * joint.unit
            for name in ("position", "velocity")
            for value in [settings.setting(prim, f"state:{axis}:physics:{name}", signed=True)]
        )
    for schema, _, instance in (each.partition(":") for each in schemas):
        if schema == "PhysxMimicJointAPI":
            frequency, ratio = (
                settings.setting(prim, f"physxMimicJoint:{instance}:{name}", signed=True) or 0.0
                for name in ("naturalFrequency", "dampingRatio")
            )
            found.mimic_spring = (frequency, ratio) if min(frequency, ratio) > 0 else None


def _drive(joint: Joint, settings: EngineSettings, axis: str, effort: float) -> Drive | None:
    prim, prefix = joint.prim, f"drive:{axis}:physics:"
    stiffness, damping = (settings.setting(prim, prefix + x) or 0 for x in ("stiffness", "damping"))
    max_force = (
        math.inf if (given := settings.authored(prim, prefix + "maxForce")) is None else given
    )
    if not max_force >= 0:
        raise InvalidPhysics(f"{joint.name} has {max_force} as its maxForce; give 0 or more")
    if not ((stiffness or damping) and max_force):
        return None
    if not settings.is_applied(prim, f"PhysicsDriveAPI:{axis}"):
        return None
    wanted = [prim.GetAttribute(prefix + name) for name in ("targetPosition", "targetVelocity")]

    def target(time: float) -> tuple[float, float]:
        position, speed = (each.Get(settings.scene.clock.code(time)) for each in wanted)
        return (position or 0.0) * joint.unit, (speed or 0.0) * joint.unit

    per_inertia = settings.authored(prim, prefix + "type") == "acceleration"
    gain = 1.0 if per_inertia else effort / joint.unit
    return Drive(stiffness * gain, damping * gain, max_force * effort, target, per_inertia)
