"""Simulates the authored physics, and gives a scene that moves that way. No layer is edited."""

from dataclasses import dataclass, replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import Fixed, Lerp, Slerp, translations
from sceneproof.physics import disclosures
from sceneproof.physics.reader import WorldReader
from sceneproof.physics.trajectory import Trajectory, run
from sceneproof.physics.world import PhysicsWorld, RigidBody
from sceneproof.scene.kinematics import Untranslatable
from sceneproof.scene.layout import Layout, Node
from sceneproof.scene.scene import Scene

_STEP = 0.001
_ACCURACY = 1e-4
"""Metres: how closely the colliders follow the meshes."""
_REPRODUCED = 2.5e-3
"""Metres within which two runs count as the same."""
_SUNK = 2e-3
"""Metres: an overlap at the start that is worth a note."""


@dataclass(frozen=True)
class Rerun:
    """A second run from a start that differs only by rounding, which went another way."""

    scene: Scene
    times: Floats
    spreads: dict[str, Floats]
    """For each body that strays: the farthest that the runs have been apart, by each time."""

    def spread(self, body: str | None, time: float) -> float:
        found = self.spreads.get(body or "")
        spread = 0.0 if found is None else float(np.interp(time, self.times, found))
        return spread if spread > _REPRODUCED else 0.0


@dataclass(frozen=True)
class Simulation:
    scene: Scene
    notes: list[str]
    rerun: Rerun | None
    unseen: dict[str, str]
    """By body: a collider that acts on it, and stands for nothing that is drawn."""


def simulate(scene: Scene, seconds: float) -> Simulation:
    """Raises `MissingEngine` without the physics extra, and `Untranslatable`."""
    reader = WorldReader(scene)
    world = reader.read()
    if world.is_mujocos:
        overlaps = run(world, 0.0, _STEP, _ACCURACY, settling=False).sunk
        reader.settle_overlaps([pair for pair, depth in overlaps.items() if depth > _SUNK])
    trajectory = run(world, seconds, _STEP, _ACCURACY, settling=False)
    if trajectory.spurious:
        raise Untranslatable(world.too_intricate(trajectory.spurious[0].collider))
    moved = _moved(scene, seconds, world, trajectory)
    free = wording.listing([path for path, x in world.bodies_by_path.items() if not x.animation])
    interval = wording.number(trajectory.times[1] * 1000, 2)
    claim = (
        f"This row is about a simulation, not the delivered animation: {wording.seconds(seconds)}"
        f" of {free} by {trajectory.engine.name}. It holds of samples "
        f"{interval} ms apart, and of even motion between them."
    )
    notes, names = [claim], [collider.name for collider in world.colliders]
    deep = [pair for pair, depth in trajectory.sunk.items() if depth > _SUNK]
    if sunk := [f"{names[first]} in {names[second]}" for first, second in deep]:
        notes.append(f"Colliders that start sunk are eased apart: {wording.listing(sunk)}.")
    notes += disclosures.of_run(scene, world, reader.parts, trajectory)
    rerun = _rerun(scene, seconds, world, trajectory)
    unseen = disclosures.unseen_supports(scene, world, reader.parts, trajectory)
    return Simulation(moved, [*notes, *world.assumed.sentences()], rerun, unseen)


def _rerun(scene: Scene, seconds: float, world: PhysicsWorld, first: Trajectory) -> Rerun | None:
    """A mechanism that is balanced, or that tumbles, goes where rounding takes it."""
    if not world.links or np.abs(first.positions - first.positions[0]).max() < _REPRODUCED / 2:
        return None
    second = first.rerun(seconds)
    shifts = np.linalg.norm(first.positions - second.positions, axis=2)
    turns = 2 * np.linalg.norm(first.orientations - second.orientations, axis=2)
    spreads = np.maximum.accumulate(shifts + turns * first.engine.sizes / 2).T
    astray = {
        x.name: row for x, row in zip(world.bodies, spreads, strict=True) if row[-1] > _REPRODUCED
    }
    return Rerun(_moved(scene, seconds, world, second), first.times, astray) if astray else None


def _moved(scene: Scene, seconds: float, world: PhysicsWorld, trajectory: Trajectory) -> Scene:
    motions = {
        path: None if body.animation else _body_motion(body, world.bodies.index(body), trajectory)
        for path, body in world.bodies_by_path.items()
    }
    clock = replace(scene.clock, end=scene.clock.start + seconds * scene.clock.rate)
    return scene.with_motion(clock, _replayed(scene.layout, motions))


def _body_motion(body: RigidBody, number: int, trajectory: Trajectory) -> Pose:
    """From where the body starts to where it is."""
    orientations = trajectory.orientations[:, number]
    positions = translations(trajectory.positions[:, number])
    return Pose.of((
        Fixed(translations(-body.inertia.centre[None])[0]),
        Slerp.through(trajectory.times, orientations, orientations),
        Lerp.through(trajectory.times, positions, positions),
    ))  # fmt: skip


def _replayed(layout: Layout, motions: dict[str, Pose | None]) -> Layout:
    """A copy in which whatever belongs to a free body goes with it."""
    owners: dict[str, str | None] = {}
    for path in layout.nodes:
        owners[path] = path if path in motions else owners.get(path.rpartition("/")[0])

    def carried(pose: Pose, path: str) -> Pose:
        owner = owners.get(path)
        if owner is None or (body_motion := motions[owner]) is None:
            return pose
        body = layout.nodes[owner].pose
        if pose.chain is body.chain:
            return Pose(pose.at(0.0)).then(body_motion)
        if body.moves:
            raise Untranslatable(
                f"{path} is animated within {owner}, which is both animated and a free rigid "
                "body; make that kinematic, or remove its animation"
            )
        return pose.then(body_motion)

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
        path = part.instancer or part.path
        placing = part.placing and carried(part.placing, path)
        pose = carried(part.pose, path)
        parts.append(part if pose is part.pose else replace(part, pose=pose, placing=placing))
    nodes = {path: node_of(node, path) for path, node in layout.nodes.items()}
    return Layout(nodes, parts, layout.prototypes)
