"""Describes prims at time 0, to a person or a model: boxes, materials, attributes and traits."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.inspection.records import InspectedPrim, MaterialUse, Triple
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.base_color import Constant, Primvar, Texture
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shapes import PolygonMesh, Surface, Unmeasurable

SHADING_TYPES = ("Material", "Shader", "NodeGraph", "GeomSubset")
_NOT_DATA = ("xformOp:", "inputs:", "outputs:", "extentsHint")
_LONGEST_VALUE = 48
_MOST_PRIMS, _MOST_ALIKE, _MOST_NAMES = 400, 6, 8


class Describer:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._time = Usd.TimeCode(scene.clock.start)
        self._materials = Materials(scene.stage, scene.clock.start)
        self._bound: dict[str, list[Any]] = {}
        measurable = [part for part in scene.visible_parts if isinstance(part.shape, Surface)]
        self._index = {part: index for index, part in enumerate(measurable)}

    @cached_property
    def _boxes(self) -> Floats:
        return boxes_of(list(self._index), 0.0)

    def bounds(self, parts: Sequence[Part]) -> Floats | None:
        indices = [self._index[part] for part in parts if part in self._index]
        return union(self._boxes[indices]) if indices else None

    def item(self, path: str, prim: Usd.Prim, parts: Sequence[Part]) -> InspectedPrim:
        shown = [part for part in parts if part.shown.at(0.0)]
        box = self.bounds(shown)
        bound = {material for each in self._materials_of(shown) for material in each if material}
        return InspectedPrim(
            path=path,
            type=prim.GetTypeName(),
            kind=prim.GetMetadata("kind") or None,
            gprims=len(shown),
            size=None if box is None else triple(box[1] - box[0]),
            center=None if box is None else triple(box.mean(axis=0)),
            materials=sorted(material.GetPath().pathString for material in bound),
            attributes={each.GetName(): self.value(each) for each in custom_attributes(prim)},
            traits=traits(self._scene.layout.nodes.get(path), parts),
        )

    def material_uses(self, parts: Sequence[Part]) -> tuple[list[MaterialUse], int]:
        """The materials on the parts, most used first, and how many parts lack one."""
        counts = Counter(material for each in self._materials_of(parts) for material in each)
        bare = counts.pop(None, 0)
        uses = [
            MaterialUse(path=each.GetPath().pathString, look=self._look(each), gprims=count)
            for each, count in counts.most_common()
        ]
        return uses, bare

    def value(self, attribute: Usd.Attribute) -> str:
        value = attribute.Get(self._time)
        if value is None:
            words = "no value"
        elif attribute.GetTypeName().isArray:
            words = f"[{wording.counted(len(value), 'value')}]"
        elif isinstance(value, Sdf.AssetPath):
            words = f"@{value.path}@"
        elif isinstance(value, bool):
            words = str(value).lower()
        else:
            words = wording.number(value, 6) if isinstance(value, float) else str(value)
        if len(words) > _LONGEST_VALUE:
            words = f"{words[:_LONGEST_VALUE]}…"
        words = f'"{words}"' if isinstance(value, str) else words
        return f"{words} at first" if attribute.ValueMightBeTimeVarying() else words

    def _materials_of(self, parts: Sequence[Part]) -> list[list[Any]]:
        fresh = {part.path: part for part in parts if part.path not in self._bound}
        self._materials.prepare(part.prim for part in fresh.values())
        for path, part in fresh.items():
            form = form_of(part, 0.0).cage if part in self._index else None
            faces = form.faces.total if isinstance(form, PolygonMesh) else 1
            self._bound[path] = [material for material, _ in self._materials.of(part.prim, faces)]
        return [self._bound[part.path] for part in parts]

    def _look(self, material: Usd.Prim) -> str:
        match self._materials.base_color(material):
            case Constant(color=color):
                return f"colour ({', '.join(wording.number(each, 3) for each in color)})"
            case Texture(files=files):
                return f"texture {files.authored}"
            case Primvar(name=name):
                return f"colour from the primvar {name}"
            case unreadable:
                return f"its {unreadable.reason}"


def triple(values: Floats) -> Triple:
    x, y, z = np.asarray(values).tolist()
    return x, y, z


def custom_attributes(prim: Usd.Prim) -> list[Usd.Attribute]:
    """Those that no schema defines, whether they say `custom` or not."""
    defined = set(prim.GetPrimDefinition().GetPropertyNames())
    names = [name for name in prim.GetAuthoredPropertyNames() if name not in defined]
    return [
        attribute
        for name in names
        if not name.startswith(_NOT_DATA)
        and (attribute := prim.GetAttribute(name))
        and (attribute.IsCustom() or not name.startswith("primvars:"))
    ]


def traits(node: Node | None, parts: Sequence[Part]) -> list[str]:
    """`moves` where it holds of every gprim, and `moves (2 of 9 gprims)` where of some."""
    found = []
    if node and node.instances is not None:
        found.append(wording.counted(len(node.instances), "instance"))
    if node and node.prim.IsInstance():
        found.append("instance")
    if node and node.purpose in ("guide", "proxy"):
        found.append(f"{node.purpose} purpose, not measured")
    if node and not parts and node.pose.moves:
        found.append("moves")
    counts = {
        "moves": sum(part.pose.moves for part in parts),
        "subdivision surface": sum(part.shape.cage is not part.shape for part in parts),
        "deforms": sum(part.shape.deforms for part in parts),
        "appears or vanishes": sum(len(part.shown.keys) > 0 for part in parts),
        "hidden": sum(not part.shown.at(0.0) for part in parts),
        "cannot be measured": sum(isinstance(part.shape, Unmeasurable) for part in parts),
    }
    for words, count in counts.items():
        if count:
            share = "" if count == len(parts) else f" ({count:,} of {len(parts):,} gprims)"
            found.append(words + share)
    return found


def summary_for_model(scene: Scene) -> dict[str, Any]:
    """A scene's inventory as a model is shown it: bounded, and the same on every machine."""
    nodes = [node for node in scene.layout.nodes.values() if node.type not in SHADING_TYPES]
    alike: Counter[str] = Counter()
    shown: dict[str, str] = {}
    for node in sorted(nodes, key=lambda node: node.path.count("/")):
        parent, pattern = node.path.rpartition("/")[0], re.sub(r"\d+", "*", node.path)
        alike[pattern] += 1
        is_reached = not parent or parent in shown
        if is_reached and alike[pattern] <= _MOST_ALIKE and len(shown) < _MOST_PRIMS:
            shown[node.path] = pattern
    describer = Describer(scene)
    materials, _ = describer.material_uses(scene.visible_parts)
    return {
        "up_axis": "XYZ"[scene.up],
        "plays_for": wording.seconds(scene.clock.duration),
        "prims": [_line(node, scene, describer) for node in nodes if node.path in shown],
        "prims_not_listed": len(nodes) - len(shown),
        "series": [
            f"{pattern}: {alike[pattern]} prims"
            for pattern in dict.fromkeys(shown.values())
            if alike[pattern] > _MOST_ALIKE
        ],
        "materials": [f"{use.path}: {use.look}" for use in materials[:_MOST_PRIMS]],
    }


def _line(node: Node, scene: Scene, describer: Describer) -> str:
    item = describer.item(node.path, node.prim, scene.layout.parts[node.start : node.stop])
    facts = [item.type or "prim"]
    if item.size and item.center:
        facts.append(f"{wording.size(item.size)} centred at {wording.point(item.center)}")
    if len(item.materials) == 1:
        facts.append(f"material {item.materials[0]}")
    facts += [f"{name} = {value}" for name, value in item.attributes.items()][:_MOST_NAMES]
    return f"{node.path}: {'; '.join([*facts, *item.traits])}"
