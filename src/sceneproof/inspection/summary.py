"""A scene's inventory as a model is shown it: bounded, and the same on every machine."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from sceneproof.basics import wording
from sceneproof.inspection.prims import SHADING_TYPES, Describer
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene

_MOST_PRIMS, _MOST_ALIKE, _MOST_NAMES = 400, 6, 8


def summary_for_model(scene: Scene) -> dict[str, Any]:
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
