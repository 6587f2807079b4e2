"""What a converter is given, and what it has to say about its work."""

from dataclasses import dataclass, field
from typing import Protocol

from sceneproof.scene.conversion import Convention
from sceneproof.scene.locations import Location


@dataclass
class ConversionNotes:
    format: str
    assumed: list[str] = field(default_factory=list)
    """What the file does not say, in whole sentences."""
    lost: list[str] = field(default_factory=list)
    """What it says and the layer does not."""
    unplayed: str | None = None
    """Why the layer lacks some of the file's motion, and the fix."""

    def assume(self, sentence: str) -> None:
        if sentence not in self.assumed:
            self.assumed.append(sentence)

    def lose(self, sentence: str) -> None:
        if sentence not in self.lost:
            self.lost.append(sentence)


class Damaged(Exception):
    """The text says how, reading on from "cannot be parsed:"."""


class Unsupported(Exception):
    """The file may be sound. The text reads on from its name, and ends with the fix."""


class Incomplete(Exception):
    """A file that holds the geometry is not to be had, and that has been reported."""


class SourceFiles(Protocol):
    """A converter reads through this alone, so each file is in the bundle and in the revision."""

    scene: Location
    account: ConversionNotes
    convention: Convention

    def fetch(self, path: str, asker: Location, site: str) -> Location | None:
        """The side file, or None once its fault has been reported."""

    def embed(self, data: bytes, suffix: str, site: str) -> str:
        """The asset path for an image that the scene file holds within it."""

    def doubt(self, message: str) -> None:
        """Keep the delivery from being accepted, since part of it was not read."""
