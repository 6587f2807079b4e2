"""One batch of small scenes against one command for each, with as many at once on both sides."""

import argparse
import compileall
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from bars import at_least, at_most, exit_code

import sceneproof

COMMAND = [sys.executable, "-m", "sceneproof"]
CONTRACT = """\
sceneproof: 1
requirements:
  - {id: crate-size, check: size, select: /World/Crate_*, size: [0.4, 0.4, 0.4]}
  - {id: crates-closed, check: closed, select: /World/Crate_*}
  - {id: crates-apart, check: clearance, select: /World/Crate_0, target: /World/Crate_1, min: 5 cm}
"""
FACES = [0, 2, 3, 1, 0, 1, 5, 4, 1, 3, 7, 5, 3, 2, 6, 7, 2, 0, 4, 6, 4, 5, 7, 6]


def crate(index: int, x: float, width: float) -> str:
    points = [(x + dx, y, z) for z in (0, 0.4) for y in (0, 0.4) for dx in (0, width)]
    return (
        f'def Mesh "Crate_{index}"\n{{\npoint3f[] points = {points}\n'
        f"int[] faceVertexCounts = {[4] * 6}\nint[] faceVertexIndices = {FACES}\n"
        'uniform token subdivisionScheme = "none"\n}\n'
    )


def write_scenes(folder: Path, count: int) -> list[Path]:
    """Six crates each, all placed differently. In every fifth scene they are too wide."""
    paths, chance = [], random.Random(0)
    for number in range(count):
        width = 0.43 if number % 5 == 0 else 0.4
        crates = "".join(crate(i, i + chance.uniform(0, 0.3), width) for i in range(6))
        paths.append(folder / f"{number:05}" / "scene.usda")
        paths[-1].parent.mkdir(parents=True)
        paths[-1].write_text(
            '#usda 1.0\n(\ndefaultPrim = "World"\nmetersPerUnit = 1\nupAxis = "Z"\n)\n'
            f'def Xform "World"\n{{\n{crates}}}\n'
        )
    return paths


@contextmanager
def timed(cost: dict[str, float]):
    wall, before = time.perf_counter(), os.times()
    yield
    after = os.times()
    cost["wall"] = time.perf_counter() - wall
    cost["cpu"] = sum(after[2:4]) - sum(before[2:4])


def batch(folder: Path, contract: Path, out: Path, jobs: int) -> dict[str, float]:
    """Seconds, and the peak megabytes of the command and of its largest worker."""
    cost = {"command": 0.0, "worker": 0.0}
    arguments = ["batch", folder, "--contract", contract, "--out", out, "--jobs", str(jobs)]
    with timed(cost):
        process = psutil.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                for name, each in [
                    ("command", process),
                    *(("worker", x) for x in process.children()),
                ]:
                    cost[name] = max(cost[name], each.memory_info().rss / 1e6)
            time.sleep(0.1)
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=1000)
    parser.add_argument("--sample", type=int, default=20, help="single commands that are timed")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    compileall.compile_dir(Path(sceneproof.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (contract := work / "contract.yaml").write_text(CONTRACT)
        scenes = write_scenes(work / "many", options.scenes)
        few = len(write_scenes(work / "few", options.scenes // 10))

        def single(scene: Path) -> str:
            arguments = ["check", scene, "--contract", contract, "--json"]
            printed = subprocess.run([*COMMAND, *arguments], capture_output=True).stdout
            return json.loads(printed)["verdict"]

        single(scenes[0])  # Fills the kernels' cache.
        sample, alone = scenes[: options.sample], {}
        with timed(alone), ThreadPoolExecutor(options.jobs) as pool:
            verdicts = list(pool.map(single, sample))
        alone = {key: value * len(scenes) / len(sample) for key, value in alone.items()}
        whole = batch(work / "many", contract, work / "out", options.jobs)
        entries = json.loads((work / "out" / "batch.json").read_text())["scenes"]
        batched = [entry["verdict"] for entry in sorted(entries, key=lambda entry: entry["scene"])]
        assert batched[: len(sample)] == verdicts
        assert batched == ["ACCEPT" if number % 5 else "REJECT" for number in range(len(scenes))]
        stored = sum(path.stat().st_size for path in (work / "out").rglob("*") if path.is_file())
        runs = {
            f"batch of {len(scenes):,}": whole,
            "resumed, nothing changed": batch(work / "many", contract, work / "out", options.jobs),
            f"batch of {few:,}": batch(work / "few", contract, work / "out-few", options.jobs),
        }
    print(f"a command each, from {len(sample)}: {alone['wall']:.0f} s, {alone['cpu']:.0f} CPU s")
    for label, cost in runs.items():
        memory = f"command {cost['command']:.0f} MB, worker {cost['worker']:.0f} MB"
        print(f"{label}: {cost['wall']:.1f} s, {cost['cpu']:.1f} CPU s, {memory}")
    print(f"ratio: {alone['wall'] / whole['wall']:.1f}, of CPU {alone['cpu'] / whole['cpu']:.1f}")
    print(f"stored: {stored / 1e6:.1f} MB")
    many, few = (cost["command"] + cost["worker"] for cost in (whole, runs[f"batch of {few:,}"]))
    return exit_code(
        at_least("A batch, faster than a command each", alone["cpu"] / whole["cpu"], 10),
        at_most("Its memory against a tenth of the scenes", many / few, 1.2),
    )


if __name__ == "__main__":
    sys.exit(main())
