"""A material's shader network as five inputs: colour, emission, opacity, roughness and metal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.scene.shading.base_color import (
    BaseColor,
    Constant,
    Texture,
    Unreadable,
    base_color,
    input_source,
)
from sceneproof.scene.shading.shader_nodes import Connection, Files, ShaderNode

CHANNELS = ("base colour", "emission", "opacity", "roughness", "metal")
# For each shader, its inputs for the last four channels, with their defaults.
_INPUTS: dict[str, dict[str, float]] = {
    "UsdPreviewSurface": {"emissiveColor": 0, "opacity": 1, "roughness": 0.5, "metallic": 0},
    "standard_surface": {
        "emission_color": 1,
        "opacity": 1,
        "specular_roughness": 0.2,
        "metalness": 0,
    },
    "open_pbr_surface": {
        "emission_color": 1,
        "geometry_opacity": 1,
        "specular_roughness": 0.3,
        "base_metalness": 0,
    },
    "gltf_pbr": {"emissive": 0, "alpha": 1, "roughness": 1, "metallic": 1},
    "OmniPBR": {
        "emissive_color": 1,
        "opacity_constant": 1,
        "reflection_roughness_constant": 0.5,
        "metallic_constant": 0,
    },
}
_EMISSION_SWITCH = {
    "standard_surface": "emission",
    "open_pbr_surface": "emission_luminance",
    "OmniPBR": "enable_emission",
}
_OPACITY_SWITCH = {"OmniPBR": "enable_opacity", "gltf_pbr": "alpha_mode"}
_RELIEF = ("normal", "displacement", "geometry_normal", "normalmap_texture")
_GLASS = 0.15
"""The opacity that stands in for full transmission, since nothing is refracted."""
_WRAPS = {"periodic": "repeat", "constant": "black"}
_LONGEST_CHAIN = 32


@dataclass(frozen=True, slots=True)
class UvMapping:
    """Where a texture lies: `(s, t) = (u, v, 1) @ matrix`, with the (3, 2) matrix row by row."""

    primvar: str = "st"
    matrix: tuple[float, ...] = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
    wrap: tuple[str, str] = ("repeat", "repeat")
    """black, clamp, repeat, mirror, or useMetadata where it is not authored."""
    doubt: str = ""
    """Why it may really lie elsewhere, as a clause to follow "whose"."""

    def apply(self, uvs: Floats) -> Floats:
        """From (..., 2 or more) values of the primvar to (..., 2) places in the texture."""
        matrix = np.reshape(self.matrix, (3, 2))
        return np.asarray(uvs[..., :2] @ matrix[:2] + matrix[2])


@dataclass(frozen=True, slots=True)
class MaterialInput:
    """One channel of a material. With a `threshold`, its value is either 0 or 1."""

    source: BaseColor
    mapping: UvMapping = field(default_factory=UvMapping)
    threshold: float = 0.0


def _constant(value: float) -> MaterialInput:
    return MaterialInput(Constant((value, value, value)))


Network = tuple[MaterialInput, ...]
"""One input for each of `CHANNELS`."""
ZERO, HALF, ONE = _constant(0.0), _constant(0.5), _constant(1.0)


def read_network(surfaces: Sequence[ShaderNode]) -> Network:
    """That of the first of a material's surface shaders whose colour can be read."""
    networks = [*map(_network, surfaces), _unreadable("surface output is connected to no shader")]
    readable = (each for each in networks if not isinstance(each[0].source, Unreadable))
    return next(readable, networks[0])


def has_relief(surfaces: Sequence[ShaderNode]) -> bool:
    """Whether any has a normal map or displacement."""
    values = (surface.input(name) for surface in surfaces for name in _RELIEF)
    return any(isinstance(value, Connection | Files) for value in values)


def _unreadable(reason: str) -> Network:
    unknown = MaterialInput(Unreadable(reason))
    return unknown, ZERO, unknown, HALF, ZERO


