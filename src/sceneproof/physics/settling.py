"""Letting subjects go under gravity, with all else fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from manifold3d import Manifold
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.basics.errors import LimitError
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, diagonal, transform, union
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.physics import disclosures
from sceneproof.physics.components import (
    components_of,
    mesh_components,
    rocker,
    rounded,
    triangles_of,
)
from sceneproof.physics.displacement import DisplacementReader, SubjectMove
from sceneproof.physics.properties import PhysicalProperties
from sceneproof.physics.trajectory import run
from sceneproof.physics.world import Collider, Inertia, PhysicsWorld, RigidBody
from sceneproof.scene.bodies import solids_of
from sceneproof.scene.expressions import lineage
from sceneproof.scene.kinematics import (
    EARTH_GRAVITY,
    JOINT_BODIES,
    InvalidPhysics,
    KinematicTree,
    Untranslatable,
    earth_gravity,
    joint_targets,
)
from sceneproof.scene.layout import Part
from sceneproof.scene.limit_surfaces import LimitSurface
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface, Unmeasurable

MOST_SUBJECTS = 2000
_STEP = 0.002
_FINEST_ACCURACY, _COARSEST_ACCURACY = 1e-6, 2e-4
"""Metres: the range of the contacts' accuracy, otherwise a twentieth of the tolerance."""
_SIDEWAYS_REACH = 2.0
"""Metres. Fixed things farther than this to the side of every subject are left out."""
_NUDGE = np.array([0.6, 0.64, 0.48]) / 10
"""A spin that moves a point by this share of the tolerance, which frees what slides off an apex."""
_LONGEST_FALL = 1e4
_FLUSH = 1e-3
"""Metres by which a subject may stick out of a room's box."""


@dataclass(frozen=True)
class Settling:
    moves: list[SubjectMove]
    """One for each subject, in their order."""
    notes: list[str]


