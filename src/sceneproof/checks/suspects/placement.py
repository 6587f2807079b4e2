"""Objects that run into each other, or hang in the air, at time 0."""

from __future__ import annotations

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.clashes import clash_measurement
from sceneproof.checks.outcome import Measurement, Outcome, failed
from sceneproof.checks.suspects.objects import Objects, objects_of
from sceneproof.collision.clashes import object_clashes
from sceneproof.collision.floating import SupportGraph
from sceneproof.geometry.boxes import union
from sceneproof.scene.scene import Scene

_FLAT_SHARE = 0.01
"""A scene this thin against its height is a chart or a sign, which has no ground."""
_FALLS_MEASURED = 200


def check_overlap(scene: Scene) -> Outcome:
    """Reports objects that are in each other at time 0.

    It lets pass a depth of 1 mm, or of 0.2% of the smaller object's size, and the parts of one
    object. An object is the outermost prim of kind `component`, or an instance. In a scene with no
    components, each child of the default prim is one too.
    """
    found = objects_of(scene)
    objects = [each for each in found.objects if each.parts]
    if len(objects) < 2:
        return _outcome(found, [], 0)
    parts = [each.parts for each in objects]
    seen = [
        clash_measurement(clash, objects[clash.subject].path, objects[clash.target].path)
        for clash in object_clashes(parts, parts)
    ]
    return _outcome(found, seen, len(objects))


def check_floating(scene: Scene) -> Outcome:
    """Reports an object that no chain of things within 10 mm of each other links to the lowest
    geometry, at time 0.

    Geometry that belongs to no object can hold one up, but is never reported. A scene that is flat
    and upright, like a chart, has no ground and is not checked.
    """
    found = objects_of(scene)
    things = [each for each in (*found.objects, *found.rest) if each.parts]
    count = sum(bool(each.parts) for each in found.objects)
    if len(things) < 2 or not count:
        return _outcome(found, [], 0)
    support = SupportGraph([each.parts for each in things], scene.up)
    sides = np.ptp(union(support.snapshot.boxes), axis=0)
    if np.delete(sides, scene.up).min() < _FLAT_SHARE * sides[scene.up]:
        return Outcome(inspected=0, notes=["The scene is flat and upright, so it has no ground."])
    seen, feet = [], support.feet
    floating = [thing for thing in support.floating() if thing < count]
    for number, group in enumerate(support.groups(floating)):
        first, *others = (things[thing].path for thing in group if thing < count)
        fall = support.fall(group) if number < _FALLS_MEASURED else None
        height = fall.distance if fall else float(feet[group].min() - feet.min())
        over = things[fall.onto].path if fall else "the lowest geometry"
        message = f"floats {wording.length(height)} above {over}, touching nothing that is held up"
        if others:
            message += f"; {wording.listing(others)} {'go' if others[1:] else 'goes'} with it"
        place = support.snapshot.owner_boxes[group[0]].mean(axis=0)
        mend = -height * np.eye(3)[scene.up] if fall else None
        seen.append(failed(first, "floats", message, measured=height, place=place, mend=mend))
    return _outcome(found, seen, count)


def _outcome(found: Objects, seen: list[Measurement], inspected: int) -> Outcome:
    partial = [each.path for each in found.objects if each.unmeasured]
    notes = [f"Only the meshes and shapes of {wording.listing(partial)} count."] if partial else []
    return Outcome(seen, inspected, notes=notes, interval=(0.0, 0.0))
