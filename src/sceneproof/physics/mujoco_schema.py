"""The prims and options of MuJoCo's own USD schema: tendons, actuators and the solver."""

from sceneproof.physics.settings import EngineSettings, not_simulated
from sceneproof.physics.world import Actuator, Collider, Fields, PhysicsWorld, Tendon
from sceneproof.scene.kinematics import InvalidPhysics, joint_targets, schemas_of
from sceneproof.scene.layout import Node, Part

_FLUID = "option:(density|viscosity|wind)"
_SOLVER = (
    r"option:(?!actuatorgroupdisable|jacobian).*"
    r"|flag:(?!filterparent|gravity|autoreset|energy|fwdinv|invdiscrete|sensor).*"
)
_TENDON = (
    "stiffness|springlength|damping|frictionloss|armature|limited|range:.*|margin"
    "|actuatorfrc.*|sol(ref|imp).*"
)
_ACTUATOR = "(act|bias|ctrl|dyn|force|gain|gear|inherit|length).*"
_NEWTONS_STEP, _MUJOCOS_STEP, _LONGEST_STEP = 0.001, 0.002, 0.05
"""Seconds. The first two are their schemas' fallbacks."""


def scene_for_mujoco(settings: EngineSettings) -> Node | None:
    nodes = settings.scene.layout.nodes.values()
    scenes = (x for x in nodes if x.type == "PhysicsScene" and "MjcSceneAPI" in schemas_of(x.prim))
    return next(scenes, None)


def read_options(node: Node, settings: EngineSettings, world: PhysicsWorld) -> None:
    world.options = settings.mujoco_fields(node.prim, _SOLVER if world.is_mujocos else _FLUID)
    if world.is_mujocos:
        if (step := _time_step(node, settings)) > _LONGEST_STEP:
            raise not_simulated(node.path, f"a time step of {step:g} s")
        world.options["option:timestep"] = step


def _time_step(node: Node, settings: EngineSettings) -> float:
    if not (rate := settings.setting(node.prim, "newton:timeStepsPerSecond")):
        usual = _NEWTONS_STEP if "NewtonSceneAPI" in schemas_of(node.prim) else _MUJOCOS_STEP
        return settings.setting(node.prim, "mjc:option:timestep") or usual
    # The rate is a whole number, so a step of 3 ms is written as 333.
    step = round(1 / rate, 3)
    return step if step and round(1 / step) == rate else 1 / rate


def read_contact(part: Part, collider: Collider, settings: EngineSettings, is_used: bool) -> None:
    """A collider's softness. It is only `is_used` in a world that was written for MuJoCo."""
    prim, material = part.prim, settings.material_prim(part.prim)
    if "MjcCollisionAPI" not in schemas_of(prim):
        return
    # The first two restate mjc:solref for other engines. Only mjc:condim brings in the others.
    for name in ("contactStiffness", "contactDamping"):
        settings.authored(material, f"newton:{name}")
    frictions = [
        next((x for name in names if (x := settings.setting(material, name)) is not None), usual)
        for names, usual in (
            (("newton:torsionalFriction", "mjc:torsionalfriction"), 0.005),
            (("newton:rollingFriction", "mjc:rollingfriction"), 0.0001),
        )
    ]
    if is_used:
        collider.fields = settings.mujoco_fields(prim, "condim|priority|sol(ref|imp|mix)")
        collider.fields["friction"] = [1.0, *frictions]
        collider.fields["gap"] = settings.setting(prim, "newton:contactGap") or 0.0


def read_transmissions(settings: EngineSettings, world: PhysicsWorld) -> None:
    """Actuators and tendons. One that can exert no force is left out, whatever it acts on."""
    nodes = settings.scene.layout.nodes
    targets = {joint.name for joint in world.joints if joint.has_value and joint not in world.loops}
    found = [x for x in nodes.values() if x.type in ("MjcActuator", "MjcTendon")]
    for node in sorted(found, key=lambda each: each.type != "MjcTendon"):
        settings.pass_over(node)
        if node.type == "MjcTendon":
            fields = settings.mujoco_fields(node.prim, _TENDON)
            coefficients = _coefficients(node, settings)
            if coefficients and all(path in targets for path, _ in coefficients):
                world.tendons.append(Tendon(node.path, coefficients, fields))
                targets.add(node.path)
            elif _is_taut(fields):
                raise not_simulated(node.path, "a path that is not a sum of joint values")
        elif _pushes(fields := settings.mujoco_fields(node.prim, _ACTUATOR)):
            paths = [str(path) for path in joint_targets(node.prim, "mjc:target")]
            if paths and paths[0] not in nodes:
                raise InvalidPhysics(f"{node.path} acts on {paths[0]}, which is not in the scene")
            if not paths or paths[0] not in targets or "user" in map(str, fields.values()):
                raise not_simulated(node.path, "an mjc:target or a type beyond plain joint forces")
            world.actuators.append(Actuator(node.path, paths[0], fields))
    if (world.tendons or world.actuators) and (settings.metres, settings.kilograms) != (1, 1):
        raise not_simulated(found[0].path, "values for a stage in metres and kilograms")
    for node in found:
        if node.type == "MjcActuator":
            world.assumed.add("no controller, so every control stays at 0", node.path)


def _coefficients(node: Node, settings: EngineSettings) -> list[tuple[str, float]]:
    """Empty for a tendon that runs through space."""
    paths = [str(path) for path in joint_targets(node.prim, "mjc:path")]
    weights = list(settings.authored(node.prim, "mjc:path:coef") or ())
    indices = list(settings.authored(node.prim, "mjc:path:indices") or range(len(paths)))
    is_fixed = settings.authored(node.prim, "mjc:type") == "fixed" and len(weights) == len(indices)
    if not is_fixed or not all(0 <= index < len(paths) for index in indices):
        return []
    return [(paths[index], weight) for index, weight in zip(indices, weights, strict=True)]


def _is_taut(tendon: Fields) -> bool:
    has_force = any(map(tendon.get, ("stiffness", "damping", "frictionloss", "armature")))
    return has_force or _range(tendon, "limited", "range") is not None


def _pushes(actuator: Fields) -> bool:
    """With a control of 0."""
    low, high = _range(actuator, "ctrlLimited", "ctrlRange") or (0, 0)
    least, most = _range(actuator, "forceLimited", "forceRange") or (0, 0)
    is_idle = low <= 0 <= high and least <= 0 <= most and not _range(actuator, "", "actRange")
    return not is_idle or actuator.get("biasType", "none") != "none"


def _range(fields: Fields, switch: str, name: str) -> tuple[float, float] | None:
    low, high = (fields.get(f"{name}:{end}", 0.0) for end in ("min", "max"))
    return None if fields.get(switch) == "false" or low == high == 0 else (low, high)
