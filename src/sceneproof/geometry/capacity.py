"""What a vessel holds before it spills, between two bounds. Within this module z is up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from manifold3d import Error, Manifold, Mesh64, OpType

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.basins import basins_of, stitched
from sceneproof.geometry.body import Piece, point_piece
from sceneproof.geometry.boxes import box_of, union
from sceneproof.geometry.distance import closest_points, enclosed_point
from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.seams import edge_numbers, sides_of
from sceneproof.geometry.tolerances import COARSEST_WELD_SHARE, CONTACT_DEPTH, WELD_SHARE
from sceneproof.geometry.topology import area_vectors, components, island_rows

_GROWTH = 1 + 4 * WELD_SHARE
"""Solids are grown by this, so that rounding leaves no crack between two that abut."""
_DENT, _HOLLOW = 0.02, 0.1
"""Shares of a solid's own volume. One that holds less than the first is a tank that is drawn solid,
and one that holds more than the second is a wall."""
_FULL, _COMPACT = 2 / 3, 1 / 4
"""Shares of a convex hull: what a tank that is drawn solid fills of its own, and of that of all
that it is joined to."""
_SAME_OUTLINE = 0.9
"""The share of their outlines that a shell and its head have in common."""
_END, _BLUNT = 0.05, 0.4
"""At the first share of its height from its end, a head fills less than the second of its plan."""
_DIRECTIONS = np.random.default_rng(0).normal(size=(256, 3))
_LINER = 0.5
"""A solid within another, with more than this share of its volume, may be the vessel's inside."""


@dataclass(frozen=True)
class Holding:
    low: float
    high: float
    doubt: str = ""
    """Why the two differ, as a clause."""
    spill: Floats | None = None
    """The point at which it overflows. None if no tilt changes what it holds."""


def holding_of(pieces: Sequence[Piece], up: int) -> Holding:
    """Solids are united, and sheets are joined where they share an edge."""
    centre = union(np.array([piece.box for piece in pieces])).mean(axis=0)
    solids: list[Manifold] = []
    sheets: list[TriMesh] = []
    for piece in pieces:
        _sort(piece.mesh, np.roll(piece.points - centre, 2 - up, axis=1), solids, sheets)
    whole = Manifold.batch_boolean(solids, OpType.Add)
    found = [_of_solids(solids, whole)] if solids else []
    if sheets:
        points, triangles = _sealed(sheets, solids)
        held = _of_basins(points, triangles, False, whole)
        held = _with_contact(held, points, triangles, solids)
        # The larger thing is the vessel: a solid stand does not make up for a leaking shell.
        rooms = [_bulk(points[triangles[rows]]) for rows in island_rows(len(points), triangles)]
        if max(rooms, default=0.0) > max((_bulk(_arrays(each)[0]) for each in solids), default=0.0):
            found = [_of_basins(*_arrays(whole), True, whole)] if solids else []
        found.append(held)
    best = max(found, key=lambda each: each.low)
    widest = max(found, key=lambda each: each.high)
    spill = None if best.spill is None else np.roll(best.spill, up - 2) + centre
    if spill is None and best.low == 0:
        spill = centre
    return Holding(best.low, widest.high, widest.doubt or best.doubt, spill)


def _sort(mesh: TriMesh, points: Floats, solids: list[Manifold], sheets: list[TriMesh]) -> None:
    """Adds the mesh's closed shells to the solids, and the rest of it to the sheets."""
    shells = mesh.shells
    triangles = np.where(shells.sides[:, None] < 0, shells.welded[:, ::-1], shells.welded)
    labels = np.where(shells.sides != 0, shells.labels, -1)
    closed = []
    for label in np.unique(labels).tolist():
        own = TriMesh(points, triangles).subset(np.flatnonzero(labels == label))
        if label >= 0 and (shell := _solid(own, mesh.reach)) is not None:
            closed.append(shell)
        else:
            sheets.append(TriMesh(own.points, own.triangles, mesh.reach))
    if not closed:
        return
    outwards = max(closed, key=lambda each: each[0].volume())[1]  # A mirror turns them all over.
    cavities = [shell for shell, way in closed if way != outwards]
    for shell in (shell for shell, way in closed if way == outwards):
        for cavity in (each for each in cavities if each.volume() < _bulk(_arrays(shell)[0])):
            shell -= cavity
        middle = np.reshape(shell.bounding_box(), (2, 3)).mean(axis=0)
        solids.append(shell.translate(-middle).scale([_GROWTH] * 3).translate(middle))


