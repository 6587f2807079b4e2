"""One writer at a time, among threads and processes. The system frees the lock of one that dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import writing


@contextmanager
def locked(path: Path, busy: str | None = None) -> Iterator[BinaryIO]:
    """Lock a file, and give it open to read and append. Closing it frees the lock.

    It waits for another holder, unless `busy` gives the message of an `InputError` to raise.
    """
    from filelock import lock_descriptor

    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if not lock_descriptor(file.fileno(), blocking=busy is None):
                raise InputError(busy)
            yield file
