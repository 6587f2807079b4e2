"""Letting subjects go under gravity, with all else fixed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from manifold3d import Manifold
from pxr import Usd

from sceneproof.basics.errors import LimitError
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, transform, union
from sceneproof.physics.balance import falls
from sceneproof.physics.joints import holding_joints
from sceneproof.physics.lumps import faceted, lumps_of, triangles_of
from sceneproof.physics.moves import Displacement, Reader
from sceneproof.physics.properties import EARTH, Properties
from sceneproof.physics.rounding import rounded
from sceneproof.physics.running import run
from sceneproof.physics.world import Collider, PhysicsWorld, RigidBody, Untranslatable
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
_FLUSH = 1e-3
"""Metres by which a subject may stick out of a room's box."""


@dataclass(frozen=True)
class Settling:
    moves: list[Displacement]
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
    world = PhysicsWorld(properties.gravity(), properties.assumed)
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
    reader = Reader(world, motion, tolerance, [_points(each, at) for each in subjects])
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


def _round_off(world: PhysicsWorld) -> None:
    down = world.gravity / np.linalg.norm(world.gravity)
    for collider in world.colliders:
        if len(collider.lumps) == 1 and (smooth := rounded(collider.lumps[0], down)):
            collider.lumps = [smooth]
            world.assumed.add("a faceted ball or roller on a corner is round", collider.name)


def _surroundings(
    scene: Scene,
    subjects: Sequence[Subject],
    world: PhysicsWorld,
    properties: Properties,
    at: float,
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
        if not ((own[:, 0] >= box[0] - _FLUSH) & (own[:, 1] <= box[1] + _FLUSH)).all(axis=1).any():
            continue
        mesh, points = triangles_of(form_of(part, at))
        shells = faceted(mesh, points, part.pose.at(at))
        left_handed = part.prim.GetAttribute("orientation").Get() == "leftHanded"
        faces_in = (mesh.shells.sides == (1 if left_handed else -1)).all()
        encloses = faces_in or np.allclose(box, everything, atol=_FLUSH)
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
