"""Letting subjects go under gravity, with all else fixed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from manifold3d import Manifold
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.basics.errors import LimitError
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, transform, union
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.track import batches
from sceneproof.geometry.topology import components
from sceneproof.physics.balance import LONGEST_WATCH, Fall, falls
from sceneproof.physics.joints import holding_joints
from sceneproof.physics.lumps import faceted, lumps_of, triangles_of
from sceneproof.physics.properties import EARTH, Properties
from sceneproof.physics.rounding import rounded
from sceneproof.physics.running import Motion, Overlaps, run
from sceneproof.physics.world import Collider, RigidBody, Untranslatable, World, too_intricate
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface, Unmeasurable

MOST_SUBJECTS = 2000
_STEP = 0.002
_ROAMING = 2.0
"""Metres. Fixed things farther than this to the side of every subject are left out."""
_NUDGE = np.array([0.6, 0.64, 0.48]) / 10
"""A spin that moves a point by this share of the tolerance, so that no knife-edge balance lasts."""
_JAM = 1e-3


@dataclass(frozen=True)
class Move:
    """What became of one subject. Metres, degrees and seconds, along the world's axes."""

    subject: str
    distance: float
    """The largest move of a point."""
    time: float | None
    """When it first passed the tolerance. None if it stayed until the time was up."""
    balanced: bool
    """It passed the tolerance after that, in falling from a balance."""
    start: Floats
    """Its centre of mass."""
    shift: Floats
    """Of its centre of mass, at the end."""
    turn: float
    supports: list[str]
    """What it pressed on, the earliest first."""
    sunk: tuple[str, float] | None
    """What it started deepest in, and how deep."""
    doubt: str | None
    """Why neither its staying nor its moving can be trusted. Reads on from the subject."""

    @property
    def moved(self) -> bool:
        return self.balanced or self.time is not None


@dataclass(frozen=True)
class Settling:
    moves: list[Move]
    """One for each subject, in their order."""
    notes: list[str]


def settle(
    scene: Scene,
    subjects: Sequence[Subject],
    seconds: float = 2.0,
    tolerance: float = 0.001,
    at: float = 0.0,
) -> Settling:
    """Let go of the subjects together, each as one rigid body, from their poses at a time.

    Raises `MissingEngine` without the physics extra, and `Untranslatable` for unusable input.
    """
    if not subjects:
        return Settling([], [])
    if len(subjects) > MOST_SUBJECTS:
        raise LimitError(
            f"{len(subjects):,} subjects are more than the {MOST_SUBJECTS:,} that can be let go "
            "together. Divide the selection among several requirements."
        )
    properties = Properties(scene, at)
    world = World(properties.gravity(), properties.assumed)
    if not world.gravity.any():
        world.gravity = -EARTH * np.eye(3)[scene.up]
        world.assumed.add(f"gravity of {EARTH} m/s², where the scene authors 0")
    for subject in subjects:
        parts = subject.parts_at(at)
        top = _weighed_prim(scene, subject)
        if not parts or not (inertia := properties.inertia(top, parts, subject.name)):
            raise Untranslatable(f"{subject.name} has no surface; leave it out of the selection")
        body = RigidBody(subject.name, inertia, union(boxes_of(parts, at)))
        body.spin = _NUDGE * tolerance / seconds / body.size
        world.bodies.append(body)
        world.colliders += [_collider(part, body, properties, at) for part in parts]
    _round_off(world)
    world.colliders += _surroundings(scene, subjects, world, properties, at)
    motion = run(world, seconds, _STEP, min(max(tolerance / 20, 1e-6), 2e-4), settling=True)
    reader = _Reader(world, motion, tolerance, [_points(each, at) for each in subjects])
    holders = holding_joints(scene, [subject.name for subject in subjects])
    found = falls(motion.engine, reader.stayed)
    moves = [reader.move(number, found.get(number), joint) for number, joint in enumerate(holders)]
    simulated = f"Simulated by {motion.engine.name}; all but the subjects is fixed."
    return Settling(moves, [simulated, *world.assumed.sentences()])


