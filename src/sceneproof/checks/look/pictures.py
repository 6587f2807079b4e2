"""How far one picture is from another: on average, and in the spot where they differ most."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from sceneproof.geometry.arrays import Flags
from sceneproof.scene.files.images import Pixels
from sceneproof.scene.shading.base_color import BLACK, Texture
from sceneproof.scene.shading.color_spaces import LINEAR, SRGB
from sceneproof.scene.shading.material import WHITE, linear_to_srgb

Filter = Image.Resampling
_FILTERS = (Filter.BOX, Filter.LANCZOS, Filter.BICUBIC, Filter.BILINEAR, Filter.NEAREST)
"""A picture may have been resized with any of these, or with one that lies between them."""
_MOST_SHRINKING, _LEGIBLE_SIDE = 4, 256
"""A texture keeps a picture's detail if it is shrunk no more than that, or is still that large."""
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BLOCK = 8
"""Pixels. JPEG works in such blocks, and its errors stay within them."""
_LUMA_BLUR, _CHROMA_BLUR = 2, 3
"""Passes of a three-pixel blur. JPEG keeps colour at half the resolution, and more coarsely."""
_NOISE, _EDGE = 0.01, 0.05
"""The error that any block may have, and the contrast from which a block holds an edge."""
_BLURRED_NOISE, _SHARP_NOISE = (3, 0.17), (40, 1.0)
"""Compression and resizing mark all edges alike, where an edit marks a few. With the blur and
without it: how many times the usual error they may leave, and what share of the contrast."""
_ROUNDED_STEP, _OUTLIER = 0.04, 10
"""Two JPEG encoders may differ by the first. An edit leaves the second times the usual error."""
_FINE_OUTLIER = 5
"""The same in small print, where an edit changes only a few pixels."""
_ERASED = 0.03
"""With a smaller share of its strokes left, print cannot be compared at all."""
_WASHED_OUT = 3
"""An edit to print that is washed out was about so many times stronger than what is left."""
_STROKE, _HUE_ONLY, _KEPT, _CROWD = 0.08, 0.25, 0.6, 0.25
"""A stroke's least contrast, the share of that which lightness must have to carry it, the share
that a copy must keep, and the share of a spot's pixels that make a character."""
_ROUNDING = 2e-6
"""Well under one step of a 16-bit image."""
_OPAQUE = 0.999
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
class PictureDifference:
    mean: float
    """Over all pixels and the three channels, which run from 0 to 1."""
    local: float
    """In the worst spot, beyond what recompression or resizing explains."""
    spot: tuple[float, float]
    """That spot, as shares of the width from the left and of the height from the top."""

    @property
    def worst(self) -> float:
        return max(self.mean, self.local)

    @property
    def where(self) -> str:
        """`top left`."""
        across, down = (int(share * 3) for share in self.spot)
        return f"{('top', 'middle', 'bottom')[down]} {('left', 'centre', 'right')[across]}"


def as_shown(stored: Pixels, texture: Texture) -> Pixels:
    """The picture that would look the same with no scale, bias, choice of channel or odd space."""
    is_plain = (texture.channels, texture.scale, texture.bias) == ((0, 1, 2), WHITE, BLACK)
    if is_plain and texture.space in (LINEAR, SRGB):
        return stored
    colors: Any = np.nan_to_num(texture.values(stored)).clip(0, 1)
    if texture.srgb:
        colors = linear_to_srgb(colors)
    return np.concatenate([colors, stored[..., 3:]], axis=-1, dtype=np.float32)


def difference(picture: Pixels, reference: Pixels, exactly: bool = False) -> PictureDifference:
    """With `exactly`, nothing is explained away: `local` is that of the worst pixel."""
    if np.array_equal(picture, reference):
        return PictureDifference(0.0, 0.0, (0.5, 0.5))
    pairs = _composited(*_at_one_size(np.nan_to_num(picture), reference))
    return max((_compare(*pair, exactly) for pair in pairs), key=lambda found: found.worst)


