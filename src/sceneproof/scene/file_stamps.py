"""Whether a file is still the one that was hashed."""

import hashlib
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_COARSEST_CLOCK = 2_000_000_000
"""Nanoseconds within which a file system may give two writes the same time."""


@dataclass(frozen=True, slots=True)
class FileStamp:
    marks: tuple[int, ...]
    is_fresh: bool
    """Written so lately that another write might leave the marks as they are."""

    @classmethod
    def of(cls, stream: IO[bytes]) -> "FileStamp":
        status = os.fstat(stream.fileno())
        # The time of the last change also tells of an edit that was undone.
        marks = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return cls(marks, abs(time.time_ns() - status.st_ctime_ns) < _COARSEST_CLOCK)

    def holds(self, path: Path, sha256: str) -> bool:
        try:
            if not path.is_file():
                return False
            with path.open("rb") as file:
                if FileStamp.of(file).marks != self.marks:
                    return False
                return (
                    not self.is_fresh or hashlib.file_digest(file, "sha256").hexdigest() == sha256
                )
        except OSError:
            return False
