"""Parts combined with others: cut, painted, wrapped in a hull or blended."""

from dataclasses import replace
from typing import Any

import numpy as np
from manifold3d import Manifold, OpType

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.fields import BuildBudget, PartError
from sceneproof.builder.assets.parts.solids import BuiltPart, PartSolid, box_around, transformed
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.body import Piece
from sceneproof.geometry.boxes import box_gaps, box_of, transform
from sceneproof.geometry.distance import closest_points
from sceneproof.geometry.tolerances import ROUNDOFF

_GROWTH = 1e-5
"""Tools grow by this share, so that one flush with a face leaves no film over the hole."""
_CUT_CREASE = 50.0
_SAMPLE = 24
_BLEND_CELLS = 90_000
"""In the grid of a blend, at full detail."""
_COARSE_STRIDE = 3
_THINNEST_CELLS = 3
"""Cells. A thinner part would break up, so it is left as it is."""


def cut(parts: list[BuiltPart], tools: list[BuiltPart], budget: BuildBudget) -> list[BuiltPart]:
    left, _, changed = _split(parts, tools, budget, keep_inside=False)
    if not left or not changed:
        raise _miss_error(f"the cut removes {'nothing' if left else 'everything'}", parts, tools)
    return left


def painted(parts: list[BuiltPart], tools: list[BuiltPart], budget: BuildBudget) -> list[BuiltPart]:
    """Each tool in turn gives its look to what it encloses."""
    for tool in tools:
        outside, inside, changed = _split(parts, [tool], budget, keep_inside=True)
        if not changed:
            raise _miss_error("the paint covers nothing", parts, [tool])
        inside = [replace(it, name=f"{it.name}/{tool.name}", style=tool.style) for it in inside]
        parts = outside + inside
    return parts


def _split(
    parts: list[BuiltPart], tools: list[BuiltPart], budget: BuildBudget, keep_inside: bool
) -> tuple[list[BuiltPart], list[BuiltPart], bool]:
    """What lies outside the tools, what lies inside, and whether they met anything."""
    boxes = np.concatenate([tool.boxes for tool in tools])
    budget.spend("cut", sum(tool.triangle_count for tool in tools) + len(boxes) ** 2 // 20)
    budget.spend("crossings", int((box_gaps(boxes[:, None], boxes) == 0).sum() - len(boxes)) // 2)
    budget.spend("copies", sum(len(part.matrices) for part in parts))
    manifolds = [manifold for tool in tools for manifold in tool.manifolds()]
    grown = [_grown(manifold, box) for manifold, box in zip(manifolds, boxes, strict=True)]
    outside, inside, changed = [], [], False
    for part in parts:
        uncut, manifold = [], part.solid.manifold
        for matrix, box in zip(part.matrices, part.boxes, strict=True):
            near = [grown[index] for index in np.flatnonzero(box_gaps(box, boxes) == 0)]
            if not near:
                uncut.append(matrix)
                continue
            budget.spend("cut", manifold.num_tri() + sum(each.num_tri() for each in near) + 100)
            budget.spend("close_pairs", _close_pairs([transformed(manifold, matrix), *near]))
            tool = transformed(Manifold.batch_boolean(near, OpType.Add), np.linalg.inv(matrix))
            enclosed, rest = manifold.split(tool)
            if enclosed.volume() <= manifold.volume() * ROUNDOFF:
                uncut.append(matrix)
                continue
            changed = True
            outside += _remainder(part, rest, matrix)
            inside += _remainder(part, enclosed, matrix) if keep_inside else []
        if uncut:
            outside.append(replace(part, matrices=np.array(uncut)))
    return outside, inside, changed


def _close_pairs(manifolds: list[Any]) -> int:
    """About how many triangles of different solids lie close, which is what a cut costs."""
    meshes = (PartSolid(manifold).mesh for manifold in manifolds)
    each = [box_of(mesh.points[mesh.triangles]) for mesh in meshes]
    boxes, owners = np.concatenate(each), np.repeat(np.arange(len(each)), [*map(len, each)])
    sample = np.random.default_rng(0).integers(len(boxes), size=_SAMPLE)
    counts = [((box_gaps(boxes[n], boxes) == 0) & (owners != owners[n])).sum() for n in sample]
    return int(np.mean(counts) * len(boxes) / 2)


def _grown(manifold: Any, box: Floats) -> Any:
    middle = box.mean(axis=0)
    return manifold.translate(tuple(-middle)).scale((1 + _GROWTH,) * 3).translate(tuple(middle))


def _remainder(part: BuiltPart, manifold: Any, matrix: Floats) -> list[BuiltPart]:
    manifold = manifold.as_original().simplify(np.ptp(part.solid.box, axis=0).min() * _GROWTH)
    if manifold.is_empty() or manifold.volume() <= 0:
        return []
    solid = replace(part.solid, manifold=manifold, crease=min(part.solid.crease, _CUT_CREASE))
    return [replace(part, solid=solid, matrices=matrix[None])]


def _miss_error(fact: str, parts: list[BuiltPart], tools: list[BuiltPart]) -> PartError:
    tool, span = (" to ".join(map(wording.point, box_around(each))) for each in (tools, parts))
    return PartError(f"{fact}: it spans {tool}, and the part {span}. Move or resize it")


def hull(parts: list[BuiltPart]) -> PartSolid:
    points = [transform(part.solid.mesh.points, part.matrices).reshape(-1, 3) for part in parts]
    return PartSolid(Manifold.hull_points(np.vstack(points)))


def blended(parts: list[BuiltPart], radius: float, budget: BuildBudget) -> list[BuiltPart]:
    """Parts of one look are joined, with a fillet of about that radius where they meet."""
    out = []
    for style in dict.fromkeys(part.style for part in parts):
        alike = [part for part in parts if part.style == style]
        size = np.ptp(box_around(alike), axis=0) + radius
        cell = max((size.prod() / _BLEND_CELLS) ** (1 / 3), size.max() / 150) / budget.detail**0.5
        thick = [part for part in alike if _thickness(part) >= _THINNEST_CELLS * cell]
        if sum(len(part.matrices) for part in thick) < 2:
            out += alike
            continue
        out.append(BuiltPart("", _smooth_union(thick, radius, cell, budget), style))
        out += [part for part in alike if part not in thick]
    if all(part in parts for part in out):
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
    return PartSolid.from_mesh(points * cell + low, triangles, crease=100)


def _signed_distances(part: BuiltPart, low: Floats, shape: Ints, cell: float) -> Floats:
    """Signed distances on a grid. Away from the surface they come from a coarser grid."""
    surface, (manifold,) = Piece(part.mesh()), part.manifolds()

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
