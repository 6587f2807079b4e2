"""What is drawn over a frame: names, axes, a grid, highlights and measurements.

Points are in the world frame, in metres.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners
from sceneproof.render.camera import Camera
from sceneproof.render.labels import LabelPlacer, ObjectMap
from sceneproof.render.pen import AMBER, BLUE, GREEN, INK, RED, WHITE, Color, Pen, size_of
from sceneproof.render.renderer import Frame
from sceneproof.scene.layout import Part

BOX_EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
"""Pairs of indices into a box's `corners`."""
_MOST_LABELS = 60
_MOST_COVERED = 0.12
"""The share of a picture that names may cover."""


class Canvas:
    """Draw on it, then take its `image`. Highlights and the grid go first, under the rest."""

    def __init__(self, frame: Frame, text_size: int | None = None) -> None:
        """Marks grow with `text_size`, which by default suits the frame's size."""
        self.frame, self.camera = frame, frame.camera
        self.text_size = text_size or int(np.clip(min(frame.camera.size) / 44, 11, 40))
        self.line_width = self.text_size / 7
        self.pen = Pen(frame.image)
        self.placer = LabelPlacer(self.pen, self.text_size)

    @property
    def image(self) -> Image.Image:
        image = self.pen.image.copy()
        self.placer.draw(Pen(image))
        return image

    def highlight(self, parts: Iterable[Part], color: Color = RED, tint: float = 0.75) -> None:
        """Tint what is seen of the parts, and outline it. A `tint` of 0 gives the outline alone."""
        mask = Image.fromarray(self.frame.pixels_of(parts).astype(np.uint8) * 255)
        inside, near = (
            np.asarray(mask.filter(ImageFilter.GaussianBlur(radius)), np.float32) / 255
            for radius in (0.5, self.text_size / 8)
        )
        # Mixed with the part's own hue, red on green would be mud. Only its brightness is kept.
        pixels, touched = np.array(self.pen.image), inside > 0
        own = pixels[touched]
        tinted = (0.8 * np.array(color) + 60) * (0.35 + own.max(axis=1, keepdims=True) / 240)
        pixels[touched] = own + (tinted.clip(0, 255) - own) * tint * inside[touched][:, None]
        self.pen.image.paste(Image.fromarray(pixels))
        self.pen.blend(color, np.clip(9 * near - 0.5, 0, 1) * (1 - inside))

    def labels(self, objects: Mapping[str, Sequence[Part]], color: Color = INK) -> list[str]:
        """Name each object that is seen. Returns the names for which there was no room."""
        seen = ObjectMap(self.frame, objects)
        largest = sorted(filter(seen.pixels.get, objects), key=lambda name: -seen.pixels[name])
        areas = [np.prod(size_of(name, self.text_size)) for name in largest[:_MOST_LABELS]]
        count = max(1, int((np.cumsum(areas) <= _MOST_COVERED * self.frame.ids.size).sum()))
        self.placer.name_objects(seen, {name: name for name in reversed(largest[:count])}, color)
        return [name for name in largest if name not in self.placer.named]

    def axes(self) -> None:
        """Which way X, Y and Z run, in the bottom left corner."""
        unit = self.text_size
        hub = np.array([4.4 * unit, self.camera.size[1] - 3.9 * unit])
        for axis in np.argsort(-self.camera.axes[2]).tolist():
            heading = self.camera.axes[:2, axis] * (1, -1)
            if (length := np.linalg.norm(heading)) > 0.25:
                tip, color = hub + 2.5 * unit * heading, (RED, GREEN, BLUE)[axis]
                self.pen.arrow(hub, tip, color, self.line_width)
                place = tip + unit * heading / length * (1, 0.75)
                self.pen.text(place, f"+{'XYZ'[axis]}", color, unit + 1, halo=True)

    def grid(self, level: float | None = None, spacing: float | None = None) -> float:
        """Lines on the ground, and their spacing in a corner. Returns the spacing.

        An orthographic view that sees the ground edge-on has them behind the scene instead.
        """
        camera, snapshot = self.camera, self.frame.snapshot
        normal = snapshot.up
        if level is None:
            level = self.grid_level(snapshot.ground)
        if camera.orthographic and abs(camera.axes[2, normal]) < 0.05:
            normal = int(np.abs(camera.axes[2]).argmax())
            away = np.sign(camera.axes[2, normal])
            level = float(snapshot.bounds[int(away > 0), normal] + away * np.ptp(snapshot.bounds))
        drawn = self.frame.depth[self.frame.ids >= 0]
        pixel = camera.pixel_at(float(np.median(drawn)) if len(drawn) else 1.0)
        spacing = spacing or round_step(pixel * min(camera.size) / 16)
        strength, depth = grid_lines(camera, normal, level, spacing)
        strength *= depth <= self.frame.depth + 0.05 * pixel
        dark = self.frame.color.mean(axis=2) < 90
        self.pen.blend(INK, strength * ~dark)
        self.pen.blend(WHITE, strength * dark)
        self.caption(f"grid {wording.length(spacing)}", (1, 1))
        return spacing

    def grid_level(self, lowest: float) -> float:
        """0 if that is the top of a thin floor, on which the scene stands; else `lowest`."""
        snapshot = self.frame.snapshot
        thin = 0 < -lowest < 0.1 * float(np.ptp(snapshot.bounds, axis=0).max())
        tops = snapshot.corners[:, :, snapshot.up].max(axis=1)
        return 0.0 if thin and (np.abs(tops) < 1e-3 * -lowest).any() else lowest

    def front_arrow(self, start: ArrayLike | None, direction: ArrayLike, label: str) -> None:
        """An arrow of fixed size along a unit direction, from a point or else beside the axes."""
        unit = self.text_size
        if start is None:
            origin, ray = self.camera.rays((12 * unit, self.camera.size[1] - 4.5 * unit))
            start = origin + ray
        length = 3.5 * unit * self.camera.pixel_at(float(self.camera.local(start)[2]))
        self.arrow(start, np.add(start, np.multiply(direction, length)), label, AMBER)

    def arrow(self, start: ArrayLike, end: ArrayLike, label: str, color: Color) -> None:
        """Left out if it is too short to show a direction."""
        ends = self.camera.project_segment(start, end)
        if ends is not None and np.linalg.norm(ends[1] - ends[0]) > self.text_size / 2:
            self.pen.arrow(ends[0], ends[1], color, self.line_width)
            self._label(ends[1], label, color)

    def segment(
        self, start: ArrayLike, end: ArrayLike, label: str = "", color: Color = RED
    ) -> None:
        """A measured distance, with a tick at each end. One too short to see gets a ring."""
        if (ends := self.camera.project_segment(start, end)) is None:
            return
        run, unit = ends[1] - ends[0], self.text_size
        if (length := float(np.linalg.norm(run))) < 0.4 * unit:
            self.marker(np.add(start, end) / 2, label, color)
            return
        tick = np.array([-run[1], run[0]]) / length * 0.45 * unit
        self.pen.lines([ends, *([at - tick, at + tick] for at in ends)], color, self.line_width)
        for point in np.linspace(ends[0], ends[1], 2 + min(int(length / unit), 60)):
            self.pen.reserve(point, 0.4 * unit)
        self._label(ends.mean(axis=0), label, color)

    def marker(self, point: ArrayLike, label: str = "", color: Color = RED) -> None:
        pixel = self.camera.project(point)[:2]
        if ((pixel >= 0) & (pixel <= self.camera.size)).all():
            self.pen.ring(pixel, color, 0.75 * self.text_size, self.line_width)
            self._label(pixel, label, color, self.text_size)

    def box(self, box: ArrayLike, label: str = "", color: Color = BLUE) -> None:
        """A wire box, from its least and greatest corners."""
        points = corners(np.asarray(box, np.float64))
        clipped = (self.camera.project_segment(points[a], points[b]) for a, b in BOX_EDGES)
        if edges := [edge for edge in clipped if edge is not None]:
            self.pen.lines(edges, color, 0.7 * self.line_width)
            ends = np.vstack(edges)
            self._label(ends[ends[:, 1].argmin()], label, color)

    def caption(self, text: str, corner: tuple[int, int] = (0, 0)) -> None:
        """By default in the top left corner; (1, 1) is the bottom right."""
        self.placer.caption(text, corner)

    def _label(self, pixel: Floats, label: str, color: Color, clearance: float = 0.0) -> None:
        if label:
            self.placer.name_point(pixel, label, color, clearance)


