"""Lights, cameras, joints and bare frames as subjects: each is a point at its origin."""

from dataclasses import replace

import numpy as np
from pxr import Usd, UsdGeom, UsdLux, UsdPhysics

from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.timeline import ALWAYS
from sceneproof.scene.expressions import Term, lineage
from sceneproof.scene.grouping import components_of, is_gprim, size_of
from sceneproof.scene.kinematics import KinematicTree, Untranslatable
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.nesting import Found, Nesting
from sceneproof.scene.shapes import EMPTY, PolygonMesh, Polygons, Shape, Unmeasurable

POINT = PolygonMesh(Polygons(np.array([3]), np.zeros(3, np.int64)), np.zeros((1, 3)))


class Frames:
    """Chooses which of the matches that draw nothing are subjects all the same.

    - With `hasAPI`, all are. So is a link: a rigid body within or around another.
    - Otherwise only those of a pattern that matches nothing drawn, so that a camera named `Chair_8`
      is no chair, and `/World/*` means what it shows.
    - An empty Xform may be a thing that has lost its geometry. It is a frame if the pattern has
      `isa`. It can also be `placed` if it is asked for by name and is mounted on something.
    """

    def __init__(self, nesting: Nesting, placed: bool) -> None:
        self._nesting, self._placed = nesting, placed

    def added_to(self, found: Found) -> Found:
        nesting = self._nesting
        bare = {node.path: node for node, parts in found if all(x.shape is EMPTY for x in parts)}
        if not bare:
            return found
        drawn = {nesting.source_of(node) for node, _ in found if node.path not in bare}
        chosen: dict[str, Node] = {}
        for term in nesting.matches.terms:
            mine = [bare[path] for path in term.paths & bare.keys() if path not in nesting.groups]
            chosen |= self._chosen(term, mine, not drawn.isdisjoint(term.paths))
        return [
            self._as_point(node, chosen[node.path]) if node.path in chosen else (node, parts)
            for node, parts in found
        ]

    def _chosen(self, term: Term, bare: list[Node], has_drawn: bool) -> dict[str, Node]:
        """By the match's path, the prim that gives it its place."""
        if "hasAPI" in term.predicates:
            return {node.path: node for node in bare}
        if has_drawn:
            return {node.path: node for node in bare if term.has_name and self._is_link(node)}
        if devices := {node.path: each for node in bare if (each := self._device(node))}:
            return devices
        if "isa" in term.predicates:
            return {node.path: node for node in bare if not is_gprim(node)}
        is_asked = self._placed and term.has_name
        return {node.path: node for node in bare if is_asked and self._is_mounted_frame(node)}

    def _is_link(self, node: Node) -> bool:
        nesting = self._nesting
        others = [*lineage(node.path)][1:] + [x.path for x in nesting.holders.get(node.path, ())]
        return nesting.is_body(node.path) and any(map(nesting.is_body, others))

    def _device(self, node: Node) -> Node | None:
        """The light, camera or joint that the prim is, or the only one that it wraps."""
        if is_device(node.prim):
            return node
        held = list(self._nesting.beneath(node)) if node.type == "Xform" else []
        devices = [each for each in held if is_device(each.prim)]
        is_wrapper = len(devices) == 1 and not any(map(is_gprim, held))
        return devices[0] if is_wrapper and not devices[0].prim.IsA(UsdPhysics.Joint) else None

    def _is_mounted_frame(self, node: Node) -> bool:
        """It shows no trace of lost geometry, and belongs to a thing and not to a group."""
        nesting, prim = self._nesting, node.prim
        if node.type != "Xform" or prim.GetKind() or "material:binding" in node.names:
            return False
        for each in Usd.PrimRange(prim, Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)):
            has_arcs = each.HasAuthoredReferences() or each.HasAuthoredPayloads()
            if has_arcs or not each.IsActive() or each.IsA(UsdGeom.Boundable):
                return False
        above = [nesting.layout.nodes[path] for path in lineage(node.path)][1:]
        if any(nesting.is_body(each.path) for each in above):
            return True
        mount = next((each for each in above[:-1] if size_of(each)), None)
        return mount is not None and not components_of(mount, nesting.layout)

    def _as_point(self, node: Node, source: Node) -> tuple[Node, list[Part]]:
        shape: Shape = POINT
        pose = source.pose
        if source.prim.IsA(UsdPhysics.Joint):
            try:
                pose = self._joint_pose(source)
            except Untranslatable as error:
                shape = Unmeasurable(str(error).removeprefix(f"{source.path} "), broken=True)
        # Only a light stops working when it is invisible.
        shown = source.shown if source.prim.HasAPI(UsdLux.LightAPI) else ALWAYS
        return replace(node, pose=pose), [Part(node.path, source.prim, shape, pose, shown)]

    def _joint_pose(self, joint: Node) -> Pose:
        """The joint's frame, carried by the body that it hangs on."""
        scene = self._nesting.scene
        first, second = KinematicTree(scene).frames(joint)
        frame = first if first.is_authored else second
        matrix = np.eye(4)
        matrix[:3, :3], matrix[3, :3] = frame.axes, frame.position
        if (body := scene.layout.nodes.get(frame.path)) is None or not body.pose.moves:
            return Pose(matrix)
        return Pose(matrix @ np.linalg.pinv(body.pose.at(0.0))).then(body.pose)


def is_device(prim: Usd.Prim) -> bool:
    """A light, a camera or a joint."""
    is_light = prim.HasAPI(UsdLux.LightAPI) and not prim.IsA(UsdGeom.Gprim)
    return bool(is_light or prim.IsA(UsdGeom.Camera) or prim.IsA(UsdPhysics.Joint))
