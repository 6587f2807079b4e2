"""What a triangle mesh encloses: its closed shells, which way they face, and its open edges."""

from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, gather, lengths
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.seams import edge_numbers, sides_of, split_edges, weld_reach
from sceneproof.geometry.tolerances import (
    BACK_TO_BACK_ANGLE,
    COARSEST_WELD_SHARE,
    FLAT_SHARE,
    FLOAT32_SHARE,
    FOLD_COSINE,
    NEGLIGIBLE_SHARE,
    WELD_SHARE,
)
from sceneproof.geometry.topology import (
    area_vectors,
    components,
    edges_of,
    has_three_corners,
    weld,
)

_CAVITY_PROBES = 12
_INWARD_SHARE = 0.9
"""A shell faces inwards if this much of its area does."""


@dataclass(frozen=True)
class Shells:
    """What a mesh encloses."""

    sides: Ints
    """+1 for a triangle that faces out of the solid, -1 for one that faces into it, and 0 for
    part of a sheet."""
    room_sides: Ints
    """The same, if each shell that faces inwards, and is no cavity, is a sheet round a room."""
    labels: Ints
    """Equal for the triangles of one shell, and -1 for part of a sheet."""
    welded: Ints
    """The triangles, with each shell's coincident points merged."""
    junctions: Ints
    """Rows of (triangle, a point that lies on one of its sides)."""
    gaps: Ints
    """The open edges, as pairs of points."""

    @property
    def open_edges(self) -> int:
        return len(self.gaps)


def find_shells(points: Floats, triangles: Ints, reach: float = 0.0) -> Shells:
    """Sort the triangles into closed shells and sheets. `reach` widens the weld."""
    count, welded = len(triangles), triangles.copy()
    sides, labels = np.zeros(count, dtype=np.int8), np.full(count, -1)
    loose: Ints = np.flatnonzero(has_three_corners(triangles))

    def take_shells(rows: Ints) -> Ints:
        shells, turns = _closed_shells(gather(welded, rows), points)
        if not (closed := shells >= 0).any():
            return rows
        vertices = gather(points, gather(welded, rows[closed]))
        volumes = _volumes(vertices, shells[closed], turns[closed])
        closed[closed] = volumes != 0
        labels[rows[closed]], sides[rows[closed]] = rows[shells[closed]], turns[closed]
        return rows[~closed]

    # Welding comes last, so that shells which merely touch stay apart and fine detail survives.
    loose = unwelded = take_shells(loose)
    for rough in (False, True):
        if len(loose):
            used, slots = np.unique(welded[loose], return_inverse=True)
            reach = max(reach, weld_reach(box_of(points[used]))) if rough else reach
            welded[loose] = used[weld(points[used], reach * rough)][slots].reshape(-1, 3)
            loose = take_shells(loose[has_three_corners(welded[loose])])
    junctions: Ints = np.empty((0, 2), np.int64)
    parents: Ints = np.empty(0, np.int64)
    if len(loose) and (cut := _cut_at_junctions(points, welded, loose, unwelded, reach)):
        # Until the end, a fan about its middle stands in for each triangle that has a T-junction.
        loose, parents, edges = cut
        sides[loose], labels[loose], sides[parents] = 0, -1, 0
        hubs, slots = np.unique(parents, return_inverse=True)
        junctions = np.column_stack([parents, edges[:, 0]])
        junctions = junctions[(welded[parents] != edges[:, :1]).all(axis=1)]
        fans = np.column_stack([len(points) + slots, edges])
        points = np.concatenate([points, points[welded[hubs]].mean(axis=1)])
        welded = np.concatenate([welded, fans], dtype=welded.dtype)
        sides = np.pad(sides, (0, len(fans)))
        labels = np.pad(labels, (0, len(fans)), constant_values=-1)
        loose = take_shells(np.append(loose, np.arange(count, len(welded))))
    gaps = _open_edges(points, welded[loose]) if len(loose) else np.empty((0, 2), np.int32)
    if len(loose) and np.bincount(edges_of(welded[loose])[0].ravel()).max() > 2:
        # Faces given twice, and walls shared by two cells, hide a shell from the count of edges.
        loose = loose[np.unique(np.sort(welded[loose], axis=1), axis=0, return_index=True)[1]]
        outer, sides[loose] = _outer_shells(points, welded[loose])
        labels[loose] = np.where(sides[loose], len(welded) + outer, -1)
    room_sides = _face_outwards(points, welded, labels, sides)
    for values in (sides, room_sides, labels):
        values[parents] = values[count:]
    return Shells(
        sides[:count], room_sides[:count], labels[:count], welded[:count], junctions, gaps
    )


