"""The scene's layer, and the files beside it."""

from __future__ import annotations

import filecmp
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath

from pxr import Sdf, UsdUtils

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.builder.library import Library
from sceneproof.builder.picture.viewpoints import solids_of
from sceneproof.builder.space.solids import Solid, point
from sceneproof.builder.stage.setting import setting
from sceneproof.builder.state import ROOM, State

_ASSETS = "assets"
_OURS = re.compile(r"(\w+-)?[0-9a-f]{8,}\.(usdc|png|jpg|jpeg)")
"""Any other file among the assets is a user's, and stays."""


def write_scene(state: State, library: Library, path: Path) -> None:
    """Whenever the process is killed, the scene is the old one or the new one, with its files."""
    solids, files = solids_of(state, library), dict[str, Path]()
    floor = None if state.floor is None else f"{_ASSETS}/textures/floor-{state.floor}.jpg"
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(setting(state, library, solids, floor))
    if floor is not None:
        files[floor] = library.folder / f"{state.floor}.jpg"
    assets: dict[str, str] = {}
    for item in state.present.values():
        if item.asset not in assets:
            stem = re.sub(r"\W", "_", item.kind, flags=re.ASCII)
            assets[item.asset] = f"{_ASSETS}/{stem}-{item.asset[:8]}.usdc"
            files[assets[item.asset]] = library.path(item.asset)
            for name in _images_of(library.path(item.asset)):
                files[f"{_ASSETS}/{name}"] = library.folder / name
    _add_objects(layer, state, solids, assets)
    try:
        _deliver(files, path, layer.ExportToString())
    except OSError as error:
        raise InputError(
            f"the scene cannot be written: {error.filename or path}: {error.strerror}."
        ) from error


@lru_cache(1024)
def _images_of(asset: Path) -> list[str]:
    """Relative to it. A library's files never change."""
    _, named, _ = UsdUtils.ExtractExternalReferences(str(asset))
    return [f"textures/{PurePosixPath(each).name}" for each in named]


def _add_objects(
    layer: Sdf.Layer, state: State, solids: Mapping[str, Solid], assets: Mapping[str, str]
) -> None:
    world = room = layer.GetPrimAtPath("/World")
    if state.walls:
        # One component, as its walls meet and hold each other up.
        room = Sdf.PrimSpec(world, ROOM, Sdf.SpecifierDef, "Xform")
        room.kind = "component"
    uses = Counter(solid.item.asset for solid in solids.values())
    for name, solid in solids.items():
        item, is_wall = solid.item, name in state.walls
        prim = Sdf.PrimSpec(room if is_wall else world, name, Sdf.SpecifierDef, "Xform")
        prim.kind = "subcomponent" if is_wall else "component"
        prim.referenceList.Prepend(Sdf.Reference(f"./{assets[item.asset]}"))
        if uses[item.asset] > 1 and not is_wall:
            prim.instanceable = True
        if description := "".join(each if each.isprintable() else " " for each in item.description):
            prim.documentation = description
        steps = {
            "xformOp:translate": point(solid.matrix[3, :3], 12),
            "xformOp:rotateXYZ": item.rotation,
            "xformOp:scale": item.scale,
        }
        for step, value in steps.items():
            Sdf.AttributeSpec(prim, step, Sdf.ValueTypeNames.Double3).default = value
        tokens = Sdf.ValueTypeNames.TokenArray
        Sdf.AttributeSpec(prim, "xformOpOrder", tokens, Sdf.VariabilityUniform).default = [*steps]


def _deliver(files: Mapping[str, Path], path: Path, text: str) -> None:
    """Copies, since through a link an edit to the scene would change the world's past."""
    wanted = {path.parent / name: source for name, source in files.items()}
    for copy, source in wanted.items():
        if not (copy.exists() and filecmp.cmp(source, copy)):
            write_whole(copy, source.read_bytes())
    write_whole(path, text.encode())
    for folder in (path.parent / _ASSETS, path.parent / _ASSETS / "textures"):
        for file in folder.glob("*.*"):
            if file not in wanted and _OURS.fullmatch(file.name):
                file.unlink()
