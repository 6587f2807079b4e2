"""A scene at one moment, ready for any number of cameras."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_of, corners, transform, union
from sceneproof.render.kernels import passes, tracing
from sceneproof.render.kernels.building import STACK, build_tree
from sceneproof.render.kernels.jit import Array, on_all_cores
from sceneproof.render.kernels.surfaces import Looks
from sceneproof.render.meshes import Pool
from sceneproof.render.textures import Textures
from sceneproof.render.wardrobe import Fallback, Outfit, Wardrobe
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of, matrices_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Surface, Unmeasurable

_RAYS_AT_ONCE = 8192
_FARTHEST = 1e30


class Renderer:
    """Keeps a scene's trees and textures from one moment to the next."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.textures = Textures(scene.bundle.root)
        self._last: Snapshot | None = None

    def at(self, time: float = 0.0, also: Iterable[Part] = ()) -> Snapshot:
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
                self._last = last = Snapshot(self, time, shown, last)
        return last


@dataclass(frozen=True)
class Hits:
    """Where rays were stopped."""

    parts: Ints
    """Indices into the snapshot's parts; -1 where nothing stopped it."""
    distances: Floats
    light: Floats
    """The share that got through all that it met."""


class Snapshot:
    """Get one from `Renderer.at`. World frame, metres."""

    def __init__(
        self, renderer: Renderer, time: float, shown: list[Part], earlier: Snapshot | None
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
        self.pool: Pool
        self.wardrobe: Wardrobe
        same = earlier is not None and (earlier.parts, earlier.forms) == (self.parts, self.forms)
        if earlier and same:
            self.pool = earlier.pool
        else:
            self.pool = Pool(dict.fromkeys(self.forms), earlier.pool if earlier else None)
        if earlier and same and not earlier.wardrobe.varies:
            self.wardrobe = earlier.wardrobe
        else:
            self.wardrobe = Wardrobe(self.scene, time, self.parts, self.forms, self.textures)
        sheer = [any(coat.sheer for coat in each.coats) for each in self.wardrobe.outfits]
        self.roles: Array = np.where(sheer, tracing.SHEER, tracing.OPAQUE).astype(np.uint8)
        self._nodes, self.placements = self._place()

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

    def outfit(self, part: Part) -> Outfit:
        return self.wardrobe.outfits[self.numbers[part]]

    def cast(
        self,
        origins: Floats,
        directions: Floats,
        near: Floats | float = 0.0,
        far: Floats | float = np.inf,
        among: Flags | None = None,
        least: float = 0.5,
    ) -> Hits:
        """Follow each ray until no more than `least` of its light gets through."""
        rays = np.empty((len(origins), 8))
        rays[:, :3], rays[:, 3:6], rays[:, 6], rays[:, 7] = origins, directions, near, far
        rays[~np.isfinite(rays[:, :6]).all(axis=1)] = (0, 0, 0, 0, 0, 1, 1, 0)
        roles = self.roles if among is None else self.roles * among
        parts, found = np.empty(len(rays), np.int32), np.empty((len(rays), 2))

        def work(first: int) -> None:
            rows = first, min(first + _RAYS_AT_ONCE, len(rays))
            passes.cast(self.trees(roles), self.looks, rays, least, parts, found, rows)

        on_all_cores(work, range(0, len(rays), _RAYS_AT_ONCE))
        return Hits(parts, found[:, 0], found[:, 1])

    def trees(self, roles: Array) -> tracing.Trees:
        """For one thread."""
        stack = np.empty(STACK)
        return self._nodes, self.pool.nodes, self.pool.triangles, self.placements, roles, stack

    @property
    def looks(self) -> Looks:
        values, outfits, coats, inputs, levels, texels = self.wardrobe.tables
        return self.pool.references, values, outfits, coats, inputs, levels, texels

    @cached_property
    def numbers(self) -> dict[Part, int]:
        """Each part's id."""
        return {part: number for number, part in enumerate(self.parts)}

    def _place(self) -> tuple[tracing.Nodes, Array]:
        bounds = box_of(self.corners).clip(-_FARTHEST, _FARTHEST)
        boxes, children, order = build_tree(bounds.reshape(-1, 6), 1)
        if self.parts:
            leaves = children < 0
            children[leaves] = ~(order[~children[leaves] >> 2] * 4)
        numbers = [self.pool.numbers[form] for form in self.forms]
        placements = np.empty((len(self.parts), 15))
        inverses = _inverses(self.matrices[:, :3, :3])
        placements[:, :9] = inverses.reshape(-1, 9)
        placements[:, 9:12] = -(self.matrices[:, 3:, :3] @ inverses)[:, 0]
        placements[:, tracing.FIRST_NODE] = self.pool.first_nodes[numbers]
        placements[:, tracing.FIRST_TRIANGLE] = self.pool.first_triangles[numbers]
        # Of two faces in one plane, the decal is the smaller, or the one with cut-outs.
        sizes = np.linalg.norm(bounds[:, 1] - bounds[:, 0], axis=1)
        sizes *= np.where(self.roles == tracing.SHEER, 0.5, 1) * np.linspace(1, 1.01, len(sizes))
        placements[:, tracing.BIAS] = 1e-6 * sizes / (1 + sizes / 10)
        return (boxes, children), placements


def _inverses(linear: Floats) -> Floats:
    """A part that is scaled flat is still a sheet, so it is given the least thickness."""
    left, gains, right = np.linalg.svd(linear)
    gains = np.maximum(gains, np.maximum(gains[:, :1] * 1e-8, 1e-30))
    inverses: Floats = (right.swapaxes(1, 2) / gains[:, None]) @ left.swapaxes(1, 2)
    return inverses


def _one_of(paths: Sequence[str]) -> str:
    more = f" (like {wording.counted(len(paths) - 1, 'other')})" if paths[1:] else ""
    return paths[0] + more
