"""Opens the files that a user names as bundles and scenes, with errors that say what to fix."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from sceneproof.basics import wording
from sceneproof.basics.deadlines import OvertimeError, in_time
from sceneproof.basics.errors import InputError
from sceneproof.basics.limits import PastLimitError
from sceneproof.scene.bundle import Bundle, read_bundle
from sceneproof.scene.conversion import SUFFIXES, Convention
from sceneproof.scene.locations import USD_SUFFIXES
from sceneproof.scene.scene import Scene

_T = TypeVar("_T")
SCENE_SUFFIXES = (*USD_SUFFIXES, *SUFFIXES)


def find_file(path: Path, bundle_root: Path | None, what: str) -> Path:
    """The existing file. A relative path starts at the bundle root, if there is one."""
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


def find_declared(path: Path, root: Path | None) -> Path:
    found = find_file(path, root, "list of declared items")
    # The result quotes this file, so the producer must not be able to link it to any other.
    if root is not None and not found.resolve().is_relative_to(root.resolve()):
        steps = (step for step in (found, *found.parents) if step.is_symlink())
        if any(step.parent.resolve().is_relative_to(root.resolve()) for step in steps):
            raise InputError(f"{found} is a link that leads outside the bundle. Copy it in.")
    return found


def goes_through(path: Path, folder: Path) -> bool:
    """Whether the path lies in the folder, or passes through it by a link that could lead out."""
    named = Path(os.path.abspath(path))  # noqa: PTH100 - links stay as named.
    return any(step.resolve().is_relative_to(folder) for step in (named, *named.parents))


def open_bundle(
    scene: Path,
    bundle_root: Path | None,
    what: str = "scene",
    convention: Convention | None = None,
    allow_roots: Sequence[Path] = (),
) -> Bundle:
    require_folders(allow_roots)
    path = find_file(scene, bundle_root, what)
    if path.suffix.lower() not in SCENE_SUFFIXES:
        kinds = wording.listing(SCENE_SUFFIXES, most=8, joiner="or")
        raise InputError(
            f"the {what} {path} is not a USD file, or one that is converted. Give a {kinds} file."
        )
    root = path.resolve().parent
    if bundle_root is not None and root.is_relative_to(bundle_root.resolve()):
        root = bundle_root
    elif bundle_root is not None and what != "baseline":  # A baseline may lie anywhere.
        raise InputError(
            f"the {what} {path} is outside the bundle root {bundle_root}. "
            "Give a root that holds it."
        )
    return _timed(f"reading the {what}", lambda: read_bundle(path, root, convention, allow_roots))


def require_folders(allow_roots: Sequence[Path]) -> None:
    for folder in allow_roots:
        if not folder.is_dir():
            raise InputError(f"--allow-root {folder} is not a folder. Check the path.")


def require_unchanged(*bundles: Bundle | None) -> None:
    """Call this after measuring, so that no result names a revision that was not measured."""
    for bundle in bundles:
        if bundle is not None and (changed := bundle.changed()):
            raise InputError(
                f"{wording.listing(changed)} changed during the check, so its measurements were "
                "dropped. Check again when nothing is writing there."
            )


def _timed(step: str, work: Callable[[], _T]) -> _T:
    try:
        return in_time(step, work)
    except OvertimeError as error:
        raise PastLimitError(f"{step} {error}") from None


def scene_of(bundle: Bundle, what: str = "scene") -> Scene | None:
    """The bundle's scene, or None if its stage cannot be composed."""
    stage = _timed(f"composing the {what}", lambda: bundle.stage)
    return None if stage is None else Scene(bundle, stage)


def compose(bundle: Bundle, what: str = "scene") -> Scene:
    if (scene := scene_of(bundle, what)) is None:
        cause = next((f"{each.subject} {each.message}" for each in bundle.problems), "")
        raise InputError(f"the {what} cannot be opened: {cause}.")
    return scene


def open_scene(scene: Path, bundle_root: Path | None, allow_roots: Sequence[Path] = ()) -> Scene:
    return compose(open_bundle(scene, bundle_root, allow_roots=allow_roots))
