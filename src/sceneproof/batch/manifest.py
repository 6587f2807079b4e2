"""A list of scenes, each with a contract, a baseline and a bundle root if it has its own."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sceneproof.acceptance.documents import Document, require_format
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.basics.tables import TABLE_SUFFIXES, read_table

_KEYS = ("scene", "contract", "baseline", "bundle_root")
_DOCUMENTS = (".yaml", ".yml", ".json")
_LISTS = (".txt", ".lst", "")
Entry = dict[str, str]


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
