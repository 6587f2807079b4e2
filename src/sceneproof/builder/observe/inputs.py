"""What a step's image needs to know besides the scene.

Places are in the agent's frame: metres, Z up, and heights counted from the floor.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel

from sceneproof.geometry.arrays import Floats

if TYPE_CHECKING:
    from sceneproof.scene.layout import Node, Part
    from sceneproof.scene.scene import Scene

Point = tuple[float, float, float]
FLOOR, CEILING = "floor", "ceiling"
INWARDS: dict[str, Point] = {
    "wall_north": (0, -1, 0),
    "wall_south": (0, 1, 0),
    "wall_east": (-1, 0, 0),
    "wall_west": (1, 0, 0),
}
"""Each wall, with the direction from it into the room."""
WALL_THICKNESS, SKIRTING_DEPTH, CASING_WIDTH = 0.12, 0.012, 0.06


class AgentView(BaseModel, frozen=True, use_attribute_docstrings=True):
    """The agent's camera. It frames its subjects afresh at each step."""

    azimuth: float = 30
    """0 is from the front (-Y), 90 from the right (+X)."""
    elevation: float = 32
    zoom: float = 1
    focus: tuple[str, ...] = ()
    shift: Point = (0, 0, 0)
    labels: bool = True


class Opening(BaseModel, frozen=True, use_attribute_docstrings=True):
    """A door or a window."""

    what: Literal["door", "window"]
    wall: str
    along: float
    """Its middle: x in the north and south walls, y in the others."""
    width: float
    bottom: float
    top: float


@dataclass(frozen=True)
class RoomPlan:
    """A room centred on the origin. Its walls are the objects named in `INWARDS`, and `CEILING`."""

    size: Point
    openings: tuple[Opening, ...] = ()


@dataclass(frozen=True)
class Cutaway:
    """A delivered wall or ceiling, which is not drawn where it would hide the scene."""

    name: str
    """Of the object that it is part of."""
    path: str
    axis: int
    """The one along which it is thin."""
    at: float


@dataclass(frozen=True, eq=False)
class NamedPrim:
    """Something in the scene that the agent knows by name."""

    path: str
    """A prim's, or `/Instancer[id]`. Where two nest, the deeper one owns its gprims."""
    label: str = ""
    """The text of its label, if that is not its name."""
    kind: str = ""
    """The name of the original, if it is a copy."""
    asset: str = ""
    """A key that is equal for like geometry and materials, and changes with them."""
    turn: Floats = field(default_factory=lambda: np.eye(3))
    """Rows: its own X, Y and Z. Its front is its own -Y."""
    placed: bool = True
    """If not, it is drawn only in the strip of new objects."""
    seen: bool = True
    """Whether an image has shown it since it last changed."""
    fresh: bool = False
    """Whether this step made or remodelled it."""
    untouched: bool = False
    """Whether it still stands as it was delivered."""
    backdrop: bool = False
    """Whether it is a delivery's ground, which is framed only if there is nothing else."""
    fixed: bool = False
    """A wall or a delivery's surroundings: it may hide things, but gets no label or warning."""


@dataclass(frozen=True, eq=False)
class Staging:
    """The names of what is in a scene, and how the agent looks at it."""

    objects: Mapping[str, NamedPrim]
    view: AgentView = field(default_factory=AgentView)
    room: RoomPlan | None = None
    cutaways: Sequence[Cutaway] = ()
    middle: Point = (0, 0, 0)
    """A place on the inner side of the cutaways."""
    level: float = 0.0
    """The height of the floor in the scene."""
    floor: str | None = None
    """The path of the floor slab, if the builder authored one."""
    slab: Floats | None = None
    """The box of a slab to draw under a delivery that has no floor."""
    ruled: bool = False
    """Whether the slab gets a line at each metre."""

    @property
    def walls(self) -> list[str]:
        """The names of the room's walls, without its ceiling."""
        return [name for name in INWARDS if self.room and name in self.objects]

    def cut_away(self, position: Floats) -> dict[str, str]:
        """The ceilings, and the walls between a viewer and the inside: each path with its name."""
        cut = {}
        for each in self.cutaways:
            between = (position[each.axis] - each.at) * (self.middle[each.axis] - each.at) < 0
            if (each.axis == 2 or between) and self.view.focus != (each.name,):
                cut[each.path] = each.name
        if self.room is not None:
            half = np.array(self.room.size) / 2
            behind = [n for n in self.walls if position @ INWARDS[n] < -abs(half @ INWARDS[n])]
            cut |= {self.objects[n].path: n for n in (CEILING, *behind) if n in self.objects}
        return cut

    def cut_in_plan(self) -> list[str]:
        """The paths that the plan leaves out. It draws the room's walls as lines instead."""
        names = (CEILING, *self.walls) if self.room else ()
        room = [self.objects[name].path for name in names if name in self.objects]
        return room + [each.path for each in self.cutaways if each.axis == 2]


def nodes_by_path(scene: Scene) -> dict[str, Node]:
    """The scene's prims, and the instances of its PointInstancers."""
    nodes = scene.layout.nodes
    return nodes | {each.path: each for node in nodes.values() for each in node.instances or ()}


def owners_of(scene: Scene, paths: Mapping[str, str]) -> dict[Part, str]:
    """The name that each part of a named prim goes by. Where two nest, the inner has its own."""
    nodes = nodes_by_path(scene)
    owners: dict[Part, str] = {}
    for name in sorted(paths, key=lambda name: len(paths[name])):
        if node := nodes.get(paths[name]):
            owners |= dict.fromkeys(scene.layout.parts[node.start : node.stop], name)
    return owners
