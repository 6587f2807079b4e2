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
from sceneproof.basics.files import PARTIAL, write_whole
from sceneproof.basics.locks import locked
from sceneproof.batch.tasks import Checked
from sceneproof.report.overview import SUMMARIES, Overview, SceneSummary, entry_of

_MARK, _ENTRY = ".sceneproof-batch", "entry.json"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.scenes = path, path / "scenes"

    def finished(self, name: str, stamp: str | None) -> SceneSummary | None:
        """The entry of an earlier run, if nothing that it depends on has changed."""
        place = self.path / _place(name)
        try:
            entry = SceneSummary.model_validate_json((place / _ENTRY).read_bytes())
        except (OSError, ValidationError):
            return None
        owed = ["result.json", *(["report.html"] if entry.report else [])]
        whole = all((place / file).is_file() and (place / file).stat().st_size for file in owed)
        return entry if stamp is not None and entry.stamp == stamp and whole else None

    def keep(self, name: str, checked: Checked, stamp: str | None) -> SceneSummary:
        """The entry is removed first and written last, so a kill leaves no half that counts."""
        place = self.path / _place(name)
        if place.exists():
            (place / _ENTRY).unlink(missing_ok=True)
            shutil.rmtree(place)
        if checked.folder:
            checked.folder.rename(place)
        result = f"{checked.result.model_dump_json(indent=2)}\n".encode()
        for file, data in {"result.json": result, **checked.files}.items():
            write_whole(place / file, data)
        entry = entry_of(checked.result, name, _place(name), checked.seconds)
        entry.stamp, entry.report = stamp, (place / "report.html").is_file()
        write_whole(place / _ENTRY, entry.model_dump_json().encode())
        return entry

    def summarise(self, overview: Overview) -> None:
        for name, render in SUMMARIES.items():
            write_whole(self.path / name, render(overview).encode(errors="backslashreplace"))


def _place(name: str) -> str:
    """Short and legal everywhere, and apart from names that differ only in letter case."""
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
def open_folder(path: Path) -> Iterator[Folder]:
    with locked(path / _MARK, busy=f"another batch is writing to {path}. Wait for it."):
        folder = Folder(path)
        folder.scenes.mkdir(exist_ok=True)
        # If this run dies, the last one's verdict must not be taken for its own.
        for name in SUMMARIES:
            (path / name).unlink(missing_ok=True)
        for partial in folder.scenes.glob(f"{PARTIAL}*"):
            shutil.rmtree(partial, ignore_errors=True)
        yield folder
