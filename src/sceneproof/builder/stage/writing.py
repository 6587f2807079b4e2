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
from sceneproof.basics.files import write_whole, writing
from sceneproof.builder.library import Library
from sceneproof.builder.observe.viewpoints import solids_of
from sceneproof.builder.space.solids import Solid, point
from sceneproof.builder.stage.override import override, paths_of
from sceneproof.builder.stage.setting import setting
from sceneproof.builder.state import ROOM, State
from sceneproof.scene.locations import Location

_ASSETS, _ORIGINAL = "assets", "original"
_OURS = re.compile(r"\w+-[0-9a-f]{8}\.usdc|textures/(floor-)?[0-9a-f]{16}\.(png|jpg)")
"""Any other file among the assets is a user's, and stays."""


def write_scene(state: State, library: Library, path: Path) -> None:
    """Whenever the process is killed, the scene is the old one or the new one, with its files."""
    if state.site is not None:
        key = state.site.delivery
        original = {f"{_ORIGINAL}/{name}": it for name, it in library.delivered_files(key).items()}
        scene = f"./{_ORIGINAL}/{library.delivery(key).scene}"
        return _write_override(state, library, path, scene, _ASSETS, original)
    solids = solids_of(state, library)
    assets, files = _assets_of(state, library, _ASSETS)
    floor = None if state.floor is None else f"{_ASSETS}/textures/floor-{state.floor}.jpg"
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(setting(state, library, solids, floor))
    if floor is not None:
        files[floor] = library.folder / f"{state.floor}.jpg"
    _add_objects(layer, state, solids, assets)
    return _write(files, path, layer.ExportToString(), _ASSETS)


def write_edits(state: State, library: Library, path: Path) -> None:
    """The layer alone. It lies over the delivery if that is still there, or over one beside it."""
    if state.site is None:
        raise InputError(
            "only a world made with --from has a layer of edits. Export this one as .usdz."
        )
    delivery, place = library.delivery(state.site.delivery), path.resolve()
    root = Path(delivery.source)
    root = root if (root / delivery.scene).is_file() else place.parent
    if place in {(root / name).resolve() for name in delivery.files}:
        raise InputError(f"{path} is a file of the delivery. Export to another name.")
    original = Location(root / delivery.scene).relative_to(place.parent)
    original = original if original.startswith("../") else f"./{original}"
    _write_override(state, library, path, original, f"{path.stem}_{_ASSETS}", {})


def prim_paths(state: State, library: Library) -> dict[str, str]:
    """Of each object that is in the scene."""
    if state.site is not None:
        return paths_of(state, library.delivery(state.site.delivery))
    return {name: f"/World/{name}" for name, item in state.items.items() if item.placed}


def _write_override(
    state: State, library: Library, path: Path, original: str, folder: str, files: dict[str, Path]
) -> None:
    assets, needed = _assets_of(state, library, folder)
    text = override(state, library, original, {key: f"./{name}" for key, name in assets.items()})
    _write(files | needed, path, text, folder)


def _assets_of(
    state: State, library: Library, folder: str
) -> tuple[dict[str, str], dict[str, Path]]:
    """The name of each asset that was made, and the files to copy for them."""
    assets, files = dict[str, str](), dict[str, Path]()
    for item in state.present.values():
        if item.asset not in assets and item.prim is None:
            stem = re.sub(r"\W", "_", item.kind, flags=re.ASCII)
            assets[item.asset] = f"{folder}/{stem}-{item.asset[:8]}.usdc"
            files[assets[item.asset]] = library.path(item.asset)
            for name in _images_of(library.path(item.asset)):
                files[f"{folder}/{name}"] = library.folder / name
    return assets, files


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


def _write(files: Mapping[str, Path], path: Path, text: str, assets: str) -> None:
    """Copies, since through a link an edit to the scene would change the world's past."""
    wanted = {path.parent / name: source for name, source in files.items()}
    for copy, source in wanted.items():
        if not (copy.exists() and filecmp.cmp(source, copy)):
            write_whole(copy, source.read_bytes())
    write_whole(path, text.encode())
    top = path.parent / assets
    for folder in (top, top / "textures"):
        with writing(folder):
            for file in folder.glob("*.*"):
                if file not in wanted and _OURS.fullmatch(file.relative_to(top).as_posix()):
                    file.unlink()
