"""Builds an asset from a list of parts."""

from dataclasses import replace

import numpy as np
from manifold3d import ManifoldError

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.layer import AssetLayer, Origin
from sceneproof.builder.assets.parts import blending, repeats
from sceneproof.builder.assets.parts.context import NamedPart, PartContext, PartScope
from sceneproof.builder.assets.parts.cutting import cut, painted
from sceneproof.builder.assets.parts.fields import (
    SHAPE_SYNONYMS,
    PartFields,
    preview,
    read_list,
    snake_case,
)
from sceneproof.builder.assets.parts.limits import (
    DETAILS,
    LONGEST,
    MOST_NESTING,
    MOST_PARTS,
    SHORTEST,
    BuildBudget,
    PartError,
    TooDetailedError,
)
from sceneproof.builder.assets.parts.looks import PartStyle, read_style
from sceneproof.builder.assets.parts.meshing import asset_of
from sceneproof.builder.assets.parts.placing import MOVING_KEYS, PartPlacement
from sceneproof.builder.assets.parts.shapes import SHAPES, make_solid
from sceneproof.builder.assets.parts.solids import BuiltPart, about_pivot, box_around
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.steps import translations

GROUPS = ("group", "hull")
_THINNEST_SHARE = 4e-6
"""Of a part's distance from the origin. Single precision cannot store one thinner."""


class _LocatedError(Exception):
    """An error, with the path to the part that caused it."""

    def __init__(self, location: list[str], cause: Exception) -> None:
        text = str(cause) if isinstance(cause, PartError) else "it is no solid. Check its sizes"
        super().__init__(f"{', '.join(location)}: {text}{'.' * (text[-1] != '?')}")
        self.too_detailed = isinstance(cause, TooDetailedError)


def build_parts(entries: object, origin: Origin = "parts") -> AssetLayer:
    """Raises `InputError`, which names the part and the fix."""
    if isinstance(entries, dict):
        entries = [entries]
    if not isinstance(entries, list | tuple) or not entries:
        example = '[{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}]'
        raise InputError(f"parts must be a list of shapes like {example}, not {preview(entries)}.")
    message = ""
    for detail in DETAILS:
        builder = _PartsBuilder(BuildBudget(detail))
        try:
            parts = builder.members(list(entries), PartScope(), PartStyle(), [], "part")
            return asset_of(parts, origin)
        except _LocatedError as error:
            message = str(error)
            if not error.too_detailed:
                break
    raise InputError(message)


