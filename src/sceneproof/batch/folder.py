"""A batch's output folder, which a later run resumes from."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL, locked, utf8, write_whole
from sceneproof.batch.overview import SUMMARIES, Overview, SceneSummary, summarise
from sceneproof.batch.tasks import CheckedScene

_MARK, _ENTRY = ".sceneproof-batch", "entry.json"


class BatchFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.scenes = path, path / "scenes"

    def current_entry(self, name: str, stamp: str | None) -> SceneSummary | None:
        """The entry of an earlier run, if nothing that it depends on has changed."""
        folder = self.path / _subfolder(name)
        try:
            entry = SceneSummary.model_validate_json((folder / _ENTRY).read_bytes())
        except (OSError, ValidationError):
            return None
        expected = ["result.json", *(["report.html"] if entry.report else [])]
        is_whole = all(
            (folder / file).is_file() and (folder / file).stat().st_size for file in expected
        )
        return entry if stamp is not None and entry.stamp == stamp and is_whole else None

    def save(self, name: str, checked: CheckedScene, stamp: str | None) -> SceneSummary:
        """The entry is removed first and written last, so that a half-saved scene is redone."""
        folder = self.path / _subfolder(name)
        if folder.exists():
            (folder / _ENTRY).unlink(missing_ok=True)
            shutil.rmtree(folder)
        if checked.folder:
            checked.folder.rename(folder)
        result = f"{checked.result.model_dump_json(indent=2)}\n".encode()
        for file, data in {"result.json": result, **checked.files}.items():
            write_whole(folder / file, data)
        entry = summarise(checked.result, name, _subfolder(name), checked.seconds)
        entry.stamp, entry.report = stamp, (folder / "report.html").is_file()
        write_whole(folder / _ENTRY, entry.model_dump_json().encode())
        return entry

    def write_summaries(self, overview: Overview) -> None:
        for name, render in SUMMARIES.items():
            write_whole(self.path / name, utf8(render(overview)))


def _subfolder(name: str) -> str:
    """Short, legal on every system, and distinct for names that differ only in letter case."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[-60:].strip("-")
    return f"scenes/{readable}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def require_ours(path: Path) -> None:
    if os.path.lexists(path) and not path.is_dir():
        raise InputError(f"the output folder {path} is a file. Name a folder.")
    if path.is_dir() and any(path.iterdir()) and not (path / _MARK).is_file():
        raise InputError(
            f"the output folder {path} holds files that are not a batch's. Name a new or empty "
            "one, or that of the batch to resume."
        )


@contextmanager
def open_folder(path: Path) -> Iterator[BatchFolder]:
    with locked(path / _MARK, busy=f"another batch is writing to {path}. Wait for it."):
        folder = BatchFolder(path)
        folder.scenes.mkdir(exist_ok=True)
        # If this run dies, the last one's verdict must not be taken for its own.
        for name in SUMMARIES:
            (path / name).unlink(missing_ok=True)
        for partial in folder.scenes.glob(f"{PARTIAL}*"):
            shutil.rmtree(partial, ignore_errors=True)
        yield folder
