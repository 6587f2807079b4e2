"""Parts to an asset."""

from dataclasses import replace

import numpy as np
from manifold3d import ManifoldError

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.layer import AssetLayer, Origin
from sceneproof.builder.assets.parts import blending, repeats
from sceneproof.builder.assets.parts.anchors import Built, Names
from sceneproof.builder.assets.parts.cutting import cut, painted
from sceneproof.builder.assets.parts.draft import PartContext
from sceneproof.builder.assets.parts.fields import Fields, listed, shown
from sceneproof.builder.assets.parts.limits import (
    DEEPEST,
    DETAILS,
    LONGEST,
    MOST_PARTS,
    SHORTEST,
    Budget,
    Mistake,
    TooFine,
)
from sceneproof.builder.assets.parts.looks import Look, read_look
from sceneproof.builder.assets.parts.meshing import asset_of
from sceneproof.builder.assets.parts.pieces import BuiltPart, about, box_around, shifting
from sceneproof.builder.assets.parts.placing import MOVING_KEYS, Placement
from sceneproof.builder.assets.parts.shapes import SHAPES, made
from sceneproof.builder.assets.parts.vocabulary import SHAPE_SYNONYMS, plain
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform

GROUPS = ("group", "hull")


class _Located(Exception):
    """A mistake, with the part that it is in."""

    def __init__(self, trail: list[str], cause: Exception) -> None:
        text = str(cause) if isinstance(cause, Mistake) else "it is no solid. Check its sizes"
        super().__init__(f"{', '.join(trail)}: {text}{'.' * (text[-1] != '?')}")
        self.too_fine = isinstance(cause, TooFine)


def build_parts(parts: object, origin: Origin = "parts") -> AssetLayer:
    """Raises `InputError`, which names the part and the fix."""
    if isinstance(parts, dict):
        parts = [parts]
    if not isinstance(parts, list | tuple) or not parts:
        example = '[{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}]'
        raise InputError(f"parts must be a list of shapes like {example}, not {shown(parts)}.")
    complaint = ""
    for detail in DETAILS:
        try:
            pieces = _Builder(Budget(detail)).members(list(parts), Names(), Look(), [], "part")
            return asset_of(pieces, origin)
        except _Located as error:
            complaint = str(error)
            if not error.too_fine:
                break
    raise InputError(complaint)


