"""A scene as finished images: framed, highlighted, labelled and encoded, with their notes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from PIL import Image

from sceneproof.basics import quantities, wording
from sceneproof.basics.errors import InputError
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import TIME_SLACK
from sceneproof.render import views
from sceneproof.render.camera import DEFAULT_SIZE, Camera, Size
from sceneproof.render.kernels.jit import Array
from sceneproof.render.labels import NamedParts, objects, short_names
from sceneproof.render.overlays import Canvas
from sceneproof.render.renderer import Frame, Quality, Renderer, RenderScene, render
from sceneproof.render.silhouettes import sight
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import require_subjects
from sceneproof.scene.shapes import Surface

SIDES = range(16, 8193)
"""The pixels that a side of an image may have."""
_WELL_SEEN = 0.5
FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".gif": "GIF"}
_GIF_COLORS = 255
"""The last of a GIF's 256 is left to mark what did not change."""
_BITS = 6
"""Of each channel, in the histogram of colours."""
_K_MEANS_ROUNDS = 6


def render_image(
    scene: Scene,
    *,
    view: str = "iso",
    of: str | None = None,
    at: float | str = 0.0,
    size: Size = DEFAULT_SIZE,
    labels: bool = False,
    highlight: str | None = None,
    ghost: bool = False,
    quality: Quality = "normal",
) -> Image.Image:
    """Draw a scene at one moment, as `sceneproof render` does.

    `view` is iso, front, rear, left, right, top, bottom or a camera's path. `of` (what to frame)
    and `highlight` are USD path expressions. `at` is in seconds, or text like "250 ms". `ghost`
    sees through what hides `of`. The image's `info["notes"]` lists what is left out, or drawn
    otherwise than it was authored. Raises `InputError` for an option that cannot be followed.
    """
    scene = scene.refreshed()
    options = ImageOptions(view, of, size, labels, highlight, ghost, quality)
    sequence = ImageSequence(scene, options, [read_time(scene, at, "`at`")])
    image = sequence.image(0)
    image.info["notes"] = list(sequence.notes)
    return image


@dataclass(frozen=True)
class ImageOptions:
    """See `render_image`."""

    view: str
    of: str | None
    size: Size
    labels: bool
    highlight: str | None
    ghost: bool
    quality: Quality
    spelling: str = "`{}`"
    """How a message writes the name of an option."""

    def __post_init__(self) -> None:
        of, ghost, size, quality = map(self.spelling.format, ("of", "ghost", "size", "quality"))
        if self.ghost and self.of is None:
            raise InputError(f"{ghost} sees through what hides {of}, so give {of} too.")
        if np.shape(self.size) != (2,) or not all(side in SIDES for side in self.size):
            limits = f"from {SIDES[0]} to {SIDES[-1]}"
            raise InputError(f"{size} must be a width and a height {limits}, not {self.size!r}.")
        if self.quality not in get_args(Quality):
            raise InputError(f"{quality} must be draft, normal or fine, not {self.quality!r}.")


def read_time(scene: Scene, written: float | str, option: str) -> float:
    """Seconds within the scene's range. `option` names the value in an error."""
    try:
        time, duration = quantities.TIME.read(written), scene.clock.duration
    except ValueError as error:
        raise InputError(f"{option} {str(error).rstrip('.')}.") from None
    if not -TIME_SLACK <= time <= duration + TIME_SLACK:
        plays = f"plays from 0 s to {wording.seconds(duration)}" if duration else "is still"
        raise InputError(f"{option} asks for {wording.seconds(time)}, but the stage {plays}.")
    return min(max(time, 0.0), duration)


