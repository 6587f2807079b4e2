"""Verbs that add and remove objects, or pose them by numbers and move nothing else."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field, SkipValidation

from sceneproof.basics import wording
from sceneproof.builder.assets.flaws import Flaw, flaws_of
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.parts.guide import Parts
from sceneproof.builder.edit import names
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import Solid, point
from sceneproof.builder.edit.state import MOST_OBJECTS
from sceneproof.builder.verbs.base import (
    Action,
    BatchPreview,
    Description,
    Move,
    Names,
    Number,
    Workspace,
)
from sceneproof.checks.parameters import lowered


def require_sound(flaws: list[Flaw]) -> None:
    if refusing := [flaw.message for flaw in flaws if flaw.refuses]:
        raise ActionError(" ".join(refusing))


def _require_room(preview: BatchPreview, count: int) -> None:
    if len(preview.kinds) + count > MOST_OBJECTS:
        raise ActionError(f"a world holds {MOST_OBJECTS:,} objects at most. Delete some first.")


class Create(Action):
    """A new, unplaced object. Make one object, not a group: a table and its chairs are two."""

    name: str
    """Letters, digits and underscores."""
    description: Description = ""
    parts: SkipValidation[Parts | None] = None
    """Its shape, as under "Parts". Without them it is sought in the owner's sources."""

    examples = (
        {
            "name": "crate",
            "description": "a wooden crate",
            "parts": [{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}],
        },
    )

    @cached_property
    def _modelled(self) -> AssetLayer:
        return build_parts(self.parts)

    def declare(self, preview: BatchPreview) -> None:
        names.require_new(self.name, preview.kinds, preview.fixed)
        _require_room(preview, 1)
        preview.add(self.name, self.name, seen=False)
        if self.parts is not None:
            require_sound(flaws_of(self._modelled))
        elif not self.description.strip():
            raise ActionError("it needs `parts` or a `description`.")

    def run(self, work: Workspace) -> None:
        if self.parts is None:
            key = work.supply.asset(self.description)
            require_sound(work.editor.library.flaws(key))
        else:
            key = work.editor.library.add(self._modelled, {"parts": self.parts})
        work.editor.create(self.name, key, self.description)
        work.fresh.append(self.name)


class Duplicate(Action):
    """Unplaced copies, named `<name>_copy_1` and so on, with its turn and scale."""

    name: str
    count: Annotated[int, Field(ge=1, le=MOST_OBJECTS)] = 1
    """How many more: 7 for eight in all."""

    examples = ({"name": "chair", "count": 7},)

    def declare(self, preview: BatchPreview) -> None:
        original = names.single(self.name, preview.kinds)
        _require_room(preview, self.count)
        for name in names.copy_names(original, self.count, {*preview.kinds, *preview.fixed}):
            preview.add(name, preview.kinds[original], original in preview.seen)

    def run(self, work: Workspace) -> None:
        editor = work.editor
        original = names.single(self.name, editor.objects)
        taken = editor.objects | editor.fixed
        editor.duplicate(original, names.copy_names(original, self.count, taken))


class Delete(Action):
    """Removes it. What stood on it stays where it is."""

    name: Names

    def declare(self, preview: BatchPreview) -> None:
        for name in preview.matching(self.name):
            del preview.kinds[name]
        preview.kinds = _with_originals(preview.kinds)

    def run(self, work: Workspace) -> None:
        editor, gone = work.editor, work.named(self.name)
        editor.delete(gone)
        kinds = _with_originals({name: entry.kind for name, entry in editor.objects.items()})
        objects = {
            name: entry.but(kind=kinds[name], mount=None if entry.holder in gone else entry.mount)
            for name, entry in editor.objects.items()
        }
        allowed, view = editor.session.allowed, editor.session.view
        editor.change(
            objects=objects,
            allowed=tuple(each for each in allowed if not {each.name, each.other} & {*gone}),
            view=view.model_copy(update={"focus": tuple(it for it in view.focus if it in objects)}),
        )
        if len(gone) > 1:
            work.notes.append(f"Deleted {wording.listing(gone, most=6)}.")


def _with_originals(kinds: dict[str, str]) -> dict[str, str]:
    """Where an original is gone, its first copy becomes the original. That frees its name."""
    heirs: dict[str, str] = {}
    return {
        name: kind if kind in kinds else heirs.setdefault(kind, name)
        for name, kind in kinds.items()
    }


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
