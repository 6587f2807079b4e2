"""What faults are planted in. The contract has no say, so two contracts meet the same faults."""

from __future__ import annotations

from pxr import Usd

from sceneproof.advisers.groups import START, Group, grouped, groups_of
from sceneproof.checks.context import Context
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface

_FEW_GROUPS = 8


def victims(context: Context) -> tuple[list[Group], list[Group]]:
    """The things with their parts that move by themselves; and in a small scene, other parts."""
    things = groups_of(context)
    is_small, movers, details = len(things) < _FEW_GROUPS, list[str](), list[str]()
    for member in (member for group in things for member in group.members):
        if is_small or any(part.changes for part in member.parts):
            for child in children_of(member, context.scene):
                (movers if _moves_within(child, member) else details).append(child.name)
    return [*things, *grouped(movers, context)], grouped(details if is_small else [], context)


def children_of(subject: Subject, scene: Scene) -> list[Subject]:
    """The first level beneath it that has several things to show."""
    nodes = scene.layout.nodes
    drawn = [nodes[subject.name]] if subject.name in nodes else []
    while len(drawn) == 1:
        below = drawn[0].prim.GetFilteredChildrenNames(Usd.TraverseInstanceProxies())
        inner = (nodes.get(f"{drawn[0].path}/{name}") for name in below)
        drawn = [each for each in inner if each and parts_of(each, scene)]
    found = (Subject(it.path, it.prim, it.pose, parts_of(it, scene), scene=scene) for it in drawn)
    shown = (each.at(START.start) for each in found)
    return [each for each in shown if each.parts]


def node_of(name: str, scene: Scene) -> Node | None:
    """A prim, or an instance like `/Instancer[3]`."""
    node = scene.layout.nodes.get(name.partition("[")[0])
    if node is None or node.path == name:
        return node
    return next((each for each in node.instances or () if each.path == name), None)


def parts_of(node: Node | None, scene: Scene) -> list[Part]:
    """Those that can be measured, whenever they are shown."""
    parts = scene.layout.parts[node.start : node.stop] if node else []
    return [part for part in parts if isinstance(part.shape, Surface)]


def _moves_within(child: Subject, whole: Subject) -> bool:
    return any(
        part.pose.chain is not whole.pose.chain or part.shape.deforms or len(part.shown.keys)
        for part in child.parts
    )
