"""What a surface is like where a ray meets it: primvars, textures and opacity."""

import math
from typing import TypeAlias

import numpy as np

from sceneproof.geometry.kernels.jit import IndexTable, Table, inner
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along
from sceneproof.render.kernels.jit import Bytes, LongTable, SingleTable
from sceneproof.render.kernels.tracing import BIAS, TRANSLUCENT, Hit, Trees, trace

ShadingTables: TypeAlias = tuple[
    IndexTable, SingleTable, IndexTable, IndexTable, Table, LongTable, Bytes
]
"""References, values, bindings, materials, inputs, levels and texels.

- references: for each triangle its three points, its three face corners and its face.
- values: every primvar's rows. A primvar is its first row and its interpolation.
- bindings: for each part its first material, the first value of its faces' slots, and its normals.
- materials: for each channel its row of `inputs`, and the primvar that the input reads.
- levels: for each mip level its UDIM tile, first byte, width, height and the levels left.
"""
CONSTANT, UNIFORM, VERTEX, FACE_VARYING = range(4)
COLOR, EMISSION, OPACITY, ROUGHNESS, METAL = range(5)

KIND, SCALE, OFFSET, PICK, MAPPING = 0, 1, 4, 7, 10
LEVEL, LEVELS_END, SRGB, WRAP_S, WRAP_T, THRESHOLD, INPUT_COLUMNS = range(16, 23)
"""Columns of an input, whose value is `source * scale + offset`."""
PLAIN, PRIMVAR, IMAGE = range(3)
BLACK, CLAMP, REPEAT, MIRROR = range(4)

Footprint: TypeAlias = tuple[float, float, float, float]
"""How a hit's two weights change to the next pixel across, then to the next one down."""
POINT: Footprint = (0.0, 0.0, 0.0, 0.0)

MOST_LAYERS = 64
_MOST_TAPS = 8
_STORED = np.arange(256) / 255
DECODED = np.concatenate((
    _STORED,
    np.where(_STORED <= 0.04045, _STORED / 12.92, ((_STORED + 0.055) / 1.055) ** 2.4),
))  # fmt: skip
"""The linear value of each byte, then that of each byte of sRGB."""


@inner
def primvar(
    references: IndexTable, values: SingleTable, first: int, mode: int, at: int, u: float, v: float
) -> Vector:
    total = ZERO
    for corner in range(3):
        row = first
        if mode != CONSTANT:
            row += references[at, 6 if mode == UNIFORM else corner + 3 * (mode - VERTEX)]
        weight = u if corner == 1 else v if corner == 2 else 1 - u - v
        total = along(total, (values[row, 0], values[row, 1], values[row, 2]), weight)
    return total


@inner
def _wrapped(texel: int, size: int, wrap: int) -> int:
    if 0 <= texel < size:
        return texel
    if wrap == REPEAT:
        return texel % size
    if wrap == MIRROR:
        texel %= 2 * size
        return min(texel, 2 * size - 1 - texel)
    return 0 if texel < 0 else size - 1


@inner
def _sample(
    inputs: Table, row: int, levels: LongTable, texels: Bytes, s: float, t: float, reach: Footprint
) -> Vector:
    """Anisotropic filtering: taps along the footprint's long side, at its short side's level."""
    level, wrap_s, wrap_t = int(inputs[row, LEVEL]), inputs[row, WRAP_S], inputs[row, WRAP_T]
    if not abs(s) + abs(t) < 1e9:
        return ZERO
    if levels[level, 0]:
        column, line = math.floor(min(max(s, 0.0), 9.999)), math.floor(max(t, 0.0))
        while level < inputs[row, LEVELS_END] and levels[level, 0] != 1001 + column + 10 * line:
            level += levels[level, 4]
        if level >= inputs[row, LEVELS_END]:
            return ZERO
        s, t = s - column, t - line
    if (wrap_s == BLACK and abs(s - 0.5) > 0.5001) or (wrap_t == BLACK and abs(t - 0.5) > 0.5001):
        return ZERO
    width, height = levels[level, 2], levels[level, 3]
    across = math.sqrt((reach[0] * width) ** 2 + (reach[1] * height) ** 2)
    down = math.sqrt((reach[2] * width) ** 2 + (reach[3] * height) ** 2)
    longest = max(across, down)
    step_s, step_t = (reach[0], reach[1]) if across > down else (reach[2], reach[3])
    taps = 1
    if 1 < longest < 1e9:
        side, size, last = max(min(across, down), longest / _MOST_TAPS), 1.0, levels[level, 4] - 1
        while side > 1.5 * size and last:
            level, size, last = level + 1, 2 * size, last - 1
        taps = min(_MOST_TAPS, int(longest / size + 0.7))
    if taps <= 1:
        taps, step_s, step_t = 1, 0.0, 0.0
    first, width, height = levels[level, 1], levels[level, 2], levels[level, 3]
    curve = 256 * int(inputs[row, SRGB])
    picks = inputs[row, PICK:]
    red, green, blue = int(picks[0]), int(picks[1]), int(picks[2])
    total = ZERO
    for tap in range(taps):
        shift = (tap + 0.5) / taps - 0.5
        x, y = (s + shift * step_s) * width - 0.5, (1 - t - shift * step_t) * height - 0.5
        left, top = math.floor(x), math.floor(y)
        for corner in range(4):
            column = _wrapped(left + (corner & 1), width, int(wrap_s))
            line = _wrapped(top + (corner >> 1), height, int(wrap_t))
            at = first + 4 * (line * width + column)
            weight = abs(left + 1 - (corner & 1) - x) * abs(top + 1 - (corner >> 1) - y)
            texel = (
                DECODED[curve + texels[at + red]],
                DECODED[curve + texels[at + green]],
                DECODED[curve + texels[at + blue]],
            )
            total = along(total, texel, weight / taps)
    return total


