"""Image files: whether one is damaged, and its pixels."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from sceneproof.basics import limits
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.files.locations import UNREADABLE, Location, lies_in

Pixels = NDArray[np.float32]
"""Rows from the top, columns, and RGBA from 0 to 1 as stored (no colour space is applied)."""

# Pillow reads every sound file of these kinds, so one that it cannot read is damaged.
_FULLY_READ = {".png", ".jpg", ".jpeg", ".gif", ".webp"}
_PARTLY_READ = {".bmp", ".tga", ".tif", ".tiff", ".dds", ".avif", ".psd", ".ppm", ".pgm", ".tx"}
SUFFIXES = _FULLY_READ | _PARTLY_READ | {".exr", ".hdr"}

# Named, because Pillow would hand a PostScript file to Ghostscript. TGA has no signature: last.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "DDS", "AVIF", "PSD", "PPM", "TGA")
_EXR, _RADIANCE = b"v/1\x01", b"#?"
_SIGNATURES: dict[str, bytes | tuple[bytes, ...]] = {
    ".exr": _EXR,
    ".hdr": _RADIANCE,
    ".bmp": b"BM",
    ".dds": b"DDS ",
    ".tif": (b"II", b"MM"),
    ".tiff": (b"II", b"MM"),
}
_DECODED_UP_TO = 2048 * 2048
_SRGB_GAMMA, _GAMMA_SLACK = 0.45455, 0.1
_PNG_DEPTH_AT, _TIFF_DEPTHS = 24, 258


class UnreadableImageError(Exception):
    """The text says why."""


def damage(data: bytes, suffix: str, name: str = "an image") -> str | None:
    """Why an image is certainly damaged; None when it is sound or of a kind we cannot judge."""
    try:
        with _opened(data) as image:
            limits.require("pixels", image.width * image.height, name)
            if image.format == "PNG":
                image.verify()
                # Its checksums have proved a large PNG whole at a fiftieth of the cost.
                if image.width * image.height > _DECODED_UP_TO:
                    return None
        with _opened(data) as image:
            image.draft(None, (1, 1))
            image.load()
    except Image.DecompressionBombError as refusal:  # Only its text gives the size.
        size = re.search(r"\d+", str(refusal))
        limits.require("pixels", int(size[0]) if size else 0, name)
    except limits.PastLimitError:
        raise
    except UnidentifiedImageError:
        if data.startswith((_EXR, _RADIANCE)) or _is_deep_jpeg(data):
            return None
        if suffix in _FULLY_READ or not data.startswith(_SIGNATURES.get(suffix, b"")):
            return f"it is not a {suffix[1:].upper()} image"
    except Exception as exc:  # Pillow's decoders raise a dozen types.
        reason = cause(exc)
        if "truncated" in reason.lower():
            return "the image is cut short"
        if suffix in _FULLY_READ:
            return reason
    return None


def delivered(place: Location, roots: Iterable[Path]) -> bytes:
    """The bytes of an image that lies under one of `roots`."""
    try:
        if not lies_in(place, roots):
            raise UnreadableImageError("it lies outside the bundle")
        return place.read()
    except UNREADABLE as error:
        raise UnreadableImageError(cause(error)) from None


def is_srgb(data: bytes) -> bool:
    """What UsdUVTexture's `auto` makes of an image.

    A gamma that the file states decides. Without one, only 8-bit RGB and RGBA are sRGB.
    """
    try:
        with _opened(data) as image:
            gamma = image.info.get("gamma", _SRGB_GAMMA if "srgb" in image.info else 0)
            depth = data[_PNG_DEPTH_AT] if image.format == "PNG" else 8
            depth = np.max(getattr(image, "tag_v2", {}).get(_TIFF_DEPTHS, depth))
            has_colors = image.mode == "P" or len(image.getbands()) > 2
    except Exception:  # Pillow's decoders raise a dozen types.
        return False
    if min(abs(gamma - _SRGB_GAMMA), abs(gamma - 1)) < _GAMMA_SLACK:
        return bool(abs(gamma - _SRGB_GAMMA) < _GAMMA_SLACK)
    return bool(has_colors and depth <= 8)


def pixels(data: bytes) -> Pixels:
    """Decode an image of any mode."""
    try:
        with _opened(data) as image:
            if image.mode == "F" or image.mode.startswith("I"):
                # convert() would clip these at 255 instead of scaling them.
                grey = np.asarray(image, dtype=np.float32) / (1 if image.mode == "F" else 65535)
                return np.stack([grey, grey, grey, np.ones_like(grey)], axis=-1)
            rgba = np.asarray(image.convert("RGBA"), dtype=np.float32)
            rgba /= 255
            return rgba
    except UnidentifiedImageError:
        raise UnreadableImageError("its format is not one that can be read here") from None
    except Exception as exc:
        raise UnreadableImageError(cause(exc)) from None


def compressed_like(picture: Pixels, data: bytes) -> Pixels:
    """An RGB picture with the losses of that file's compression, if the file is a JPEG."""
    from PIL.JpegImagePlugin import JpegImageFile, get_sampling

    with _opened(data) as model:
        if not isinstance(model, JpegImageFile) or model.mode not in ("RGB", "L"):
            return picture
        image = Image.fromarray((picture * 255).round().astype(np.uint8))
        saved, settings = io.BytesIO(), {"subsampling": get_sampling(model)}
        image.convert(model.mode).save(saved, "JPEG", qtables=model.quantization, **settings)
    return pixels(saved.getvalue())[..., :3]


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with Image.open(io.BytesIO(data), formats=formats) as image:
            yield image


def _is_deep_jpeg(data: bytes) -> bool:
    """Twelve bits a channel, which Pillow does not recognise."""
    return data.startswith(b"\xff\xd8") and b"\xff\xc1\x00\x11\x0c" in data
