"""A whole step of a world of 30 objects, against one image of that size by Blender Cycles.

    scripts/uv venv --python 3.11 out/blender && scripts/uv pip install --python out/blender bpy
    scripts/uv run benchmarks/step.py --blender out/blender/bin/python --out out/step

The world stays open between steps, as it does in a server. The two sides take turns.
"""

import argparse
import compileall
import json
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from bars import at_least, exit_code
from render import CYCLES_SAMPLES, timed

SIZE = (1280, 900)
OBJECTS = 30
TARGET = 4
KINDS = """{
"table": [
 {"shape": "cylinder", "radius": 0.9, "height": 0.04, "round": 0.015, "at": [0, 0, 0.73],
  "texture": "oak"},
 {"shape": "lathe", "profile": [[0.4, 0], [0.3, 0.06], [0.09, 0.2], [0.12, 0.6], [0.3, 0.72]],
  "smooth": true, "texture": "oak"}],
"chair": [
 {"shape": "box", "size": [0.44, 0.44, 0.05], "round": 0.02, "at": [0, 0, 0.45], "color": "teal",
  "texture": "fabric"},
 {"shape": "cylinder", "radius": 0.016, "from": [0.2, 0.2, 0], "to": [0.17, 0.17, 0.44],
  "mirror": "xy", "color": "walnut"},
 {"shape": "cylinder", "radius": 0.01, "from": [-0.18, 0.19, 0.45], "to": [-0.18, 0.24, 0.86],
  "repeat": {"count": 5, "step": [0.09, 0, 0]}, "color": "walnut"},
 {"shape": "box", "size": [0.44, 0.03, 0.08], "round": 0.012, "at": [0, 0.24, 0.88],
  "color": "walnut"}],
"sideboard": [
 {"shape": "box", "size": [1.6, 0.45, 0.8], "round": 0.01, "at": [0, 0, 0.4], "texture": "wood"},
 {"shape": "sphere", "radius": 0.02, "at": [0.08, -0.235, 0.5], "mirror": "x",
  "material": "brass"}],
"plate": [
 {"shape": "lathe", "profile": [[0.07, 0], [0.09, 0.008], [0.13, 0.025]], "wall": 0.004,
  "color": "white", "roughness": 0.2}],
"glass": [
 {"shape": "cylinder", "radius": 0.035, "height": 0.12, "wall": 0.003, "at": [0, 0, 0.06],
  "material": "glass"}],
"fern": [
 {"shape": "lathe", "profile": [[0.12, 0], [0.18, 0.3]], "color": "terracotta"},
 {"color": "leaf", "repeat": {"count": 7, "around": "z"}, "parts": [
  {"shape": "tube", "name": "stem", "radius": [0.008, 0.002],
   "path": [[0, 0, 0.28], [0.12, 0, 0.75], [0.45, 0, 0.85]]},
  {"shape": "tube", "path": [[0, 0, 0], [0.02, 0.14, 0.03]], "radius": [0.006, 0.025, 0],
   "flat": 0.15, "mirror": "y",
   "repeat": {"count": 10, "along": "stem", "range": [0.3, 1], "taper": 0.4}}]}]
}"""


def act(verb: str, **args: Any) -> dict[str, Any]:
    return {"type": verb, "args": args}


def ring(name: str, **more: Any) -> dict[str, Any]:
    return act("Arrange", name=name, layout="ring", target="table", **more)


def create(**counts: int) -> list[dict[str, Any]]:
    actions = [act("Create", name=name, parts=json.loads(KINDS)[name]) for name in counts]
    copies = [act("Duplicate", name=name, count=n - 1) for name, n in counts.items() if n > 1]
    return actions + copies


def building() -> list[list[dict[str, Any]]]:
    return [
        [*create(table=1, chair=8, sideboard=1), act("GenerateFloorTexture", description="tiles")],
        [
            act("PutOn", name="table", target="floor", offset=[0, 0]),
            ring("chair*"),
            act("PutOn", name="sideboard", target="floor", offset=[0, 2.3]),
        ],
        create(plate=8, glass=8, fern=4),
        [
            ring("plate*", on_top=True, radius=0.7),
            ring("glass*", on_top=True, radius=0.45),
            act("Arrange", name="fern*", layout="grid", columns=2, gap=3.2, offset=[0, 0]),
        ],
    ]


