"""Every texture of a scene in one array of bytes, with their mip levels."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from sceneproof.render.kernels.jit import Array
from sceneproof.render.kernels.surfaces import DECODED
from sceneproof.scene.files import images
from sceneproof.scene.files.images import UnreadableImageError
from sceneproof.scene.files.locations import Location
from sceneproof.scene.shading.base_color import Texture
from sceneproof.scene.shading.color_spaces import LINEAR, SRGB, ColorSpace
from sceneproof.scene.shading.material import linear_to_srgb
from sceneproof.scene.shading.shader_nodes import Files

_LARGEST_SIDE, _REDUCED_SIDE = 4096, 512
_MEMORY_BUDGET = 2**30
"""Bytes of textures after which further ones are kept small."""


@dataclass(frozen=True, slots=True)
class StoredTexture:
    first: int
    end: int
    """Its rows in the table of levels."""
    size: tuple[int, int]
    srgb: bool
    """What `auto` makes of its file."""
    opaque: bool


class Textures:
    """Reads only files under `roots`, each once."""

    def __init__(self, *roots: Path) -> None:
        self._roots = roots
        self._stored: dict[tuple[tuple[Location, ...], ColorSpace | None], StoredTexture | str] = {}
        self._levels: list[tuple[int, int, int, int, int]] = []
        self._texels: list[Array] = [np.zeros(4, np.uint8)]
        self._bytes = 4

    def load(self, files: Files, space: ColorSpace | None = None) -> StoredTexture | str:
        """Where it is kept, or why it cannot be read.

        The kernels know only linear and sRGB, so an image in any other space is kept as sRGB.
        """
        key = files.places, None if space in (LINEAR, SRGB) else space
        if key not in self._stored:
            try:
                self._stored[key] = self._load(files, key[1])
            except UnreadableImageError as error:
                self._stored[key] = str(error)
        return self._stored[key]

    def stored(self, texture: Texture) -> StoredTexture:
        """Of a texture that is known to load, as a `BoundMaterial`'s is."""
        stored = self.load(texture.files, texture.space)
        assert isinstance(stored, StoredTexture)
        return stored

    def texels(self, texture: Texture, longest: int) -> Array:
        """(rows, columns, 4) bytes of its largest level within `longest`; alpha comes last."""
        stored, (levels, texels) = self.stored(texture), self.arrays()
        sizes = levels[stored.first : stored.end, 1:4].tolist()
        start, width, height = next(size for size in sizes if max(size[1:]) <= longest)
        level = texels[start : start + 4 * width * height].reshape(height, width, 4)
        return np.ascontiguousarray(level[..., [*texture.channels, 3]])

    def mean(self, texture: Texture) -> Array:
        """Its mean linear colour, before scale and bias."""
        mean: Array = DECODED[256 * texture.srgb + self.texels(texture, 1)[0, 0, :3].astype(int)]
        return mean

    def arrays(self) -> tuple[Array, Array]:
        """The table of levels, and the texels."""
        if self._texels[1:]:
            self._texels = [np.concatenate(self._texels)]
        return np.array(self._levels, np.int64).reshape(-1, 5), self._texels[0]

    def _load(self, files: Files, space: ColorSpace | None) -> StoredTexture:
        first, size, srgb, opaque = len(self._levels), (1, 1), True, True
        for place in files.places:
            data = images.delivered(place, self._roots)
            stored, srgb = images.pixels(data), images.is_srgb(data)
            if space:
                stored[..., :3] = linear_to_srgb(space.to_linear(stored[..., :3]))
            stored = np.nan_to_num(stored, copy=False).clip(0, 1, out=stored)
            stored *= 255
            texels = np.rint(stored, out=stored).astype(np.uint8)
            size = texels.shape[1], texels.shape[0]
            opaque = opaque and bool(texels[..., 3].min() == 255)
            self._keep(texels, _tile(files.authored, place.name))
        return StoredTexture(first, len(self._levels), size, srgb, opaque)

    def _keep(self, texels: Array, tile: int) -> None:
        # As CMYK, so that Pillow treats the four channels alike and does not weigh them by alpha.
        sizes = [Image.frombytes("CMYK", (texels.shape[1], texels.shape[0]), texels.tobytes())]
        while max(sizes[-1].size) > 1:
            width, height = sizes[-1].size
            sizes.append(sizes[-1].resize((-(-width // 2), -(-height // 2)), Image.Resampling.BOX))
        largest = _LARGEST_SIDE if self._bytes < _MEMORY_BUDGET else _REDUCED_SIDE
        sizes = [image for image in sizes if max(image.size) <= largest]
        for index, image in enumerate(sizes):
            self._levels.append((tile, self._bytes, *image.size, len(sizes) - index))
            self._texels.append(np.asarray(image).ravel())
            self._bytes += len(self._texels[-1])


def is_tiled(texture: Texture) -> bool:
    """Whether it is a set of UDIM tiles."""
    return texture.is_tiled


def _tile(authored: str, name: str) -> int:
    """A file's UDIM number, or 0 if it is not one of a set."""
    pattern = re.escape(authored.rpartition("/")[2].rpartition("[")[2].rstrip("]"))
    pattern = pattern.replace("<UDIM>", r"(\d{4})").replace("<UVTILE>", r"u(\d+)_v(\d+)")
    found = re.fullmatch(pattern, name)
    numbers = [int(number) for number in found.groups()] if found else []
    return 990 + numbers[0] + 10 * numbers[1] if numbers[1:] else sum(numbers)
