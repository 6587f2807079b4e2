"""The three passes over one tile of a picture (first, blur, final), and rays for measuring.

Each pixel sends one ray, and from where it lands a few to the sun and the sky. Every 4 × 4 block
covers those directions evenly, so a blur along the surface leaves no noise. Pixels on an edge
then send more rays, which reuse the shadow and occlusion of the most similar neighbour.
"""

import math
from typing import TypeAlias

import numpy as np

from sceneproof.geometry.kernels.jit import IndexColumn, Table, compiled, inner
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, cross, dot, row, unit
from sceneproof.render.kernels.jit import ByteImage, DoubleImage, IndexImage, SingleImage
from sceneproof.render.kernels.shading import (
    LIMITS,
    OCCLUSION,
    SUN,
    UP,
    pixel_steps,
    radiance,
    ray_at,
)
from sceneproof.render.kernels.surfaces import ShadingTables, transmit
from sceneproof.render.kernels.tracing import OPAQUE, TRANSLUCENT, Trees, trace

Buffers: TypeAlias = tuple[IndexImage, DoubleImage, SingleImage, SingleImage]
"""For each pixel: the three integers and the two depths of a `Surfaces`, a `Light`, and a guide.

The guide is the normal, the depth's slopes across and down, and a tolerance for the depth.
"""

MARGIN = 4
"""Pixels around a tile that are traced only so that the blur has neighbours."""
_GOLDEN = (math.sqrt(5) - 1) / 2
_ORDER = np.array([0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5])
_BLUR = np.array([1.0, 4, 7, 8, 7, 4, 1])
"""Taps four apart add up to the same, so that no direction counts more than another."""
_SUN_RADIUS = 0.05
_ENCODED = np.linspace(0, 1, 4096)
_ENCODED = np.where(_ENCODED <= 0.0031308, _ENCODED * 12.92, 1.055 * _ENCODED ** (1 / 2.4) - 0.055)
_ENCODED = np.round(_ENCODED * 255).astype(np.uint8)
_TURNS = np.arange(256) * _GOLDEN * math.tau
_COSINES, _SINES = np.cos(_TURNS), np.sin(_TURNS)


@inner
def _around(axis: Vector, sine: float, turn: int) -> Vector:
    """The direction at that angle from `axis`, rotated about it by `turn` golden angles."""
    side = unit(cross(axis, (0.3, 0.5, 0.81) if abs(axis[2]) < 0.6 else (0.9, 0.43, 0.0)))
    tilted = along(along(ZERO, axis, math.sqrt(1 - sine * sine)), side, sine * _COSINES[turn])
    return along(tilted, cross(axis, side), sine * _SINES[turn])


@compiled
def first_pass(
    trees: Trees,
    tables: ShadingTables,
    setup: Table,
    buffers: Buffers,
    shade: SingleImage,
    translucent: bool,
    corner: tuple[int, int],
) -> None:
    """Fill the buffers and `shade`: how much of the sun and of the sky reaches each pixel.

    `corner` is where the tile lies in the picture, at a multiple of 4.
    """
    ids, depths, lights, guides = buffers
    up, ground = row(setup, UP), setup[LIMITS, 2]
    reach, rays = setup[OCCLUSION, 0], int(setup[OCCLUSION, 1])
    for y in range(ids.shape[0]):
        for x in range(ids.shape[1]):
            column, line = corner[0] + x + 0.5, corner[1] + y + 0.5
            light, seen, flat, smooth = radiance(trees, tables, setup, column, line)
            ids[y, x, 0], ids[y, x, 1], ids[y, x, 2], depths[y, x, 0], depths[y, x, 1] = seen
            for band in range(3):
                lights[y, x, band], lights[y, x, 3 + band] = light[0][band], light[1][band]
                lights[y, x, 6 + band], guides[y, x, band] = light[2][band], smooth[band]
            shade[y, x, 0] = shade[y, x, 1] = 1
            guides[y, x, 3] = guides[y, x, 4] = guides[y, x, 5] = 0
            if seen[4] == math.inf:
                continue
            origin, direction = ray_at(setup, column, line)
            across, down = pixel_steps(setup, seen[4])
            pixel, slant = math.sqrt(dot(down, down)), 1 / dot(flat, direction)
            guides[y, x, 3], guides[y, x, 4] = -dot(flat, across) * slant, -dot(flat, down) * slant
            guides[y, x, 5] = 0.6 * pixel * abs(slant)
            if not rays:
                continue
            # Facets that are shaded as a curve would cast their own corners' shadows.
            lift = 0.02 + min(2.0, 12 * math.sqrt(max(0.0, 1 - dot(flat, smooth) ** 2)))
            start = along(along(origin, direction, seen[4]), flat, lift * pixel)
            turn, sky = _ORDER[(y & 3) * 4 + (x & 3)], 0.0
            for ray in range(rays + 1):
                if ray == rays:
                    sine = _SUN_RADIUS * math.sqrt((turn + 0.5) / 16)
                    heading = _around(row(setup, SUN), sine, turn)
                    length = math.inf if dot(heading, smooth) > 0 else 0.0
                else:
                    number = ray * 16 + turn
                    heading = _around(smooth, math.sqrt((number + 0.5) / (16 * rays)), number)
                    heading = along(heading, flat, max(0.0, -2 * dot(heading, flat)))
                    # Rays of many lengths let occlusion fade with distance.
                    length = reach * pixel * (0.1 + 0.9 * (number * 0.7548777 % 1) ** 2)
                free = 0.0
                if length > 0 and not dot(along(start, heading, min(length, 1e30)), up) < ground:
                    span = (0.0, -math.inf, length)
                    free = 1.0 if trace(trees, start, heading, span, OPAQUE, True)[0] < 0 else 0.0
                if free and translucent:
                    path = start, heading
                    free = transmit(trees, tables, path, (0.0, length), TRANSLUCENT, 0.05)[2]
                if ray < rays:
                    sky += free / rays
                elif length:
                    shade[y, x, 0] = free
            shade[y, x, 1] = sky


