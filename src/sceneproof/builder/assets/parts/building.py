"""Builds an asset from a list of parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from manifold3d import ManifoldError

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.layer import AssetLayer, Origin
from sceneproof.builder.assets.parts import blocks, combining, placing, swept
from sceneproof.builder.assets.parts.context import NamedPart, PartContext, PartScope
from sceneproof.builder.assets.parts.fields import (
    LONGEST,
    MOST_PARTS,
    SHAPE_SYNONYMS,
    SHORTEST,
    BuildBudget,
    PartError,
    PartFields,
    TooDetailedError,
    preview,
    snake_case,
    unknown,
)
from sceneproof.builder.assets.parts.looks import PartStyle, read_style
from sceneproof.builder.assets.parts.solids import (
    BuiltPart,
    PartSolid,
    about_pivot,
    asset_of,
    box_around,
)
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.steps import translations

SHAPES: dict[str, Callable[[PartContext], PartSolid]] = {
    "box": blocks.box,
    "cylinder": swept.cylinder,
    "cone": partial(swept.cylinder, taper=0.0),
    "sphere": swept.sphere,
    "dome": partial(swept.sphere, start=0),
    "capsule": swept.capsule,
    "torus": swept.torus,
    "wedge": blocks.wedge,
    "pyramid": partial(blocks.box, taper=0.0),
    "lathe": swept.lathe,
    "extrude": blocks.extrude,
    "tube": swept.tube,
    "text": blocks.text,
}
OWN_COORDINATES = ("lathe", "extrude", "tube")
"""The shapes that their points place, rather than `at` giving their centre."""
GROUPS = ("group", "hull")
_MOST_NESTING = 8
_DETAILS = (1.0, 0.6, 0.35)
"""Curves are made coarser, in these steps, until the object fits the budget."""
_THINNEST_SHARE = 4e-6
"""Of a part's distance from the origin. Single precision cannot store one thinner."""


def build_parts(entries: object, origin: Origin = "parts") -> AssetLayer:
    """Raises `InputError`, which names the part and the fix."""
    if isinstance(entries, dict):
        entries = [entries]
    if not isinstance(entries, list | tuple) or not entries:
        example = '[{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}]'
        raise InputError(f"parts must be a list of shapes like {example}, not {preview(entries)}.")
    for detail in _DETAILS:
        top = PartContext(PartFields({}, "it"), BuildBudget(detail), PartScope(), PartStyle(), [])
        try:
            return asset_of(_members(list(entries), top, top.scope), origin)
        except (PartError, ManifoldError) as error:
            text = str(error) if isinstance(error, PartError) else "it is no solid. Check its sizes"
            if not isinstance(error, TooDetailedError):
                break
    raise InputError(f"{', '.join(top.location)}: {text}{'.' * (text[-1] != '?')}")


def _members(
    entries: list[object], outer: PartContext, scope: PartScope, noun: str = "part"
) -> list[BuiltPart]:
    """Build a list in order. `noun` is what an error calls each entry: part, cut or paint."""
    parts: list[BuiltPart] = []
    for number, written in enumerate(entries, 1):
        outer.location.append(f"{noun} {number}{_label(written)}")
        if len(outer.location) > _MOST_NESTING:
            raise PartError(f"it is nested over {_MOST_NESTING} deep. Use fewer groups")
        outer.budget.spend("parts", 1)
        fields = PartFields(written, "it")
        subtracts = fields.peek("cut") is True and fields.flag("cut")
        if subtracts and not parts:
            raise PartError("there is nothing before it to cut. List it after what it cuts")
        new = _part(PartContext(fields, outer.budget, scope, outer.style, outer.location), number)
        parts = combining.cut(parts, new, outer.budget) if subtracts else parts + new
        outer.budget.require_triangles(sum(part.triangle_count for part in parts))
        outer.location.pop()
    return parts


def _part(context: PartContext, number: int) -> list[BuiltPart]:
    """Made, placed, cut, painted, repeated and mirrored, in that order."""
    fields, scope = context.fields, context.scope
    shape = _shape(fields)
    name = _name(fields) or f"{shape}_{number}"
    fields.take("note")
    context.style = read_style(fields, context.style)
    placement = placing.PartPlacement(context, shape)
    inner = PartScope(scope, moved=any(key in fields for key in placing.MOVING_KEYS))
    if shape in GROUPS:
        parts, fit = _group(context, shape, inner)
        parts = [replace(each, name=f"{name}/{each.name}".rstrip("/")) for each in parts]
    else:
        parts, fit = [BuiltPart(name, _solid(context, shape), context.style)], np.eye(4)
    matrices = fit @ placement.matrices([it.moved(fit) for it in parts], shape in OWN_COORDINATES)
    first = [part.moved(matrices[0]) for part in parts]
    parts = placing.copied(parts, matrices, context.budget)
    _check_extent(parts)
    scope.own |= {key: built.moved(matrices[0]) for key, built in inner.own.items()}
    path = placement.ends if context.path is None else transform(context.path, matrices[0])
    scope.own[name] = NamedPart(parts, first, path)
    if shape not in GROUPS:
        parts = _cut_and_painted(context, parts, scope)
    if "repeat" in fields:
        parts = placing.repeated(parts, fields.take("repeat"), context)
    if "mirror" in fields:
        parts = placing.mirrored(parts, fields.take("mirror"), context.budget)
    fields.require_all_read(f"this {shape}")
    _check_extent(parts)
    scope.own[name] = NamedPart(parts, first, path)
    return parts


