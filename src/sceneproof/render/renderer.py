"""A scene at one moment, prepared for tracing from any number of cameras."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of, corners, transform, union
from sceneproof.render.material_table import Bindings, Fallback, MaterialTable
from sceneproof.render.meshes import MeshPool
from sceneproof.render.textures import Textures
from sceneproof.render.tracer import Tracer
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_under, form_of, matrices_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Surface, Unmeasurable, own_boxes

_MOST_TESTED_FOR_GROUND = 200


class Renderer:
    """Keeps a scene's BVHs, materials and textures from one moment to the next."""

    def __init__(self, scene: Scene, earlier: Renderer | None = None) -> None:
        """`earlier` drew the same stage before an edit. What did not change is taken from it."""
        self.scene = scene
        self.textures: Textures = earlier.textures if earlier else Textures(*scene.roots)
        self._last: RenderScene | None = earlier._last if earlier else None

    def at(self, time: float = 0.0, also: Iterable[Part] = ()) -> RenderScene:
        """What is visible at that time. `also` names parts to draw though the scene hides them."""
        revealed, wanted = self.scene.revealed, set(also)
        parts = [
            revealed[part] if revealed.get(part) in wanted else part
            for part in self.scene.layout.parts
        ]
        return self.of([part for part in parts if part in wanted or part.shown.at(time)], time)

    def of(
        self, parts: list[Part], time: float = 0.0, to_z_up: Floats | None = None
    ) -> RenderScene:
        """Just these parts. `to_z_up` is a (4, 4) matrix into another frame to work in."""
        last = self._last
        wanted = self.scene, time, parts
        if last is None or to_z_up is not None or (last.scene, last.time, last.shown) != wanted:
            with quiet():
                self._last = last = RenderScene(self, time, parts, last, to_z_up)
        return last


class RenderScene(Tracer):
    """Get one from a `Renderer`. World frame, metres."""

    def __init__(
        self,
        renderer: Renderer,
        time: float,
        shown: list[Part],
        earlier: RenderScene | None,
        to_z_up: Floats | None,
    ) -> None:
        self.scene, self.textures = renderer.scene, renderer.textures
        self.time, self.shown = time, shown
        self.parts: list[Part] = [part for part in shown if isinstance(part.shape, Surface)]
        """What is drawn. An id buffer holds indices into this."""
        self.numbers = {part: number for number, part in enumerate(self.parts)}
        self.undrawn: list[Part] = [p for p in shown if isinstance(p.shape, Unmeasurable)]
        """Curves, points, volumes and broken meshes."""
        self.forms: list[Form] = [form_of(part, time) for part in self.parts]
        self.up, self.matrices = self.scene.up, matrices_of(self.parts, time)
        if to_z_up is not None:
            self.up, self.matrices = 2, self.matrices @ to_z_up
        self.corners: Floats = transform(corners(own_boxes(self.forms)), self.matrices)
        """(n, 8, 3): each part's own box, placed."""
        table, drawn = earlier.materials if earlier else None, (self.scene, self.parts, self.forms)
        is_same = earlier is not None and (earlier.scene, earlier.parts, earlier.forms) == drawn
        if table is None or not is_same or table.varies:
            table = MaterialTable(self.scene, time, self.parts, self.forms, self.textures, table)
        forms, pool = dict.fromkeys(self.forms), earlier.pool if earlier else None
        if pool is None or pool.numbers.keys() != forms.keys():
            pool = MeshPool(forms, pool)
        numbers = [pool.numbers[form] for form in self.forms]
        super().__init__(pool, table, numbers, self.matrices, box_of(self.corners))

    @cached_property
    def bounds(self) -> Floats:
        """A box around all that is drawn; the unit box when that is nothing."""
        return union(box_of(self.corners)) if self.parts else np.array([[-0.5] * 3, [0.5] * 3])

    @cached_property
    def ground(self) -> float:
        """The height of the lowest point."""
        lowest = np.argsort(self.corners[:, :, self.up].min(axis=1))[:_MOST_TESTED_FOR_GROUND]
        boxes = boxes_under([self.forms[index] for index in lowest], self.matrices[lowest])
        return float(boxes[:, 0, self.up].min()) if self.parts else 0.0

    @cached_property
    def notes(self) -> list[str]:
        """Sentences on all that is left out, or drawn otherwise than it was authored."""
        paths: dict[tuple[str, str], list[str]] = {}
        for part in self.undrawn:
            assert isinstance(part.shape, Unmeasurable)
            paths.setdefault(("Not drawn", part.shape.reason), []).append(part.path)
        for part, bindings in zip(self.parts, self.materials.bindings, strict=True):
            first: dict[str, Fallback] = {}
            for each in bindings.fallbacks:
                first.setdefault(each.what, each)
            for each in first.values():
                paths.setdefault((f"Drawn {each.instead}", f"has {each.what}"), []).append(
                    part.path
                )
        notes = [f"{how}: {_one_of(which)} {why}." for (how, why), which in paths.items()]
        if relief := self.materials.with_relief:
            notes.append(f"Drawn without its normal map or displacement: {_one_of(relief)}.")
        if any(part.shape.subdivided for part in self.parts):
            notes.append("Subdivision surfaces are drawn as their control mesh.")
        return notes

    def ids_of(self, parts: Iterable[Part]) -> list[int]:
        """Of those among the parts that are drawn."""
        return [self.numbers[part] for part in parts if part in self.numbers]

    def mask(self, parts: Iterable[Part]) -> Flags:
        """For each part that is drawn, whether it is one of these."""
        mask = np.zeros(len(self.parts), dtype=bool)
        mask[self.ids_of(parts)] = True
        return mask

    def bindings_of(self, part: Part) -> Bindings:
        return self.materials.bindings[self.numbers[part]]


def _one_of(paths: Sequence[str]) -> str:
    others = len(set(paths)) - 1
    return paths[0] + (f" (like {wording.counted(others, 'other')})" if others else "")
