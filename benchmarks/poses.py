"""A six-joint arm in a cell of 200 things, in every pose, against FCL on a grid of 5°.

    scripts/uv run benchmarks/poses.py

The things stand as near to the arm's sampled workspace as a margin allows, and many lie within
its reach. FCL's time is that of a sample of the grid's poses, times the grid's size. Both sides
start from a scene in memory, with their code loaded. Times are CPU seconds.
"""

import sys
import time
from typing import Any

import fcl
import numpy as np
import trimesh
from bars import at_most, exit_code
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from sceneproof.checks.context import Context
from sceneproof.checks.outcome import worst_of
from sceneproof.checks.space.clearance import Clearance, NoOverlap
from sceneproof.scene.posing import Posing
from sceneproof.scene.scene import Scene

MIN, MARGIN, STEP, THINGS, SAMPLE = 0.05, 0.13, 5, 200, 200
TOO_MUCH = 0.15
"""A clearance that the cell does not have."""
JOINTS = (  # Anchor, axis, limits in degrees, and the radius of the link that follows.
    ((0, 0, 0.7), "Z", (-150, 150), 0.09),
    ((0, 0, 0.9), "Y", (-20, 70), 0.07),
    ((0, 0, 1.5), "Y", (-30, 100), 0.06),
    ((0, 0, 1.8), "Z", (-180, 180), 0.05),
    ((0, 0, 2.05), "Y", (-120, 120), 0.045),
    ((0, 0, 2.15), "Z", (-180, 180), 0.03),
)
TIP = (0.06, 0, 2.3)
NAMES = [f"/Cell/Joints/J{k}" for k in range(len(JOINTS))]
LOW, HIGH = np.array([joint[2] for joint in JOINTS]).T
ROW = {"select": "/Cell/Arm/*", "target": "/Cell/Things/*", "joints": "/Cell/Joints"}


def add_mesh(stage: Usd.Stage, path: str, solid: trimesh.Trimesh) -> Usd.Prim:
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr(solid.vertices.tolist())
    mesh.CreateFaceVertexCountsAttr([3] * len(solid.faces))
    mesh.CreateFaceVertexIndicesAttr(solid.faces.ravel().tolist())
    mesh.CreateSubdivisionSchemeAttr("none")
    return mesh.GetPrim()


def arm() -> tuple[Usd.Stage, list[trimesh.Trimesh]]:
    stage, links = Usd.Stage.CreateInMemory(), []
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    ends = [joint[0] for joint in JOINTS[1:]] + [TIP]
    for k, ((anchor, axis, limits, radius), end) in enumerate(zip(JOINTS, ends, strict=True)):
        links.append(
            trimesh.creation.cylinder(radius, segment=[anchor, end]).subdivide(iterations=2)
        )
        UsdPhysics.RigidBodyAPI.Apply(add_mesh(stage, f"/Cell/Arm/L{k}", links[-1]))
        joint = UsdPhysics.RevoluteJoint.Define(stage, NAMES[k])
        joint.CreateBody0Rel().SetTargets([f"/Cell/Arm/L{k - 1}"] if k else [])
        joint.CreateBody1Rel().SetTargets([f"/Cell/Arm/L{k}"])
        joint.CreateLocalPos0Attr(Gf.Vec3f(*anchor))
        joint.CreateLocalPos1Attr(Gf.Vec3f(*anchor))
        joint.CreateAxisAttr(axis)
        joint.CreateLowerLimitAttr(limits[0])
        joint.CreateUpperLimitAttr(limits[1])
    return stage, links


def moves(stage: Usd.Stage, poses: np.ndarray) -> list[np.ndarray]:
    """For each link, its (n, 4, 4) moves."""
    found, move = [], np.eye(4)
    for crossing, values in zip(
        Posing(Scene.of_stage(stage)).chains["/Cell/Arm/L5"], poses.T, strict=True
    ):
        found.append(move := crossing.moves(np.radians(values)) @ move)
    return found


