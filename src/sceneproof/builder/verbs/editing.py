"""Verbs that change how something looks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdShade
from pydantic import AliasChoices, Field, SkipValidation

from sceneproof.basics import wording
from sceneproof.builder.assets.flaws import flaws_of
from sceneproof.builder.assets.layer import AssetLayer, part_name
from sceneproof.builder.assets.library import Library
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.parts.guide import Parts
from sceneproof.builder.assets.parts.looks import PLAIN
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.assets.recoloring import is_named, named_parts, recolor_asset, recolored
from sceneproof.builder.edit.editor import SceneEditor, inner_paths
from sceneproof.builder.edit.names import ActionError, quoted
from sceneproof.builder.edit.overrides import PointInstance, is_point_instance, overruling_binding
from sceneproof.builder.verbs.base import Action, Description, Names, Workspace
from sceneproof.builder.verbs.objects import require_sound
from sceneproof.collision.sweeping import DOWN
from sceneproof.scene.shading.material import Material


class GenerateFloorTexture(Action):
    """Covers the floor: planks, tiles, concrete, carpet, grass, sand and the like."""

    description: Description

    examples = ({"description": "light oak planks"},)

    def run(self, work: Workspace) -> None:
        if work.editor.base.delivery is not None:
            raise ActionError(
                "the delivery keeps its own ground. Edit the colour of its floor, or Create one."
            )
        work.editor.change(floor_texture=work.supply.floor(self.description))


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

    def run(self, work: Workspace) -> None:
        if self.color is None and not self._reshapes:
            raise ActionError("it changes nothing. Give `parts`, `add`, `remove` or `color`.")
        editor, named = work.editor, work.named(self.name)
        kinds = {editor.objects[name].kind for name in named}
        created = {}
        for name, entry in editor.objects.items():
            # What was delivered changes only if it is named, however like another it is.
            if name in named or not (self.only or entry.delivered or entry.kind not in kinds):
                if asset := editor.asset(name):
                    created[name] = asset
                else:
                    self._recolor_delivered(editor, name)
                editor.update(name, seen=False)
        edited = {old: self._edited(old, editor.library) for old in dict.fromkeys(created.values())}
        solids = {name: editor.solid(name) for name in created}
        for name, asset in created.items():
            editor.set_asset(name, edited[asset])
        for name, before in solids.items():
            # The side that bears it stays put: its foot, or its back against a wall.
            way = np.array(before.entry.mount.direction) if before.entry.mount else DOWN
            after = editor.solid(name).posed(before.center)
            editor.pose(name, after.moved(way * (before.span(way)[1] - after.span(way)[1])))
        work.fresh += named

    @property
    def _reshapes(self) -> bool:
        return (self.parts, self.add, self.remove) != (None, None, None)

    def _recolor_delivered(self, editor: SceneEditor, name: str) -> None:
        """`color` may be the path of one of the delivery's materials."""
        if self._reshapes:
            raise ActionError(
                f"{name} was delivered, and keeps its parts. Give a `color`, or Delete it and "
                "Create another."
            )
        gprims = _paintable_gprims(editor, name)
        chosen = [inner for inner in gprims if is_named(inner, self.part)]
        if not chosen:
            steps = {step for inner in gprims for step in inner.split("/")}
            hint = wording.suggestion(str(self.part), steps)
            raise ActionError(f'it has no part named "{self.part}". {hint}')
        materials: dict[str, Material | str] = {**editor.bindings(name)}
        if "." in materials:
            materials = dict.fromkeys(gprims, materials["."])
        if isinstance(self.color, str) and self.color.startswith("/"):
            materials |= dict.fromkeys(chosen, _delivered_material(editor, self.color))
        else:
            materials |= {it: recolored(material_of(gprims[it]), self.color) for it in chosen}
        editor.bind(name, materials, is_whole=materials.keys() == gprims.keys())

    def _edited(self, key: str, library: Library) -> str:
        asset, recipe = AssetLayer.open(library.path(key)), library.recipe(key)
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
            _color_again(asset, recipe)
        if self.color is not None:
            recolor_asset(asset, self.color, named_parts(asset.prims, self.part))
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


def _paintable_gprims(editor: SceneEditor, name: str) -> dict[str, Usd.Prim]:
    """A delivered object's gprims, by their paths relative to it."""
    entry, parts = editor.objects[name], editor.parts()[name]
    assert entry.source is not None
    top, source = entry.path, entry.source.path
    if is_point_instance(top):
        top = source = PointInstance(editor.edits, top).prototype
    gprims = {inner: part.prim for inner, part in inner_paths(parts, top).items()}
    delivered = map(editor.edits.base.GetPrimAtPath(source).GetPrimAtPath, gprims)
    if outside := [part.path for part in parts if not Sdf.Path(part.path).HasPrefix(top)]:
        why = f"it draws {outside[0]}, which lies outside it"
    elif ancestor := overruling_binding(delivered):
        why = f"{ancestor} binds a material that overrules those beneath it"
    else:
        return gprims
    raise ActionError(f"{name} cannot be given a colour, as {why}. Leave it as it is.")


def _delivered_material(editor: SceneEditor, path: str) -> str:
    prims = editor.edits.base.Traverse()
    paths = [str(prim.GetPath()) for prim in prims if prim.IsA(UsdShade.Material)]
    if path not in paths:
        hint = wording.suggestion(path[:200], paths)
        raise ActionError(f"the delivery has no material {quoted(path)}. {hint}")
    return path


def _color_again(asset: AssetLayer, recipe: Any) -> None:
    """With the colours of earlier Edits, but not over the look of a part that came after them."""
    missed = {prim: _colors_before(prim, recipe) for prim in asset.prims}
    for number, (color, part) in enumerate(recipe.get("colors", ())):
        due = [it for it in missed if missed[it] <= number and is_named(part_name(it), part)]
        recolor_asset(asset, color, due)


def _colors_before(prim: Usd.Prim, recipe: Any) -> int:
    """How many had been given when its part was added. One with no look takes them all."""
    if material_of(prim) == PLAIN:
        return 0
    parts, top = _as_list(recipe["parts"]), part_name(prim).partition("/")[0]
    # A part with no name is called after its place in the list.
    own = [part for part in parts if _name_of(part) == top] or [
        part for number, part in enumerate(parts, 1) if top.endswith(f"_{number}")
    ]
    return max((count for part, count in recipe.get("added", ()) if part in own), default=0)


def _as_list(parts: Any) -> list[Any]:
    return parts if isinstance(parts, list) else [parts]


def _name_of(part: Any) -> str:
    return str(part.get("name") or "") if isinstance(part, dict) else ""
