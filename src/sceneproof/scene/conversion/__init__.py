"""Converts deliveries in other formats to USD layers, in memory.

The glTF, OBJ and STL readers are written here because general mesh loaders repair or skip what is
damaged, and a checker must not pass the part of a file that happened to load. For the same reason,
what the IFC and STEP libraries return is held against what the file lists.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Convention:
    """A contract's `conversion`. None means what is usual for the format."""

    meters_per_unit: float | None = None
    up: str | None = None
    tessellation: float | None = None
    """How far, in metres, facets may lie from a curved surface."""
    include: tuple[str, ...] | None = None
    """Of IFC's "spaces" and "openings"."""

    @property
    def keys(self) -> list[str]:
        """Those that the contract gave, as it spells them."""
        given = [name for name, value in vars(self).items() if value is not None]
        return ["unit" if name == "meters_per_unit" else name for name in given]


@dataclass
class ConversionNotes:
    """What a converter knows besides the layer. No USD file can author any of it."""

    format: str
    assumed: list[str] = field(default_factory=list)
    """What the file does not say and had to be assumed, in whole sentences."""
    lost: list[str] = field(default_factory=list)
    """What the file holds and the layer does not."""
    unplayed: str | None = None
    """Why the layer lacks some of the file's motion, and the fix."""
    faceted: dict[str, float] = field(default_factory=dict)
    """The meshes that stand for curved surfaces, by path, with their errors in metres."""
    classes: dict[str, str] = field(default_factory=dict)
    """Each element's class, by path."""
    joined: set[frozenset[str]] = field(default_factory=set)
    """Pairs of elements that the model says may overlap. One alone says so of its own parts."""

    def assume(self, sentence: str) -> None:
        if sentence not in self.assumed:
            self.assumed.append(sentence)

    def lose(self, sentence: str) -> None:
        if sentence not in self.lost:
            self.lost.append(sentence)
