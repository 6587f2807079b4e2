"""Where a delivery's floor is, and which of its walls and ceilings would hide it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sceneproof.builder.edit.solids import Solid
from sceneproof.builder.observe.inputs import Cutaway
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.tolerances import RESTING_GAP
from sceneproof.scene.layout import Part

_FLOOR_SHARE = 0.25
"""Of the scene's plan."""
_THIN = 0.15
"""A slab's thickness against its breadth."""
_LEVEL = 1e-5
"""Metres by which the heights of a level face may differ."""
_WALL_SHARE = 0.3
"""Of the plan's sides, which a wall or a ceiling spans."""
_HEAD_HEIGHT = 1.8


def floor_of(solids: Mapping[str, Solid]) -> tuple[float, list[str]]:
    """The lowest broad surface that faces up, and whose it is; or else the lowest point."""
    low, high = union(np.array([solid.box for solid in solids.values()]))
    areas: dict[float, Counter[str]] = {}
    heights: dict[float, float] = {}
    for name, solid in solids.items():
        for height, area in _upward(solid, low[2] + _THIN * (high - low)[:2].max()):
            areas.setdefault(round(height, 3), Counter())[name] += area  # type: ignore[assignment]
            heights.setdefault(round(height, 3), height)
    for level, owners in sorted(areas.items()):
        area = owners.total()
        others = [solid for name, solid in solids.items() if name not in owners]
        beneath = sum(solid.bottom < level - RESTING_GAP for solid in others)
        is_broad = area >= _FLOOR_SHARE * (high - low)[:2].prod()
        is_thin = level - min(solids[name].bottom for name in owners) <= _THIN * area**0.5
        bears = others and 2 * beneath <= len(others) and all(it.top > level for it in others)
        if is_broad and is_thin and bears:
            return round(heights[level], 6) + 0.0, [*owners]
    return round(float(low[2]), 6) + 0.0, []


def _upward(solid: Solid, highest: float) -> Iterator[tuple[float, float]]:
    """The height and area of its level faces. A sheet counts whichever way it faces."""
    if solid.bottom > highest:
        return
    for piece in solid.body.pieces:
        corners = piece.points[piece.mesh.triangles]
        corners = corners[np.ptp(corners[..., 2], axis=1) < _LEVEL]
        areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] / 2
        areas = np.abs(areas) if np.ptp(piece.box[:, 2]) < _LEVEL else areas
        heights, areas = corners[areas > 0, 0, 2], areas[areas > 0]
        _, first, groups = np.unique(heights.round(3), return_index=True, return_inverse=True)
        yield from zip(heights[first].tolist(), np.bincount(groups, areas).tolist(), strict=True)


def cutaways_of(name: str, solid: Solid, parts: Sequence[Part], plan: Floats) -> Iterator[Cutaway]:
    """Its gprims that are walls or ceilings of the whole. The floor is at z = 0."""
    sides = plan[1] - plan[0]
    for part, (low, high) in zip(parts, solid.body.boxes, strict=True):
        size = high - low
        axis = int(size.argmin())
        spans = np.delete(size[:2] >= _WALL_SHARE * sides, [axis] * (axis < 2))
        is_thin = size[axis] <= _THIN * np.median(size)
        if is_thin and spans.all() and high[2] >= _HEAD_HEIGHT:
            yield Cutaway(name, part.path, axis, round(float(low[axis] + high[axis]) / 2, 4))
