"""A scene at one moment, prepared for tracing, and the frames that cameras take of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from PIL import Image

from sceneproof.basics import wording
from sceneproof.basics.system import cores
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_of, corners, transform, union
from sceneproof.render.camera import Camera
from sceneproof.render.kernels import passes, shading, tracing
from sceneproof.render.kernels.building import STACK, build_tree
from sceneproof.render.kernels.jit import Array, on_all_cores
from sceneproof.render.kernels.surfaces import ShadingTables
from sceneproof.render.material_table import Bindings, MaterialTable
from sceneproof.render.meshes import MeshPool
from sceneproof.render.textures import Textures
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_under, form_of, matrices_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Surface, Unmeasurable, own_boxes

_RAYS_AT_ONCE = 8192
LARGEST_FLOAT32 = 1e30
"""Coordinates are clipped to this, which leaves room for arithmetic in single precision."""
_BIAS_SHARE = 1e-6
"""A part's depth bias, as a share of its size."""
_LEAST_THICKNESS_SHARE = 1e-8
_MOST_TESTED_FOR_GROUND = 200
Quality = Literal["draft", "normal", "fine"]
_RAYS = {"draft": (0, 0, False), "normal": (3, 6, False), "fine": (8, 12, True)}
"""Rays to the sky, rays for a pixel on an edge, and whether every pixel counts as on an edge."""
_OCCLUSION_REACH = 0.2
"""As a share of the picture's shorter side."""


@dataclass(frozen=True)
class Hits:
    """Where rays were stopped."""

    parts: Ints
    """Indices into the scene's parts; -1 where nothing stopped it."""
    distances: Floats
    light: Floats
    """The share that got through all that it met."""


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


class RenderScene:
    """A scene at one moment, ready for rays. Get one from a `Renderer`. World frame, metres."""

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
        self.pool: MeshPool = pool
        self.materials: MaterialTable = table
        self.shading_tables: ShadingTables = pool.references, *table.tables
        translucent = [each.translucent for each in table.bindings]
        self.roles = np.where(translucent, tracing.TRANSLUCENT, tracing.OPAQUE).astype(np.uint8)
        self._nodes, self.placements = self._place()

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
            instead: dict[str, str] = {}
            for each in bindings.fallbacks:
                instead.setdefault(each.what, each.instead)
            for what, how in instead.items():
                paths.setdefault((f"Drawn {how}", f"has {what}"), []).append(part.path)
        notes = [f"{how}: {_one_of(which)} {why}." for (how, why), which in paths.items()]
        if relief := sorted(self.materials.with_relief):
            notes.append(f"Drawn without its normal map or displacement: {_one_of(relief)}.")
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
            passes.cast(self.trees(roles), self.shading_tables, rays, least, parts, found, rows)

        on_all_cores(work, range(0, len(rays), _RAYS_AT_ONCE))
        return Hits(parts, found[:, 0], found[:, 1])

    def trees(self, roles: Array) -> tracing.Trees:
        """The kernels' view of the BVH. It holds a stack, so each thread needs its own."""
        stack = np.empty(STACK)
        return self._nodes, self.pool.nodes, self.pool.triangles, self.placements, roles, stack

    def _place(self) -> tuple[tracing.Nodes, Array]:
        """The top level of the BVH, and each part's placement."""
        numbers, matrices = [self.pool.numbers[form] for form in self.forms], self.matrices
        bounds = box_of(self.corners).clip(-LARGEST_FLOAT32, LARGEST_FLOAT32)
        boxes, children, order = build_tree(bounds.reshape(-1, 6), 1)
        if numbers:
            leaves = children < 0
            children[leaves] = ~(order[~children[leaves] >> 2] * 4)
        placements = np.empty((len(numbers), 15))
        inverses = _inverses(matrices[:, :3, :3])
        placements[:, :9] = inverses.reshape(-1, 9)
        placements[:, 9:12] = -(matrices[:, 3:, :3] @ inverses)[:, 0]
        placements[:, tracing.FIRST_NODE] = self.pool.first_nodes[numbers]
        placements[:, tracing.FIRST_TRIANGLE] = self.pool.first_triangles[numbers]
        # Of two faces in one plane the decal must win: the smaller, or the one with cut-outs.
        sizes = np.linalg.norm(bounds[:, 1] - bounds[:, 0], axis=1)
        sizes *= np.where(self.roles == tracing.TRANSLUCENT, 0.5, 1)
        sizes *= np.linspace(1, 1.01, len(sizes))  # Breaks ties.
        placements[:, tracing.BIAS] = _BIAS_SHARE * sizes / (1 + sizes / 10)
        return (boxes, children), placements


def _inverses(linear: Floats) -> Floats:
    """A part that is scaled flat is still a sheet, so it is given the least thickness."""
    left, gains, right = np.linalg.svd(linear)
    gains = np.maximum(gains, gains[:, :1] * _LEAST_THICKNESS_SHARE).clip(min=1 / LARGEST_FLOAT32)
    inverses: Floats = (right.swapaxes(1, 2) / gains[:, None]) @ left.swapaxes(1, 2)
    return inverses


