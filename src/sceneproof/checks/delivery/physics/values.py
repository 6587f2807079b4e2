"""Rules for physics values: those that no engine can use, and those that none will read."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.delivery.physics.base import Found, Rig, outcome_of, physical_among
from sceneproof.checks.delivery.physics.joints import invalid_joints
from sceneproof.checks.delivery.survey import (
    MOVE_INSIDE,
    OUTSIDE_THE_REFERENCE,
    Fault,
    lost_targets,
    time_codes,
)
from sceneproof.checks.outcome import Outcome, required_rule, rule
from sceneproof.scene.kinematics import JOINT_BODIES, is_amount, schemas_of
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene

_QUANTITIES = {
    "physics:mass": "mass",
    "physics:density": "density",
    "physics:staticFriction": "static friction",
    "physics:dynamicFriction": "dynamic friction",
}
_INERTIA, _CENTRE = "physics:diagonalInertia", "physics:centerOfMass"
_INSPECTED = {*_QUANTITIES, *JOINT_BODIES, _INERTIA, _CENTRE}
_SCHEMAS = {"PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysicsMaterialAPI"}
_ROUNDED_MOMENTS = 1.01
"""A flat plate's greatest moment is the sum of the others, and data sheets round all three."""
_SINGLE_APPLY = ("Mass", "RigidBody", "Collision", "MeshCollision", "Material", "FilteredPairs")
_MULTIPLE_APPLY = {"drive": "Drive", "limit": "Limit", "state": "JointState"}


@required_rule("delivery.physics", "Masses, inertias, frictions and joints are valid", version=2)
def check_physics(scene: Scene) -> Outcome:
    """Fails on what no engine can use as it is.

    - A mass, density or friction that is negative or not finite. A mass of 0 means unset.
    - An inertia with a moment that is not positive, or over 1% more than the other two together.
      Three zeros mean unset.
    - A joint whose body is missing, deactivated or dropped by composition. An empty body means the
      world.
    - A joint whose lower limit is above its upper one.
    - A joint whose two frames start over 1 mm or 0.5° apart in a way that it does not allow. If it
      is excluded from the articulation or is a soft constraint, `delivery.joints` reports that.
    """
    return outcome_of(scene, lambda rig: sum(map(_has_values, rig.prims)), _invalid, invalid_joints)


def _has_values(node: Node) -> bool:
    return not (_INSPECTED.isdisjoint(node.names) and _SCHEMAS.isdisjoint(schemas_of(node.prim)))


def _invalid(rig: Rig) -> Found:
    for node in rig.prims:
        for name in (name for name in physical_among(node.names) if name in _INSPECTED):
            if name in JOINT_BODIES:
                found = _missing_bodies(node.prim.GetRelationship(name), rig.scene)
            elif name in _QUANTITIES:
                found = _quantity_faults(node.prim.GetAttribute(name), _QUANTITIES[name], rig.scene)
            else:
                found = _vector_faults(node.prim.GetAttribute(name), rig.scene)
            yield from ((node.path, fault) for fault in found)


def _values(attribute: Any, scene: Scene) -> list[Any]:
    """Engines read the default value even where there are samples."""
    found = (
        [attribute.Get(), *map(attribute.Get, time_codes(scene, attribute))] if attribute else []
    )
    return [value for value in found if value is not None]


def _quantity_faults(attribute: Any, noun: str, scene: Scene) -> Iterator[Fault]:
    for value in [value for value in _values(attribute, scene) if not is_amount(value)][:1]:
        is_number = isinstance(value, int | float)
        shown = wording.number(value) if is_number else f"type {attribute.GetTypeName()}"
        yield "value", f"has a {noun} of {shown}. Give a finite number, 0 or more"


