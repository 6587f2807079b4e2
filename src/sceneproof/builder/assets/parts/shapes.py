"""The shapes by name, each with its line of the guide."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.builder.assets.parts import blocks, lettering, revolved, tubes
from sceneproof.builder.assets.parts.context import PartContext
from sceneproof.builder.assets.parts.limits import PartError
from sceneproof.builder.assets.parts.solids import PartSolid
from sceneproof.geometry.arrays import Floats


@dataclass(frozen=True)
class PartShape:
    make: Callable[[PartContext], PartSolid]
    keys: str
    """Its line in the guide."""
    has_own_coordinates: bool = False
    """Whether its points place it, rather than `at` giving its centre."""


SHAPES = {
    "box": PartShape(
        blocks.box,
        "size; round (edge radius); taper (scale of the top, or [x,y]; [1,0] is a roof); "
        "wall (hollows it) with open: top|bottom|front|back",
    ),
    "cylinder": PartShape(
        revolved.cylinder,
        "radius, height; top_radius; round; sides (6 is a nut); inner_radius (a pipe); "
        "wall (a cup) with open: top|bottom|both; arc (degrees from +X)",
    ),
    "cone": PartShape(revolved.cone, "a cylinder whose top_radius is 0"),
    "sphere": PartShape(revolved.sphere, "radius, or size for an ellipsoid"),
    "dome": PartShape(revolved.dome, "a sphere's upper half; wall"),
    "capsule": PartShape(
        revolved.capsule, "radius, height; top_radius. from, to are its balls' centres"
    ),
    "torus": PartShape(
        revolved.torus,
        "radius (to the tube's middle), thickness (the tube's diameter); arc. It lies flat",
    ),
    "wedge": PartShape(blocks.wedge, "size. A ramp that rises to the back"),
    "pyramid": PartShape(blocks.pyramid, "size"),
    "lathe": PartShape(
        revolved.lathe,
        "profile [[radius,z],…] from the bottom up; smooth or round; wall, open, sides, arc",
        has_own_coordinates=True,
    ),
    "extrude": PartShape(
        blocks.extrude,
        "outline [[a,b],…] in plane: xy|xz|yz; depth (half to each side); smooth or round",
        has_own_coordinates=True,
    ),
    "tube": PartShape(
        tubes.tube,
        "path [[x,y,z],…], radius (or a list, from start to end). A smooth curve, unless round "
        "gives a bend radius between straight runs; closed; ends: round; flat (0.1 is a leaf)",
        has_own_coordinates=True,
    ),
    "text": PartShape(
        lettering.text, "text, height (of a capital); depth. Upright, read from the front"
    ),
}


def make_solid(shape: PartShape, context: PartContext) -> PartSolid:
    """The shape's solid. If the context has a size, it is centred and stretched to that."""
    solid = shape.make(context)
    context.budget.spend("made", solid.manifold.num_tri())
    if solid.manifold.is_empty():
        raise PartError("it has no volume. Check its sizes")
    if context.size is not None:
        middle, stretch = solid.box.mean(axis=0), context.size / np.ptp(solid.box, axis=0)
        solid = replace(
            solid, manifold=solid.manifold.translate(tuple(-middle)).scale(tuple(stretch))
        )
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
