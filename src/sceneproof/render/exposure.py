"""Tracing a picture, tile by tile."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from sceneproof.basics.machine import cores
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.render.camera import Camera
from sceneproof.render.kernels import passes, shading, tracing
from sceneproof.render.kernels.jit import Array, on_all_cores
from sceneproof.render.tracer import Tracer

Quality = Literal["draft", "normal", "fine"]
_QUALITIES = {"draft": (0, 0, False), "normal": (3, 6, False), "fine": (8, 12, True)}
"""Rays to the sky, rays for a pixel on an edge, and whether every pixel counts as one."""
BACKDROP = (0.74, 0.77, 0.81)
_OCCLUSION_REACH = 0.2
"""As a share of the picture's shorter side."""


@dataclass(frozen=True)
class Lighting:
    up: int = 2
    ground: float | None = None
    """The height of a plane that only takes shadows."""
    backdrop: tuple[float, float, float] = BACKDROP
    shadows: bool = True


class Exposure(NamedTuple):
    """The buffers that a `Frame` describes."""

    color: Array
    ids: Ints
    depth: Floats
    solid_ids: Ints


def expose(
    tracer: Tracer, camera: Camera, roles: Array, studio: Lighting, quality: Quality = "normal"
) -> Exposure:
    sky_rays, edge_rays, everywhere = _QUALITIES[quality]
    sky_rays *= studio.shadows
    translucent = bool((roles == tracing.TRANSLUCENT).any())
    rig = _rig(camera, studio)
    rig[shading.BACKDROP] = studio.backdrop
    rig[shading.OCCLUSION] = _OCCLUSION_REACH * min(camera.size), sky_rays, 0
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
        inputs = tracer.trees(roles), tracer.shading_tables, rig, buffers, shade
        passes.first_pass(*inputs, translucent, corner)
        if sky_rays:
            passes.blur(buffers, shade, blurred, (1, 0))
            passes.blur(buffers, blurred, shade, (0, 1))
        passes.final_pass(*inputs, (edge_rays, everywhere), corner, color)
        inside = np.s_[margin:-margin, margin:-margin]
        nearest[own], solid[own] = ids[inside][..., 0], ids[inside][..., 1]
        depth[own] = depths[inside][..., 0]

    on_all_cores(draw, product(range(0, width, side), range(0, height, side)))
    return Exposure(color, nearest, depth, solid)


def _rig(camera: Camera, studio: Lighting) -> Floats:
    rig = np.zeros((shading.SETUP_ROWS, 3))
    rays = camera.rays([(0, 0), (camera.size[0], 0), (0, camera.size[1])])
    for first, (corner, across, down) in zip(
        (shading.ORIGIN, shading.DIRECTION), rays, strict=True
    ):
        steps = (across - corner) / camera.size[0], (down - corner) / camera.size[1]
        rig[first : first + 3] = corner, *steps
    right, _, forward = camera.axes
    up = np.eye(3)[studio.up]
    from_below = forward @ up > 0.5
    # The sun stands over the viewer's left shoulder, so that whatever is looked at is lit.
    above = -up if from_below else up
    sun = 0.95 * above - 0.32 * right + 0.55 * np.cross(right, above) - 0.1 * forward
    rig[shading.SUN], rig[shading.UP] = sun / np.linalg.norm(sun), above
    level = studio.ground
    grounded = level is not None and not from_below and camera.position @ up > level
    rig[shading.LIMITS] = camera.near, camera.far, level if grounded else np.nan
    return rig
