"""Verbs that set a pose by numbers. They move nothing but what they name."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field

from sceneproof.basics import wording
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import Solid, point
from sceneproof.builder.verbs.base import Move, Number, Workspace
from sceneproof.checks.parameters import lowered

Axis = Annotated[Literal["x", "y", "z"], BeforeValidator(lowered)]
_Factor = Annotated[Number, Field(ge=0.001, le=1000)]


def _thrice(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,) * 3


def _reshape(editor: SceneEditor, name: str, solid: Solid) -> None:
    """A turn or a new size does not bring an unplaced object into the scene."""
    if solid.entry.placed:
        editor.put(name, solid)
    else:
        editor.pose(name, solid.standing((0, 0), 0.0))
        editor.update(name, seen=False)


class Translate(Move):
    """Moves it by that many metres along a world axis."""

    axis: Axis
    distance: Number

    def run(self, work: Workspace) -> None:
        shift = np.eye(3)[wording.AXES.index(self.axis)] * self.distance
        for name in work.named(self.name):
            work.editor.put(name, work.editor.solid(name).moved(shift))


class Place(Move):
    """Puts the centre of its box there. To stand on the floor, z is half its height."""

    position: tuple[Number, Number, Number]

    examples = ({"name": "crate", "position": [1, -0.5, 0.15]},)

    def run(self, work: Workspace) -> None:
        first, *rest = named = work.named(self.name)
        if rest:
            raise ActionError(
                f"{wording.listing(named)} would all be in one place. Send a Place for each."
            )
        x, y, z = self.position
        work.editor.put(first, work.editor.solid(first).posed((x, y, z - work.editor.base.level)))


class Rotate(Move):
    """Sets that angle, about its box's centre; the angles apply as X, then Y, then Z. With z at 0
    its front looks to -Y, at 90 to +X, at 180 to +Y, and at -90 to -X.
    """

    axis: Axis
    degrees: Number = Field(validation_alias=AliasChoices("degrees", "angle", "angle_degrees"))

    def run(self, work: Workspace) -> None:
        for name in work.named(self.name):
            solid = work.editor.solid(name)
            rotation = list(solid.rotation)
            rotation[wording.AXES.index(self.axis)] = self.degrees
            _reshape(work.editor, name, solid.posed(rotation=point(rotation, 12)))


class Scale(Move):
    """Sets its size against that at which it was created, about its box's centre."""

    factor: Annotated[
        tuple[_Factor, _Factor, _Factor],
        BeforeValidator(_thrice, json_schema_input_type=float | tuple[float, float, float]),
    ] = Field(validation_alias=AliasChoices("factor", "value", "scale"))
    """One number, or three for its own axes."""

    def run(self, work: Workspace) -> None:
        for name in work.named(self.name):
            _reshape(work.editor, name, work.editor.solid(name).posed(scale=self.factor))