def _solid(context: PartContext, shape: str) -> PartSolid:
    """If the context has a size, the shape is centred and stretched to that."""
    solid = SHAPES[shape](context)
    context.budget.spend("made", solid.manifold.num_tri())
    if solid.manifold.is_empty():
        raise PartError("it has no volume. Check its sizes")
    if context.size is not None:
        middle, stretch = solid.box.mean(axis=0), context.size / np.ptp(solid.box, axis=0)
        fitted = solid.manifold.translate(tuple(-middle)).scale(tuple(stretch))
        solid = replace(solid, manifold=fitted)
        context.path = None if context.path is None else (context.path - middle) * stretch
    return _bent(solid, context) if "bend" in context.fields else solid


def _bent(solid: PartSolid, context: PartContext) -> PartSolid:
    """Wrapped round an upright cylinder behind it, or in front for a negative radius."""
    radius = context.fields.number("bend", None, -1e4, 1e4)
    (x, y, _), (width, depth, _) = solid.box.mean(axis=0), np.ptp(solid.box, axis=0)
    if abs(radius) <= max(width / (2 * np.pi), depth / 2):
        raise PartError('"bend" is the radius of a curve, and too tight for this part. Raise it')

    def wrapped(points: Floats) -> Floats:
        angle, reach = (points[:, 0] - x) / radius, radius - (points[:, 1] - y)
        flat = x + reach * np.sin(angle), y + radius - reach * np.cos(angle)
        return np.column_stack([*flat, points[:, 2]])

    # Only edges across the bend need dividing, so the other axes are squashed meanwhile.
    step = abs(radius) * 0.12 / context.budget.detail
    squash = np.minimum([1, 1, 1], [1, *(step / 2 / np.ptp(solid.box, axis=0)[1:])])
    points, triangles = solid.mesh.points, solid.mesh.triangles
    context.budget.spend("made", int(((np.ptp(points[triangles, 0], axis=1) / step) ** 2).sum()))
    manifold = solid.manifold.scale(tuple(squash)).refine_to_length(step).scale(tuple(1 / squash))
    return replace(solid, manifold=manifold.warp_batch(wrapped), is_revolved=False)


def _group(context: PartContext, shape: str, scope: PartScope) -> tuple[list[BuiltPart], Floats]:
    """Its members in its own coordinates, and the matrix that fits them to its size."""
    parts = _members(context.fields.items("parts", 1, MOST_PARTS), context, scope)
    if shape == "hull":
        parts = [BuiltPart("", combining.hull(parts), context.style)]
    elif radius := context.fields.length("blend", 0, least=0):
        parts = combining.blended(parts, max(radius, SHORTEST), context.budget)
    parts = _cut_and_painted(context, parts, scope)
    if context.size is None:
        return parts, np.eye(4)
    box = box_around(parts)
    stretch = about_pivot(np.zeros(3), np.diag(context.size / np.ptp(box, axis=0)))
    return parts, translations(-box.mean(axis=0)) @ stretch


def _cut_and_painted(
    context: PartContext, parts: list[BuiltPart], scope: PartScope
) -> list[BuiltPart]:
    for key, operation in (("cut", combining.cut), ("paint", combining.painted)):
        written = context.fields.take(key, [])
        if written == [] or (key == "cut" and isinstance(written, bool)):
            continue
        entries = [written] if isinstance(written, dict) else context.fields.items(key)
        parts = operation(parts, _members(entries, context, PartScope(scope), key), context.budget)
    return parts


def _shape(fields: PartFields) -> str:
    valid = [*SHAPES, *GROUPS]
    written = fields.take("shape", "group" if fields.peek("parts") is not None else None)
    if not isinstance(written, str):
        raise PartError(f'it needs "shape": {wording.listing(valid, 20, "or")}')
    shape = SHAPE_SYNONYMS.get(snake_case(written), snake_case(written))
    if shape not in valid:
        raise unknown("shape", written, shape, valid)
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
