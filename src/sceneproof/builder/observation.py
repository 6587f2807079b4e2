"""What the agent is told at each step, and what is kept of the step."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from sceneproof.builder.state import Allowance, Opening, Point, Record, State
from sceneproof.storyboard.board import Board, Bulletin, DirectorCommand

WarningKind = Literal["collision", "floating", "lifted", "hidden", "malformed", "requirement"]


class Refusal(Record):
    gate: str
    """The first that objected."""
    message: str
    """All the objections, each with what to send instead."""


class Notice(Record):
    """A warning."""

    kind: WarningKind
    objects: list[str]
    message: str


class ActiveWarning(Record):
    """A warning for as long as it holds."""

    notice: Notice
    topic: str = ""
    """Tells it from others of its kind about the same objects."""
    blocks: bool = False
    """Whether it stands in the way of Finish."""

    @property
    def key(self) -> tuple[str, ...]:
        return self.notice.kind, self.topic, *sorted(self.notice.objects)


class ObjectRow(Record):
    name: str
    placed: bool
    center: Point
    size: Point
    """Of the box around it as posed."""
    rotation: Point
    scale: Point | None = None
    origin: Point | None = None
    """Where the [0, 0, 0] of its parts is, if that is not under its centre."""
    shelves: list[float] | None = None
    """The heights of its surfaces, where it has several."""


class RoomRow(Record):
    size: Point
    walls: list[str]
    openings: list[Opening]


class StepObservation(Record):
    sceneproof: Literal[1] = 1
    prompt: str
    instructions: list[str] = Field(default_factory=list)
    """What the owner has said since the prompt, the latest last."""
    step: int
    steps_left: int
    finished: bool
    image: Path
    refused: Refusal | None = None
    storyboard: Bulletin | None = None
    proposals: list[str] = Field(default_factory=list)
    """Paid calls that were asked for beyond the owner's allowance."""
    notes: list[str] = Field(default_factory=list)
    """What the last batch's verbs worked out."""
    room: RoomRow | None = None
    floor: float | None = None
    """Its height, in a delivery."""
    surroundings: list[ObjectRow] = Field(default_factory=list)
    """What is solid in a delivery and is no object."""
    objects: list[ObjectRow]
    allowed: list[Allowance] = Field(default_factory=list)
    warnings: list[Notice]

    def document(self) -> dict[str, Any]:
        """As JSON data. Of the fields that say nothing, only the protocol's own are kept."""
        data = self.model_dump(mode="json")
        data["objects"] = [row.model_dump(mode="json", exclude_none=True) for row in self.objects]
        data["surroundings"] = [
            row.model_dump(mode="json", include={"name", "center", "size"})
            for row in self.surroundings
        ]
        if self.floor is None:
            del data["floor"]
        optional = {"surroundings", "instructions", "notes", "room", "allowed"}
        optional |= {"storyboard", "proposals"}
        return {key: value for key, value in data.items() if value or key not in optional}

    def text(self) -> str:
        """As JSON, with one line for each object and warning."""

        def shown(value: Any) -> str:
            if not (value and isinstance(value, list)):
                return json.dumps(value, ensure_ascii=False)
            rows = ",\n  ".join(json.dumps(each, ensure_ascii=False) for each in value)
            return f"[\n  {rows}]"

        fields = (f'"{key}": {shown(value)}' for key, value in self.document().items())
        return "{" + ",\n ".join(fields) + "}"


class StepRecord(Record):
    """One step. Step 0 is the empty world, and has no batch."""

    sceneproof: Literal[1] = 1
    batch: str | None = None
    """As it was sent, without its look code."""
    instructions: list[str] = Field(default_factory=list)
    """What the owner said between the step before and this one."""
    looked: bool = True
    """Whether it passed the `look` gate."""
    observation: StepObservation
    state: State
    """After it."""
    standing: list[ActiveWarning] = Field(default_factory=list)
    made: list[str | None] = Field(default_factory=list)
    """The files that a folder, a service or a model supplied, in order; None where it failed."""
    spare: dict[str, str] = Field(default_factory=dict)
    """What was supplied for a batch that was then refused, by request: it is not bought twice."""
    undo_to: int | None = None
    """The step whose state an Undo would bring back."""
    lock: str = ""
    """The salt and the hash of the look code."""
    board: Board | None = None
    """The storyboard after it, if the world is one."""
    order: DirectorCommand | None = None
    """The director's, where the step is that and no batch."""

    @property
    def step(self) -> int:
        return self.observation.step
