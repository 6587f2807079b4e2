"""Rigid registration of paired points or of surfaces, and the Hausdorff distance that is left."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from sceneproof.geometry.arrays import Floats, packed
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.distance import closest_points
from sceneproof.geometry.kernels.proximity import directed_hausdorff
from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.tolerances import FIT_SHARE, LIKE_SHARE, NEGLIGIBLE_SHARE, SLACK
from sceneproof.geometry.topology import area_vectors

_REWEIGHTINGS = 60
_PROBES = 48
_FIT_SAMPLES = 600
_FIT_STEPS = 25
_MOST_ANCHORS = 512
_MOST_VERIFIED = 12
_MOST_POLES = 48
_MOVES_REFINED = 4


def rigid_fit(source: Floats, target: Floats) -> Floats:
    """The rotation and translation (4, 4), never a mirror, from source points to their targets.

    It minimises the sum of distances, not of their squares, so a few outliers do not bias it.
    """
    if not len(source):
        return np.eye(4)
    rounding = NEGLIGIBLE_SHARE * float(np.ptp(source, axis=0).max()) or NEGLIGIBLE_SHARE
    weights = np.ones(len(source))
    residuals = np.zeros(len(source))
    for _ in range(_REWEIGHTINGS):
        move = _least_squares_fit(source, target, weights)
        before, residuals = residuals, np.linalg.norm(transform(source, move) - target, axis=1)
        if np.abs(residuals - before).max() <= max(rounding, residuals.max() * FIT_SHARE):
            break
        weights = 1 / np.maximum(residuals, rounding)
    return move


def _least_squares_fit(source: Floats, target: Floats, weights: Floats) -> Floats:
    """The proper rigid move with the least weighted sum of squared residuals (Kabsch)."""
    weights = weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    covariance = ((source - source_centre) * weights[:, None]).T @ (target - target_centre)
    move = np.eye(4)
    move[:3, :3] = nearest_rotations(covariance, proper=True)
    move[3, :3] = target_centre - source_centre @ move[:3, :3]
    return move


def fitted_rotations(source: Floats, targets: Floats) -> Floats:
    """The (k, 3, 3) proper rotations that best turn points (n, 3) into each of (k, n, 3)."""
    return nearest_rotations((source - source.mean(axis=0)).T @ targets, proper=True)


def surface_deviation(a: Body, b: Body, precision: float) -> tuple[float, Floats]:
    """The farthest that a point of either surface lies from the other, and that point.

    The true distance is no less, and at most `precision` more.
    """
    one, other = _merged(a), _merged(b)
    distance, point = 0.0, one.used_points[0]
    # The corners usually come close to the answer, which spares most of the splitting.
    for source, target in ((one, other), (other, one)):
        gaps = closest_points(target, source.used_points)[:, 6]
        if gaps.max() > distance:
            distance, point = float(gaps.max()), source.used_points[gaps.argmax()]
    for source, target in ((one, other), (other, one)):
        found, where = directed_hausdorff(source.bvh, target.bvh, distance, max(precision, SLACK))
        if math.isnan(found):
            raise ArithmeticError("the surfaces could not be compared to that precision")
        if found > distance:
            distance, point = found, np.array(where)
    return distance, point


def align_surfaces(a: Body, b: Body) -> Floats:
    """The best rotation and translation (4, 4) found of a onto b. It is never a mirror."""
    one, other = _merged(a), _merged(b)
    ranking = _MoveRanking(one, other)
    moves = ranking.best_first(np.array(list(_initial_moves(one, other))))[:_MOVES_REFINED]
    if ranking.worst_residual(moves[0]) > SLACK:
        samples = _samples(one, _FIT_SAMPLES)
        refined = [_refine(samples, other, move) for move in moves]
        moves = ranking.best_first(np.array([*moves, *refined]))
    best: Floats = moves[0]
    return best


class _MoveRanking:
    """Ranks moves by their residuals at a few probes, and verifies the best on every point.

    The worst point of each verification becomes a probe. So a shape that is symmetric but for one
    notch is soon ranked by its notch. `way` is 0 from a to b, and 1 from b to a.
    """

    def __init__(self, a: Piece, b: Piece) -> None:
        self._pieces = a, b
        self._probes = [_samples(a, _PROBES), _samples(b, _PROBES)]

    def best_first(self, moves: Floats) -> Floats:
        residuals = np.maximum(
            *(self._residuals(self._probes[way], way, moves).max(axis=1) for way in (0, 1))
        )
        verified = np.zeros(len(moves), dtype=bool)
        for _ in range(_MOST_VERIFIED):
            if verified[best := residuals.argmin()]:
                break
            verified[best] = True
            for way in (0, 1):
                points = self._pieces[way].used_points
                worst = points[None, self._residuals(points, way, moves[None, best]).argmax()]
                self._probes[way] = np.concatenate([self._probes[way], worst])
                residuals = np.maximum(residuals, self._residuals(worst, way, moves)[:, 0])
        return moves[np.lexsort((residuals, ~verified))]

    def worst_residual(self, move: Floats) -> float:
        residuals = [self._residuals(self._probes[way], way, move[None]).max() for way in (0, 1)]
        return float(max(residuals))

    def _residuals(self, points: Floats, way: int, moves: Floats) -> Floats:
        moved = transform(points, packed(np.linalg.inv(moves)) if way else moves)
        closest = closest_points(self._pieces[1 - way], moved.reshape(-1, 3))
        return closest[:, 6].reshape(len(moves), -1)


def _merged(body: Body) -> Piece:
    if not any(len(piece.mesh.triangles) for piece in body.pieces):
        raise ValueError("a body without triangles has no surface to compare")
    if len(body.pieces) == 1:
        return body.pieces[0]
    return Piece(concatenate([TriMesh(each.points, each.mesh.triangles) for each in body.pieces]))


def _weighted_faces(piece: Piece) -> tuple[Floats, Floats]:
    """The triangles' corners, and each one's share of the area."""
    vertices = piece.points[piece.mesh.leaves]
    areas = np.linalg.norm(area_vectors(vertices), axis=1)
    return vertices, areas / areas.sum() if areas.any() else np.full(len(areas), 1 / len(areas))


def _samples(piece: Piece, count: int) -> Floats:
    """Points spread evenly over the surface, the same on every run."""
    vertices, shares = _weighted_faces(piece)
    faces = np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count)
    weights = np.random.default_rng(0).dirichlet(np.ones(3), count)
    samples: Floats = np.einsum("ij,ijk->ik", weights, vertices[faces])
    return samples


def _principal_axes(piece: Piece) -> tuple[Floats, Floats, Floats]:
    """The surface's centroid, its variances, and their axes as the rows of a rotation."""
    vertices, shares = _weighted_faces(piece)
    centre = shares @ vertices.mean(axis=1)
    vertices = vertices - centre
    terms = np.concatenate([vertices, vertices.sum(axis=1, keepdims=True)], axis=1)
    covariance = (terms * shares[:, None, None]).reshape(-1, 3).T @ terms.reshape(-1, 3) / 12
    variances, axes = np.linalg.eigh(covariance)
    return centre, variances, axes.T * np.sign(np.linalg.det(axes))