def _cut_at_junctions(
    points: Floats, triangles: Ints, rows: Ints, unwelded: Ints, reach: float
) -> tuple[Ints, Ints, Ints] | None:
    """The rows with no T-junction, then the row and the ends of each edge round the others.

    `unwelded` are those rows, and the others that only a weld has closed.
    """
    # The edges of a wall between two cells may lie along edges that are already matched.
    numbers = edges_of(triangles[rows])[0].ravel()
    is_folded = _is_folded(gather(points, triangles[rows]), numbers)
    has_shared_walls = is_folded.any() or np.bincount(numbers).max() > 2
    rows = unwelded if has_shared_walls else rows
    rows = rows[_has_area(gather(points, triangles[rows]))]
    edges = sides_of(triangles[rows])
    numbers = edge_numbers(edges)
    chosen = (np.bincount(numbers)[numbers] % 2 == 1) | has_shared_walls
    cut, sides = split_edges(points, edges, chosen, reach)
    if len(cut) == len(edges):
        return None
    is_whole = np.bincount(sides // 3) == 3
    fanned = ~is_whole[sides // 3]
    return rows[is_whole], rows[sides[fanned] // 3], cut[fanned]


def _has_area(vertices: Floats) -> Flags:
    x, y, z = np.ptp(np.ascontiguousarray(vertices.transpose(1, 2, 0)), axis=0)
    spans = np.maximum(np.maximum(x, y), z)
    return np.asarray(lengths(area_vectors(vertices)) > NEGLIGIBLE_SHARE * spans**2)


def _closed_shells(triangles: Ints, points: Floats) -> tuple[Ints, Ints]:
    """Each triangle's shell (-1 for none), and the sign that winds it like most of that shell."""
    count = len(triangles)
    edges, runs = edges_of(triangles)
    order = np.argsort(edges.ravel(), kind="stable")
    edge, owner, run = edges.ravel()[order], order // 3, runs.ravel()[order]
    uses = np.bincount(edge)
    shared = np.flatnonzero(edge[1:] == edge[:-1])

    # A patch spreads over edges that just two triangles use. Node t + count is t turned over.
    seams = shared[uses[edge[shared]] == 2]
    here = owner[seams]
    there = owner[seams + 1] + count * (run[seams] == run[seams + 1])
    if (there < count).all():
        roots = patches = components(count, here, there)
    else:
        turned = np.append(here, here + count), np.append(there, (there + count) % (2 * count))
        roots = components(2 * count, *turned)
        patches = np.minimum(roots[:count], roots[count:])
    turns = np.where(roots[:count] == patches, 1, -1)
    if (turns < 0).any():
        areas = np.linalg.norm(area_vectors(points[triangles]), axis=1)
        turns[np.bincount(patches, turns * areas)[patches] < 0] *= -1

    kept = np.ones(count, dtype=bool)
    while (boundary := kept[owner] & (np.bincount(edge, kept[owner])[edge] == 1)).any():
        kept &= ~np.isin(patches, patches[owner[boundary]])
    edge, run, owner = edge[kept[owner]], run[kept[owner]], owner[kept[owner]]

    # Patches that are not closed by themselves join up across the edges where they end.
    ends = np.flatnonzero(uses[edge] != 2)
    _, slots, own_uses = np.unique(
        edge[ends] * count + patches[owner[ends]], return_inverse=True, return_counts=True
    )
    ends = ends[own_uses[slots] % 2 == 1]
    joins = np.flatnonzero(edge[ends][1:] == edge[ends][:-1])
    ending = patches[owner[ends]]
    shells = components(count, ending[joins], ending[joins + 1])[patches]
    unbalanced = np.bincount(edge, run * turns[owner])[edge] != 0
    if unbalanced.any():
        kept &= ~np.isin(shells, shells[owner[unbalanced]])
    return np.where(kept, shells, -1), turns


def facing_sides(points: Floats, triangles: Ints) -> tuple[Ints, Ints, Ints]:
    """Pairs of faces' sides that look into the same space, and the row in `sides_of` between them.

    Side t is the front of triangle t, and side t + m its back.
    """
    count = len(triangles)
    edges, runs = (values.ravel() for values in edges_of(triangles))
    vertices = points[triangles]
    inwards = _inward_directions(vertices)
    axes = (vertices[:, [1, 2, 0]] - vertices).reshape(-1, 3) * runs[:, None]
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    zero = inwards[np.unique(edges, return_index=True)[1][edges]]
    angles = np.arctan2((np.cross(zero, inwards) * axes).sum(axis=1), (zero * inwards).sum(axis=1))

    # Going round an edge, each face and the next look into the same space.
    # Faces that coincide are put back to back.
    order = np.lexsort(((angles + BACK_TO_BACK_ANGLE * runs) % (2 * np.pi), edges))
    following = np.arange(1, len(order) + 1)
    lasts = np.flatnonzero(np.append(np.diff(edges[order]), 1))
    following[lasts] = np.append(0, lasts[:-1] + 1)
    ahead, behind = (order // 3 + count * (runs[order] == way) for way in (-1, 1))
    return ahead, behind[following], order


def _outer_shells(points: Floats, triangles: Ints) -> tuple[Ints, Ints]:
    """Each triangle's outer shell and its side, in a mesh with non-manifold edges."""
    count, vertices = len(triangles), points[triangles]
    spaces = components(2 * count, *facing_sides(points, triangles)[:2])
    is_outside = _volumes(np.tile(vertices, (2, 1, 1)), spaces, np.repeat([1, -1], count)) > 0
    sides = is_outside[:count].astype(np.int8) - is_outside[count:]
    return np.where(sides > 0, spaces[:count], spaces[count:]), sides


def _volumes(vertices: Floats, shells: Ints, turns: Ints) -> Floats:
    """For each triangle, the signed volume of its shell: 0 if that is too thin to hold any."""
    _, first, shells = np.unique(shells, return_index=True, return_inverse=True)
    areas = area_vectors(vertices)
    cones = np.einsum("ij,ij->i", areas, vertices[:, 0] - vertices[first[shells], 0]) / 3
    volume = np.bincount(shells, cones * turns)
    area = np.bincount(shells, np.linalg.norm(areas, axis=1))
    rounding = FLOAT32_SHARE * np.abs(vertices[first]).max(axis=(1, 2), initial=0.0) / 8
    rounding = np.minimum(rounding, COARSEST_WELD_SHARE * np.sqrt(area))
    holds = np.abs(volume) > area * (FLAT_SHARE * np.sqrt(area) + rounding)
    return np.where(holds, volume, 0.0)[shells]


def _inward_directions(vertices: Floats) -> Floats:
    """For each side of each triangle, the unit direction from it into the triangle."""
    inwards = np.cross(area_vectors(vertices)[:, None], vertices[:, [1, 2, 0]] - vertices)
    lengths = np.linalg.norm(inwards, axis=2, keepdims=True)
    units: Floats = inwards / np.where(lengths > 0, lengths, 1)
    return units.reshape(-1, 3)


def _open_edges(points: Floats, triangles: Ints) -> Ints:
    vertices = points[triangles]
    # A triangle without area may seal a T-junction, but it cannot open anything.
    edges = edges_of(triangles)[0]
    _, firsts, uses = np.unique(edges, return_index=True, return_counts=True)
    uses_with_area = np.bincount(edges[_has_area(vertices)].ravel(), minlength=len(uses))
    odd = min(np.flatnonzero(uses % 2), np.flatnonzero(uses_with_area % 2), key=len)
    folded = np.flatnonzero(_is_folded(vertices, edges.ravel()))
    return sides_of(triangles)[firsts[np.append(odd, folded)]]


def _is_folded(vertices: Floats, edges: Ints) -> Flags:
    """Which edges are the rim of a doubled sheet: all their faces leave them the same way."""
    uses = np.bincount(edges)
    sums = [np.bincount(edges, part) for part in _inward_directions(vertices).T]
    return np.asarray((uses % 2 == 0) & (np.linalg.norm(sums, axis=0) > FOLD_COSINE * uses))


def _face_outwards(points: Floats, triangles: Ints, shell_of: Ints, sides: Ints) -> Ints:
    """Turn the shells outwards, and give `Shells.room_sides`.

    One inside another and wound against it is a cavity.
    """
    rows = np.flatnonzero(sides)
    if not len(rows):
        return sides.copy()
    rows = rows[np.argsort(shell_of[rows], kind="stable")]
    _, first, shells = np.unique(shell_of[rows], return_index=True, return_inverse=True)
    vertices, turns = gather(points, gather(triangles, rows)), sides[rows]
    volume = _volumes(vertices, shells, turns)[first]
    signs = np.where(volume < 0, -1, 1).astype(np.int8)
    outermost = np.arange(len(signs))
    if signs.min() != signs.max():
        spans = [slice(*ends) for ends in zip(first, [*first[1:], len(rows)], strict=True)]
        low = np.minimum.reduceat(vertices.min(axis=1), first)
        high = np.maximum.reduceat(vertices.max(axis=1), first)
        largest_first = np.argsort(-np.abs(volume))
        for shell in largest_first:
            around = (low <= low[shell]).all(axis=1) & (high >= high[shell]).all(axis=1)
            around &= np.abs(volume) > abs(volume[shell]) * (1 + WELD_SHARE)
            for outer in largest_first[around[largest_first]]:
                if _encloses(vertices[spans[outer]], turns[spans[outer]], vertices[spans[shell]]):
                    signs[shell], outermost[shell] = signs[outer], outermost[outer]
                    break
    sides[rows] *= signs[shells]
    room_sides = sides.copy()
    if (signs < 0).any():
        areas = lengths(area_vectors(vertices))
        inward = np.bincount(shells, areas * (turns > 0)) / np.bincount(shells, areas)
        in_room = ((signs < 0) & (inward >= _INWARD_SHARE))[outermost][shells]
        room_sides[rows[in_room]] = (turns * (volume > 0)[shells])[in_room]
    return room_sides


def _encloses(shell: Floats, turns: Ints, inner: Floats) -> bool:
    """Whether the shell winds round the outermost points of `inner`, and a spread of others."""
    points = inner.reshape(-1, 3)
    spread = np.linspace(0, len(points) - 1, _CAVITY_PROBES).astype(int)
    for probe in points[np.unique([*points.argmin(axis=0), *points.argmax(axis=0), *spread])]:
        a, b, c = (shell - probe).swapaxes(0, 1)
        la, lb, lc = (np.linalg.norm(corner, axis=1) for corner in (a, b, c))
        below = la * lb * lc + (a * b).sum(1) * lc + (b * c).sum(1) * la + (c * a).sum(1) * lb
        half_solid_angle = np.arctan2((a * np.cross(b, c)).sum(1), below) @ turns
        if abs(half_solid_angle) < np.pi:
            return False
    return True