@inner
def _is_same_surface(
    depths: DoubleImage, guides: SingleImage, x: int, y: int, dx: int, dy: int
) -> bool:
    """Whether the pixels (x, y) and (x + dx, y + dy) show one smooth surface."""
    here, there = depths[y, x, 1], depths[y + dy, x + dx, 1]
    if here == math.inf or there == math.inf:
        return bool(here == there)
    off = abs(here + guides[y, x, 3] * dx + guides[y, x, 4] * dy - there)
    alike = 0.0
    for axis in range(3):
        alike += guides[y, x, axis] * guides[y + dy, x + dx, axis]
    return bool(alike > 0.88 and off <= guides[y, x, 5] * (abs(dx) + abs(dy)))


@compiled
def blur(buffers: Buffers, source: SingleImage, target: SingleImage, step: tuple[int, int]) -> None:
    _, depths, _, guides = buffers
    height, width, _ = source.shape
    for y in range(height):
        for x in range(width):
            sun = sky = total = 0.0
            for tap in range(len(_BLUR)):
                dx, dy = (tap - 3) * step[0], (tap - 3) * step[1]
                inside = 0 <= x + dx < width and 0 <= y + dy < height
                if tap == 3 or (inside and _is_same_surface(depths, guides, x, y, dx, dy)):
                    sun += _BLUR[tap] * source[y + dy, x + dx, 0]
                    sky += _BLUR[tap] * source[y + dy, x + dx, 1]
                    total += _BLUR[tap]
            target[y, x, 0], target[y, x, 1] = sun / total, sky / total


@inner
def _tone_mapped(color: Vector) -> Vector:
    """Bright colours ease into white and keep their hue. Those under 0.8 are left alone."""
    peak = max(color[0], color[1], color[2])
    if not peak > 0.8:
        return color
    eased = 1 - 0.04 / (peak - 0.6)
    white = eased * (1 - 1 / (0.3 * (peak - eased) + 1))
    return along((white, white, white), color, (eased - white) / peak)


@compiled
def final_pass(
    trees: Trees,
    tables: ShadingTables,
    setup: Table,
    buffers: Buffers,
    shade: SingleImage,
    sampling: tuple[int, bool],
    corner: tuple[int, int],
    picture: ByteImage,
) -> None:
    """Combine light and shade, anti-alias the edges, and write sRGB into `picture`.

    `sampling` is the number of rays for a pixel on an edge, and whether all pixels count as such.
    """
    ids, depths, lights, guides = buffers
    height, width, _ = shade.shape
    for y in range(MARGIN, height - MARGIN):
        for x in range(MARGIN, width - MARGIN):
            on_edge = sampling[1]
            for side in range(4 if sampling[0] else 0):
                dx, dy = (side & 1) * (side - 2), (1 - (side & 1)) * (side - 1)
                if not on_edge:
                    on_edge = ids[y, x, 2] != ids[y + dy, x + dx, 2]
                    on_edge = on_edge or not _is_same_surface(depths, guides, x, y, dx, dy)
            at, sun, sky = lights[y, x], shade[y, x, 0], shade[y, x, 1]
            color = along((at[0], at[1], at[2]), (at[3], at[4], at[5]), sun)
            color = _tone_mapped(along(color, (at[6], at[7], at[8]), sky))
            count = sampling[0] if on_edge else 0
            for sample in range(count):
                across = corner[0] + x + (sample + 0.5) / count
                down = corner[1] + y + (sample * _GOLDEN + 0.2) % 1
                light, seen, _, normal = radiance(trees, tables, setup, across, down)
                best = -math.inf
                for line in range(y - 1, y + 2):
                    for column in range(x - 1, x + 2):
                        guide = guides[line, column]
                        match = dot(normal, (guide[0], guide[1], guide[2]))
                        match += 2 * (ids[line, column, 1] == seen[1])
                        match -= 0.02 * (abs(line - y) + abs(column - x))
                        if match > best:
                            best, sun, sky = match, shade[line, column, 0], shade[line, column, 1]
                sampled = along(along(light[0], light[1], sun), light[2], sky)
                color = along(color, _tone_mapped(sampled), 1.0)
            for band in range(3):
                value = color[band] / (count + 1)
                level = int(min(value, 1.0) * 4095 + 0.5) if value > 0 else 0
                picture[corner[1] + y, corner[0] + x, band] = _ENCODED[level]


@compiled
def cast(
    trees: Trees,
    tables: ShadingTables,
    rays: Table,
    least: float,
    parts: IndexColumn,
    found: Table,
    rows: tuple[int, int],
) -> None:
    """A ray is origin, direction, near and far. `found` gets the distance and the light left."""
    for at in range(rows[0], rows[1]):
        ray = row(rays, at), (rays[at, 3], rays[at, 4], rays[at, 5])
        reach = rays[at, 6], rays[at, 7]
        met = transmit(trees, tables, ray, reach, OPAQUE | TRANSLUCENT, least)
        parts[at], found[at, 0], found[at, 1] = met
