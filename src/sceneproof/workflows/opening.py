"""From the paths that a user gives to bundles and scenes."""

from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.scene.bundle import Bundle, read_bundle
from sceneproof.scene.conversion import SUFFIXES, Convention
from sceneproof.scene.scene import Scene

SCENE_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz", *SUFFIXES)


def find_file(path: Path, bundle_root: Path | None, what: str) -> Path:
    """With a bundle root, a relative path is inside it."""
    if bundle_root is not None and not bundle_root.is_dir():
        raise InputError(f"the bundle root {bundle_root} is not a folder.")
    found = path if bundle_root is None else bundle_root / path
    if found.is_file():
        return found
    if found.exists():
        raise InputError(f"the {what} {found} is not a file. Name the file itself.")
    hint = "Check the path."
    if found != path and path.is_file():
        hint = f"With --bundle-root, a relative path starts there. Did you mean {path.resolve()}?"
    elif found.parent.is_dir():
        near = wording.closest(found.name, (each.name for each in found.parent.iterdir()))
        hint = f"Did you mean {near[0]}?" if near else hint
    raise InputError(f"the {what} {found} does not exist. {hint}")


def open_bundle(
    scene: Path, bundle_root: Path | None, what: str = "scene", convention: Convention | None = None
) -> Bundle:
    path = find_file(scene, bundle_root, what)
    if path.suffix.lower() not in SCENE_SUFFIXES:
        kinds = wording.listing(SCENE_SUFFIXES, most=8, joiner="or")
        raise InputError(
            f"the {what} {path} is not a USD file, or one that is converted. Give a {kinds} file."
        )
    if bundle_root is None:
        return read_bundle(path, path.resolve().parent, convention)
    if path.resolve().is_relative_to(bundle_root.resolve()):
        return read_bundle(path, bundle_root, convention)
    if what == "baseline":
        # It is no part of the delivery.
        return read_bundle(path, path.resolve().parent, convention)
    raise InputError(
        f"the {what} {path} is outside the bundle root {bundle_root}. Give a root that holds it."
    )


def compose(bundle: Bundle, what: str = "scene") -> Scene:
    if bundle.stage is None:
        cause = next((f"{each.subject} {each.message}" for each in bundle.problems), "")
        raise InputError(f"the {what} cannot be opened: {cause}.")
    return Scene(bundle, bundle.stage)


def open_scene(scene: Path, bundle_root: Path | None) -> Scene:
    return compose(open_bundle(scene, bundle_root))