def outlier(
    picture: Pixels, reference: Pixels, compress: Callable[[Pixels], Pixels]
) -> PictureDifference | None:
    """A spot that stands out once the reference is resized and compressed as the picture was.

    An honest copy is then the same almost everywhere, so no noise is left to hide an edit in.
    Where small print is washed out, an edit is as faint as noise, so no noise is excused.
    """
    size = len(picture), picture.shape[1]
    filters = _FILTERS[:1] if size == reference.shape[:2] else (*_FILTERS, Filter.HAMMING)
    original = Image.fromarray((reference[..., :3] * 255).round().astype(np.uint8))
    scaled = (np.asarray(original.resize(size[::-1], each)) / 255 for each in filters)
    copies = (compress(each.astype(np.float32)) for each in scaled)
    copy = min(copies, key=lambda each: np.abs(each - picture[..., :3]).mean())
    largest = _blocks(np.abs(_despeckled(picture[..., :3] - copy)), _BLOCK).max(axis=-1)
    edges = largest[_contrast(copy) > _EDGE]
    usual = np.quantile(edges, 0.65) if len(edges) else largest.max()
    strokes, washed_out, left = _fine_strokes(resized(reference[..., :3], *size), picture[..., :3])
    noise = np.where(strokes, _FINE_OUTLIER * usual, _ROUNDED_STEP + _OUTLIER * usual)
    beyond = np.where(washed_out, _WASHED_OUT * largest, largest - noise)
    if left < _ERASED:  # Any other character would have given the very same file.
        beyond = np.maximum(beyond, washed_out * _STROKE)
    row, column = np.unravel_index(beyond.argmax(), beyond.shape)
    spot = float(column + 0.5) / beyond.shape[1], float(row + 0.5) / beyond.shape[0]
    return PictureDifference(0.0, float(beyond.max()), spot) if beyond.max() > 0 else None


def _fine_strokes(reference: Pixels, picture: Pixels) -> tuple[Flags, Flags, float]:
    """The blocks with small print, and those where it is drawn only in hue and is washed out.

    Then the share that is left of the strokes that are washed out.
    """
    found, sums = np.zeros((*reference.shape[:2], 2), np.float32), np.zeros(2)
    for axis in (0, 1):
        wanted, kept = _ridges(reference, axis), _ridges(picture, axis)
        sizes = np.abs(wanted).max(axis=-1)
        is_hue = np.abs(wanted @ _LUMA) < _HUE_ONLY * sizes
        left, whole = (wanted * kept).sum(axis=-1), (wanted**2).sum(axis=-1)
        is_lost = (sizes > _STROKE) & is_hue & (left < _KEPT * whole)
        found[sizes > _STROKE, 0] = 1
        found[is_lost, 1] = 1
        sums += left[is_lost].sum(), whole[is_lost].sum()
    crowded = _blocks(_blurred(found, _CHROMA_BLUR), _BLOCK) > _CROWD
    return crowded[..., 0], crowded[..., 1], float(sums[0] / max(sums[1], _ROUNDING))


def _ridges(picture: Pixels, axis: int) -> Pixels:
    """How far each pixel stands out from the ground on both its sides. An edge gives nothing."""
    places, last = np.arange(picture.shape[axis]), picture.shape[axis] - 1
    one, other = (picture - picture.take((places + x).clip(0, last), axis) for x in (-2, 2))
    return np.asarray(np.clip(0, np.minimum(one, other), np.maximum(one, other)), np.float32)


def rearrangement(picture: Pixels, reference: Pixels, tolerance: float) -> str | None:
    """How the reference would have to be mirrored or turned to give the picture."""
    side = min(_LEGIBLE_SIDE, *picture.shape[:2], *reference.shape[:2])
    picture, reference = resized(picture, side, side), resized(reference, side, side)

    def mean(other: Pixels) -> float:
        return max(float(np.abs(a - b).mean()) for a, b in _composited(picture, other))

    means = {name: mean(change(reference)) for name, change in _REARRANGEMENTS.items()}
    best = min(means, key=means.__getitem__)
    return best if means[best] <= min(tolerance, mean(reference) / 2) else None


def detail(picture: Pixels) -> Pixels:
    """(rows, columns): how much each pixel differs from the next to its right and below."""
    steps = (np.diff(picture, axis=axis, append=picture.take([-1], axis)) for axis in (0, 1))
    return np.asarray(sum(np.abs(step).sum(axis=-1) for step in steps), np.float32)


