"""The assets of a room. A wall is modelled along X, with its inner face at y = 0 looking to -Y."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from manifold3d import Manifold, OpType

from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.observe.inputs import Opening
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene.shading.material import Material, Rgb

THICKNESS = 0.12
SKIRTING_DEPTH = 0.012
FRAME = 0.06
_SKIRTING_HEIGHT = 0.09
_PANE_WIDTH = 0.7
_GLASS = Material(read_color("#cfe6f2"), roughness=0.05, opacity=0.3)
_HANDLE = Material(read_color("steel"), metal=1.0, roughness=0.3)

_Range = tuple[float, float]
_WallPart = tuple[str, Manifold]


def wall_asset(
    length: float,
    height: float,
    overrun: float,
    openings: Sequence[Opening],
    colors: tuple[Rgb, Rgb, Rgb],
) -> AssetLayer:
    """`overrun` closes the corners. The colours are of the paint, the trim and the doors."""
    half = length / 2
    slab = _box((-half - overrun, half + overrun), (0, THICKNESS), (0, height))
    end = half if overrun else half - SKIRTING_DEPTH
    skirting = _box((-end, end), (-SKIRTING_DEPTH, 0), (0, min(_SKIRTING_HEIGHT, height / 8)))
    parts: list[_WallPart] = []
    for each in openings:
        across = each.along - each.width / 2, each.along + each.width / 2
        slab -= _box(across, (-1, 1), (each.bottom, each.top))
        skirting -= _box(_wider(across, FRAME), (-1, 1), (each.bottom - FRAME, each.top))
        parts += _door(across, each.top) if each.what == "door" else _window(across, each)
    paint, trim, door = colors
    materials = {
        "wall": Material(paint, roughness=0.9),
        "trim": Material(trim, roughness=0.45),
        "door": Material(door, roughness=0.5),
        "handle": _HANDLE,
        "glass": _GLASS,
    }
    parts += [("wall", slab), ("trim", skirting)]
    asset = AssetLayer()
    for name, material in materials.items():
        if solids := [solid for each, solid in parts if each == name]:
            asset.add_mesh(name, _mesh(Manifold.batch_boolean(solids, OpType.Add)), material)
    return asset


def ceiling_asset(width: float, depth: float, color: Rgb) -> AssetLayer:
    slab = Manifold.cube((width + 2 * THICKNESS, depth + 2 * THICKNESS, THICKNESS), True)
    asset = AssetLayer()
    asset.add_mesh("ceiling", _mesh(slab), Material(color, roughness=0.9))
    return asset


def _door(across: _Range, top: float) -> Iterator[_WallPart]:
    left, right = inner = _wider(across, -0.015)
    yield "trim", _frame(across, (0, top), (0, THICKNESS), 0.015, foot=False)
    for face in ((-SKIRTING_DEPTH, 0), (THICKNESS, THICKNESS + SKIRTING_DEPTH)):
        yield "trim", _frame(_wider(across, FRAME), (0, top + FRAME), face, FRAME + 0.015, False)
    leaf = _box(inner, (0.02, 0.06), (0, top - 0.015))
    panel = _wider(inner, -0.15 * (right - left))
    for heights in ((0.1 * top, 0.42 * top), (0.5 * top, 0.92 * top)):
        leaf -= _box(panel, (0, 0.032), heights) + _box(panel, (0.048, 0.08), heights)
    yield "door", leaf
    x, z = right - 0.06, 0.48 * top
    yield "handle", _box((x - 0.02, x + 0.02), (0.014, 0.02), (z - 0.08, z + 0.05))
    yield "handle", _box((x - 0.008, x + 0.008), (-0.012, 0.014), (z - 0.008, z + 0.008))
    yield "handle", _box((x - 0.11, x + 0.008), (-0.012, 0.0), (z - 0.008, z + 0.008))


def _window(across: _Range, window: Opening) -> Iterator[_WallPart]:
    heights = window.bottom, window.top
    casing = max(window.bottom - FRAME, 0), window.top + FRAME
    yield "trim", _frame(_wider(across, FRAME), casing, (-SKIRTING_DEPTH, 0), FRAME)
    yield "trim", _frame(across, heights, (0, THICKNESS), 0.01)
    yield "trim", _frame(across, heights, (0.05, 0.09), 0.045)
    panes = max(1, round(window.width / _PANE_WIDTH))
    for x in np.linspace(*across, panes + 1)[1:-1]:
        yield "trim", _box((x - 0.02, x + 0.02), (0.05, 0.09), heights)
    yield "glass", _box(_wider(across, -0.04), (0.067, 0.073), _wider(heights, -0.04))


def _frame(
    across: _Range, heights: _Range, depths: _Range, width: float, foot: bool = True
) -> Manifold:
    inside = heights[0] + (width if foot else -1), heights[1] - width
    return _box(across, depths, heights) - _box(_wider(across, -width), (-1, 1), inside)


def _wider(span: _Range, by: float) -> _Range:
    return span[0] - by, span[1] + by


def _box(*spans: _Range) -> Manifold:
    low, high = np.array(spans, dtype=float).T
    return Manifold.cube(tuple(high - low)).translate(tuple(low))


def _mesh(solid: Manifold) -> TriMesh:
    raw = solid.to_mesh64()
    return TriMesh(np.array(raw.vert_properties), np.array(raw.tri_verts))
