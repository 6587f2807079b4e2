"""Texture images, as file contents and as pixels."""

import hashlib
import io

import numpy as np
from PIL import Image

from sceneproof.geometry.arrays import Floats
from sceneproof.scene.files import images
from sceneproof.scene.shading.material import linear_to_srgb, srgb_to_linear

_PNG, _JPEG = b"\x89PNG", b"\xff\xd8"
_LINEAR = srgb_to_linear(np.arange(256) / 255)


def texture_path(image: bytes) -> str:
    """An asset path named for the content, so that the assets in one folder share their images."""
    suffix = ".png" if image.startswith(_PNG) else ".jpg"
    return f"./textures/{hashlib.sha256(image).hexdigest()[:16]}{suffix}"


def as_png_or_jpeg(data: bytes) -> bytes:
    """USD, usdz and glTF all take these two. Raises `UnreadableImageError`."""
    pixels = images.pixels(data)
    if data.startswith((_PNG, _JPEG)):
        return data
    return encode(Image.fromarray(np.rint(np.nan_to_num(pixels).clip(0, 1) * 255).astype("u1")))


def encode(image: Image.Image) -> bytes:
    """As JPEG, or as PNG if it has alpha to keep."""
    out = io.BytesIO()
    if image.has_transparency_data and image.convert("RGBA").getchannel("A").getextrema()[0] != 255:
        image.convert("RGBA").save(out, "PNG")
    else:
        image.convert("RGB").save(out, "JPEG", quality=90, subsampling=0)
    return out.getvalue()


def decode(image: bytes) -> Image.Image:
    return Image.open(io.BytesIO(image), formats=("PNG", "JPEG"))


def from_linear(colors: Floats) -> Image.Image:
    """Linear colours (h, w, 3) as an sRGB image."""
    return Image.fromarray(np.rint(linear_to_srgb(colors) * 255).astype(np.uint8))


def to_linear(image: Image.Image) -> Floats:
    return np.asarray(_LINEAR[np.asarray(image.convert("RGB"))])
