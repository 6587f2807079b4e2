"""Pieces that do not belong to the thing that holds them: specks, threads and what is adrift.

A *piece* is an island of a part. Pieces that nearly touch make a *cluster*.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, lengths
from sceneproof.geometry.boxes import BoxTree, box_gaps, box_of, corners, padded, transform
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, SLACK, TINY
from sceneproof.geometry.topology import components
from sceneproof.scene.islands import boxes_by_label, islands_in, undivided
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_under, form_of, matrices_of

_THIN, _THIN_SHARE = 1e-3, 0.01
"""A piece is thin under so many metres, and under that share of the widest in its selection."""
_UNSEEN, _UNSEEN_SHARE = 2e-4, 1e-3
"""The same, beside the widest piece of any selection."""
_WIRE, _WIRE_SHARE = 6e-3, 0.1
"""A long piece is a wire under so many metres, and under that share of its thing's widest."""
_LONE_WIRE, _LONE_WIRE_SHARE = 2e-3, 0.02
"""The same, beside the widest piece of any subject."""
_WIRE_LENGTH = 4.0
"""In its own widths."""
_BEVEL = 4.0
"""A thin piece that stays within so many of its widths of the rest may be a face of it."""
_CLEARANCE, _CLEARANCE_SHARE = 0.05, 0.5
"""Pieces are joined across so many metres, or that share of the smaller's diagonal if less."""
_MINOR_SHARE = 0.05
"""A cluster with less than this share of the largest one's area is no peer of it."""
_LARGER = 3.0
"""The box of a piece so many times larger than another says too little about their gap."""
_SAME_AREA = 0.01
_PLAY_SHARE, _PEER_SHARE = 0.01, 0.5
"""Of a thing's diagonal, the play between its pieces. Of the largest cluster's area, a peer's."""


