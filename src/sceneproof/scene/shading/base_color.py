"""Where a shader's input comes from: a constant, a texture or a primvar."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sceneproof.scene.shading.material import WHITE, Rgb
from sceneproof.scene.shading.shader_nodes import Connection, Files, ShaderNode

BLACK: Rgb = (0.0, 0.0, 0.0)

_SURFACES = {
    "UsdPreviewSurface": ("diffuseColor", 0.18),
    "standard_surface": ("base_color", 0.8),
    "open_pbr_surface": ("base_color", 0.8),
    "gltf_pbr": ("base_color", 1.0),
}
_IMAGES = {"image": "", "tiledimage": "", "gltf_image": "factor", "gltf_colorimage": "color"}
_PASSED_ON = {"constant": "value", "convert": "in", "dot": "in"}
_PRIMVARS = {
    "UsdPrimvarReader_float3": "varname",
    "UsdPrimvarReader": "varname",
    "geompropvalue": "geomprop",
}
_CHANNELS = {"r": (0, 0, 0), "g": (1, 1, 1), "b": (2, 2, 2), "a": (3, 3, 3)}
_LINEAR_SPACES = ("raw", "lin", "acescg", "data", "none", "identity")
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
    srgb: bool = True
    channels: tuple[int, int, int] = (0, 1, 2)
    scale: Rgb = WHITE
    bias: Rgb = BLACK


@dataclass(frozen=True, slots=True)
class Primvar:
    """Each mesh supplies the colour."""

    name: str
    fallback: Rgb


@dataclass(frozen=True, slots=True)
class Unreadable:
    reason: str
    """Reads on from "whose": "base colour comes from noise3d"."""


BaseColor = Constant | Texture | Primvar | Unreadable


def base_color(surface: ShaderNode) -> BaseColor:
    if surface.kind in _SURFACES:
        name, default = _SURFACES[surface.kind]
        return input_source(surface.input(name), default, _BASE_COLOR)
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


def _omni_pbr(node: ShaderNode) -> BaseColor:
    tint = _rgb(node.input("diffuse_tint"), 1.0)
    files = node.input("diffuse_texture")
    if not isinstance(files, Files):
        constant = _follow(node.input("diffuse_color_constant"), 0.2, _BASE_COLOR)
        return _scaled(constant, tint, _BASE_COLOR)
    if _rgb(node.input("albedo_desaturation"), 0.0) != BLACK:
        return Unreadable("texture is desaturated by the shader")
    scale, bias = _rgb(node.input("albedo_brightness"), 1.0), _rgb(node.input("albedo_add"), 0.0)
    texture = Texture(files, _is_srgb(files.color_space), scale=scale, bias=bias)
    return _scaled(texture, tint, _BASE_COLOR)


def _follow(value: Any, default: float, name: str, depth: int = _DEEPEST) -> BaseColor:
    if not isinstance(value, Connection):
        return Constant(_rgb(value, default))
    node, kind = value.node, value.node.kind
    if depth == 0:
        return Unreadable("shaders are connected in a loop")
    if kind == "UsdUVTexture" or kind in _IMAGES:
        return _texture(node, value.output)
    if kind in _PASSED_ON:
        return _follow(node.input(_PASSED_ON[kind]), 0.0, name, depth - 1)
    if kind in _PRIMVARS and isinstance(primvar := node.input(_PRIMVARS[kind]), str):
        fallback = node.input("default" if kind == "geompropvalue" else "fallback")
        return Primvar(primvar, _rgb(fallback, 0.0))
    if kind == "multiply":
        first, second = node.input("in1"), node.input("in2")
        if not isinstance(second, Connection):
            return _scaled(_follow(first, 0.0, name, depth - 1), _rgb(second, 1.0), name)
        if not isinstance(first, Connection):
            return _scaled(_follow(second, 1.0, name, depth - 1), _rgb(first, 0.0), name)
    return Unreadable(f"{name} is computed by {kind}")


def _texture(node: ShaderNode, output: str) -> BaseColor:
    files = node.input("file")
    preview = node.kind == "UsdUVTexture"
    if isinstance(files, Connection):
        return Unreadable("texture is chosen by another shader")
    if not isinstance(files, Files):
        return Constant(_rgb(node.input("fallback" if preview else "default"), 0.0))
    if not preview:
        factor = node.input(name) if (name := _IMAGES[node.kind]) else None
        return Texture(files, _is_srgb(files.color_space), scale=_rgb(factor, 1.0))
    channels = _CHANNELS.get(output, (0, 1, 2))
    space = str(node.input("sourceColorSpace") or "auto")
    srgb = output != "a" and _is_srgb(files.color_space if space == "auto" else space)
    scale, bias = _rgb(node.input("scale"), 1.0, channels), _rgb(node.input("bias"), 0.0, channels)
    return Texture(files, srgb, channels, scale, bias)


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


def _is_srgb(color_space: str) -> bool:
    return not color_space.lower().startswith(_LINEAR_SPACES)
