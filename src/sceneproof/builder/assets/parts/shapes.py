"""The shapes by name, each with its line of the guide."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.builder.assets.parts import blocks, lettering, tubes, turned
from sceneproof.builder.assets.parts.draft import PartContext
from sceneproof.builder.assets.parts.limits import Mistake
from sceneproof.builder.assets.parts.pieces import PartSolid
from sceneproof.geometry.arrays import Floats


@dataclass(frozen=True)
class PartShape:
    make: Callable[[PartContext], PartSolid]
    keys: str
    drawn: bool = False
    """Whether its points say where it is."""


SHAPES = {
    "box": PartShape(
        blocks.box,
        "size; round (edge radius); taper (scale of the top, or [x,y]; [1,0] is a roof); "
        "wall (hollows it) with open: top|bottom|front|back",
    ),
    "cylinder": PartShape(
        turned.cylinder,
        "radius, height; top_radius; round; sides (6 is a nut); inner_radius (a pipe); "
        "wall (a cup) with open: top|bottom|both; arc (degrees from +X)",
    ),
    "cone": PartShape(turned.cone, "a cylinder whose top_radius is 0"),
    "sphere": PartShape(turned.sphere, "radius, or size for an ellipsoid"),
    "dome": PartShape(turned.dome, "a sphere's upper half; wall"),
    "capsule": PartShape(
        turned.capsule, "radius, height; top_radius. from, to are its balls' centres"
    ),
    "torus": PartShape(
        turned.torus,
        "radius (to the tube's middle), thickness (the tube's diameter); arc. It lies flat",
    ),
    "wedge": PartShape(blocks.wedge, "size. A ramp that rises to the back"),
    "pyramid": PartShape(blocks.pyramid, "size"),
    "lathe": PartShape(
        turned.lathe,
        "profile [[radius,z],…] from the bottom up; smooth or round; wall, open, sides, arc",
        drawn=True,
    ),
    "extrude": PartShape(
        blocks.extrude,
        "outline [[a,b],…] in plane: xy|xz|yz; depth (half to each side); smooth or round",
        drawn=True,
    ),
    "tube": PartShape(
        tubes.tube,
        "path [[x,y,z],…], radius (or a list, from start to end). A smooth curve, unless round "
        "gives a bend radius between straight runs; closed; ends: round; flat (0.1 is a leaf)",
        drawn=True,
    ),
    "text": PartShape(
        lettering.text, "text, height (of a capital); depth. Upright, read from the front"
    ),
}


def made(shape: PartShape, draft: PartContext) -> PartSolid:
    """Stretched to the draft's size, if it has one, and then centred."""
    form = shape.make(draft)
    draft.budget.spend("made", form.solid.num_tri())
    if form.solid.is_empty():
        raise Mistake("it has no volume. Check its sizes")
    if draft.size is not None:
        middle, stretch = form.box.mean(axis=0), draft.size / np.ptp(form.box, axis=0)
        form = replace(form, solid=form.solid.translate(tuple(-middle)).scale(tuple(stretch)))
        draft.path = None if draft.path is None else (draft.path - middle) * stretch
    return _bent(form, draft) if "bend" in draft.fields else form


def _bent(form: PartSolid, draft: PartContext) -> PartSolid:
    """Wrapped round an upright cylinder behind it, or in front for a negative radius."""
    radius = draft.fields.number("bend", None, -1e4, 1e4)
    (x, y, _), (width, depth, _) = form.box.mean(axis=0), np.ptp(form.box, axis=0)
    if abs(radius) <= max(width / (2 * np.pi), depth / 2):
        raise Mistake('"bend" is the radius of a curve, and too tight for this part. Raise it')

    def wrapped(points: Floats) -> Floats:
        angle, reach = (points[:, 0] - x) / radius, radius - (points[:, 1] - y)
        flat = x + reach * np.sin(angle), y + radius - reach * np.cos(angle)
        return np.column_stack([*flat, points[:, 2]])

    # Only edges across the bend need dividing, so the other axes are squashed meanwhile.
    step = abs(radius) * 0.12 / draft.budget.detail
    squash = np.minimum([1, 1, 1], [1, *(step / 2 / np.ptp(form.box, axis=0)[1:])])
    points, triangles = form.arrays
    draft.budget.spend("made", int(((np.ptp(points[triangles, 0], axis=1) / step) ** 2).sum()))
    solid = form.solid.scale(tuple(squash)).refine_to_length(step).scale(tuple(1 / squash))
    return replace(form, solid=solid.warp_batch(wrapped), turned=False)
