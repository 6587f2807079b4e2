"""What a world is at one step. Z is up, lengths are metres and angles degrees."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Point = tuple[float, float, float]
Switch = Literal[
    "look", "mixing", "kinds", "sight", "finish",
    "computed", "overlays", "plan", "staging", "reminders",
]  # fmt: skip
SWITCHES: tuple[Switch, ...] = get_args(Switch)
"""The gates and aids that the owner may switch off."""
Licence = Literal["floating", "overlap", "sunk"]

FLOOR, ROOM, CEILING = "floor", "Room", "ceiling"
INWARDS: dict[str, Point] = {
    "wall_north": (0, -1, 0),
    "wall_south": (0, 1, 0),
    "wall_east": (-1, 0, 0),
    "wall_west": (1, 0, 0),
}
"""Each wall, with the direction from it into the room."""
UNTURNED: Point = (0, 0, 0)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Settings(Record):
    """What the owner chose. No batch can change it."""

    prompt: str
    steps: int = 20
    without: tuple[Switch, ...] = ()
    contract: str | None = None
    """The world's own copy, relative to its folder."""
    stable: bool = False
    """Whether loose objects must stay put under gravity."""


class Item(Record):
    """One object. It is scaled, then turned about X, Y and Z, then moved."""

    kind: str
    """The name of the original that it is, or is a copy of."""
    asset: str = Field(pattern=r"^[0-9a-f]+$")
    description: str = ""
    center: Point = (0, 0, 0)
    """Of the box around it as posed."""
    rotation: Point = UNTURNED
    scale: Point = (1, 1, 1)
    placed: bool = False
    seen: bool = False
    """Whether an image has shown it since it last changed."""
    holder: str | None = None
    """What it is mounted on."""
    hold: Point | None = None
    """The direction from it to its holder."""
    prim: str | None = None
    """The path of the delivered object that it is, or is a copy of."""
    bound: tuple[tuple[str, str], ...] = ()
    """Gprims, by their paths from that prim, and the delivered materials that Edit gave them."""
    delivered: bool = False
    """Whether it is that prim itself."""
    untouched: bool = False
    """Whether it still stands as it was delivered."""
    backdrop: bool = False
    """Whether it is a delivery's floor or surroundings, which nothing carries or lifts."""


class Opening(Record):
    """A door or a window."""

    what: Literal["door", "window"]
    wall: str
    along: float
    """Its middle: x in the north and south walls, y in the others."""
    width: float
    bottom: float
    top: float


class RoomLayout(Record):
    size: Point
    """Inside. It is centred on the origin."""
    openings: tuple[Opening, ...] = ()
    walls: dict[str, Item]
    """The ceiling too."""


class Allowance(Record):
    """A choice of the agent's that the owner should know of."""

    what: Licence
    name: str
    other: str | None = None
    """What it may overlap; anything if absent."""
    reason: str


class AgentView(Record):
    """The agent's camera. It frames its subjects afresh at each step."""

    azimuth: float = 30
    """0 is from the front (-Y), 90 from the right (+X)."""
    elevation: float = 32
    zoom: float = 1
    focus: tuple[str, ...] = ()
    shift: Point = (0, 0, 0)
    labels: bool = True


class Screen(Record):
    """A delivered wall or ceiling, which is not drawn where it would hide the scene."""

    name: str
    mesh: int
    axis: int
    """The one along which it is thin."""
    at: float


class Site(Record):
    """The delivery that a world was opened from."""

    delivery: str = Field(pattern=r"^[0-9a-f]+$")
    """Its key in the library."""
    level: float
    """The real height of its floor. A state's heights count from there."""
    has_floor: bool
    plan: tuple[Point, Point]
    """The corners of its floor, or of all of it."""
    middle: Point
    screens: tuple[Screen, ...] = ()
    surroundings: dict[str, Item] = Field(default_factory=dict)
    """What is solid and is no object."""


class State(Record):
    items: dict[str, Item] = Field(default_factory=dict)
    room: RoomLayout | None = None
    floor: str | None = Field(default=None, pattern=r"^[0-9a-f]+$")
    """Its texture."""
    allowed: tuple[Allowance, ...] = ()
    view: AgentView = AgentView()
    finished: bool = False
    site: Site | None = None

    @property
    def level(self) -> float:
        """What to add to a height for the agent."""
        return self.site.level if self.site else 0.0

    @property
    def fixed(self) -> dict[str, Item]:
        """The targets that no verb moves."""
        return self.walls | self.site.surroundings if self.site else self.walls

    @property
    def walls(self) -> dict[str, Item]:
        return self.room.walls if self.room else {}

    @property
    def present(self) -> dict[str, Item]:
        """All that is in the scene but the floor."""
        return {name: item for name, item in self.items.items() if item.placed} | self.fixed

    @property
    def loose(self) -> list[str]:
        """The placed objects that only gravity holds."""
        excused = {each.name for each in self.allowed}
        excused |= {name for name, it in self.items.items() if it.untouched or it.backdrop}
        items = self.items.items()
        return [name for name, it in items if it.placed and not it.holder and name not in excused]

    def allows(self, what: Licence, name: str, other: str | None = None) -> bool:
        if what == "sunk" and (it := self.items.get(name)) and (it.untouched or it.backdrop):
            return True
        return any(
            each.what == what and each.name == name and each.other in (None, other)
            for each in self.allowed
        )
