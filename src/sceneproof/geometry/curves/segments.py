"""Curves of any basis as Bézier segments, and their primvars along those segments."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints

_TO_BEZIER = {
    "linear": np.eye(2),
    "bezier": np.eye(4),
    "bspline": np.array([[1, 4, 1, 0], [0, 4, 2, 0], [0, 2, 4, 0], [0, 1, 4, 1]]) / 6,
    "catmullRom": np.array([[0, 6, 0, 0], [-1, 6, 1, 0], [0, 1, 6, -1], [0, 0, 6, 0]]) / 6,
}
_INTERPOLATIONS = ("constant", "vertex", "varying", "uniform")
_CUBICS_A_SPAN, _MOST_CUBICS_A_SPAN = 16, 256
"""For a rational or high-order span. Sixteen follow a quarter circle to a millionth."""
_HIGHEST_ORDER = 32


class CurveError(Exception):
    """The arrays describe no curves. The text reads on from the prim's path."""


def bernstein(size: int, shares: Floats) -> Floats:
    """(..., size): the weight of each of a Bézier segment's control points, from 0 to 1."""
    rest = 1 - shares
    weights = [rest, shares]
    for _ in range(size - 2):
        inner = (a * shares + b * rest for a, b in pairwise(weights))
        weights = [weights[0] * rest, *inner, weights[-1] * shares]
    return np.stack(weights, axis=-1)


def runs(counts: Ints) -> tuple[Ints, Ints]:
    """For runs of these lengths end to end: the run of each item, and its place in that run."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - _starts(counts)[owners]


def _starts(counts: Ints) -> Ints:
    return np.cumsum(counts) - counts


@dataclass(frozen=True, eq=False)
class Segments:
    """The segments of a batch of curves, in order. It holds no positions."""

    counts: Ints
    """Of each curve's points."""
    curves: Ints
    """The curve of each segment."""
    points: Ints
    """(segments, m): the points that shape each."""
    weights: Floats
    """(k, m), or one for each segment: from those points to its k Bézier control points."""
    varying_counts: Ints
    """How many values of a varying primvar each curve takes."""
    varying: Floats
    """(segments, 2): where its ends lie among its curve's varying values."""
    periodic: bool = False
    pinned: bool = False

    def fit(self, values: Floats, interpolation: str) -> Floats | None:
        """(segments, k, width): Bézier control values. None if they fit no interpolation."""
        sizes = (1, self.counts.sum(), self.varying_counts.sum(), len(self.counts))
        fitting = [how for how, n in zip(_INTERPOLATIONS, sizes, strict=True) if n == len(values)]
        if interpolation == "varying" and self.pinned and len(values) == (self.counts - 2).sum():
            # Some writers give no values to the segments that pinning adds.
            inner = np.maximum(self.counts - 2, 1)
            varying = (self.varying - 1).clip(0, inner[self.curves, None] - 1)
            return replace(self, varying_counts=inner, varying=varying)._varying(values)
        if not fitting:
            return None
        how = interpolation if interpolation in fitting else fitting[0]
        if how in ("constant", "uniform"):
            own = values[self.curves, None] if how == "uniform" else values
            return np.broadcast_to(own, (len(self.curves), self.weights.shape[-2], own.shape[-1]))
        return self._varying(values) if how == "varying" else self.controls(values)

    def controls(self, values: Floats) -> Floats:
        """`fit`, for a value at each point."""
        near = values[self.points]
        if self.pinned:  # A phantom point beyond each end makes the curve reach it.
            first, last = (np.diff(self.curves, **{end: -1}) != 0 for end in ("prepend", "append"))
            near[first, 0] = 2 * near[first, 1] - near[first, 2]
            near[last, 3] = 2 * near[last, 2] - near[last, 1]
        is_identity = self.weights is _TO_BEZIER["linear"] or self.weights is _TO_BEZIER["bezier"]
        return near if is_identity else self.weights @ near

    def _varying(self, values: Floats) -> Floats:
        whole = np.floor(self.varying[:, 0]).astype(np.int64)
        first, count = _starts(self.varying_counts)[self.curves], self.varying_counts[self.curves]
        last = len(values) - 1
        start, end = (values[np.minimum(first + (whole + i) % count, last), None] for i in (0, 1))
        along = bernstein(2, np.linspace(0, 1, self.weights.shape[-2]))
        shares = (self.varying - whole[:, None]) @ along.T
        return np.asarray(start + shares[..., None] * (end - start))


