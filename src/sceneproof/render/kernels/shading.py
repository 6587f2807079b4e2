"""The light that comes back along one ray, under a fixed sun, sky and fill light."""

import math
from typing import TypeAlias

from sceneproof.geometry.kernels.jit import Table, inner
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, cross, dot, minus, row, unit
from sceneproof.render.kernels.surfaces import (
    COLOR,
    EMISSION,
    METAL,
    MOST_LAYERS,
    OPACITY,
    ROUGHNESS,
    ShadingTables,
    beyond,
    channel,
    material_of,
    primvar,
)
from sceneproof.render.kernels.tracing import (
    BIAS,
    GHOST,
    OPAQUE,
    TRANSLUCENT,
    Trees,
    to_local,
    trace,
    triangle_edges,
)

ORIGIN, DIRECTION, SUN, UP, BACKDROP, LIMITS, OCCLUSION, SETUP_ROWS = 0, 3, 6, 7, 8, 9, 10, 11
"""Rows of a setup table.

- The origin and the direction are at pixel (0, 0). Each is followed by its steps across and down.
- The limits are near, far and the ground's height (NaN for no ground).
- The occlusion row holds the reach of ambient occlusion in pixels, and its rays for each pixel.
"""

Light: TypeAlias = tuple[Vector, Vector, Vector]
"""The light that no shadow affects, the sun's light, and the sky's."""
Surfaces: TypeAlias = tuple[int, int, int, float, float]
"""The first part, the first that is mostly opaque, a hash of all layers, and those two depths."""

_SUN, _SKY, _FILL = 0.64, 0.38, 0.24
_GHOST_COLOR = (0.25, 0.36, 0.55)


@inner
def ray_at(setup: Table, x: float, y: float) -> tuple[Vector, Vector]:
    origin = along(along(row(setup, ORIGIN), row(setup, ORIGIN + 1), x), row(setup, ORIGIN + 2), y)
    heading = along(row(setup, DIRECTION), row(setup, DIRECTION + 1), x)
    return origin, along(heading, row(setup, DIRECTION + 2), y)


@inner
def pixel_steps(setup: Table, depth: float) -> tuple[Vector, Vector]:
    """From one pixel's ray to the next across and the next down, at that depth."""
    across = along(row(setup, ORIGIN + 1), row(setup, DIRECTION + 1), depth)
    return across, along(row(setup, ORIGIN + 2), row(setup, DIRECTION + 2), depth)


@inner
def _world_normal(placements: Table, part: int, normal: Vector, side: Vector) -> Vector:
    """A normal of the part's mesh as a unit vector of the world, turned to `side`."""
    m, (x, y, z) = placements, normal
    world = (
        x * m[part, 0] + y * m[part, 1] + z * m[part, 2],
        x * m[part, 3] + y * m[part, 4] + z * m[part, 5],
        x * m[part, 6] + y * m[part, 7] + z * m[part, 8],
    )
    length = math.sqrt(dot(world, world))
    if not 0 < length < math.inf:
        return side
    return along(ZERO, world, math.copysign(1 / length, dot(world, side)))


@inner
def _shade(
    setup: Table, normal: Vector, eye: Vector, color: Vector, rough: float, metal: float
) -> Light:
    sun, up = row(setup, SUN), row(setup, UP)
    facing, sunward = min(1.0, abs(dot(normal, eye))), max(0.0, dot(normal, sun))
    matte = along(ZERO, color, 1 - metal)
    plastic = 0.04 * (1 - metal)
    gloss = along((plastic, plastic, plastic), color, metal)
    # GGX, never so smooth that the sun's image would fall between pixels.
    spread = max(rough * rough, 0.04) ** 2
    halfway = max(0.0, dot(normal, unit(along(sun, eye, 1.0))))
    glint = spread / (4 * (halfway * halfway * (spread - 1) + 1) ** 2) * sunward
    # It reflects a bright sky over a dark floor, blurred by its roughness.
    rise = 2 * facing * dot(normal, up) - dot(eye, up)
    mirrored = 0.52 + 0.36 * rise / math.sqrt(rise * rise + 0.01 + 1.5 * rough * rough)
    rim = 0.5 * (1 - facing) ** 5 * (1 - rough) * mirrored
    sky = along((rim, rim, rim), gloss, mirrored * (0.4 + 0.5 * metal))
    return (
        along(along(ZERO, matte, _FILL * facing + 0.03), color, _FILL * facing * metal),
        along(along(ZERO, matte, _SUN * sunward), gloss, _SUN * min(glint, 40.0)),
        along(sky, matte, _SKY * (0.88 + 0.2 * dot(normal, up))),
    )


