"""The edit layer as files that need nothing of the world's library."""

import filecmp
import re
from collections import Counter
from functools import lru_cache
from pathlib import Path, PurePosixPath

from pxr import Sdf, Usd, UsdGeom, UsdUtils

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole, writing
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.layer import EditLayer, remove_prim, scratch_layer
from sceneproof.builder.edit.setting import add_camera_and_lamps
from sceneproof.scene.files.locations import Location

_ASSETS, _ORIGINAL = "assets", "original"
_OURS = re.compile(r"\w+-[0-9a-f]{8}\.usdc|textures/(floor-)?[0-9a-f]{16}\.(png|jpg)")
"""Any other file among the assets is a user's, and stays."""


def write_scene(editor: SceneEditor, path: Path) -> None:
    """The layer, with its base in `original/` and its assets in `assets/`.

    Whenever the process is killed, the scene is the old one or the new one, with all its files.
    """
    copies = editor.base.copies(editor.library.folder)
    files = {f"{_ORIGINAL}/{name}": source for name, source in copies.items()}
    _publish(editor, path, f"./{_ORIGINAL}/{editor.base.root_layer}", _ASSETS, files)


def write_edits(editor: SceneEditor, path: Path) -> None:
    """The layer alone. It lies over the delivery if that is still there, or over one beside it."""
    base, place = editor.base, path.resolve()
    if base.delivery is None:
        raise InputError(
            "only a world made with --from has a layer of edits. Export this one as .usdz."
        )
    root = Path(base.delivery.root)
    root = root if (root / base.root_layer).is_file() else place.parent
    if place in {(root / name).resolve() for name in base.files}:
        raise InputError(f"{path} is a file of the delivery. Export to another name.")
    sublayer = Location(root / base.root_layer).relative_to(place.parent)
    sublayer = sublayer if sublayer.startswith("../") else f"./{sublayer}"
    _publish(editor, path, sublayer, f"{path.stem}_{_ASSETS}", {})


def _publish(
    editor: SceneEditor, path: Path, sublayer: str, folder: str, files: dict[str, Path]
) -> None:
    """`folder` is for the assets. `files` has the source of each other file to copy."""
    library, layer = editor.library.folder, _finished_layer(editor)
    names: dict[str, str] = {}
    for name, entry in editor.present.items():
        if (key := editor.asset(name)) and f"{key}.usdc" not in names:
            stem = re.sub(r"\W", "_", entry.kind, flags=re.ASCII)
            names[f"{key}.usdc"] = f"{folder}/{stem}-{key[:8]}.usdc"
            names |= {each: f"{folder}/{each}" for each in _images_of(editor.library.path(key))}
    if key := editor.session.floor_texture:
        names[f"{key}.jpg"] = f"{folder}/textures/floor-{key}.jpg"
    paths = {f"./{source}": f"./{name}" for source, name in names.items()}
    paths[layer.subLayerPaths[0]] = sublayer
    UsdUtils.ModifyAssetPaths(layer, lambda each: paths.get(each, each))
    files = files | {name: library / source for source, name in names.items()}
    wanted = {path.parent / name: source for name, source in files.items()}
    for target, source in wanted.items():
        # Copied, since through a link an edit to the scene would change the world's past.
        if not (target.exists() and filecmp.cmp(source, target)):
            write_whole(target, source.read_bytes())
    write_whole(path, layer.ExportToString().encode())
    assets = path.parent / folder
    with writing(assets):
        for file in {*assets.glob("*.*"), *assets.glob("textures/*.*")} - wanted.keys():
            if _OURS.fullmatch(file.relative_to(assets).as_posix()):
                file.unlink()


def _finished_layer(editor: SceneEditor) -> Sdf.Layer:
    """A copy without the unplaced objects, in which only repeated assets are instanced."""
    layer = scratch_layer(editor.library.folder)
    layer.TransferContent(editor.edits.layer)
    assets = {name: editor.asset(name) for name in editor.present}
    uses = Counter(assets.values())
    for name, entry in editor.objects.items():
        if not entry.placed:
            remove_prim(layer, entry.path)
        elif assets[name] and uses[assets[name]] == 1:
            layer.GetPrimAtPath(entry.path).ClearInfo("instanceable")
    if editor.base.delivery is None:
        add_camera_and_lamps(layer, editor.session, editor.solids())
    _refit_extents(layer, editor.edits)
    return layer


def _refit_extents(layer: Sdf.Layer, edits: EditLayer) -> None:
    """Updates the boxes that the base has authored around what was changed."""
    paths: list[Sdf.Path] = []
    layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
    stale = []
    for path in sorted(filter(Sdf.Path.IsPrimPath, paths), reverse=True):
        prim, spec = edits.stage.GetPrimAtPath(path), layer.GetPrimAtPath(path)
        if prim and prim.IsActive() and not prim.IsInstanceProxy():
            names = ["extent"] * ("positions" in spec.attributes)
            names += ["extentsHint"] * bool(spec.nameChildren)
            attributes = filter(None, map(prim.GetAttribute, names))
            stale += [each.GetPath() for each in attributes if each.HasAuthoredValue()]
    if not stale:
        return
    stage, default = Usd.Stage.Open(layer), Usd.TimeCode.Default()
    for attribute in map(stage.GetAttributeAtPath, stale):
        if attribute.GetName() == "extent":
            instancer = UsdGeom.PointInstancer(attribute.GetPrim())
            times = instancer.GetPositionsAttr().GetTimeSamples() or attribute.GetTimeSamples()
            for time in times or [default]:
                attribute.Set(instancer.ComputeExtentAtTime(time, time), time)
        else:
            purposes = UsdGeom.Imageable.GetOrderedPurposeTokens()
            for time in attribute.GetTimeSamples() or [default]:
                boxes = UsdGeom.BBoxCache(edits.start if time == default else time, purposes)
                attribute.Set(UsdGeom.ModelAPI(attribute.GetPrim()).ComputeExtentsHint(boxes), time)


@lru_cache(1024)
def _images_of(asset: Path) -> list[str]:
    """Relative to it. A library's files never change."""
    _, named, _ = UsdUtils.ExtractExternalReferences(str(asset))
    return [f"textures/{PurePosixPath(each).name}" for each in named]
