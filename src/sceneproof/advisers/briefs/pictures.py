"""Reads images and PDF pages as PNGs of a size that a model takes."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.limits import IMAGE_FORMATS

Region = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture from its top left corner."""

WHOLE: Region = (0.0, 0.0, 1.0, 1.0)
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")
_LONGEST_SIDE = 1568


class PdfPage(NamedTuple):
    number: int
    text: str
    picture: bytes


def read_image(path: Path, region: Region) -> bytes:
    try:
        with Image.open(path, formats=IMAGE_FORMATS) as stored:
            image = ImageOps.exif_transpose(stored).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path.name} is not a readable picture. Save it as PNG.") from error
    left, top, right, bottom = (
        round(share * side) for share, side in zip(region, image.size * 2, strict=True)
    )
    image = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    # A drawing's black lines on a clear ground would vanish against black.
    return _encoded(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image))


def read_pages(path: Path, numbers: Sequence[int] | None, region: Region) -> Iterator[PdfPage]:
    try:
        import pypdfium2
    except ImportError as error:
        raise InputError(wording.needs_extra(path.name, "pdf")) from error
    try:
        document = pypdfium2.PdfDocument(path.read_bytes())
        for number in numbers or range(1, len(document) + 1):
            if number > len(document):
                has = wording.counted(len(document), "page")
                raise InputError(f"{path.name} has {has}, so no page {number}. Mend `pages`.")
            page = document[number - 1]
            (width, height), (left, top, right, bottom) = page.get_size(), region
            scale = _LONGEST_SIDE / max(width * (right - left), height * (bottom - top))
            crop = (left * width, (1 - bottom) * height, (1 - right) * width, top * height)
            image = page.render(scale=scale, crop=crop).to_pil()
            bounds = _on_page(region, page.get_bbox(), page.get_rotation())
            yield PdfPage(number, page.get_textpage().get_text_bounded(*bounds), _encoded(image))
    except pypdfium2.PdfiumError as error:
        raise InputError(
            f"{path.name} is not a readable PDF. Export it again, with no password."
        ) from error


def _on_page(region: Region, box: Region, rotation: int) -> Region:
    """Left, bottom, right and top in the page's own points, which ignore its rotation."""
    left, top, right, bottom = region
    for _ in range(rotation // 90):
        left, top, right, bottom = top, 1 - right, bottom, 1 - left
    x, y, width, height = box[0], box[3], box[2] - box[0], box[3] - box[1]
    return x + left * width, y - bottom * height, x + right * width, y - top * height


def _encoded(image: Image.Image) -> bytes:
    image, file = image.convert("RGB"), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "PNG")
    return file.getvalue()