class _PartsBuilder:
    def __init__(self, budget: BuildBudget) -> None:
        self._budget = budget

    def members(
        self,
        entries: list[object],
        scope: PartScope,
        style: PartStyle,
        location: list[str],
        noun: str,
    ) -> list[BuiltPart]:
        """Build a list in order. `noun` is what an error calls each entry: part, cut or paint."""
        parts: list[BuiltPart] = []
        for number, written in enumerate(entries, 1):
            here = [*location, f"{noun} {number}{_label(written)}"]
            try:
                if len(here) > MOST_NESTING:
                    raise PartError(f"it is nested over {MOST_NESTING} deep. Use fewer groups")
                self._budget.spend("parts", 1)
                fields = PartFields(written, "it")
                subtracts = fields.peek("cut") is True and fields.flag("cut")
                if subtracts and not parts:
                    raise PartError("there is nothing before it to cut. List it after what it cuts")
                new = self._part(fields, number, scope, style, here)
                parts = cut(parts, new, self._budget) if subtracts else parts + new
                repeats.check_triangles(parts)
            except (PartError, ManifoldError) as error:
                raise _LocatedError(here, error) from None
        return parts

    def _part(
        self,
        fields: PartFields,
        number: int,
        scope: PartScope,
        style: PartStyle,
        location: list[str],
    ) -> list[BuiltPart]:
        """Made, placed, cut, painted, repeated and mirrored, in that order."""
        shape, budget = _shape(fields), self._budget
        name = _name(fields) or f"{shape}_{number}"
        fields.take("note")
        style = read_style(fields, style)
        context = PartContext(fields, budget, scope, style, location)
        placement = PartPlacement(context, shape)
        inner = PartScope(scope, moved=any(key in fields for key in MOVING_KEYS))
        if shape in GROUPS:
            parts, fit = self._group(context, shape, inner)
            parts = [replace(each, name=f"{name}/{each.name}".rstrip("/")) for each in parts]
            has_own_coordinates = False
        else:
            parts, fit = [BuiltPart(name, make_solid(SHAPES[shape], context), style)], np.eye(4)
            has_own_coordinates = SHAPES[shape].has_own_coordinates
        matrices = placement.matrices([part.moved(fit) for part in parts], has_own_coordinates)
        matrices = fit @ matrices
        first = [part.moved(matrices[0]) for part in parts]
        parts = repeats.copied(parts, matrices, budget)
        _check_extent(parts)
        scope.own |= {key: built.moved(matrices[0]) for key, built in inner.own.items()}
        path = placement.ends if context.path is None else transform(context.path, matrices[0])
        scope.own[name] = NamedPart(parts, first, path)
        if shape not in GROUPS:
            parts = self._cut_and_painted(context, parts, scope)
        if "repeat" in fields:
            parts = repeats.repeated(parts, fields.take("repeat"), scope, budget)
        if "mirror" in fields:
            parts = repeats.mirrored(parts, fields.take("mirror"), budget)
        fields.require_all_read(f"this {shape}")
        _check_extent(parts)
        scope.own[name] = NamedPart(parts, first, path)
        return parts

    def _group(
        self, context: PartContext, shape: str, scope: PartScope
    ) -> tuple[list[BuiltPart], Floats]:
        """Its members in its own coordinates, and the matrix that fits them to its size."""
        fields = context.fields
        entries = read_list(fields.take("parts"), fields.quoted("parts"), 1, MOST_PARTS)
        parts = self.members(entries, scope, context.style, context.location, "part")
        if shape == "hull":
            parts = [BuiltPart("", blending.hull(parts), context.style)]
        elif radius := fields.length("blend", 0, least=0):
            parts = blending.blended(parts, max(radius, SHORTEST), self._budget)
        parts = self._cut_and_painted(context, parts, scope)
        if context.size is None:
            return parts, np.eye(4)
        box = box_around(parts)
        stretch = about_pivot(np.zeros(3), np.diag(context.size / np.ptp(box, axis=0)))
        return parts, translations(-box.mean(axis=0)) @ stretch

    def _cut_and_painted(
        self, context: PartContext, parts: list[BuiltPart], scope: PartScope
    ) -> list[BuiltPart]:
        fields = context.fields
        for key, operation in (("cut", cut), ("paint", painted)):
            written = fields.take(key, [])
            if written == [] or (key == "cut" and isinstance(written, bool)):
                continue
            written = [written] if isinstance(written, dict) else written
            entries = read_list(written, fields.quoted(key))
            tools = self.members(entries, PartScope(scope), context.style, context.location, key)
            parts = operation(parts, tools, self._budget)
        return parts


def _shape(fields: PartFields) -> str:
    valid = [*SHAPES, *GROUPS]
    written = fields.take("shape", "group" if fields.peek("parts") is not None else None)
    if not isinstance(written, str):
        raise PartError(f'it needs "shape": {wording.listing(valid, 20, "or")}')
    shape = SHAPE_SYNONYMS.get(snake_case(written), snake_case(written))
    if shape not in valid:
        hint = wording.suggestion(shape, valid).rstrip(".")
        raise PartError(f"there is no shape {preview(written)}. {hint}")
    if shape == "tube" and fields.peek("points") is None:
        if all(fields.peek(key) is None for key in ("from", "size", "height", "length")):
            raise PartError('it needs "path": [[x, y, z], …], or "from" and "to"')
        return "cylinder"
    return shape


def _name(fields: PartFields) -> str:
    name = fields.take("name", "")
    if not isinstance(name, str) or len(name) > 60 or not name.isprintable() or {*name} & {*"./"}:
        raise PartError('"name" must be up to 60 characters, with no dot or slash')
    return name


def _label(written: object) -> str:
    """How an error names a part: by its name, or else by its shape."""
    keys = written if isinstance(written, dict) else {}
    word = keys.get("name") or keys.get("shape")
    return f" ({preview(word)})" if isinstance(word, str) else ""


def _check_extent(parts: list[BuiltPart]) -> None:
    reach = abs(box_around(parts)).max()
    if not reach <= 2 * LONGEST:
        raise PartError(f"it reaches {wording.length(reach)} from the origin. Sizes are in metres")
    for part in parts:
        sides = np.linalg.norm(part.matrices[:, :3, :3], axis=2) * np.ptp(part.solid.box, axis=0)
        if sides.min() < max(SHORTEST / 100, abs(part.boxes).max() * _THINNEST_SHARE):
            raise PartError("it is too thin to store, for its size and position. Make it thicker")