def grid_lines(camera: Camera, normal: int, level: float, spacing: float) -> tuple[Floats, Floats]:
    """For each pixel, the strength of a grid on an axis-aligned plane, and the plane's depth.

    The lines through the origin are stronger, and all fade where they would be too dense.
    """
    rows, columns = np.ogrid[: camera.size[1] + 1, : camera.size[0] + 1]
    origins, directions = camera.rays([(0.5, 0.5), (1.5, 0.5), (0.5, 1.5)])

    def at_each_pixel(vectors: Floats, axis: int) -> Floats:
        first, across, down = vectors[:, axis]
        return np.asarray(first + columns * (across - first) + rows * (down - first))

    with np.errstate(all="ignore"):
        depth = (level - at_each_pixel(origins, normal)) / at_each_pixel(directions, normal)
        strength = np.zeros(camera.size[::-1])
        for axis in {0, 1, 2} - {normal}:
            places = at_each_pixel(origins, axis) + depth * at_each_pixel(directions, axis)
            cells = places / spacing
            here, line = cells[:-1, :-1], np.rint(cells[:-1, :-1])
            rate = np.sqrt((cells[1:, :-1] - here) ** 2 + (cells[:-1, 1:] - here) ** 2)
            coverage = np.clip(1.1 - np.abs(here - line) / rate, 0, 1)
            coverage[line == 0] *= 2.1
            strength = np.fmax(strength, 0.2 * coverage * np.clip(0.045 / rate - 0.25, 0, 1))
    return strength * (depth[:-1, :-1] > 0), depth[:-1, :-1]


def round_step(least: float) -> float:
    """The next step of 1, 2, 5, 10 and so on, for a grid or a scale."""
    decade = 10.0 ** np.floor(np.log10(least or 1))
    return next(float(step * decade) for step in (1, 2, 5, 10) if step * decade >= least * 0.999)