class Pieces:
    """The pieces of some things at one moment: world frame, metres."""

    def __init__(self, things: Sequence[Sequence[Part]], time: float, divide: bool) -> None:
        """Without `divide`, each part is one piece."""
        self.parts = [part for parts in things for part in parts]
        self._count = len(things)
        self._forms = [form_of(part, time) for part in self.parts]
        self._matrices = matrices_of(self.parts, time)
        self._islands = (islands_in if divide else undivided)(self._forms)
        counts = np.array([len(each.boxes) for each in self._islands])
        self.firsts: Ints = np.append(0, np.cumsum(counts))
        """Each part's first piece, and then their number."""
        self.part_of: Ints = np.repeat(np.arange(len(counts)), counts)
        self.thing_of: Ints = np.repeat(np.arange(len(things)), [*map(len, things)])[self.part_of]
        rows = self._matrices[:, :3, :3]
        gains = lengths(np.cross(rows[:, [1, 2, 0]], rows[:, [2, 0, 1]]))[self.part_of]
        self.areas: Floats = (np.concatenate([x.areas for x in self._islands]) * gains).sum(axis=1)
        self.boxes = self._boxes(np.flatnonzero(counts > 1))
        self.sizes = lengths(self.boxes[:, 1] - self.boxes[:, 0])
        self.widths: Floats = self.areas / (np.pi * np.maximum(self.sizes, TINY))
        """The diameter of a tube that has each one's area and length."""

    def _boxes(self, divided: Ints) -> Floats:
        boxes = boxes_under([form.cage for form in self._forms], self._matrices)[self.part_of]
        known: dict[Hashable, Floats] = {}
        for part in divided.tolist():
            islands, matrix = self._islands[part], self._matrices[part]
            linear = matrix[:3, :3]
            if (key := (id(islands), linear.tobytes())) not in known:
                sizes = np.abs(linear)
                if (sizes.sum(axis=0) <= sizes.max(axis=0) * (1 + NEGLIGIBLE_SHARE)).all():
                    known[key] = box_of(corners(islands.boxes) @ linear)
                else:
                    assert islands.mesh is not None
                    assert islands.labels is not None
                    faces, points = islands.mesh.faces, islands.mesh.points @ linear
                    labels = np.repeat(islands.labels, faces.counts)
                    known[key] = boxes_by_label(points[faces.indices], labels)
            boxes[self.firsts[part] : self.firsts[part + 1]] = known[key] + matrix[3, :3]
        return boxes

    def thin(self, selections: Ints) -> Flags:
        """Specks and threads. `selections` has a number for each thing."""
        widths, groups = self.widths, selections[self.thing_of]
        widest = np.zeros(groups.max() + 1)
        np.maximum.at(widest, groups, widths)
        limits = np.minimum(_THIN, _THIN_SHARE * widest[groups])
        return np.asarray(widths < np.maximum(limits, min(_UNSEEN, _UNSEEN_SHARE * widest.max())))

    def wires(self, are_subjects: Flags) -> Flags:
        """Members that are slight beside what they belong to, or beside the subjects."""
        widths, widest = self.widths, np.zeros(self._count)
        np.maximum.at(widest, self.thing_of, widths)
        lone = min(_LONE_WIRE, _LONE_WIRE_SHARE * widest[are_subjects].max(initial=0.0))
        limits = np.maximum(np.minimum(_WIRE, _WIRE_SHARE * widest[self.thing_of]), lone)
        return np.asarray((widths < limits) & (self.sizes > _WIRE_LENGTH * widths))

    def breadth(self, piece: int) -> float:
        """At most how wide a thin piece is, whether it is a tube, a flat strip or a needle."""
        tapered = 2 * np.pi * self.widths[piece]
        return float(min(tapered, np.median(np.ptp(self.boxes[piece], axis=0))))

    def sticking_out(self, thin: Flags) -> Flags:
        """The thin pieces that leave the box around the rest of their thing."""
        rest = _unions(self.boxes[~thin], self.thing_of[~thin], self._count)[self.thing_of]
        room = padded(rest, _BEVEL * self.widths + SLACK)
        is_out = (self.boxes[:, 0] < room[:, 0]) | (self.boxes[:, 1] > room[:, 1])
        return np.asarray(thin & is_out.any(axis=1))

    def adrift(
        self, among: Flags, are_subjects: Flags, up: int, is_held: Held, *, exact: bool, falls: bool
    ) -> Flags:
        """The pieces that are apart from the largest cluster of their thing, and no peers of it.

        Peers both stand: at the thing's lowest level, or against something else. So a group of
        chairs has nothing adrift. In things that `are_subjects`, a peer must not be minor either.
        Unless `exact`, boxes alone decide what touches. Where what hangs in the air `falls`, that
        is kept as the subject, and the rest is adrift from it.
        """
        found = np.zeros(len(among), bool)
        crowded = np.bincount(self.thing_of[among], minlength=self._count) > 1
        if not len(pieces := np.flatnonzero(among & crowded[self.thing_of])):
            return found
        roots, clusters = np.unique(self._clusters(pieces, exact), return_inverse=True)
        things, areas = self.thing_of[pieces[roots]], np.bincount(clusters, self.areas[pieces])
        boxes = _unions(self.boxes[pieces], clusters, len(roots))
        feet, lowest = boxes[:, 0, up], _unions(boxes, things, self._count)[things, 0, up]
        reaches = np.minimum(_CLEARANCE, _CLEARANCE_SHARE * lengths(boxes[:, 1] - boxes[:, 0]))
        stands = feet <= lowest + reaches
        if len(raised := np.flatnonzero(~stands)):
            stands[raised] = is_held(boxes[raised], reaches[raised], things[raised])
        largest = np.zeros(self._count, np.int64)
        order = np.lexsort((areas * (1 + _SAME_AREA * stands), falls & ~stands))
        largest[things[order]] = order
        mains = largest[things]
        is_minor = are_subjects[things] & (areas < _MINOR_SHARE * areas[mains])
        is_peer = stands & (stands[mains] | ~are_subjects[things]) & ~is_minor
        found[pieces] = (~is_peer & (mains != np.arange(len(roots))))[clusters]
        return found

    def detached(self, slack: float, has_peers: bool) -> Flags:
        """The lesser clusters that a plain gap, wider than `slack`, parts from the largest.

        Without `has_peers`, only a cluster of the very same area is no lesser one.
        """
        roots = self._parted(slack)
        areas, largest = np.bincount(roots, self.areas)[roots], np.zeros(self._count)
        np.maximum.at(largest, self.thing_of, areas)
        share = _PEER_SHARE if has_peers else 1 - _SAME_AREA
        return np.asarray(areas < share * largest[self.thing_of])

    def raised(self, slack: float, up: int) -> Flags:
        """Of each thing, the cluster that starts highest, if that is above the thing's foot."""
        roots, things = self._parted(slack), self.thing_of
        feet = _unions(self.boxes, roots, len(roots))[roots, 0, up]
        highest, order = np.zeros(self._count, np.int64), feet.argsort()
        highest[things[order]] = roots[order]
        lowest = _unions(self.boxes, things, self._count)[things, 0, up]
        return np.asarray((roots == highest[things]) & (feet > lowest + SLACK))

    def _parted(self, slack: float) -> Ints:
        things = self.thing_of
        wholes = _unions(self.boxes, things, self._count)[things]
        reaches = np.maximum(slack, _PLAY_SHARE * lengths(wholes[:, 1] - wholes[:, 0])) + SLACK
        return components(len(things), *_near_within(self.boxes, reaches, things))

    def _clusters(self, pieces: Ints, exact: bool) -> Ints:
        """For each of the pieces, the place among them of one that stands for its cluster."""
        boxes, sizes, things = self.boxes[pieces], self.sizes[pieces], self.thing_of[pieces]
        reaches = np.minimum(_CLEARANCE, _CLEARANCE_SHARE * sizes) + SLACK
        small, large = _near_within(boxes, reaches, things)
        keep = (sizes[small] <= sizes[large]) & (small != large)
        small, large = small[keep], large[keep]
        unsure = exact & (sizes[large] > _LARGER * sizes[small]) & ~self._fill_boxes[pieces[large]]
        roots = components(len(pieces), small[~unsure], large[~unsure])
        unsure &= roots[small] != roots[large]
        joined: dict[int, int] = {}

        def top(piece: int) -> int:
            root = int(roots[piece])
            while root in joined:
                root = joined[root]
            return root

        known: dict[Hashable, bool] = {}
        for one, other in zip(small[unsure].tolist(), large[unsure].tolist(), strict=True):
            low, high = sorted((top(one), top(other)))
            if low != high and self._touch(pieces[[one, other]], reaches[one], known):
                joined[high] = low
        links = np.array([*joined.items()], np.int64).reshape(-1, 2)
        return components(len(pieces), links[:, 0], links[:, 1])[roots]

    @cached_property
    def _fill_boxes(self) -> Flags:
        sides = self.boxes[:, 1] - self.boxes[:, 0]
        areas = 2 * (sides * sides[:, [1, 2, 0]]).sum(axis=1)
        return np.asarray(np.abs(self.areas - areas) <= _SAME_AREA * areas)

    def _touch(self, pair: Ints, reach: float, known: dict[Hashable, bool]) -> bool:
        from sceneproof.geometry.body import Body, Piece
        from sceneproof.geometry.distance import nearest
        from sceneproof.scene.tessellation import tessellation

        parts = self.part_of[pair]
        numbers, matrices = (pair - self.firsts[parts]).tolist(), self._matrices[parts]
        matrices[:, 3, :3] -= matrices[0, 3, :3].copy()
        islands = [self._islands[part] for part in parts]
        key = *map(id, islands), *numbers, (matrices.round(8) + 0.0).tobytes()
        if key not in known:
            bodies = []
            for part, each, number, matrix in zip(parts, islands, numbers, matrices, strict=True):
                form = self._forms[part].cage if each.mesh is None else each.form(number)
                mesh, points = tessellation(form, reach / 4 / np.abs(matrix[:3, :3]).max())
                bodies.append(Body([Piece(mesh, transform(points, matrix))]))
            known[key] = nearest(bodies[0], bodies[1], reach) is not None
        return known[key]


