"""Joins parts by a smooth union of their distance fields, or by their convex hull."""

from dataclasses import replace

import numpy as np
from manifold3d import Manifold

from sceneproof.builder.assets.parts.limits import BuildBudget, PartError
from sceneproof.builder.assets.parts.placing import surface_of
from sceneproof.builder.assets.parts.solids import BuiltPart, PartSolid, box_around, manifold_of
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.distance import closest_points

_CELLS = 90_000
"""In the grid of a blend, at full detail."""
_COARSE_STRIDE = 3
_THINNEST_CELLS = 3
"""Cells. A thinner part would break up, so it is left as it is."""


def hull(parts: list[BuiltPart]) -> PartSolid:
    points = [transform(part.solid.mesh.points, part.matrices).reshape(-1, 3) for part in parts]
    return PartSolid(Manifold.hull_points(np.vstack(points)))


def blended(parts: list[BuiltPart], radius: float, budget: BuildBudget) -> list[BuiltPart]:
    """Parts of one look are joined, with a fillet of about that radius where they meet."""
    out, joined = [], False
    for style in dict.fromkeys(part.style for part in parts):
        alike = [part for part in parts if part.style == style]
        size = np.ptp(box_around(alike), axis=0) + radius
        cell = max((size.prod() / _CELLS) ** (1 / 3), size.max() / 150) / budget.detail**0.5
        thick = [part for part in alike if _thickness(part) >= _THINNEST_CELLS * cell]
        if sum(len(part.matrices) for part in thick) < 2:
            out += alike
            continue
        joined = True
        out.append(BuiltPart("", _smooth_union(thick, radius, cell, budget), style))
        out += [part for part in alike if part not in thick]
    if not joined:
        raise PartError('"blend" needs two parts of one colour that are not thin. Leave it out')
    return out


def _thickness(part: BuiltPart) -> float:
    """An estimate: exact for a ball, and somewhat too large for a rod or a plate."""
    manifold = part.solid.manifold
    scale = np.linalg.svd(part.matrices[:, :3, :3], compute_uv=False).min()
    usual = 6 * manifold.volume() / manifold.surface_area()
    return float(min(usual, np.ptp(part.solid.box, axis=0).min()) * scale)


def _smooth_union(
    parts: list[BuiltPart], radius: float, cell: float, budget: BuildBudget
) -> PartSolid:
    reach, box = radius + 2 * cell, box_around(parts)
    low = box[0] - radius / 2 - 2 * cell
    shape = np.ceil((box[1] + box[0] - 2 * low) / cell).astype(int) + 1
    field = np.full(shape, reach)
    for part in parts:
        for matrix, own in zip(part.matrices, part.boxes, strict=True):
            first = np.maximum((own[0] - reach - low) // cell, 0).astype(int)
            last = np.minimum((own[1] + reach - low) // cell + 2, shape).astype(int)
            budget.spend("blend", int((last - first).prod()) + 5000)
            window = tuple(map(slice, first, last))
            copy = replace(part, matrices=matrix[None])
            distance = _signed_distances(copy, low + first * cell, last - first, cell)
            distance = distance.clip(max=reach)
            overlap = np.maximum(radius - abs(field[window] - distance), 0)
            field[window] = np.minimum(field[window], distance) - overlap**2 / (4 * radius)
    field = np.pad(field[1:-1, 1:-1, 1:-1], 1, constant_values=cell)
    points, triangles = _surface_net(field)
    budget.spend("made", len(triangles))
    return PartSolid(manifold_of(points * cell + low, triangles), crease=100)


def _signed_distances(part: BuiltPart, low: Floats, shape: Ints, cell: float) -> Floats:
    """Signed distances on a grid. Away from the surface they come from a coarser grid."""
    surface, (manifold,) = surface_of([part]), part.manifolds()

    def exact(cells: Ints) -> Floats:
        points = low + cells * cell
        inside = np.array(manifold.winding_number(points), bool)
        return np.asarray(closest_points(surface, points)[:, 6] * np.where(inside, -1, 1))

    coarse = (shape // _COARSE_STRIDE + 2).tolist()
    distance = exact(np.indices(coarse).reshape(3, -1).T * _COARSE_STRIDE).reshape(coarse)
    for count in shape:
        before, past = np.divmod(np.arange(count), _COARSE_STRIDE)
        distance = np.moveaxis(distance, 0, 2)
        start, end = distance[..., before], distance[..., before + 1]
        distance = start + (end - start) * past / _COARSE_STRIDE
    near = abs(distance) < 2.5 * cell
    distance[near] = exact(np.argwhere(near))
    return distance


def _surface_net(field: Floats) -> tuple[Floats, Ints]:
    """Surface nets: a point in each cell that the surface crosses, a quad round each such edge."""
    inside, quads, crossings = field < 0, [], []
    for axis in range(3):
        along, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        starts = np.argwhere(np.diff(inside, axis=axis))
        here, there = field[tuple(starts.T)], field[tuple((starts + along).T)]
        crossings.append(starts + np.outer((here / (here - there)).clip(0.01, 0.99), along))
        around = starts[:, None] - np.array([u + v, v, 0 * u, u])
        cells = np.ravel_multi_index(tuple(np.moveaxis(around, 2, 0)), field.shape)
        quads.append(np.where((here < 0)[:, None], cells, cells[:, ::-1]))
    corners = np.unique(np.vstack(quads).ravel(), return_inverse=True)[1]
    sums = [np.bincount(corners, each.repeat(4)) for each in np.vstack(crossings).T]
    points = np.column_stack(sums) / np.bincount(corners)[:, None]
    return points, corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
