"""What the producer authored that a picture does not show, and that can hold things still."""

from collections.abc import Iterable, Iterator
from itertools import permutations

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.boxes import diagonal, union
from sceneproof.physics.trajectory import Trajectory
from sceneproof.physics.world import PhysicsWorld
from sceneproof.scene.expressions import lineage
from sceneproof.scene.kinematics import KinematicTree
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

_RUBBER = 1.2
"""Few dry surfaces have more friction."""
_OFF_SHARE = 0.1
"""How far a side of a body's colliders may be from what it draws, as a share of its size."""
_ABSURD_GYRATION = 2.0
"""A body's inertia is that of all its mass at this many times its size from its centre."""


def of_surfaces(world: PhysicsWorld, trajectory: Trajectory) -> Iterator[str]:
    touched = [world.colliders[number] for number in _touched(trajectory)]
    gripping = ((each.name, each.material.static or 0.0) for each in touched)
    yield from _largest("Friction is above that of rubber", gripping, _RUBBER)
    margins = ((each.name, abs(each.margin) * 1000) for each in touched)
    yield from _largest("Colliders have a margin, in mm", margins)


def of_run(
    scene: Scene, world: PhysicsWorld, parts: list[Part], trajectory: Trajectory
) -> Iterator[str]:
    joints, solver = world.joints, trajectory.engine.joints
    yield from of_surfaces(world, trajectory)
    held = [f"{x.name} holds {''.join(x.bodies)}" for x in joints if not all(x.bodies)]
    yield from _listed("Joints hold bodies to the world, with or without a support", held)
    for what, values in (
        ("Joint damping, in N s/m or N m s/rad", [x.damping for x in joints.values()]),
        ("Joint friction, in N or N m", [x.static_friction for x in joints.values()]),
        ("Joint friction, as a share of the load", [x.load_friction for x in joints.values()]),
        ("Joint springs, in N/m or N m/rad", [x.stiffness for x in joints.values()]),
        ("Armature, in kg or kg m²", [x.armature for x in joints.values()]),
    ):
        yield from _largest(what, zip((joint.name for joint in joints), values, strict=True))
    yield from _listed("Drives act in", [joint.name for joint, x in joints.items() if x.drive])
    yield from _listed("Actuators act", [each.name for each in world.actuators])
    yield from _listed("Tendons couple joints", [each.name for each in world.tendons])
    yield from _listed("Held back by a top speed", sorted(solver.capped))
    jumps = "Joints that first jump to their authored state, their limits or their leader"
    yield from _listed(jumps, solver.moved)
    yield from _largest(
        "Body damping, per second", ((x.name, max(x.damping)) for x in world.bodies)
    )
    fluid = (world.options.get(f"option:{name}") for name in ("density", "viscosity"))
    if any(values := [each or 0.0 for each in fluid]):
        yield "Bodies move in a fluid of density {:g} and viscosity {:g}.".format(*values)
    off = [name for name, value in world.options.items() if name.startswith("flag:") and not value]
    yield from _listed("MuJoCo is told to leave out", [name.partition(":")[2] for name in off])
    yield from _listed("The mass does not fit the body's place or size", _odd_masses(world))
    if world.is_mujocos and trajectory.touches:
        yield "An MJCF's contype and conaffinity are not converted: only USD's filters apply."
    yield from _unseen(scene, world, parts, trajectory)


def _odd_masses(world: PhysicsWorld) -> list[str]:
    return [
        body.name
        for body in world.bodies
        if body.animation is None and body.size and body.inertia.mass
        if np.linalg.norm(body.inertia.centre - body.inertia.centre.clip(*body.box))
        > body.size / 10
        or body.inertia.tensor.trace() > body.inertia.mass * (_ABSURD_GYRATION * body.size) ** 2
    ]


