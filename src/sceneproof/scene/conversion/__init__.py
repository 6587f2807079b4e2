"""Converts glTF, OBJ and STL deliveries to USD layers, in memory.

The readers are written here because general mesh loaders repair or skip what is damaged, and a
checker must not pass the part of a file that happened to load.
"""

from dataclasses import dataclass, field

SUFFIXES = (".gltf", ".glb", ".obj", ".stl")


@dataclass(frozen=True)
class Convention:
    """The unit and up axis of a glTF, OBJ or STL file. None means the format's usual one."""

    meters_per_unit: float | None = None
    up: str | None = None


@dataclass
class ConversionNotes:
    format: str
    assumed: list[str] = field(default_factory=list)
    """What the file does not say and had to be assumed, in whole sentences."""
    lost: list[str] = field(default_factory=list)
    """What the file holds and the layer does not."""
    unplayed: str | None = None
    """Why the layer lacks some of the file's motion, and the fix."""

    def assume(self, sentence: str) -> None:
        if sentence not in self.assumed:
            self.assumed.append(sentence)

    def lose(self, sentence: str) -> None:
        if sentence not in self.lost:
            self.lost.append(sentence)