class ImageSequence:
    """One view at one or more times. Its camera, ground and grid hold still through them."""

    def __init__(self, scene: Scene, options: ImageOptions, times: Sequence[float]) -> None:
        self._scene, self._options, self._times = scene, options, times
        self._is_still = len(times) == 1
        subjects = self._select("of", options.of)
        self._framed = [part for parts in subjects.values() for part in parts]
        highlighted = self._select("highlight", options.highlight)
        self._highlighted = [part for parts in highlighted.values() for part in parts]
        views.require_view(scene, options.view)
        everything = _swept_box(scene.layout.parts, times)
        if everything is None:
            raise InputError(
                "the scene has no surface to draw. `sceneproof inspect` lists what it has."
            )
        self._ground = float(everything[0, scene.up])
        self._box = _swept_box(self._framed, times) if self._framed else everything
        self._named = _to_label(scene, subjects) if options.labels else {}
        self._renderer = Renderer(scene)
        self._fixed_camera: Camera | None = None
        self._grid: tuple[float, float] | None = None
        self.notes: dict[str, None] = {}
        """Sentences on what the images so far do not show as it was authored, in order."""

    def image(self, number: int) -> Image.Image:
        options, snapshot = self._options, self._renderer.at(self._times[number])
        self.notes |= dict.fromkeys(snapshot.notes)
        camera = self._camera(snapshot)
        ghost = views.obstacles(snapshot, camera, self._framed) if options.ghost else []
        frame = render(snapshot, camera, ghost=ghost, quality=options.quality, ground=self._ground)
        if self._is_still:
            self._note_what_is_unseen(frame)
        canvas = Canvas(frame)
        if self._highlighted:
            canvas.highlight(self._highlighted)
        if options.labels:
            self._annotate(canvas)
        return canvas.image

    def _select(self, option: str, expression: str | None) -> NamedParts:
        if expression is None:
            return {}
        option, span = self._options.spelling.format(option), Span(self._times[0], self._times[-1])
        subjects = require_subjects(self._scene, expression, span, option)
        if not any(subject.parts for subject in subjects):
            raise InputError(
                f"{option} {expression} holds no surface; curves and points are not drawn."
            )
        return {subject.path: subject.parts for subject in subjects}

    def _camera(self, snapshot: RenderScene) -> Camera:
        name, size = self._options.view, self._options.size
        if name.startswith("/") or self._is_still or self._box is None:
            return views.view(snapshot, name, self._framed, size)
        if self._fixed_camera is None:
            side, flat = views.DIRECTIONS[name], name != "iso"
            camera = views.framing(snapshot, corners(self._box), side, size, flat, fill=0.92)
            # What moves must not end up behind an orthographic camera.
            self._fixed_camera = replace(camera, near=-np.inf) if flat else camera
        return self._fixed_camera

    def _annotate(self, canvas: Canvas) -> None:
        level, spacing = self._grid or (canvas.grid_level(self._ground), None)
        self._grid = level, canvas.grid(level, spacing)
        canvas.axes()
        if self._scene.clock.duration:
            canvas.caption(f"{canvas.frame.snapshot.time:.2f} s")
        if self._box is not None:
            front = views.in_stage_axes(self._scene, views.DIRECTIONS["front"])
            start = self._box.mean(axis=0) + front * (self._box[1] - self._box[0]) / 2
            start[self._scene.up] = self._box[0, self._scene.up]
            pixel = canvas.camera.project(start)[:2] / canvas.camera.size
            canvas.front_arrow(start if (abs(pixel - 0.5) < 0.42).all() else None, front, "front")
        if (left_out := canvas.labels(self._named)) and self._is_still:
            self.notes[f"No room to name {wording.listing(left_out)}."] = None

    def _note_what_is_unseen(self, frame: Frame) -> None:
        options = self._options
        if not (frame.ids >= 0).any():
            self.notes[f"Nothing is in view from {options.view}."] = None
        elif self._framed and not options.ghost:
            found = sight(frame.snapshot, frame.camera, self._framed, samples=4000)
            if found.samples and found.seen < _WELL_SEEN:
                names = wording.listing(list(dict.fromkeys(each.name for each in found.hidden_by)))
                ghost = options.spelling.format("ghost")
                why = f" In the way: {names}. Add {ghost} to see through." if names else ""
                self.notes[f"{found.seen:.0%} of {options.of} is seen from there.{why}"] = None


