"""Rendering a scene through a camera."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from PIL import Image

from sceneproof.basics.system import cores
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.render.camera import Camera
from sceneproof.render.kernels import passes, shading, tracing
from sceneproof.render.kernels.jit import Array, on_all_cores
from sceneproof.render.renderer import RenderScene
from sceneproof.scene.layout import Part

Quality = Literal["draft", "normal", "fine"]
_RAYS = {"draft": (0, 0, False), "normal": (3, 6, False), "fine": (8, 12, True)}
"""Rays to the sky, rays for a pixel on an edge, and whether every pixel counts as on an edge."""
_OCCLUSION_REACH = 0.2
"""As a share of the picture's shorter side."""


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