class _Builder:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def members(
        self, parts: list[object], names: Names, look: Look, trail: list[str], noun: str
    ) -> list[BuiltPart]:
        pieces: list[BuiltPart] = []
        for number, written in enumerate(parts, 1):
            here = [*trail, f"{noun} {number}{_called(written)}"]
            try:
                if len(here) > DEEPEST:
                    raise Mistake(f"it is nested over {DEEPEST} deep. Use fewer groups")
                self._budget.spend("parts", 1)
                fields = Fields(written, "it")
                subtracts = fields.peek("cut") is True and fields.flag("cut")
                if subtracts and not pieces:
                    raise Mistake("there is nothing before it to cut. List it after what it cuts")
                new = self._part(fields, number, names, look, here)
                pieces = cut(pieces, new, self._budget) if subtracts else pieces + new
                repeats.check_triangles(pieces)
            except (Mistake, ManifoldError) as error:
                raise _Located(here, error) from None
        return pieces

    def _part(
        self, fields: Fields, number: int, names: Names, look: Look, trail: list[str]
    ) -> list[BuiltPart]:
        """Made, placed, cut, painted, repeated and mirrored, in that order."""
        shape, budget = _shape(fields), self._budget
        name = _name(fields) or f"{shape}_{number}"
        fields.take("note")
        look = read_look(fields, look)
        draft = PartContext(fields, budget, names.point)
        placement = Placement(draft, names, shape)
        inner = Names(names, moved=any(key in fields for key in MOVING_KEYS))
        if shape in GROUPS:
            pieces, fit = self._group(draft, shape, inner, look, trail)
            pieces = [replace(each, name=f"{name}/{each.name}".rstrip("/")) for each in pieces]
            drawn = False
        else:
            pieces, fit = [BuiltPart(name, made(SHAPES[shape], draft), look)], np.eye(4)
            drawn = SHAPES[shape].drawn
        matrices = placement.matrices([piece.moved(fit) for piece in pieces], drawn)
        matrices = fit @ matrices
        first = [piece.moved(matrices[0]) for piece in pieces]
        pieces = repeats.copied(pieces, matrices, budget)
        _check_extent(pieces)
        names.own |= {key: built.moved(matrices[0]) for key, built in inner.own.items()}
        path = placement.ends if draft.path is None else transform(draft.path, matrices[0])
        names.own[name] = Built(pieces, first, path)
        if shape not in GROUPS:
            pieces = self._worked(fields, pieces, names, look, trail)
        if "repeat" in fields:
            pieces = repeats.repeated(pieces, fields.take("repeat"), names, budget)
        if "mirror" in fields:
            pieces = repeats.mirrored(pieces, fields.take("mirror"), budget)
        fields.finish(f"this {shape}")
        _check_extent(pieces)
        names.own[name] = Built(pieces, first, path)
        return pieces

    def _group(
        self, draft: PartContext, shape: str, names: Names, look: Look, trail: list[str]
    ) -> tuple[list[BuiltPart], Floats]:
        """Its members in its own coordinates, and the matrix that fits them to its size."""
        fields = draft.fields
        parts = listed(fields.take("parts"), fields.said("parts"), 1, MOST_PARTS)
        pieces = self.members(parts, names, look, trail, "part")
        if shape == "hull":
            pieces = [BuiltPart("", blending.hull(pieces), look)]
        elif radius := fields.length("blend", 0, least=0):
            pieces = blending.blended(pieces, max(radius, SHORTEST), self._budget)
        pieces = self._worked(fields, pieces, names, look, trail)
        if draft.size is None:
            return pieces, np.eye(4)
        box = box_around(pieces)
        stretch = about(np.zeros(3), np.diag(draft.size / np.ptp(box, axis=0)))
        return pieces, shifting(-box.mean(axis=0)) @ stretch

    def _worked(
        self, fields: Fields, pieces: list[BuiltPart], names: Names, look: Look, trail: list[str]
    ) -> list[BuiltPart]:
        for key, work in (("cut", cut), ("paint", painted)):
            written = fields.take(key, [])
            if written == [] or (key == "cut" and isinstance(written, bool)):
                continue
            parts = listed([written] if isinstance(written, dict) else written, fields.said(key))
            tools = self.members(parts, Names(names), look, trail, key)
            pieces = work(pieces, tools, self._budget)
        return pieces


def _shape(fields: Fields) -> str:
    valid = [*SHAPES, *GROUPS]
    written = fields.take("shape", "group" if fields.peek("parts") is not None else None)
    if not isinstance(written, str):
        raise Mistake(f'it needs "shape": {wording.listing(valid, 20, "or")}')
    shape = SHAPE_SYNONYMS.get(plain(written), plain(written))
    if shape not in valid:
        hint = wording.suggestion(shape, valid).rstrip(".")
        raise Mistake(f"there is no shape {shown(written)}. {hint}")
    if shape == "tube" and fields.peek("points") is None:
        if all(fields.peek(key) is None for key in ("from", "size", "height", "length")):
            raise Mistake('it needs "path": [[x, y, z], …], or "from" and "to"')
        return "cylinder"
    return shape


def _name(fields: Fields) -> str:
    name = fields.take("name", "")
    if not isinstance(name, str) or len(name) > 60 or not name.isprintable() or {*name} & {*"./"}:
        raise Mistake('"name" must be up to 60 characters, with no dot or slash')
    return name


def _called(written: object) -> str:
    """What helps to find it: its name, or else its shape."""
    keys = written if isinstance(written, dict) else {}
    word = keys.get("name") or keys.get("shape")
    return f" ({shown(word)})" if isinstance(word, str) else ""


def _check_extent(pieces: list[BuiltPart]) -> None:
    reach = abs(box_around(pieces)).max()
    if not reach <= 2 * LONGEST:
        raise Mistake(f"it reaches {wording.length(reach)} from the origin. Sizes are in metres")
    for piece in pieces:
        sides = np.linalg.norm(piece.places[:, :3, :3], axis=2) * np.ptp(piece.form.box, axis=0)
        if sides.min() < max(SHORTEST / 100, abs(piece.boxes).max() * 4e-6):
            raise Mistake("it is too thin to store, for its size and position. Make it thicker")
