"""A scene as a picture or an animation in a file."""

from __future__ import annotations

import io
import math
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from sceneproof.acceptance.opening import open_scene
from sceneproof.basics import quantities, wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import replacing
from sceneproof.basics.progress import Progress, silent
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.render import views
from sceneproof.render.camera import Camera, Size
from sceneproof.render.frames import Frame, Quality, render
from sceneproof.render.objects import Named, objects, short_names
from sceneproof.render.overlays import Canvas
from sceneproof.render.palette import indexed
from sceneproof.render.renderer import Renderer, RenderScene
from sceneproof.render.silhouettes import sight
from sceneproof.render.viewpoints import obstacles
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select, why_empty
from sceneproof.scene.shapes import Surface

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".gif": "GIF"}
_SIDES = range(16, 8193)
_MOST_FRAMES, _MOST_PIXELS = 1000, 500_000_000
_TIME_SLACK = 5e-4
_WELL_SEEN = 0.5


@dataclass(frozen=True)
class RenderOptions:
    """The options of `sceneproof render`, as they were written."""

    scene: Path
    out: Path
    bundle_root: Path | None = None
    of: str | None = None
    from_: str = "iso"
    at: str | None = None
    during: tuple[str, str] | None = None
    fps: float = 12.0
    size: str | None = None
    labels: bool = False
    highlight: str | None = None
    ghost: bool = False
    quality: Quality = "normal"
    overwrite: bool = False
    allow_roots: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Rendered:
    size: Size
    frames: int
    notes: list[str]
    """What is not in the picture as it was authored."""


def run(request: RenderOptions, progress: Progress = silent) -> Rendered:
    _require_usable(request)
    progress("reading the scene", 0, 1)
    scene = open_scene(request.scene, request.bundle_root, request.allow_roots)
    _require_apart(request.out, scene)
    times = _times(request, scene)
    size = _size(request.size or ("960x540" if times[1:] else "1280x720"))
    if len(times) * size[0] * size[1] > _MOST_PIXELS:
        raise LimitError(
            f"{len(times):,} frames of {size[0]} × {size[1]} are too much to hold. "
            "Lower --fps or --size, or shorten --during."
        )
    shoot = _Shoot(request, scene, times, size)
    pictures = []
    for number, time in enumerate(times, 1):
        progress(f"drawing frame {number} of {len(times)}" if times[1:] else "drawing", 0, 1)
        pictures.append(shoot.picture(time))
    _write(request, pictures, (times[1] - times[0]) if times[1:] else 0.0)
    return Rendered(pictures[0].size, len(pictures), list(shoot.notes))