def settle(
    scene: Scene, subjects: Sequence[Subject], seconds: float, tolerance: float, at: float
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
    properties = PhysicalProperties(scene, at)
    world = PhysicsWorld(properties.gravity(), properties.assumed)
    if not world.gravity.any():
        world.gravity = earth_gravity(scene)
        world.assumed.add(f"gravity of {EARTH_GRAVITY} m/s², where the scene authors 0")
    for subject in subjects:
        parts = solids_of(subject.parts_at(at), at)
        top = _mass_prim(scene, subject)
        if not parts or not (inertia := properties.inertia(top, parts, subject.path)):
            raise Untranslatable(f"{subject.path} has no surface; leave it out of the selection")
        box = union(boxes_of(parts, at))
        body = RigidBody(subject.path, _fitted(inertia, box, subject.path, world), box)
        body.angular_velocity = _NUDGE * tolerance / seconds / body.size
        world.bodies.append(body)
        for part in parts:
            world.colliders.append(collider := _collider(part, body, properties, at))
            _round_off(collider, isinstance(form_of(part, at), LimitSurface), world)
    world.colliders += _surroundings(subjects, world, properties, at)
    accuracy = min(max(tolerance / 20, _FINEST_ACCURACY), _COARSEST_ACCURACY)
    trajectory = run(world, seconds, _STEP, accuracy, settling=True)
    reader = DisplacementReader(world, trajectory, tolerance, [_points(x, at) for x in subjects])
    moves = reader.moves(_holding_joints(scene, [subject.path for subject in subjects]))
    simulated = f"Simulated by {trajectory.engine.name}; all but the subjects is fixed."
    stated = disclosures.of_surfaces(world, trajectory)
    return Settling(moves, [simulated, *stated, *world.assumed.sentences()])


def _fitted(inertia: Inertia, box: Floats, name: str, world: PhysicsWorld) -> Inertia:
    """No mass can lie outside the subject, to hold it up or to slow its fall."""
    if (outside := float(box_gaps(box, inertia.centre[None][[0, 0]]))) > _FLUSH:
        raise InvalidPhysics(
            f"the centre of mass of {name} lies {wording.length(outside)} outside it; "
            "correct physics:centerOfMass"
        )
    excess = np.linalg.eigvalsh(inertia.tensor)[-1] / (inertia.mass * diagonal(box) ** 2)
    if excess <= 1:
        return inertia
    world.assumed.add("the greatest inertia that its size allows, not the authored one", name)
    return replace(inertia, tensor=inertia.tensor / excess)


def _holding_joints(scene: Scene, paths: Sequence[str]) -> list[str | None]:
    """For each path, a joint that holds it, something beneath it, or the rigid body it is in."""
    tree = KinematicTree(scene)
    held = {
        str(target): joint.path
        for joint in tree.joints
        for name in JOINT_BODIES
        for target in joint_targets(joint.prim, name)
    }
    if not held:
        return [None] * len(paths)
    above = {path: joint for target, joint in held.items() for path in lineage(target)}
    bodies = {tree.body_at(target) or target: joint for target, joint in held.items()}
    return [above.get(path) or bodies.get(tree.body_at(path) or path) for path in paths]


def _mass_prim(scene: Scene, subject: Subject) -> Usd.Prim:
    """The outermost prim that draws the subject and nothing else, whose mass is the subject's."""
    nodes = scene.layout.nodes
    if (node := nodes.get(subject.path)) is None:
        return subject.prim
    while (above := nodes.get(node.path.rpartition("/")[0])) is not None:
        if (above.start, above.stop) != (node.start, node.stop):
            break
        node = above
    return node.prim


def _collider(
    part: Part, body: RigidBody | None, properties: PhysicalProperties, at: float
) -> Collider:
    components = components_of(form_of(part, at), part.pose.at(at))
    material = properties.material(part.prim)
    # Whether it stays is a matter of static friction, which the nudge must not break.
    return Collider(part.name, body, components, replace(material, dynamic=material.static))


def _round_off(collider: Collider, is_smooth: bool, world: PhysicsWorld) -> None:
    if len(collider.components) != 1:
        return
    if whole := rounded(collider.components[0], world.down):
        collider.components = [whole]
        world.assumed.add("a faceted ball or roller on a corner is round", collider.name)
    elif is_smooth and collider.meshes and (foot := rocker(collider.meshes[0], world.down)):
        collider.components.append(foot)


def _surroundings(
    subjects: Sequence[Subject], world: PhysicsWorld, properties: PhysicalProperties, at: float
) -> list[Collider]:
    taken = {(part.path, part.instance) for subject in subjects for part in subject.parts}
    parts = []
    for part in properties.scene.layout.parts:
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
        reach = _SIDEWAYS_REACH + np.ptp(box, axis=0).max()
        near |= box_gaps(union(np.array([box, box + world.down * _LONGEST_FALL])), boxes) <= reach
    everything = union(np.concatenate((boxes, own)))
    solids = solids_of([parts[index] for index in np.flatnonzero(near).tolist()], at)
    found = [_collider(part, None, properties, at) for part in solids]
    for part, box, collider in zip(solids, boxes_of(solids, at), found, strict=True):
        if np.abs(box - everything).max() <= _FLUSH:
            _hollow_if_around(collider, part, at, world)
    return found


def _hollow_if_around(collider: Collider, part: Part, at: float, world: PhysicsWorld) -> None:
    """A convex solid that holds the whole scene may be meant as a room."""
    mesh, points = triangles_of(form_of(part, at))
    shells = mesh_components(mesh, points, part.pose.at(at))
    if not (mesh.closed and len(shells) == 1 and shells[0].hulls[0].exact):
        return
    if any(shells[0].contains(body.inertia.centre, ROUNDOFF) for body in world.bodies):
        shells[0].hollow()
        collider.components = [*shells]
        collider.doubt = (
            f"is inside {part.name}, which may be a room or a solid; "
            "turn a room's faces inwards, or give it a floor of its own"
        )


def _points(subject: Subject, at: float) -> Floats:
    """The corners of its convex hull, among which is the point that moves farthest."""
    parts = subject.parts_at(at)
    clouds = [form_of(p, at).tessellated(np.ptp(form_of(p, at).box) / 200)[1] for p in parts]
    points = np.vstack([transform(c, p.pose.at(at)) for c, p in zip(clouds, parts, strict=True)])
    hull = np.array(Manifold.hull_points(points - points[0]).to_mesh64().vert_properties)
    return hull[:, :3] + points[0] if len(hull) else points
