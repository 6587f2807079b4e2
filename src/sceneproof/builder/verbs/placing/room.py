"""Room."""

from __future__ import annotations

from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sceneproof.basics import wording
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.names import ActionError, wall_name
from sceneproof.builder.edit.solids import point, turning, yaw_of
from sceneproof.builder.edit.state import ORIGIN
from sceneproof.builder.observe.inputs import CEILING, INWARDS, Opening, Point, RoomPlan
from sceneproof.builder.verbs.base import Action, BatchPreview, Number, Workspace
from sceneproof.builder.verbs.placing.context import PlacementContext, metres
from sceneproof.builder.verbs.placing.walls import FRAME, THICKNESS, ceiling_asset, wall_asset
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF

_USUAL_HEIGHT = 2.7
_MARGIN = FRAME + 0.02


def _wall_side(value: Any) -> Any:
    return wall_name(value).removeprefix("wall_") if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | dict) else value


def _with_height(value: Any) -> Any:
    return [*value, _USUAL_HEIGHT] if isinstance(value, list | tuple) and len(value) == 2 else value


def _readable(value: Any) -> Any:
    read_color(value)
    return value


Color = Annotated[str | list[float], AfterValidator(_readable)]
Extent = Annotated[Number, Field(ge=1, le=200)]
Measure = Annotated[Number, Field(ge=0.2)]


class Door(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    wall: Annotated[Literal["north", "south", "east", "west"], BeforeValidator(_wall_side)]
    along: Number = 0
    width: Measure = 0.9
    height: Measure = 2.05

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"wall": value} if isinstance(value, str) else value


class Window(Door):
    width: Measure = 1.3
    height: Measure = 1.2
    sill: Annotated[Number, Field(ge=0)] = 0.9


class Room(Action):
    """Builds wall_north (+Y), wall_south, wall_east (+X), wall_west and ceiling around the origin.
    They are solid targets; those that hide the view are not drawn. Sending it again replaces them.
    """

    computed = True
    examples = (
        {
            "size": [5, 4, 2.7],
            "doors": [{"wall": "west", "along": -1}],
            "windows": [{"wall": "north", "along": 1, "width": 1.6}],
            "color": "pale sage",
        },
    )

    size: Annotated[tuple[Extent, Extent, Extent], BeforeValidator(_with_height)]
    """Inside: [x, y, height]."""
    doors: Annotated[tuple[Door, ...], Field(max_length=24), BeforeValidator(_listed)] = ()
    """Each {wall, along: 0, width: 0.9, height: 2.05}. `along` is the x or y of its middle."""
    windows: Annotated[tuple[Window, ...], Field(max_length=48), BeforeValidator(_listed)] = ()
    """Each {wall, along: 0, width: 1.3, height: 1.2, sill: 0.9}."""
    color: Color = "#e4ded2"
    """Of the walls."""
    trim: Color = "white"
    """The colour of skirting and frames."""
    door_color: Color = "oak"

    @model_validator(mode="before")
    @classmethod
    def _either_spelling(cls, value: Any) -> Any:
        if isinstance(value, dict) and "color" not in value:
            return {key.replace("colour", "color"): each for key, each in value.items()}
        return value

    def declare(self, preview: BatchPreview) -> None:
        preview.fixed |= {*INWARDS, CEILING}

    def run(self, work: Workspace) -> None:
        if taken := [name for name in (*INWARDS, CEILING) if name in work.editor.objects]:
            raise ActionError(f"the room needs the name {taken[0]}. Delete that object first.")
        editor, openings = work.editor, self._openings()
        walls = {name: self._wall(editor.library, name, openings) for name in INWARDS}
        slab = editor.library.add(ceiling_asset(*self.size[:2], read_color("white")))
        walls[CEILING] = slab, (0, 0, self.size[2] + THICKNESS / 2), ORIGIN
        if earlier := editor.session.room:
            _move_mounted(work, (np.array(self.size) - earlier.size) * (0.5, 0.5, 1))
        editor.set_room(RoomPlan(self.size, openings), walls)
        x, y = (wording.number(each / 2) for each in self.size[:2])
        work.notes.append(f"The room spans x -{x} to {x} and y -{y} to {y}.")

    def _openings(self) -> tuple[Opening, ...]:
        openings = []
        for each in (*self.doors, *self.windows):
            wall, bottom = f"wall_{each.wall}", each.sill if isinstance(each, Window) else 0
            what: Literal["door", "window"] = "window" if isinstance(each, Window) else "door"
            length, top = self._length(wall), bottom + each.height
            if abs(each.along) > (most := (length - each.width) / 2 - _MARGIN) + ROUNDOFF:
                fix = f"`along` up to {metres(most)} either way" if most >= 0 else "less width"
                raise ActionError(
                    f"a {what} {metres(each.width)} wide at {wording.number(each.along)} passes "
                    f"the end of {wall}, which is {metres(length)} long. Send {fix}."
                )
            if top > self.size[2] - FRAME + ROUNDOFF:
                raise ActionError(
                    f"the {what} in {wall} reaches up to {metres(top)}, but there is room only up "
                    f"to {metres(self.size[2] - FRAME)}. Give it less height, or the room more."
                )
            place = {"wall": wall, "along": each.along, "width": each.width}
            openings.append(
                Opening.model_validate(place | {"what": what, "bottom": bottom, "top": top})
            )
        for a, b in combinations(openings, 2):
            least = (a.width + b.width) / 2 + 2 * FRAME
            level = a.bottom < b.top + FRAME and b.bottom < a.top + FRAME
            if a.wall == b.wall and level and abs(a.along - b.along) < least - ROUNDOFF:
                raise ActionError(
                    f"a {a.what} and a {b.what} overlap in {a.wall}. Give them values of `along` "
                    f"at least {metres(least)} apart."
                )
        return tuple(openings)

    def _length(self, wall: str) -> float:
        return self.size[0 if INWARDS[wall][1] else 1]

    def _wall(
        self, library: Library, name: str, openings: tuple[Opening, ...]
    ) -> tuple[str, Point, Point]:
        """Its asset, translation and rotation."""
        inward = np.array(INWARDS[name], dtype=float)
        yaw = yaw_of(inward)
        sense = round(float(turning((0, 0, yaw))[0].sum()))
        own = [
            each.model_copy(update={"along": each.along * sense})
            for each in openings
            if each.wall == name
        ]
        colors = read_color(self.color), read_color(self.trim), read_color(self.door_color)
        overrun = THICKNESS if inward[1] else 0
        asset = wall_asset(self._length(name), self.size[2], overrun, own, colors)
        return library.add(asset), point(-inward * self.size / 2), point((0, 0, yaw))


def _move_mounted(work: Workspace, growth: Floats) -> None:
    """What hangs on a wall or the ceiling goes with it."""
    context = PlacementContext(work)
    for name, entry in work.editor.objects.items():
        shift = growth * (entry.mount.direction if entry.mount else 0)
        if entry.placed and entry.holder in context.walls and shift.any():
            context.put(context.pick(name, whole=True).moved(shift), entry.mount)
    context.author()
