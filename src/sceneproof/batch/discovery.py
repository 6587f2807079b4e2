"""Finds a batch's scenes in the folders, manifests and files that it is given."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance.opening import SCENE_SUFFIXES, find_file
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.batch.manifest import SceneJob, read_manifest

_UNSUPPORTED_SUFFIXES = {
    ".3ds", ".3mf", ".abc", ".blend", ".dae", ".fbx", ".ifc", ".iges", ".igs", ".jt", ".ma", ".max",
    ".mb", ".ply", ".step", ".stp",
}  # fmt: skip
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


class Discovery:
    """`defaults` has the contract and bundle root of a scene for which no manifest gives any."""

    def __init__(self, sources: Sequence[Path], defaults: SceneJob, out: Path) -> None:
        self.passed_over: dict[Path, str] = {}
        """What might have been taken for a delivery, and why it was not."""
        self.unreadable: dict[Path, str] = {}
        named, found, folders = list[SceneJob](), list[Path](), list[Path]()
        for source in sources:
            before = len(named) + len(found) + len(self.unreadable)
            if source.is_dir():
                folders.append(source.resolve())
                found += self._search(folders[-1], out.resolve())
            else:
                folders.append(find_file(source, None, "folder or manifest").parent.resolve())
                path = folders[-1] / source.name
                if path.suffix.lower() in SCENE_SUFFIXES:
                    named.append(replace(defaults, scene=path))
                else:
                    named += read_manifest(path, defaults)
            if before == len(named) + len(found) + len(self.unreadable):
                kinds = wording.listing(SCENE_SUFFIXES, 8, "or")
                raise InputError(f"there are no scenes in {source}. Their names end in {kinds}.")
        self._base = os.path.commonpath(folders)
        self.named = {job.scene for job in named}
        """Scenes that were asked for by name. They are checked even as parts of another."""
        unnamed = (replace(defaults, scene=path) for path in found if path not in self.named)
        self.jobs: dict[SceneJob, str] = {}
        """Each with the name that the overview gives it."""
        seen = Counter[Path]()
        for job in dict.fromkeys([*named, *unnamed]):
            seen[job.scene] += 1
            again = f" ({seen[job.scene]})" if seen[job.scene] > 1 else ""
            self.jobs[job] = self.name(job.scene) + again

    def name(self, path: Path) -> str:
        relative = Path(os.path.relpath(path, self._base)).as_posix()
        return os.fsencode(relative).decode(errors="backslashreplace")

    def _search(self, top: Path, out: Path) -> Iterator[Path]:
        def note(error: OSError) -> None:
            self.unreadable[Path(error.filename)] = f"the folder cannot be read: {error.strerror}."

        for parent, folders, names in os.walk(top, onerror=note):
            folders[:] = [name for name in sorted(folders) if Path(parent, name) != out]
            for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
                self.passed_over[link] = "a link to a folder; name it to have it searched"
            for path in (Path(parent, name) for name in sorted(names)):
                if path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
                    self.passed_over[path] = "a format that is not read; deliver it as USD or glTF"
                elif path.suffix.lower() not in SCENE_SUFFIXES:
                    continue
                elif _is_apple_double(path):
                    self.passed_over[path] = "a record of macOS about the file beside it"
                else:
                    yield path


def _is_apple_double(path: Path) -> bool:
    if not (path.name.startswith("._") and path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == _APPLE_DOUBLE


def find_parts(needs: Mapping[str, tuple[str, ...]]) -> Iterator[tuple[str, str]]:
    """Each file that is only a part of another scene, with a scene whose check covers it.

    Files that need each other all stay scenes, unless a third needs them.
    """
    needed = {scene: set(files) for scene, files in needs.items()}
    users: dict[str, list[str]] = {}
    for scene, files in sorted(needed.items()):
        for file in files:
            if scene not in needed.get(file, ()):
                users.setdefault(file, []).append(scene)
    for file, scenes in users.items():
        # A file that only other parts use stays a scene, since the whole may not load it.
        if whole := next((scene for scene in scenes if scene not in users), None):
            yield file, whole
