"""Rendering a snapshot through a camera."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from PIL import Image

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.render.camera import Camera
from sceneproof.render.kernels import passes, shading, tracing
from sceneproof.render.kernels.jit import Array, cores, on_all_cores
from sceneproof.render.snapshot import Snapshot
from sceneproof.scene.layout import Part

Quality = Literal["draft", "normal", "fine"]
_QUALITIES = {"draft": (0, 0, False), "normal": (3, 6, False), "fine": (8, 12, True)}
"""Rays to the sky, rays for a pixel on an edge, and whether every pixel counts as one."""
BACKDROP = (0.74, 0.77, 0.81)
_OCCLUSION_REACH = 0.2
"""As a share of the picture's shorter side."""


@dataclass(frozen=True, eq=False)
class Frame:
    snapshot: Snapshot
    camera: Camera
    color: Array
    """(rows, columns, 3) bytes of sRGB."""
    ids: Ints
    """The nearest part at each pixel's centre, as an index into the snapshot's; -1 for none."""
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
    snapshot: Snapshot,
    camera: Camera,
    *,
    ghost: Iterable[Part] = (),
    hide: Iterable[Part] = (),
    quality: Quality = "normal",
    ground: bool | float = True,
    backdrop: tuple[float, float, float] = BACKDROP,
) -> Frame:
    """Ghosts are a faint veil, and in no buffer but the colour.

    The ground only takes shadows. It lies at the lowest point, unless its height is given.
    """
    sky_rays, edge_rays, everywhere = _QUALITIES[quality]
    roles = snapshot.roles.copy()
    roles[snapshot.mask(ghost)] = tracing.GHOST
    roles[snapshot.mask(hide)] = 0
    sheer = bool((roles == tracing.SHEER).any())
    rig = _rig(snapshot, camera, ground)
    rig[shading.BACKDROP] = backdrop
    rig[shading.STAGING] = _OCCLUSION_REACH * min(camera.size), sky_rays, 0
    width, height = camera.size
    color, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width))
    nearest, solid = np.empty((2, height, width), np.int32)
    side, margin = 160 if cores() <= 4 else 80, passes.MARGIN

    def draw(place: tuple[int, int]) -> None:
        left, top = place
        own = np.s_[top : top + side, left : left + side]
        shape = tuple(length + 2 * margin for length in depth[own].shape)
        ids, depths = np.empty((*shape, 3), np.int32), np.empty((*shape, 2))
        lights, guides, shade, blurred = (np.empty((*shape, n), np.float32) for n in (9, 6, 2, 2))
        buffers, corner = (ids, depths, lights, guides), (left - margin, top - margin)
        inputs = snapshot.trees(roles), snapshot.looks, rig, buffers, shade
        passes.survey(*inputs, sheer, corner)
        if sky_rays:
            passes.blur(buffers, shade, blurred, (1, 0))
            passes.blur(buffers, blurred, shade, (0, 1))
        passes.develop(*inputs, (edge_rays, everywhere), corner, color)
        inside = np.s_[margin:-margin, margin:-margin]
        nearest[own], solid[own] = ids[inside][..., 0], ids[inside][..., 1]
        depth[own] = depths[inside][..., 0]

    on_all_cores(draw, product(range(0, width, side), range(0, height, side)))
    return Frame(snapshot, camera, color, nearest, depth, solid)


def _rig(snapshot: Snapshot, camera: Camera, ground: bool | float) -> Floats:
    rig = np.zeros((shading.RIG_ROWS, 3))
    rays = camera.rays([(0, 0), (camera.size[0], 0), (0, camera.size[1])])
    for first, (corner, across, down) in zip(
        (shading.ORIGIN, shading.DIRECTION), rays, strict=True
    ):
        steps = (across - corner) / camera.size[0], (down - corner) / camera.size[1]
        rig[first : first + 3] = corner, *steps
    right, _, forward = camera.axes
    up = np.eye(3)[snapshot.scene.up]
    from_below = forward @ up > 0.5
    # The sun stands over the viewer's left shoulder, so that whatever is looked at is lit.
    above = -up if from_below else up
    sun = 0.95 * above - 0.32 * right + 0.55 * np.cross(right, above) - 0.1 * forward
    rig[shading.SUN], rig[shading.UP] = sun / np.linalg.norm(sun), above
    level = snapshot.ground if isinstance(ground, bool) else ground
    grounded = ground is not False and not from_below and camera.position @ up > level
    rig[shading.LIMITS] = camera.near, camera.far, level if grounded else np.nan
    return rig
