"""Where a shader's input comes from: a constant, a texture or a primvar."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.scene.files.images import Pixels
from sceneproof.scene.shading.color_spaces import (
    LINEAR,
    SRGB,
    ColorSpace,
    UnknownSpace,
    space_named,
)
from sceneproof.scene.shading.material import WHITE, Rgb
from sceneproof.scene.shading.shader_nodes import Connection, Files, ShaderNode
from sceneproof.scene.shading.uv_mapping import (
    UvMapping,
    image_mapping,
    omni_mapping,
    primvar_named,
)

BLACK: Rgb = (0.0, 0.0, 0.0)

_SURFACES = {
    "UsdPreviewSurface": ("diffuseColor", 0.18),
    "standard_surface": ("base_color", 0.8),
    "open_pbr_surface": ("base_color", 0.8),
    "gltf_pbr": ("base_color", 1.0),
}
_WEIGHTS = {"standard_surface": "base", "open_pbr_surface": "base_weight"}
_IMAGES = {"image": "", "tiledimage": "", "gltf_image": "factor", "gltf_colorimage": "color"}
_PASSED_ON = {"constant": "value", "convert": "in", "dot": "in"}
_PRIMVARS = {
    "UsdPrimvarReader_float": "varname",
    "UsdPrimvarReader_float3": "varname",
    "UsdPrimvarReader": "varname",
    "geompropvalue": "geomprop",
}
_CHANNELS = {"r": (0, 0, 0), "g": (1, 1, 1), "b": (2, 2, 2), "a": (3, 3, 3)}
_DEEPEST = 32
_BASE_COLOR = "base colour"
_NOT_PLAIN = "depends on an input that is not a plain colour"
_MALFORMED = (TypeError, ValueError, IndexError)


@dataclass(frozen=True, slots=True)
class Constant:
    color: Rgb
    """Linear."""


@dataclass(frozen=True, slots=True)
class Texture:
    """The colour is `linear(pixel[channels]) * scale + bias`."""

    files: Files
    space: ColorSpace | None = None
    """None for `auto`, where the image decides: see `for_image`."""
    channels: tuple[int, int, int] = (0, 1, 2)
    scale: Rgb = WHITE
    bias: Rgb = BLACK
    mapping: UvMapping = field(default_factory=UvMapping)

    @property
    def srgb(self) -> bool:
        """Whether its pixels are encoded, in sRGB or another space, and are not used as stored."""
        return self.space != LINEAR

    @property
    def is_tiled(self) -> bool:
        """Whether it is a set of UDIM tiles."""
        return "<" in self.files.authored

    def for_image(self, is_srgb: bool) -> "Texture":
        """With `auto` settled, by what `images.is_srgb` says of its file."""
        return self if self.space else replace(self, space=SRGB if is_srgb else LINEAR)

    def values(self, stored: Pixels) -> Pixels:
        """(rows, columns, 3): what a renderer computes from each pixel."""
        if 3 in self.channels:
            colors = stored[..., list(self.channels)]
        else:
            colors = (self.space or SRGB).to_linear(stored[..., :3])[..., list(self.channels)]
        scale, bias = np.array([self.scale, self.bias], np.float32)
        return np.asarray(colors * scale + bias, np.float32)


@dataclass(frozen=True, slots=True)
class Primvar:
    """Each mesh supplies the colour."""

    name: str
    fallback: Rgb

    def on(self, prim: Usd.Prim) -> UsdGeom.Primvar | None:
        """The primvar that a gprim authors or inherits."""
        return primvar_named(self.name, prim)


@dataclass(frozen=True, slots=True)
class Unreadable:
    reason: str
    """Reads on from "whose": "base colour comes from noise3d"."""


BaseColor = Constant | Texture | Primvar | Unreadable


def base_color(surface: ShaderNode) -> BaseColor:
    if surface.kind in _SURFACES:
        name, default = _SURFACES[surface.kind]
        color = input_source(surface.input(name), default, _BASE_COLOR)
        if surface.kind not in _WEIGHTS:
            return color
        weight = input_source(surface.input(_WEIGHTS[surface.kind]), 1.0, "base weight")
        return product(color, weight, _BASE_COLOR)
    if not surface.kind.startswith("OmniPBR"):
        return Unreadable(f"shader, {surface.kind}, cannot be read here")
    try:
        return _omni_pbr(surface)
    except _MALFORMED:
        return Unreadable(f"{_BASE_COLOR} {_NOT_PLAIN}")


def input_source(value: Any, default: float, name: str) -> BaseColor:
    """The source of what `ShaderNode.input` gave. `name` is what a reason calls the input."""
    try:
        return _follow(value, default, name)
    except _MALFORMED:
        return Unreadable(f"{name} {_NOT_PLAIN}")


def product(first: BaseColor, second: BaseColor, name: str) -> BaseColor:
    """Readable where at least one of the two is a constant."""
    if isinstance(second, Constant):
        return _scaled(first, second.color, name)
    if isinstance(first, Constant):
        return _scaled(second, first.color, name)
    return Unreadable(f"{name} is computed by multiply")


def _omni_pbr(node: ShaderNode) -> BaseColor:
    tint = _rgb(node.input("diffuse_tint"), 1.0)
    files = node.input("diffuse_texture")
    if not isinstance(files, Files):
        constant = _follow(node.input("diffuse_color_constant"), 0.2, _BASE_COLOR)
        return _scaled(constant, tint, _BASE_COLOR)
    if _rgb(node.input("albedo_desaturation"), 0.0) != BLACK:
        return Unreadable("texture is desaturated by the shader")
    if isinstance(files.space, UnknownSpace):
        return unknown_space("texture", files.space)
    scale, bias = _rgb(node.input("albedo_brightness"), 1.0), _rgb(node.input("albedo_add"), 0.0)
    texture = Texture(files, files.space, scale=scale, bias=bias, mapping=omni_mapping(node))
    return _scaled(texture, tint, _BASE_COLOR)


def _follow(value: Any, default: float, name: str, depth: int = _DEEPEST) -> BaseColor:
    if isinstance(value, UnknownSpace):
        return unknown_space(name, value)
    if not isinstance(value, Connection):
        return Constant(_rgb(value, default))
    node, kind = value.node, value.node.kind
    if depth <= 0:
        return Unreadable("shaders are connected in a loop")
    if kind == "UsdUVTexture" or kind in _IMAGES:
        return _texture(node, value.output)
    if kind in _PASSED_ON:
        return _follow(node.input(_PASSED_ON[kind]), 0.0, name, depth - 1)
    if kind in _PRIMVARS and isinstance(primvar := node.input(_PRIMVARS[kind]), str):
        fallback = node.input("default" if kind == "geompropvalue" else "fallback")
        return Primvar(primvar, _rgb(fallback, 0.0))
    if kind == "multiply":
        # Where both are connected, half the depth each keeps a loop from branching without end.
        first, second = node.input("in1"), node.input("in2")
        forks = isinstance(first, Connection) and isinstance(second, Connection)
        depth = depth // 2 if forks else depth - 1
        return product(_follow(first, 0.0, name, depth), _follow(second, 1.0, name, depth), name)
    return Unreadable(f"{name} is computed by {kind}")


def _texture(node: ShaderNode, output: str) -> BaseColor:
    files = node.input("file")
    preview = node.kind == "UsdUVTexture"
    if isinstance(files, Connection):
        return Unreadable("texture is chosen by another shader")
    if not isinstance(files, Files):
        channels = _CHANNELS.get(output, (0, 1, 2)) if preview else (0, 1, 2)
        unset = node.input("fallback" if preview else "default")
        return Constant(_rgb(unset, float(3 in channels), channels))
    space = space_named(str(node.input("sourceColorSpace") or "")) or files.space
    if output == "a":
        space = LINEAR
    if isinstance(space, UnknownSpace):
        return unknown_space("texture", space)
    mapping = image_mapping(node)
    if not preview:
        factor = node.input(name) if (name := _IMAGES[node.kind]) else None
        # MaterialX converts only what states a colour space, and never an image of numbers.
        unstated = SRGB if node.kind == "gltf_colorimage" else LINEAR
        space = LINEAR if node.value_type.startswith(("float", "vector")) else space or unstated
        return Texture(files, space, scale=_rgb(factor, 1.0), mapping=mapping)
    channels = _CHANNELS.get(output, (0, 1, 2))
    scale, bias = _rgb(node.input("scale"), 1.0, channels), _rgb(node.input("bias"), 0.0, channels)
    return Texture(files, space, channels, scale, bias, mapping)


def unknown_space(name: str, space: UnknownSpace) -> Unreadable:
    return Unreadable(f'{name} is in a colour space, "{space.name}", that USD does not define')


def _scaled(color: BaseColor, factor: Rgb, name: str) -> BaseColor:
    def times(rgb: Rgb) -> Rgb:
        return _rgb(np.multiply(rgb, factor), 0.0)

    if isinstance(color, Constant):
        return Constant(times(color.color))
    if isinstance(color, Texture):
        return replace(color, scale=times(color.scale), bias=times(color.bias))
    if isinstance(color, Primvar) and factor != WHITE:
        return Unreadable(f"{name} is computed from a primvar")
    return color


def _rgb(value: Any, default: float, channels: tuple[int, int, int] = (0, 1, 2)) -> Rgb:
    values = np.atleast_1d(np.asarray(default if value is None else value, dtype=np.float64))
    red, green, blue = (float(values[0 if len(values) == 1 else each]) for each in channels)
    return red, green, blue
