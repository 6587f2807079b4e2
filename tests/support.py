"""Small real scenes for tests, and a way to check them."""

import json
from pathlib import Path

import sceneproof

ROOT = Path(__file__).parent.parent
CORPUS = ROOT.parent / "shared" / "corpus"


def write_scene(path, body, *, seconds=None, header='metersPerUnit = 1\nupAxis = "Z"'):
    """`body` goes inside /World. With `seconds`, the stage plays that long at 24 codes a second."""
    if seconds is not None:
        header += f"\nstartTimeCode = 0\nendTimeCode = {seconds * 24}\ntimeCodesPerSecond = 24"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f'#usda 1.0\n(\ndefaultPrim = "World"\n{header}\n)\ndef Xform "World"\n{{\n{body}\n}}\n',
        encoding="utf-8",
    )
    return path


def write_contract(path, *requirements, **top):
    """Requirements are dicts. Those without an id are named r0, r1 and so on."""
    rows = [{"id": f"r{index}", **each} for index, each in enumerate(requirements)]
    path.write_text(json.dumps({"sceneproof": 1, **top, "requirements": rows}), encoding="utf-8")
    return path


def run(tmp_path, body, *requirements, baseline=None, previous=None, **stage):
    """Check a scene, and a baseline's body if given, against the requirements."""
    scene = write_scene(tmp_path / "scene.usda", body, **stage)
    contract = write_contract(tmp_path / "contract.json", *requirements) if requirements else None
    if baseline is not None:
        baseline = write_scene(tmp_path / "baseline.usda", baseline, **stage)
    result = sceneproof.check(scene, contract=contract, baseline=baseline, previous=previous)
    assert result.error is None, result.error
    crashed = [row.findings[0].message for row in result.requirements if row.status == "ERROR"]
    assert not crashed
    return result


def row(tmp_path, body, requirement, **options):
    """The row of one requirement."""
    return run(tmp_path, body, requirement, **options)["r0"]


def box(name, low=(0, 0, 0), high=(1, 1, 1), more="", faces=6):
    """A box mesh between two corners. With 5 faces it has no top."""
    points = [(x, y, z) for z in (low[2], high[2]) for x, y in _plan(low, high)]
    quads = [0, 3, 2, 1, 0, 1, 5, 4, 1, 2, 6, 5, 2, 3, 7, 6, 3, 0, 4, 7, 4, 5, 6, 7]
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {points}\n'
        f"int[] faceVertexCounts = {[4] * faces}\nint[] faceVertexIndices = {quads[: 4 * faces]}\n"
        f'uniform token subdivisionScheme = "none"\n{more}\n}}\n'
    )


def group(name, *children, more="", meta=""):
    return f'def Xform "{name}" ({meta})\n{{\n{more}\n{"".join(children)}}}\n'


def ops(**values):
    """Transform ops, outermost first. A dict is time samples, by seconds."""
    types = {"transform": "matrix4d", "orient": "quatd"}
    lines = []
    for name, value in values.items():
        kind = types.get(name, "double" if name[-1] in "XYZ" and name[-2].islower() else "double3")
        lines.append(attribute(kind, f"xformOp:{name}", value))
    order = ", ".join(f'"xformOp:{name}"' for name in values)
    return "\n".join([*lines, f"uniform token[] xformOpOrder = [{order}]"])


def attribute(kind, name, value):
    """A dict is time samples, by seconds."""

    def written(each):
        return json.dumps(each) if isinstance(each, str | bool) else str(each)

    if not isinstance(value, dict):
        return f"{kind} {name} = {written(value)}\n"
    samples = ", ".join(f"{time * 24!r}: {written(each)}" for time, each in value.items())
    return f"{kind} {name}.timeSamples = {{{samples}}}\n"


def _plan(low, high):
    return (low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])
