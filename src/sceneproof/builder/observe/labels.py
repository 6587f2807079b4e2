"""Names on a shot: never on each other, and as little as can be on the objects."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sceneproof.builder import names
from sceneproof.builder.observe.pen import GREY, INK, WHITE, Pen, shortened, size_of
from sceneproof.builder.observe.scenery import Scenery, Shot
from sceneproof.geometry.arrays import Flags, Floats

_CELL = 2
"""Pixels along the side of a cell in which objects are counted."""
_WIDEST = 230
_LEAST_CELLS, _LEAST_FOR_DOT = 3, 40
_GAPS = np.array([7, 14, 24, 36, 52, 72, 98, 130, 170, 220.0])
_TURNS = np.radians(90 + np.arange(24) * 15)
_HEADINGS = np.column_stack((np.cos(_TURNS), -np.sin(_TURNS)))
# Costs are in pixels of the line from a name to its object.
_COVERING, _ON_ANOTHER, _ON_ITSELF = 1500.0, 25.0, -15.0
_CROSSING, _ON_A_MARK = 150.0, 30.0


class Labels:
    def __init__(
        self,
        pen: Pen,
        shot: Shot,
        scenery: Scenery,
        objects: Collection[str],
        texts: Mapping[str, str],
    ) -> None:
        """Only `objects` are kept clear: the rest is floor and walls. `texts` replace names."""
        self._texts = texts
        self._pen, self._numbers = pen, scenery.numbers
        self._layers = [layer[::_CELL, ::_CELL] for layer in shot.layers]
        is_object = np.array([*(name in objects for name in scenery.names), False])
        nearest = self._layers[0]
        areas = np.bincount(nearest.ravel() + 1, minlength=len(is_object))
        self._worth = _sums((is_object / np.maximum(np.roll(areas, -1), 1))[nearest])
        self._filled = _sums(is_object[nearest])
        self._lines: list[Floats] = []
        self._dots: list[Floats] = []
        self._marks = np.array(pen.taken).reshape(-1, 4)
        self._tags: list[tuple[Floats, str]] = []
        self.boxes: dict[str, Floats] = {}
        """Of the names that were given a place."""

    def add(self, wanted: Sequence[str], dearest: float = np.inf) -> None:
        """Leaves out those that are not seen here, and those whose best place costs more."""
        spots = {
            name: spot for name in wanted if name not in self.boxes and (spot := self._spot(name))
        }
        points = np.array([point for point, _ in spots.values()]).reshape(-1, 2)
        for name, (point, own) in spots.items():
            text = shortened(self._texts.get(name) or names.label(name), _WIDEST)
            boxes = self._candidates(point, np.array(size_of(text)) / 2 + (1, 0))
            ends = np.clip(point, boxes[:, :2], boxes[:, 2:])
            costs = self._costs(boxes, point, ends, own, points)
            if costs.min() < dearest:
                best = int(costs.argmin())
                self.boxes[name] = boxes[best]
                self._pen.taken.append(boxes[best])
                self._tags.append((boxes[best], text))
                if (ends[best] != point).any():
                    self._lead(point, ends[best], int(own.sum()))

    def draw(self) -> None:
        for line in self._lines:
            self._pen.line(line, INK, 1.0, halo=True)
        for point in self._dots:
            self._pen.dot(point, INK, 1.9)
        for box, text in self._tags:
            self._pen.box(box, WHITE, GREY)
            self._pen.text((box[:2] + box[2:]) / 2, text)

    def _lead(self, point: Floats, end: Floats, cells: int) -> None:
        """A dot would cover a small object, so there the line stops at its edge."""
        if cells > _LEAST_FOR_DOT:
            self._dots.append(point)
        else:
            point = point + (end - point) / np.linalg.norm(end - point) * cells**0.5 * _CELL / 2
        self._lines.append(np.array([point, end]))

    def _spot(self, name: str) -> tuple[Floats, Flags] | None:
        """A pixel well inside what is seen of the object, and all its cells."""
        own = (self._layers[0] == self._numbers[name]) | (self._layers[1] == self._numbers[name])
        rows, columns = np.divmod(np.flatnonzero(own), own.shape[1])
        if len(rows) < _LEAST_CELLS:
            return None
        cost = np.hypot(columns - columns.mean(), rows - rows.mean())
        for step in (1, 3, 6, 14):
            for down, across in ((step, 0), (-step, 0), (0, step), (0, -step)):
                cost -= 1000 * own[(rows + down) % own.shape[0], (columns + across) % own.shape[1]]
        best = cost.argmin()
        return np.array([columns[best], rows[best]]) * _CELL + 0.5, own

    def _candidates(self, point: Floats, half: Floats) -> Floats:
        to_edge = _HEADINGS / np.abs(_HEADINGS / half).max(axis=1, keepdims=True)
        around = (to_edge + _GAPS[:, None, None] * _HEADINGS).reshape(-1, 2)
        centres = point + np.vstack(((0, 0), around))
        centres = np.clip(centres, half + 2, np.array(self._pen.image.size) - half - 3)
        corner = np.rint(centres - half)
        return np.hstack((corner, corner + 2 * half))

    def _costs(
        self, boxes: Floats, point: Floats, ends: Floats, own: Flags, points: Floats
    ) -> Floats:
        cells = (boxes // _CELL).astype(int)
        filled = _within(self._filled, cells) / (cells[:, 2:] - cells[:, :2]).prod(axis=1)
        lengths = np.linalg.norm(ends - point, axis=1)
        costs: Floats = lengths + _COVERING * _within(self._worth, cells) + _ON_ANOTHER * filled
        # Without a line, a name has to lie on its own object.
        for at in np.flatnonzero(lengths == 0):
            left, top, right, bottom = cells[at]
            share = own[top:bottom, left:right].mean()
            costs[at] += _ON_ITSELF - _ON_ANOTHER if share > 0.85 else np.inf
        others = points[(points != point).any(axis=1)]
        taken = np.vstack([*self._pen.taken, np.hstack((others - 3, others + 3))])
        costs[_meet(boxes, taken).any(axis=1)] = np.inf
        leaders = np.stack(np.broadcast_arrays(point, ends), axis=1)
        tags = np.array([box for box, _ in self._tags]).reshape(-1, 4)
        lines = np.array(self._lines).reshape(-1, 2, 2)
        crossings = _cross(leaders, lines).sum(axis=1) + _pierce(leaders, tags).sum(axis=1)
        crossings += _pierce(lines, boxes).sum(axis=0)
        costs += _CROSSING * crossings + _ON_A_MARK * _pierce(leaders, self._marks).sum(axis=1)
        return costs


def _sums(values: Floats | Flags) -> Floats:
    return np.pad(values.cumsum(axis=0, dtype=np.float64).cumsum(axis=1), ((1, 0), (1, 0)))


def _within(sums: Floats, cells: np.ndarray) -> Floats:
    left, top, right, bottom = cells.T
    inside: Floats = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return inside


def _meet(a: Floats, b: Floats) -> Flags:
    left, top, right, bottom = a.T[:, :, None]
    meets: Flags = (left < b[:, 2] + 2) & (right > b[:, 0] - 2)
    meets &= (top < b[:, 3] + 2) & (bottom > b[:, 1] - 2)
    return meets


def _cross(a: Floats, b: Floats) -> Flags:
    """For each segment of `a`, whether it crosses each of `b`."""

    def straddles(lines: Floats, others: Floats) -> Flags:
        normals = (lines[:, 1] - lines[:, 0])[:, ::-1] * (1, -1)
        level = (normals * lines[:, 0]).sum(axis=1, keepdims=True)
        apart: Flags = (normals @ others[:, 0].T - level) * (normals @ others[:, 1].T - level) < 0
        return apart

    return straddles(a, b) & straddles(b, a).T


def _pierce(lines: Floats, boxes: Floats) -> Flags:
    falling, rising = boxes.reshape(-1, 2, 2), boxes[:, [0, 3, 2, 1]].reshape(-1, 2, 2)
    return _cross(lines, falling) | _cross(lines, rising)