def _initial_moves(a: Piece, b: Piece) -> Iterator[Floats]:
    (centre_a, variances, axes_a), (centre_b, _, axes_b) = _principal_axes(a), _principal_axes(b)
    rotations = [np.eye(3)]
    for order in itertools.permutations(range(3)):
        for signs in itertools.product((1, -1), repeat=3):
            if np.linalg.det(turn := np.diag(signs)[list(order)]) > 0:
                rotations.append(axes_a.T @ turn @ axes_b)
    # Where two variances are alike their axes are arbitrary, and the vertices must decide.
    alike = np.diff(variances) <= LIKE_SHARE * variances[2]
    if alike.any():
        points_a, points_b = a.used_points - centre_a, b.used_points - centre_b
        if alike.all():
            pole_a = points_a[np.linalg.norm(points_a, axis=1).argmax()]
            radii_b = np.linalg.norm(points_b, axis=1)
            poles_b = _most_like(points_b, radii_b, np.linalg.norm(pole_a), _MOST_POLES)
        else:
            lone = 2 if alike[0] else 0
            pole_a, poles_b = axes_a[lone], np.array([axes_b[lone], -axes_b[lone]])
        most = _MOST_ANCHORS // len(poles_b)
        for pole_b in poles_b:
            rotations += _turns_about(points_a, pole_a, points_b, pole_b, most)
    for rotation in rotations:
        move = np.eye(4)
        move[:3, :3], move[3, :3] = rotation, centre_b - centre_a @ rotation
        yield move


