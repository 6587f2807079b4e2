"""Reading what users wrote, and writing without loss."""

import hashlib
from contextlib import suppress
from pathlib import Path

from sceneproof.basics.errors import InputError


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    return decoded(data, str(path))


def decoded(data: bytes, name: str) -> str:
    if b"\0" not in data:  # A guess may prefer another reading even of sound UTF-8.
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    import charset_normalizer

    encodings = ["utf_8", "utf_16", "cp1252"]
    best = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=1).best()
    if best is None:
        raise InputError(f"{name} is not text. Save it as UTF-8.")
    return str(best)


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def write_new(path: Path, text: str) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("x", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
    partial.rename(path)


def write_whole(path: Path, data: bytes) -> None:
    """The file is the old one or the new one, whenever the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)
