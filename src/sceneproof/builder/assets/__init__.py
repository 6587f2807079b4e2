"""The things that a scene is built from: modelled in parts, found, or generated."""

from sceneproof.builder.assets.asset import Asset, Material, Mesh
from sceneproof.builder.assets.export import export_scene
from sceneproof.builder.assets.files.legacy import build_parts, find_asset, flaws_of, recolored
from sceneproof.builder.assets.files.loading import load_asset
from sceneproof.builder.assets.files.saving import save_asset
from sceneproof.builder.assets.flaws import Flaw
from sceneproof.builder.assets.parts.guide import Parts, parts_guide
from sceneproof.builder.assets.sources.floors import FloorTexture, floor_texture
from sceneproof.builder.assets.sources.generators import ImageService, MeshService
from sceneproof.builder.assets.sources.settings import Sources, SourceSettings

__all__ = [
    "Asset",
    "Flaw",
    "FloorTexture",
    "ImageService",
    "Material",
    "Mesh",
    "MeshService",
    "Parts",
    "SourceSettings",
    "Sources",
    "build_parts",
    "export_scene",
    "find_asset",
    "flaws_of",
    "floor_texture",
    "load_asset",
    "parts_guide",
    "recolored",
    "save_asset",
]
