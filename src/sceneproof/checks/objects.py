"""The separate objects of a scene, as they are guessed where no contract names them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from pxr import Kind, Usd, UsdGeom, UsdPhysics

from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface, Unmeasurable

_ASSEMBLY = re.compile(r"assembly|assy|(^|_)asm(_|\d|$)", re.IGNORECASE)
_GEOMETRY_GROUPS = ("geo", "geom", "geometry")
"""By convention, the names of the group that holds all of one asset."""
_FOUND: WeakKeyDictionary[Scene, Objects] = WeakKeyDictionary()


@dataclass(frozen=True)
class Objects:
    """What is shown at time 0."""

    objects: list[Subject]
    rest: list[Subject]
    """Each gprim that belongs to no object. It can bear one, but is never itself suspect."""
    has_components: bool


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
    return Objects(list(objects.values()), rest, has_components)


def _is_component(prim: Usd.Prim) -> bool:
    kind = prim.GetKind()
    return kind == "component" or (bool(kind) and Kind.Registry.IsA(kind, "component"))


def _with(subject: Subject, part: Part) -> Subject:
    (subject.parts if isinstance(part.shape, Surface) else subject.unmeasured).append(part)
    return subject


def _top_level(scene: Scene) -> list[Node]:
    """The default prim's children. Without a default prim, the only root's, or else the roots."""
    if default := scene.stage.GetDefaultPrim():
        return _drawn_children(default, scene)
    roots = _drawn_children(scene.stage.GetPseudoRoot(), scene)
    return _drawn_children(roots[0].prim, scene) if len(roots) == 1 else roots


def _drawn_children(prim: Usd.Prim, scene: Scene) -> list[Node]:
    found = (scene.layout.nodes.get(child.GetPath().pathString) for child in prim.GetChildren())
    return [node for node in found if node and node.start < node.stop]


def with_assemblies_opened(found: Objects, scene: Scene) -> Iterator[Subject]:
    """The objects, with the parts of each CAD assembly in its place."""
    is_alone = len(found.objects) == 1
    for subject in found.objects:
        node = None if found.has_components else scene.layout.nodes.get(subject.path)
        if node is None or not (_says_assembly(node) or (is_alone and not _is_modelled(subject))):
            yield subject
            continue
        own = {*subject.parts, *subject.unmeasured}
        for each in _assembly_parts(node, scene, True):
            piece = Subject.of(each, scene)
            for part in filter(own.__contains__, scene.layout.parts[each.start : each.stop]):
                _with(piece, part)
            yield piece


def _says_assembly(node: Node) -> bool:
    return node.prim.GetKind() == "assembly" or bool(_ASSEMBLY.search(node.prim.GetName()))


def _is_modelled(subject: Subject) -> bool:
    """Whether it has what artists and robots have, and CAD does not. Their parts may overlap."""
    if subject.prim.IsA(UsdGeom.Scope) or subject.prim.GetName().lower() in _GEOMETRY_GROUPS:
        return True
    for part in subject.parts:
        if part.shape.skinned or (part.shape.subdivision and not part.shape.states_no_scheme):
            return True
    prims = Usd.PrimRange(subject.prim)
    return any(x.HasAPI(UsdPhysics.RigidBodyAPI) or x.HasAttribute("primvars:st") for x in prims)


def _assembly_parts(node: Node, scene: Scene, is_top: bool) -> Iterator[Node]:
    """A group of nothing but gprims is one part, unless it is all that the assembly holds."""
    children = _drawn_children(node.prim, scene)
    has_groups = any(not child.prim.IsA(UsdGeom.Gprim) for child in children)
    is_open = is_top or has_groups or _says_assembly(node)
    if not children or not is_open or scene.layout.part_of(node):
        yield node
        return
    for child in children:
        yield from _assembly_parts(child, scene, is_top and not children[1:])