@inner
def material_of(tables: ShadingTables, hit: Hit) -> int:
    references, values, bindings = tables[0], tables[1], tables[2]
    first, slots = bindings[hit[0], 0], bindings[hit[0], 1]
    return int(first + (int(values[slots + references[hit[1], 6], 0]) if slots >= 0 else 0))


@inner
def _varying(
    tables: ShadingTables, material: int, which: int, hit: Hit, footprint: Footprint
) -> Vector:
    references, values, _, materials, inputs, levels, texels = tables
    entry = materials[material, 3 * which :]
    row, first, mode = entry[0], entry[1], entry[2]
    _, triangle, _, u, v = hit
    value = primvar(references, values, first, mode, triangle, u, v)
    if inputs[row, KIND] == PRIMVAR:
        return value
    a, b, c = inputs[row, MAPPING], inputs[row, MAPPING + 1], inputs[row, MAPPING + 2]
    d, e, f = inputs[row, MAPPING + 3], inputs[row, MAPPING + 4], inputs[row, MAPPING + 5]
    across = primvar(references, values, first, mode, triangle, u + footprint[0], v + footprint[1])
    down = primvar(references, values, first, mode, triangle, u + footprint[2], v + footprint[3])
    x, y, _ = value
    reach = (
        (across[0] - x) * a + (across[1] - y) * c,
        (across[0] - x) * b + (across[1] - y) * d,
        (down[0] - x) * a + (down[1] - y) * c,
        (down[0] - x) * b + (down[1] - y) * d,
    )
    return _sample(inputs, row, levels, texels, x * a + y * c + e, x * b + y * d + f, reach)


@inner
def channel(
    tables: ShadingTables, material: int, which: int, hit: Hit, footprint: Footprint
) -> Vector:
    inputs, row = tables[4], tables[3][material, 3 * which]
    is_plain = inputs[row, KIND] == PLAIN
    x, y, z = ZERO if is_plain else _varying(tables, material, which, hit, footprint)
    x = x * inputs[row, SCALE] + inputs[row, OFFSET]
    if inputs[row, THRESHOLD] > 0:
        x = 1.0 if x >= inputs[row, THRESHOLD] else 0.0
    y = y * inputs[row, SCALE + 1] + inputs[row, OFFSET + 1]
    z = z * inputs[row, SCALE + 2] + inputs[row, OFFSET + 2]
    return max(x, 0.0), max(y, 0.0), max(z, 0.0)


@inner
def beyond(hit: Hit) -> float:
    """The distance from which to look for the next hit."""
    return hit[2] + abs(hit[2]) * 1e-11


@inner
def transmit(
    trees: Trees,
    tables: ShadingTables,
    ray: tuple[Vector, Vector],
    reach: tuple[float, float],
    roles: int,
    least: float,
) -> tuple[int, float, float]:
    """Follow a ray until no more than `least` of its light is left.

    Gives the part that stopped it (or -1), that part's distance, and the light that is left.
    """
    light, after = 1.0, -math.inf
    part, distance = -1, math.inf
    for _ in range(MOST_LAYERS):
        hit = trace(trees, ray[0], ray[1], (reach[0], after, reach[1]), roles, False)
        if hit[0] < 0:
            return -1, math.inf, light
        part, distance, after = hit[0], hit[2] - trees[3][hit[0], BIAS], beyond(hit)
        if not trees[4][part] & TRANSLUCENT:
            return part, distance, 0.0
        light *= 1 - min(1.0, channel(tables, material_of(tables, hit), OPACITY, hit, POINT)[0])
        if light <= least:
            break
    return part, distance, light
