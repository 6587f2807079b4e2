"""The light that comes back along one ray, under the studio's sun, sky and fill."""

import math
from typing import TypeAlias

from sceneproof.geometry.kernels.jit import Table
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, cross, dot, minus, row, unit
from sceneproof.render.kernels.jit import inner
from sceneproof.render.kernels.surfaces import (
    COLOR,
    EMISSION,
    METAL,
    MOST_LAYERS,
    OPACITY,
    ROUGHNESS,
    Looks,
    beyond,
    channel,
    coat_of,
    primvar,
)
from sceneproof.render.kernels.tracing import (
    BIAS,
    GHOST,
    OPAQUE,
    SHEER,
    Trees,
    sides,
    trace,
    turned,
)

ORIGIN, DIRECTION, SUN, UP, BACKDROP, LIMITS, STAGING, RIG_ROWS = 0, 3, 6, 7, 8, 9, 10, 11
"""Rows of a rig. The origin and the direction are at pixel (0, 0), and each is followed by its
steps across and down. The limits are near, far and the ground's height (NaN for no ground).
The staging is the reach of ambient occlusion in pixels, and its rays for each pixel."""

Light: TypeAlias = tuple[Vector, Vector, Vector]
"""What nothing can shade, what the sun adds, and what the sky adds."""
Seen: TypeAlias = tuple[int, int, int, float, float]
"""The first part, the first that is mostly opaque, a hash of all layers, and those two depths."""

_SUN, _SKY, _FILL = 0.64, 0.38, 0.24
_GHOST_COLOR = (0.25, 0.36, 0.55)


@inner
def ray_at(rig: Table, x: float, y: float) -> tuple[Vector, Vector]:
    origin = along(along(row(rig, ORIGIN), row(rig, ORIGIN + 1), x), row(rig, ORIGIN + 2), y)
    heading = along(row(rig, DIRECTION), row(rig, DIRECTION + 1), x)
    return origin, along(heading, row(rig, DIRECTION + 2), y)


@inner
def pixel_steps(rig: Table, depth: float) -> tuple[Vector, Vector]:
    """From one pixel's ray to the next across and the next down, at that depth."""
    across = along(row(rig, ORIGIN + 1), row(rig, DIRECTION + 1), depth)
    return across, along(row(rig, ORIGIN + 2), row(rig, DIRECTION + 2), depth)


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
def _lit(
    rig: Table, normal: Vector, eye: Vector, color: Vector, rough: float, metal: float
) -> Light:
    sun, up = row(rig, SUN), row(rig, UP)
    facing, sunward = min(1.0, abs(dot(normal, eye))), max(0.0, dot(normal, sun))
    matte = along(ZERO, color, 1 - metal)
    plastic = 0.04 * (1 - metal)
    gloss = along((plastic, plastic, plastic), color, metal)
    # GGX, never so smooth that the sun's image would fall between pixels.
    spread = max(rough * rough, 0.04) ** 2
    halfway = max(0.0, dot(normal, unit(along(sun, eye, 1.0))))
    glint = spread / (4 * (halfway * halfway * (spread - 1) + 1) ** 2) * sunward
    # What it mirrors is a bright sky over a dark floor, blurred by its roughness.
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
    trees: Trees, looks: Looks, rig: Table, x: float, y: float
) -> tuple[Light, Seen, Vector, Vector]:
    """Through a point of the picture. The vectors are the true and the smooth normal where the
    ray is mostly stopped; they are zero if that is nowhere."""
    triangles, placements, role_of = trees[2], trees[3], trees[4]
    origin, direction = ray_at(rig, x, y)
    eye = unit(minus(ZERO, direction))
    near, far, ground = row(rig, LIMITS)
    base = sunlit = skylit = flat = smooth = ZERO
    first, solid, layers, depth, solid_depth = -1, -1, 0, math.inf, math.inf
    through, after, roles = 1.0, -math.inf, OPAQUE | SHEER | GHOST
    for _ in range(MOST_LAYERS):
        hit = trace(trees, origin, direction, (near, after, far), roles, False)
        part, triangle, distance, u, v = hit
        if part < 0:
            break
        distance, after = distance - placements[part, BIAS], beyond(hit)
        _, edge, other = sides(triangles, triangle)
        face = _world_normal(placements, part, cross(edge, other), eye)
        if role_of[part] & GHOST:
            veil = 0.1 + 0.25 * (1 - dot(face, eye)) ** 2
            base, through = along(base, _GHOST_COLOR, through * veil), through * (1 - veil)
            roles, layers = OPAQUE | SHEER, (layers * 31 + part + 1) & 0x7FFFFFFF
            continue
        heading = turned(placements, part, direction)
        across, down = pixel_steps(rig, distance)
        across, down = turned(placements, part, across), turned(placements, part, down)
        for_u, for_v = cross(heading, other), cross(edge, heading)
        scale = 1 / dot(edge, for_u)
        footprint = (
            dot(across, for_u) * scale,
            dot(across, for_v) * scale,
            dot(down, for_u) * scale,
            dot(down, for_v) * scale,
        )
        coat, opacity = coat_of(looks, hit), 1.0
        if role_of[part] & SHEER:
            opacity = min(1.0, channel(looks, coat, OPACITY, hit, footprint)[0])
            if opacity < 0.004:
                continue
        normal, normals, mode = face, looks[2][part, 2], looks[2][part, 3]
        if normals >= 0:
            own = primvar(looks[0], looks[1], normals, mode, triangle, u, v)
            normal = _world_normal(placements, part, own, face)
        rough = min(1.0, channel(looks, coat, ROUGHNESS, hit, footprint)[0])
        metal = min(1.0, channel(looks, coat, METAL, hit, footprint)[0])
        light = _lit(rig, normal, eye, channel(looks, coat, COLOR, hit, footprint), rough, metal)
        # Glass shows itself at its rim.
        opacity += (1 - opacity) * min(0.6, 6 * opacity) * (1 - abs(dot(normal, eye))) ** 4
        share, through = through * opacity, through * (1 - opacity)
        glow = channel(looks, coat, EMISSION, hit, footprint)
        base = along(along(base, light[0], share), glow, share)
        sunlit, skylit = along(sunlit, light[1], share), along(skylit, light[2], share)
        layers = (layers * 31 + part * 8191 + coat + 1) & 0x7FFFFFFF
        if first < 0:
            first, depth = part, distance
        if solid < 0 and through <= 0.5:
            solid, solid_depth, flat, smooth = part, distance, face, normal
        if through < 0.004:
            through = 0.0
            break
    if through:
        backdrop, up = row(rig, BACKDROP), row(rig, UP)
        base = along(base, backdrop, through * 0.35)
        sunlit = along(sunlit, backdrop, through * 0.27)
        skylit = along(skylit, backdrop, through * 0.38)
        distance = (ground - dot(origin, up)) / dot(direction, up)
        if solid < 0 and dot(eye, up) > 1e-3 and distance > 0:
            solid_depth, flat, smooth = distance, up, up
    return (base, sunlit, skylit), (first, solid, layers, depth, solid_depth), flat, smooth
