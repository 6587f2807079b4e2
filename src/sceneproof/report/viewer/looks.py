"""The renderer's materials, reduced to a colour, an opacity and one texture."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from sceneproof.render.kernels.surfaces import COLOR, EMISSION, OPACITY
from sceneproof.render.material_table import Bindings, BoundMaterial, MaterialTable
from sceneproof.render.networks import Input
from sceneproof.render.primvars import Values
from sceneproof.render.textures import Stored, Textures
from sceneproof.report.viewer.pieces import Cut
from sceneproof.scene.base_color import Constant, Texture

Rgba = tuple[float, float, float, float]
Look = tuple[Cut, Rgba]
GREY: Rgba = (0.42, 0.42, 0.42, 1.0)
_LARGE, _SMALL = 1024, 256
_MOST_BYTES = 2_000_000
_FAINTEST = 0.15


class Looks:
    def __init__(self, textures: Textures) -> None:
        self._source, self._bytes = textures, 0
        self._numbers: dict[tuple[Stored, tuple[int, ...], tuple[str, str], bool], int] = {}
        self.textures: list[dict[str, object]] = []
        self.averaged = False
        """Whether some texture is shown as its mean colour."""

    def of(self, table: MaterialTable) -> list[list[Look]]:
        """For each of its parts, one for each material."""
        looks = {
            each: list(self._looks(each, each.normals)) for each in dict.fromkeys(table.bindings)
        }
        return [looks[each] for each in table.bindings]

    def _looks(self, outfit: Bindings, normals: Values | None) -> Iterator[Look]:
        for slot, coat in enumerate(outfit.coats):
            base, values = coat.inputs[COLOR], coat.values[COLOR]
            color, cut = np.ones(3), Cut(outfit.slots, slot, normals, colors=values)
            if isinstance(base.source, Constant):
                color = np.array(base.source.color)
            elif isinstance(base.source, Texture):
                number = self._texture(coat, base, base.source) if values else -1
                uvs, mapping = (values, base.mapping.matrix) if number >= 0 else (None, ())
                cut = Cut(outfit.slots, slot, normals, None, uvs, mapping, number)
                color = base.source.scale * (color if uvs else self._mean(base.source))
            if isinstance(glow := coat.inputs[EMISSION].source, Constant):
                color = color + glow.color
            opacity = coat.inputs[OPACITY].source
            alpha = max(opacity.color[0], _FAINTEST) if isinstance(opacity, Constant) else 1.0
            red, green, blue = color.tolist()
            yield cut, (red, green, blue, min(alpha, 1.0))

    def _texture(self, coat: BoundMaterial, base: Input, texture: Texture) -> int:
        mask = coat.inputs[OPACITY].source
        cuts = isinstance(mask, Texture) and mask.files == texture.files and mask.channels[0] == 3
        key = self._stored(texture), texture.channels, base.mapping.wrap, cuts
        if key not in self._numbers:
            if self._bytes > _MOST_BYTES or "<" in texture.files.authored:
                self.averaged = True
                return -1
            texels = self._texels(texture, _LARGE if self._bytes < _MOST_BYTES / 2 else _SMALL)
            image, data = Image.fromarray(texels if cuts else texels[..., :3]), io.BytesIO()
            image.save(data, "WEBP", quality=80, method=0)
            self._bytes += data.tell()
            self._numbers[key] = len(self.textures)
            encoded = base64.b64encode(data.getvalue()).decode()
            self.textures.append({"image": encoded, "wrap": base.mapping.wrap})
        return self._numbers[key]

    def _stored(self, texture: Texture) -> Stored:
        stored = self._source.load(texture.files)
        assert isinstance(stored, Stored), "a coat holds only textures that can be read"
        return stored

    def _texels(self, texture: Texture, longest: int) -> np.ndarray:
        stored, (levels, texels) = self._stored(texture), self._source.arrays()
        sizes = levels[stored.first : stored.end, 1:4].tolist()
        start, width, height = next(size for size in sizes if max(size[1:]) <= longest)
        image = texels[start : start + 4 * width * height].reshape(height, width, 4)
        image = image[..., [*texture.channels, 3]]
        if not texture.srgb:
            image[..., :3] = np.rint((image[..., :3] / 255) ** (1 / 2.2) * 255)
        return np.ascontiguousarray(image)

    def _mean(self, texture: Texture) -> np.ndarray:
        return np.asarray((self._texels(texture, 1)[0, 0, :3] / 255) ** 2.2)
