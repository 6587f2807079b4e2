"""The colours that a texture gives a surface, and how far one picture is from another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from sceneproof.scene.files.images import Pixels
from sceneproof.scene.shading.base_color import BLACK, Texture
from sceneproof.scene.shading.material import WHITE, linear_to_srgb, srgb_to_linear

_PATCHES = 16
"""Along each side."""
_SEARCH_SIDE = 256
"""Turns and mirrors are tried on pictures no larger than this."""
_REARRANGEMENTS: dict[str, Callable[[Pixels], Pixels]] = {
    "mirrored left to right": np.fliplr,
    "mirrored top to bottom": np.flipud,
    "turned by 180°": lambda picture: np.rot90(picture, 2),
    "turned 90° anticlockwise": np.rot90,
    "turned 90° clockwise": lambda picture: np.rot90(picture, -1),
    "mirrored and turned by 90°": lambda picture: picture.swapaxes(0, 1),
    "mirrored and turned by 270°": lambda picture: np.rot90(picture, 2).swapaxes(0, 1),
}


@dataclass(frozen=True, slots=True)
class Difference:
    mean: float
    """Over all pixels and the three channels, which run from 0 to 1."""
    patch: float
    """The same over the patch that differs most."""
    where: str
    """That patch's place in the picture: `top left`."""


def linear_colors(stored: Pixels, texture: Texture) -> Pixels:
    """(rows, columns, 3): the base colour that a renderer computes from each pixel."""
    colors: Any = stored[..., list(texture.channels)]
    if texture.srgb:
        colors = srgb_to_linear(colors)
    scale, bias = np.array([texture.scale, texture.bias], np.float32)
    return np.asarray(colors * scale + bias, np.float32)


def as_shown(stored: Pixels, texture: Texture) -> Pixels:
    """The picture that would look the same with no scale, bias or choice of channel."""
    if (texture.channels, texture.scale, texture.bias) == ((0, 1, 2), WHITE, BLACK):
        return stored
    colors: Any = linear_colors(stored, texture).clip(0, 1)
    if texture.srgb:
        colors = linear_to_srgb(colors)
    return np.concatenate([colors, stored[..., 3:]], axis=-1, dtype=np.float32)


def difference(picture: Pixels, reference: Pixels) -> Difference:
    """Where the sizes differ, the larger is shrunk: its extra detail is no fault."""
    rows, columns = np.minimum(picture.shape[:2], reference.shape[:2]).tolist()
    # Shrinking the reference far would let a flat colour pass for a fine pattern.
    rows = max(rows, min(reference.shape[0], _SEARCH_SIDE))
    columns = max(columns, min(reference.shape[1], _SEARCH_SIDE))
    each = _per_pixel(_resized(picture, rows, columns), _resized(reference, rows, columns))
    patches = _resized(each[..., None], min(rows, _PATCHES), min(columns, _PATCHES))[..., 0]
    row, column = np.unravel_index(patches.argmax(), patches.shape)
    down = ("top", "middle", "bottom")[int((row + 0.5) * 3 / patches.shape[0])]
    across = ("left", "centre", "right")[int((column + 0.5) * 3 / patches.shape[1])]
    return Difference(float(each.mean(dtype=np.float64)), float(patches.max()), f"{down} {across}")


def rearrangement(picture: Pixels, reference: Pixels, tolerance: float) -> str | None:
    """How the reference would have to be mirrored or turned to give the picture."""
    side = min(_SEARCH_SIDE, *picture.shape[:2], *reference.shape[:2])
    picture, reference = _resized(picture, side, side), _resized(reference, side, side)
    means = {
        name: float(_per_pixel(picture, change(reference)).mean())
        for name, change in _REARRANGEMENTS.items()
    }
    best = min(means, key=means.__getitem__)
    unchanged = float(_per_pixel(picture, reference).mean())
    return best if means[best] <= tolerance < unchanged else None


def _per_pixel(picture: Pixels, reference: Pixels) -> Pixels:
    if reference[..., 3].min() > 0.999:
        # A texture's fourth channel often holds something else, such as gloss.
        return np.asarray(np.abs(picture[..., :3] - reference[..., :3]).mean(axis=-1), np.float32)
    # The worse of the two on black and on white: a logo may exist in its alpha alone.
    on_black = picture[..., :3] * picture[..., 3:] - reference[..., :3] * reference[..., 3:]
    on_white = on_black + reference[..., 3:] - picture[..., 3:]
    each = np.maximum(np.abs(on_black).mean(axis=-1), np.abs(on_white).mean(axis=-1))
    return np.asarray(each, np.float32)


def _resized(picture: Pixels, rows: int, columns: int) -> Pixels:
    if picture.shape[:2] == (rows, columns):
        return picture
    channels = (Image.fromarray(np.ascontiguousarray(each)) for each in np.moveaxis(picture, -1, 0))
    resized = [np.asarray(each.resize((columns, rows), Image.Resampling.BOX)) for each in channels]
    return np.stack(resized, axis=-1)