def _network(surface: ShaderNode) -> Network:
    kind = "OmniPBR" if surface.kind.startswith("OmniPBR") else surface.kind
    if kind not in _INPUTS:
        return _unreadable(f"shader, {kind}, cannot be read here")
    if kind == "OmniPBR":
        mapping = _omni_mapping(surface)
    else:
        name = "diffuseColor" if kind == "UsdPreviewSurface" else "base_color"
        mapping = _mapping(surface.input(name))
    emission, opacity, roughness, metal = (
        _input(surface.input(name), default, channel)
        for (name, default), channel in zip(_INPUTS[kind].items(), CHANNELS[1:], strict=True)
    )
    if kind in _EMISSION_SWITCH and not _number(surface.input(_EMISSION_SWITCH[kind]), 0) > 0:
        emission = ZERO
    if kind in _OPACITY_SWITCH and not surface.input(_OPACITY_SWITCH[kind]):
        opacity = ONE
    clear = max(_number(surface.input(name), 0) for name in ("transmission", "transmission_weight"))
    if clear > 0 and opacity == ONE:
        opacity = _constant(1 - min(clear, 1) * (1 - _GLASS))
    opacity = replace(opacity, threshold=_number(surface.input("opacityThreshold"), 0))
    return MaterialInput(base_color(surface), mapping), emission, opacity, roughness, metal


def _input(value: Any, default: float, channel: str) -> MaterialInput:
    source = input_source(value, default, channel)
    return MaterialInput(source, _mapping(value) if isinstance(source, Texture) else UvMapping())


def _upstream(value: Any, *names: str) -> Iterator[ShaderNode]:
    """The node that feeds an input, then that which feeds its first connected one of `names`."""
    for _ in range(_LONGEST_CHAIN):
        if not isinstance(value, Connection):
            return
        yield value.node
        inputs = map(value.node.input, names)
        value = next((each for each in inputs if isinstance(each, Connection)), None)


def _mapping(value: Any) -> UvMapping:
    """Of the image that feeds an input."""
    for node in _upstream(value, "in", "value", "in1", "in2"):
        if isinstance(node.input("file"), Files):
            return _image_mapping(node)
    return UvMapping()


def _image_mapping(image: ShaderNode) -> UvMapping:
    preview = image.kind == "UsdUVTexture"
    names = ("wrapS", "wrapT") if preview else ("uaddressmode", "vaddressmode")
    s, t = (str(image.input(name) or ("useMetadata" if preview else "repeat")) for name in names)
    wrap = _WRAPS.get(s, s), _WRAPS.get(t, t)
    matrix = np.eye(3)
    if image.kind == "tiledimage":
        matrix = _affine(_pair(image.input("uvtiling"), 1), 0, -_pair(image.input("uvoffset"), 0))
    value, primvar, doubt = image.input("st" if preview else "texcoord"), "st", ""
    if preview and not isinstance(value, Connection):
        doubt = "texture has nothing connected to its st input"
    for node in _upstream(value, "in", "in1", "texcoord"):
        kind = node.kind
        if kind == "UsdTransform2d":
            scale, shift = _pair(node.input("scale"), 1), _pair(node.input("translation"), 0)
            matrix = _affine(scale, _number(node.input("rotation"), 0), shift) @ matrix
        elif kind in ("multiply", "add") and not isinstance(by := node.input("in2"), Connection):
            scale, shift = (_pair(by, 1), 0) if kind == "multiply" else (1, _pair(by, 0))
            matrix = _affine(scale, 0, shift) @ matrix
        elif kind.startswith("UsdPrimvarReader") or kind == "geompropvalue":
            primvar = str(node.input("varname") or node.input("geomprop") or "")
        elif kind not in ("texcoord", "convert", "dot"):
            doubt = f"texture is placed by {kind}, which cannot be read here"
    return UvMapping(primvar, tuple(matrix[:, :2].ravel().tolist()), wrap, doubt)


def _omni_mapping(node: ShaderNode) -> UvMapping:
    scale, shift = _pair(node.input("texture_scale"), 1), _pair(node.input("texture_translate"), 0)
    turned = _number(node.input("texture_rotate"), 0) or node.input("project_uvw")
    doubt = "texture is turned or projected by OmniPBR" if turned else ""
    return UvMapping(matrix=tuple(_affine(scale, 0, shift)[:, :2].ravel().tolist()), doubt=doubt)


def _affine(scale: Any, degrees: float, shift: Any) -> Any:
    """Scale, then turn anticlockwise, then shift; for row vectors."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = np.eye(3)
    matrix[:2, :2] = np.broadcast_to(scale, 2)[:, None] * [[cosine, sine], [-sine, cosine]]
    matrix[2, :2] = shift
    return matrix


def _number(value: Any, default: float) -> float:
    return float(_pair(value, default)[0])


def _pair(value: Any, default: float) -> Any:
    try:
        pair = np.broadcast_to(np.asarray(value, dtype=np.float64).ravel()[:2], 2)
    except (TypeError, ValueError):
        pair = np.full(2, np.nan)
    return np.where(np.isfinite(pair), pair, default)
