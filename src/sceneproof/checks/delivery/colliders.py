"""delivery.colliders: a rigid body collides roughly where it is seen."""

from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.delivery.faults import Fault, Faults
from sceneproof.checks.delivery.survey import own_shape, survey
from sceneproof.checks.outcome import Outcome
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.meshes import MeshReader
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

FAR = 0.25
"""How far a side of the colliders' box may be off, as a share of the drawn box's longest."""

_BODY = ("PhysicsRigidBodyAPI", "physics:rigidBodyEnabled")
_COLLIDER = ("PhysicsCollisionAPI", "physics:collisionEnabled")


def check_colliders(scene: Scene) -> Outcome:
    bodies = [each.node for each in survey(scene) if _is(each.node.prim, *_BODY)]
    faults = Faults()
    if bodies:
        judge = _Judge(scene)
        for body in bodies:
            if fault := judge.fault(body):
                faults.add(body.path, *fault)
    return faults.outcome(len(bodies))


class _Judge:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._meshes = scene, MeshReader(scene.clock)
        self._layouts = [scene.layout, *scene.layout.prototypes.values()]
        self._parts = {
            part.path: part for each in self._layouts for part in each.parts if not part.instance
        }

    def fault(self, body: Node) -> Fault | None:
        members = self._members(body)
        if not any(collides for _, collides in members):
            return "no-collider", (
                "is a rigid body with no collider, so it falls through everything. "
                "Apply PhysicsCollisionAPI to a mesh or shape in it"
            )
        drawn = [
            (part, collides)
            for node, collides in members
            if (part := self._parts.get(node.path))
            and isinstance(part.shape, Surface)
            and part.shown.at(0.0)
        ]
        solid = [part for node, collides in members if collides and (part := self._solid(node))]
        if not solid:
            return "no-collider", "has a collider with no geometry. Put a mesh or shape beneath it"
        if not drawn or (len(drawn) == len(solid) and all(collides for _, collides in drawn)):
            return None
        seen = union(boxes_of([part for part, _ in drawn], 0.0))
        return _far(seen, union(boxes_of(solid, 0.0)))

    def _members(self, body: Node) -> list[tuple[Node, bool]]:
        """The body's prims, without other bodies nested in it, and whether each collides."""
        nodes = next(each.nodes for each in self._layouts if each.nodes.get(body.path) is body)
        members: dict[str, tuple[Node, bool]] = {}
        prims = iter(Usd.PrimRange(body.prim, Usd.TraverseInstanceProxies(Usd.PrimIsActive)))
        for prim in prims:
            node = nodes.get(prim.GetPath().pathString)
            if node is None or (node is not body and _is(prim, *_BODY)):
                prims.PruneChildren()
                continue
            # Engines commonly let a collider on a group stand for the gprims beneath it.
            parent = members.get(node.path.rpartition("/")[0])
            members[node.path] = node, _is(prim, *_COLLIDER) or bool(parent and parent[1])
        return list(members.values())

    def _solid(self, node: Node) -> Part | None:
        part = self._parts.get(node.path)
        if part is None:  # Colliders are often of guide purpose.
            shape = own_shape(node, self._scene, self._meshes)
            part = Part(node.path, node.prim, shape, node.pose, node.shown)
        return part if isinstance(part.shape, Surface) else None


def _is(prim: Any, schema: str, switch: str) -> bool:
    return schema in prim.GetAppliedSchemas() and prim.GetAttribute(switch).Get() is not False


def _far(seen: Floats, solid: Floats) -> Fault | None:
    off = np.abs(solid - seen).max(axis=0)
    if not off.max() > FAR * (seen[1] - seen[0]).max():
        return None
    return "far", (
        f"has a collider that is {wording.length(off.max())} off along {wording.AXES[off.argmax()]}"
        f": it spans {wording.size(solid[1] - solid[0])}, and what is drawn spans "
        f"{wording.size(seen[1] - seen[0])}. Fit the collider to the geometry"
    )
