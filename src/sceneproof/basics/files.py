"""Reading text files and versioned records, and writing files atomically."""

import errno
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from sceneproof.basics.errors import InputError, WriteError

PARTIAL = ".partial-"
"""The prefix of a file's name while it is being written. Only a kill leaves one behind."""
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
FORMAT = 1


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    return decoded(data, str(path))


def decoded(data: bytes, name: str) -> str:
    """Text saved as UTF-8 or UTF-16, or in the Windows code page of a spreadsheet's CSV."""
    if data.isascii() and b"\0" not in data:  # The detector is slow to load.
        return data.decode()
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not text. Save it as UTF-8.") from None


def utf8(text: str) -> bytes:
    """A lone surrogate, as from a file name that is not UTF-8, is written as an escape."""
    return text.encode(errors="backslashreplace")


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def write_new(path: Path, text: str) -> None:
    """Write a file atomically, but never over another."""
    with replacing(path, overwrite=False) as partial:
        partial.write_bytes(utf8(text))


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically: after a kill or a power cut it is the old one or the new one."""
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def replacing(path: Path, suffix: str = "", overwrite: bool = True) -> Iterator[Path]:
    """Give a temporary file to write, then rename it to `path`. Raises `WriteError`."""
    partial = path.parent / f"{PARTIAL}{os.urandom(8).hex()}{suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        _sync(partial)
        if not overwrite:
            _claim(path, partial)
        partial.replace(path)
    except OSError as error:
        raise write_error(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()
    with suppress(OSError):  # Windows opens no folder, and some file systems sync none.
        _sync(path.parent)


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turn an `OSError` within the block into a `WriteError` that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(error.filename2 or error.filename or place, error) from error


def write_error(place: object, error: OSError) -> WriteError:
    if error.args and isinstance(error.args[0], list):  # As `shutil.copytree` raises it.
        _, place, cause = error.args[0][0]
        return WriteError(f"{place} cannot be written: {cause}.")
    fix = " Make room, and run it again." if error.errno in _NO_ROOM else ""
    return WriteError(f"{place} cannot be written: {error.strerror or error}.{fix}")


def sweep(folder: Path) -> None:
    """Remove the partial files that a kill left. Nobody else may be writing there."""
    for partial in folder.rglob(f"{PARTIAL}*"):
        with suppress(OSError):
            partial.unlink()


def _claim(path: Path, partial: Path) -> None:
    try:
        os.link(partial, path)
    except OSError:  # The name is taken, or the file system has no links.
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "it exists, and is never overwritten") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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


_Record = TypeVar("_Record", bound=BaseModel)


def refuse_newer(data: object, name: object, newest: int = FORMAT) -> None:
    """Call it before validating a record, so that a later format is not called damaged."""
    version = data.get("sceneproof") if isinstance(data, dict) else None
    if isinstance(version, int) and version > newest:
        raise InputError(f"{name} is of format {version}. Upgrade Sceneproof.")


def read_record(path: Path, model: type[_Record], fix: str, newest: int = FORMAT) -> _Record:
    """Read a JSON record. `fix` tells the user what to do if it is missing or damaged."""
    try:
        data = json.loads(path.read_bytes())  # JSON is Unicode, so its encoding is never guessed.
        refuse_newer(data, path, newest)
        return model.model_validate(data)
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. {fix}.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        place = "/".join(map(str, error.errors()[0]["loc"])) or "its top"
        raise InputError(f"{path} is damaged at {place}. {fix}.") from error
    except (ValueError, RecursionError) as error:
        line = f" on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{path} is damaged{line}. {fix}.") from error