def _most_like(points: Floats, values: Floats, wanted: float | np.floating, most: int) -> Floats:
    """The distinct points whose values are nearest to the one that is wanted."""
    residuals = np.abs(values - wanted)
    best = np.argsort(residuals, kind="stable")[: 8 * most]
    best = best[residuals[best] <= residuals.min() + LIKE_SHARE * np.abs(points).max()]
    distinct = np.sort(np.unique(points[best], axis=0, return_index=True)[1])
    like: Floats = points[best[distinct[:most]]]
    return like


def _turns_about(a: Floats, pole_a: Floats, b: Floats, pole_b: Floats, most: int) -> list[Floats]:
    """Rotations that take pole to pole, and a's farthest point from its pole to a like one of b."""
    if not (pole_a.any() and pole_b.any()):
        return []
    pole_a, pole_b = pole_a / np.linalg.norm(pole_a), pole_b / np.linalg.norm(pole_b)
    radii_a = np.linalg.norm(np.cross(a, pole_a), axis=1)
    radii_b = np.linalg.norm(np.cross(b, pole_b), axis=1)
    anchor = a[radii_a.argmax()]
    residuals = np.hypot(radii_b - radii_a.max(), b @ pole_b - anchor @ pole_a)
    frames = [_frame(pole_b, match) for match in _most_like(b, residuals, 0.0, most)]
    return [_frame(pole_a, anchor).T @ frame for frame in frames]


def _frame(pole: Floats, point: Floats) -> Floats:
    """A rotation whose rows are the pole, then the way from it to the point, then their normal."""
    outwards = np.linalg.qr(np.column_stack([pole, point]))[0][:, 1]
    outwards = math.copysign(1, outwards @ point) * outwards
    return np.array([pole, outwards, np.cross(pole, outwards)])


def _refine(samples: Floats, target: Piece, move: Floats) -> Floats:
    """Point-to-plane ICP, reweighted so that outliers count less."""
    for _ in range(_FIT_STEPS):
        moved = transform(samples, move)
        closest = closest_points(target, moved)
        centre = moved.mean(axis=0)
        offsets, gaps = closest[:, :3] - moved, closest[:, 6:]
        # Off the rim of a sheet, the way to the surface is not its normal.
        normals = np.divide(offsets, gaps, out=closest[:, 3:6].copy(), where=gaps > SLACK)
        weights = 1 / np.sqrt(np.maximum(gaps, np.median(gaps) + SLACK))
        jacobian = np.hstack([np.cross(moved - centre, normals), normals]) * weights
        wanted = np.einsum("ij,ij->i", offsets, normals) * weights[:, 0]
        step = np.linalg.lstsq(jacobian, wanted, rcond=FIT_SHARE)[0]
        nudged = moved + np.cross(step[:3], moved - centre) + step[3:]
        move = _least_squares_fit(samples, nudged, np.ones(len(samples)))
        if np.abs(nudged - moved).max() < SLACK:
            break
    return move
