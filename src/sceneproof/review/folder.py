"""The owner's record of one job, on disk.

Entries are only ever added, each under a name of its own, so two runs at once need no lock and
two copies of the folder merge.
"""

from __future__ import annotations

import os
import re
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest, write_whole
from sceneproof.basics.formats import read_record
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


class ReviewFolder:
    """Reads each kind of entry once, so make one for each run."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def receipts(self) -> list[Receipt]:
        """Oldest first."""
        return self._entries("receipts", Receipt)

    @cached_property
    def rulings(self) -> list[Ruling]:
        """Oldest first."""
        return self._entries("decisions", Ruling)

    @cached_property
    def approvals(self) -> list[Approval]:
        """Oldest first."""
        return self._entries("approvals", Approval)

    @cached_property
    def first_scenes(self) -> list[FirstScene]:
        return self._entries("approvals/first-scenes", FirstScene)

    @cached_property
    def declarations(self) -> list[Declaration]:
        """Oldest first."""
        return self._entries("declared", Declaration)

    @cached_property
    def advice(self) -> list[Advice]:
        """Oldest first."""
        return self._entries("opinions", Advice)

    @cached_property
    def imports(self) -> list[Import]:
        """Oldest first."""
        return self._entries("imports", Import)

    @property
    def calls(self) -> Path:
        """The recording of every call to a model."""
        return self.path / "calls.jsonl"

    @property
    def has_check(self) -> bool:
        return (self.path / _LAST_CHECK).exists()

    def contents(self, receipt: Receipt) -> bytes | None:
        """None unless the file is there, and as it was when the receipt was written."""
        path = self.path / receipt.file
        with suppress(OSError):
            if path.is_file() and digest(data := path.read_bytes()) == receipt.sha256:
                return data
        return None

    def add_receipt(self, data: bytes, suffix: str, **facts: Any) -> Receipt:
        time, name = _stamp(self.receipts)
        file = f"files/{name}{safe_suffix(suffix)}"
        receipt = Receipt(sceneproof=1, time=time, file=file, sha256=digest(data), **facts)
        # Git must not change the line endings of a file whose hash is on record.
        self._write_once("files/.gitattributes", b"* -text\n")
        self._write(file, data)  # First, so that no receipt is ever without its file.
        self._write(f"receipts/{name}.json", _encoded(receipt))
        self.receipts.append(receipt)
        return receipt

    def add_ruling(self, **facts: Any) -> Ruling:
        return self._add("decisions", self.rulings, Ruling, facts)

    def add_approval(self, **facts: Any) -> Approval:
        return self._add("approvals", self.approvals, Approval, facts)

    def add_first_scene(self, **facts: Any) -> FirstScene:
        return self._add("approvals/first-scenes", self.first_scenes, FirstScene, facts)

    def add_declaration(self, **facts: Any) -> Declaration:
        return self._add("declared", self.declarations, Declaration, facts)

    def add_advice(self, **facts: Any) -> Advice:
        return self._add("opinions", self.advice, Advice, facts)

    def add_import(self, **facts: Any) -> Import:
        return self._add("imports", self.imports, Import, facts)

    def last_check(self) -> LastCheck:
        if not self.has_check:
            raise InputError(
                f"no scene has been checked with the review folder {self.path}. "
                "Run `sceneproof check` with that --review first."
            )
        return read_record(
            self.path / _LAST_CHECK, LastCheck, "Delete it, and check the scene again"
        )

    def require_usable(self) -> None:
        """The one file that a check replaces must be our own."""
        existing = next(p for p in (self.path, *self.path.absolute().parents) if os.path.lexists(p))
        if not existing.is_dir():
            raise InputError(
                f"the review folder {self.path} cannot be made: {existing} is not a folder."
            )
        if self.has_check:
            self.last_check()

    def set_last_check(self, check: LastCheck) -> None:
        path, data = self.path / _LAST_CHECK, _encoded(check)
        if not (path.is_file() and path.read_bytes() == data):
            self._write(_LAST_CHECK, data)

    def sighting(self, key: str) -> Sighting | None:
        with suppress(InputError):
            return read_record(self.path / _cached(key), Sighting, "")
        return None

    def keep_sighting(self, key: str, sighting: Sighting) -> None:
        with suppress(InputError):  # It can be worked out again.
            self._write_once("cache/.gitignore", b"*\n")
            self._write(_cached(key), _encoded(sighting))

    def _add(
        self, folder: str, earlier: list[_Entry], model: type[_Entry], facts: dict[str, Any]
    ) -> _Entry:
        time, name = _stamp(earlier)
        entry = model(sceneproof=1, time=time, **facts)
        self._write(f"{folder}/{name}.json", _encoded(entry))
        earlier.append(entry)
        return entry

    def _entries(self, folder: str, model: type[_Entry]) -> list[_Entry]:
        """A damaged one is never passed over: it may be the one that overrules the rest."""
        try:
            paths = sorted((self.path / folder).iterdir())
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.path / folder} cannot be read: {error.strerror}.") from error
        entries = [
            read_record(path, model, "Restore it, or delete it to withdraw what it recorded")
            for path in paths
            if path.suffix == ".json" and not path.name.startswith(".")
        ]
        return sorted(entries, key=lambda entry: entry.time)

    def _write_once(self, name: str, data: bytes) -> None:
        if not (self.path / name).exists():
            self._write(name, data)

    def _write(self, name: str, data: bytes) -> None:
        write_whole(self.path / name, data)


def safe_suffix(suffix: str) -> str:
    """All that a stored file's name takes from the name that it was given."""
    return suffix.lower() if re.fullmatch(r"\.[A-Za-z0-9]{1,8}", suffix) else ".bin"


def _stamp(earlier: list[_Entry]) -> tuple[datetime, str]:
    """Later than every earlier entry, whatever this machine's clock says."""
    after = [entry.time.astimezone(UTC) + timedelta(microseconds=1) for entry in earlier[-1:]]
    time = max([datetime.now(UTC), *after])
    return time, f"{time:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


def _cached(key: str) -> str:
    return f"cache/{key.rpartition(':')[2][:32]}.json"


def _encoded(record: ReviewRecord) -> bytes:
    return f"{record.model_dump_json(indent=2)}\n".encode()
