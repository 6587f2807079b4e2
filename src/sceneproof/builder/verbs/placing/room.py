"""Room, and the meshes of its walls, doors and windows."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np
from manifold3d import Manifold, OpType
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sceneproof.basics import wording
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.names import ActionError, wall_name
from sceneproof.builder.edit.solids import point, turning, yaw_of
from sceneproof.builder.edit.state import ORIGIN
from sceneproof.builder.observe.inputs import (
    CASING_WIDTH,
    CEILING,
    INWARDS,
    SKIRTING_DEPTH,
    WALL_THICKNESS,
    Opening,
    Point,
    RoomPlan,
)
from sceneproof.builder.verbs.base import Action, BatchPreview, Number, Workspace, listed
from sceneproof.builder.verbs.placing.context import PlacementContext, metres
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.scene.shading.material import Material

_USUAL_HEIGHT = 2.7
_MARGIN = CASING_WIDTH + 0.02
_SKIRTING_HEIGHT = 0.09
_PANE_WIDTH = 0.7
_GLASS = Material(read_color("#cfe6f2"), roughness=0.05, opacity=0.3)
_HANDLE = Material(read_color("steel"), metal=1.0, roughness=0.3)

_Range = tuple[float, float]
_WallPart = tuple[str, Manifold]


def _wall_side(value: Any) -> Any:
    return wall_name(value).removeprefix("wall_") if isinstance(value, str) else value


def _with_height(value: Any) -> Any:
    return [*value, _USUAL_HEIGHT] if isinstance(value, list | tuple) and len(value) == 2 else value


def _readable(value: Any) -> Any:
    read_color(value)
    return value


Color = Annotated[str | list[float], AfterValidator(_readable)]
_Extent = Annotated[Number, Field(ge=1, le=200)]
_Measure = Annotated[Number, Field(ge=0.2)]


class Door(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    wall: Annotated[Literal["north", "south", "east", "west"], BeforeValidator(_wall_side)]
    along: Number = 0
    width: _Measure = 0.9
    height: _Measure = 2.05

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"wall": value} if isinstance(value, str) else value


class Window(Door):
    width: _Measure = 1.3
    height: _Measure = 1.2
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

    size: Annotated[tuple[_Extent, _Extent, _Extent], BeforeValidator(_with_height)]
    """Inside: [x, y, height]."""
    doors: Annotated[tuple[Door, ...], Field(max_length=24), BeforeValidator(listed)] = ()
    """Each {wall, along: 0, width: 0.9, height: 2.05}. `along` is the x or y of its middle."""
    windows: Annotated[tuple[Window, ...], Field(max_length=48), BeforeValidator(listed)] = ()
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
        slab = Manifold.cube((*np.add(self.size[:2], 2 * WALL_THICKNESS), WALL_THICKNESS), True)
        ceiling = AssetLayer()
        ceiling.add_mesh(CEILING, _mesh(slab), Material(read_color("white"), roughness=0.9))
        walls[CEILING] = (
            editor.library.add(ceiling),
            (0, 0, self.size[2] + WALL_THICKNESS / 2),
            ORIGIN,
        )
        if earlier := editor.session.room:
            _move_mounted(work, (np.array(self.size) - earlier.size) * (0.5, 0.5, 1))
        editor.set_room(RoomPlan(self.size, openings), walls)
        x, y = (wording.number(each / 2) for each in self.size[:2])
        work.notes.append(f"The room spans x -{x} to {x} and y -{y} to {y}.")

    def _openings(self) -> tuple[Opening, ...]:
        openings, highest = [], self.size[2] - CASING_WIDTH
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
            if top > highest + ROUNDOFF:
                raise ActionError(
                    f"the {what} in {wall} reaches up to {metres(top)}, but there is room only up "
                    f"to {metres(highest)}. Give it less height, or the room more."
                )
            place = {"wall": wall, "along": each.along, "width": each.width}
            openings.append(
                Opening.model_validate(place | {"what": what, "bottom": bottom, "top": top})
            )
        for a, b in combinations(openings, 2):
            least = (a.width + b.width) / 2 + 2 * CASING_WIDTH
            level = a.bottom < b.top + CASING_WIDTH and b.bottom < a.top + CASING_WIDTH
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
        own = [each for each in openings if each.wall == name]
        asset = library.add(self._wall_asset(name, own, sense))
        return asset, point(-inward * self.size / 2), point((0, 0, yaw))

    def _wall_asset(self, name: str, openings: Sequence[Opening], sense: int) -> AssetLayer:
        """Modelled along X, with its inner face at y = 0 looking to -Y.

        `sense` is -1 if that X runs against the `along` of its openings.
        """
        half, height = self._length(name) / 2, self.size[2]
        # The north and south walls run on, to close the corners.
        overrun = WALL_THICKNESS if INWARDS[name][1] else 0
        slab = _box((-half - overrun, half + overrun), (0, WALL_THICKNESS), (0, height))
        end = half if overrun else half - SKIRTING_DEPTH
        skirting = _box((-end, end), (-SKIRTING_DEPTH, 0), (0, min(_SKIRTING_HEIGHT, height / 8)))
        parts: list[_WallPart] = []
        for each in openings:
            across = each.along * sense - each.width / 2, each.along * sense + each.width / 2
            slab -= _box(across, (-1, 1), (each.bottom, each.top))
            skirting -= _box(
                _wider(across, CASING_WIDTH), (-1, 1), (each.bottom - CASING_WIDTH, each.top)
            )
            parts += _door(across, each.top) if each.what == "door" else _window(across, each)
        materials = {
            "wall": Material(read_color(self.color), roughness=0.9),
            "trim": Material(read_color(self.trim), roughness=0.45),
            "door": Material(read_color(self.door_color), roughness=0.5),
            "handle": _HANDLE,
            "glass": _GLASS,
        }
        parts += [("wall", slab), ("trim", skirting)]
        asset = AssetLayer()
        for name, material in materials.items():
            if solids := [solid for each, solid in parts if each == name]:
                asset.add_mesh(name, _mesh(Manifold.batch_boolean(solids, OpType.Add)), material)
        return asset


def _move_mounted(work: Workspace, growth: Floats) -> None:
    """What hangs on a wall or the ceiling goes with it."""
    context = PlacementContext(work)
    for name, entry in work.editor.objects.items():
        shift = growth * (entry.mount.direction if entry.mount else 0)
        if entry.placed and entry.holder in context.walls and shift.any():
            context.put(context.pick(name, whole=True).moved(shift), entry.mount)
    context.author()


def _door(across: _Range, top: float) -> Iterator[_WallPart]:
    left, right = inner = _wider(across, -0.015)
    yield "trim", _frame(across, (0, top), (0, WALL_THICKNESS), 0.015, foot=False)
    for face in ((-SKIRTING_DEPTH, 0), (WALL_THICKNESS, WALL_THICKNESS + SKIRTING_DEPTH)):
        yield (
            "trim",
            _frame(
                _wider(across, CASING_WIDTH),
                (0, top + CASING_WIDTH),
                face,
                CASING_WIDTH + 0.015,
                False,
            ),
        )
    leaf = _box(inner, (0.02, 0.06), (0, top - 0.015))
    panel = _wider(inner, -0.15 * (right - left))
    for heights in ((0.1 * top, 0.42 * top), (0.5 * top, 0.92 * top)):
        leaf -= _box(panel, (0, 0.032), heights) + _box(panel, (0.048, 0.08), heights)
    yield "door", leaf
    x, z = right - 0.06, 0.48 * top
    yield "handle", _box((x - 0.02, x + 0.02), (0.014, 0.02), (z - 0.08, z + 0.05))
    yield "handle", _box((x - 0.008, x + 0.008), (-0.012, 0.014), (z - 0.008, z + 0.008))
    yield "handle", _box((x - 0.11, x + 0.008), (-0.012, 0.0), (z - 0.008, z + 0.008))


def _window(across: _Range, window: Opening) -> Iterator[_WallPart]:
    heights = window.bottom, window.top
    casing = max(window.bottom - CASING_WIDTH, 0), window.top + CASING_WIDTH
    yield "trim", _frame(_wider(across, CASING_WIDTH), casing, (-SKIRTING_DEPTH, 0), CASING_WIDTH)
    yield "trim", _frame(across, heights, (0, WALL_THICKNESS), 0.01)
    yield "trim", _frame(across, heights, (0.05, 0.09), 0.045)
    panes = max(1, round(window.width / _PANE_WIDTH))
    for x in np.linspace(*across, panes + 1)[1:-1]:
        yield "trim", _box((x - 0.02, x + 0.02), (0.05, 0.09), heights)
    yield "glass", _box(_wider(across, -0.04), (0.067, 0.073), _wider(heights, -0.04))


def _frame(
    across: _Range, heights: _Range, depths: _Range, width: float, foot: bool = True
) -> Manifold:
    inside = heights[0] + (width if foot else -1), heights[1] - width
    return _box(across, depths, heights) - _box(_wider(across, -width), (-1, 1), inside)


def _wider(span: _Range, by: float) -> _Range:
    return span[0] - by, span[1] + by


def _box(*spans: _Range) -> Manifold:
    low, high = np.array(spans, dtype=float).T
    return Manifold.cube(tuple(high - low)).translate(tuple(low))


def _mesh(solid: Manifold) -> TriMesh:
    raw = solid.to_mesh64()
    return TriMesh(np.array(raw.vert_properties), np.array(raw.tri_verts))