def unseen_supports(
    scene: Scene, world: PhysicsWorld, parts: list[Part], trajectory: Trajectory
) -> dict[str, str]:
    """By body: a collider that stands for nothing drawn, and acts on it, if only through others."""
    tree, found = KinematicTree(scene), dict[str, str]()
    ghosts = {x for x in _touched(trajectory) if not _stands_for_drawn(parts[x], tree)}
    links = [tuple(joint.bodies) for joint in world.joints]
    for pair in sorted(trajectory.touches) if ghosts else ():
        bodies = (world.colliders[number].body for number in pair)
        links.append(tuple(body.name for body in bodies if body))
        for number in ghosts.intersection(pair):
            found |= dict.fromkeys(links[-1], parts[number].name)
    while reached := {
        other: found[one]
        for link in links
        for one, other in permutations(link, 2)
        if one in found and other and other not in found
    }:
        found |= reached
    return found


def _stands_for_drawn(collider: Part, tree: KinematicTree) -> bool:
    """It is drawn, is within a drawn body, or lies on drawn things that have no other collider."""
    layout, path = tree.scene.layout, collider.instancer or collider.path
    body = tree.body_at(path)
    for node in filter(None, map(layout.nodes.get, lineage(path))):
        beneath = layout.parts[node.start : node.stop]
        drawn = [x for x in beneath if isinstance(x.shape, Surface) and x.shown.at(0.0)]
        if not drawn:
            continue
        if node.path == path or (body and len(node.path) >= len(body)):
            return True
        if not (drawn := [x for x in drawn if not tree.collides(x.prim)]):
            return False
        if body is None and collider.prim.GetTypeName() == "Plane":
            return True
        if any(tree.collides(x.prim) and x.shown.at(0.0) for x in beneath) and (
            layout.nodes[path].purpose not in ("guide", "proxy")
        ):
            return False
        own, box = boxes_of([collider], 0.0)[0], union(boxes_of(drawn, 0.0))
        return bool(np.max((box - own) * [[1], [-1]]) <= _OFF_SHARE * diagonal(own))
    return False


def _unseen(
    scene: Scene, world: PhysicsWorld, parts: list[Part], trajectory: Trajectory
) -> Iterator[str]:
    """Colliders that bore a force where nothing is drawn."""
    tree, drawn = KinematicTree(scene), dict[str | None, list[Part]]()
    for part in scene.layout.parts:
        if isinstance(part.shape, Surface) and part.shown.at(0.0):
            drawn.setdefault(tree.body_at(part.instancer or part.path), []).append(part)
    seen = {part.name for each in drawn.values() for part in each}
    hidden, hulls, misplaced = [], [], {}
    for number in _touched(trajectory):
        part, body = parts[number], world.colliders[number].body
        if (kind := tree.approximation(part.prim)) in (
            "convexHull",
            "boundingCube",
            "boundingSphere",
        ):
            hulls.append(f"{part.name} as its {kind}")
        if body is None or body.name not in drawn:
            hidden += [part.name] * (part.name not in seen)
        elif body.name not in misplaced:
            box = union(boxes_of(drawn[body.name], 0.0))
            off = float(np.abs(box - body.box).max())
            misplaced[body.name] = off if off > _OFF_SHARE * diagonal(box) else 0.0
    yield from _listed("Colliders that are not drawn bear a force", hidden)
    yield from _listed("Meshes collide as simpler shapes", hulls)
    offs = [f"{name} by {wording.length(off)}" for name, off in misplaced.items() if off]
    yield from _listed("Colliders differ from what is drawn", offs)


def _touched(trajectory: Trajectory) -> list[int]:
    return sorted({number for pair in trajectory.touches for number in pair})


def _listed(what: str, names: list[str]) -> Iterator[str]:
    if names:
        yield f"{what}: {wording.listing(names)}."


def _largest(what: str, values: Iterable[tuple[str, float]], above: float = 0.0) -> Iterator[str]:
    ranked = sorted((each for each in values if each[1] > above), key=lambda each: -each[1])
    return _listed(what, [f"{wording.number(value)} at {name}" for name, value in ranked])
