"""What is drawn over a frame: names, axes, a grid, highlights and measurements. World metres."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import corners
from sceneproof.render.frames import Frame
from sceneproof.render.lettering import INK, WHITE, Color, Sheet
from sceneproof.scene.layout import Part

RED: Color = (214, 40, 40)
BLUE: Color = (25, 105, 220)
GREEN: Color = (20, 140, 70)
AMBER: Color = (200, 110, 0)
_AXIS_COLORS = (RED, GREEN, BLUE)
_EDGES = [(a, b) for a, b in combinations(range(8), 2) if a ^ b in (1, 2, 4)]
_MOST_LABELS = 60
_MOST_COVERED = 0.12
"""The share of a picture that names may cover."""
_LONGEST_NAME = 32


class Canvas:
    """Draw on it, then take its `image`. Tags that are drawn first get the best places."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.camera = frame, frame.camera
        self.sheet = Sheet(frame.camera.size)
        self._color = frame.color.astype(np.float32)

    @property
    def image(self) -> Image.Image:
        return self.sheet.over(Image.fromarray(np.rint(self._color).astype(np.uint8)))

    def highlight(self, parts: Iterable[Part], color: Color = RED, tint: float = 0.75) -> None:
        """Dye what is seen of the parts, and outline it. A `tint` of 0 gives the outline alone."""
        mask = Image.fromarray(self.frame.pixels_of(parts).astype(np.uint8) * 255)
        inside, near = (
            np.asarray(mask.filter(ImageFilter.GaussianBlur(radius)), np.float32) / 255
            for radius in (0.5, self.sheet.em / 8)
        )
        # Mixed with the part's own hue, red on green would be mud. Only its brightness is kept.
        touched = inside > 0
        own = self._color[touched]
        dyed = (0.8 * np.array(color) + 60) * (0.35 + own.max(axis=1, keepdims=True) / 240)
        self._color[touched] += (dyed.clip(0, 255) - own) * tint * inside[touched][:, None]
        self._blend(np.clip(9 * near - 0.5, 0, 1) * (1 - inside), color)

    def labels(self, objects: Mapping[str, Sequence[Part]], color: Color = INK) -> list[str]:
        """Name each object that is seen. Gives those of them for which there was no room."""
        names, numbers = list(objects), self.frame.snapshot.numbers
        owner_of = np.full(len(numbers) + 1, -1)
        for owner, parts in enumerate(objects.values()):
            owner_of[[numbers[part] for part in parts if part in numbers]] = owner
        layers = solid, nearest = owner_of[self.frame.solid_ids], owner_of[self.frame.ids]
        anchors = _anchors(solid) | _anchors(nearest)
        largest = sorted(anchors, key=lambda owner: -anchors[owner][1])
        named, em = largest[:_MOST_LABELS], self.sheet.em
        short = {owner: _shortened(names[owner]) for owner in named}
        covered = np.cumsum([self.sheet.area_of(short[owner]) for owner in named])
        named = named[: max(1, int((covered <= _MOST_COVERED * solid.size).sum()))]
        roomy = {o for o in named if anchors[o][1] > 4 * em * em * (len(short[o]) + 1)}
        # On a rail or a wire, a tag would seem to name what is behind it.
        roomy = {
            o for o in roomy if max(_fills(each, o, anchors[o][0], em) for each in layers) > 0.6
        }
        for owner in set(named) - roomy:  # No tag may cover a small object.
            point, area = anchors[owner]
            radius = min(0.4 * math.sqrt(area), em)
            self.sheet.taken.append(np.concatenate((point - radius, point + radius)))
        left_out = [
            owner
            for owner in reversed(named)
            if not self.sheet.tag(anchors[owner][0], short[owner], color, may_cover=owner in roomy)
        ]
        return [names[owner] for owner in (*left_out, *largest[len(named) :])]

    def axes(self) -> None:
        """Which way x, y and z run, in the bottom left corner."""
        em, height = self.sheet.em, self.camera.size[1]
        hub = np.array([3.8 * em, height - 3.8 * em])
        for axis in np.argsort(-self.camera.axes[2]).tolist():
            heading = self.camera.axes[:2, axis] * (1, -1)
            if (length := np.linalg.norm(heading)) > 0.15:
                tip, color = hub + 2.2 * em * heading, _AXIS_COLORS[axis]
                self.sheet.arrow(hub, tip, color)
                self.sheet.text(tip + 0.85 * em * heading / length, "XYZ"[axis], color)
        self.sheet.taken.append(np.concatenate((hub - 3 * em, hub + 3 * em)))

    def grid(self, level: float | None = None, spacing: float | None = None) -> float:
        """Lines on the ground, and their spacing in a corner. Gives the spacing.

        A parallel view that sees the ground edge-on has them behind the scene instead.
        """
        camera, snapshot = self.camera, self.frame.snapshot
        normal, (width, height) = snapshot.scene.up, camera.size
        if level is None:
            level = self.grid_level(snapshot.ground)
        if camera.orthographic and abs(camera.axes[2, normal]) < 0.05:
            normal = int(np.abs(camera.axes[2]).argmax())
            away = np.sign(camera.axes[2, normal])
            level = float(snapshot.bounds[int(away > 0), normal] + away * np.ptp(snapshot.bounds))
        drawn = self.frame.depth[self.frame.ids >= 0]
        pixel = camera.pixel_at(float(np.median(drawn)) if len(drawn) else 1.0)
        spacing = spacing or _round_length(pixel * min(width, height) / 16)
        pixels = np.moveaxis(np.indices((height + 1, width + 1))[::-1], 0, -1) + 0.5
        origins, directions = camera.rays(pixels)
        with np.errstate(all="ignore"):
            depth = (level - origins[..., normal]) / directions[..., normal]
            strength = np.zeros((height, width))
            for axis in {0, 1, 2} - {normal}:
                cells = (origins[..., axis] + depth * directions[..., axis]) / spacing
                here = cells[:-1, :-1]
                rate = np.hypot(cells[1:, :-1] - here, cells[:-1, 1:] - here)
                line = np.clip(1.1 - np.abs(here - np.rint(here)) / rate, 0, 1)
                weight = np.where(np.rint(here) == 0, 0.42, 0.2)
                strength = np.fmax(strength, line * weight * np.clip(0.045 / rate - 0.25, 0, 1))
        depth = depth[:-1, :-1]
        strength[~((depth > 0) & (depth <= self.frame.depth + 0.05 * pixel))] = 0
        dark = self._color.mean(axis=2) < 90
        self._blend(strength * ~dark, INK)
        self._blend(strength * dark, WHITE)
        self.sheet.caption(f"grid {wording.length(spacing)}", (1, 1))
        return spacing

    def front_arrow(
        self, start: ArrayLike | None, direction: ArrayLike, label: str = "", color: Color = AMBER
    ) -> None:
        """The way that something faces, from a point or else beside the axes."""
        if start is None:
            em, height = self.sheet.em, self.camera.size[1]
            origin, ray = self.camera.rays((12 * em, height - 4.5 * em))
            start = origin + ray
        start, heading = np.asarray(start, np.float64), np.asarray(direction, np.float64)
        length = 3.5 * self.sheet.em * self.camera.pixel_at(float(self.camera.local(start)[2]))
        ends = self._clipped(start, start + heading / (np.linalg.norm(heading) or 1) * length)
        if ends is not None and np.linalg.norm(ends[1] - ends[0]) > 0.5 * self.sheet.em:
            self.sheet.arrow(ends[0], ends[1], color)
            self.sheet.taken.append(np.concatenate((ends.min(axis=0), ends.max(axis=0))))
            if label:
                self.sheet.tag(ends[1], label, color)

    def segment(
        self, start: ArrayLike, end: ArrayLike, label: str = "", color: Color = RED
    ) -> None:
        """A measured distance, with a tick at each end. One too short to see gets a ring."""
        start, end = np.asarray(start, np.float64), np.asarray(end, np.float64)
        if (ends := self._clipped(start, end)) is None:
            return
        run, em = ends[1] - ends[0], self.sheet.em
        if (length := float(np.linalg.norm(run))) < 0.4 * em:
            self.marker((start + end) / 2, label, color)
            return
        tick = np.array([-run[1], run[0]]) / length * 0.45 * em
        self.sheet.line(ends, color)
        for point in ends:
            self.sheet.line([point - tick, point + tick], color)
        for point in np.linspace(ends[0], ends[1], 2 + min(int(length / em), 60)):
            self.sheet.taken.append(np.concatenate((point - 0.4 * em, point + 0.4 * em)))
        if label:
            self.sheet.tag(ends.mean(axis=0), label, color)

    def marker(self, point: ArrayLike, label: str = "", color: Color = RED) -> None:
        pixel = self.camera.project(point)[:2]
        if ((pixel >= 0) & (pixel <= self.camera.size)).all():
            self.sheet.dot(pixel, 0.8 * self.sheet.em, color, filled=False)
            if label:
                self.sheet.tag(pixel, label, color, clear_of=self.sheet.em)

    def box(self, box: ArrayLike, label: str = "", color: Color = BLUE) -> None:
        """A wire box, from its least and greatest corners or from all eight (z fastest)."""
        points = np.asarray(box, np.float64)
        points = corners(points) if len(points) == 2 else points
        edges = [e for a, b in _EDGES if (e := self._clipped(points[a], points[b])) is not None]
        for edge in edges:
            self.sheet.line(edge, color, 0.7)
        if label and edges:
            ends = np.vstack(edges)
            self.sheet.tag(ends[ends[:, 1].argmin()], label, color)

    def caption(self, text: str) -> None:
        """In the top left corner."""
        self.sheet.caption(text, (0, 0))

    def grid_level(self, lowest: float) -> float:
        """Not always the lowest point: a floor has thickness, and the scene stands on its top."""
        snapshot = self.frame.snapshot
        thin = 0 < -lowest < 0.1 * float(np.ptp(snapshot.bounds, axis=0).max())
        tops = snapshot.corners[:, :, snapshot.scene.up].max(axis=1)
        return 0.0 if thin and (np.abs(tops) < 1e-3 * -lowest).any() else lowest

    def _blend(self, strength: Floats, color: Color) -> None:
        touched = strength > 0
        self._color[touched] += (color - self._color[touched]) * strength[touched][:, None]

    def _clipped(self, start: Floats, end: Floats) -> Floats | None:
        """The pixels of the ends of as much of a segment as is in the picture."""
        camera = self.camera
        x, y, depth = camera.local([start, end]).T
        scale = np.ones(2) if camera.orthographic else depth
        left, right, bottom, top = (side * scale for side in camera.window)
        first, last = 0.0, 1.0
        for a, b in (x - left, right - x, y - bottom, top - y, scale - 1e-9):
            if not (a >= 0 or b >= 0):
                return None
            first = max(first, a / (a - b)) if a < 0 else first
            last = min(last, a / (a - b)) if b < 0 else last
        ends = camera.project(start + np.outer((first, last), end - start))[:, :2]
        return ends if first <= last and np.isfinite(ends).all() else None


