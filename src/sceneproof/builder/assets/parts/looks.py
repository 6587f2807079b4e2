"""What a part is made of. Members of a group inherit it, key by key."""

from dataclasses import dataclass, replace
from typing import Any

from sceneproof.basics import wording
from sceneproof.builder.assets.colors import NAMES, read_color
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.parts.fields import Fields, listed, shown
from sceneproof.builder.assets.parts.limits import Mistake
from sceneproof.builder.assets.parts.vocabulary import plain
from sceneproof.builder.assets.textures import KINDS, kind_in, procedural
from sceneproof.scene.material import GREY, WHITE, Material, Rgb, TextureMap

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
class Look:
    color: Rgb | None = None
    metal: float | None = None
    roughness: float | None = None
    opacity: float = 1.0
    glow: float = 0.0
    glow_color: Rgb | None = None
    texture: str | None = None
    second: Rgb | None = None
    metres: float | None = None

    def material(self, asset: AssetLayer) -> Material:
        """Its texture, if it has one, is drawn and added to the asset."""
        color = self.color or (WHITE if self.glow else GREY)
        red, green, blue = (self.glow * each for each in self.glow_color or color)
        emission = (red, green, blue) if self.glow else None
        made = replace(PLAIN, color=color, opacity=self.opacity, emission=emission)
        if self.texture:
            kind = KINDS[self.texture]
            colors = [self.color or read_color(kind.color), *filter(None, [self.second])]
            path = asset.add_texture(procedural(self.texture, colors, _PIXELS).image)
            made = replace(made, color=TextureMap(path), metal=kind.metal, roughness=kind.roughness)
        return replace(
            made,
            metal=made.metal if self.metal is None else self.metal,
            roughness=made.roughness if self.roughness is None else self.roughness,
        )


def read_look(fields: Fields, look: Look) -> Look:
    if "material" in fields:
        look = _with_material(fields.take("material"), look)
    if "texture" in fields:
        look = _with_texture(fields.take("texture"), look)
    if "color" in fields:
        look = replace(look, color=color_of(fields.take("color"), fields.said("color")))
    if "metal" in fields:
        is_flag = isinstance(fields.peek("metal"), bool)
        metal = float(fields.flag("metal")) if is_flag else fields.number("metal", None, 0, 1)
        look = replace(look, metal=metal)
    if "roughness" in fields:
        look = replace(look, roughness=fields.number("roughness", None, 0, 1))
    look = replace(look, opacity=fields.number("opacity", look.opacity, 0.01, 1))
    if "emission" not in fields:
        return look
    if isinstance(fields.peek("emission"), str | list):
        color = color_of(fields.take("emission"), fields.said("emission"))
        return replace(look, glow=1.0, glow_color=color)
    is_flag = isinstance(fields.peek("emission"), bool)
    glow = float(fields.flag("emission")) if is_flag else fields.number("emission", None, 0, 100)
    return replace(look, glow=glow, glow_color=None)


def color_of(value: object, what: str) -> Rgb:
    try:
        return read_color(value)
    except ValueError as error:
        raise Mistake(f"{what} {error}") from None


def _with_material(value: object, look: Look) -> Look:
    if isinstance(value, dict):
        fields = Fields(value, '"material"')
        if "material" in fields:
            raise Mistake('"material" cannot hold another. Give its keys directly')
        look = read_look(fields, look)
        fields.finish("a material")
        return look
    name = plain(value) if isinstance(value, str) else ""
    if name in MATERIALS:
        return read_look(Fields(MATERIALS[name], name), Look(color=look.color))
    if kind_in(name.split("_")):
        return _with_texture(name, Look())
    hint = wording.suggestion(name, [*MATERIALS, *KINDS]).rstrip(".")
    raise Mistake(f"there is no material {shown(value)}. {hint}")


def _with_texture(value: object, look: Look) -> Look:
    synonyms = {"type": "kind", "name": "kind", "colours": "colors", "scale": "size"}
    fields = Fields(value if isinstance(value, dict) else {"kind": value}, "texture", synonyms)
    written = fields.take("kind")
    words = plain(written).split("_") if isinstance(written, str) else []
    kind = kind_in(words[:1] if words[:1] == ["brushed"] else words)
    if kind is None and words != ["none"]:
        hint = wording.suggestion("_".join(words), KINDS).rstrip(".")
        raise Mistake(f"there is no texture {shown(written)}. {hint}")
    look = replace(look, texture=kind, second=None, metres=None)
    if hues := [word for word in words if word in NAMES and word not in KINDS]:
        look = replace(look, color=read_color(hues[0]))
    if "colors" in fields:
        colors = listed(fields.take("colors"), '"colors"', 1, 2)
        first, *second = (color_of(each, 'one of "colors"') for each in colors)
        look = replace(look, color=first, second=second[0] if second else None)
    if "size" in fields:
        look = replace(look, metres=fields.length("size"))
    fields.finish("a texture")
    return look
