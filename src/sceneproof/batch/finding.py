"""Which files beneath the folders are deliveries."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sceneproof.acceptance.opening import SCENE_SUFFIXES

_UNREAD = {
    ".3ds", ".3mf", ".abc", ".blend", ".dae", ".fbx", ".ifc", ".iges", ".igs", ".jt", ".ma", ".max",
    ".mb", ".ply", ".step", ".stp",
}  # fmt: skip
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


@dataclass
class Found:
    scenes: list[Path] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)
    """What might have been taken for a delivery, and why it was not."""
    unreadable: dict[Path, str] = field(default_factory=dict)

    def search(self, top: Path, out: Path) -> None:
        def fault(error: OSError) -> None:
            self.unreadable[Path(error.filename)] = f"the folder cannot be read: {error.strerror}."

        for parent, folders, names in os.walk(top, onerror=fault):
            folders[:] = [name for name in sorted(folders) if Path(parent, name) != out]
            for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
                self.passed_over[link] = "a link to a folder; name it to have it searched"
            for name in sorted(names):
                self._sort(Path(parent, name))

    def _sort(self, path: Path) -> None:
        if path.suffix.lower() in _UNREAD:
            self.passed_over[path] = "a format that is not read; deliver it as USD or glTF"
        elif path.suffix.lower() not in SCENE_SUFFIXES:
            return
        elif _is_apple_double(path):
            self.passed_over[path] = "a record of macOS about the file beside it"
        else:
            self.scenes.append(path)


def _is_apple_double(path: Path) -> bool:
    if not (path.name.startswith("._") and path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == _APPLE_DOUBLE


def parts(needs: Mapping[str, tuple[str, ...]]) -> Iterator[tuple[str, str]]:
    """Each file that is only a part, with a scene that is checked with it.

    Files that need each other all stay scenes, unless a third needs them.
    """
    needed = {scene: set(files) for scene, files in needs.items()}
    users: dict[str, list[str]] = {}
    for scene, files in sorted(needed.items()):
        for file in files:
            if scene not in needed.get(file, ()):
                users.setdefault(file, []).append(scene)
    for file, scenes in users.items():
        # If only parts reach it, then no check would: a scene may use less than its parts name.
        if whole := next((scene for scene in scenes if scene not in users), None):
            yield file, whole
