"""Finds a batch's scenes in the folders, manifests and files that it is given."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sceneproof.acceptance.documents import Document, require_format
from sceneproof.acceptance.opening import find_file
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.basics.tables import TABLE_SUFFIXES, read_table
from sceneproof.scene.conversion.registry import is_scene, scene_suffixes

_KEYS = ("scene", "contract", "baseline", "bundle_root")
_DOCUMENTS = (".yaml", ".yml", ".json")
_LISTS = (".txt", ".lst", "")
Entry = dict[str, str]
_UNSUPPORTED_SUFFIXES = {
    ".3ds", ".3mf", ".abc", ".blend", ".dae", ".fbx", ".ifcxml", ".iges", ".igs", ".jt", ".ma",
    ".max", ".mb", ".ply",
}  # fmt: skip
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


@dataclass(frozen=True, slots=True)
class SceneJob:
    """One scene of a batch. Its paths are absolute."""

    scene: Path
    contract: Path | None = None
    baseline: Path | None = None
    bundle_root: Path | None = None


def read_manifest(path: Path, defaults: SceneJob) -> list[SceneJob]:
    """Relative paths start at the manifest's folder."""
    suffix = path.suffix.lower()
    if suffix not in (*TABLE_SUFFIXES, *_DOCUMENTS, *_LISTS):
        raise InputError(
            f"{path} is not a folder, a scene or a manifest (.csv, .xlsx, .yaml, .json or .txt)."
        )
    read = _table if suffix in TABLE_SUFFIXES else _document if suffix in _DOCUMENTS else _lines
    return [
        replace(defaults, **{key: _resolve(path, value) for key, value in row.items() if value})
        for row in read(path)
    ]


def _resolve(manifest: Path, written: str) -> Path:
    if sys.getfilesystemencoding() == "ascii":  # Such a locale can still open UTF-8 names.
        written = os.fsdecode(written.encode())
    path = manifest.parent / written
    if not os.path.lexists(path):
        path = manifest.parent / written.replace("\\", "/").replace("\0", " ")
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)


def _lines(path: Path) -> Iterator[Entry]:
    for line in map(str.strip, read_text(path).splitlines()):
        if line and not line.startswith(("#", "```")):
            yield {"scene": line.strip('"')}


def _table(path: Path) -> Iterator[Entry]:
    for row in read_table(path, _KEYS[:1], optional=_KEYS[1:]).rows:
        if row.cells["scene"] == "```":
            continue
        if row.cells["scene"]:
            yield row.cells
        elif any(row.cells.values()):
            raise InputError(f"{path.name}:{row.number}: the scene is empty. Fill it in.")


def _document(path: Path) -> Iterator[Entry]:
    document = Document(path)
    entries, at = document.data, tuple[str, ...]()
    if isinstance(entries, dict) and "scenes" in entries:
        for key in entries.keys() - {"sceneproof", "scenes"}:
            raise document.error((key,), f'no key named "{key}". Give it to each scene')
        require_format(document, "manifests")
        entries, at = entries["scenes"], ("scenes",)
    if not isinstance(entries, list):
        message = "a manifest is a list under `scenes`. A contract goes after --contract"
        raise document.error(at, message)
    for index, entry in enumerate(entries):
        row = entry if isinstance(entry, dict) else {"scene": entry}
        for key, value in row.items():
            if key not in _KEYS:
                hint = wording.suggestion(str(key), _KEYS)
                raise document.error((*at, index, key), f'no key named "{key}". {hint}')
            if not isinstance(value, str | None):
                raise document.error((*at, index, key), f"{key} must be a path, in quotes")
        if not row.get("scene"):
            raise document.error((*at, index), "this entry names no scene")
        yield row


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
                if is_scene(path):
                    named.append(replace(defaults, scene=path))
                else:
                    named += read_manifest(path, defaults)
            if before == len(named) + len(found) + len(self.unreadable):
                kinds = wording.listing(scene_suffixes(), 20, "or")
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
                if path.suffix.lower() in _UNSUPPORTED_SUFFIXES and not is_scene(path):
                    self.passed_over[path] = "a format that is not read; deliver it as USD or glTF"
                elif not is_scene(path):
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