def _vector_faults(attribute: Any, scene: Scene) -> Iterator[Fault]:
    for value in _values(attribute, scene):
        name, vector = attribute.GetName(), np.array(value)
        is_vector = vector.shape == (3,) and vector.dtype.kind in "fi"
        if is_vector and name == _CENTRE and np.isinf(vector).all():
            continue  # That is how UsdPhysics says unset.
        if not (is_vector and np.isfinite(vector).all()):
            yield "value", f"has {value} as {name}. Give three finite numbers"
        elif name == _INERTIA and vector.any() and not is_possible(vector):
            moments = ", ".join(f"{each:.4g}" for each in vector)
            fact = f"has principal moments of inertia ({moments}), which no body can have"
            yield "inertia", f"{fact}. Each must be positive, and at most the sum of the others"


def is_possible(moments: Any) -> bool:
    least, middle, greatest = sorted(moments)
    return bool(least > 0 and greatest <= (least + middle) * _ROUNDED_MOMENTS)


def _missing_bodies(relationship: Any, scene: Scene) -> Iterator[Fault]:
    if not relationship:
        return
    end = relationship.GetBaseName()
    targets = relationship.GetTargets()
    # With no body a joint holds on to the world, so a dropped one pins the other body in place.
    for path in [] if targets else lost_targets(relationship):
        fact = f"has {path} as {end}, {OUTSIDE_THE_REFERENCE}"
        yield "missing-body", f"{fact}, so USD drops it. {MOVE_INSIDE}"
    for path in targets:
        body = scene.stage.GetPrimAtPath(path) if path.IsPrimPath() else None
        if not body or not body.IsActive() or not body.HasDefiningSpecifier():
            state = "deactivated" if body and not body.IsActive() else "not in the scene"
            fact = f"has {path} as {end}, which is {state}"
            yield "missing-body", f"{fact}. Name a body that is there"


@rule("delivery.schemas", "Every physics attribute has the API schema that makes it count")
def check_schemas(scene: Scene) -> Outcome:
    """Fails on a UsdPhysics attribute whose API schema is not applied, so that engines ignore it.

    That covers masses, bodies, colliders, materials, filtered pairs, drives, limits and joint
    states. An `...Enabled` that is false passes, since it changes nothing.
    """
    return outcome_of(scene, lambda rig: len(rig.prims), _ignored)


def _ignored(rig: Rig) -> Found:
    for node in rig.prims:
        prim, lacking = node.prim, dict[str, list[str]]()
        applied = {*schemas_of(prim), *prim.GetAppliedSchemas()}
        for name in physical_among(node.names):
            owners = _owners(name)
            if not owners or not applied.isdisjoint(owners):
                continue
            if prim.GetPrimDefinition().GetPropertyDefinition(name):
                continue  # Its type has it: a joint has a collisionEnabled of its own.
            if prim.GetRelationship(name) or _is_in_effect(name, rig.authored(prim, name)):
                lacking.setdefault(owners[-(node.type == "Material")], []).append(name)
        if "PhysicsMeshCollisionAPI" in applied and rig.collider_of(prim) is None:
            lacking.setdefault("PhysicsCollisionAPI", []).append("PhysicsMeshCollisionAPI")
        for schema, names in lacking.items():
            fact = f"has {wording.listing(names)} but no {schema}, so engines ignore that"
            yield node.path, ("not-applied", f"{fact}. Add {schema} to its apiSchemas")


def _is_in_effect(name: str, value: Any) -> bool:
    return value is not None and not (name.endswith("Enabled") and value is False)


@cache
def _owners(name: str) -> list[str]:
    """The API schemas that define an attribute."""
    space, *rest = name.split(":")
    if space in _MULTIPLE_APPLY and rest[1:2] == ["physics"]:
        return [f"Physics{_MULTIPLE_APPLY[space]}API:{rest[0]}"]
    define = Usd.SchemaRegistry().FindAppliedAPIPrimDefinition
    schemas = (f"Physics{each}API" for each in _SINGLE_APPLY)
    return [schema for schema in schemas if name in define(schema).GetPropertyNames()]
