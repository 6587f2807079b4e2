"""A material's shader network as five inputs: colour, emission, opacity, roughness and metal."""

from collections.abc import Sequence
from dataclasses import dataclass

from sceneproof.scene.shading.base_color import (
    BaseColor,
    Constant,
    Texture,
    Unreadable,
    base_color,
    input_source,
)
from sceneproof.scene.shading.shader_nodes import Connection, Files, ShaderNode
from sceneproof.scene.shading.uv_mapping import UvMapping, number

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
_THRESHOLDS = {"OmniPBR": "opacity_threshold"}
_RELIEF = ("normal", "displacement", "geometry_normal", "normalmap_texture")
_GLASS = 0.15
"""The opacity that stands in for full transmission, since nothing is refracted."""
_GLASS_IOR, _WATER_IOR = 1.5, 1.33
_UNMAPPED = UvMapping()


@dataclass(frozen=True, slots=True)
class MaterialInput:
    """One channel of a material. With a `threshold`, its value is either 0 or 1."""

    source: BaseColor
    threshold: float = 0.0

    @property
    def mapping(self) -> UvMapping:
        return self.source.mapping if isinstance(self.source, Texture) else _UNMAPPED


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


def read_opacity(surface: ShaderNode, glass: float = _GLASS) -> MaterialInput:
    """Glass is given the opacity `glass`, or less if it barely bends or tints the light."""
    kind = _kind(surface)
    if kind not in _INPUTS:
        return MaterialInput(Unreadable(f"shader, {kind}, cannot be read here"))
    opacity = _input(surface, "opacity")
    if kind in _OPACITY_SWITCH and not number(surface.input(_OPACITY_SWITCH[kind]), 0):
        opacity = ONE
    clear = max(number(surface.input(name), 0) for name in ("transmission", "transmission_weight"))
    if clear > 0 and isinstance(opacity.source, Constant):
        left = 1 - min(clear, 1) * (1 - glass * _glassiness(surface))
        opacity = _constant(left * max(opacity.source.color))
    threshold = number(surface.input(_THRESHOLDS.get(kind, "opacityThreshold")), 0)
    if kind == "gltf_pbr":
        is_masked = number(surface.input("alpha_mode"), 0) == 1
        threshold = number(surface.input("alpha_cutoff"), 0.5) if is_masked else 0
    return MaterialInput(opacity.source, threshold)


def _glassiness(surface: ShaderNode) -> float:
    """From 0, for what lets light through as air does, to 1."""

    def given(default: float, *names: str) -> float:
        return next(
            (number(x, default) for x in map(surface.input, names) if x is not None), default
        )

    bend = abs(given(_GLASS_IOR, "specular_IOR", "specular_ior", "ior") - 1) / (_WATER_IOR - 1)
    if given(0, "thin_walled", "geometry_thin_walled"):  # It only reflects.
        bend *= given(1, "specular", "specular_weight")
    name = "base_color" if surface.kind == "gltf_pbr" else "transmission_color"
    tint = input_source(surface.input(name), 1.0, name)
    return min(1.0, max(bend, 1 - min(tint.color) if isinstance(tint, Constant) else 1.0))


def read_finish(surface: ShaderNode, channel: str) -> BaseColor:
    """Its `roughness` or its `metal`."""
    if (kind := _kind(surface)) not in _INPUTS:
        return Unreadable(f"shader, {kind}, cannot be read here")
    maps = ("ORM_texture", "reflectionroughness_texture", "metallic_texture")
    if kind == "OmniPBR" and any(isinstance(surface.input(name), Files) for name in maps):
        return Unreadable(f"{channel} is blended with a texture")
    return _input(surface, channel).source


def has_relief(surfaces: Sequence[ShaderNode]) -> bool:
    """Whether any has a normal map or displacement."""
    values = (surface.input(name) for surface in surfaces for name in _RELIEF)
    return any(isinstance(value, Connection | Files) for value in values)


def _unreadable(reason: str) -> Network:
    unknown = MaterialInput(Unreadable(reason))
    return unknown, ZERO, unknown, HALF, ZERO


def _kind(surface: ShaderNode) -> str:
    kind = surface.kind
    return "OmniPBR" if kind.startswith("OmniPBR") else kind


def _network(surface: ShaderNode) -> Network:
    kind = _kind(surface)
    if kind not in _INPUTS:
        return _unreadable(f"shader, {kind}, cannot be read here")
    emission, roughness, metal = (_input(surface, x) for x in ("emission", "roughness", "metal"))
    if kind in _EMISSION_SWITCH and not number(surface.input(_EMISSION_SWITCH[kind]), 0) > 0:
        emission = ZERO
    return MaterialInput(base_color(surface)), emission, read_opacity(surface), roughness, metal


def _input(surface: ShaderNode, channel: str) -> MaterialInput:
    name, default = list(_INPUTS[_kind(surface)].items())[CHANNELS.index(channel) - 1]
    return MaterialInput(input_source(surface.input(name), default, channel))
