"""How a converter reads its files, and the ways in which it can give up."""

from typing import Protocol

from sceneproof.scene.conversion import Convention, ConversionNotes
from sceneproof.scene.files.locations import Location


class MalformedFileError(Exception):
    """The message says what is wrong, and follows "cannot be parsed:"."""


class UnsupportedFileError(Exception):
    """The file may be valid. The message follows its name, and ends with the fix."""


class MissingBufferError(Exception):
    """A side file that holds geometry cannot be read. That has been reported already."""


class SourceFiles(Protocol):
    """A converter reads through this alone, so each file is in the bundle and in the revision."""

    scene: Location
    notes: ConversionNotes
    convention: Convention

    def fetch(self, path: str, asker: Location, site: str) -> Location | None:
        """Find a side file. If it is missing or unusable, report that and return None."""

    def embed(self, data: bytes, suffix: str, site: str) -> str:
        """Register an image that is stored inside the scene file, and return its asset path."""

    def report_unread(self, message: str) -> None:
        """Keep the delivery from being accepted, since part of it was not read."""
