"""A run of the authored physics, as a scene that moves that way. The stage is left as it is."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sceneproof.basics import wording
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import Blend, Fixed, Slerp, translations
from sceneproof.physics.authored import Authored
from sceneproof.physics.running import Trajectory, run
from sceneproof.physics.world import PhysicsWorld, RigidBody, Untranslatable, too_intricate
from sceneproof.scene.layout import Layout, Node
from sceneproof.scene.scene import Scene

_STEP = 0.001
_ACCURACY = 1e-4
_SUNK = 2e-3


@dataclass(frozen=True)
class Simulation:
    scene: Scene
    notes: list[str]


def simulate(scene: Scene, seconds: float) -> Simulation:
    """Raises `MissingEngine` without the physics extra, and `Untranslatable`."""
    authored = Authored(scene)
    world = authored.world
    motion = run(world, seconds, _STEP, _ACCURACY, settling=False)
    if motion.phantoms:
        raise Untranslatable(too_intricate(world, motion.phantoms[0].collider))
    flights = {
        path: None if body.animation else _flight(body, world.bodies.index(body), motion)
        for path, body in authored.bodies.items()
    }
    moved = Scene(scene.bundle, scene.stage)
    end = scene.clock.start + seconds * scene.clock.rate
    moved.clock = replace(scene.clock, end=end)
    moved.layout = _replayed(scene.layout, flights)
    free = wording.listing([path for path, flight in flights.items() if flight])
    claim = (
        f"This row is about a simulation, not the delivered animation: {wording.seconds(seconds)}"
        f" of {free} by {motion.engine.name}. It holds of samples "
        f"{wording.number(motion.times[1] * 1000, 2)} ms apart, and of even motion between them."
    )
    return Simulation(moved, [claim, *_sunk(world, motion), *world.assumed.sentences()])


def _sunk(world: PhysicsWorld, motion: Trajectory) -> list[str]:
    deep = [
        f"{world.colliders[first].name} in {world.colliders[second].name}"
        for (first, second), depth in motion.sunk.items()
        if depth > _SUNK
    ]
    return [f"Colliders that start sunk are eased apart: {wording.listing(deep)}."] * bool(deep)


def _flight(body: RigidBody, number: int, motion: Trajectory) -> Pose:
    """From where the body starts to where it is."""
    turns, places = motion.turns[:, number], translations(motion.places[:, number])
    return Pose.of((
        Fixed(translations(-body.inertia.centre[None])[0]),
        Slerp.through(motion.times, turns, turns),
        Blend.through(motion.times, places, places),
    ))  # fmt: skip


def _replayed(layout: Layout, flights: dict[str, Pose | None]) -> Layout:
    """A copy in which whatever belongs to a free body goes with it."""
    owners: dict[str, str | None] = {}
    for path in layout.nodes:
        owners[path] = path if path in flights else owners.get(path.rpartition("/")[0])

    def carried(pose: Pose, path: str) -> Pose:
        owner = owners.get(path)
        if owner is None or (flight := flights[owner]) is None:
            return pose
        body = layout.nodes[owner].pose
        if pose.chain is body.chain:
            return Pose(pose.at(0.0)).then(flight)
        if body.moves:
            raise Untranslatable(
                f"{path} is animated within {owner}, which is both animated and a free rigid "
                "body; make that kinematic, or remove its animation"
            )
        return pose.then(flight)

    def node_of(node: Node, path: str) -> Node:
        if owners[path] is None:
            return node
        return replace(
            node,
            pose=carried(node.pose, path),
            placing=node.placing and carried(node.placing, path),
            instances=node.instances and [node_of(each, path) for each in node.instances],
        )

    parts = []
    for part in layout.parts:
        path = part.instance.partition("[")[0] or part.path
        placing = part.placing and carried(part.placing, path)
        pose = carried(part.pose, path)
        parts.append(part if pose is part.pose else replace(part, pose=pose, placing=placing))
    nodes = {path: node_of(node, path) for path, node in layout.nodes.items()}
    return Layout(nodes, parts, layout.prototypes)