def _to_label(scene: Scene, subjects: NamedParts) -> NamedParts:
    """By short name. A lone subject's own name is known, so its members are named instead."""
    named = subjects or objects(scene)
    if len(subjects) == 1:
        ((path, parts),) = subjects.items()
        own = set(parts)
        members = {
            name: kept
            for name, each in objects(scene, within=path).items()
            if (kept := [part for part in each if part in own])
        }
        named = members if len(members) > 1 else subjects
    return {name: named[path] for path, name in short_names(named).items()}


def _swept_box(parts: list[Part], times: Sequence[float]) -> Floats | None:
    """The box around the parts at all those times."""
    parts = [part for part in parts if isinstance(part.shape, Surface)]
    changing = [part for part in parts if part.changes]
    boxes = [
        boxes_of(shown, time)
        for time in times
        if (shown := [p for p in (parts if time == times[0] else changing) if p.shown.at(time)])
    ]
    return union(np.concatenate(boxes)) if boxes else None


def encode(images: Sequence[Image.Image], suffix: str, seconds: float) -> bytes:
    """`seconds` is the time from the first image to the last."""
    kind, file = FORMATS[suffix.lower()], io.BytesIO()
    options: dict[str, object] = {"quality": 92} if kind in ("JPEG", "WEBP") else {}
    first, *rest = indexed(images) if kind == "GIF" else images
    if rest:
        # A GIF counts in hundredths of a second; rounding each moment keeps the total right.
        tick = 10 if kind == "GIF" else 1
        moments = np.rint(np.arange(len(images) + 1) * seconds / len(rest) * 1000 / tick) * tick
        lengths = np.clip(np.diff(moments), tick, 60_000).astype(int).tolist()
        options |= {"save_all": True, "append_images": rest, "duration": lengths, "loop": 0}
    first.save(file, kind, **options)
    return file.getvalue()


def indexed(pictures: Sequence[Image.Image]) -> list[Image.Image]:
    """The pictures with one shared palette, which keeps the colours of small things too.

    A palette for each frame would flicker, and one chosen by area would lose a red button.
    """
    cells = 1 << 3 * _BITS
    counts, sums = np.zeros(cells), np.zeros((cells, 3))
    for picture in pictures:
        keys, pixels = _cells(picture).ravel(), np.asarray(picture).reshape(-1, 3)
        counts += np.bincount(keys, minlength=cells)
        sums += np.column_stack([np.bincount(keys, each, cells) for each in pixels.T])
    used = np.flatnonzero(counts)
    shades = sums[used] / counts[used, None]
    colors = _palette(shades, np.sqrt(counts[used]))
    table = np.zeros(cells, np.uint8)
    table[used] = _nearest(shades, colors)
    frames = [Image.fromarray(table[_cells(picture)]) for picture in pictures]
    for frame in frames:
        frame.putpalette(np.rint(colors).astype(np.uint8).tobytes())
    return frames


def _cells(picture: Image.Image) -> Array:
    red, green, blue = np.moveaxis(np.asarray(picture).astype(np.int32) >> 8 - _BITS, 2, 0)
    cells: Array = (red << _BITS | green) << _BITS | blue
    return cells


def _palette(shades: Array, weights: Array) -> Array:
    """Seeded with the worst-matched shade, one at a time, and then refined by k-means."""
    picks, errors = [], np.full(len(shades), 3 * 255.0**2)
    for _ in range(min(_GIF_COLORS, len(shades))):
        picks.append(int((errors * weights).argmax()))
        errors = np.minimum(errors, ((shades - shades[picks[-1]]) ** 2).sum(axis=1))
    colors: Array = shades[picks]
    for _ in range(_K_MEANS_ROUNDS):
        owners, sums = _nearest(shades, colors), np.zeros_like(colors)
        np.add.at(sums, owners, shades * weights[:, None])
        totals = np.bincount(owners, weights, len(colors))[:, None]
        np.divide(sums, totals, out=colors, where=totals > 0)
    return colors


def _nearest(shades: Array, colors: Array) -> Array:
    blocks = np.array_split(shades, 1 + len(shades) // 4096)
    lengths = (colors**2).sum(axis=1)
    return np.concatenate([(lengths - 2 * block @ colors.T).argmin(axis=1) for block in blocks])
