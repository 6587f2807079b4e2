"""What is stored of a storyboard: the board at each step, and a folder for each take.

The board lies outside the scene's state, so no Undo reaches it. A take is never changed.
"""

from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.basics.files import read_record
from sceneproof.builder.edit.state import RESTORE, WORLD_FORMAT, WorldRecord, WorldState
from sceneproof.builder.observe.inputs import Point
from sceneproof.builder.session.turn import BoardUpdate

SHOT, SCENE, PANEL, LABELLED = "shot.usda", "scene.usda", "panel.png", "labelled.png"
FACTS = "take.json"
TURN_IS_OVER = "Your turn is over. Report to the director, who alone opens the next."
MOST_CONSENTED = 24
SHOT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"


class DirectorCommand(WorldRecord):
    """A command of the director's. Each is a step of its own, and no batch can hold one."""

    what: Literal["next", "redraw", "warn", "consent"]
    direction: str = ""
    shot: str = ""
    shots: int = 1
    steps: int | None = None
    """The batches that the turn has at least."""

    @property
    def summary(self) -> str:
        said = {
            "next": "opens a turn",
            "redraw": f"orders a redraw of {self.shot}",
            "warn": f"is warned about a batch of {self.shots}",
            "consent": f"consents to a batch of {self.shots}",
        }
        return f"the director {said[self.what]}"


class PanelChanges(WorldRecord):
    """What differs from the panel before, measured."""

    since: str | None = None
    entered: list[str] = Field(default_factory=list)
    left: list[str] = Field(default_factory=list)
    moved: dict[str, str] = Field(default_factory=dict)
    changed_color: dict[str, str] = Field(default_factory=dict)

    def lines(self) -> list[str]:
        if self.since is None:
            return []
        groups = {
            "Entered": self.entered,
            "Left": self.left,
            "Moved": [f"{name} ({how})" for name, how in self.moved.items()],
            "Changed colour": [f"{name} ({how})" for name, how in self.changed_color.items()],
        }
        lines = [f"{title}: {wording.listing(each, 8)}." for title, each in groups.items() if each]
        return lines or [f"No object entered, left, moved or changed colour since {self.since}."]


class ShotObject(WorldRecord):
    """One object, as measured at the shot's time. The stage's axes, in metres."""

    place: str | None
    """Where in the picture it is; None out of frame."""
    pixels: int
    center: Point
    axes: tuple[Point, Point, Point]
    shape: str
    """A digest of where its parts are."""
    colors: list[str]
    """Of its materials, from the largest part to the smallest."""


class Take(WorldRecord):
    """One drawing of a shot."""

    sceneproof: Literal[2] = 2
    staging: WorldState
    figures: dict[str, ShotObject]


class PanelContents(WorldRecord):
    name: str = Field(pattern=SHOT_NAME)
    in_frame: dict[str, str]
    """Where in the picture each object is, the largest first."""
    changes: PanelChanges = PanelChanges()


class Panel(PanelContents):
    take: int
    direction: str
    framing: str
    time: float
    description: str = ""
    """The assistant's own words."""
    outdated: list[str] = Field(default_factory=list)
    """What a redraw of an earlier shot has changed since this one was drawn."""
    carried: WorldState | None = None
    """Its staging with those changes."""

    @property
    def folder(self) -> PurePosixPath:
        """Within the world's."""
        return take_folder(self.name, self.take)

    def read_take(self, world: Path) -> Take:
        return read_record(world / self.folder / FACTS, Take, RESTORE, WORLD_FORMAT)

    def state(self, world: Path) -> WorldState:
        """With what redraws of earlier shots have changed since."""
        return self.carried or self.read_take(world).staging


class Bulletin(WorldRecord):
    """The storyboard, as an observation tells it."""

    direction: str
    to_do: str
    shots_left: int
    seconds: float
    cameras: tuple[str, ...]
    panels: list[str]
    drawn: list[PanelContents]
    """Those that the assistant has yet to describe."""


class Board(WorldRecord):
    panels: tuple[Panel, ...] = ()
    direction: str = ""
    left: int = 0
    """The shots that this turn may still draw."""
    redraw: str | None = None
    """The shot that this turn was opened to draw again."""
    unread: tuple[str, ...] = ()
    warned: int = 0
    """The size of the batch that the director was just warned about."""
    seconds: float = 0.0
    """How long a delivered scene plays."""
    cameras: tuple[str, ...] = ()
    """Its own."""

    @property
    def closed(self) -> bool:
        return not (self.left or self.unread)

    def panel(self, name: str) -> Panel | None:
        """Whatever its case, as on some file systems."""
        return next((each for each in self.panels if each.name.lower() == name.lower()), None)

    def update(self) -> BoardUpdate:
        """As a step stores it and tells it."""
        bulletin = Bulletin(
            direction=self.direction,
            to_do=self._to_do(),
            shots_left=self.left,
            seconds=self.seconds,
            cameras=self.cameras,
            panels=[
                f"{each.name}, at {wording.seconds(each.time)}: {each.framing}"
                for each in self.panels
            ],
            drawn=[each for each in self.panels if each.name in self.unread],
        )
        record = self.model_dump(mode="json", exclude_defaults=True)
        return BoardUpdate(record, bulletin.model_dump(mode="json"), self.closed)

    def _to_do(self) -> str:
        if self.unread:
            which = wording.listing(self.unread, MOST_CONSENTED)
            return f"Look at the image, and send Describe(name, text) for {which}."
        if self.closed:
            return TURN_IS_OVER
        shots = wording.counted(self.left, "Shot")
        if self.redraw:
            shots = f'Shot "{self.redraw}" again'
        return f'Stage the direction, and draw {shots}. See "Storyboard" in this world\'s guide.'


def take_folder(name: str, take: int) -> PurePosixPath:
    return PurePosixPath("shots", name, f"take-{take}")


def batch_warning(shots: int) -> str:
    return (
        f"A batch of {shots} shots costs quality. The director sees no panel until all are drawn, "
        "so a wrong place, colour or eyeline in one is carried into every later one, and each of "
        "those then needs its own redraw. Panels that are drawn together are read back at half "
        "size, where small faults are missed."
    )