def _anchors(owners: np.ndarray) -> dict[int, tuple[Floats, int]]:
    """For each owner of some pixels, one that is well inside them, and how many they are."""
    rows, columns = np.nonzero(owners >= 0)
    of, inside = owners[rows, columns], np.zeros(len(rows))
    if not len(of):
        return {}
    for step in (2, 6, 16):
        padded = np.pad(owners, step, constant_values=-1)
        around = ((0, step), (2 * step, step), (step, 0), (step, 2 * step))
        same: Flags = np.all([padded[rows + y, columns + x] == of for y, x in around], axis=0)
        inside += same
    counts = np.bincount(of)
    x, y = (np.bincount(of, each)[of] / counts[of] for each in (columns, rows))
    cost = np.hypot(columns - x, rows - y) - 1e5 * inside
    least = np.full(len(counts), np.inf)
    np.minimum.at(least, of, cost)
    return {
        int(of[at]): (np.array([columns[at], rows[at]]) + 0.5, int(counts[of[at]]))
        for at in np.flatnonzero(cost == least[of])
    }


def _fills(owners: np.ndarray, owner: int, point: Floats, reach: float) -> float:
    """The owner's share of the square around a pixel."""
    (left, top), (right, bottom) = np.maximum((point - reach, point + reach), 0).astype(int)
    return float((owners[top:bottom, left:right] == owner).mean())


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:12]}...{name[15 - _LONGEST_NAME :]}"


def _round_length(least: float) -> float:
    """The next of 1, 2, 5, 10 and so on."""
    decade = 10.0 ** math.floor(math.log10(max(least, 1e-9)))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= least * 0.999)
