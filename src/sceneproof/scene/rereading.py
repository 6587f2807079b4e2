"""Another way to read a scene: with other parts, over another span or under other gravity."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.scene import Scene

PartKey = tuple[str, str]


def key_of(part: Part) -> PartKey:
    """What names a part in every reading of its scene."""
    return part.instance, part.path


@dataclass(frozen=True, eq=False)
class Reading:
    changed: Mapping[PartKey, Mapping[str, Any]] = field(default_factory=dict)
    """For some parts, other values of their fields."""
    added: Mapping[str, Part] = field(default_factory=dict)
    """By the path of a prim that draws nothing, what it is to draw."""
    whole: Span | None = None
    """In place of the stage's range."""
    gravity: Floats | None = None
    colliders: bool = False
    """Its colliders take the place of what it draws."""

    def applied_to(self, scene: Scene) -> Scene:
        layout = self._layout(scene.layout) if self.changed or self.added else scene.layout
        if self.colliders:
            from sceneproof.scene.colliders import collider_layout

            layout = collider_layout(scene)
        other = scene.with_motion(scene.clock, layout)
        if self.gravity is not None:
            other.gravity = self.gravity
        return other

    def _layout(self, layout: Layout) -> Layout:
        other = replace(layout, parts=list(layout.parts))
        home = weakref.ref(other)
        for index, part in enumerate(layout.parts):
            if changes := self.changed.get(key_of(part)):
                other.parts[index] = replace(part, layout=home, **changes)
        if self.added:
            other.nodes = self._insert(layout.nodes, other.parts, home)
        return other

    def _insert(
        self, nodes: dict[str, Node], parts: list[Part], home: weakref.ref[Layout]
    ) -> dict[str, Node]:
        """Adds to `parts`, and returns the nodes with their new ranges."""
        moved: dict[str, Node] = {}
        shift = 0
        for path, node in nodes.items():
            moved[path] = _moved(node, shift)
            if part := self.added.get(path):
                parts.insert(node.start + shift, replace(part, layout=home))
                shift += 1
                above = path
                while above:
                    moved[above].stop += 1
                    above = above.rpartition("/")[0]
        return moved


def _moved(node: Node, by: int) -> Node:
    instances = node.instances and [_moved(each, by) for each in node.instances]
    return replace(node, start=node.start + by, stop=node.stop + by, instances=instances)
