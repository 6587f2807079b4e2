"""A scene as a picture or an animation in a file."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneproof.acceptance.opening import load_scene
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import replacing
from sceneproof.basics.progress import Progress, silent
from sceneproof.geometry.tolerances import SLACK
from sceneproof.render.camera import Size
from sceneproof.render.images import FORMATS, SIDES, ImageOptions, ImageSequence, encode, read_time
from sceneproof.scene.scene import Scene
from sceneproof.workflows.options import RenderOptions

_MOST_FPS, _MOST_FRAMES, _MOST_PIXELS = 50, 1000, 500_000_000


@dataclass(frozen=True)
class Rendered:
    size: Size
    frames: int
    notes: list[str]
    """What is not in the picture as it was authored."""


def run(
    path: Path,
    options: RenderOptions,
    allow_roots: Sequence[Path] = (),
    progress: Progress = silent,
) -> Rendered:
    _require_usable(options)
    progress("reading the scene", 0, 1)
    scene, out = load_scene(path, options.bundle_root, allow_roots), options.out
    if out.resolve() in {(scene.bundle.root / it.path).resolve() for it in scene.bundle.files}:
        raise InputError(f"{out} is a file of the scene, which is never modified. Name another.")
    times = _times(options, scene)
    size = _size(options.size or ("960x540" if times[1:] else "1280x720"))
    if len(times) * size[0] * size[1] > _MOST_PIXELS:
        raise LimitError(
            f"{len(times):,} frames of {size[0]} × {size[1]} are too much to hold. "
            "Lower --fps or --size, or shorten --during."
        )
    look = ImageOptions(
        options.from_, options.of, size, options.labels,
        options.highlight, options.ghost, options.quality, spelling="--{}",
    )  # fmt: skip
    sequence, images = ImageSequence(scene, look, times), []
    for number in range(len(times)):
        progress(f"drawing frame {number + 1} of {len(times)}" if times[1:] else "drawing", 0, 1)
        images.append(sequence.image(number))
    encoded = encode(images, out.suffix, times[-1] - times[0])
    with replacing(out) as partial:
        partial.write_bytes(encoded)
        _require_usable(options)
    notes = list(sequence.notes)
    if problems := scene.bundle.problems:
        more = f" (and {len(problems) - 1:,} more)" if problems[1:] else ""
        notes.insert(0, f"{problems[0].subject} {problems[0].message}{more}.")
    return Rendered(images[0].size, len(images), notes)


def _times(options: RenderOptions, scene: Scene) -> list[float]:
    duration, suffix = scene.clock.duration, options.out.suffix.lower()
    if options.during is None:
        if options.at is not None or suffix != ".gif" or not duration:
            return [read_time(scene, "0" if options.at is None else options.at, "--at")]
        start, end = 0.0, duration
    else:
        start, end = (read_time(scene, each, "--during") for each in options.during)
    if start >= end:
        raise InputError("--during must give the earlier time first. For one moment, use --at.")
    steps = max(1, math.ceil((end - start) * options.fps - SLACK))
    if steps >= _MOST_FRAMES:
        raise LimitError(
            f"that is {steps + 1:,} frames, and the limit is {_MOST_FRAMES:,}. "
            "Lower --fps, or shorten --during."
        )
    return list(np.linspace(start, end, steps + 1).tolist())


def _size(text: str) -> Size:
    found = re.fullmatch(r"\s*(\d{1,5})\s*[xX×,]\s*(\d{1,5})\s*", text)
    if not found or any(int(side) not in SIDES for side in found.groups()):
        limits = f"from {SIDES[0]} to {SIDES[-1]}"
        raise InputError(f'--size must be like 1280x720, with sides {limits}, not "{text}".')
    return int(found[1]), int(found[2])


def _require_usable(options: RenderOptions) -> None:
    """Checked before the work as well as after it, so that a long run is not wasted."""
    out, root = options.out, options.bundle_root
    if options.at is not None and options.during is not None:
        raise InputError("give --at or --during, not both.")
    if not 0 < options.fps <= _MOST_FPS:
        raise InputError(f"--fps must be above 0 and at most {_MOST_FPS}, not {options.fps:g}.")
    if out.is_dir() or out.suffix.lower() not in FORMATS:
        raise InputError(f"--out must name a .png, .jpg, .webp or .gif file, not {out}.")
    if options.during is not None and FORMATS[out.suffix.lower()] == "JPEG":
        raise InputError("a JPEG cannot hold an animation. Name a .gif, .webp or .png file.")
    if root is not None and out.resolve().is_relative_to(root.resolve()):
        raise InputError(
            f"{out} is inside the bundle root {root}, where it would become part of the delivery. "
            "Name a file outside it."
        )
    if os.path.lexists(out) and not options.overwrite:
        raise InputError(f"{out} already exists. Name a new file, or add --overwrite.")
    folder = next(each for each in out.absolute().parents if os.path.lexists(each))
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(
            f"{out} cannot be written: {folder} is not a folder that you can write to."
        )
