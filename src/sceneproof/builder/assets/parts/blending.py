"""Parts melted into one skin, or wrapped in one."""

from dataclasses import replace

import numpy as np
from manifold3d import Manifold

from sceneproof.builder.assets.parts.limits import Budget, Mistake
from sceneproof.builder.assets.parts.pieces import BuiltPart, PartSolid, box_around, solid_of
from sceneproof.builder.assets.parts.placing import feet_on, surface_of
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import transform

_CELLS = 90_000
_STRIDE = 3
_THINNEST = 3
"""Cells. A thinner part would break up, so it is left as it is."""


def hull(pieces: list[BuiltPart]) -> PartSolid:
    points = [transform(piece.form.arrays[0], piece.places).reshape(-1, 3) for piece in pieces]
    return PartSolid(Manifold.hull_points(np.vstack(points)))


def blended(pieces: list[BuiltPart], radius: float, budget: Budget) -> list[BuiltPart]:
    """Those that look alike are joined, with a fillet of about that radius where they meet."""
    out, joined = [], False
    for look in dict.fromkeys(piece.look for piece in pieces):
        alike = [piece for piece in pieces if piece.look == look]
        size = np.ptp(box_around(alike), axis=0) + radius
        cell = max((size.prod() / _CELLS) ** (1 / 3), size.max() / 150) / budget.detail**0.5
        thick = [piece for piece in alike if _thickness(piece) >= _THINNEST * cell]
        if sum(len(piece.places) for piece in thick) < 2:
            out += alike
            continue
        joined = True
        out.append(BuiltPart("", _melted(thick, radius, cell, budget), look))
        out += [piece for piece in alike if piece not in thick]
    if not joined:
        raise Mistake('"blend" needs two parts of one colour that are not thin. Leave it out')
    return out


def _thickness(piece: BuiltPart) -> float:
    """A ball's diameter, and rather more than a rod's or a plate's thickness."""
    solid = piece.form.solid
    scale = np.linalg.svd(piece.places[:, :3, :3], compute_uv=False).min()
    usual = 6 * solid.volume() / solid.surface_area()
    return float(min(usual, np.ptp(piece.form.box, axis=0).min()) * scale)


def _melted(pieces: list[BuiltPart], radius: float, cell: float, budget: Budget) -> PartSolid:
    reach, box = radius + 2 * cell, box_around(pieces)
    low = box[0] - radius / 2 - 2 * cell
    shape = np.ceil((box[1] + box[0] - 2 * low) / cell).astype(int) + 1
    field = np.full(shape, reach)
    for piece in pieces:
        for place, own in zip(piece.places, piece.boxes, strict=True):
            first = np.maximum((own[0] - reach - low) // cell, 0).astype(int)
            last = np.minimum((own[1] + reach - low) // cell + 2, shape).astype(int)
            budget.spend("blend", int((last - first).prod()) + 5000)
            window = tuple(map(slice, first, last))
            copy = replace(piece, places=place[None])
            far = _distances(copy, low + first * cell, last - first, cell).clip(max=reach)
            shared = np.maximum(radius - abs(field[window] - far), 0)
            field[window] = np.minimum(field[window], far) - shared**2 / (4 * radius)
    field = np.pad(field[1:-1, 1:-1, 1:-1], 1, constant_values=cell)
    points, triangles = _surface_net(field)
    budget.spend("made", len(triangles))
    return PartSolid(solid_of(points * cell + low, triangles), crease=100)


def _distances(piece: BuiltPart, low: Floats, shape: Ints, cell: float) -> Floats:
    """On a grid, negative inside. Away from the surface, a coarser grid is good enough."""
    surface, (solid,) = surface_of([piece]), piece.solids()

    def exact(cells: Ints) -> Floats:
        points = low + cells * cell
        inside = np.array(solid.winding_number(points), bool)
        return np.asarray(feet_on(surface, points)[:, 6] * np.where(inside, -1, 1))

    coarse = (shape // _STRIDE + 2).tolist()
    far = exact(np.indices(coarse).reshape(3, -1).T * _STRIDE).reshape(coarse)
    for count in shape:
        before, past = np.divmod(np.arange(count), _STRIDE)
        far = np.moveaxis(far, 0, 2)
        far = far[..., before] + (far[..., before + 1] - far[..., before]) * past / _STRIDE
    near = abs(far) < 2.5 * cell
    far[near] = exact(np.argwhere(near))
    return far


def _surface_net(field: Floats) -> tuple[Floats, Ints]:
    """A point in each cell that the surface crosses, and a quad round each edge that it does."""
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
