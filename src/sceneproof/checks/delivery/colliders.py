"""delivery.colliders: a rigid body collides roughly where it is seen."""

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.delivery.faults import Fault, Faults
from sceneproof.checks.delivery.survey import survey
from sceneproof.checks.outcome import Outcome
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.scene.kinematics import KinematicTree
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

_FAR_SHARE = 0.25
"""How far a side of the colliders' box may be off, as a share of the drawn box's longest."""


def check_colliders(scene: Scene) -> Outcome:
    """Fails on an enabled rigid body with no enabled collider, or with one far from what is drawn.

    Far means that at time 0 a side of the colliders' box is off by over 25% of the drawn box's
    longest side. Invisible and guide colliders count, and so does a collider on a group of gprims.
    """
    tree, faults = KinematicTree(scene), Faults()
    bodies = [entry.node for entry in survey(scene) if tree.is_body(entry.node.prim)]
    for body in bodies:
        if fault := _fault(body, tree):
            faults.add(body.path, *fault)
    return faults.outcome(len(bodies))


def _fault(body: Node, tree: KinematicTree) -> Fault | None:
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