class _Shoot:
    """What stays the same from frame to frame."""

    def __init__(
        self, request: RenderOptions, scene: Scene, times: list[float], size: Size
    ) -> None:
        self._request, self._scene, self._times, self._size = request, scene, times, size
        span = Span(times[0], times[-1])
        self._subjects = _chosen(scene, request.of, span, "--of")
        self._parts = [part for parts in self._subjects.values() for part in parts]
        marked = _chosen(scene, request.highlight, span, "--highlight")
        self._marked = [part for parts in marked.values() for part in parts]
        views.require_view(scene, request.from_)
        everything = _swept(scene.layout.parts, times)
        if everything is None:
            raise InputError(
                f"{request.scene} has no surface to draw. `sceneproof inspect` lists what it has."
            )
        self._ground = float(everything[0, scene.up])
        self._box = _swept(self._parts, times) if self._parts else everything
        self._renderer = Renderer(scene)
        self._fixed: Camera | None = None
        self._spacing: float | None = None
        self._grid_level: float | None = None
        self._named = {}
        if request.labels:
            named = self._subjects or objects(scene)
            if len(self._subjects) == 1:
                named = _members(scene, self._subjects)
            self._named = {name: named[path] for path, name in short_names(named).items()}
        self.notes: dict[str, None] = {}
        if problems := scene.bundle.problems:
            first, more = problems[0], f" (and {len(problems) - 1:,} more)" * (len(problems) > 1)
            self.notes[f"{first.subject} {first.message}{more}."] = None

    def picture(self, time: float) -> Image.Image:
        request, snapshot = self._request, self._renderer.at(time)
        self.notes |= dict.fromkeys(snapshot.notes)
        camera = self._camera(snapshot)
        ghost = obstacles(snapshot, camera, self._parts) if request.ghost else []
        frame = render(snapshot, camera, ghost=ghost, quality=request.quality, ground=self._ground)
        if not self._times[1:]:
            self._say_what_is_unseen(frame)
        canvas = Canvas(frame)
        if self._marked:
            canvas.highlight(self._marked)
        if request.labels:
            self._annotate(canvas)
        return canvas.image

    def _camera(self, snapshot: RenderScene) -> Camera:
        name = self._request.from_
        if name.startswith("/") or not self._times[1:] or self._box is None:
            return views.view(snapshot, name, self._parts, self._size)
        if self._fixed is None:
            side, flat = views.in_stage_axes(self._scene, views.DIRECTIONS[name]), name != "iso"
            camera = views.framing(snapshot, corners(self._box), side, self._size, flat, fill=0.92)
            # What moves must not come to be behind a parallel view.
            self._fixed = replace(camera, near=-np.inf) if flat else camera
        return self._fixed

    def _annotate(self, canvas: Canvas) -> None:
        snapshot, moving = canvas.frame.snapshot, bool(self._times[1:])
        if self._grid_level is None:
            self._grid_level = canvas.grid_level(self._ground if moving else snapshot.ground)
        self._spacing = canvas.grid(self._grid_level, self._spacing)
        canvas.axes()
        if self._scene.clock.duration:
            canvas.caption(f"{snapshot.time:.2f} s")
        if self._box is not None:
            front = views.in_stage_axes(self._scene, views.DIRECTIONS["front"])
            start = self._box.mean(axis=0) + front * (self._box[1] - self._box[0]) / 2
            start[self._scene.up] = self._box[0, self._scene.up]
            pixel = canvas.camera.project(start)[:2] / canvas.camera.size
            canvas.front_arrow(start if (abs(pixel - 0.5) < 0.42).all() else None, front, "front")
        if (left_out := canvas.labels(self._named)) and not moving:
            self.notes[f"No room to name {wording.listing(left_out)}."] = None

    def _say_what_is_unseen(self, frame: Frame) -> None:
        request = self._request
        if not (frame.ids >= 0).any():
            self.notes[f"Nothing is in view from {request.from_}."] = None
        elif self._parts and not request.ghost:
            found = sight(frame.snapshot, frame.camera, self._parts, samples=4000)
            if found.samples and found.seen < _WELL_SEEN:
                names = wording.listing(list(dict.fromkeys(each.name for each in found.hidden_by)))
                why = f" In the way: {names}. Add --ghost to see through." if names else ""
                self.notes[f"{found.seen:.0%} of {request.of} is seen from there.{why}"] = None


def _chosen(scene: Scene, expression: str | None, span: Span, option: str) -> Named:
    if expression is None:
        return {}
    selection = select(scene, expression, span)
    for path, why in selection.absent.items():
        why = why.partition("; show it")[0]
        raise InputError(f"{option} names {path}, which {why}.")
    if not selection.subjects:
        why = why_empty(scene, selection).partition("; show them")[0]
        raise InputError(f"{option} {expression} {why}.")
    if not any(subject.parts for subject in selection.subjects):
        raise InputError(
            f"{option} {expression} holds no surface; curves and points are not drawn."
        )
    return {subject.name: subject.parts for subject in selection.subjects}


def _members(scene: Scene, subject: Named) -> Named:
    """What a lone subject is made of, since its own name is known; or else the subject."""
    ((path, parts),) = subject.items()
    own = set(parts)
    members = {
        name: kept
        for name, each in objects(scene, within=path).items()
        if (kept := [part for part in each if part in own])
    }
    return members if len(members) > 1 else subject


def _swept(parts: list[Part], times: list[float]) -> Floats | None:
    """The box around the parts at all those times."""
    parts = [part for part in parts if isinstance(part.shape, Surface)]
    changing = [part for part in parts if part.changes]
    boxes = [
        boxes_of(shown, time)
        for time in times
        if (shown := [p for p in (parts if time == times[0] else changing) if p.shown.at(time)])
    ]
    return union(np.concatenate(boxes)) if boxes else None


