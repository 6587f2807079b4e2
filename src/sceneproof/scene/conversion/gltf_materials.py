"""glTF's materials."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.shading.material import Material, TextureMap

_WRAPS = {33071: "clamp", 33648: "mirror"}


def coordinates_name(number: int) -> str:
    return f"st{number or ''}"


def base_color(material: Entry) -> tuple[Sequence[float], Entry | None]:
    """The factor, with its alpha, and the texture."""
    if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        return older.get("diffuseFactor", (1, 1, 1, 1)), older.get("diffuseTexture")
    pbr = material.get("pbrMetallicRoughness", {})
    return pbr.get("baseColorFactor", (1, 1, 1, 1)), pbr.get("baseColorTexture")


def read_material(file: GltfFile, index: int, vertex_colors: bool) -> Material:
    entry = file.get("materials", index)
    pbr, extensions = entry.get("pbrMetallicRoughness", {}), entry.get("extensions", {})

    def value(factor: Sequence[float], texture: Entry | None, channel: str) -> Any:
        """A constant, or a texture scaled by it."""
        if texture is None:
            return tuple(factor) if channel == "rgb" else float(factor[0])
        scale = (*factor, 1) if channel == "rgb" else (factor[0],) * 4
        return replace(_texture_map(file, texture), channel=channel, scale=scale)

    color, texture = base_color(entry)
    fields = {"color": value(color[:3], texture, "rgb")}
    if (mode := entry.get("alphaMode", "OPAQUE")) != "OPAQUE":
        fields["opacity"] = value(color[3:], texture, "a")
    if mode == "MASK":
        fields["opacity_threshold"] = float(entry.get("alphaCutoff", 0.5))
    if older := extensions.get("KHR_materials_pbrSpecularGlossiness"):
        file.source.notes.lose("Specular colours and glossiness maps.")
        pbr = {"metallicFactor": 0, "roughnessFactor": 1 - older.get("glossinessFactor", 1)}
    packed = pbr.get("metallicRoughnessTexture")
    fields["metal"] = value([pbr.get("metallicFactor", 1)], packed, "b")
    fields["roughness"] = value([pbr.get("roughnessFactor", 1)], packed, "g")
    strength = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
    if any(emission := [strength * each for each in entry.get("emissiveFactor", ())]):
        fields["emission"] = value(emission, entry.get("emissiveTexture"), "rgb")
    if "occlusionTexture" in entry:
        fields["occlusion"] = value([1], entry["occlusionTexture"], "r")
    if (normals := entry.get("normalTexture")) is not None:
        normal_map = _texture_map(file, normals)
        fields["normal"] = replace(normal_map, scale=(2, 2, 2, 1), bias=(-1, -1, -1, 0))
    return Material(**fields, vertex_colors=vertex_colors)


def _texture_map(file: GltfFile, reference: Entry) -> TextureMap:
    texture = file.get("textures", reference["index"])
    sources = [
        each["source"] for each in texture.get("extensions", {}).values() if "source" in each
    ]
    index = texture["source"] if "source" in texture or not sources else sources[0]
    file.get("images", index)
    sampler = file.get("samplers", texture["sampler"]) if "sampler" in texture else {}
    across, down = (_WRAPS.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
    extension, transform = reference.get("extensions", {}).get("KHR_texture_transform", {}), None
    if extension:
        scale, rotation = extension.get("scale", (1, 1)), extension.get("rotation", 0)
        u, v = extension.get("offset", (0, 0))
        # glTF's v runs down from the top, and USD's t up from the bottom.
        translation = u + scale[1] * math.sin(rotation), 1 - v - scale[1] * math.cos(rotation)
        transform = scale, math.degrees(rotation), translation
    primvar = coordinates_name(extension.get("texCoord", reference.get("texCoord", 0)))
    return TextureMap(file.images[index], primvar=primvar, wrap=(across, down), transform=transform)
