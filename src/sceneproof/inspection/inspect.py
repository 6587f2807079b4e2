"""Measures a scene for `sceneproof inspect`, and lays out its tree of paths."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pxr import Usd

from sceneproof.acceptance.opening import conversion_of, load_scene
from sceneproof.geometry.motion.timeline import Span
from sceneproof.inspection.prims import SHADING_TYPES, Describer, custom_attributes, traits, triple
from sceneproof.inspection.records import AttributeUse, Branch, Inspection, Remark, Selected
from sceneproof.report.kinematics import kinematics_of
from sceneproof.scene import selection as selections
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, Unmeasurable

_STAGE_METADATA = ("metersPerUnit", "upAxis", "timeCodesPerSecond", "startTimeCode", "endTimeCode")
_MOST_VALUES = 8
_MAX_LINES = 50
_MOST_CHILDREN = 30
_MAX_UNFOLDED = 3
_NUMBERS = re.compile(r"\d+")


def inspect_scene(
    scene: Path,
    bundle_root: Path | None = None,
    select: str | None = None,
    allow_roots: tuple[Path, ...] = (),
) -> Inspection:
    """Raises `InputError` when the scene cannot be opened or `select` is no path expression."""
    opened = load_scene(scene, bundle_root, allow_roots)
    with quiet():
        return _inspect(opened, select)


def _inspect(scene: Scene, expression: str | None) -> Inspection:
    bundle, layout, clock, describer = scene.bundle, scene.layout, scene.clock, Describer(scene)
    if expression is None:
        selected, parts, tree = None, scene.visible_parts, _tree_of(layout, describer)
    else:
        selected, parts = _select(scene, expression, describer)
        paths = [each.path for each in selected.subjects or selected.absent]
        node = layout.nodes.get(paths[0]) if len(paths) == 1 else None
        # If the expression subtracts part of the prim, the prim's whole tree would mislead.
        is_whole = node is not None and len(parts) == _count_drawn(node, layout)
        tree = _tree_of(layout, describer, paths[0]) if is_whole else []
    bounds = describer.bounds(parts)
    materials, bare = describer.material_uses(parts)
    default = scene.stage.GetDefaultPrim()
    return Inspection(
        scene=bundle.name_of(scene.stage.GetRootLayer()),
        revision=bundle.revision,
        files=len(bundle.files),
        prims=len(layout.nodes),
        gprims=len(parts),
        bounds=None if bounds is None else (triple(bounds[0]), triple(bounds[1])),
        meters_per_unit=scene.meters_per_unit,
        up_axis="XYZ"[scene.up],
        rate=clock.rate,
        time_codes=(clock.start, clock.end),
        duration=clock.duration,
        unauthored=[key for key in _STAGE_METADATA if not scene.stage.HasAuthoredMetadata(key)],
        default_prim=default.GetPath().pathString if default else None,
        cameras=[path for path, node in layout.nodes.items() if node.type == "Camera"],
        tree=tree,
        materials=materials,
        bare_gprims=bare,
        attributes=_attribute_uses(layout, describer),
        changing=[
            Remark(path=path, message=what) for path, what in dict.fromkeys(_changes(layout))
        ],
        hidden=[
            node.path
            for node, parent in _with_parents(layout)
            if not node.shown.at(0.0) and (parent is None or parent.shown.at(0.0))
        ],
        unmeasured=_unmeasured(parts),
        problems=[Remark(path=each.subject, message=each.message) for each in bundle.problems],
        selection=selected,
        conversion=conversion_of(bundle),
        kinematics=kinematics_of(scene),
    )


def _count_drawn(node: Node, layout: Layout) -> int:
    parts = layout.parts[node.start : node.stop]
    return sum(part.shown.at(0.0) and part.shape is not EMPTY for part in parts)


def _select(scene: Scene, expression: str, describer: Describer) -> tuple[Selected, list[Part]]:
    found = selections.select(scene, expression, Span(0.0, 0.0))
    drawn = [[*subject.parts, *subject.unmeasured] for subject in found.subjects]
    parts = [part for each in drawn for part in each]
    # Resolves the bindings of all at once, which is far quicker than subject by subject.
    describer.material_uses(parts)
    selected = Selected(
        expression=expression,
        subjects=[
            describer.item(subject.path, subject.prim, each)
            for subject, each in zip(found.subjects, drawn, strict=True)
        ],
        hidden=found.hidden,
        bare=found.bare,
        absent=[Remark(path=path, message=why) for path, why in found.absent.items()],
        why_empty=None if found.subjects else selections.why_empty(scene, found),
    )
    return selected, parts


def _with_parents(layout: Layout) -> Iterator[tuple[Node, Node | None]]:
    for path, node in layout.nodes.items():
        yield node, layout.nodes.get(path.rpartition("/")[0])
        for instance in node.instances or ():
            yield instance, node


def _changes(layout: Layout) -> Iterator[tuple[str, str]]:
    for node, parent in _with_parents(layout):
        if node.pose.moves and (parent is None or node.pose.chain is not parent.pose.chain):
            yield node.path, "moves"
        if len(node.shown.keys) and (parent is None or node.shown is not parent.shown):
            yield node.path, "appears or vanishes"
    for prototype in layout.prototypes.values():
        for path, what in _changes(prototype):
            yield path, f"{what} in each instance"
    for part in layout.parts:
        if part.shape.deforms and not part.instance:
            yield part.path, "deforms with its skeleton" if part.shape.skinned else "deforms"


def _unmeasured(parts: Sequence[Part]) -> list[Remark]:
    reasons = {
        part.path: part.shape.reason for part in parts if isinstance(part.shape, Unmeasurable)
    }
    return [Remark(path=path, message=reason) for path, reason in reasons.items()]


def _attribute_uses(layout: Layout, describer: Describer) -> list[AttributeUse]:
    named: dict[str, list[Usd.Attribute]] = {}
    for node in layout.nodes.values():
        if node.type not in SHADING_TYPES:
            for attribute in custom_attributes(node.prim):
                named.setdefault(attribute.GetName(), []).append(attribute)
    return [
        AttributeUse(
            name=name,
            type=str(attributes[0].GetTypeName()),
            prims=len(attributes),
            first=attributes[0].GetPrimPath().pathString,
            values=list(dict.fromkeys(map(describer.value, attributes)))[:_MOST_VALUES],
            animated=any(each.ValueMightBeTimeVarying() for each in attributes),
        )
        for name, attributes in named.items()
    ]


@dataclass
class _Siblings:
    """Similar siblings, of which only the first is listed."""

    paths: list[str]
    children: list["_Siblings"] = field(default_factory=list)


def _tree_of(layout: Layout, describer: Describer, root: str = "") -> list[Branch]:
    """From `root` down or the whole stage, folded to a screen or two. Materials are left out."""
    tree = _Tree(layout, describer)
    top = tree.expand(root)
    if root or tree.others(top):
        return list(tree.branches(top, 0))
    return [branch for group in top.children for branch in tree.branches(group, 0)]


class _Tree:
    def __init__(self, layout: Layout, describer: Describer) -> None:
        self._layout, self._describer = layout, describer
        self._children: dict[str, list[str]] = {"": []}
        material_scopes = set()  # They are left out unless they hold something else too.
        for path, node in layout.nodes.items():
            parent = path.rpartition("/")[0]
            if node.type == "Material" and parent and layout.nodes[parent].type in ("", "Scope"):
                material_scopes.add(parent)
            if parent in self._children and node.type not in SHADING_TYPES:
                self._children[parent].append(path)
                self._children[path] = []
        self._beneath: dict[str, int] = {}
        for path, children in reversed(self._children.items()):
            children[:] = [
                each for each in children if self._children[each] or each not in material_scopes
            ]
            self._beneath[path] = sum(self._beneath[child] + 1 for child in children)

    def expand(self, root: str) -> _Siblings:
        """Breadth first, so that the lines go to the prims nearest the root."""
        top, room = _Siblings([root]), _MAX_LINES
        is_large = self._beneath.get(root, 0) > room
        waiting = deque([top])
        while waiting:
            group = waiting.popleft()
            paths = self._children.get(group.paths[0], [])
            groups = self._folded(paths) if is_large else [_Siblings([path]) for path in paths]
            if len(groups) <= room:
                group.children, room = groups, room - len(groups)
                waiting += groups
        return top

    def others(self, group: _Siblings) -> int:
        listed = sum(len(child.paths) for child in group.children)
        return len(self._children[group.paths[0]]) - listed if listed else 0

    def branches(self, group: _Siblings, depth: int) -> Iterator[Branch]:
        path = group.paths[0]
        if node := self._layout.nodes.get(path):
            item = self._describer.item(path, node.prim, self._layout.parts[node.start : node.stop])
            yield Branch(
                **dict(item),
                depth=depth,
                beneath=0 if group.children else self._beneath.get(path, 0),
                alike=len(group.paths) - 1,
                pattern=_pattern(path) if group.paths[1:] else None,
                others=self.others(group),
            )
        else:
            yield Branch(path="/", type="stage", depth=depth, others=self.others(group))
        for child in group.children:
            yield from self.branches(child, depth + 1)

    def _folded(self, paths: list[str]) -> list[_Siblings]:
        alike: dict[tuple[str, ...], list[str]] = {}
        for path in paths:
            alike.setdefault(self._folding_key(self._layout.nodes[path]), []).append(path)
        groups: list[_Siblings] = []
        for members in alike.values():
            batches = [members] if len(members) > _MAX_UNFOLDED else [[path] for path in members]
            groups += map(_Siblings, batches)
        return groups[:_MOST_CHILDREN]

    def _folding_key(self, node: Node) -> tuple[str, ...]:
        """Siblings fold only if their traits agree, so that one that is hidden or moves shows."""
        found = traits(node, self._layout.parts[node.start : node.stop])
        child_types = sorted(
            {self._layout.nodes[child].type for child in self._children[node.path]}
        )
        return _pattern(node.path), node.type, _NUMBERS.sub("", ";".join(found)), *child_types


def _pattern(path: str) -> str:
    parent, _, name = path.rpartition("/")
    return f"{parent}/{_NUMBERS.sub('*', name)}"
