"""What the agent is told at each step, and what is kept of the step."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from sceneproof.builder.edit.state import Allowance, Notice, WorldRecord, WorldState
from sceneproof.builder.observe.inputs import Opening, Point

JsonObject = dict[str, Any]


def json_by_rows(data: JsonObject) -> str:
    """With a line for each key, and for each item of a list."""
    dumps = partial(json.dumps, ensure_ascii=False)

    def shown(value: Any) -> str:
        if value and isinstance(value, list):
            return "[\n  " + ",\n  ".join(map(dumps, value)) + "]"
        return dumps(value)

    return "{" + ",\n ".join(f'"{key}": {shown(value)}' for key, value in data.items()) + "}"


class Refusal(WorldRecord):
    gate: str
    """The first that objected."""
    message: str
    """All the objections, each with what to send instead."""

    @classmethod
    def of(cls, objections: Mapping[str, str]) -> Refusal:
        """From what each gate said, by its name."""
        message = " ".join(f"[{gate}] {said}" for gate, said in objections.items())
        return cls(gate=next(iter(objections)), message=message)


class ActiveWarning(WorldRecord):
    """A warning for as long as it holds."""

    notice: Notice
    topic: str = ""
    """Tells it from others of its kind about the same objects."""
    blocks: bool = False
    """Whether it stands in the way of Finish."""

    @property
    def key(self) -> tuple[str, ...]:
        return self.notice.kind, self.topic, *sorted(self.notice.objects)


class ObjectRow(WorldRecord):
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


class RoomRow(WorldRecord):
    size: Point
    walls: list[str]
    openings: tuple[Opening, ...]


class StepObservation(WorldRecord):
    sceneproof: Literal[1] = 1
    prompt: str
    instructions: list[str] = Field(default_factory=list)
    """What the owner has said since the prompt, the latest last."""
    step: int
    steps_left: int
    finished: bool
    image: Path
    refused: Refusal | None = None
    storyboard: JsonObject | None = None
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
        return json_by_rows(self.document())


class StepRecord(WorldRecord):
    """One step. Step 0 is the base alone, and has no batch."""

    sceneproof: Literal[2] = 2
    batch: str | None = None
    """As it was sent, without its look code."""
    instructions: list[str] = Field(default_factory=list)
    """What the owner said between the step before and this one."""
    looked: bool = True
    """Whether it passed the `look` gate."""
    observation: StepObservation
    state: WorldState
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
    board: JsonObject | None = None
    """The storyboard after it, if the world is one."""
    order: JsonObject | None = None
    """The director's, where the step is that and no batch."""

    @property
    def step(self) -> int:
        return self.observation.step
