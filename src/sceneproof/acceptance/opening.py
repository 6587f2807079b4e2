"""Opens the files that a user names as bundles and scenes, with errors that say what to fix."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from pxr import Usd

from sceneproof.acceptance.result import Conversion
from sceneproof.basics import wording
from sceneproof.basics.deadlines import OvertimeError, in_time
from sceneproof.basics.errors import InputError
from sceneproof.basics.limits import PastLimitError
from sceneproof.scene.conversion import Convention
from sceneproof.scene.conversion.registry import converter_for, is_scene, scene_suffixes
from sceneproof.scene.files.bundle import Bundle, read_bundle, read_stage
from sceneproof.scene.scene import Scene

_T = TypeVar("_T")


def find_file(path: Path, bundle_root: Path | None, what: str) -> Path:
    """The existing file. A relative path starts at the bundle root, if there is one."""
    _require_root(bundle_root)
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
    scene: Path | Usd.Stage,
    bundle_root: Path | None,
    what: str = "scene",
    convention: Convention | None = None,
    allow_roots: Sequence[Path] = (),
    reload: bool = True,
) -> Bundle:
    """Without `reload`, a layer that is open in this process is never read again from its file."""
    require_folders(allow_roots)
    if isinstance(scene, Usd.Stage):
        _require_root(bundle_root)
        file = scene.GetRootLayer().realPath
        folder = _root_for(Path(file), bundle_root, what) if file else bundle_root
        return _timed(f"reading the {what}", lambda: read_stage(scene, folder, allow_roots))
    path = find_file(scene, bundle_root, what)
    if not is_scene(path):
        kinds = wording.listing(scene_suffixes(), most=20, joiner="or")
        raise InputError(
            f"the {what} {path} is not a USD file, or one that is converted. Give a {kinds} file."
        )
    root = _root_for(path, bundle_root, what)
    return _timed(
        f"reading the {what}",
        lambda: read_bundle(path, root, convention, allow_roots, reload=reload),
    )


def _root_for(path: Path, bundle_root: Path | None, what: str) -> Path:
    folder = path.resolve().parent
    if bundle_root is not None and folder.is_relative_to(bundle_root.resolve()):
        return bundle_root
    if bundle_root is not None and what != "baseline":  # A baseline may lie anywhere.
        raise InputError(
            f"the {what} {path} is outside the bundle root {bundle_root}. "
            "Give a root that holds it."
        )
    return folder


def open_with_baseline(
    scene: Path | Usd.Stage,
    baseline: Path | Usd.Stage | None,
    bundle_root: Path | None,
    convention: Convention | None,
    allow_roots: Sequence[Path],
) -> tuple[Bundle, Bundle | None]:
    """Both are walked before either is composed, since walking reloads the layers they share."""
    _require_heeded(convention, [each for each in (scene, baseline) if isinstance(each, Path)])
    reload = not any(isinstance(each, Usd.Stage) for each in (scene, baseline))
    bundle = open_bundle(scene, bundle_root, "scene", convention, allow_roots, reload)
    if baseline is None:
        return bundle, None
    earlier = open_bundle(baseline, bundle_root, "baseline", convention, allow_roots, reload)
    if bundle.is_saved and earlier.is_saved and earlier.path.samefile(bundle.path):
        raise InputError(
            f"the baseline {baseline if reload else earlier.path} is the scene itself, so nothing "
            "could differ. Name the scene as it was before the edit."
        )
    # Stages share their layers, so an edit to one is in the other, where no check could see it.
    for layer in earlier.layers if not reload else ():
        if layer.dirty and layer in bundle.layers:
            raise InputError(
                f"the baseline and the scene share {earlier.name_of(layer)}, so its unsaved edits "
                "are in both. Give a copy that was made before the edits as the baseline."
            )
    return bundle, earlier


def _require_heeded(convention: Convention | None, files: list[Path]) -> None:
    if convention is None or not all(map(is_scene, files)):
        return
    converters = list(filter(None, map(converter_for, files)))
    if not converters:
        raise InputError(
            "the contract's `conversion` has no effect, since the scene is USD and is not "
            "converted. Remove it. To ask for units or an up axis, use the `stage` check."
        )
    heeded = list(dict.fromkeys(key for each in converters for key in each.keys))
    if idle := [key for key in convention.keys if key not in heeded]:
        takes = wording.listing([f"`{key}`" for key in heeded]) or "no key"
        raise InputError(
            f"`{idle[0]}` in the contract's `conversion` has no effect on {converters[0].format}, "
            f"which takes {takes}. Remove it."
        )


def _require_root(bundle_root: Path | None) -> None:
    if bundle_root is not None and not bundle_root.is_dir():
        raise InputError(f"the bundle root {bundle_root} is not a folder.")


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
        raise InputError(f"the {what} cannot be opened: {cause.rstrip('.')}.")
    return scene


def load_scene(scene: Path, bundle_root: Path | None, allow_roots: Sequence[Path] = ()) -> Scene:
    return compose(open_bundle(scene, bundle_root, allow_roots=allow_roots))


def conversion_of(bundle: Bundle) -> Conversion | None:
    account = bundle.conversion
    return None if account is None else Conversion.model_validate(account, from_attributes=True)
