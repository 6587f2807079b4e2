"""Rules for physics: values and joints that can be simulated, and colliders that fit."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import (
    MOVE_INSIDE,
    OUTSIDE_THE_REFERENCE,
    Fault,
    Faults,
    lost_targets,
    survey,
    time_codes,
)
from sceneproof.checks.outcome import Outcome, required_rule, rule
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.scene.kinematics import JOINT_BODIES, KinematicTree, is_amount
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

_QUANTITIES = {
    "physics:mass": "mass",
    "physics:density": "density",
    "physics:staticFriction": "static friction",
    "physics:dynamicFriction": "dynamic friction",
}
_SCHEMAS = {"PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysicsMaterialAPI"}
_FAR_SHARE = 0.25
"""How far a side of the colliders' box may be off, as a share of the drawn box's longest."""


@required_rule(
    "delivery.physics",
    "Masses, densities and frictions are valid, and joints join bodies that exist",
)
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
            faults.add(entry.node.path, *found)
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
        fact = f"has {path} as {end}, {OUTSIDE_THE_REFERENCE}"
        yield "missing-body", f"{fact}, so USD drops it. {MOVE_INSIDE}"
    for path in targets:
        body = scene.stage.GetPrimAtPath(path) if path.IsPrimPath() else None
        if not body or not body.IsActive() or not body.HasDefiningSpecifier():
            state = "deactivated" if body and not body.IsActive() else "not in the scene"
            fact = f"has {path} as {end}, which is {state}"
            yield "missing-body", f"{fact}. Name a body that is there"


@rule("delivery.colliders", "Every rigid body has a collider close to what is drawn")
def check_colliders(scene: Scene) -> Outcome:
    """Fails on an enabled rigid body with no enabled collider, or with one far from what is drawn.

    Far means that at time 0 a side of the colliders' box is off by over 25% of the drawn box's
    longest side. Invisible and guide colliders count, and so does a collider on a group of gprims.
    """
    tree, faults = KinematicTree(scene), Faults()
    bodies = [entry.node for entry in survey(scene) if tree.is_body(entry.node.prim)]
    for body in bodies:
        if fault := _collider_fault(body, tree):
            faults.add(body.path, fault)
    return faults.outcome(len(bodies))


def _collider_fault(body: Node, tree: KinematicTree) -> Fault | None:
    layouts = tree.scene.layout, *tree.scene.layout.prototypes.values()
    layout = next(each for each in layouts if each.nodes.get(body.path) is body)
    members = _members(body, layout, tree)
    colliding = [node for node in members if tree.collides(node.prim)]
    if not colliding:
        return "no-collider", (
            "is a rigid body with no collider, so it falls through everything. "
            "Apply PhysicsCollisionAPI to a mesh or shape in it"
        )
    if not (solid := _surfaces(colliding, layout)):
        return "no-collider", "has a collider with no geometry. Put a mesh or shape beneath it"
    shown = _surfaces([node for node in members if layout.part_of(node)], layout)
    if not (drawn := [part for part in shown if part.shown.at(0.0)]):
        return None
    return _far(union(boxes_of(drawn, 0.0)), union(boxes_of(solid, 0.0)))


def _members(body: Node, layout: Layout, tree: KinematicTree) -> list[Node]:
    """The body's prims, without other bodies nested in it."""
    members = []
    prims = iter(Usd.PrimRange(body.prim, Usd.TraverseInstanceProxies(Usd.PrimIsActive)))
    for prim in prims:
        node = layout.nodes.get(prim.GetPath().pathString)
        if node is None or (node is not body and tree.is_body(prim)):
            prims.PruneChildren()
        else:
            members.append(node)
    return members


def _surfaces(nodes: list[Node], layout: Layout) -> list[Part]:
    """Colliders are often of guide purpose, and so not among the layout's parts."""
    parts = (layout.part_of(node) or node.as_part() for node in nodes)
    return [part for part in parts if part and isinstance(part.shape, Surface)]


def _far(seen: Floats, solid: Floats) -> Fault | None:
    off = np.abs(solid - seen).max(axis=0)
    if not off.max() > _FAR_SHARE * (seen[1] - seen[0]).max():
        return None
    return "far", (
        f"has a collider that is {wording.length(off.max())} off along {wording.AXES[off.argmax()]}"
        f": it spans {wording.size(solid[1] - solid[0])}, and what is drawn spans "
        f"{wording.size(seen[1] - seen[0])}. Fit the collider to the geometry"
    )
