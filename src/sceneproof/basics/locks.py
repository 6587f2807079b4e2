"""One writer at a time, among threads and processes. The system frees the lock of one that dies."""

import errno
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import writing


@contextmanager
def locked(path: Path, busy: str | None = None) -> Iterator[BinaryIO]:
    """The file, open to read and append. With `busy`, that is said instead of waiting."""
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if not _take(file, wait=busy is None):
                raise InputError(busy)
            yield file


def _take(file: BinaryIO, wait: bool) -> bool:
    while True:
        try:
            if sys.platform == "win32":
                import msvcrt

                file.seek(0)
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            return True
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.EACCES):
                raise
        if not wait:
            return False
        time.sleep(0.05)  # Windows has no call that waits for as long as it takes.