def furnish(stage: Usd.Stage, rng: np.random.Generator) -> list[trimesh.Trimesh]:
    """Boxes, drums and balls, each brought in along a ray until it is at the margin."""
    poses = LOW + (HIGH - LOW) * rng.uniform(-0.2, 1.2, (50_000, len(JOINTS))).clip(0, 1)
    placed = moves(stage, poses)
    ends = zip((*(joint[0] for joint in JOINTS[1:]), TIP), placed, strict=True)
    workspace = np.vstack([np.append(end, 1) @ move for end, move in [*ends][2:]])[:, :3]
    things = []
    for number in range(THINGS):
        radius, way = rng.uniform(0.04, 0.15), trimesh.unitize(rng.normal(size=3))
        solid = (
            trimesh.creation.box(2 * radius * trimesh.unitize(rng.uniform(0.3, 1, 3))),
            trimesh.creation.cylinder(radius * 0.6, radius * 1.6),
            trimesh.creation.icosphere(2, radius),
        )[number % 3]
        along = (workspace - JOINTS[1][0]) @ way
        room = (radius + MARGIN + 0.05) ** 2 - np.square(workspace - JOINTS[1][0]).sum(1) + along**2
        distance = max((along + np.sqrt(room.clip(0)))[room > 0].max(), 0.6)
        things.append(solid.apply_translation(JOINTS[1][0] + way * distance))
        add_mesh(stage, f"/Cell/Things/T{number}", solid)
    return things


def ours(stage: Usd.Stage, check: Any) -> tuple[float, Any]:
    scene = Scene.of_stage(stage)
    assert scene.layout.parts
    start = time.process_time()
    outcome = check.evaluate(Context(scene))
    seconds, worst = time.process_time() - start, worst_of(outcome.measurements)
    print(f"  {check.says()}: {worst.status.value}, measured {worst.measured}, {seconds:.1f} s")
    for note in outcome.notes[1:]:
        print(f"    {note}")
    return seconds, worst


def theirs(
    links: list[Any], things: list[Any], placed: list[np.ndarray]
) -> tuple[float, float, float]:
    """Seconds a pose for a collision query and for a distance query, and the least distance."""

    def solid(mesh: trimesh.Trimesh) -> Any:
        model = fcl.BVHModel()
        model.beginModel(len(mesh.vertices), len(mesh.faces))
        model.addSubModel(mesh.vertices, mesh.faces)
        model.endModel()
        return fcl.CollisionObject(model)

    standing = fcl.DynamicAABBTreeCollisionManager()
    standing.registerObjects(kept := [solid(each) for each in things])
    standing.setup()
    seconds, least = [0.0, 0.0], np.inf
    for link, link_moves in zip(map(solid, links), placed, strict=True):
        frames = [fcl.Transform(move[:3, :3].T, move[3, :3]) for move in link_moves]
        start = time.process_time()
        for frame in frames:
            link.setTransform(frame)
            standing.collide(link, fcl.CollisionData(), fcl.defaultCollisionCallback)
        middle = time.process_time()
        for frame in frames:
            link.setTransform(frame)
            standing.distance(link, query := fcl.DistanceData(), fcl.defaultDistanceCallback)
            least = min(least, query.result.min_distance)
        seconds = [seconds[0] + middle - start, seconds[1] + time.process_time() - middle]
    assert kept
    return seconds[0] / SAMPLE, seconds[1] / SAMPLE, least


def main() -> int:
    rng = np.random.default_rng(0)
    stage, links = arm()
    things = furnish(stage, rng)
    triangles = [sum(len(each.faces) for each in side) for side in (links, things)]
    print(f"An arm of {triangles[0]:,} triangles among {THINGS} things of {triangles[1]:,}")
    warm = {"select": "/Cell/Arm/L0", "target": "/Cell/Things/T0", "joints": NAMES[0]}
    Clearance(**warm, min=MIN).evaluate(Context(Scene.of_stage(stage)))
    clear, passed = ours(stage, Clearance(**ROW, min=MIN))
    apart, untouched = ours(stage, NoOverlap(**ROW))
    tight, failed = ours(stage, Clearance(**ROW, min=TOO_MUCH))
    assert (passed.holds, untouched.holds, failed.holds) == (True, True, False)
    steps = (HIGH - LOW) // STEP + 1
    poses = LOW + STEP * rng.integers(0, steps, (SAMPLE, len(JOINTS)))
    collide, distance, least = theirs(links, things, moves(stage, poses))
    assert least >= passed.measured - 3e-4, "FCL saw a nearer pose than our nearest"
    grid = float(np.prod(steps.astype(float)))
    print(
        f"  FCL on {grid:.2g} poses, estimated from {SAMPLE}: {collide * grid / 86400:,.0f} days "
        f"for collisions ({collide * 1e6:.0f} µs a pose), {distance * grid / 86400:,.0f} days for "
        f"distances ({distance * 1e6:.0f} µs); least in the sample: {least:.4f} m"
    )
    return exit_code(at_most("The slowest row", max(clear, apart, tight), 30, "s"))


if __name__ == "__main__":
    sys.exit(main())
