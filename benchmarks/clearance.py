"""Clearance through time against FCL on every frame, and how its cost grows with the scene.

    scripts/uv run benchmarks/clearance.py

Both sides start from meshes and poses in memory, with their code loaded. Times are CPU seconds.
"""

import compileall
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fcl
import numpy as np
from bars import at_least, at_most, exit_code
from yard import RATE, SECONDS, write_yard

import sceneproof
from sceneproof.acceptance.opening import load_scene
from sceneproof.checks.context import Context
from sceneproof.checks.space.clearance import Clearance
from sceneproof.scene.scene import Scene

MIN = 0.1
CHECK = Clearance(select="/Yard/Carts/*", target="/Yard/Machines/*", min=MIN)
RUNS = 3


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    found = work(*arguments)
    return time.process_time() - start, found


def read(path: Path) -> Scene:
    scene = load_scene(path, None)
    assert scene.layout.parts
    return scene


def ours(scene: Scene, check: Clearance = CHECK) -> dict[str, float]:
    """The carts that come too near, and how near."""
    least: dict[str, float] = {}
    for seen in check.evaluate(Context(scene)).measurements:
        assert seen.status in ("PASS", "FAIL"), seen
        if seen.status == "FAIL":
            least[seen.subject] = min(least.get(seen.subject, np.inf), seen.measured)
    return least


def for_fcl(scene: Scene) -> tuple[list[Any], dict[str, Any]]:
    """The machines' triangles in place, and each cart's with its pose on every frame."""
    times = np.arange(SECONDS * RATE + 1) / RATE
    machines, carts = [], {}
    for part in scene.layout.parts:
        mesh = part.shape.triangles
        poses = part.pose.matrices(times if part.pose.moves else times[:1])
        frames = [fcl.Transform(pose[:3, :3].T, pose[3, :3]) for pose in poses]
        if part.pose.moves:
            carts[part.path] = mesh, frames
        else:
            machines.append((mesh, frames))
    return machines, carts


def theirs(machines: list[Any], carts: dict[str, Any]) -> dict[str, float]:
    """One query of the machines' tree for each cart on each frame."""

    def solid(mesh: Any, frames: list[Any]) -> Any:
        model = fcl.BVHModel()
        model.beginModel(len(mesh.points), len(mesh.triangles))
        model.addSubModel(mesh.points, mesh.triangles)
        model.endModel()
        return fcl.CollisionObject(model, frames[0])

    standing = fcl.DynamicAABBTreeCollisionManager()
    standing.registerObjects(kept := [solid(*machine) for machine in machines])
    standing.setup()
    least = {}
    for name, (mesh, frames) in carts.items():
        cart, nearest = solid(mesh, frames), np.inf
        for frame in frames:
            cart.setTransform(frame)
            query = fcl.DistanceData()
            standing.distance(cart, query, fcl.defaultDistanceCallback)
            nearest = min(nearest, query.result.min_distance)
        if nearest < MIN:
            least[name] = max(nearest, 0.0)
    assert kept
    return least


def against_fcl(folder: Path) -> bool:
    ratios = []
    print("200 carts among 10,000 machines over 30 s")
    for label, keys_a_second in (("keyed every frame", RATE), ("keyed every second", 1)):
        write_yard(path := folder / f"{keys_a_second}.usdc", 10_000, 200, keys_a_second)
        runs = [timed(ours, read(path)) for _ in range(RUNS)]
        seconds, found = statistics.median(run[0] for run in runs), runs[0][1]
        passing = CHECK.model_copy(update={"select": "/Yard/Carts/Cart_*[1-9]"})
        all_clear, _ = timed(ours, read(path), passing)
        fcl_seconds, sampled = timed(theirs, *for_fcl(read(path)))
        assert found.keys() >= sampled.keys(), "FCL saw a fault that we missed"
        assert all(found[name] <= sampled[name] + 3e-4 for name in sampled)
        print(
            f"  {label}: ours {seconds:.2f} s, FCL {fcl_seconds:.1f} s, "
            f"{fcl_seconds / seconds:.0f} times; too near: ours {len(found)}, FCL {len(sampled)}; "
            f"a row of 180 carts that passes: {all_clear:.2f} s"
        )
        ratios.append(fcl_seconds / seconds)
    return at_least("Clearance, faster than FCL", min(ratios), 20)


def growth(folder: Path) -> bool:
    costs = []
    print("One cart to 50 machines, keyed every second")
    contract = folder / "contract.json"
    row = f'"id": "gap", "check": "clearance", "min": {MIN}'
    row += f', "select": "{CHECK.select}", "target": "{CHECK.target}"'
    contract.write_text(f'{{"sceneproof": 1, "requirements": [{{{row}}}]}}', encoding="utf-8")
    for count in (1_000, 10_000, 100_000):
        write_yard(path := folder / f"yard{count}.usdc", count, count // 50, 1)
        seconds, _ = timed(ours, read(path))
        whole, _ = timed(lambda path=path: sceneproof.check(path, contract=contract))
        print(
            f"  {count:>7,} prims: clearance {seconds:.2f} s ({1e6 * seconds / count:.0f} µs "
            f"a prim), whole check {whole:.1f} s ({1e6 * whole / count:.0f} µs a prim)"
        )
        costs.append(seconds / count)
    return at_most("A prim's cost among 100,000 against 1,000", costs[-1] / costs[0], 2)


def main() -> int:
    compileall.compile_dir(Path(sceneproof.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_yard(folder / "warm.usdc", 400, 51, 1)
        ours(read(folder / "warm.usdc"))
        return exit_code(against_fcl(folder), growth(folder))


if __name__ == "__main__":
    sys.exit(main())
