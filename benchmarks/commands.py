"""Whole commands against their peers, from the start of the process to its end, on the clock."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bars import at_least, at_most, exit_code

OURS = [sys.executable, "-m", "sceneproof"]
NVIDIA = [sys.executable, Path(__file__).with_name("nvidia.py")]
IMPORTS = "import numpy; from pxr import Usd, UsdGeom"
READING = f"""\
import sys; {IMPORTS}
stage = Usd.Stage.Open(sys.argv[1])
meshes = (UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh))
print(sum(len(numpy.asarray(mesh.GetPointsAttr().Get())) for mesh in meshes))
"""
CONTRACT = """\
sceneproof: 1
requirements:
  - {id: count, check: count, select: /Yard/Row_0/*, min: 10}
  - {id: apart, check: clearance, select: /Yard/Row_0/Box_0, target: /Yard/Row_0/Box_1, min: 5 cm}
  - {id: standing, check: rests_on, select: /Yard/Row_0/*, target: /Yard/Floor}
"""
MOST_MEGABYTES = 2000


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Command(NamedTuple):
    label: str
    words: list[str | Path]
    prints: str = ""
    """What its output must hold, so that one that gave up early is not taken for a quick one."""
    may_fail: bool = False


def cost_of(command: Command) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command.words, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, status
        output.seek(0)
        printed = output.read()
    assert command.prints in printed and (command.may_fail or not status), printed[-2000:]
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)


def in_turns(rounds: int, *commands: Command) -> list[Cost]:
    """The medians of each."""
    runs = [[cost_of(command) for command in commands] for _ in range(rounds)]
    costs = [
        Cost(*map(statistics.median, zip(*own, strict=True))) for own in zip(*runs, strict=True)
    ]
    for command, (wall, cpu, megabytes) in zip(commands, costs, strict=True):
        print(f"{command.label}: {wall:.2f} s, {cpu:.2f} CPU s, {megabytes:,.0f} MB")
    return costs


def _write(writer: str, path: Path, count: int) -> None:
    import boxes

    getattr(boxes, writer)(path, count)


def scene(folder: Path, count: int, writer: str = "write_meshes") -> Path:
    """Written by another process, since a command's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write, writer, path := folder / f"{count}.usdc", count).result()
    return path


def checking(path: Path) -> Command:
    return Command("check", [*OURS, "check", path], "Rules: 10 passed")


def helping(_: Path) -> list[bool]:
    ours, peer = in_turns(15, Command("--help", [*OURS, "--help"], "Usage"), _importing())
    return [at_most("--help against the import", ours.wall / peer.wall, 1)]


def small(folder: Path) -> list[bool]:
    plain = checking(scene(folder, 10))
    (contract := folder / "contract.yaml").write_text(CONTRACT)
    measuring = Command("check with distances", [*plain.words, "--contract", contract], "ACCEPT")
    cost_of(measuring)  # Fills the kernels' cache.
    alone, measured, peer = in_turns(9, plain, measuring, _importing())
    return [
        at_most("10 meshes against the import", alone.wall / peer.wall, 6),
        at_most("The same with distances", measured.wall / peer.wall, 6),
    ]


def validator(folder: Path) -> list[bool]:
    cost_of(ours := checking(path := scene(folder, 10_000)))
    rules = subprocess.check_output([*NVIDIA, "--count-rules"], text=True).strip()
    theirs = Command(f"NVIDIA's {rules} rules", [*NVIDIA, path], "Summary", may_fail=True)
    (own,), (peer,) = in_turns(3, ours), in_turns(1, theirs)
    return [at_least("10,000 meshes, faster than NVIDIA's", peer.wall / own.wall, 10)]


def large(folder: Path) -> list[bool]:
    cost_of(checking(scene(folder, 1000)))
    path = scene(folder, 100_000)
    reading = Command("opening and reading", [sys.executable, "-c", READING, path], "800008")
    ours, peer = in_turns(3, checking(path), reading)
    return [
        at_most("100,000 meshes against reading their points", ours.wall / peer.wall, 4),
        at_most("Their peak", ours.megabytes, MOST_MEGABYTES, "MB"),
    ]


def instances(folder: Path) -> list[bool]:
    cost_of(checking(scene(folder, 1000, "write_instances")))
    (ours,) = in_turns(1, checking(scene(folder, 1_000_000, "write_instances")))
    return [at_most("The peak for a million point instances", ours.megabytes, MOST_MEGABYTES, "MB")]


def _importing() -> Command:
    return Command("importing NumPy and pxr", [sys.executable, "-c", IMPORTS])


def main() -> int:
    benchmarks = {"help": helping} | {
        it.__name__: it for it in (small, validator, large, instances)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=benchmarks)
    with tempfile.TemporaryDirectory() as folder:
        return exit_code(*benchmarks[parser.parse_args().name](Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
