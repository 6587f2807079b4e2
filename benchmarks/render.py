"""Our renderer against Blender Cycles on one scene, and the memory that 10,000 instances take.

    scripts/uv venv --python 3.11 out/blender && scripts/uv pip install --python out/blender bpy
    scripts/uv run benchmarks/render.py --blender out/blender/bin/python --out out/bench

Each measurement runs in a process of its own, and the two renderers take turns.
"""

import argparse
import compileall
import json
import math
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bars import at_least, at_most, exit_code

SIZE = (960, 540)
MESHES, RINGS, SEGMENTS = 20, 125, 200
"""125 × 200 quads are 50,000 triangles."""
INSTANCES = 10_000
CYCLES_SAMPLES = 8
FRAMES = 3


def write_scenes(folder: Path) -> None:
    import numpy as np
    from PIL import Image
    from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt

    squares = (np.indices((1024, 1024)) // 64).sum(axis=0) % 2
    Image.fromarray(np.uint8([[235, 225, 200], [190, 70, 40]])[squares]).save(folder / "check.png")
    ring, segment = np.indices((RINGS + 1, SEGMENTS + 1)).reshape(2, -1)
    uvs = np.column_stack((segment / SEGMENTS, ring / RINGS))
    first = np.flatnonzero((ring < RINGS) & (segment < SEGMENTS))
    quads = first[:, None] + [0, 1, SEGMENTS + 2, SEGMENTS + 1]

    def knobbly(number: int, u: Any, v: Any) -> Any:
        around, rise = u * math.tau, (v - 0.5) * math.pi * 0.999
        bumps = np.sin((4 + number % 5) * around) * np.sin((5 + number // 5) * rise) * np.cos(rise)
        flat = np.cos(rise)
        ball = np.column_stack((flat * np.cos(around), flat * np.sin(around), np.sin(rise)))
        return 0.4 * (1 + 0.15 * bumps[:, None]) * ball + (0, 0, 0.4)

    def add_mesh(stage: Any, path: str, number: int, material: Any) -> Any:
        points = knobbly(number, *uvs.T)
        along = (knobbly(number, *(uvs + step).T) - points for step in np.eye(2) * 1e-5)
        normals = np.cross(*along)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        mesh = UsdGeom.Mesh.Define(stage, path)
        mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
        mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals))
        mesh.CreateFaceVertexCountsAttr([3] * 2 * len(quads))
        mesh.CreateFaceVertexIndicesAttr(quads[:, [0, 1, 2, 0, 2, 3]].ravel().tolist())
        mesh.CreateSubdivisionSchemeAttr("none")
        kind = Sdf.ValueTypeNames.TexCoord2fArray
        primvar = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", kind, "vertex")
        primvar.Set(Vt.Vec2fArray.FromNumpy(uvs))
        UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(material)
        return mesh

    def new_stage(name: str, side: float) -> tuple[Any, Any]:
        stage = Usd.Stage.CreateNew(str(folder / name))
        UsdGeom.SetStageUpAxis(stage, "Z")
        UsdGeom.SetStageMetersPerUnit(stage, 1)
        floor = UsdGeom.Mesh.Define(stage, "/Floor")
        floor.CreatePointsAttr([(x * side, y * side, 0) for y in (-1, 1) for x in (-y, y)][::-1])
        floor.CreateFaceVertexCountsAttr([4])
        floor.CreateFaceVertexIndicesAttr([0, 1, 2, 3])
        floor.CreateSubdivisionSchemeAttr("none")
        camera = UsdGeom.Camera.Define(stage, "/Camera")
        camera.CreateHorizontalApertureAttr(36)
        camera.CreateVerticalApertureAttr(36 * SIZE[1] / SIZE[0])
        camera.CreateFocalLengthAttr(42)
        look = Gf.Matrix4d().SetLookAt((0, -side * 0.6, side * 0.4), (0, -0.3, 0.2), (0, 0, 1))
        camera.AddTransformOp().Set(look.GetInverse())
        material, names = UsdShade.Material.Define(stage, "/Check"), Sdf.ValueTypeNames
        surface, image, reader = shaders = [
            UsdShade.Shader.Define(stage, f"/Check/{name}") for name in ("Surface", "Image", "Uv")
        ]
        kinds = ("UsdPreviewSurface", "UsdUVTexture", "UsdPrimvarReader_float2")
        for shader, kind in zip(shaders, kinds, strict=True):
            shader.CreateIdAttr(kind)
        reader.CreateInput("varname", names.String).Set("st")
        image.CreateInput("file", names.Asset).Set("./check.png")
        image.CreateInput("st", names.Float2).ConnectToSource(
            reader.CreateOutput("result", names.Float2)
        )
        surface.CreateInput("diffuseColor", names.Color3f).ConnectToSource(
            image.CreateOutput("rgb", names.Float3)
        )
        material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", names.Token))
        return stage, material

    stage, material = new_stage("meshes.usdc", 10)
    for number in range(MESHES):
        mesh = add_mesh(stage, f"/Mesh{number}", number, material)
        mesh.AddTranslateOp().Set((number % 5 - 2, number // 5 - 1.5, 0))
    stage.Save()

    stage, material = new_stage("instances.usdc", 90)
    for number in range(MESHES):
        stage.CreateClassPrim(f"/Kind{number}")
        add_mesh(stage, f"/Kind{number}/Mesh", number, material)
    layer = stage.GetRootLayer()
    with Sdf.ChangeBlock():
        for number in range(INSTANCES):
            spec = Sdf.PrimSpec(layer, f"Copy{number}", Sdf.SpecifierDef, "Xform")
            spec.instanceable = True
            spec.referenceList.Prepend(Sdf.Reference(primPath=f"/Kind{number * 7 % MESHES}"))
            move = Sdf.AttributeSpec(spec, "xformOp:translate", Sdf.ValueTypeNames.Double3)
            move.default = Gf.Vec3d(number % 100 - 49.5, number // 100 - 49.5, 0)
            order = Sdf.AttributeSpec(spec, "xformOpOrder", Sdf.ValueTypeNames.TokenArray)
            order.default = [move.name]
    stage.Save()


def timed(work: Callable[[], object]) -> list[float]:
    """Seconds on the clock, and of all threads' CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return [time.perf_counter() - wall, time.process_time() - cpu]


def measure(draw: Callable[[], object]) -> dict[str, Any]:
    """The first frame builds the trees, in both renderers; later ones reuse them."""
    first = timed(draw)
    later = [timed(draw) for _ in range(FRAMES)]
    return {"first": first, "later": [statistics.median(each) for each in zip(*later, strict=True)]}


def run_ours(scene_file: Path, picture: Path) -> dict[str, Any]:
    from sceneproof.acceptance.opening import load_scene
    from sceneproof.render.renderer import Renderer, render
    from sceneproof.render.views import view

    renderer = Renderer(load_scene(scene_file, None))
    assert renderer.scene.layout.parts

    def draw() -> None:
        snapshot = renderer.at(0.0)
        render(snapshot, view(snapshot, "/Camera", size=SIZE)).image.save(picture, compress_level=1)

    return measure(draw)


def run_cycles(scene_file: Path, picture: Path) -> dict[str, Any]:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.wm.usd_import(filepath=str(scene_file))
    scene = bpy.context.scene
    scene.camera = next(each for each in scene.objects if each.type == "CAMERA")
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 1.8, (0.65, -0.45, 0)
    scene.collection.objects.link(sun)
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (0.4, 0.4, 0.4, 1)
    scene.view_settings.view_transform = "Standard"
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising = CYCLES_SAMPLES, False
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.filepath = str(picture)
    found = measure(lambda: bpy.ops.render.render(write_still=True))
    return {**found, "version": bpy.app.version_string}


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent's memory too.
        line = next(each for each in status.read_text().splitlines() if each.startswith("VmHWM"))
        return int(line.split()[1]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_process(python: str, renderer: str, scene: Path, picture: Path) -> dict[str, Any]:
    subprocess.run([python, __file__, renderer, scene, picture], check=True, capture_output=True)
    return dict(json.loads(picture.with_suffix(".json").read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--blender", required=True, help="a Python that has the bpy wheel")
    parser.add_argument("--out", required=True, type=Path, help="a new folder")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    from PIL import Image, ImageDraw

    import sceneproof

    out = options.out.resolve()
    out.mkdir(parents=True)
    compileall.compile_dir(Path(sceneproof.__file__).parent, quiet=1)
    write_scenes(out)
    pythons = {"ours": sys.executable, "cycles": options.blender}
    in_process(
        sys.executable, "ours", out / "meshes.usdc", out / "ours.png"
    )  # Fills Numba's cache.
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in pythons}
    for _ in range(options.rounds):
        for name, python in pythons.items():
            runs[name].append(in_process(python, name, out / "meshes.usdc", out / f"{name}.png"))
    print(f"Blender {runs['cycles'][0]['version']}, {CYCLES_SAMPLES} samples; medians in seconds")
    ratios = {}
    for frame in ("first", "later"):
        for column, clock in enumerate(("wall", "CPU")):
            ours, cycles = (statistics.median(r[frame][column] for r in runs[n]) for n in pythons)
            ratios[frame, clock] = cycles / ours
            print(f"{frame}, {clock}: ours {ours:.2f}, Cycles {cycles:.2f}: {cycles / ours:.1f}×")
    crowd = in_process(sys.executable, "ours", out / "instances.usdc", out / "instances.png")
    print(
        f"{INSTANCES:,} instances: {crowd['peak']:.0f} MB at the peak; first frame "
        f"{crowd['first'][1]:.2f} and later ones {crowd['later'][1]:.2f} CPU seconds"
    )
    both = Image.new("RGB", (2 * SIZE[0], SIZE[1]))
    for column, (name, title) in enumerate({"ours": "Sceneproof", "cycles": "Cycles"}.items()):
        both.paste(Image.open(out / f"{name}.png"), (column * SIZE[0], 0))
        ImageDraw.Draw(both).text((column * SIZE[0] + 12, 8), title, "black", font_size=22)
    both.save(out / "side-by-side.png")
    return exit_code(
        at_least("A later frame, faster than Cycles", ratios["later", "CPU"], 4),
        at_most("The instances' peak", crowd["peak"], 500, "MB"),
    )


if __name__ == "__main__":
    if sys.argv[1:2] not in (["ours"], ["cycles"]):
        sys.exit(main())
    run, target = run_ours if sys.argv[1] == "ours" else run_cycles, Path(sys.argv[3])
    figures = {**run(Path(sys.argv[2]), target), "peak": peak_megabytes()}
    target.with_suffix(".json").write_text(json.dumps(figures))
