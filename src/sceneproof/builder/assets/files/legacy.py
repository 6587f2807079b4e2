"""The same asset in another colour."""

import tempfile
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import flaws, pictures
from sceneproof.builder.assets.asset import WHITE, Asset, Material, Mesh, Rgb
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.files.loading import load_asset
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.parts import building
from sceneproof.builder.assets.sources import finding
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene import material


def recolored(asset: Asset, color: object, part: str | None = None, grain: bool = True) -> Asset:
    """All of it, or the parts or groups of that name or pattern. A texture may keep its `grain`."""
    try:
        wanted = read_color(color)
    except ValueError as error:
        raise InputError(f"the colour {error}.") from None
    chosen = named_meshes(asset, part)
    dyed = {each: _dyed(each, wanted, grain) for each in {mesh.material for mesh in chosen}}
    meshes = (
        replace(mesh, material=dyed[mesh.material], colors=None) if mesh in chosen else mesh
        for mesh in asset.meshes
    )
    return replace(asset, meshes=tuple(meshes))


def named_meshes(asset: Asset, part: str | None) -> list[Mesh]:
    chosen = [mesh for mesh in asset.meshes if is_named(mesh, part)]
    if part is not None and not chosen:
        names = {name for mesh in asset.meshes for name in mesh.name.split("/")}
        raise InputError(f'it has no part named "{part}". {wording.suggestion(part, names)}')
    return chosen


def is_named(mesh: Mesh, pattern: str | None) -> bool:
    names = (mesh.name, *mesh.name.split("/"))
    return pattern is None or any(fnmatchcase(name, pattern) for name in names)


def _dyed(material: Material, color: Rgb, grain: bool) -> Material:
    if glow := max(material.emission):
        red, green, blue = (glow * each / (max(color) or 1) for each in color)
        material = replace(material, emission=(red, green, blue))
    if material.image is None or not grain:
        return replace(material, color=color, image=None, cutout=False)
    before = pictures.decode(material.image)
    lightness = pictures.to_linear(before).mean(axis=2, keepdims=True) + 1e-3
    after = pictures.from_linear(lightness / np.median(lightness) * np.array(color))
    if material.cutout:
        after.putalpha(before.convert("RGBA").getchannel("A"))
    return replace(material, color=WHITE, image=pictures.encode(after))


def _loaded(asset: AssetLayer) -> Asset:
    with tempfile.TemporaryDirectory() as folder:
        asset.save(Path(folder, "a.usdc"))
        return load_asset(Path(folder, "a.usdc"))


def build_parts(parts: object) -> Asset:
    return _loaded(building.build_parts(parts))


def find_asset(*arguments: Any) -> Asset:
    return _loaded(finding.find_asset(*arguments))


def flaws_of(asset: Asset) -> list[flaws.Flaw]:
    layer = AssetLayer(asset.origin)
    for mesh in asset.meshes:
        shape = TriMesh(mesh.points, mesh.triangles)
        layer.add_mesh(mesh.name, shape, material.Material(), {"normals": mesh.normals})
    return flaws.flaws_of(layer)
