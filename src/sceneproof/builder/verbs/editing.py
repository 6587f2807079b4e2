"""Verbs that change how something looks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import AliasChoices, Field, SkipValidation

from sceneproof.basics import wording
from sceneproof.builder.assets import Asset, Material, Mesh, Parts, build_parts, flaws_of, recolored
from sceneproof.builder.assets.recoloring import is_named
from sceneproof.builder.delivery.recoloring import recolor
from sceneproof.builder.library import Library
from sceneproof.builder.names import ActionError
from sceneproof.builder.space.solids import DOWN
from sceneproof.builder.verbs.base import Action, Description, Names
from sceneproof.builder.verbs.objects import require_sound
from sceneproof.builder.working_state import WorkingState


class GenerateFloorTexture(Action):
    """Covers the floor: planks, tiles, concrete, carpet, grass, sand and the like."""

    description: Description

    examples = ({"description": "light oak planks"},)

    def run(self, bench: WorkingState) -> None:
        if bench.state.site is not None:
            raise ActionError(
                "the delivery keeps its own ground. Edit the colour of its floor, or Create one."
            )
        bench.change(floor=bench.supply.floor(self.description))


class Edit(Action):
    """Changes the parts or colour of an object and its copies. Each keeps its place and turn."""

    computed = True

    name: Names
    parts: SkipValidation[Parts | None] = None
    """All its parts anew."""
    color: Any = Field(None, validation_alias=AliasChoices("color", "colour"))
    part: str | None = None
    """Gives the colour to the parts of this name alone."""
    add: SkipValidation[Parts | None] = None
    """More parts, in the coordinates of the first. One with an existing name replaces it."""
    remove: Names | None = None
    """The names of parts to take off."""
    only: bool = False
    """Changes just what `name` names, and no other copy."""

    examples = ({"name": "book_copy_2", "color": "navy", "part": "cover", "only": True},)

    @property
    def subjects(self) -> Sequence[str]:
        return self.name

    def run(self, bench: WorkingState) -> None:
        if self.color is None and not self._reshapes:
            raise ActionError("it changes nothing. Give `parts`, `add`, `remove` or `color`.")
        named, items = bench.named(self.name), bench.state.items
        kinds = {items[name].kind for name in named}
        chosen = named if self.only else [name for name in items if items[name].kind in kinds]
        # What was delivered changes only if it is named, however like another it is.
        chosen = [name for name in chosen if name in named or not items[name].delivered]
        for name in (name for name in chosen if items[name].prim is not None):
            if self._reshapes:
                raise ActionError(
                    f"{name} was delivered, and keeps its parts. Give a `color`, or Delete it and "
                    "Create another."
                )
            recolor(bench, name, self.color, self.part)
        chosen = [name for name in chosen if items[name].prim is None]
        olds = dict.fromkeys(items[name].asset for name in chosen)
        keys = {old: self._edited(old, bench.library) for old in olds}
        for name in chosen:
            before = bench.solid(name)
            item = before.item.model_copy(update={"asset": keys[before.item.asset], "seen": False})
            after = bench.library.solid(item)
            # The side that bears it stays put: its foot, or its back against a wall.
            way = DOWN if item.hold is None else np.array(item.hold)
            bench.set(name, after.moved(way * (before.span(way)[1] - after.span(way)[1])).item)
        bench.fresh += named

    @property
    def _reshapes(self) -> bool:
        return (self.parts, self.add, self.remove) != (None, None, None)

    def _edited(self, key: str, library: Library) -> str:
        asset, recipe = library.asset(key), library.parts(key)
        if self.parts is not None:
            recipe = {"parts": self.parts}
        if self._reshapes:
            if recipe is None:
                raise ActionError("it was not made of parts. Give all its `parts`, or a `color`.")
            recipe = recipe | {"parts": self._amended(recipe["parts"])}
            if self.add and (colors := recipe.get("colors")):
                added = [(part, len(colors)) for part in _as_list(self.add)]
                recipe["added"] = [*recipe.get("added", ()), *added]
            asset = build_parts(recipe["parts"])
            require_sound(flaws_of(asset))
            asset = _colored_again(asset, recipe)
        if self.color is not None:
            asset = recolored(asset, self.color, self.part)
            if recipe is not None:
                recipe = recipe | {"colors": [*recipe.get("colors", ()), (self.color, self.part)]}
        return library.add(asset, recipe)

    def _amended(self, parts: Any) -> Any:
        if self.add is None and self.remove is None:
            return parts
        parts = _as_list(parts)
        present = [name for part in parts if (name := _name_of(part))]
        for name in self.remove or ():
            if name not in present:
                hint = wording.suggestion(name, present) or "Send all its `parts` instead."
                raise ActionError(f'it has no part named "{name[:60]}" at its top level. {hint}')
        added = _as_list(self.add or [])
        replacing = {name: part for part in added if (name := _name_of(part)) in present}
        kept = [part for part in parts if _name_of(part) not in (self.remove or ())]
        kept = [replacing.pop(_name_of(part), part) for part in kept]
        return [*kept, *replacing.values(), *(it for it in added if _name_of(it) not in present)]


def _colored_again(asset: Asset, recipe: Any) -> Asset:
    """With the colours of earlier Edits, but not over the look of a part that came after them."""
    meshes, missed = [*asset.meshes], [_colors_before(mesh, recipe) for mesh in asset.meshes]
    for number, (color, part) in enumerate(recipe.get("colors", ())):
        due = [
            at for at, mesh in enumerate(meshes) if missed[at] <= number and is_named(mesh, part)
        ]
        dyed = recolored(Asset(tuple(meshes[at] for at in due)), color)
        for at, mesh in zip(due, dyed.meshes, strict=True):
            meshes[at] = mesh
    return replace(asset, meshes=tuple(meshes))


def _colors_before(mesh: Mesh, recipe: Any) -> int:
    """How many had been given when its part was added. One with no look takes them all."""
    if mesh.material == Material():
        return 0
    parts, top = _as_list(recipe["parts"]), mesh.name.partition("/")[0]
    # A part with no name is called after its place in the list.
    own = [part for part in parts if _name_of(part) == top] or [
        part for number, part in enumerate(parts, 1) if top.endswith(f"_{number}")
    ]
    return max((count for part, count in recipe.get("added", ()) if part in own), default=0)


def _as_list(parts: Any) -> list[Any]:
    return parts if isinstance(parts, list) else [parts]


def _name_of(part: Any) -> str:
    return str(part.get("name") or "") if isinstance(part, dict) else ""
