"""Which things get a label, and where: on no other label, and covering as little as possible.

Every label is tried at many places around its anchor, and takes the cheapest. Lengths are pixels.
"""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from pxr import Kind, Usd

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.render.pen import INK, TEXT_SIZE, WHITE, Color, Pen, shortened, size_of
from sceneproof.render.renderer import Frame
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene

NamedParts = dict[str, list[Part]]
_WIDEST_NAME = 230
_LEAST_PIXELS_FOR_DOT = 160
"""A dot would cover a smaller object, so there the leader line stops at its edge."""
_GAPS = np.array([7, 14, 24, 36, 52, 72, 98, 130, 170, 220.0])
_ANGLES = np.radians(90 + np.arange(24) * 15)
_HEADINGS = np.column_stack((np.cos(_ANGLES), -np.sin(_ANGLES)))
_LEAST_SHARE_ON_OWN_OBJECT = 0.85
# Costs, in pixels of leader line at the usual text size.
_COVERING_AN_OBJECT, _ON_AN_OBJECT, _ON_OWN_OBJECT = 1500.0, 25.0, -15.0
_CROSSING_A_LABEL, _CROSSING_A_MARK = 150.0, 30.0


def objects(scene: Scene, most: int = 30, within: str = "") -> NamedParts:
    """By path: components and instances, and elsewhere the first level that has several prims.

    A group stays whole if its members would make more than `most`. `within` is a prim's path.
    """
    layout = scene.layout
    children: dict[str, list[Node]] = {}
    for path, node in layout.nodes.items():
        if node.stop > node.start:
            children.setdefault(path.rpartition("/")[0], []).append(node)
    level = children.get(within, [])
    while len(level) == 1 and level[0].path in children:
        level = children[level[0].path]
    models = {node.path for nodes in children.values() for node in nodes if _is_model(node)}
    holders = {path[:end] for path in models for end, letter in enumerate(path) if letter == "/"}
    found, waiting = NamedParts(), deque(level)
    while waiting:
        node = waiting.popleft()
        is_group = (node.type == "Scope" or node.path in holders) and node.path not in models
        members = node.instances or (children.get(node.path, []) if is_group else [])
        if members and len(found) + len(waiting) + len(members) <= most:
            waiting += members
        elif node.stop > node.start:
            found[node.path] = layout.parts[node.start : node.stop]
    return found


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest ending that tells it from the others."""
    steps = {path: path.strip("/").split("/") for path in paths}
    names: dict[str, str] = {}
    for length in range(1, max(map(len, steps.values()), default=0) + 1):
        ends = {path: "/".join(each[-length:]) for path, each in steps.items()}
        uses = Counter(ends.values())
        names = {path: end for path, end in ends.items() if uses[end] == 1} | names
    return {path: names.get(path, path) for path in steps}


def _is_model(node: Node) -> bool:
    kind = Usd.ModelAPI(node.prim).GetKind()
    return bool(node.prim.IsInstance() or (kind and Kind.Registry.IsA(kind, "component")))


class ObjectMap:
    """Which named object each pixel of a frame shows."""

    def __init__(
        self, frame: Frame, objects: Mapping[str, Iterable[Part]], background: Iterable[str] = ()
    ) -> None:
        """Labels may freely cover the objects named in `background`, such as floors and walls."""
        self.numbers = {name: number for number, name in enumerate(objects, 1)}
        owners = np.zeros(len(frame.snapshot.parts) + 1, np.int32)
        for name, parts in objects.items():
            owners[frame.snapshot.ids_of(parts)] = self.numbers[name]
        self.nearest, self.solid = owners[frame.ids], owners[frame.solid_ids]
        """Each pixel's object number, or 0: the first surface, and the first behind glass."""
        seen = np.append(self.nearest, self.solid[self.solid != self.nearest])
        self._counts = np.bincount(seen, minlength=len(objects) + 1)
        self.pixels: dict[str, int] = dict(zip(objects, self._counts[1:].tolist(), strict=True))
        self._is_foreground = np.ones(len(objects) + 1, dtype=bool)
        self._is_foreground[[0, *map(self.numbers.__getitem__, background)]] = False
        self._anchors: dict[str, Floats] = {}
        self._cell = max(2, min(frame.camera.size) // 360)

    def anchor(self, name: str) -> Floats:
        """A pixel well inside what is seen of the object, and near its middle."""
        if name in self._anchors:
            return self._anchors[name]
        own = self.mask(name)
        rows, columns = np.divmod(np.flatnonzero(own), own.shape[1])
        sparse = np.s_[:: 1 + len(rows) // 2000]
        rows, columns = rows[sparse], columns[sparse]
        cost = np.hypot(columns - columns.mean(), rows - rows.mean())
        for step in (2, 6, 12, 28):
            for down, across in ((step, 0), (-step, 0), (0, step), (0, -step)):
                cost -= own.size * own[(rows + down) % len(own), (columns + across) % own.shape[1]]
        best = cost.argmin()
        self._anchors[name] = np.array([columns[best] + 0.5, rows[best] + 0.5])
        return self._anchors[name]

    def mask(self, name: str, window: tuple[slice, slice] = np.s_[:, :]) -> Flags:
        number = self.numbers[name]
        own: Flags = (self.nearest[window] == number) | (self.solid[window] == number)
        return own

    def covering_costs(self, boxes: Floats) -> Floats:
        """For each rectangle, the cost of what it would hide. A small object weighs more."""
        left, top, right, bottom = cells = (boxes // self._cell).astype(int).T
        shares, filled = (
            table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]
            for table in self._summed_area_tables
        )
        areas = np.maximum((cells[2:] - cells[:2]).prod(axis=0), 1)
        costs: Floats = _COVERING_AN_OBJECT * shares + _ON_AN_OBJECT * filled / areas
        return costs

    @cached_property
    def _summed_area_tables(self) -> list[Floats]:
        """Of each cell's share of its object, and of whether it shows one."""
        cells: Ints = self.nearest[:: self._cell, :: self._cell]
        shares = self._is_foreground * self._cell**2 / np.maximum(self._counts, self._cell**2)
        return [
            np.pad(weights[cells].cumsum(axis=0).cumsum(axis=1), (1, 0))
            for weights in (shares, self._is_foreground)
        ]


class LabelPlacer:
    """Labels that are placed first get the best places. `draw` puts them over all other marks."""

    def __init__(self, pen: Pen, text_size: int = TEXT_SIZE) -> None:
        self._pen, self._text_size, self._scale = pen, text_size, text_size / TEXT_SIZE
        self.tags: list[tuple[Floats, str, Color]] = []
        """Each label's rectangle, text and colour."""
        self.named: dict[str, Floats] = {}
        """The rectangle of each object's label."""
        self._leaders: list[tuple[Floats, Color, bool]] = []

    def name_objects(
        self,
        objects: ObjectMap,
        texts: Mapping[str, str],
        color: Color = WHITE,
        max_cost: float = np.inf,
    ) -> None:
        """Label each object that is seen, unless its best place costs more than `max_cost`."""
        anchors = {name: objects.anchor(name) for name in texts if objects.pixels[name]}
        for name, anchor in anchors.items():
            text = shortened(texts[name], _WIDEST_NAME * self._scale, self._text_size)
            boxes = self._candidates(anchor, text, 0.0)
            others = [point for other, point in anchors.items() if other != name]
            costs = self._costs(boxes, anchor, others) + objects.covering_costs(boxes)
            # A label without a leader line has to lie on its own object.
            for at in np.flatnonzero((_leader_ends(anchor, boxes) == anchor).all(axis=1)):
                left, top, right, bottom = boxes[at].astype(int)
                share = objects.mask(name, np.s_[top:bottom, left:right]).mean()
                is_on_it = share > _LEAST_SHARE_ON_OWN_OBJECT
                costs[at] += _ON_OWN_OBJECT - _ON_AN_OBJECT if is_on_it else np.inf
            if costs.min(initial=np.inf) < max_cost:
                self.named[name] = boxes[costs.argmin()]
                self._add(self.named[name], text, color, anchor, objects.pixels[name])

    def name_point(self, point: Floats, text: str, color: Color, clearance: float = 0.0) -> None:
        """Label a point from at least `clearance` away, if there is room."""
        boxes = self._candidates(point, text, clearance)
        costs = self._costs(boxes, point, [point])
        if np.isfinite(costs).any():
            self._add(boxes[costs.argmin()], text, color, point, np.inf)

    def caption(self, text: str, corner: tuple[int, int]) -> None:
        """In the first free row at a corner: (0, 0) is the top left, (1, 1) the bottom right."""
        half, inwards = self._half_size(text), 1 - 2 * np.array(corner)
        first = np.multiply(corner, self._pen.image.size) + inwards * (half + self._text_size / 2)
        centers = first + np.arange(8)[:, None] * (0, inwards[1] * (2 * half[1] + 3))
        boxes = np.hstack((centers - half, centers + half))
        box = boxes[_overlaps(boxes, self._pen.taken).argmin()]
        self.tags.append((box, text, INK))
        self._pen.reserve(box)

    def draw(self, pen: Pen) -> None:
        for line, color, dotted in self._leaders:
            pen.lines([line], color, self._scale)
            if dotted:
                pen.dot(line[0], color, 1.9 * self._scale)
        for box, text, color in self.tags:
            pen.tag(box, text, color, self._text_size)

    def _add(self, box: Floats, text: str, color: Color, anchor: Floats, pixels: float) -> None:
        """`pixels` is the area of what is labelled."""
        self.tags.append((box, text, color))
        self._pen.reserve(box)
        end, dotted = _leader_ends(anchor, box), pixels > _LEAST_PIXELS_FOR_DOT
        if length := np.linalg.norm(end - anchor):
            start = anchor if dotted else anchor + (end - anchor) / length * pixels**0.5 / 2
            self._leaders.append((np.array([start, end]), INK if color == WHITE else color, dotted))

    def _half_size(self, text: str) -> Floats:
        padding = max(self._text_size - TEXT_SIZE, 0) / 3
        width, height = size_of(text, self._text_size)
        return np.array([width / 2 + 1 + padding, height / 2 + padding])

    def _candidates(self, anchor: Floats, text: str, clearance: float) -> Floats:
        """Rectangles on the anchor and in rings around it. None if the picture is too small."""
        half, size = self._half_size(text), np.array(self._pen.image.size)
        to_edge = _HEADINGS / np.abs(_HEADINGS / half).max(axis=1, keepdims=True)
        gaps = clearance + self._scale * _GAPS[:, None, None]
        centers = anchor + np.vstack(((0, 0), *(to_edge + gaps * _HEADINGS)))
        corners = np.rint(np.clip(centers, half + 2, size - half - 3) - half)
        boxes: Floats = np.hstack((corners, corners + 2 * half))[(corners >= 0).all(axis=1)]
        return boxes

    def _costs(self, boxes: Floats, anchor: Floats, keep_clear: Sequence[Floats]) -> Floats:
        """Of each rectangle's leader line. Infinite where it covers a mark or a `keep_clear`."""
        ends = _leader_ends(anchor, boxes)
        leaders = np.stack(np.broadcast_arrays(anchor, ends), axis=1)
        lines = np.reshape([line for line, _, _ in self._leaders], (-1, 2, 2))
        tags = np.reshape([box for box, _, _ in self.tags], (-1, 4))
        crossings = _cross(leaders, lines).sum(axis=1) + _pierce(leaders, tags).sum(axis=1)
        crossings += _pierce(lines, boxes).sum(axis=0)
        marks = _pierce(leaders, np.reshape(self._pen.taken, (-1, 4))).sum(axis=1)
        costs: Floats = np.linalg.norm(ends - anchor, axis=1) / self._scale
        costs += _CROSSING_A_LABEL * crossings + _CROSSING_A_MARK * marks
        points = np.reshape(keep_clear, (-1, 2))
        costs[_overlaps(boxes, [*self._pen.taken, *np.hstack((points - 3, points + 3))])] = np.inf
        return costs


def _leader_ends(anchor: Floats, boxes: Floats) -> Floats:
    return np.clip(anchor, boxes[..., :2], boxes[..., 2:])


def _overlaps(boxes: Floats, others: Sequence[Floats]) -> Flags:
    """For each rectangle, whether it comes within two pixels of any of the others."""
    left, top, right, bottom = boxes.T[:, :, None]
    taken = np.reshape(others, (-1, 4)).T
    meets = (left < taken[2] + 2) & (right > taken[0] - 2)
    meets &= (top < taken[3] + 2) & (bottom > taken[1] - 2)
    return np.asarray(meets.any(axis=1))


def _cross(a: Floats, b: Floats) -> Flags:
    """For each segment of `a`, whether it crosses each of `b`."""

    def straddles(lines: Floats, others: Floats) -> Flags:
        normals = (lines[:, 1] - lines[:, 0])[:, ::-1] * (1, -1)
        level = (normals * lines[:, 0]).sum(axis=1, keepdims=True)
        apart: Flags = (normals @ others[:, 0].T - level) * (normals @ others[:, 1].T - level) < 0
        return apart

    return straddles(a, b) & straddles(b, a).T


def _pierce(lines: Floats, boxes: Floats) -> Flags:
    """For each segment, whether it crosses a diagonal of each rectangle."""
    falling, rising = boxes.reshape(-1, 2, 2), boxes[:, [0, 3, 2, 1]].reshape(-1, 2, 2)
    return _cross(lines, falling) | _cross(lines, rising)