def _weighed_prim(scene: Scene, subject: Subject) -> Usd.Prim:
    """The outermost prim that draws the subject and nothing else, whose mass is the subject's."""
    nodes = scene.layout.nodes
    if (node := nodes.get(subject.name)) is None:
        return subject.prim
    while (above := nodes.get(node.path.rpartition("/")[0])) is not None:
        if (above.start, above.stop) != (node.start, node.stop):
            break
        node = above
    return node.prim


def _collider(part: Part, body: RigidBody | None, properties: Properties, at: float) -> Collider:
    lumps = lumps_of(form_of(part, at), part.pose.at(at))
    finish = properties.finish(part.prim)
    # Whether it stays is a matter of static friction, which the nudge must not break.
    return Collider(part.name, body, lumps, replace(finish, dynamic=finish.static))


def _round_off(world: World) -> None:
    down = world.gravity / np.linalg.norm(world.gravity)
    for collider in world.colliders:
        if len(collider.lumps) == 1 and (smooth := rounded(collider.lumps[0], down)):
            collider.lumps = [smooth]
            world.assumed.add("a faceted ball or roller on a corner is round", collider.name)


def _surroundings(
    scene: Scene, subjects: Sequence[Subject], world: World, properties: Properties, at: float
) -> list[Collider]:
    taken = {(part.path, part.instance) for subject in subjects for part in subject.parts}
    parts = []
    for part in scene.layout.parts:
        if (part.path, part.instance) in taken or not part.shown.at(at):
            continue
        if isinstance(part.shape, Surface):
            parts.append(part)
        elif isinstance(part.shape, Unmeasurable):
            world.assumed.add("what has no measurable surface bears nothing", part.name)
    if not parts:
        return []
    boxes, own = boxes_of(parts, at), np.array([body.box for body in world.bodies])
    near = np.zeros(len(parts), dtype=bool)
    for box in own:
        fall = world.gravity / np.linalg.norm(world.gravity) * 1e4
        reach = _ROAMING + np.ptp(box, axis=0).max()
        near |= box_gaps(union(np.array([box, box + fall])), boxes) <= reach
    everything = union(np.concatenate((boxes, own)))
    found = []
    for index in np.flatnonzero(near).tolist():
        part, box = parts[index], boxes[index]
        found.append(_collider(part, None, properties, at))
        if not ((own[:, 0] >= box[0] - _JAM) & (own[:, 1] <= box[1] + _JAM)).all(axis=1).any():
            continue
        mesh, points = triangles_of(form_of(part, at))
        shells = faceted(mesh, points, part.pose.at(at))
        left_handed = part.prim.GetAttribute("orientation").Get() == "leftHanded"
        faces_in = (mesh.shells.sides == (1 if left_handed else -1)).all()
        encloses = faces_in or np.allclose(box, everything, atol=_JAM)
        if not (mesh.closed and encloses and len(shells) == 1 and shells[0].hulls[0].exact):
            continue
        if any(shells[0].holds(body.inertia.centre, 1e-9) for body in world.bodies):
            shells[0].hollow()
            found[-1].lumps = [*shells]
            world.assumed.add("a closed shape around the subjects is a hollow room", part.name)
            if not faces_in:
                found[-1].doubt = (
                    f"is inside {part.name}, which may be a room or a solid; "
                    "turn a room's faces inwards, or give it a floor of its own"
                )
    return found


def _points(subject: Subject, at: float) -> Floats:
    """Those that can move farthest: the corners of its hull."""
    parts = subject.parts_at(at)
    clouds = [form_of(p, at).tessellated(np.ptp(form_of(p, at).box) / 200)[1] for p in parts]
    points = np.vstack([transform(c, p.pose.at(at)) for c, p in zip(clouds, parts, strict=True)])
    hull = np.array(Manifold.hull_points(points).to_mesh64().vert_properties)
    return hull[:, :3] if len(hull) else points


