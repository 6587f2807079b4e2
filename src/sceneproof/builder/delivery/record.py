"""What a world keeps of the delivery that it was opened from. No step changes it."""

from pathlib import PureWindowsPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sceneproof.builder.observation import ActiveWarning
from sceneproof.builder.state import Item, Point, Record


def _inside(name: str) -> str:
    if (path := PureWindowsPath(name)).root or ".." in path.parts:
        raise ValueError("a file must lie within the delivery")
    return name


FileName = Annotated[str, AfterValidator(_inside)]


class Origin(Record):
    """One of its objects."""

    name: str
    item: Item
    """As delivered."""
    unpaintable: str = ""
    """Why no layer can give it another colour."""


class Look(Record):
    """A material's constants, by which the step's image shows it on another object."""

    color: Point = (0.45, 0.45, 0.45)
    metal: float = 0.0
    roughness: float = 0.5
    opacity: float = 1.0


class Delivery(Record):
    sceneproof: Literal[1] = 1
    scene: FileName
    """Among `files`."""
    files: list[FileName]
    """From the bundle's root."""
    source: str
    """Where that root lay."""
    parent: str
    """The prim under which new objects go."""
    has_components: bool
    origins: dict[str, Origin]
    """By path."""
    materials: dict[str, Look] = Field(default_factory=dict)
    taken: list[str]
    """The paths beside its objects and under `parent`, which nothing new may have."""
    touching: list[tuple[str, str]] = Field(default_factory=list)
    faults: list[ActiveWarning] = Field(default_factory=list)
    """The collisions and floating objects that it came with."""
