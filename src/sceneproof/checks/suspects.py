"""Rules that point at likely trouble with no contract at all, and the objects that they see."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from pxr import Kind, Usd

from sceneproof.basics import wording
from sceneproof.checks.outcome import Measurement, Outcome, failed, suspect_rule
from sceneproof.checks.pairing import clash_measurement
from sceneproof.collision.clashes import object_clashes
from sceneproof.collision.contact_graph import SupportGraph
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.timeline import Span, grid, interval_at, merge
from sceneproof.geometry.registration import fitted_rotations
from sceneproof.geometry.tolerances import ROUNDOFF, SLACK
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface, Unmeasurable

_FLAT_SHARE = 0.01
"""A scene this thin against its height is a chart or a sign, which has no ground."""
_FALLS_MEASURED = 200
_MOST_CHANGE = 0.02
_THIN = 0.05
"""Of the longest side. A sheet that bends or a cable that sags has not changed its size."""
_MOST_MOMENTS = 2000
_MOST_PLACES = 20_000_000
_FOUND: WeakKeyDictionary[Scene, Objects] = WeakKeyDictionary()


@dataclass(frozen=True)
class Objects:
    """What is shown at time 0."""

    objects: list[Subject]
    rest: list[Subject]
    """Each gprim that belongs to no object. It can bear one, but is never itself suspect."""


def objects_of(scene: Scene) -> Objects:
    if scene not in _FOUND:
        _FOUND[scene] = _find(scene)
    return _FOUND[scene]


def _find(scene: Scene) -> Objects:
    layout = scene.layout
    owners: list[Node | None] = [None] * len(layout.parts)
    has_components, end = False, 0
    for node in layout.nodes.values():
        if node.start < end or node.start == node.stop:
            continue
        is_component = _is_component(node.prim)
        has_components |= is_component
        if is_component or node.instances or node.prim.IsInstance():
            end = node.stop
            for each in node.instances or [node]:
                owners[each.start : each.stop] = [each] * (each.stop - each.start)
    if not has_components:
        for node in _top_level(scene):
            for index in range(node.start, node.stop):
                owners[index] = owners[index] or node
    objects: dict[Node, Subject] = {}
    rest: list[Subject] = []
    for part, owner in zip(layout.parts, owners, strict=True):
        if not (isinstance(part.shape, Surface | Unmeasurable) and part.shown.at(0.0)):
            continue
        if owner is None:
            alone = Subject(part.name, part.prim, part.pose, clock=scene.clock, up_axis=scene.up)
            rest.append(_with(alone, part))
        else:
            if owner not in objects:
                objects[owner] = Subject.of(owner, scene)
            _with(objects[owner], part)
    return Objects(list(objects.values()), rest)


def _is_component(prim: Usd.Prim) -> bool:
    kind = prim.GetKind()
    return kind == "component" or (bool(kind) and Kind.Registry.IsA(kind, "component"))


def _with(subject: Subject, part: Part) -> Subject:
    (subject.parts if isinstance(part.shape, Surface) else subject.unmeasured).append(part)
    return subject


def _top_level(scene: Scene) -> list[Node]:
    """The default prim's children. Without a default prim, the only root's, or else the roots."""
    stage, nodes = scene.stage, scene.layout.nodes

    def drawn_children(prim: Usd.Prim) -> list[Node]:
        found = (nodes.get(child.GetPath().pathString) for child in prim.GetChildren())
        return [node for node in found if node and node.start < node.stop]

    if default := stage.GetDefaultPrim():
        return drawn_children(default)
    roots = drawn_children(stage.GetPseudoRoot())
    return drawn_children(roots[0].prim) if len(roots) == 1 else roots


@suspect_rule("suspect.overlap", "Separate objects do not run into each other")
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


@suspect_rule("suspect.floating", "Every object touches something that leads to the ground")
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


@suspect_rule("suspect.stretch", "No unskinned mesh changes size by over 2% as it moves")
def check_stretch(scene: Scene) -> Outcome:
    """Reports an unskinned mesh that has a side whose length changes by over 2%.

    It is sampled at the keys and halfway between them. Scaling to nothing, the thin side of a sheet
    that ripples, and meshes whose faces change are not reported.
    """
    span, seen, inspected = scene.clock.whole, [], 0
    frames: dict[Chain, tuple[Floats, Floats]] = {}
    for part in scene.layout.parts if not span.is_moment else ():
        shape, chain = part.shape, part.pose.chain
        if not (part.changes and isinstance(shape, Surface) and part.shown.ever(span)):
            continue
        if shape.skinned or len(shape.breaks):
            continue
        inspected += 1
        if len(shape.keys):
            times, sides = _deformed_sides(part, shape, span)
        elif chain.rigid_tail < len(chain.steps):
            if chain not in frames:
                times = _moments(chain.keys, span, _MOST_MOMENTS)
                frames[chain] = times, chain.matrices(times)[:, :3, :3]
            times, linear = frames[chain]
            box = shape.at(0.0).box
            sides = lengths(part.pose.matrix[:3, :3] @ linear) * (box[1] - box[0])
        else:
            continue
        # Scaling to nothing is how many tools hide a thing, and it grows back the same way.
        shown = part.shown.states[interval_at(part.shown.keys, times)] & sides.any(axis=1)
        deforms = bool(len(shape.keys))
        if shown.any() and (found := _change(part, times[shown], sides[shown], deforms)):
            seen.append(found)
    return Outcome(seen, inspected, interval=(span.start, span.end))


def _moments(keys: Floats, span: Span, most: int) -> Floats:
    """The keys and the times halfway between them, where a blend of two poses is at its worst."""
    cuts = grid(keys, span.start, span.end)
    times = np.sort(np.concatenate((cuts, (cuts[:-1] + cuts[1:]) / 2)))
    return times[:: len(times) // most * 2 + 1]


def _deformed_sides(part: Part, shape: Surface, span: Span) -> tuple[Floats, Floats]:
    """Its sides along its main axes, with its best rigid move taken out."""
    count = len(shape.points_at(span.start))
    times = _moments(merge((shape.keys, part.pose.chain.keys)), span, max(8, _MOST_PLACES // count))
    rest, axes, sides = None, np.eye(3), np.zeros((len(times), 3))
    for index, time in enumerate(times.tolist()):
        if not part.shown.at(time):
            continue
        points = transform(shape.points_at(time), part.pose.at(time))
        if rest is None:
            rest, axes = points, np.linalg.eigh(np.cov(points.T) if len(points) > 1 else axes)[1]
        turn = fitted_rotations(rest, points[None])[0] if len(points) == len(rest) else np.eye(3)
        sides[index] = np.ptp(points @ turn.T @ axes, axis=0)
    return times, sides


def _change(part: Part, times: Floats, sides: Floats, deforms: bool) -> Measurement | None:
    least, greatest = sides.min(axis=0), sides.max(axis=0)
    counts = sides[0] > (_THIN if deforms else ROUNDOFF) * sides[0].max()
    shares = np.where(counts, (greatest - least) / np.where(counts, sides[0], 1), 0)
    axis = int(np.where(shares > _MOST_CHANGE, greatest - least, -1).argmax())
    if shares[axis] <= _MOST_CHANGE + SLACK:
        return None
    index = int(np.abs(sides[:, axis] - sides[0, axis]).argmax())
    was, now, time = sides[0, axis], sides[index, axis], float(times[index])
    share = wording.number(100 * abs(now / was - 1), 3)
    message = (
        f"{'shortens' if now < was else 'lengthens'} by {share}%: "
        f"a side is {wording.length(was)} at {wording.seconds(times[0])} and "
        f"{wording.length(now)} at {wording.seconds(time)}"
    )
    assert isinstance(part.shape, Surface)
    middle = transform(part.shape.at(time).box, part.pose.at(time)).mean(axis=0)
    change = float(greatest[axis] - least[axis])
    return failed(part.name, "stretches", message, measured=change, time=time, place=middle)


RULES = (check_stretch, check_overlap, check_floating)
