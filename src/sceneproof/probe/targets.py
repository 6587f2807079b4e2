"""Where faults are planted. It ignores the contract, so two contracts meet the same faults."""

from __future__ import annotations

from pxr import Usd

from sceneproof.advisers.groups import START, Group, grouped, groups_of
from sceneproof.checks.context import Context
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface

_FEW_GROUPS = 8


def fault_targets(context: Context) -> tuple[list[Group], list[Group]]:
    """The objects and their independently moving parts; then, in a small scene, other parts."""
    objects = groups_of(context)
    is_small, moving, static = len(objects) < _FEW_GROUPS, list[str](), list[str]()
    for member in (member for group in objects for member in group.members):
        if is_small or any(part.changes for part in member.parts):
            for child in children_of(member, context.scene):
                (moving if _moves_within(child, member) else static).append(child.path)
    return [*objects, *grouped(moving, context)], grouped(static if is_small else [], context)


def children_of(subject: Subject, scene: Scene) -> list[Subject]:
    """The visible prims at the first level beneath the subject that has more than one."""
    nodes = scene.layout.nodes
    drawn = [nodes[subject.path]] if subject.path in nodes else []
    while len(drawn) == 1:
        below = drawn[0].prim.GetFilteredChildrenNames(Usd.TraverseInstanceProxies())
        inner = (nodes.get(f"{drawn[0].path}/{name}") for name in below)
        drawn = [each for each in inner if each and parts_of(each, scene)]
    found = (Subject.of(it, scene, parts_of(it, scene)) for it in drawn)
    shown = (each.at(START.start) for each in found)
    return [each for each in shown if each.parts]


def node_of(name: str, scene: Scene) -> Node | None:
    """A prim, or an instance like `/Instancer[3]`."""
    node = scene.layout.nodes.get(name.partition("[")[0])
    if node is None or node.path == name:
        return node
    return next((each for each in node.instances or () if each.path == name), None)


def parts_of(node: Node | None, scene: Scene) -> list[Part]:
    """The node's parts that can be measured, whether they are visible or not."""
    parts = scene.layout.parts[node.start : node.stop] if node else []
    return [part for part in parts if isinstance(part.shape, Surface)]


def _moves_within(child: Subject, whole: Subject) -> bool:
    return any(
        part.pose.chain is not whole.pose.chain or part.shape.deforms or len(part.shown.keys)
        for part in child.parts
    )
