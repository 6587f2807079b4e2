"""delivery.physics: values and joints that no engine can simulate."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from sceneproof.basics import wording
from sceneproof.checks.delivery.faults import Fault, Faults
from sceneproof.checks.delivery.survey import lost_targets, survey, time_codes
from sceneproof.checks.outcome import Outcome
from sceneproof.scene.kinematics import JOINT_BODIES, is_amount
from sceneproof.scene.scene import Scene

_QUANTITIES = {
    "physics:mass": "mass",
    "physics:density": "density",
    "physics:staticFriction": "static friction",
    "physics:dynamicFriction": "dynamic friction",
}
_SCHEMAS = {"PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysicsMaterialAPI"}


def check_physics(scene: Scene) -> Outcome:
    """Fails on a negative or non-finite mass, density or friction.

    It also fails on a joint whose body is missing, deactivated or dropped by composition. A mass
    of 0 passes, and so does a joint with an empty body, which means the world.
    """
    faults, inspected = Faults(), 0
    for entry in survey(scene):
        prim, names = entry.node.prim, _physical_among(entry.names)
        inspected += bool(names) or not _SCHEMAS.isdisjoint(prim.GetAppliedSchemas())
        for name in names:
            if name in JOINT_BODIES:
                found = _joint_faults(prim.GetRelationship(name), scene)
            else:
                found = _quantity_faults(prim.GetAttribute(name), _QUANTITIES[name], scene)
            for code, message in found:
                faults.add(entry.node.path, code, message)
    return faults.outcome(inspected)


@lru_cache(1024)
def _physical_among(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if name in _QUANTITIES or name in JOINT_BODIES)


def _quantity_faults(attribute: Any, noun: str, scene: Scene) -> Iterator[Fault]:
    if not attribute:
        return
    # Engines read the default value even where there are samples.
    for value in [attribute.Get(), *map(attribute.Get, time_codes(scene, attribute))]:
        if value is not None and not is_amount(value):
            is_number = isinstance(value, int | float)
            shown = wording.number(value) if is_number else f"type {attribute.GetTypeName()}"
            yield "value", f"has a {noun} of {shown}. Give a finite number, 0 or more"
            return


def _joint_faults(relationship: Any, scene: Scene) -> Iterator[Fault]:
    if not relationship:
        return
    end = relationship.GetBaseName()
    targets = relationship.GetTargets()
    # With no body a joint holds on to the world, so a dropped one pins the other body in place.
    for path in [] if targets else lost_targets(relationship):
        message = f"has {path} as {end}, which lies outside the prim that was referenced"
        yield "missing-body", f"{message}, so USD drops it. Move it under the asset's root prim"
    for path in targets:
        body = scene.stage.GetPrimAtPath(path) if path.IsPrimPath() else None
        if not body or not body.IsActive() or not body.HasDefiningSpecifier():
            state = "deactivated" if body and not body.IsActive() else "not in the scene"
            yield (
                "missing-body",
                f"has {path} as {end}, which is {state}. Name a body that is there",
            )
