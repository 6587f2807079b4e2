"""Changes the colour of gprims, whether they were made here or delivered."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import textures
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.layer import AssetLayer, part_name
from sceneproof.builder.assets.reading import material_of
from sceneproof.scene.shading.material import Material, Rgb, TextureMap

_DARKEST = 1e-3
"""Added to each texel's lightness, so that a black texture can take a colour too."""


def named_parts(gprims: Sequence[Usd.Prim], pattern: str | None) -> list[Usd.Prim]:
    """Those whose part or group has that name or pattern; all of them for None."""
    chosen = [prim for prim in gprims if is_named(part_name(prim), pattern)]
    if pattern is not None and not chosen:
        names = {name for prim in gprims for name in part_name(prim).split("/")}
        raise InputError(f'it has no part named "{pattern}". {wording.suggestion(pattern, names)}')
    return chosen


def is_named(name: str, pattern: str | None) -> bool:
    return pattern is None or any(fnmatchcase(each, pattern) for each in (name, *name.split("/")))


def recolor_asset(asset: AssetLayer, color: object, prims: Iterable[Usd.Prim]) -> None:
    """Give some of the asset's `prims` a colour, in place. Textures keep their grain."""
    before = {prim: material_of(prim) for prim in prims}
    after = {material: recolored(material, color, asset) for material in {*before.values()}}
    asset.set_materials({prim: after[material] for prim, material in before.items()})


def recolored(material: Material, color: object, asset: AssetLayer | None = None) -> Material:
    """The material in a colour as an agent writes it. If it glows, it glows in that colour.

    Given the asset that holds its texture, a tinted copy of that is added to the asset. Otherwise
    the colour replaces the texture.
    """
    try:
        rgb = read_color(color)
    except ValueError as error:
        raise InputError(f"the colour {error}.") from None
    if isinstance(material.emission, tuple):
        red, green, blue = (max(material.emission) * each / (max(rgb) or 1) for each in rgb)
        material = replace(material, emission=(red, green, blue))
    opacity = material.opacity
    if asset is None or not isinstance(material.color, TextureMap):
        opacity = opacity.scale[3] if isinstance(opacity, TextureMap) else opacity
        return replace(material, color=rgb, opacity=opacity, vertex_colors=False)
    is_cutout = isinstance(opacity, TextureMap)
    path = asset.add_texture(_tinted(asset.textures[material.color.path], rgb, is_cutout))
    opacity = replace(opacity, path=path) if isinstance(opacity, TextureMap) else opacity
    return replace(material, color=TextureMap(path), opacity=opacity)


def _tinted(image: bytes, color: Rgb, keep_alpha: bool) -> bytes:
    """The image's lightness in one colour, which its median texel has exactly."""
    before = textures.decode_image(image)
    lightness = textures.linear_pixels(before).mean(axis=2, keepdims=True) + _DARKEST
    after = textures.srgb_image(lightness / np.median(lightness) * np.array(color))
    if keep_alpha:
        after.putalpha(before.convert("RGBA").getchannel("A"))
    return textures.encode_image(after)
