"""Faults in how colliders meet: links that start in collision, and cavities that are filled."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.delivery.physics.base import Found, Rig, box_around, is_ground
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import BoxTree, padded
from sceneproof.geometry.tolerances import CONTACT_DEPTH, FAR
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, surface_of
from sceneproof.scene.rereading import key_of
from sceneproof.scene.shapes import PolygonMesh

_CAVITY_SHARE = 0.1
"""Of a thing's longest side: how far a collider must lie above its surface to fill a cavity."""
_ASIDE = np.array([1.618e-5, 2.718e-5])
"""Metres. A plumb line is moved so, since one through a centre often meets an edge."""


def _colliders(rig: Rig) -> tuple[list[str], list[Part]]:
    """Each collider's body, and the collider."""
    pairs = [(body, part) for body, parts in rig.solid.items() for part in parts]
    return [body for body, _ in pairs], [part for _, part in pairs]


def _move_apart(rig: Rig, first: str, second: str) -> bool:
    return (rig.is_free(first) or rig.is_free(second)) and rig.welded[first] != rig.welded[second]


def _filtered(rig: Rig, parts: list[Part]) -> set[tuple[int, int]]:
    return rig.filtered_pairs([part.instancer or part.path for part in parts])


def starting_collisions(rig: Rig) -> Found:
    """One fault for each link, which names the deepest."""
    depths = defaultdict[str, dict[str, float]](dict)
    for body, other, depth in _overlaps(rig):
        depths[body][other] = max(depths[body].get(other, 0.0), depth)
    for body, met in depths.items():
        other = max(met, key=met.__getitem__)
        fact = f"starts {wording.length(round(met[other], 4))} deep in {other}"
        fact += f", and in {wording.counted(len(met) - 1, 'more thing')}" if len(met) > 1 else ""
        fix = "Change the pose or the colliders, or filter the pair with PhysicsFilteredPairsAPI"
        yield body, ("in-collision", f"{fact}, so an engine pushes them apart. {fix}")


def _overlaps(rig: Rig) -> Iterator[tuple[str, str, float]]:
    """A link, what it is in, and how deep. What is welded to either side of a joint may meet."""
    links = set(filter(rig.is_free, rig.jointed.intersection(rig.own_bodies)))
    if not any(rig.solid[body] for body in links):
        return
    from sceneproof.geometry.overlap import penetration
    from sceneproof.scene.bodies import body_of

    def welds(*bodies: str) -> frozenset[str]:
        return frozenset(body and rig.welds[body][0] for body in bodies)

    bodies, parts = _colliders(rig)
    own = [number for number, body in enumerate(bodies) if body in links]
    adjacent = {welds(*joint.bodies) for joint in rig.joint_at.values() if all(joint.bodies)}
    order = {body: number for number, body in enumerate(rig.links) if body in links}
    boxes = boxes_of(parts, 0.0)
    rows, others = BoxTree(boxes).near(boxes[own], 0.0)
    pairs = [
        (one, other)
        for one, other in zip(np.array(own)[rows].tolist(), others.tolist(), strict=True)
        if order.get(bodies[other], -1) < order[bodies[one]]
        if _move_apart(rig, bodies[one], bodies[other])
        if welds(bodies[one], bodies[other]) not in adjacent
    ]
    near = sorted({number for pair in pairs for number in pair})
    filtered = {(near[i], near[j]) for i, j in _filtered(rig, [parts[each] for each in near])}
    posed = cache(lambda number: body_of([parts[number]], 0.0, CONTACT_DEPTH / 5))
    for one, other in pairs:
        is_filtered = (min(one, other), max(one, other)) in filtered
        if not is_filtered and (overlap := penetration(posed(one), posed(other), CONTACT_DEPTH)):
            yield bodies[one], bodies[other] or parts[other].name, overlap.depth


