"""A material's shader network as five inputs: colour, emission, opacity, roughness and metal."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Usd, UsdShade

from sceneproof.scene.base_color import BaseColor, Constant, Texture, Unreadable, base_color
from sceneproof.scene.locations import Finder, Location
from sceneproof.scene.materialx import ExternalMaterials
from sceneproof.scene.shader_nodes import Connection, Files, ShaderNode, UsdNode, xml_surface

_CONTEXTS = ("outputs:surface", "outputs:mtlx:surface", "outputs:mdl:surface")
_NAMES = {
    "UsdPreviewSurface": ("emissiveColor", "opacity", "roughness", "metallic"),
    "standard_surface": ("emission_color", "opacity", "specular_roughness", "metalness"),
    "open_pbr_surface": (
        "emission_color",
        "geometry_opacity",
        "specular_roughness",
        "base_metalness",
    ),
    "gltf_pbr": ("emissive", "alpha", "roughness", "metallic"),
    "OmniPBR": (
        "emissive_color",
        "opacity_constant",
        "reflection_roughness_constant",
        "metallic_constant",
    ),
}
_DEFAULTS = {
    "standard_surface": (1.0, 1.0, 0.2, 0.0),
    "open_pbr_surface": (1.0, 1.0, 0.3, 0.0),
    "gltf_pbr": (0.0, 1.0, 1.0, 1.0),
    "OmniPBR": (1.0, 1.0, 0.5, 0.0),
}
_EMISSION_SWITCH = {
    "standard_surface": "emission",
    "open_pbr_surface": "emission_luminance",
    "OmniPBR": "enable_emission",
}
_RELIEF = ("normal", "displacement", "geometry_normal", "normalmap_texture")
_GLASS = 0.15
"""The opacity that stands in for full transmission, since nothing is refracted."""
_WRAPS = {"periodic": "repeat", "constant": "black"}
_DEEPEST = 32


@dataclass(frozen=True, slots=True)
class Mapping:
    """Where a texture lies: `(s, t) = (u, v, 1) @ matrix`, with the (3, 2) matrix row by row."""

    primvar: str = "st"
    matrix: tuple[float, ...] = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
    wrap: tuple[str, str] = ("repeat", "repeat")
    """black, clamp, repeat, mirror, or useMetadata where it is not authored."""
    doubt: str = ""
    """Why it may lie elsewhere. Reads on from "whose"."""


@dataclass(frozen=True, slots=True)
class Input:
    source: BaseColor
    mapping: Mapping = field(default_factory=Mapping)
    threshold: float = 0.0


def plain(value: float) -> Input:
    return Input(Constant((value, value, value)))


Network = tuple[Input, ...]
UNLIT, SOLID, SATIN, DIELECTRIC = plain(0.0), plain(1.0), plain(0.5), plain(0.0)


class Networks:
    """Reads the materials of a stage at one time code."""

    def __init__(self, stage: Usd.Stage, code: float) -> None:
        self._time = Usd.TimeCode(code)
        self._finder = Finder(Location.of(stage.GetRootLayer().realPath))
        self._external = ExternalMaterials(stage, self._finder)
        self._read: dict[Any, Network] = {}
        self.relief: set[Any] = set()
        """The paths of those read so far that have a normal map or displacement."""

    def of(self, material: Usd.Prim) -> Network:
        """That of its first surface shader whose colour can be read."""
        if (path := material.GetPath()) not in self._read:
            surfaces = self._surfaces(material)
            if any(
                isinstance(s.input(name), Connection | Files) for s in surfaces for name in _RELIEF
            ):
                self.relief.add(path)
            networks = [_network(surface) for surface in surfaces]
            networks.append(_unread("surface output is connected to no shader"))
            readable = (each for each in networks if not isinstance(each[0].source, Unreadable))
            self._read[path] = next(readable, networks[0])
        return self._read[path]

    def _surfaces(self, material: Usd.Prim) -> list[ShaderNode]:
        outputs = {o.GetFullName(): o for o in UsdShade.Material(material).GetSurfaceOutputs()}
        names = [name for name in _CONTEXTS if name in outputs]
        surfaces: list[ShaderNode] = [
            UsdNode(source.GetPrim(), self._finder, self._time)
            for name in names + sorted(outputs.keys() - set(_CONTEXTS))
            for source in outputs[name].GetValueProducingAttributes(shaderOutputsOnly=True)
        ]
        external = self._external.at(material.GetPath())
        if external and (surface := xml_surface(external, self._finder)):
            surfaces.append(surface)
        return surfaces


@dataclass(frozen=True)
class _AsColor:
    """Presents any input as a base colour, so that it is read exactly as the checks read one."""

    value: Any
    kind = "UsdPreviewSurface"

    def input(self, name: str) -> Any:
        return self.value


def _unread(reason: str) -> Network:
    unknown = Input(Unreadable(reason))
    return unknown, UNLIT, unknown, SATIN, DIELECTRIC


def _network(surface: ShaderNode) -> Network:
    kind = "OmniPBR" if surface.kind.startswith("OmniPBR") else surface.kind
    color = base_color(surface)
    if kind not in _NAMES:
        return _unread(f"shader, {kind}, cannot be read here")
    if kind == "OmniPBR":
        first = Input(color, _omni_mapping(surface))
    else:
        name = "diffuseColor" if kind == "UsdPreviewSurface" else "base_color"
        first = Input(color, _mapping(surface.input(name)))
    emission, opacity, roughness, metal = (
        _input(surface.input(name), default)
        for name, default in zip(_NAMES[kind], _DEFAULTS.get(kind, (0, 1, 0.5, 0)), strict=True)
    )
    if kind in _EMISSION_SWITCH and not _number(surface.input(_EMISSION_SWITCH[kind]), 0) > 0:
        emission = UNLIT
    if (kind == "OmniPBR" and not surface.input("enable_opacity")) or (
        kind == "gltf_pbr" and not surface.input("alpha_mode")
    ):
        opacity = SOLID
    clear = max(_number(surface.input(name), 0) for name in ("transmission", "transmission_weight"))
    if clear > 0 and opacity == SOLID:
        opacity = plain(1 - min(clear, 1) * (1 - _GLASS))
    threshold = _number(surface.input("opacityThreshold"), 0)
    return first, emission, Input(opacity.source, opacity.mapping, threshold), roughness, metal


def _input(value: Any, default: float) -> Input:
    if value is None:
        return plain(default)
    source = base_color(_AsColor(value))
    return Input(source, _mapping(value)) if isinstance(source, Texture) else Input(source)


def _mapping(value: Any) -> Mapping:
    """Of the image that feeds an input."""
    for _ in range(_DEEPEST):
        if not isinstance(value, Connection):
            break
        node = value.node
        if isinstance(node.input("file"), Files):
            return _image_mapping(node)
        value = _first_link(node, "in", "value", "in1", "in2")
    return Mapping()


def _image_mapping(image: ShaderNode) -> Mapping:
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
    for _ in range(_DEEPEST):
        if not isinstance(value, Connection):
            break
        node, kind = value.node, value.node.kind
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
        value = _first_link(node, "in", "in1", "texcoord")
    return Mapping(primvar, tuple(matrix[:, :2].ravel().tolist()), wrap, doubt)


def _omni_mapping(node: ShaderNode) -> Mapping:
    scale, shift = _pair(node.input("texture_scale"), 1), _pair(node.input("texture_translate"), 0)
    turned = _number(node.input("texture_rotate"), 0) or node.input("project_uvw")
    doubt = "texture is turned or projected by OmniPBR" if turned else ""
    return Mapping(matrix=tuple(_affine(scale, 0, shift)[:, :2].ravel().tolist()), doubt=doubt)


def _first_link(node: ShaderNode, *names: str) -> Connection | None:
    return next(
        (value for name in names if isinstance(value := node.input(name), Connection)), None
    )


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
