"""A material as plain data, and its UsdPreviewSurface network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Gf, Sdf

from sceneproof.geometry.arrays import Floats
from sceneproof.scene.authoring import Types, add_attribute, apply_schemas, define_prim

Rgb = tuple[float, float, float]
WHITE: Rgb = (1.0, 1.0, 1.0)
GREY: Rgb = (0.45, 0.45, 0.45)

# For each field of a Material, the input of UsdPreviewSurface and its type.
_INPUTS = {
    "color": ("diffuseColor", Types.Color3f),
    "metal": ("metallic", Types.Float),
    "roughness": ("roughness", Types.Float),
    "opacity": ("opacity", Types.Float),
    "opacity_threshold": ("opacityThreshold", Types.Float),
    "emission": ("emissiveColor", Types.Color3f),
    "occlusion": ("occlusion", Types.Float),
    "normal": ("normal", Types.Normal3f),
    "ior": ("ior", Types.Float),
}


@dataclass(frozen=True)
class TextureMap:
    """An image that drives one input, as `texel * scale + bias`."""

    path: str
    """An asset path, relative to the layer that the material is written into."""
    channel: str = "rgb"
    scale: Sequence[float] = (1, 1, 1, 1)
    bias: Sequence[float] = (0, 0, 0, 0)
    primvar: str = "st"
    wrap: tuple[str, str] = ("repeat", "repeat")
    transform: tuple[Sequence[float], float, Sequence[float]] | None = None
    """The scale, the rotation in degrees and the translation of the texture coordinates."""


@dataclass(frozen=True)
class Material:
    """Colours are linear. An input that is None keeps UsdPreviewSurface's default."""

    color: Rgb | TextureMap = GREY
    metal: float | TextureMap | None = None
    roughness: float | TextureMap | None = None
    opacity: float | TextureMap | None = None
    opacity_threshold: float | None = None
    emission: Rgb | TextureMap | None = None
    occlusion: TextureMap | None = None
    normal: TextureMap | None = None
    ior: float | None = None
    vertex_colors: bool = False
    """Whether the mesh's displayColor replaces a constant `color`, or tints a textured one."""


def srgb_to_linear(colors: Floats) -> Floats:
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(colors: Floats) -> Floats:
    colors = np.clip(colors, 0, 1)
    return np.where(colors <= 0.0031308, colors * 12.92, 1.055 * colors ** (1 / 2.4) - 0.055)


def write_material(parent: Sdf.PrimSpec, name: str, material: Material) -> Sdf.Path:
    """Define a Material prim under `parent`, and return its path."""
    prim = define_prim(parent, name, "Material")
    surface = _shader(prim, "Surface", "UsdPreviewSurface")
    output = add_attribute(surface, "outputs:surface", Types.Token)
    _connect(prim, "outputs:surface", Types.Token, output)
    for field, (input_name, value_type) in _INPUTS.items():
        value = getattr(material, field)
        source = _texture(prim, input_name, value) if isinstance(value, TextureMap) else None
        if field == "color" and material.vertex_colors:
            source = _vertex_colors(prim, source)
        if source:
            _connect(surface, f"inputs:{input_name}", value_type, source)
        elif value is not None:
            constant = value if value_type == Types.Float else Gf.Vec3f(*value)
            add_attribute(surface, f"inputs:{input_name}", value_type, constant)
    return prim.path


def bind_material(prim: Sdf.PrimSpec, material: Sdf.Path) -> None:
    """Bind a material to a prim, in place of any that this spec binds."""
    apply_schemas(prim, "MaterialBindingAPI")
    name = "material:binding"
    binding = prim.relationships.get(name) or Sdf.RelationshipSpec(prim, name, custom=False)
    binding.targetPathList.explicitItems = [material]


def _shader(material: Sdf.PrimSpec, name: str, shader_id: str) -> Sdf.PrimSpec:
    shader = define_prim(material, name, "Shader")
    add_attribute(shader, "info:id", Types.Token, shader_id, uniform=True)
    return shader


def _connect(prim: Sdf.PrimSpec, name: str, value_type: Any, source: Sdf.AttributeSpec) -> None:
    add_attribute(prim, name, value_type).connectionPathList.explicitItems = [source.path]


def _primvar(material: Sdf.PrimSpec, name: str, primvar: str, width: int) -> Sdf.AttributeSpec:
    reader = _shader(material, name, f"UsdPrimvarReader_float{width}")
    add_attribute(reader, "inputs:varname", Types.String, primvar)
    return add_attribute(reader, "outputs:result", Types.Float2 if width == 2 else Types.Float3)


def _vertex_colors(material: Sdf.PrimSpec, texture: Sdf.AttributeSpec | None) -> Sdf.AttributeSpec:
    colors = _primvar(material, "Paint", "displayColor", 3)
    if texture is None:
        return colors
    product = _shader(material, "Tint", "ND_multiply_color3")
    _connect(product, "inputs:in1", Types.Color3f, texture)
    _connect(product, "inputs:in2", Types.Color3f, colors)
    return add_attribute(product, "outputs:out", Types.Color3f)


def _texture(material: Sdf.PrimSpec, input_name: str, texture: TextureMap) -> Sdf.AttributeSpec:
    coordinates = _primvar(material, f"{input_name}Coordinates", texture.primvar, 2)
    if texture.transform:
        scale, rotation, translation = texture.transform
        transform = _shader(material, f"{input_name}Placing", "UsdTransform2d")
        _connect(transform, "inputs:in", Types.Float2, coordinates)
        add_attribute(transform, "inputs:scale", Types.Float2, Gf.Vec2f(*scale))
        add_attribute(transform, "inputs:rotation", Types.Float, rotation)
        add_attribute(transform, "inputs:translation", Types.Float2, Gf.Vec2f(*translation))
        coordinates = add_attribute(transform, "outputs:result", Types.Float2)
    shader = _shader(material, f"{input_name}Texture", "UsdUVTexture")
    color_space = "sRGB" if input_name.endswith("Color") else "raw"
    _connect(shader, "inputs:st", Types.Float2, coordinates)
    add_attribute(shader, "inputs:file", Types.Asset, Sdf.AssetPath(texture.path))
    add_attribute(shader, "inputs:sourceColorSpace", Types.Token, color_space)
    add_attribute(shader, "inputs:scale", Types.Float4, Gf.Vec4f(*texture.scale))
    add_attribute(shader, "inputs:bias", Types.Float4, Gf.Vec4f(*texture.bias))
    add_attribute(shader, "inputs:wrapS", Types.Token, texture.wrap[0])
    add_attribute(shader, "inputs:wrapT", Types.Token, texture.wrap[1])
    output_type = Types.Float3 if texture.channel == "rgb" else Types.Float
    return add_attribute(shader, f"outputs:{texture.channel}", output_type)