def _solid(mesh: TriMesh, reach: float) -> tuple[Manifold, bool] | None:
    """A closed shell, and whether it faces outwards. None if it is no manifold."""
    points, triangles = mesh.points, mesh.triangles
    for is_stitched in (False, True):
        if is_stitched:
            points, triangles = stitched(points, triangles, reach)
        faces = np.array(triangles[:, :: 1 if mesh.volume > 0 else -1], np.uint64, order="C")
        solid = Manifold(Mesh64(np.array(points), faces))
        if solid.status() == Error.NoError and not solid.is_empty():
            return solid, mesh.volume > 0
    return None


def _arrays(solid: Manifold) -> tuple[Floats, Ints]:
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties)[:, :3], np.array(mesh.tri_verts, np.int64)


def _hull(points: Floats) -> float:
    return float(Manifold.hull_points(points.reshape(-1, 3)).volume())


def _bulk(points: Floats) -> float:
    """About the volume of their convex hull, which is slow to find for a fine sphere."""
    points = points.reshape(-1, 3)
    if len(points) > len(_DIRECTIONS):
        spread = points / np.maximum(np.ptp(points, axis=0), CONTACT_DEPTH)
        points = points[np.unique([(spread @ each).argmax() for each in _DIRECTIONS])]
    return _hull(points)


def _of_basins(points: Floats, triangles: Ints, is_solid: bool, solids: Manifold) -> Holding:
    if not (basins := basins_of(points, triangles, is_solid)):
        return Holding(0.0, 0.0)
    largest = max(basins, key=lambda each: each.volume)
    total, low = sum(each.volume for each in basins), largest.volume
    if not solids.is_empty() and largest.volume > _DENT * solids.volume():
        low = min(low, float((Manifold.hull_points(largest.wetted) - solids).volume()))
    has_several = total - largest.volume > largest.volume - low
    doubt = "it has several compartments" if has_several else "solid parts lie within it"
    return Holding(low, total, doubt, largest.spill)


def _of_solids(solids: list[Manifold], whole: Manifold) -> Holding:
    """What their walls hold, or else the volume of the tank that they stand for."""
    held = _of_basins(*_arrays(whole), True, whole)
    main = max(solids, key=lambda each: _bulk(_arrays(each)[0]))
    if held.high > (_DENT if held.spill is None else _HOLLOW) * main.volume():
        if held.high < main.volume() and solids[1:] and not basins_of(*_arrays(main), True):
            return replace(held, high=main.volume(), doubt="its solids may be walls or content")
        return held
    volume, room = float(whole.volume()), _bulk(_arrays(_part_with(whole, main))[0])
    tank = _with_heads(main, solids)
    is_full = tank.volume() >= max(_FULL * _bulk(_arrays(tank)[0]), _COMPACT * room)
    if not is_full or held.high > _DENT * main.volume():
        return replace(
            held, high=max(held.high, volume), doubt="its solids may be walls or content"
        )
    for each in solids:
        is_large = _LINER * main.volume() < each.volume() < main.volume() / _GROWTH**6
        if is_large and (each - main).volume() < _HOLLOW * each.volume():
            return Holding(float(each.volume()), volume, "one solid lies within another")
    least = min(_without_plinths(each, solids) for each in (main, *_shells_on(main, solids)))
    return Holding(least, volume, "its plinth, legs and other solids may count or not")


def _shells_on(main: Manifold, solids: list[Manifold]) -> Iterator[Manifold]:
    """The solids that may be the tank, if the largest is only what that stands on."""
    above = (each for each in solids if _centre(each)[2] > main.bounding_box()[5])
    return (x for x in above if x.volume() > _HOLLOW * main.volume() and _is_blunt(x, 1 - _END))


def _without_plinths(shell: Manifold, solids: list[Manifold]) -> float:
    """The volume of a shell and its heads. A head tapers, and a plinth stands flat."""
    base = shell.bounding_box()[2]
    kept = [each for each in solids if _centre(each)[2] > base or not _is_blunt(each, _END)]
    return float(_with_heads(shell, kept).volume())


def _is_blunt(solid: Manifold, share: float) -> bool:
    """Whether it fills most of its plan at that share of its height."""
    low, high = solid.bounding_box()[2::3]
    return bool(solid.slice(low + share * (high - low)).area() > _BLUNT * solid.project().area())


def _part_with(whole: Manifold, main: Manifold) -> Manifold:
    parts = whole.decompose()
    return max(parts, key=lambda each: (each ^ main).volume()) if parts[1:] else whole


def _with_heads(main: Manifold, solids: list[Manifold]) -> Manifold:
    """With the solids that continue it: seen along the line to them, they have its outline."""
    kept = [main]
    for other in (each for each in solids if each is not main):
        way = _centre(other) - _centre(main)
        if not way.any():
            continue
        turn = np.linalg.svd(way[None])[2][[1, 2, 0]]
        turn[0] *= np.linalg.det(turn)
        matrix = np.column_stack([turn, np.zeros(3)])
        one, two = (each.transform(matrix).project() for each in (main, other))
        if (one ^ two).area() >= _SAME_OUTLINE * (one + two).area():
            kept.append(other)
    return _part_with(Manifold.batch_boolean(kept, OpType.Add), main)


