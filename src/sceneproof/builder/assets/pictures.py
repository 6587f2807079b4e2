"""The images that materials carry, as bytes and as pixels."""

import io

import numpy as np
from PIL import Image

from sceneproof.builder.assets.colors import linear, srgb
from sceneproof.geometry.arrays import Floats
from sceneproof.scene import images

_PNG, _JPEG = b"\x89PNG", b"\xff\xd8"
_LINEAR = linear(np.arange(256) / 255)


def suffix_of(image: bytes) -> str:
    return ".png" if image.startswith(_PNG) else ".jpg"


def portable(data: bytes) -> bytes:
    """As PNG or JPEG, which USD, usdz and glTF all take. Raises `UnreadableImageError`."""
    pixels = images.pixels(data)
    if data.startswith((_PNG, _JPEG)):
        return data
    return encoded(Image.fromarray(np.rint(np.nan_to_num(pixels).clip(0, 1) * 255).astype("u1")))


def encoded(image: Image.Image) -> bytes:
    """JPEG, unless it has alpha to keep."""
    out = io.BytesIO()
    if image.has_transparency_data and image.convert("RGBA").getchannel("A").getextrema()[0] != 255:
        image.convert("RGBA").save(out, "PNG")
    else:
        image.convert("RGB").save(out, "JPEG", quality=90, subsampling=0)
    return out.getvalue()


def from_light(light: Floats) -> Image.Image:
    """Linear (h, w, 3) as an sRGB image."""
    return Image.fromarray(np.rint(srgb(light) * 255).astype(np.uint8))


def to_light(image: Image.Image) -> Floats:
    return np.asarray(_LINEAR[np.asarray(image.convert("RGB"))])


def opened(image: bytes) -> Image.Image:
    return Image.open(io.BytesIO(image), formats=("PNG", "JPEG"))
