"""Which of the pictures and files on record count for one revision, and which are copies."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from sceneproof.basics.limits import IMAGE_FORMATS
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import Exhibit, Receipt

SUFFIXES = {"PNG": ".png", "JPEG": ".jpg", "MPO": ".jpg", "WEBP": ".webp"}
"""The formats that any browser shows. Some cameras' JPEGs are read as MPO."""
_LONGEST_SIDE = 2048
_BLOCK = 8
_LEAST_EDGE = 3.0
"""Levels of 255 between neighbouring blocks. Less is noise, or a gradient of sky."""
_LEAST_ALLOWED, _NOISE_GAIN, _MOST_ALLOWED = 2.5, 3.0, 24.0
"""A block may differ by the least, plus the gain times the noise, up to the most."""
_THUMBNAIL = (32, 32)
_TO_LUMA_CHROMA = np.array(
    [[0.299, -0.0844, 0.25], [0.587, -0.1656, -0.2093], [0.114, 0.25, -0.0407]], np.float32
)
"""With chroma at half its usual weight, since encoders keep less of it."""
_Levels = NDArray[np.float32]


@dataclass(eq=False)
class EvidenceFile:
    """A file with its receipt."""

    receipt: Receipt
    data: bytes
    fault: str = ""
    """Why it does not count, reading on from its name."""
    kept: bool = True
    """It is in the review folder."""

    @cached_property
    def picture(self) -> DecodedImage | None:
        return read_picture(self.data)


@dataclass
class EvidenceIndex:
    files: dict[str, dict[str, EvidenceFile]] = field(default_factory=dict)
    """By request, then by `slot_of`."""
    _compared: set[tuple[EvidenceFile, EvidenceFile]] = field(default_factory=set)

    @classmethod
    def read(
        cls,
        folder: ReviewFolder,
        revision: str,
        requests: Iterable[str],
        unkept: Iterable[EvidenceFile] = (),
    ) -> EvidenceIndex:
        index, wanted = cls(), set(requests)
        for receipt in latest_receipts(folder.receipts):
            if receipt.revision == revision and receipt.request in wanted:
                index.add(read_evidence(folder, receipt))
        for file in unkept:
            index.add(file)
        index.void_copies()
        return index

    def add(self, file: EvidenceFile) -> None:
        self.files.setdefault(file.receipt.request, {})[slot_of(file.receipt)] = file

    def counting(self, request: str) -> list[EvidenceFile]:
        """The files that answer a request: those supplied or, if there are none, those rendered."""
        sound = [each for each in self.files.get(request, {}).values() if not each.fault]
        return [each for each in sound if each.receipt.origin == "supplied"] or sound

    def void(self, request: str) -> list[EvidenceFile]:
        return [each for each in self.files.get(request, {}).values() if each.fault]

    def exhibits(self, requests: Iterable[str]) -> list[Exhibit]:
        return sorted(self._origins(requests))

    def matches(self, earlier: list[Exhibit], requests: Iterable[str]) -> bool:
        """Whether the evidence is still `earlier`. A picture rendered since is no change."""
        now = self._origins(requests)
        supplied = {exhibit for exhibit, origin in now.items() if origin == "supplied"}
        return supplied <= set(earlier) <= now.keys()

    def _origins(self, requests: Iterable[str]) -> dict[Exhibit, str]:
        receipts = (file.receipt for key in requests for file in self.counting(key))
        return {(each.request, each.sha256): each.origin for each in receipts}

    def void_copies(self) -> None:
        """Voids each supplied picture that also answers another request.

        `submit` refuses such a copy, but cannot see a run beside it or what is rendered later.
        """
        every = [file for files in self.files.values() for file in files.values()]
        every.sort(key=lambda file: (file.receipt.origin == "supplied", file.receipt.time))
        for index, file in enumerate(every):
            for other in every[:index] if file.receipt.origin == "supplied" else ():
                apart = other.receipt.request != file.receipt.request
                if apart and not (file.fault or other.fault or (file, other) in self._compared):
                    self._compared.add((file, other))
                    if same_picture(file.picture, other.picture):
                        file.fault = f"is the picture that answers {other.receipt.name}"


def read_evidence(folder: ReviewFolder, receipt: Receipt) -> EvidenceFile:
    if (data := folder.contents(receipt)) is not None:
        return EvidenceFile(receipt, data)
    there = (folder.path / receipt.file).exists()
    fault = "was altered after its receipt" if there else "is gone from the review folder"
    return EvidenceFile(receipt, b"", fault)


def slot_of(receipt: Receipt) -> str:
    """A view takes one picture of each origin. Evidence takes one file of each name."""
    return receipt.origin if receipt.view else receipt.supplied_as or ""