def grown(cells: Flags) -> Flags:
    """The cells and their neighbours."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(cells, 1), (3, 3))
    return np.asarray(windows.any(axis=(-2, -1)))


def resized(picture: Pixels, rows: int, columns: int, using: Filter = Filter.BOX) -> Pixels:
    if picture.shape[:2] == (rows, columns):
        return picture
    channels = (Image.fromarray(np.ascontiguousarray(each)) for each in np.moveaxis(picture, -1, 0))
    return np.stack([np.asarray(each.resize((columns, rows), using)) for each in channels], axis=-1)


def _at_one_size(picture: Pixels, reference: Pixels) -> tuple[Pixels, Pixels]:
    """The larger is shrunk, since its extra detail is no fault; but not until nothing is left."""
    if picture.shape == reference.shape:
        return picture, reference
    rows, columns = (
        min(own, wanted)
        if own * _MOST_SHRINKING >= wanted
        else max(own, min(wanted, _LEGIBLE_SIDE))
        for own, wanted in zip(picture.shape[:2], reference.shape[:2], strict=True)
    )
    greys = [each.mean(axis=-1, keepdims=True) for each in (picture, reference)]

    def misfit(using: Filter) -> float:
        one, other = (resized(grey, rows, columns, using) for grey in greys)
        return float(np.abs(one - other).mean())

    using = min(_FILTERS, key=misfit)
    one, other = (resized(each, rows, columns, using).clip(0, 1) for each in (picture, reference))
    return one, other


def _composited(picture: Pixels, reference: Pixels) -> Iterator[tuple[Pixels, Pixels]]:
    if reference[..., 3].min() > _OPAQUE:
        # A texture's fourth channel often holds something else, such as gloss.
        yield picture[..., :3], reference[..., :3]
        return
    for ground in (0, 1):  # On black and on white: a logo may exist in its alpha alone.
        one, other = ((x[..., :3] - ground) * x[..., 3:] + ground for x in (picture, reference))
        yield one, other


def _compare(picture: Pixels, reference: Pixels, exactly: bool) -> PictureDifference:
    signed = picture - reference
    if exactly:
        signed[np.abs(signed) < _ROUNDING] = 0
        local = np.abs(signed).max(axis=-1)
    else:
        signed = _despeckled(signed)
        # Errors of compression and resampling change sign from pixel to pixel, so a blur cancels
        # them. A stroke that was added or lost survives it.
        luma, (rows, columns) = (signed @ _LUMA)[..., None], signed.shape[:2]
        chroma = _blurred(resized(signed - luma, -(-rows // 2), -(-columns // 2)), _CHROMA_BLUR)
        signed = luma + resized(chroma, rows, columns, Filter.NEAREST)
        contrast, lightness = _contrast(reference), _contrast((reference @ _LUMA)[..., None])
        local = np.maximum.reduce([
            _beyond_noise(luma, _BLOCK, contrast, *_SHARP_NOISE),
            _beyond_noise(_blurred(luma, _LUMA_BLUR), _BLOCK, lightness, *_BLURRED_NOISE),
            _beyond_noise(chroma, _BLOCK // 2, contrast, *_BLURRED_NOISE),
        ])  # fmt: skip
    row, column = np.unravel_index(local.argmax(), local.shape)
    spot = float(column + 0.5) / local.shape[1], float(row + 0.5) / local.shape[0]
    return PictureDifference(float(np.abs(signed).mean(dtype=np.float64)), float(local.max()), spot)


def _beyond_noise(
    errors: Pixels, side: int, contrast: Pixels, spread: float, most: float
) -> Pixels:
    """For each block of `side` errors, its largest less what noise explains."""
    largest = _blocks(np.abs(errors), side).max(axis=-1)
    is_edge = contrast > _EDGE
    shares = largest[is_edge] / contrast[is_edge]
    usual = np.quantile(shares, 0.75) if len(shares) else 0
    floor = spread * np.median(largest)
    noise = _NOISE + np.maximum(min(floor, most / 2), min(spread * usual, most) * contrast)
    return np.asarray(np.maximum(largest - noise, 0), np.float32)


def _despeckled(errors: Pixels) -> Pixels:
    """One pixel by itself shows nothing, so it counts only as much as its worst neighbour."""
    sizes = np.pad(np.abs(errors).max(axis=-1), 1, "reflect")
    sides = np.maximum(sizes[:, :-2], sizes[:, 2:])
    whole = np.maximum(sides, sizes[:, 1:-1])
    around = np.maximum.reduce([whole[:-2], sides[1:-1], whole[2:]])[..., None]
    return np.asarray(errors.clip(-around, around))


def _blurred(values: Pixels, passes: int) -> Pixels:
    for _ in range(2):
        for _ in range(passes):
            padded = np.concatenate((values[:1], values, values[-1:]))
            values = np.asarray((padded[:-2] + padded[2:]) / 4 + values / 2, np.float32)
        values = values.swapaxes(0, 1)
    return values


def _blocks(values: Pixels, side: int) -> Pixels:
    """The greatest value in each square."""
    for axis in (0, 1):
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], side), axis)
    return values


def _contrast(picture: Pixels) -> Pixels:
    """For each block, the widest range of any channel in it and its neighbours."""
    extremes = []
    for blocks in (_blocks(picture, _BLOCK), _blocks(-picture, _BLOCK)):
        padded = np.pad(blocks, ((1, 1), (1, 1), (0, 0)), "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))
        extremes.append(windows.max(axis=(-2, -1)))
    return np.asarray((extremes[0] + extremes[1]).max(axis=-1))