@inner
def radiance(
    trees: Trees, tables: ShadingTables, setup: Table, x: float, y: float
) -> tuple[Light, Surfaces, Vector, Vector]:
    """Through a point of the picture. The vectors are the true and the smooth normal where the
    ray is mostly stopped; they are zero if that is nowhere."""
    triangles, placements, role_of = trees[2], trees[3], trees[4]
    origin, direction = ray_at(setup, x, y)
    eye = unit(minus(ZERO, direction))
    near, far, ground = row(setup, LIMITS)
    base = sunlit = skylit = flat = smooth = ZERO
    first, solid, layers, depth, solid_depth = -1, -1, 0, math.inf, math.inf
    through, after, roles = 1.0, -math.inf, OPAQUE | TRANSLUCENT | GHOST
    for _ in range(MOST_LAYERS):
        hit = trace(trees, origin, direction, (near, after, far), roles, False)
        part, triangle, distance, u, v = hit
        if part < 0:
            break
        distance, after = distance - placements[part, BIAS], beyond(hit)
        _, edge, other = triangle_edges(triangles, triangle)
        face = _world_normal(placements, part, cross(edge, other), eye)
        if role_of[part] & GHOST:
            opacity = 0.1 + 0.25 * (1 - dot(face, eye)) ** 2
            base, through = along(base, _GHOST_COLOR, through * opacity), through * (1 - opacity)
            roles, layers = OPAQUE | TRANSLUCENT, (layers * 31 + part + 1) & 0x7FFFFFFF
            continue
        heading = to_local(placements, part, direction)
        across, down = pixel_steps(setup, distance)
        across, down = to_local(placements, part, across), to_local(placements, part, down)
        for_u, for_v = cross(heading, other), cross(edge, heading)
        scale = 1 / dot(edge, for_u)
        footprint = (
            dot(across, for_u) * scale,
            dot(across, for_v) * scale,
            dot(down, for_u) * scale,
            dot(down, for_v) * scale,
        )
        material, opacity = material_of(tables, hit), 1.0
        if role_of[part] & TRANSLUCENT:
            opacity = min(1.0, channel(tables, material, OPACITY, hit, footprint)[0])
            if opacity < 0.004:
                continue
        normal, normals, mode = face, tables[2][part, 2], tables[2][part, 3]
        if normals >= 0:
            own = primvar(tables[0], tables[1], normals, mode, triangle, u, v)
            normal = _world_normal(placements, part, own, face)
        rough = min(1.0, channel(tables, material, ROUGHNESS, hit, footprint)[0])
        metal = min(1.0, channel(tables, material, METAL, hit, footprint)[0])
        color = channel(tables, material, COLOR, hit, footprint)
        light = _shade(setup, normal, eye, color, rough, metal)
        # Fresnel: glass is more opaque at grazing angles.
        opacity += (1 - opacity) * min(0.6, 6 * opacity) * (1 - abs(dot(normal, eye))) ** 4
        share, through = through * opacity, through * (1 - opacity)
        glow = channel(tables, material, EMISSION, hit, footprint)
        base = along(along(base, light[0], share), glow, share)
        sunlit, skylit = along(sunlit, light[1], share), along(skylit, light[2], share)
        layers = (layers * 31 + part * 8191 + material + 1) & 0x7FFFFFFF
        if first < 0:
            first, depth = part, distance
        if solid < 0 and through <= 0.5:
            solid, solid_depth, flat, smooth = part, distance, face, normal
        if through < 0.004:
            through = 0.0
            break
    if through:
        backdrop, up = row(setup, BACKDROP), row(setup, UP)
        base = along(base, backdrop, through * 0.35)
        sunlit = along(sunlit, backdrop, through * 0.27)
        skylit = along(skylit, backdrop, through * 0.38)
        distance = (ground - dot(origin, up)) / dot(direction, up)
        if solid < 0 and dot(eye, up) > 1e-3 and distance > 0:
            solid_depth, flat, smooth = distance, up, up
    return (base, sunlit, skylit), (first, solid, layers, depth, solid_depth), flat, smooth