Held = Callable[[Floats, Floats, Ints], Flags]
"""For boxes, each with a reach and its thing: whether anything else is within that reach."""


def _near_within(boxes: Floats, reaches: Floats, things: Ints) -> tuple[Ints, Ints]:
    """The pairs of one thing's boxes that are within the first's reach. `things` is in order."""
    starts = np.searchsorted(things, things)
    counts = np.searchsorted(things, things, "right") - starts
    ones: Ints
    others: Ints
    if counts.sum() <= max(50 * len(boxes), 1_000_000):  # A tree needs the compiled kernels.
        ones = np.repeat(np.arange(len(boxes)), counts)
        others = np.arange(len(ones)) - np.repeat(np.cumsum(counts) - counts - starts, counts)
        keep = box_gaps(boxes[ones], boxes[others]) <= reaches[ones]
    else:
        ones, others = BoxTree(boxes).near(boxes, reaches)
        keep = things[ones] == things[others]
    return ones[keep], others[keep]


def _unions(boxes: Floats, groups: Ints, count: int) -> Floats:
    """The box around each group's boxes. It is inverted for a group with none."""
    found = np.full((count, 2, 3), np.inf) * [[1], [-1]]
    np.minimum.at(found[:, 0], groups, boxes[:, 0])
    np.maximum.at(found[:, 1], groups, boxes[:, 1])
    return np.asarray(found)
