"""Measures a scene for `sceneproof inspect`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pxr import Usd

from sceneproof.acceptance.inventory import conversion_of
from sceneproof.acceptance.opening import open_scene
from sceneproof.geometry.motion.timeline import Span
from sceneproof.inspection.prims import SHADING_TYPES, Describer, custom_attributes, triple
from sceneproof.inspection.records import AttributeUse, Inspection, Remark, Selected
from sceneproof.inspection.tree import tree_of
from sceneproof.scene import selection as selections
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, Unmeasurable

_STAGE_METADATA = ("metersPerUnit", "upAxis", "timeCodesPerSecond", "startTimeCode", "endTimeCode")
_MOST_VALUES = 8


def inspect_scene(
    scene: Path,
    bundle_root: Path | None = None,
    select: str | None = None,
    allow_roots: tuple[Path, ...] = (),
) -> Inspection:
    """Raises `InputError` when the scene cannot be opened or `select` is no path expression."""
    opened = open_scene(scene, bundle_root, allow_roots)
    with quiet():
        return _inspect(opened, select)


def _inspect(scene: Scene, expression: str | None) -> Inspection:
    bundle, layout, clock, describer = scene.bundle, scene.layout, scene.clock, Describer(scene)
    if expression is None:
        selected, parts, tree = None, scene.visible_parts, tree_of(layout, describer)
    else:
        selected, parts = _select(scene, expression, describer)
        paths = [each.path for each in selected.subjects or selected.absent]
        node = layout.nodes.get(paths[0]) if len(paths) == 1 else None
        # If the expression subtracts part of the prim, the prim's whole tree would mislead.
        is_whole = node is not None and len(parts) == _count_drawn(node, layout)
        tree = tree_of(layout, describer, paths[0]) if is_whole else []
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