def basis_segments(counts: Ints, basis: str, wrap: str) -> Segments:
    """Of BasisCurves. `basis` may also be "linear". A curve of under two points has none."""
    if basis not in _TO_BEZIER:
        raise CurveError(f'has the basis "{basis}", which is not bezier, bspline or catmullRom')
    weights, step = _TO_BEZIER[basis], 3 if basis == "bezier" else 1
    periodic, pinned = wrap == "periodic", wrap == "pinned" and basis in ("bspline", "catmullRom")
    reach = counts if periodic else counts + 2 * pinned - len(weights) + step
    if (wrong := (counts > 1) & ((reach < step) | (reach % step != 0))).any():
        needed = "3, 6, 9" if periodic else "4, 7, 10" if step == 3 else "4, 5, 6"
        raise CurveError(
            f"has a cubic {basis} curve of {counts[wrong][0]} points, where it takes {needed} "
            'and so on (for straight segments, its type must be "linear")'
        )
    sizes = np.where(counts > 1, reach // step, 0)
    curves, places = runs(sizes)
    own = (places * step - pinned)[:, None] + np.arange(len(weights))
    points = _starts(counts)[curves, None] + own % counts[curves, None]
    varying_counts = np.where(counts > 1, sizes + (not periodic), counts)
    varying = places[:, None] + np.arange(2.0)
    return Segments(counts, curves, points, weights, varying_counts, varying, periodic, pinned)


def hermite_segments(counts: Ints) -> Segments:
    """Straight cubic segments, which `hermite_controls` bends. Primvars run straight along them."""
    return replace(basis_segments(counts, "linear", ""), weights=bernstein(2, np.linspace(0, 1, 4)))


def hermite_controls(segments: Segments, points: Floats, tangents: Floats) -> Floats:
    controls = points[segments.points[:, [0, 0, 1, 1]]]
    controls[:, 1:3] += tangents[segments.points] * [[1 / 3], [-1 / 3]]
    return controls


def nurbs_segments(
    counts: Ints, orders: Ints, knots: Floats, ranges: Floats, weights: Floats
) -> Segments:
    """Of NurbsCurves. `ranges` and `weights` may be empty."""
    _require_nurbs(counts, orders, knots, ranges, weights)
    curves, spans = runs(counts - orders + 1)
    at = _starts(counts + orders)[curves] + spans + orders[curves] - 1
    whole = np.stack((knots[at], knots[at + 1]), axis=1)
    ends = whole.clip(ranges[curves, :1], ranges[curves, 1:]) if len(ranges) else whole
    weights = weights if len(weights) else np.ones(counts.sum())
    unevenness = float(weights.max() / weights.min())
    cubics = min(_CUBICS_A_SPAN * math.ceil(math.sqrt(unevenness) - 0.5), _MOST_CUBICS_A_SPAN)
    is_cubic = (orders[curves] <= 4) & (unevenness == 1)
    cuts = np.where(is_cubic, 1, cubics) * (ends[:, 1] > ends[:, 0])
    span, piece = runs(cuts)
    thirds = np.linspace(0, 1, 4)
    parameters = ends[span, :1] + (piece[:, None] + thirds) / cuts[span, None] * np.diff(ends[span])
    curves, widest = curves[span], int(orders.max())
    own = np.minimum(np.arange(widest), orders[curves, None] - 1)
    points = (_starts(counts)[curves] + spans[span])[:, None] + own
    shares = np.zeros((len(span), 4, widest))
    for order in np.unique(orders).tolist():
        rows = orders[curves] == order
        shares[rows, :, :order] = _cox_de_boor(knots, at[span[rows]], parameters[rows], order)
    shares *= weights[points][:, None]
    to_bezier = np.linalg.inv(bernstein(4, thirds)) @ (shares / shares.sum(axis=2, keepdims=True))
    varying = spans[span, None] + (parameters[:, ::3] - whole[span, :1]) / np.diff(whole[span])
    return Segments(counts, curves, points, to_bezier, counts - orders + 2, varying)


def _require_nurbs(
    counts: Ints, orders: Ints, knots: Floats, ranges: Floats, weights: Floats
) -> None:
    if len(orders) != len(counts) or len(ranges) not in (0, len(counts)):
        raise CurveError(
            f"does not have one order and one range for each of {len(counts):,} curves"
        )
    if ((orders < 2) | (orders > np.minimum(counts, _HIGHEST_ORDER))).any():
        raise CurveError("has a curve whose order is under 2, or too high for its points")
    if len(knots) != (wanted := (counts + orders).sum()):
        raise CurveError(f"has {len(knots):,} knots, where its points and orders take {wanted:,}")
    if not all(np.isfinite(each).all() for each in (knots, ranges, weights)):
        raise CurveError("has knots, ranges or pointWeights that are not finite")
    if (np.diff(knots)[runs(counts + orders)[1][1:] > 0] < 0).any():
        raise CurveError("has knots that decrease")
    if len(weights) not in (0, counts.sum()) or (weights <= 0).any():
        raise CurveError("does not have one positive pointWeight for each point")


def _cox_de_boor(knots: Floats, spans: Ints, parameters: Floats, order: int) -> Floats:
    """(n, k, order): the B-splines that reach into each knot span, at its (n, k) parameters."""
    values = [np.ones_like(parameters)]
    for degree in range(1, order):
        raised = [np.zeros_like(parameters)]
        for index, value in enumerate(values, 1):
            low, high = knots[spans + index - degree, None], knots[spans + index, None]
            rising = value * (parameters - low) / (high - low)
            raised[-1:] = [raised[-1] + value - rising, rising]
        values = raised
    return np.stack(values, axis=-1)
