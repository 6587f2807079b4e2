"""Rules that point at likely trouble with no contract at all."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.clash_list import ClashList
from sceneproof.checks.objects import objects_of, with_assemblies_opened
from sceneproof.checks.outcome import Measurement, Outcome, failed, suspect_rule
from sceneproof.collision.clashes import object_clashes
from sceneproof.collision.contact_graph import SupportGraph
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import box_gaps, transform, union
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.motion.pose import Chain, Pose
from sceneproof.geometry.motion.steps import translations
from sceneproof.geometry.motion.timeline import Span, grid, interval_at, merge
from sceneproof.geometry.registration import fitted_rotations
from sceneproof.geometry.tolerances import ROUNDOFF, SLACK, THIN_SHARE
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Primitive, Surface, Unmeasurable
from sceneproof.scene.swept import is_dense, is_swept

_FLAT_SHARE = 0.01
"""A scene this thin against its height is a chart or a sign, which has no ground."""
_FALLS_MEASURED = 200
_MOST_CHANGE = 0.02
_THIN = 0.05
"""Of the longest side. A sheet that bends or a cable that sags has not changed its size."""
_MOST_MOMENTS = 2000
_MOST_PLACES = 20_000_000


@dataclass(frozen=True, slots=True)
class _Thing:
    """An object as these rules measure it."""

    path: str
    parts: list[Part]
    boxes: list[Part]
    """Stand-ins for what cannot be measured, and for hair or grass, which is rooted in things."""
    is_bounded: bool
    """Whether all that it holds is in `parts` or within `boxes`."""

    @staticmethod
    def of(subject: Subject) -> _Thing:
        dense = [part for part in subject.parts if is_dense(part.shape)]
        parts = [x for x in subject.parts if x not in dense] if dense else subject.parts
        boxes = [_as_box(part) for part in dense + subject.unmeasured]
        return _Thing(subject.path, parts, list(filter(None, boxes)), all(boxes))


def _as_box(part: Part) -> Part | None:
    shape = part.shape
    assert isinstance(shape, Surface | Unmeasurable)
    if (box := shape.at(0.0).box if isinstance(shape, Surface) else shape.box) is None:
        return None
    halves = (box[1] - box[0]) / 2
    x, y, z = np.maximum(halves, THIN_SHARE * halves.max() + ROUNDOFF).tolist()
    pose = Pose(translations(box.mean(axis=0))).then(part.pose)
    return replace(part, shape=Primitive(Implicit("cube", (x, y, z))), pose=pose)


@suspect_rule("suspect.overlap", "Separate objects do not run into each other", version=2)
def check_overlap(scene: Scene) -> Outcome:
    """Reports objects that are in each other at time 0.

    It lets pass a depth of 1 mm, or of 0.2% of the smaller object's size, and the parts of one
    object. An object is the outermost prim of kind `component`, or an instance. In a scene with no
    components, each child of the default prim is one too, and so is each part of a CAD assembly.
    That is a child whose kind or name says so, or an only Xform with no UVs, subdivision, skeleton
    or rigid body. To say that it is one prop, give it the kind `component`.

    In IFC each element is an object, and overlaps that the model declares are left out.
    """
    things = list(map(_Thing.of, with_assemblies_opened(objects_of(scene), scene)))
    objects = [each for each in things if each.parts]
    parts = [each.parts for each in objects]
    paths = [each.path for each in objects]
    listed = ClashList(scene, paths, paths)
    clashes = listed.undeclared(object_clashes(parts, parts) if objects[1:] else ())
    seen = list(map(listed.measurement, clashes))
    outcome = _outcome(_may_meet_unmeasured(things), seen, len(objects) if objects[1:] else 0)
    return replace(outcome, notes=outcome.notes + listed.notes)


def _may_meet_unmeasured(things: list[_Thing]) -> list[_Thing]:
    """Those with geometry that is not measured, and whose box reaches another thing's."""
    found = [thing for thing in things if not thing.is_bounded]
    if any(thing.boxes for thing in things):
        owners = np.repeat(np.arange(len(things)), [len(x.parts + x.boxes) for x in things])
        boxes = boxes_of([part for thing in things for part in thing.parts + thing.boxes], 0.0)
        for index, thing in enumerate(things):
            own = boxes_of(thing.boxes, 0.0) if thing.boxes and thing.is_bounded else ()
            if any((box_gaps(boxes[owners != index], box) == 0).any() for box in own):
                found.append(thing)
    return found


@suspect_rule(
    "suspect.floating", "Every object touches something that leads to the ground", version=2
)
def check_floating(scene: Scene) -> Outcome:
    """Reports an object that no chain of things within 10 mm of each other links to the lowest
    geometry, at time 0.

    Geometry that belongs to no object can hold one up, but is never reported. What cannot be
    measured counts as its box. A scene that is flat and upright, like a chart, is not checked.
    """
    found = objects_of(scene)
    objects, rest = (list(map(_Thing.of, each)) for each in (found.objects, found.rest))
    boundless = [each for each in objects + rest if not each.is_bounded]
    things = [each for each in objects if each.parts]
    count = len(things)
    things += [each for each in objects if each.boxes and not each.parts]
    things += [each for each in rest if each.parts or each.boxes]
    if len(things) < 2 or not count:
        return _outcome(boundless, [], 0)
    support = SupportGraph([each.parts + each.boxes for each in things], scene.up)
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
    return _outcome(boundless, seen, count)


def _outcome(partial: list[_Thing], seen: list[Measurement], inspected: int) -> Outcome:
    names = wording.listing([each.path for each in partial]) if partial else ""
    notes = [f"Only the meshes and shapes of {names} count."] if partial else []
    return Outcome(seen, inspected, notes=notes, interval=(0.0, 0.0))


@suspect_rule("suspect.stretch", "No unskinned mesh changes size by over 2% as it moves", version=2)
def check_stretch(scene: Scene) -> Outcome:
    """Reports an unskinned mesh that has a side whose length changes by over 2%.

    It is sampled at the keys and halfway between them. Scaling to nothing, the thin side of a sheet
    that ripples, meshes whose faces change, and curves or points that move are not reported.
    """
    span, seen, inspected = scene.clock.whole, [], 0
    frames: dict[Chain, tuple[Floats, Floats]] = {}
    for part in scene.layout.parts if not span.is_moment else ():
        shape, chain = part.shape.cage, part.pose.chain
        if not (part.changes and isinstance(shape, Surface) and part.shown.ever(span)):
            continue
        if shape.skinned or len(shape.breaks) or (is_swept(shape) and shape.deforms):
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
    middle = transform(part.shape.cage.at(time).box, part.pose.at(time)).mean(axis=0)
    change = float(greatest[axis] - least[axis])
    return failed(part.name, "stretches", message, measured=change, time=time, place=middle)


RULES = (check_stretch, check_overlap, check_floating)
