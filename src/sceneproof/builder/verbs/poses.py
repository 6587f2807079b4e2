"""Verbs that set a pose by numbers. They move nothing but what they name."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field

from sceneproof.basics import wording
from sceneproof.builder.names import ActionError
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.verbs.base import Move, Number
from sceneproof.builder.verbs.objects import staged
from sceneproof.builder.working_state import WorkingState
from sceneproof.checks.parameters import lowered

Axis = Annotated[Literal["x", "y", "z"], BeforeValidator(lowered)]
_Factor = Annotated[Number, Field(ge=0.001, le=1000)]


def _thrice(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,) * 3


def _reshape(bench: WorkingState, name: str, solid: Solid) -> None:
    """A turn or a new size does not bring an unplaced object into the scene."""
    if solid.item.placed:
        bench.put(name, solid)
    else:
        bench.set(name, staged(bench, solid.item).model_copy(update={"seen": False}))


class Translate(Move):
    """Moves it by that many metres along a world axis."""

    axis: Axis
    distance: Number

    def run(self, bench: WorkingState) -> None:
        shift = np.eye(3)[wording.AXES.index(self.axis)] * self.distance
        for name in bench.named(self.name):
            bench.put(name, bench.solid(name).moved(shift))


class Place(Move):
    """Puts the centre of its box there. To stand on the floor, z is half its height."""

    position: tuple[Number, Number, Number]

    examples = ({"name": "crate", "position": [1, -0.5, 0.15]},)

    def run(self, bench: WorkingState) -> None:
        first, *rest = named = bench.named(self.name)
        if rest:
            raise ActionError(
                f"{wording.listing(named)} would all be in one place. Send a Place for each."
            )
        x, y, z = self.position
        bench.put(first, bench.solid(first).posed((x, y, z - bench.state.level)))


class Rotate(Move):
    """Sets that angle, about its box's centre; the angles apply as X, then Y, then Z. With z at 0
    its front looks to -Y, at 90 to +X, at 180 to +Y, and at -90 to -X.
    """

    axis: Axis
    degrees: Number = Field(validation_alias=AliasChoices("degrees", "angle", "angle_degrees"))

    def run(self, bench: WorkingState) -> None:
        for name in bench.named(self.name):
            solid = bench.solid(name)
            rotation = list(solid.item.rotation)
            rotation[wording.AXES.index(self.axis)] = self.degrees
            _reshape(bench, name, solid.posed(rotation=tuple(rotation)))


class Scale(Move):
    """Sets its size against that at which it was created, about its box's centre."""

    factor: Annotated[
        tuple[_Factor, _Factor, _Factor],
        BeforeValidator(_thrice, json_schema_input_type=float | tuple[float, float, float]),
    ] = Field(validation_alias=AliasChoices("factor", "value", "scale"))
    """One number, or three for its own axes."""

    def run(self, bench: WorkingState) -> None:
        for name in bench.named(self.name):
            _reshape(bench, name, bench.solid(name).posed(scale=self.factor))
