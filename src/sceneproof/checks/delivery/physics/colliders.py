"""The rule that colliders fit what is drawn."""

from collections import defaultdict
from functools import cache

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.delivery.physics.base import (
    Found,
    Rig,
    axes_of,
    box_around,
    is_ground,
    outcome_of,
    size_of_box,
)
from sceneproof.checks.delivery.physics.contacts import filled_cavities, starting_collisions
from sceneproof.checks.delivery.survey import Fault
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.tolerances import CONTACT_DEPTH
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import PolygonMesh, Surface

_FAR_SHARE = 0.25
"""How far a side of the colliders' box may be off, as a share of the drawn box's longest."""
_THIN_SHARE = 0.25
"""Of a side of the drawn box: the least that the colliders' box spans there."""
_CONCAVE_SHARE = 0.03
"""Of a mesh's size: how far from it its hull lies, for the hull to be another shape."""
_ON_A_FACE = np.array([[2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6
_SWITCH_ON = "Its collisionEnabled is false: make that true"


@rule("delivery.colliders", "Every rigid body has a collider close to what is drawn", version=2)
def check_colliders(scene: Scene) -> Outcome:
    """Fails on a collider that is missing, switched off or unlike what is drawn, at time 0.

    - A body has no collider. A frame, and a body that a fixed joint holds, need none.
    - A side of the colliders' box is off by over 25% of the drawn box's longest side, or spans
      under a quarter of what is drawn there. Invisible and guide colliders count. A static prop
      whose colliders are all undrawn is held to this too.
    - A concave mesh on a moving body collides as raw triangles.
    - A collider fills a cavity that another body is in, or will drop into.
    - A link starts over 1 mm deep in something that it collides with.
    """
    finders = (
        _misfits,
        _static_misfits,
        _switched_off,
        _raw_triangles,
        filled_cavities,
        starting_collisions,
    )
    return outcome_of(scene, lambda rig: len(rig.own_bodies) + len(rig.solid[""]), *finders)


def _misfits(rig: Rig) -> Found:
    states = defaultdict[str | None, set[bool | None]](set)
    for node in rig.prims:
        states[rig.body_at(node.path)].add(_is_on(node, rig))
    for body in rig.own_bodies:
        weld, axes = rig.welds[body], axes_of(rig.bodies[body].pose)
        drawn, solid = ([x for each in weld for x in side[each]] for side in (rig.drawn, rig.solid))
        is_held = rig.is_welded(body) or (rig.is_kinematic(body) and body in rig.jointed)
        if is_held and not rig.solid[body]:
            continue
        if not solid:
            if drawn or body not in rig.jointed:
                yield body, _no_collider(body, states[body], rig)
        # A collider may stand for what is welded to its body, and the other way round.
        elif rig.drawn[body] and (fault := _misfit(drawn, solid, axes)):
            own = _misfit(rig.drawn[body], rig.solid[body], axes) if rig.solid[body] else fault
            yield from [(body, own)] if own else []


def _no_collider(body: str, states: set[bool | None], rig: Rig) -> Fault:
    if True in states:
        return "no-collider", "has a collider with no geometry. Put a mesh or shape beneath it"
    is_falling = body not in rig.jointed and rig.is_free(body)
    fact = f"is a rigid body with no collider, so it {'falls' if is_falling else 'passes'} through"
    fix = "Apply PhysicsCollisionAPI to a mesh or shape in it"
    return "no-collider", f"{fact} everything. {_SWITCH_ON if False in states else fix}"


def _is_on(node: Node, rig: Rig) -> bool | None:
    """None for a prim that is no collider."""
    return rig.collides(node.prim) if rig.collider_of(node.prim) == node.prim else None


def _misfit(drawn: list[Part], solid: list[Part], axes: Floats) -> Fault | None:
    is_as_drawn = [(x.path, x.shape) for x in drawn] == [(x.path, x.shape) for x in solid]
    if is_as_drawn or any(map(is_ground, solid)):
        return None
    seen, felt = box_around(drawn, axes), box_around(solid, axes)
    off, sides = np.abs(felt - seen).max(axis=0), seen[1] - seen[0]
    allowed = _FAR_SHARE * sides.max()
    # A thin collider that lies askew in its body has a thick box there.
    for each in (axes, axes_of(solid[0].pose)) if off[sides.argmax()] <= allowed else ():
        boxes = box_around(drawn, each), box_around(solid, each)
        wanted, found = (box[1] - box[0] for box in boxes)
        if ((found < _THIN_SHARE * wanted) & (wanted - found > 2 * CONTACT_DEPTH)).any():
            return "thin", _unlike("is much thinner than what is drawn", *boxes)
    if off.max() <= allowed:
        return None
    fact = f"is {wording.length(off.max())} off along its {wording.AXES[off.argmax()]}"
    return "far", _unlike(fact, seen, felt)


def _unlike(fact: str, seen: Floats, felt: Floats) -> str:
    sizes = f"it spans {size_of_box(felt)}, and what is drawn spans {size_of_box(seen)}"
    return f"has a collider that {fact}: {sizes}. Fit the collider to the geometry"


def _static_misfits(rig: Rig) -> Found:
    """Of a prop that does not move, and collides only by what it does not draw."""
    colliders = defaultdict[str, list[Part]](list)
    for part in rig.solid[""]:
        for path in lineage(part.path):
            colliders[path].append(part)
    for group in filter(None, dict.fromkeys(map(rig.prop_of, rig.solid[""]))):
        drawn, solid = rig.shown_in(group), colliders[group.path]
        if not drawn or any(rig.body_at(x.path) or rig.collider_of(x.prim) for x in drawn):
            continue
        is_one_prop = all(rig.prop_of(part) is group for part in solid)
        if is_one_prop and (fault := _misfit(drawn, solid, axes_of(group.pose))):
            yield group.path, fault


def _switched_off(rig: Rig) -> Found:
    """Where `_misfits` asks for no collider: on what is static or welded, with no other there."""
    boxes = cache(lambda body: boxes_of([x for x in rig.solid[body] if not is_ground(x)], 0.0))
    for path in (x.path for x in rig.prims if "physics:collisionEnabled" in x.names):
        node, body = rig.scene.layout.nodes[path], rig.body_at(path) or ""
        if _is_on(node, rig) is not False or (
            body and (rig.solid[body] or not rig.is_welded(body))
        ):
            continue
        parts = (*rig.shown_in(node), node.as_part())
        if own := [x for x in parts if x and isinstance(x.shape, Surface)]:
            centre = box_around(own).mean(axis=0)
            if box_gaps(boxes(body), np.array([centre, centre])).all():
                yield path, ("off", f"is a collider that things pass through. {_SWITCH_ON}")


def _raw_triangles(rig: Rig) -> Found:
    for body in filter(rig.is_free, rig.own_bodies):
        for part in rig.solid[body]:
            kind = rig.approximation(part.prim)
            if kind in ("none", "meshSimplification") and _is_concave(part):
                yield (
                    part.path,
                    (
                        "triangles",
                        "is a concave collider of raw triangles on a moving body, which most "
                        "engines replace with its hull. Apply PhysicsMeshCollisionAPI, with "
                        "convexDecomposition, sdf or convexHull as its approximation",
                    ),
                )


def _is_concave(part: Part) -> bool:
    """Whether its hull is far from it anywhere, as a lid is from a bowl."""
    if not isinstance(mesh := part.shape, PolygonMesh) or mesh.triangles.is_box:
        return False
    from sceneproof.geometry.body import Piece
    from sceneproof.geometry.distance import closest_points
    from sceneproof.scene.colliders import hull_of

    hull, points = hull_of(mesh).tessellated(0.0)
    probes = (_ON_A_FACE @ points[hull.triangles]).reshape(-1, 3)
    reach = _CONCAVE_SHARE * float(np.ptp(mesh.box, axis=0).max())
    return len(closest_points(Piece(*mesh.tessellated(0.0)), probes, reach)) < len(probes)
