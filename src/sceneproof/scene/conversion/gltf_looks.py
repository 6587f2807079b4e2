"""glTF's materials."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.conversion.shading import Image, Look

_WRAPS = {33071: "clamp", 33648: "mirror"}


def coordinates_name(number: int) -> str:
    return f"st{number or ''}"


def base_color(material: Entry) -> tuple[Sequence[float], Entry | None]:
    """The factor, with its alpha, and the texture."""
    if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        return older.get("diffuseFactor", (1, 1, 1, 1)), older.get("diffuseTexture")
    pbr = material.get("pbrMetallicRoughness", {})
    return pbr.get("baseColorFactor", (1, 1, 1, 1)), pbr.get("baseColorTexture")


def read_look(file: GltfFile, index: int) -> Look:
    material = file.get("materials", index)
    pbr, extensions = material.get("pbrMetallicRoughness", {}), material.get("extensions", {})
    look = Look(material.get("name") or f"Material_{index}")

    def give(name: str, factor: Sequence[float], texture: Entry | None, channel: str) -> None:
        if texture is not None:
            scale = (*factor, 1) if channel == "rgb" else (factor[0],) * 4
            look.inputs[name] = replace(_image(file, texture), channel=channel, scale=scale)
        else:
            look.inputs[name] = factor if channel == "rgb" else float(factor[0])

    color, texture = base_color(material)
    give("diffuseColor", color[:3], texture, "rgb")
    if (mode := material.get("alphaMode", "OPAQUE")) != "OPAQUE":
        give("opacity", color[3:], texture, "a")
    if mode == "MASK":
        look.inputs["opacityThreshold"] = float(material.get("alphaCutoff", 0.5))
    if older := extensions.get("KHR_materials_pbrSpecularGlossiness"):
        file.source.account.lose("Specular colours and glossiness maps.")
        pbr = {"metallicFactor": 0, "roughnessFactor": 1 - older.get("glossinessFactor", 1)}
    give("metallic", [pbr.get("metallicFactor", 1)], pbr.get("metallicRoughnessTexture"), "b")
    give("roughness", [pbr.get("roughnessFactor", 1)], pbr.get("metallicRoughnessTexture"), "g")
    strength = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
    if any(glow := [strength * each for each in material.get("emissiveFactor", ())]):
        give("emissiveColor", glow, material.get("emissiveTexture"), "rgb")
    if "occlusionTexture" in material:
        give("occlusion", [1], material["occlusionTexture"], "r")
    if (bumps := material.get("normalTexture")) is not None:
        image = _image(file, bumps)
        look.inputs["normal"] = replace(image, scale=(2, 2, 2, 1), bias=(-1, -1, -1, 0))
    return look


def _image(file: GltfFile, use: Entry) -> Image:
    texture = file.get("textures", use["index"])
    sources = [
        each["source"] for each in texture.get("extensions", {}).values() if "source" in each
    ]
    index = texture["source"] if "source" in texture or not sources else sources[0]
    file.get("images", index)
    sampler = file.get("samplers", texture["sampler"]) if "sampler" in texture else {}
    across, down = (_WRAPS.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
    moved, placing = use.get("extensions", {}).get("KHR_texture_transform", {}), None
    if moved:
        scale, turn = moved.get("scale", (1, 1)), moved.get("rotation", 0)
        u, v = moved.get("offset", (0, 0))
        # glTF's v runs down from the top, and USD's t up from the bottom.
        shift = u + scale[1] * math.sin(turn), 1 - v - scale[1] * math.cos(turn)
        placing = scale, math.degrees(turn), shift
    coordinates = coordinates_name(moved.get("texCoord", use.get("texCoord", 0)))
    return Image(file.images[index], coordinates=coordinates, wrap=(across, down), placing=placing)
