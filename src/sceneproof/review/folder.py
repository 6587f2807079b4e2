"""The review folder: the owner's records of one job.

Entries are only ever added, each under a name of its own, so two runs at once need no lock and
two copies of the folder can be merged.
"""

from __future__ import annotations

import hashlib
import os
import re
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sceneproof.acceptance.opening import goes_through
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest, read_record, write_whole
from sceneproof.review.records import (
    Advice,
    Approval,
    Declaration,
    Entry,
    FirstScene,
    Import,
    LastCheck,
    Receipt,
    ReviewRecord,
    Ruling,
    Sighting,
)

_Entry = TypeVar("_Entry", bound=Entry)
_LAST_CHECK = "last-check.json"


class EntryLog(list[_Entry]):
    """The entries of one kind, oldest first."""

    def __init__(self, folder: ReviewFolder, name: str, model: type[_Entry]) -> None:
        super().__init__(folder.read_entries(name, model))
        self._folder, self._name, self._model = folder, name, model

    def add(self, **fields: Any) -> _Entry:
        return self.add_as(*self.stamp(), **fields)

    def add_as(self, time: datetime, stem: str, /, **fields: Any) -> _Entry:
        entry = self._model(sceneproof=1, time=time, **fields)
        self._folder.write(f"{self._name}/{stem}.json", _encoded(entry))
        self.append(entry)
        return entry

    def stamp(self) -> tuple[datetime, str]:
        """A time after every entry's, whatever this machine's clock says, and a new file stem."""
        after = [entry.time.astimezone(UTC) + timedelta(microseconds=1) for entry in self[-1:]]
        time = max([datetime.now(UTC), *after])
        return time, f"{time:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


def _log(name: str, model: type[_Entry]) -> cached_property[EntryLog[_Entry]]:
    return cached_property(lambda folder: EntryLog(folder, name, model))


class ReviewFolder:
    """Reads each kind of entry once, when first asked. Make a new one to see later entries."""

    exists = True
    approvals = _log("approvals", Approval)
    first_scenes = _log("approvals/first-scenes", FirstScene)
    receipts = _log("receipts", Receipt)
    rulings = _log("decisions", Ruling)
    imports = _log("imports", Import)
    declarations = _log("declared", Declaration)
    advice = _log("opinions", Advice)

    def __init__(self, path: Path) -> None:
        self.path = path
        self.calls = path / "calls.jsonl"
        """The recording of every call to a model."""

    @property
    def has_check(self) -> bool:
        return (self.path / _LAST_CHECK).exists()

    def contents(self, receipt: Receipt) -> bytes | None:
        """The receipt's file, or None if it is gone or has been altered."""
        path = self.path / receipt.file
        with suppress(OSError):
            if path.is_file() and digest(data := path.read_bytes()) == receipt.sha256:
                return data
        return None

    def add_file(self, data: bytes, suffix: str, **fields: Any) -> Receipt:
        """Keeps a picture or a file of evidence. Only a plain suffix is taken from its name."""
        time, stem = self.receipts.stamp()
        suffix = suffix.lower() if re.fullmatch(r"\.[A-Za-z0-9]{1,8}", suffix) else ".bin"
        file = f"files/{stem}{suffix}"
        # Git must not change the line endings of a file whose hash is on record.
        self._write_once("files/.gitattributes", b"* -text\n")
        self.write(file, data)  # First, so that no receipt is ever without its file.
        return self.receipts.add_as(time, stem, file=file, sha256=digest(data), **fields)

    def last_check(self) -> LastCheck:
        if not self.has_check:
            raise InputError(
                f"no scene has been checked with the review folder {self.path}. "
                "Run `sceneproof check` with that --review first."
            )
        fix = "Delete it, and check the scene again"
        return read_record(self.path / _LAST_CHECK, LastCheck, fix)

    def require_usable(self) -> None:
        """Refuses a path that is no folder, or whose last-check.json is not ours to replace."""
        existing = next(p for p in (self.path, *self.path.absolute().parents) if os.path.lexists(p))
        if not existing.is_dir():
            cause = f"{existing} is not a folder"
            raise InputError(f"the review folder {self.path} cannot be made: {cause}.")
        if self.has_check:
            self.last_check()

    def set_last_check(self, check: LastCheck) -> None:
        path, data = self.path / _LAST_CHECK, _encoded(check)
        if not (path.is_file() and path.read_bytes() == data):
            self.write(_LAST_CHECK, data)

    def scene_files(self, last: LastCheck) -> dict[str, Path]:
        """Those of the checked scene's files that can be reached from here, by name."""
        paths = {name: self.path.resolve() / last.bundle / name for name in last.files}
        # `Path.is_file` would raise for a folder that may not be read.
        return {name: path for name, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113

    def changed_file(self, last: LastCheck) -> str | None:
        """The name of a scene file that has changed since that check, if one can be seen."""
        for name, path in self.scene_files(last).items():
            with suppress(OSError), path.open("rb") as file:
                if not last.files[name].endswith(hashlib.file_digest(file, "sha256").hexdigest()):
                    return name
        return None

    def sighting(self, key: str) -> Sighting | None:
        with suppress(InputError):
            return read_record(self.path / _cached(key), Sighting, "")
        return None

    def keep_sighting(self, key: str, sighting: Sighting) -> None:
        with suppress(InputError):  # It can be worked out again.
            self._write_once("cache/.gitignore", b"*\n")
            self.write(_cached(key), _encoded(sighting))

    def read_entries(self, folder: str, model: type[_Entry]) -> list[_Entry]:
        """Raises InputError for a damaged entry, since it may overrule all the others."""
        try:
            paths = sorted((self.path / folder).iterdir())
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.path / folder} cannot be read: {error.strerror}.") from error
        fix = "Restore it, or delete it to withdraw what it recorded"
        kept = (path for path in paths if path.suffix == ".json" and not path.name.startswith("."))
        entries = [read_record(path, model, fix) for path in kept]
        return sorted(entries, key=lambda entry: entry.time)

    def write(self, name: str, data: bytes) -> None:
        write_whole(self.path / name, data)

    def _write_once(self, name: str, data: bytes) -> None:
        if not (self.path / name).exists():
            self.write(name, data)


class NoFolder(ReviewFolder):
    """Stands in when a check is given no review folder. It is empty, and writes nothing."""

    exists = False

    def read_entries(self, folder: str, model: type[_Entry]) -> list[_Entry]:
        return []

    def write(self, name: str, data: bytes) -> None:
        pass


def open_folder(path: Path | None, bundle_root: Path) -> ReviewFolder:
    """The review folder for a delivery. Raises InputError if its records cannot be trusted."""
    if path is None:
        return NoFolder(Path(os.devnull))
    if goes_through(path, bundle_root):
        beside = os.path.relpath(bundle_root.parent / (path.resolve().name or "review"))
        raise InputError(
            f"the review folder {path} is inside the delivery's folder, where the producer could "
            f"write its decisions. Name one outside it, such as {beside}."
        )
    folder = ReviewFolder(path)
    folder.require_usable()
    return folder


def _cached(key: str) -> str:
    return f"cache/{key.rpartition(':')[2][:32]}.json"


def _encoded(record: ReviewRecord) -> bytes:
    return f"{record.model_dump_json(indent=2)}\n".encode()
