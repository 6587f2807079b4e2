"""What a world stores: its base once, and at each step its edit layer and a session record.

Places are in the agent's frame: metres and degrees, Z up, with heights counted from the floor.
"""

from __future__ import annotations

import json
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_record, write_whole
from sceneproof.builder.observe.inputs import AgentView, Cutaway, Point, RoomPlan

ORIGIN: Point = (0, 0, 0)
UNSCALED: Point = (1, 1, 1)
MOST_OBJECTS = 2000
WORLD_FORMAT = 2
"""Of the records in a world's folder. Observations and run files have formats of their own."""
RESTORE = "Restore it from a copy of the world"

_BASE_RECORD = "base.json"

Exemption = Literal["floating", "overlap", "sunk"]
WarningKind = Literal["collision", "floating", "lifted", "hidden", "malformed", "requirement"]
LibraryKey = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]


def _inside(name: str) -> str:
    if (path := PureWindowsPath(name)).root or ".." in path.parts:
        raise ValueError("a file must lie within the delivery")
    return name


_FileName = Annotated[str, AfterValidator(_inside)]


class WorldRecord(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    def but(self, **changes: object) -> Self:
        """A copy with those fields changed."""
        return self.model_copy(update=changes)


def write_record(path: Path, record: WorldRecord) -> None:
    data = record.model_dump(mode="json", exclude_defaults=True)
    write_whole(path, json.dumps({"sceneproof": WORLD_FORMAT} | data).encode())


class Notice(WorldRecord):
    kind: WarningKind
    objects: list[str]
    message: str


class Allowance(WorldRecord):
    """A choice of the agent's that the owner should know of."""

    what: Exemption
    name: str
    other: str | None = None
    """What it may overlap; anything if absent."""
    reason: str


class BasePrim(WorldRecord):
    """The prim of the base that an object is, or references.

    Such a prim may have any xformOps, so the angles and factors that Rotate and Scale set cannot
    be read from it, and are kept here.
    """

    path: str
    rotation: Point = ORIGIN
    scale: Point = UNSCALED
    is_copy: bool = False


class Mounting(WorldRecord):
    holder: str
    """The object, wall or ceiling that it is mounted on."""
    direction: Point
    """From the object to its holder."""


class ObjectEntry(WorldRecord):
    """What the session knows of a named prim. Its pose, shape and materials are in the stage."""

    path: str
    """A prim's, or `/Instancer[id]`."""
    kind: str
    """The name of the original that it is, or is a copy of."""
    description: str = ""
    placed: bool = True
    """An unplaced object stands at the centre, and is left out of the saved scene."""
    seen: bool = False
    """Whether an image has shown it since it last changed."""
    mount: Mounting | None = None
    source: BasePrim | None = None
    """None for an object that references an asset of the library."""
    untouched: bool = False
    """Whether it still stands as it was delivered."""
    backdrop: bool = False
    """Whether it is a delivery's floor or surroundings, which nothing carries or lifts."""

    @property
    def delivered(self) -> bool:
        return self.source is not None and not self.source.is_copy

    @property
    def holder(self) -> str | None:
        return self.mount.holder if self.mount else None


class Session(WorldRecord):
    objects: dict[str, ObjectEntry] = Field(default_factory=dict)
    """By name, in the order of their creation."""
    room: RoomPlan | None = None
    walls: dict[str, ObjectEntry] = Field(default_factory=dict)
    """The room's, and its ceiling."""
    floor_texture: LibraryKey | None = None
    allowed: tuple[Allowance, ...] = ()
    view: AgentView = AgentView()
    finished: bool = False

    @property
    def loose(self) -> list[str]:
        """The placed objects that only gravity holds."""
        excused = {each.name for each in self.allowed}
        return [
            name
            for name, entry in self.objects.items()
            if entry.placed and name not in excused
            if not (entry.mount or entry.untouched or entry.backdrop)
        ]

    def allows(self, what: Exemption, name: str, other: str | None = None) -> bool:
        entry = self.objects.get(name)
        if what == "sunk" and entry and (entry.untouched or entry.backdrop):
            return True
        return any(
            each.what == what and each.name == name and each.other in (None, other)
            for each in self.allowed
        )

    def allows_overlap(self, one: str, other: str) -> bool:
        return self.allows("overlap", one, other) or self.allows("overlap", other, one)


class WorldState(WorldRecord):
    """A world after one step."""

    layer: str
    """The edit layer as USD text. Its asset paths start from the library."""
    session: Session


class Delivery(WorldRecord):
    """What was found out about a delivered scene when it was opened."""

    root: str
    """Where its bundle lay."""
    level: float
    """The height of its floor in the scene."""
    floors: tuple[str, ...] = ()
    """The names of what makes up that floor. With none, `level` is its lowest point."""
    plan: tuple[Point, Point]
    """The corners of its floor, or of all of it."""
    middle: Point
    cutaways: tuple[Cutaway, ...] = ()
    faults: list[Notice] = Field(default_factory=list)
    """The collisions and floating objects that it came with."""


class BaseScene(WorldRecord):
    """The scene beneath a world's edit layer. No step changes it."""

    sceneproof: Literal[2] = 2
    folder: _FileName
    """Of the copies of its files, within the library."""
    files: list[_FileName]
    root_layer: _FileName
    """Among `files`."""
    parent: str
    """The path of the prim under which new objects go."""
    has_components: bool = True
    surroundings: dict[str, ObjectEntry] = Field(default_factory=dict)
    """What is solid and is no object."""
    delivery: Delivery | None = None
    """None for the empty base, whose floor grows with the scene."""

    @classmethod
    def read(cls, library: Path) -> BaseScene:
        return read_record(library / _BASE_RECORD, cls, RESTORE, WORLD_FORMAT)

    def write(self, library: Path) -> None:
        write_record(library / _BASE_RECORD, self)

    @property
    def level(self) -> float:
        return self.delivery.level if self.delivery else 0.0

    def copies(self, library: Path) -> dict[str, Path]:
        """The library's copy of each of its files."""
        copies = {name: library / self.folder / name for name in self.files}
        if missing := [path for path in copies.values() if not path.is_file()]:
            raise InputError(f"{missing[0]} is missing. Restore it from the delivery.")
        return copies
