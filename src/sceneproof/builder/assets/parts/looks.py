"""Reads the keys that say how a part looks: colour, material, texture and the rest."""

from dataclasses import dataclass, replace
from typing import Any

from sceneproof.builder.assets.colors import NAMES, read_color
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.parts.fields import (
    PartError,
    PartFields,
    snake_case,
    unknown,
)
from sceneproof.builder.assets.textures import KINDS, TextureKind, draw_texture, kind_in
from sceneproof.scene.shading.material import GREY, WHITE, Material, Rgb, TextureMap

PLAIN = Material(GREY, metal=0.0, roughness=0.55, opacity=1.0)
"""The material of a part that is given no look."""
_PIXELS = 256
_METALS = "steel iron aluminium aluminum silver gold brass copper bronze"
MATERIALS: dict[str, dict[str, Any]] = {
    "glass": {"color": "#cfe6ea", "opacity": 0.12, "roughness": 0.05},
    "plastic": {"roughness": 0.35},
    "ceramic": {"color": "white", "roughness": 0.15},
    "rubber": {"color": "black", "roughness": 0.9},
    "chrome": {"color": "chrome", "metal": 1, "roughness": 0.12},
    "metal": {"color": "steel", "metal": 1, "roughness": 0.35},
    **{name: {"color": name, "metal": 1, "roughness": 0.35} for name in _METALS.split()},
}


@dataclass(frozen=True)
class PartStyle:
    """Those keys as they were given, so that the members of a group can inherit them one by one."""

    color: Rgb | None = None
    metal: float | None = None
    roughness: float | None = None
    opacity: float = 1.0
    emission_strength: float = 0.0
    emission_color: Rgb | None = None
    texture: str | None = None
    second_color: Rgb | None = None
    texture_size: float | None = None

    def material(self, asset: AssetLayer) -> Material:
        """Its texture, if it has one, is drawn and added to the asset."""
        color = self.color or (WHITE if self.emission_strength else GREY)
        red, green, blue = (self.emission_strength * each for each in self.emission_color or color)
        emission = (red, green, blue) if self.emission_strength else None
        finish: Material | TextureKind = PLAIN
        texture = None
        if self.texture:
            finish = KINDS[self.texture]
            colors = self.color or read_color(finish.color), *filter(None, [self.second_color])
            texture = TextureMap(asset.add_texture(draw_texture(self.texture, colors, _PIXELS)))
        metal = finish.metal if self.metal is None else self.metal
        roughness = finish.roughness if self.roughness is None else self.roughness
        return Material(texture or color, metal, roughness, self.opacity, emission=emission)


def read_style(fields: PartFields, style: PartStyle) -> PartStyle:
    if "material" in fields:
        style = _with_material(fields.take("material"), style)
    if "texture" in fields:
        style = _with_texture(fields.take("texture"), style)
    if "color" in fields:
        style = replace(style, color=color_of(fields.take("color"), fields.quoted("color")))
    if "metal" in fields:
        style = replace(style, metal=_amount(fields, "metal", 1))
    if "roughness" in fields:
        style = replace(style, roughness=fields.number("roughness", None, 0, 1))
    style = replace(style, opacity=fields.number("opacity", style.opacity, 0.01, 1))
    if "emission" not in fields:
        return style
    if isinstance(fields.peek("emission"), str | list):
        color = color_of(fields.take("emission"), fields.quoted("emission"))
        return replace(style, emission_strength=1.0, emission_color=color)
    return replace(style, emission_strength=_amount(fields, "emission", 100), emission_color=None)


def _amount(fields: PartFields, key: str, most: float) -> float:
    """A number from 0, which may be written as true or false."""
    is_flag = isinstance(fields.peek(key), bool)
    return float(fields.flag(key)) if is_flag else fields.number(key, None, 0, most)


def color_of(value: object, what: str) -> Rgb:
    try:
        return read_color(value)
    except ValueError as error:
        raise PartError(f"{what} {error}") from None


def _with_material(value: object, style: PartStyle) -> PartStyle:
    if isinstance(value, dict):
        fields = PartFields(value, '"material"')
        if "material" in fields:
            raise PartError('"material" cannot hold another. Give its keys directly')
        style = read_style(fields, style)
        fields.require_all_read("a material")
        return style
    name = snake_case(value) if isinstance(value, str) else ""
    if name in MATERIALS:
        return read_style(PartFields(MATERIALS[name], name), PartStyle(color=style.color))
    if kind_in(name.split("_")):
        return _with_texture(name, PartStyle())
    raise unknown("material", value, name, [*MATERIALS, *KINDS])


def _with_texture(value: object, style: PartStyle) -> PartStyle:
    synonyms = {"type": "kind", "name": "kind", "colours": "colors", "scale": "size"}
    fields = PartFields(value if isinstance(value, dict) else {"kind": value}, "texture", synonyms)
    written = fields.take("kind")
    words = snake_case(written).split("_") if isinstance(written, str) else []
    kind = kind_in(words[:1] if words[:1] == ["brushed"] else words)
    if kind is None and words != ["none"]:
        raise unknown("texture", written, "_".join(words), KINDS)
    style = replace(style, texture=kind, second_color=None, texture_size=None)
    if hues := [word for word in words if word in NAMES and word not in KINDS]:
        style = replace(style, color=read_color(hues[0]))
    if "colors" in fields:
        first, *second = (
            color_of(each, 'one of "colors"') for each in fields.items("colors", 1, 2)
        )
        style = replace(style, color=first, second_color=second[0] if second else None)
    if "size" in fields:
        style = replace(style, texture_size=fields.length("size"))
    fields.require_all_read("a texture")
    return style
