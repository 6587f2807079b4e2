"""Where an asset path leads: to a file, or to a member of a usdz package."""

import hashlib
import io
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast
from weakref import WeakValueDictionary

from pxr import Ar, Sdf

USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")

UNREADABLE = (OSError, KeyError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
"""What opening or reading a `Location` may raise."""

_TILES = {"<UDIM>": r"1(?!000)\d{3}", "<UVTILE>": r"u\d+_v\d+"}


@dataclass(frozen=True, slots=True)
class Location:
    file: Path
    """Absolute, with symbolic links left in place, as USD leaves them."""
    members: tuple[str, ...] = ()
    """The path inside the package; one more for each nested package."""

    @classmethod
    def of(cls, identifier: str) -> "Location":
        """The location named by a layer's identifier or a resolved path."""
        outer, *members = _split(Sdf.Layer.SplitIdentifier(identifier)[0])
        return cls(Path(os.path.abspath(outer)), tuple(members))  # noqa: PTH100

    @classmethod
    def of_layer(cls, layer: Sdf.Layer) -> "Location":
        """USD starts the relative paths of an anonymous layer at the working directory."""
        return cls.of(layer.realPath or "anonymous")

    @property
    def identifier(self) -> str:
        return self._joined(str(self.file))

    @property
    def name(self) -> str:
        return posixpath.basename(self.members[-1]) if self.members else self.file.name

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    def relative_to(self, folder: Path) -> str:
        return self._joined(Path(os.path.relpath(self.file, folder)).as_posix())

    def beside(self, path: str) -> "Location":
        """Where `path` leads when it is written in this file."""
        outer, *inner = _split(path)
        if self.members and not Path(outer).is_absolute():
            member = posixpath.normpath(posixpath.join(posixpath.dirname(self.members[-1]), outer))
            return Location(self.file, (*self.members[:-1], member, *inner))
        return Location(Path(os.path.normpath(self.file.parent / outer)), tuple(inner))

    @property
    def package(self) -> "Location":
        """The package that it is a member of."""
        return Location(self.file, self.members[:-1])

    def inside(self, member: str) -> "Location":
        return Location(self.file, (*self.members, member))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if embedded := _EMBEDDED.get(self):
            yield io.BytesIO(embedded.data)
            return
        if not self.file.is_file():  # Opening a FIFO would wait for ever.
            raise FileNotFoundError("it is not a file")
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.file.open("rb"))
            for member in self.members:
                archive = stack.enter_context(zipfile.ZipFile(stream))
                if archive.getinfo(member).compress_type:  # It could inflate without end.
                    raise zipfile.BadZipFile("it is compressed, which USD cannot read")
                stream = io.BytesIO(archive.read(member))
            yield stream

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def sha256(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()

    def _joined(self, outer: str) -> str:
        return str(Ar.JoinPackageRelativePath([outer, *self.members])) if self.members else outer


@dataclass(frozen=True)
class Embedded:
    """An image inside a converted file. It is found as a package's member while it is held."""

    data: bytes

    @classmethod
    def at(cls, location: Location, data: bytes) -> "Embedded":
        """The location's name must depend on the data, since two revisions may be open at once."""
        return _EMBEDDED.setdefault(location, cls(data))


_EMBEDDED: WeakValueDictionary[Location, Embedded] = WeakValueDictionary()


class AssetResolver:
    """Resolves asset paths as USD would on any machine: never by the working directory."""

    def __init__(self, scene: Location) -> None:
        self._scene = scene
        self._folders: dict[Path, dict[str, list[str]]] = {}
        self._packages: dict[Location, list[str]] = {}

    def candidates(self, path: str, requester: Location) -> list[Location]:
        """The locations to try for `path` as written in `requester`, in order."""
        anchor = self.anchor(requester)
        locations = [anchor.beside(path)]
        if is_search_path(path):
            if anchor.members:
                locations.append(self.anchor(anchor.package).beside(path))
            locations.append(Location(self._scene.file).beside(path))
        return list(dict.fromkeys(locations))

    def find(self, path: str, requester: Location) -> list[Location]:
        """The file that `path` names, or the tiles of its set; empty when there is none."""
        for location in self.candidates(path, requester):
            if found := [actual for wanted, actual in self.matches(location) if wanted == actual]:
                return found
        return []

    def matches(self, location: Location) -> list[tuple[Location, Location]]:
        """What is at `location` in any letter case: each file as asked for, and as it is spelt."""
        pattern = re.escape(location.name)
        tile = next((token for token in _TILES if token in location.name), None)
        if tile is None:
            actual = self._spelling(location)
            return [(location, actual)] if actual else []
        tiles = re.compile(pattern.replace(re.escape(tile), f"({_TILES[tile]})"), re.IGNORECASE)
        numbers = {found[1] for name in self.siblings(location) if (found := tiles.fullmatch(name))}
        wanted = [location.beside(location.name.replace(tile, each)) for each in sorted(numbers)]
        return [(each, actual) for each in wanted if (actual := self._spelling(each))]

    def siblings(self, location: Location) -> list[str]:
        """The names in the folder that would hold `location`."""
        if location.members:
            folder = posixpath.dirname(location.members[-1]).lower()
            split = map(posixpath.split, self.members(location.package))
            return [name for parent, name in split if parent.lower() == folder]
        parent = self._spelling(Location(location.file.parent))
        listing = self._listing(parent.file) if parent else {}
        return [name for names in listing.values() for name in names]

    def members(self, package: Location) -> list[str]:
        """The files in a package, its root layer first; empty when it cannot be read."""
        if package not in self._packages:
            self._packages[package] = []
            with suppress(*UNREADABLE), package.open() as stream, zipfile.ZipFile(stream) as zipped:
                self._packages[package] = zipped.namelist()
        return self._packages[package]

    def anchor(self, layer: Location) -> Location:
        """The layer from which relative paths start: for a package, its first file."""
        while layer.suffix == ".usdz" and (members := self.members(layer)):
            layer = layer.inside(members[0])
        return layer

    def _spelling(self, location: Location) -> Location | None:
        # Listings, not exists(), so that a Mac or Windows machine gives the answer Linux gives.
        if location in _EMBEDDED:
            return location
        path = Path(location.file.anchor)
        for part in location.file.parts[1:]:
            names = self._listing(path).get(part.lower(), [])
            if not names and not os.path.lexists(path / part):
                return None
            path /= part if part in names or not names else names[0]
        actual = Location(path)
        for member in location.members:
            names = [name for name in self.members(actual) if name.lower() == member.lower()]
            if not names:
                return None
            actual = actual.inside(member if member in names else names[0])
        return actual

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._folders:
            listing = self._folders[folder] = {}
            with suppress(OSError, ValueError):
                for name in sorted(entry.name for entry in folder.iterdir()):
                    listing.setdefault(name.lower(), []).append(name)
        return self._folders[folder]


def lies_in(location: Location, roots: Iterable[Path]) -> bool:
    """Whether it is inside one of the roots, with every symbolic link followed."""
    real = Path(os.path.realpath(location.file))
    return any(real.is_relative_to(root) for root in roots)


def is_search_path(path: str) -> bool:
    """`wood.png` is also looked for beside the scene; `./wood.png` only beside its layer."""
    return not path.startswith(("./", "../", "/"))


def is_tile_set(path: str) -> bool:
    return any(token in path for token in _TILES)


def _split(path: str) -> list[str]:
    """`a.usdz[b.usdz[c.png]]` as its three names."""
    parts = []
    while Ar.IsPackageRelativePath(path):
        outer, path = Ar.SplitPackageRelativePathOuter(path)
        parts.append(outer)
    return [*parts, path]
