"""A scene at one moment, ready for any number of cameras."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of, corners, transform, union
from sceneproof.render.kernels.surfaces import Looks
from sceneproof.render.material_table import Bindings, Fallback, MaterialTable
from sceneproof.render.meshes import MeshPool
from sceneproof.render.textures import Textures
from sceneproof.render.tracer import Tracer
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of, matrices_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Surface, Unmeasurable


class Renderer:
    """Keeps a scene's trees and textures from one moment to the next."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.textures = Textures(*scene.bundle.roots)
        self._last: RenderScene | None = None

    def at(self, time: float = 0.0, also: Iterable[Part] = ()) -> RenderScene:
        """`also` names parts to draw though the scene hides them."""
        revealed = self.scene.revealed
        wanted, last = set(also), self._last
        parts = [
            revealed[part] if revealed.get(part) in wanted else part
            for part in self.scene.layout.parts
        ]
        shown = [part for part in parts if part in wanted or part.shown.at(time)]
        if last is None or last.time != time or last.shown != shown:
            with quiet():
                self._last = last = RenderScene(self, time, shown, last)
        return last


class RenderScene(Tracer):
    """Get one from `Renderer.at`. World frame, metres."""

    def __init__(
        self, renderer: Renderer, time: float, shown: list[Part], earlier: RenderScene | None
    ) -> None:
        self.scene, self.textures = renderer.scene, renderer.textures
        self.time, self.shown = time, shown
        self.parts: list[Part] = [part for part in shown if isinstance(part.shape, Surface)]
        """What is drawn. An id buffer holds indices into this."""
        self.undrawn: list[Part] = [p for p in shown if isinstance(p.shape, Unmeasurable)]
        """Curves, points, volumes and broken meshes."""
        self.forms: list[Form] = [form_of(part, time) for part in self.parts]
        self.matrices: Floats = matrices_of(self.parts, time)
        own = np.array([form.box for form in self.forms]).reshape(-1, 2, 3)
        self.corners: Floats = transform(corners(own), self.matrices)
        """(n, 8, 3): each part's own box, placed."""
        self.wardrobe: MaterialTable
        same = earlier is not None and (earlier.parts, earlier.forms) == (self.parts, self.forms)
        if earlier and same:
            self.pool = earlier.pool
        else:
            self.pool = MeshPool(dict.fromkeys(self.forms), earlier.pool if earlier else None)
        if earlier and same and not earlier.wardrobe.varies:
            self.wardrobe = earlier.wardrobe
        else:
            self.wardrobe = MaterialTable(self.scene, time, self.parts, self.forms, self.textures)
        sheer = [any(coat.sheer for coat in each.coats) for each in self.wardrobe.outfits]
        numbers = [self.pool.numbers[form] for form in self.forms]
        super().__init__(self.pool, numbers, self.matrices, box_of(self.corners), sheer)

    @cached_property
    def bounds(self) -> Floats:
        """A box around all that is drawn; the unit box when that is nothing."""
        return union(box_of(self.corners)) if self.parts else np.array([[-0.5] * 3, [0.5] * 3])

    @cached_property
    def ground(self) -> float:
        """The height of the lowest point."""
        up, lowest = self.scene.up, np.inf
        bounds = self.corners[:, :, up].min(axis=1)
        for index in np.argsort(bounds)[:200].tolist():
            if bounds[index] < lowest:
                box = self.forms[index].boxes(self.matrices[index][None])[0]
                lowest = min(lowest, float(box[0, up]))
        return lowest if self.parts else 0.0

    @cached_property
    def notes(self) -> list[str]:
        """Sentences on all that is left out, or drawn otherwise than it was authored."""
        groups: dict[str, dict[str, None]] = {}
        for part in self.undrawn:
            assert isinstance(part.shape, Unmeasurable)
            groups.setdefault(f"Not drawn: \0 {part.shape.reason}.", {})[part.path] = None
        for part, outfit in zip(self.parts, self.wardrobe.outfits, strict=True):
            first: dict[str, Fallback] = {}
            for each in outfit.fallbacks:
                first.setdefault(each.what, each)
            for each in first.values():
                groups.setdefault(f"Drawn {each.instead}: \0 has {each.what}.", {})[part.path] = (
                    None
                )
        notes = [text.replace("\0", _one_of(list(paths))) for text, paths in groups.items()]
        if relief := self.wardrobe.with_relief:
            notes.append(f"Drawn without its normal map or displacement: {_one_of(relief)}.")
        if any(part.shape.subdivided for part in self.parts):
            notes.append("Subdivision surfaces are drawn as their control mesh.")
        return notes

    def mask(self, parts: Iterable[Part]) -> Flags:
        """For each part that is drawn, whether it is one of these."""
        mask = np.zeros(len(self.parts), dtype=bool)
        mask[[self.numbers[part] for part in parts if part in self.numbers]] = True
        return mask

    def outfit(self, part: Part) -> Bindings:
        return self.wardrobe.outfits[self.numbers[part]]

    @property
    def looks(self) -> Looks:
        values, outfits, coats, inputs, levels, texels = self.wardrobe.tables
        return self.pool.references, values, outfits, coats, inputs, levels, texels

    @cached_property
    def numbers(self) -> dict[Part, int]:
        """Each part's id."""
        return {part: number for number, part in enumerate(self.parts)}


def _one_of(paths: Sequence[str]) -> str:
    more = f" (like {wording.counted(len(paths) - 1, 'other')})" if paths[1:] else ""
    return paths[0] + more
