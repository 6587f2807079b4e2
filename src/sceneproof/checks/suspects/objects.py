"""The separate things of a scene, as far as it says what they are."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from pxr import Kind, Usd

from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface, Unmeasurable

_FOUND: WeakKeyDictionary[Scene, Objects] = WeakKeyDictionary()


@dataclass(frozen=True)
class Objects:
    """What is shown at time 0."""

    objects: list[Subject]
    rest: list[Subject]
    """Each gprim that belongs to no object. It can bear one, but is never itself suspect."""


def objects_of(scene: Scene) -> Objects:
    if scene not in _FOUND:
        _FOUND[scene] = _find(scene)
    return _FOUND[scene]


def _find(scene: Scene) -> Objects:
    layout = scene.layout
    owners: list[Node | None] = [None] * len(layout.parts)
    has_components, end = False, 0
    for node in layout.nodes.values():
        if node.start < end or node.start == node.stop:
            continue
        is_component = _is_component(node.prim)
        has_components |= is_component
        if is_component or node.instances or node.prim.IsInstance():
            end = node.stop
            for each in node.instances or [node]:
                owners[each.start : each.stop] = [each] * (each.stop - each.start)
    if not has_components:
        for node in _top_level(scene):
            for index in range(node.start, node.stop):
                owners[index] = owners[index] or node
    objects: dict[Node, Subject] = {}
    rest: list[Subject] = []
    for part, owner in zip(layout.parts, owners, strict=True):
        if not (isinstance(part.shape, Surface | Unmeasurable) and part.shown.at(0.0)):
            continue
        if owner is None:
            alone = Subject(part.name, part.prim, part.pose, clock=scene.clock, up_axis=scene.up)
            rest.append(_with(alone, part))
        else:
            if owner not in objects:
                objects[owner] = Subject.of(owner, scene)
            _with(objects[owner], part)
    return Objects(list(objects.values()), rest)


def _is_component(prim: Usd.Prim) -> bool:
    kind = prim.GetKind()
    return kind == "component" or (bool(kind) and Kind.Registry.IsA(kind, "component"))


def _with(subject: Subject, part: Part) -> Subject:
    (subject.parts if isinstance(part.shape, Surface) else subject.unmeasured).append(part)
    return subject


def _top_level(scene: Scene) -> list[Node]:
    """The default prim's children. Without a default prim, the only root's, or else the roots."""
    stage, nodes = scene.stage, scene.layout.nodes

    def drawn_children(prim: Usd.Prim) -> list[Node]:
        found = (nodes.get(child.GetPath().pathString) for child in prim.GetChildren())
        return [node for node in found if node and node.start < node.stop]

    if default := stage.GetDefaultPrim():
        return drawn_children(default)
    roots = drawn_children(stage.GetPseudoRoot())
    return drawn_children(roots[0].prim) if len(roots) == 1 else roots