class _Reader:
    def __init__(
        self, world: World, motion: Motion, tolerance: float, points: list[Floats]
    ) -> None:
        self._world, self._motion, self._tolerance = world, motion, tolerance
        self._points = points
        numbers = {body: number for number, body in enumerate(world.bodies)}
        self._owners = [-1 if c.body is None else numbers[c.body] for c in world.colliders]
        self._reaches = [
            self._reach(number, motion.places[:, number], motion.turns[:, number])
            for number in range(len(points))
        ]
        self._left = [
            float(motion.times[over.argmax()]) if (over := reach > tolerance + 1e-6).any() else None
            for reach in self._reaches
        ]
        self.stayed = np.array([left is None for left in self._left])
        self._partners: list[list[int]] = [[] for _ in world.bodies]
        links = []
        for first, second in motion.touches:
            for own, other in ((first, second), (second, first)):
                if self._owners[own] >= 0:
                    self._partners[self._owners[own]].append(other)
            if min(pair := (self._owners[first], self._owners[second])) >= 0:
                links.append(pair)
        self._heaps = components(len(world.bodies), *np.array(links, dtype=int).reshape(-1, 2).T)

    def _reach(self, number: int, places: Floats, turns: Floats) -> Floats:
        """In each of these poses, how far its farthest point is from where it began."""
        points, centre = self._points[number], self._world.bodies[number].inertia.centre
        changes, shifts = rotations.from_quaternions(turns) - np.eye(3), places[:, None] - centre
        return np.concatenate([
            np.linalg.norm((points - centre) @ changes[batch] + shifts[batch], axis=2).max(axis=1)
            for batch in batches(len(changes), len(points))
        ])  # fmt: skip

    def move(self, number: int, fall: Fall | None, joint: str | None) -> Move:
        body, motion = self._world.bodies[number], self._motion
        doubt, left, balanced = self._doubt(number), self._left[number], False
        place, turn = motion.places[-1, number], motion.turns[-1, number]
        distance = float(self._reaches[number].max())
        if fall:
            fallen = float(self._reach(number, fall.places, fall.turns).max())
            if balanced := fallen > self._tolerance + fall.drift:
                distance, place, turn = fallen, fall.places[-1], fall.turns[-1]
            elif not fall.finished:
                doubt = doubt or (
                    f"is still gathering speed {wording.seconds(LONGEST_WATCH)} after the time is "
                    "up, so it may only be balanced; give it a broader support"
                )
        if (balanced or left is not None) and joint:
            doubt = (
                f"moves when let go, but {joint} holds it and `stable` leaves joints "
                "out; ask `still` with `simulate`"
            )
        return Move(
            subject=body.name,
            distance=distance,
            time=left,
            balanced=balanced,
            start=body.inertia.centre,
            shift=place - body.inertia.centre,
            turn=float(np.degrees(2 * np.arccos(min(abs(turn[3]), 1.0)))),
            supports=list(dict.fromkeys(map(self._name, self._partners[number]))),
            sunk=self._deepest(number, motion.sunk),
            doubt=doubt,
        )

    def _name(self, collider: int) -> str:
        found = self._world.colliders[collider]
        return found.body.name if found.body else found.name

    def _deepest(self, number: int, overlaps: Overlaps) -> tuple[str, float] | None:
        found = [
            (self._name(other), depth)
            for pair, depth in overlaps.items()
            for own, other in (pair, pair[::-1])
            if self._owners[own] == number
        ]
        return max(found, key=lambda each: each[1], default=None)

    def _doubt(self, number: int) -> str | None:
        left = self._left[number]
        for each in self._motion.phantoms:
            owners = [self._owners[c] for c in (each.collider, each.other) if self._owners[c] >= 0]
            if self._heaps[number] in self._heaps[owners] and (left is None or each.time <= left):
                return f"cannot be judged: {too_intricate(self._world, each.collider)}"
        doubts = (self._world.colliders[other].doubt for other in self._partners[number])
        if left is None and (doubt := next(filter(None, doubts), None)):
            return doubt
        jam = self._deepest(number, self._motion.jammed)
        if left is None and jam and jam[1] > min(self._tolerance, _JAM):
            return (
                f"is wedged {wording.length(jam[1])} deep in {jam[0]}, which may be all that "
                "holds it; move them apart"
            )
        return None
