"""One palette for all the frames of a GIF, with room for the colours of small things."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from sceneproof.render.kernels.jit import Array

_COLORS = 255
"""The last of a GIF's 256 is left to mark what did not change."""
_BITS = 6
_ROUNDS = 6


def indexed(pictures: Sequence[Image.Image]) -> list[Image.Image]:
    """A palette for each frame would flicker, and one chosen by area would lose a red button."""
    cells = 1 << 3 * _BITS
    counts, sums = np.zeros(cells), np.zeros((cells, 3))
    for picture in pictures:
        keys, pixels = _cells(picture).ravel(), np.asarray(picture).reshape(-1, 3)
        counts += np.bincount(keys, minlength=cells)
        sums += np.column_stack([np.bincount(keys, each, cells) for each in pixels.T])
    used = np.flatnonzero(counts)
    shades = sums[used] / counts[used, None]
    colors = _chosen(shades, np.sqrt(counts[used]))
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


def _chosen(shades: Array, weights: Array) -> Array:
    """Each next colour is the shade that is served worst; then all settle by k-means."""
    picks, errors = [], np.full(len(shades), 3 * 255.0**2)
    for _ in range(min(_COLORS, len(shades))):
        picks.append(int((errors * weights).argmax()))
        errors = np.minimum(errors, ((shades - shades[picks[-1]]) ** 2).sum(axis=1))
    colors: Array = shades[picks]
    for _ in range(_ROUNDS):
        owners, sums = _nearest(shades, colors), np.zeros_like(colors)
        np.add.at(sums, owners, shades * weights[:, None])
        totals = np.bincount(owners, weights, len(colors))[:, None]
        np.divide(sums, totals, out=colors, where=totals > 0)
    return colors


def _nearest(shades: Array, colors: Array) -> Array:
    blocks = np.array_split(shades, 1 + len(shades) // 4096)
    lengths = (colors**2).sum(axis=1)
    return np.concatenate([(lengths - 2 * block @ colors.T).argmin(axis=1) for block in blocks])
