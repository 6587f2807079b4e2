"""A scene's surfaces, found by the names that findings use and by where they are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

_MANY_PARTS = 200
_INSTANCE = re.compile(r"(/[^\[]*(?:\[-?\d+\])+)(/.*)?")


class SurfaceIndex:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.parts = [part for part in scene.layout.parts if isinstance(part.shape, Surface)]
        self.numbers = {part: number for number, part in enumerate(self.parts)}
        self._found: dict[str, list[Part]] = {}

    def find(self, name: str | None) -> list[Part]:
        """The surfaces at and beneath a name; none for a file, a material or a broken mesh."""
        if not name or not name.startswith("/"):
            return []
        if name not in self._found:
            self._found[name] = [part for part in self._find(name) if part in self.numbers]
        return self._found[name]

    def boxes(self, parts: Sequence[Part], time: float) -> Floats:
        """For many parts, only those that change are measured again."""
        if len(parts) < _MANY_PARTS:
            return boxes_of(parts, time)
        boxes = self.start_boxes[[self.numbers[part] for part in parts]]
        if time and (moved := [index for index, part in enumerate(parts) if part.changes]):
            boxes[moved] = boxes_of([parts[index] for index in moved], time)
        return boxes

    @cached_property
    def start_boxes(self) -> Floats:
        """Of every surface, at time 0."""
        return boxes_of(self.parts, 0.0) if self.parts else np.empty((0, 2, 3))

    def _find(self, name: str) -> list[Part]:
        layout = self.scene.layout
        if found := _INSTANCE.fullmatch(name):
            instance, child = found.groups()
            parts = self._instances.get(instance[: instance.index("]") + 1], [])
            parts = [part for part in parts if part.instance.startswith(instance)]
            return [part for part in parts if child and f"{child}/" in f"{part.path}/"] or parts
        path = name.partition(".")[0]
        if node := layout.nodes.get(path):
            if node.type == "GeomSubset":
                node = layout.nodes.get(path.rpartition("/")[0], node)
            return layout.parts[node.start : node.stop]
        if any(path in each.nodes for each in layout.prototypes.values()):
            return [part for part in self.parts if f"{part.path}/".startswith(f"{path}/")]
        return []

    @cached_property
    def _instances(self) -> dict[str, list[Part]]:
        """By the outermost instance."""
        instances: dict[str, list[Part]] = {}
        for part in self.parts:
            if name := part.instance:
                instances.setdefault(name[: name.index("]") + 1], []).append(part)
        return instances
