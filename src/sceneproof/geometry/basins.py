"""Where a surface holds liquid, and up to what level. Within this module z is up.

Each side of each face is a node. Two nodes are joined where they look into the same space across
an edge, at the height of that edge's lower end. A basin spills at the least height at which it is
joined to the outside.
"""

from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.seams import edge_numbers, sides_of, split_edges, weld_reach
from sceneproof.geometry.shells import facing_sides
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, ROUNDOFF
from sceneproof.geometry.topology import area_vectors, components, has_three_corners, weld


@dataclass(frozen=True)
class Basin:
    volume: float
    wetted: Floats
    """The corners (n, 3) of the faces that it wets, as far as its level."""
    spill: Floats | None
    """The point at which it overflows. None if it is sealed."""


def stitched(points: Floats, triangles: Ints, reach: float = 0.0) -> tuple[Floats, Ints]:
    """The same surface, welded, with no T-junction, no face of no area and none given twice."""
    reach = max(reach, weld_reach(box_of(points)))
    triangles = weld(points, reach)[triangles]
    triangles = triangles[has_three_corners(triangles)]
    triangles = triangles[np.unique(np.sort(triangles, axis=1), axis=0, return_index=True)[1]]
    corners = points[triangles]
    spans = np.ptp(corners, axis=1).max(axis=1, initial=0.0)
    triangles = triangles[lengths(area_vectors(corners)) > NEGLIGIBLE_SHARE * spans**2]
    edges = sides_of(triangles)
    numbers = edge_numbers(edges)
    cut, sides = split_edges(points, edges, np.bincount(numbers)[numbers] != 2, reach)
    is_whole = np.bincount(sides // 3) == 3
    fanned = ~is_whole[sides // 3]
    hubs, slots = np.unique(sides[fanned] // 3, return_inverse=True)
    fans = np.column_stack([len(points) + slots, cut[fanned]])
    points = np.concatenate([points, points[triangles[hubs]].mean(axis=1)])
    return points, np.concatenate([triangles[is_whole], fans])


def basins_of(points: Floats, triangles: Ints, is_solid: bool) -> list[Basin]:
    """Of a stitched surface. That of a solid faces outwards, and only its front can be wetted."""
    if not (count := len(triangles)):
        return []
    sides = sides_of(triangles)
    rows: Ints
    ones: Ints
    others: Ints
    if is_solid:
        order = np.argsort(edge_numbers(sides), kind="stable")
        ones, others, rows, faces = order[::2] // 3, order[1::2] // 3, order[::2], points[triangles]
    else:
        ones, others, rows = facing_sides(points, triangles)
        faces = points[np.concatenate([triangles, triangles[:, ::-1]])]
    ends = points[sides[rows]]
    lows = ends[np.arange(len(ends)), ends[..., 2].argmin(axis=1)]
    areas, bottoms = area_vectors(faces), faces[..., 2].min(axis=1)
    top = float(faces[..., 2].max())
    surfaces = components(len(faces), ones, others)
    held = _held(faces, areas[:, 2], np.full(len(faces), top))
    is_sealed = np.bincount(surfaces, held) > ROUNDOFF * np.bincount(surfaces, np.abs(held))
    # Of the faces at a surface's lowest point, the one that looks most downwards is outside.
    order = np.lexsort((areas[:, 2] / np.maximum(lengths(areas), ROUNDOFF**2), bottoms, surfaces))
    outside = order[np.unique(surfaces[order], return_index=True)[1]]
    drains = outside[~is_sealed[surfaces[outside]]]
    labels, links = _flood(len(faces), ones, others, np.argsort(lows[:, 2], kind="stable"), drains)
    levels = np.where(links >= 0, lows[links, 2], top)
    levels[drains] = -np.inf
    wet = np.flatnonzero(bottoms < levels[labels])
    volumes = np.bincount(labels[wet], _held(faces[wet], areas[wet, 2], levels[labels[wet]]), count)
    found = []
    for label in np.flatnonzero(volumes > ROUNDOFF * volumes.max(initial=0.0)).tolist():
        wetted = _below(faces[wet[labels[wet] == label]], levels[label])
        spill = lows[links[label]] if links[label] >= 0 else None
        found.append(Basin(float(volumes[label]), wetted, spill))
    return found


def _flood(count: int, ones: Ints, others: Ints, order: Ints, drains: Ints) -> tuple[Ints, Ints]:
    """Each node's basin, and for each basin the link by which it first drains, or -1."""
    parents, links = list(range(count)), [-1] * count
    is_drained = np.isin(np.arange(count), drains).tolist()
    for link, a, b in zip(
        order.tolist(), ones[order].tolist(), others[order].tolist(), strict=True
    ):
        while parents[a] != a:
            parents[a] = a = parents[parents[a]]
        while parents[b] != b:
            parents[b] = b = parents[parents[b]]
        if is_drained[a] != is_drained[b]:
            full = b if is_drained[a] else a
            is_drained[full], links[full] = True, link
        elif not is_drained[a]:
            parents[max(a, b)] = min(a, b)
    return components(count, np.arange(count), np.array(parents)), np.array(links)


def _held(faces: Floats, plan_areas: Floats, levels: Floats) -> Floats:
    """The volume between each face and its level. It is negative for a face that looks down."""
    deep, middle, shallow = np.sort(faces[..., 2] - levels[:, None], axis=1).T * -1

    def corner(tip: Floats, one: Floats, other: Floats) -> Floats:
        """The integral over the corner of a triangle in which a linear function is positive."""
        spread = (tip - one) * (tip - other)
        return np.asarray(tip.clip(0) ** 3 / np.where(spread > 0, spread, 1.0))

    whole = deep + middle + shallow + corner(-shallow, -middle, -deep)
    return np.asarray(plan_areas * np.where(middle > 0, whole, corner(deep, middle, shallow)) / 3)


def _below(faces: Floats, level: float) -> Floats:
    tails, heads = faces.reshape(-1, 3), faces[:, [1, 2, 0]].reshape(-1, 3)
    is_under = tails[:, 2] <= level
    crosses = is_under != (heads[:, 2] <= level)
    starts, steps = tails[crosses], (heads - tails)[crosses]
    waterline = starts + steps * ((level - starts[:, 2]) / steps[:, 2])[:, None]
    return np.concatenate([tails[is_under], waterline])
