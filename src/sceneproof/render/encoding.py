"""Images as the bytes of a picture or an animation."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from sceneproof.render.kernels.jit import Array

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".gif": "GIF"}
_COLORS = 255
"""The last of a GIF's 256 is left to mark what did not change."""
_BITS = 6
"""Of each channel, in the histogram of colours."""
_K_MEANS_ROUNDS = 6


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
    for _ in range(min(_COLORS, len(shades))):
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
