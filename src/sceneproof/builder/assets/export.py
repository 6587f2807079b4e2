"""A scene as one file that other tools open."""

from pathlib import Path

from pxr import Sdf, UsdUtils

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.layer import replacing
from sceneproof.builder.assets.reading import read_scene
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.locations import USD_SUFFIXES


def export_scene(scene_path: Path, out: Path) -> None:
    """Write a .usdz or a .glb. All that the scene uses must lie within its folder."""
    suffix = out.suffix.lower()
    if suffix not in (".usdz", ".glb"):
        raise InputError(f"{out} cannot be exported to. End its name with .usdz or .glb.")
    if not scene_path.is_file() or scene_path.suffix.lower() not in USD_SUFFIXES:
        raise InputError(f"{scene_path} is not a USD file. Check the path.")
    scene = read_scene(scene_path)
    if out.resolve() in {scene.bundle.root / file.path for file in scene.bundle.files}:
        raise InputError(f"{out} is a file of the scene. Export to another name.")
    with replacing(out) as partial, quiet():
        if suffix == ".glb":
            from sceneproof.builder.assets.glb import glb_of  # trimesh is slow to import.

            partial.write_bytes(glb_of(scene))
        elif scene_path.suffix.lower() == ".usdz":
            partial.write_bytes(scene_path.read_bytes())
        elif not UsdUtils.CreateNewUsdzPackage(Sdf.AssetPath(str(scene.bundle.path)), str(partial)):
            raise InputError(f"{scene_path} cannot be packaged. Run `sceneproof check` on it.")