def filled_cavities(rig: Rig) -> Found:
    """A plumb line through the centre of one collider meets another where nothing is drawn."""
    if not any(map(rig.is_free, rig.bodies)):
        return
    bodies, parts = _colliders(rig)
    drawn = {key_of(part): part for each in rig.drawn.values() for part in each}
    looks = [
        _look(x, body, drawn.get(key_of(x)), rig) for body, x in zip(bodies, parts, strict=True)
    ]
    if len(parts) < 2 or not any(looks):
        return
    up, boxes = rig.scene.up, boxes_of(parts, 0.0)
    centres = boxes.mean(axis=1)
    plumbs = np.stack((centres, centres), axis=1)
    plumbs[[rig.is_free(x) and x not in rig.jointed for x in bodies], 0, up] = -FAR
    rows, columns = BoxTree(boxes).near(plumbs, 0.0)
    nearest_first = np.lexsort((-boxes[columns, 1, up], rows))
    # Only a line that passes something hollow is followed, and only to where it first lands.
    landed = set(rows.tolist()) - {row for row, x in zip(rows, columns, strict=True) if looks[x]}
    reported = set[str]()
    for user, holder in zip(rows[nearest_first], columns[nearest_first], strict=True):
        pair, centre = (bodies[user], bodies[holder]), centres[user]
        if user in landed or not _move_apart(rig, *pair):
            continue
        if all(pair) and rig.trees[pair[0]] is rig.trees[pair[1]] and rig.links[pair[0]].joints:
            continue  # That is a link in collision.
        felt = _heights(parts[holder], centre, up)
        if not (felt < centre[up]).any():
            continue
        landed.add(user)
        if not (look := looks[holder]) or parts[holder].path in reported:
            continue
        if _is_over_cavity(centre, felt, look, up) and not _filtered(
            rig, [parts[user], parts[holder]]
        ):
            reported.add(parts[holder].path)
            state = "is in" if (felt > centre[up]).sum() % 2 else "would drop into"
            yield (
                parts[holder].path,
                (
                    "fills-cavity",
                    f"is a collider that fills a cavity which {bodies[user] or parts[user].name} "
                    f"{state}. Use convexDecomposition or sdf, or a collider for each wall",
                ),
            )


def _look(collider: Part, body: str, own: Part | None, rig: Rig) -> list[Part]:
    """What is drawn for a collider, if that can be hollow where the collider is not."""
    if is_ground(collider):
        return []
    if own is not None:
        if not isinstance(cage := own.shape.cage, PolygonMesh):
            return []
        return [own] if cage is not collider.shape and not cage.triangles.is_box else []
    if body:
        return rig.drawn[body]
    return rig.shown_in(group) if (group := rig.prop_of(collider)) else []


def _is_over_cavity(centre: Floats, felt: Floats, look: list[Part], up: int) -> bool:
    """`felt` has the heights at which the plumb line meets the collider."""
    box, level = box_around(look), centre[up]
    crossings = [_heights(part, centre, up) for part in look]
    if any((each > level).sum() % 2 for each in crossings):
        return False  # It is in the drawn solid too.
    seen = np.concatenate(crossings)
    is_inside = (felt > level).sum() % 2
    stop = np.where(np.arange(3) == up, level if is_inside else felt[felt < level].max(), centre)
    inner = padded(box, CONTACT_DEPTH)
    if (stop < inner[0]).any() or (stop > inner[1]).any():
        return False  # The collider is merely too large.
    floor = max(seen[seen < level].max(initial=-FAR), felt.min())
    return bool(is_inside or stop[up] - floor > _CAVITY_SHARE * (box[1] - box[0]).max())


def _heights(part: Part, through: Floats, up: int) -> Floats:
    """Where an upright line meets a part's surface."""
    mesh, points = surface_of(part, 0.0, CONTACT_DEPTH)
    corners = points[mesh.triangles]
    plan = np.delete(corners - through, up, axis=2) - _ASIDE
    after, last = np.roll(plan, -1, axis=1), np.roll(plan, -2, axis=1)
    weights = after[..., 0] * last[..., 1] - after[..., 1] * last[..., 0]
    met = (weights > 0).all(axis=1) | (weights < 0).all(axis=1)
    return np.asarray((weights * corners[..., up])[met].sum(axis=1) / weights[met].sum(axis=1))