def _centre(solid: Manifold) -> Floats:
    """Of its surface."""
    points, triangles = _arrays(solid)
    corners = points[triangles]
    return np.asarray(np.average(corners.mean(axis=1), 0, lengths(area_vectors(corners))))


def _rims(triangles: Ints) -> Iterator[Ints]:
    """The open edges (k, 2) of each hole."""
    edges = sides_of(triangles)
    numbers = edge_numbers(edges)
    if len(edges := edges[np.bincount(numbers)[numbers] == 1]):
        labels = components(int(edges.max()) + 1, *edges.T)[edges[:, 0]]
        yield from (edges[labels == each] for each in np.unique(labels))


def _sealed(sheets: list[TriMesh], solids: list[Manifold]) -> tuple[Floats, Ints]:
    """The sheets as one surface, with a cap on each hole that a plate or a flat sheet covers."""
    mesh = concatenate(sheets)
    points, triangles = stitched(mesh.points, mesh.triangles, max(each.reach for each in sheets))
    plates = [(Piece(TriMesh(*_arrays(each))), each) for each in solids]
    flats = [Piece(each) for each in _islands(points, triangles) if _is_convex_sheet(each)]
    for rim in list(_rims(triangles)):
        corners = points[np.unique(rim)]
        is_covered = any(
            _touches(piece, corners) and _is_nearly(solid.volume(), _hull(piece.points))
            for piece, solid in plates
        )
        others = (each for each in flats if not (each.points == corners[0]).all(axis=1).any())
        if is_covered or any(_touches(each, corners) for each in others):
            cap = np.column_stack([np.full(len(rim), len(points)), rim])
            points = np.concatenate([points, corners.mean(axis=0, keepdims=True)])
            triangles = np.concatenate([triangles, cap])
    return points, triangles


def _islands(points: Floats, triangles: Ints) -> list[TriMesh]:
    mesh = TriMesh(points, triangles)
    return [mesh.subset(rows) for rows in island_rows(len(points), triangles)]


def _is_nearly(value: float, whole: float) -> bool:
    return value >= whole * (1 - COARSEST_WELD_SHARE)


def _is_convex_sheet(mesh: TriMesh) -> bool:
    """Whether it is flat, and fills its convex outline."""
    areas = area_vectors(mesh.points[mesh.triangles])
    normal = areas[lengths(areas).argmax()] / lengths(areas).max()
    if np.ptp(mesh.points @ normal) > CONTACT_DEPTH:
        return False
    prism = _hull(np.concatenate([mesh.points, mesh.points + normal]))
    return _is_nearly(float(lengths(areas).sum()), prism)


def _touches(piece: Piece, points: Floats) -> bool:
    """Whether every point lies on or in the piece."""
    if ((box_of(points) - piece.box) * [[-1], [1]]).max() > CONTACT_DEPTH:
        return False
    apart = points[closest_points(piece, points)[:, -1] > CONTACT_DEPTH]
    return all(enclosed_point(point_piece(each), piece) is not None for each in apart)


def _with_contact(
    held: Holding, points: Floats, triangles: Ints, solids: list[Manifold]
) -> Holding:
    """Another part may close the lowest opening without sharing an edge with it."""
    if not (rims := list(_rims(triangles))) or (held.spill is None and held.high > 0):
        return held
    ends = points[np.unique(np.concatenate(rims))]
    lowest = ends[[ends[:, 2].argmin()]] if held.spill is None else held.spill[None]
    pieces = [Piece(each) for each in _islands(points, triangles)]
    pieces += [Piece(TriMesh(*_arrays(each))) for each in solids]
    if sum(_touches(each, lowest) for each in pieces) < 2:
        return held
    everything = _hull(np.concatenate([each.points for each in pieces]))
    doubt = "its parts meet without sharing their edges, and may leak there"
    return replace(held, high=max(held.high, everything), doubt=doubt)


def volumes_of(one: Sequence[Piece], other: Sequence[Piece]) -> tuple[float, float, float]:
    """The volume of the solids of each, and that which they have in common."""
    wholes = []
    for pieces in (one, other):
        solids: list[Manifold] = []
        for piece in pieces:
            _sort(piece.mesh, piece.points - one[0].box[0], solids, [])
        wholes.append(Manifold.batch_boolean(solids, OpType.Add))
    return wholes[0].volume(), wholes[1].volume(), (wholes[0] ^ wholes[1]).volume()
