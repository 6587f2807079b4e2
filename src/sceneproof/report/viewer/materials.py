"""The renderer's materials, reduced to a colour, an opacity and one texture."""

from __future__ import annotations

import base64
import io
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from sceneproof.render.kernels.surfaces import COLOR, EMISSION, OPACITY
from sceneproof.render.material_table import Bindings, BoundMaterial
from sceneproof.render.textures import Textures, is_tiled
from sceneproof.report.viewer.pieces import Submesh, as_bytes
from sceneproof.scene.shading.base_color import Constant, Texture
from sceneproof.scene.shading.material import Material

_LARGE_SIDE, _SMALL_SIDE = 1024, 256
_MOST_BYTES = 2_000_000
_LEAST_OPACITY = 0.15


class ViewerMaterials:
    """Collects the page's textures, within a budget of bytes."""

    def __init__(self, textures: Textures) -> None:
        self._source, self._bytes = textures, 0
        self._numbers: dict[Hashable, int] = {}
        self.textures: list[dict[str, object]] = []
        self.averaged = False
        """Whether some texture is shown as its mean colour."""

    def submeshes(self, bindings: Bindings) -> Iterator[tuple[Submesh, Material]]:
        """A gprim's faces by material. The colour multiplies the submesh's texture or colours."""
        for slot, bound in enumerate(bindings.materials):
            base, values = bound.inputs[COLOR], bound.values[COLOR]
            color, submesh = np.ones(3), Submesh(bindings.slots, slot, bindings.normals)
            if isinstance(base.source, Constant):
                color = np.array(base.source.color)
            elif not isinstance(base.source, Texture):
                submesh = replace(submesh, colors=values)
            elif values and (number := self._texture(bound, base.source)) >= 0:
                submesh = replace(submesh, uvs=values, mapping=base.mapping, texture=number)
                color = np.array(base.source.scale)
            else:
                color = self._source.mean(base.source) * base.source.scale
            if isinstance(emission := bound.inputs[EMISSION].source, Constant):
                color = color + emission.color
            opacity = bound.inputs[OPACITY].source
            alpha = max(opacity.color[0], _LEAST_OPACITY) if isinstance(opacity, Constant) else 1.0
            red, green, blue = color.tolist()
            yield submesh, Material((red, green, blue), opacity=min(alpha, 1.0))

    def _texture(self, bound: BoundMaterial, texture: Texture) -> int:
        """Its number in the page; -1 for a set of tiles, or if there is no room."""
        mask, wrap = bound.inputs[OPACITY].source, bound.inputs[COLOR].mapping.wrap
        cutout = isinstance(mask, Texture) and mask.files == texture.files and mask.channels[0] == 3
        key = texture.files.places, texture.channels, wrap, cutout
        if key not in self._numbers:
            if self._bytes > _MOST_BYTES or is_tiled(texture):
                self.averaged = True
                return -1
            side = _LARGE_SIDE if self._bytes < _MOST_BYTES / 2 else _SMALL_SIDE
            texels, file = self._source.texels(texture, side), io.BytesIO()
            if not texture.srgb:
                texels[..., :3] = as_bytes(texels[..., :3] / 255)
            image = Image.fromarray(texels if cutout else texels[..., :3])
            image.save(file, "WEBP", quality=80, method=0)
            self._bytes += file.tell()
            self._numbers[key] = len(self.textures)
            self.textures.append(
                {"image": base64.b64encode(file.getvalue()).decode(), "wrap": wrap}
            )
        return self._numbers[key]
