"""What can be wrong with a delivery's files, and the tests that one file must pass."""

import os
import re
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from pxr import Sdf, Tf

from sceneproof.basics import limits
from sceneproof.scene.files import images
from sceneproof.scene.files.locations import USD_SUFFIXES, Location

LFS_POINTER = "it is a Git LFS pointer, not the file itself"
_LFS_HEAD = b"version https://git-lfs"
_NEVER_EMPTY = images.SUFFIXES | {*USD_SUFFIXES, ".mdl", ".vdb"}
_BRACKET_STEPS = bytes(1 if each in b"([{" else 255 for each in range(256))
_NO_BRACKETS = bytes(each for each in range(256) if each not in b"()[]{}")
_QUOTED = re.compile(
    rb'""".*?"""|\'\'\'.*?\'\'\'|@@@.*?@@@|"(?:[^"\\\n]|\\.)*+"|\'(?:[^\'\\\n]|\\.)*+\'|'
    rb"@[^@\n]*+@|#[^\n]*+",
    re.DOTALL,
)
_CHUNK = 2**22
_COARSEST_CLOCK = 2_000_000_000
"""Nanoseconds within which a file system may give two writes the same time."""


@dataclass(frozen=True, slots=True)
class Problem:
    subject: str
    """A file's path in the bundle, or an asset path as authored."""
    code: str
    fact: str
    """Reads on from the subject, and names the layer that asks for it. Whole sentences."""
    fix: str = ""
    """It may name options of `check`, so a caller that has none gives its own advice."""
    undecided: bool = False
    """The delivery may be sound, but part of it could not be read here."""
    wider_root: Path | None = None
    """For a file outside the bundle: the narrowest root that would hold it."""
    of_layer: bool = False
    """A layer or an arc was left out of the stage for it."""

    @property
    def loses_prims(self) -> bool:
        """Whether part of the stage may be absent. A faulty texture loses none."""
        return self.of_layer or self.undecided

    @property
    def message(self) -> str:
        return f"{self.fact} {self.fix}".rstrip()


@dataclass(frozen=True, slots=True)
class FileStamp:
    """Tells whether a file is still the one that was hashed."""

    signature: tuple[int, ...]
    is_recent: bool
    """Written so recently that another write might leave the status unchanged."""

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStamp":
        # The time of the last change also reveals an edit that was undone.
        signature = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return cls(signature, abs(time.time_ns() - status.st_ctime_ns) < _COARSEST_CLOCK)

    def matches(self, path: Path, sha256: str) -> bool:
        try:
            if FileStamp.of(path.stat()).signature != self.signature:
                return False
            return not self.is_recent or Location(path).sha256() == sha256
        except OSError:
            return False


def damage(location: Location, name: str) -> str | None:
    """Why a file is certainly unusable, or None. Raises what `UNREADABLE` lists."""
    with location.open() as stream:
        head = stream.read(len(_LFS_HEAD))
        if head == _LFS_HEAD:
            return LFS_POINTER
        if not head and location.suffix in _NEVER_EMPTY:
            return "it is empty"
        if location.suffix == ".usdz":
            return _package_damage(stream, name)
        if location.suffix in images.SUFFIXES:
            return images.damage(head + stream.read(), location.suffix, name)
    return None


def _package_damage(stream: IO[bytes], name: str) -> str | None:
    if not zipfile.is_zipfile(stream):
        return "it is not a whole zip archive"
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
    limits.require("unpacked", sum(each.file_size for each in members), name)
    if any(each.compress_type for each in members):
        return "it is compressed, which USD cannot read (pack it with usdzip)"
    return None


def require_shallow(location: Location, name: str) -> None:
    """USD's text parser recurses for each bracket, until it overflows its stack."""
    with location.open() as stream:
        if stream.read(5) != b"#usda":
            return
        depth = _deepest(iter(lambda: stream.read(_CHUNK), b""))
    if depth > limits.most("nesting"):  # Only now is it worth telling brackets from text.
        limits.require("nesting", _deepest(iter([_QUOTED.sub(b"", location.read())])), name)


def _deepest(chunks: Iterator[bytes]) -> int:
    depth = deepest = 0
    for chunk in chunks:
        if steps := chunk.translate(_BRACKET_STEPS, _NO_BRACKETS):
            depths = np.frombuffer(steps, np.int8).cumsum(dtype=np.int32)
            depth, deepest = depth + int(depths[-1]), max(deepest, depth + int(depths.max()))
    return deepest


def differs_from_its_file(layer: Sdf.Layer) -> bool:
    """The layer may have been edited, or the file written, since the layer was opened."""
    if layer.dirty:
        return True
    try:
        saved = Sdf.Layer.OpenAsAnonymous(layer.identifier)
    except Tf.ErrorException:
        return True
    return not saved or saved.ExportToString() != layer.ExportToString()