def latest_receipts(receipts: Iterable[Receipt]) -> list[Receipt]:
    """The receipts that no later one replaces."""
    return list({(r.revision, r.request, slot_of(r)): r for r in receipts}.values())


@dataclass(frozen=True, eq=False)
class DecodedImage:
    """Two pictures are the same when no block of pixels differs by more than edge noise explains.

    Saving a picture again disturbs each of its edges a little, while another view of a scene
    differs a lot, if only in one place.
    """

    format: str
    size: tuple[int, int]
    image: Image.Image
    """RGB, or RGBA if any of it is transparent. Reduced if it is very large."""
    paletted: bool

    @property
    def blank(self) -> bool:
        image = self.image if self.image.mode == "RGB" else self.image.convert("RGBa")
        means = _blocks(np.asarray(image, np.float32))
        steps = (np.abs(np.diff(means, axis=axis)).max(initial=0) for axis in (0, 1))
        return bool(max(steps) < _LEAST_EDGE)

    @cached_property
    def _thumbnail(self) -> _Levels:
        grey = self.image.convert("L").resize(_THUMBNAIL, Image.Resampling.BOX)
        return np.asarray(grey, np.float32)

    def same_as(self, other: DecodedImage) -> bool:
        """Whatever the format, the quality or the size that each was saved in."""
        opaque = self.image.mode == other.image.mode == "RGB"
        if opaque and np.abs(self._thumbnail - other._thumbnail).max() > 2 * _MOST_ALLOWED:
            return False
        # A palette drops rare colours, which changes a few small things a lot.
        return self._near(other) or any(
            first._near(second._in_palette_of(first))
            for first, second in ((self, other), (other, self))
            if first.paletted and opaque
        )

    def _in_palette_of(self, other: DecodedImage) -> DecodedImage:
        palette = other.image.quantize()
        image = self.image.quantize(palette=palette, dither=Image.Dither.NONE)
        return replace(self, image=image.convert("RGB"))

    def _near(self, other: DecodedImage) -> bool:
        opaque = self.image.mode == other.image.mode == "RGB"
        size = min(self.image.size, other.image.size, key=lambda size: size[0] * size[1])
        first, second = (each._levels(size) for each in (self, other))
        difference = first - second
        if not opaque:
            # Flattening fills the transparent parts with anything.
            solid = np.minimum(first[..., 3:], second[..., 3:]) > 254
            difference[..., :3] *= solid
            if self.image.mode != other.image.mode:
                if not solid.any():
                    return False
                difference[..., 3] = 0
        if any(np.abs(each[..., 1:3]).max() < 1 for each in (first, second)):
            difference[..., 1:3] = 0  # One was saved as grey.
        colour = first[..., :3]
        busy = (_blocks(colour**2) - _blocks(colour) ** 2).sum(axis=-1) > _LEAST_EDGE**2
        noise = np.sqrt(_blocks(difference**2).sum(axis=-1))[busy]
        typical = float(np.percentile(noise, 60)) if noise.size else 0.0
        allowed = min(_LEAST_ALLOWED + _NOISE_GAIN * typical, _MOST_ALLOWED)
        return bool(np.abs(_blocks(difference)).max() <= allowed)

    def _levels(self, size: tuple[int, int]) -> _Levels:
        """Luma, two chromas and alpha."""
        image = self.image.resize(size, Image.Resampling.LANCZOS)
        levels = np.array(image.convert("RGBA"), np.float32)
        levels[..., :3] = levels[..., :3] @ _TO_LUMA_CHROMA
        return levels


def same_picture(first: DecodedImage | None, second: DecodedImage | None) -> bool:
    return first is not None and second is not None and first.same_as(second)


def read_picture(data: bytes) -> DecodedImage | None:
    """None for whatever is not a whole image in a common format."""
    try:
        with warnings.catch_warnings(action="ignore"):
            opened = Image.open(io.BytesIO(data), formats=IMAGE_FORMATS)
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I"):  # convert() would clip 16 bits instead of scaling them.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            size, image = image.size, image.convert("RGBA")
    except Exception:  # Pillow's decoders raise a dozen types.
        return None
    if image.getchannel("A").getextrema() == (255, 255):
        image = image.convert("RGB")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.LANCZOS)
    return DecodedImage(str(opened.format), size, image, paletted=opened.mode == "P")


def _blocks(levels: _Levels) -> _Levels:
    """The mean of each block, channel by channel."""
    channels = (Image.fromarray(np.ascontiguousarray(each)) for each in np.moveaxis(levels, -1, 0))
    return np.stack([np.asarray(each.reduce(_BLOCK)) for each in channels], axis=-1)