def _times(request: RenderOptions, scene: Scene) -> list[float]:
    duration, suffix = scene.clock.duration, request.out.suffix.lower()

    def read(text: str, option: str) -> float:
        try:
            time = quantities.TIME.read(text)
        except ValueError as error:
            raise InputError(f"{option} {str(error).rstrip('.')}.") from None
        if not -_TIME_SLACK <= time <= duration + _TIME_SLACK:
            plays = f"plays from 0 s to {wording.seconds(duration)}" if duration else "is still"
            raise InputError(f"{option} asks for {wording.seconds(time)}, but the stage {plays}.")
        return min(max(time, 0.0), duration)

    if request.during is None:
        if request.at is not None or suffix != ".gif" or not duration:
            return [read("0" if request.at is None else request.at, "--at")]
        start, end = 0.0, duration
    else:
        start, end = (read(each, "--during") for each in request.during)
    if start >= end:
        raise InputError("--during must give the earlier time first. For one moment, use --at.")
    steps = max(1, math.ceil((end - start) * request.fps - 1e-6))
    if steps >= _MOST_FRAMES:
        raise LimitError(
            f"that is {steps + 1:,} frames, and the limit is {_MOST_FRAMES:,}. "
            "Lower --fps, or shorten --during."
        )
    return list(np.linspace(start, end, steps + 1).tolist())


def _size(text: str) -> Size:
    found = re.fullmatch(r"\s*(\d{1,5})\s*[xX×,]\s*(\d{1,5})\s*", text)
    if not found or any(int(side) not in _SIDES for side in found.groups()):
        limits = f"from {_SIDES[0]} to {_SIDES[-1]}"
        raise InputError(f'--size must be like 1280x720, with sides {limits}, not "{text}".')
    return int(found[1]), int(found[2])


def _require_usable(request: RenderOptions) -> None:
    """Asked before the work, so that a long run is not lost at its end."""
    out, root = request.out, request.bundle_root
    if request.at is not None and request.during is not None:
        raise InputError("give --at or --during, not both.")
    if request.ghost and request.of is None:
        raise InputError("--ghost sees through what hides --of, so give --of too.")
    if not 0 < request.fps <= 50:
        raise InputError(f"--fps must be above 0 and at most 50, not {request.fps:g}.")
    if out.is_dir() or out.suffix.lower() not in _FORMATS:
        raise InputError(f"--out must name a .png, .jpg, .webp or .gif file, not {out}.")
    if request.during is not None and _FORMATS[out.suffix.lower()] == "JPEG":
        raise InputError("a JPEG cannot hold an animation. Name a .gif, .webp or .png file.")
    if root is not None and out.resolve().is_relative_to(root.resolve()):
        raise InputError(
            f"{out} is inside the bundle root {root}, where it would become part of the delivery. "
            "Name a file outside it."
        )
    if os.path.lexists(out) and not request.overwrite:
        raise InputError(f"{out} already exists. Name a new file, or add --overwrite.")
    folder = next(each for each in out.absolute().parents if os.path.lexists(each))
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(
            f"{out} cannot be written: {folder} is not a folder that you can write to."
        )


def _require_apart(out: Path, scene: Scene) -> None:
    root = scene.bundle.root
    if out.resolve() in {(root / file.path).resolve() for file in scene.bundle.files}:
        raise InputError(f"{out} is a file of the scene, which is never modified. Name another.")


def _write(request: RenderOptions, pictures: list[Image.Image], step: float) -> None:
    """The file appears whole or not at all."""
    out, encoded = request.out, io.BytesIO()
    kind = _FORMATS[out.suffix.lower()]
    options: dict[str, object] = {"quality": 92} if kind in ("JPEG", "WEBP") else {}
    if kind == "GIF":
        pictures = indexed(pictures)
    if pictures[1:]:
        # A GIF counts in hundredths of a second; rounding each moment keeps the total right.
        tick = 10 if kind == "GIF" else 1
        moments = np.rint(np.arange(len(pictures) + 1) * step * 1000 / tick) * tick
        lengths = np.clip(np.diff(moments), tick, 60_000).astype(int).tolist()
        options |= {"save_all": True, "append_images": pictures[1:], "duration": lengths, "loop": 0}
    pictures[0].save(encoded, kind, **options)
    with replacing(out) as partial:
        partial.write_bytes(encoded.getvalue())
        _require_usable(request)