def measured(turn: int) -> dict[str, list[dict[str, Any]]]:
    """No turn repeats a pose or a shape, so that nothing is answered from an earlier one."""
    more = 0.005 * (turn + 1)
    parts = json.loads(KINDS)["chair"]
    parts[-1]["size"][2] += more
    return {
        "Move one object": [act("Translate", name="sideboard", axis="x", distance=more)],
        "Arrange 24 objects": [
            ring("chair*", gap=0.05 + more),
            ring("plate*", on_top=True, radius=0.7 - more),
            ring("glass*", on_top=True, radius=0.45 - more),
        ],
        "Remodel 8 chairs": [act("Edit", name="chair", parts=parts)],
    }


def batch_for(world: Any, actions: list[dict[str, Any]]) -> str:
    """A benchmark has no eyes, so it tries every look code against the stored hash."""
    from sceneproof.builder.session import look

    lock = world.latest().lock
    code = next(code for code in map(str, range(100, 1000)) if look.opens(lock, code))
    return json.dumps({"seen": code, "actions": actions})


def step(world: Any, actions: list[dict[str, Any]]) -> list[float]:
    batch = batch_for(world, actions)

    def answer() -> None:
        seen = world.act(batch)
        assert seen.refused is None, seen.refused
        assert seen.text() and seen.image.read_bytes()

    return timed(answer)


def one_shot(world: Any, actions: list[dict[str, Any]]) -> list[float]:
    command = [sys.executable, "-m", "sceneproof", "world", "act", world.folder, "-"]
    batch, before = batch_for(world, actions), resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    subprocess.run(command, input=batch.encode(), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return [time.perf_counter() - start, sum(after[:2]) - sum(before[:2])]


def run_cycles(scene_file: Path, picture: Path) -> None:
    """With the scene's own camera and lights. The first frame builds the trees, and is left out."""
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.wm.usd_import(filepath=str(scene_file))
    scene = bpy.context.scene
    scene.camera = next(each for each in scene.objects if each.type == "CAMERA")
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising = CYCLES_SAMPLES, False
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.filepath = str(picture)
    frames = [timed(lambda: bpy.ops.render.render(write_still=True)) for _ in range(2)]
    figures = {"frame": frames[-1], "version": bpy.app.version_string}
    picture.with_suffix(".json").write_text(json.dumps(figures))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--blender", required=True, help="a Python that has the bpy wheel")
    parser.add_argument("--out", required=True, type=Path, help="a new folder")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    import sceneproof
    from sceneproof.workflows.worlds.world import new_world

    out = options.out.resolve()
    out.mkdir(parents=True)
    compileall.compile_dir(Path(sceneproof.__file__).parent, quiet=1)
    world = new_world(out / "world", "a dining table laid for eight", steps=1000)
    for actions in building():
        step(world, actions)
    with world.reading() as editor:
        shapes = [solid.shape for solid in editor.solids().values()]
    assert len(shapes) == OBJECTS
    triangles = sum(len(piece.mesh.triangles) for shape in shapes for piece in shape.pieces)
    steps: dict[str, list[list[float]]] = {}
    cycles, alone, picture = [], [], out / "cycles.png"
    for turn in range(options.rounds):
        for name, actions in measured(turn).items():
            steps.setdefault(name, []).append(step(world, actions))
        alone.append(one_shot(world, measured(turn)["Move one object"]))
        command = [options.blender, __file__, "cycles", world.scene, picture]
        subprocess.run(command, check=True, capture_output=True)
        figures = json.loads(picture.with_suffix(".json").read_text())
        cycles.append(figures["frame"])
    wall, cpu = medians(cycles)
    print(f"{OBJECTS} objects, {triangles:,} triangles; medians in seconds")
    print(f"Blender {figures['version']}, {CYCLES_SAMPLES} samples: {wall:.2f}, CPU {cpu:.2f}")
    for name, times in (steps | {"Move one object, in a new process": alone}).items():
        a, b = medians(times)
        print(f"{name}: {a:.2f} ({wall / a:.1f}×), CPU {b:.2f} ({cpu / b:.1f}×)")
    slowest = max(medians(times)[1] for times in steps.values())
    return exit_code(at_least("The slowest step, faster than Cycles", cpu / slowest, TARGET))


def medians(times: list[list[float]]) -> list[float]:
    return [statistics.median(each) for each in zip(*times, strict=True)]


if __name__ == "__main__":
    if sys.argv[1:2] != ["cycles"]:
        sys.exit(main())
    run_cycles(Path(sys.argv[2]), Path(sys.argv[3]))