def _one_of(paths: Sequence[str]) -> str:
    others = len(set(paths)) - 1
    return paths[0] + (f" (like {wording.counted(others, 'other')})" if others else "")


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture, with the buffers that say what each pixel shows."""

    snapshot: RenderScene
    camera: Camera
    color: Array
    """(rows, columns, 3) bytes of sRGB."""
    ids: Ints
    """The nearest part at each pixel's centre, as an index into `snapshot.parts`; -1 for none."""
    depth: Floats
    """That part's distance along the direction of view; infinite for none."""
    solid_ids: Ints
    """The same as `ids`, but seeing through what lets more than half of the light pass."""

    @property
    def image(self) -> Image.Image:
        return Image.fromarray(self.color)

    def pixels_of(self, parts: Iterable[Part]) -> Flags:
        """Where these parts are seen, directly or through glass."""
        mask = np.append(self.snapshot.mask(parts), False)
        seen: Flags = mask[self.ids] | mask[self.solid_ids]
        return seen


def render(
    snapshot: RenderScene,
    camera: Camera,
    *,
    ghost: Iterable[Part] = (),
    hide: Iterable[Part] = (),
    quality: Quality = "normal",
    ground: bool | float = True,
    backdrop: tuple[float, float, float] = (0.74, 0.77, 0.81),
    shadows: bool = True,
) -> Frame:
    """Ghosts are drawn faintly, and are in no buffer but the colour.

    The ground is a plane that only takes shadows: at the lowest point, or at the height given.
    """
    roles = snapshot.roles.copy()
    roles[snapshot.mask(ghost)] = tracing.GHOST
    roles[snapshot.mask(hide)] = 0
    sky_rays, edge_rays, everywhere = _RAYS[quality]
    level = None if ground is False else snapshot.ground if ground is True else ground
    setup = _setup(camera, snapshot.up, level)
    setup[shading.BACKDROP] = backdrop
    setup[shading.OCCLUSION] = _OCCLUSION_REACH * min(camera.size), sky_rays * shadows, 0
    translucent = bool((roles == tracing.TRANSLUCENT).any())
    width, height = camera.size
    color, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width))
    nearest, solid = np.empty((2, height, width), np.int32)
    side, margin = 160 if cores() <= 4 else 80, passes.MARGIN

    def draw_tile(place: tuple[int, int]) -> None:
        left, top = place
        tile = np.s_[top : top + side, left : left + side]
        shape = tuple(length + 2 * margin for length in depth[tile].shape)
        ids, depths = np.empty((*shape, 3), np.int32), np.empty((*shape, 2))
        lights, guides, shade, blurred = (np.empty((*shape, n), np.float32) for n in (9, 6, 2, 2))
        buffers, corner = (ids, depths, lights, guides), (left - margin, top - margin)
        inputs = snapshot.trees(roles), snapshot.shading_tables, setup, buffers, shade
        passes.first_pass(*inputs, translucent, corner)
        if sky_rays and shadows:
            passes.blur(buffers, shade, blurred, (1, 0))
            passes.blur(buffers, blurred, shade, (0, 1))
        passes.final_pass(*inputs, (edge_rays, everywhere), corner, color)
        inside = np.s_[margin:-margin, margin:-margin]
        nearest[tile], solid[tile] = ids[inside][..., 0], ids[inside][..., 1]
        depth[tile] = depths[inside][..., 0]

    on_all_cores(draw_tile, product(range(0, width, side), range(0, height, side)))
    return Frame(snapshot, camera, color, nearest, depth, solid)


def _setup(camera: Camera, up_axis: int, ground: float | None) -> Floats:
    """The camera, the sun and the ground, as the kernels read them."""
    setup = np.zeros((shading.SETUP_ROWS, 3))
    origins, directions = camera.rays([(0, 0), (camera.size[0], 0), (0, camera.size[1])])
    for row, (corner, across, down) in ((shading.ORIGIN, origins), (shading.DIRECTION, directions)):
        steps = (across - corner) / camera.size[0], (down - corner) / camera.size[1]
        setup[row : row + 3] = corner, *steps
    right, _, forward = camera.axes
    up = np.eye(3)[up_axis]
    from_below = forward @ up > 0.5
    # The sun stands over the viewer's left shoulder, so that whatever is looked at is lit.
    above = -up if from_below else up
    sun = 0.95 * above - 0.32 * right + 0.55 * np.cross(right, above) - 0.1 * forward
    setup[shading.SUN], setup[shading.UP] = sun / np.linalg.norm(sun), above
    grounded = ground is not None and not from_below and camera.position @ up > ground
    setup[shading.LIMITS] = camera.near, camera.far, ground if grounded else np.nan
    return setup
