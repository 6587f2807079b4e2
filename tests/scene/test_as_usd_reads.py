"""Retimed keys, fallback types and purpose visibility, against USD's own answers."""

import numpy as np
import pytest
from pxr import Gf, Sdf, Usd, UsdGeom

from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.scene import Scene

VISIBILITY = ('"invisible"', '"inherited"')
MOVED = Gf.Matrix4d(1).SetTranslate((9, 0, 0))
RATES = (24, 25, 29.97, 30, 60, 120)
HEAD = "#usda 1.0\n(\nmetersPerUnit = 1\n{}\n)\n"


def opened(text, head=""):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(HEAD.format(head) + text)
    return Scene.of_stage(Usd.Stage.Open(layer))


def samples(keys, value):
    return "{" + ", ".join(f"{key}: {value(index)}" for index, key in enumerate(keys)) + "}"


def asset(keys):
    """Each thing in it is in its state i from key i on."""
    points = lambda i: [(0, 0, 0), (1, 0, 0), *[(0, i + 1, 0)] * (i + 1)]  # noqa: E731
    return f"""def SkelRoot "A" {{
    int step.timeSamples = {samples(keys, int)}
    double held.timeSamples = {samples(keys, float)}
    def Cube "Lamp" {{
        token visibility.timeSamples = {samples(keys, lambda i: VISIBILITY[i % 2])}
    }}
    def Mesh "Sheet" {{
        uniform token subdivisionScheme = "none"
        int[] faceVertexCounts = [3]
        int[] faceVertexIndices.timeSamples = {samples(keys, lambda i: [0, 1, i + 2])}
        point3f[] points.timeSamples = {samples(keys, points)}
        vector3f[] velocities.timeSamples = {samples(keys, lambda i: [(0, 0, 1)] * (i + 3))}
    }}
    def Points "Dust" {{
        point3f[] points.timeSamples = {samples(keys, points)}
    }}
    def PointInstancer "Crowd" {{
        rel prototypes = </A/Crowd/One>
        int[] protoIndices = [0]
        point3f[] positions = [(0, 0, 0)]
        int64[] ids.timeSamples = {samples(keys, lambda i: [i])}
        def Cube "One" {{}}
    }}
    def Skeleton "Bones" {{
        uniform token[] joints = ["a", "b"]
        uniform matrix4d[] bindTransforms = [{Gf.Matrix4d(1)}, {Gf.Matrix4d(1)}]
        uniform matrix4d[] restTransforms = [{Gf.Matrix4d(1)}, {MOVED}]
    }}
    def Points "Bead" (prepend apiSchemas = ["SkelBindingAPI"]) {{
        rel skel:skeleton = </A/Bones>
        point3f[] points = [(0, 0, 0)]
        int[] primvars:skel:jointIndices (interpolation = "constant")
        int[] primvars:skel:jointIndices.timeSamples = {samples(keys, lambda i: [i % 2])}
        float[] primvars:skel:jointWeights = [1] (interpolation = "constant")
    }}
}}"""


@pytest.mark.parametrize("arc", ["reference", "sublayer", "clips", "none"])
@pytest.mark.parametrize("seed", range(6))
def test_properties_of_retimed_keys(tmp_path, seed, arc):
    rng = np.random.default_rng([seed, len(arc)])
    own, rate = rng.choice(RATES, 2).tolist()
    offset, scale = float(rng.choice((0, 7, 100, 1001.5, 86400))), float(rng.choice((1, 0.1, 1.7)))
    keys = (np.cumsum(rng.integers(1, 9, 5)) / (3 if arc == "none" else 1)).tolist()
    text, retime = asset(keys), f"(offset = {offset}; scale = {scale})"
    file = tmp_path / "a.usda"
    file.write_text(HEAD.format(f"timeCodesPerSecond = {own}") + text)
    head = f"timeCodesPerSecond = {rate}\nstartTimeCode = {offset}\nendTimeCode = {offset + 999}\n"
    codes = offset + np.array(keys) * scale * rate / own
    if arc == "reference":
        scene = opened(f'def "A" (references = @{file}@</A> {retime}) {{}}', head)
    elif arc == "sublayer":
        scene = opened("", f"{head}subLayers = [@{file}@ {retime}]")
    elif arc == "none":
        scene, codes = opened(text, f"timeCodesPerSecond = {rate}\nstartTimeCode = 0"), keys
    else:
        end = offset + 50 * scale * rate / own
        clips = f"""clips = {{ dictionary default = {{
            asset[] assetPaths = [@{file}@]\nstring primPath = "/A"
            double2[] active = [({offset}, 0)]\ndouble2[] times = [({offset}, 0), ({end}, 50)]
        }} }}"""
        bare = "\n".join(line.partition(".timeSamples")[0] for line in text.splitlines())
        scene = opened(bare.replace('"A" {', f'"A" ({clips}) {{'), head)
    if seed % 2:
        scene.stage.SetInterpolationType(Usd.InterpolationTypeHeld)
    parts, prim = {part.name: part for part in scene.layout.parts}, scene.stage.GetPrimAtPath("/A")
    step, held = (Signal(prim.GetAttribute(name), scene.clock) for name in ("step", "held"))
    for key, code in enumerate(codes):
        earlier, index, time = max(key - 1, 0), key, scene.clock.seconds(code)
        if arc == "clips":  # USD itself may lose a clip's key to rounding, until the next key.
            earlier, index = (step.attribute.Get(code + side) for side in (-1e-3, 1e-3))
        assert (step.at(time, before=True), step.at(time)) == (earlier, index)
        assert held.at(time, before=True) == pytest.approx(earlier if seed % 2 else key, abs=1e-5)
        assert step.attribute.Get(scene.clock.code(time)) == index
        assert step.attribute.Get(scene.clock.time_code(time, before=True)) == earlier
        for when in (time, time + 1e-5):
            assert parts["/A/Lamp"].shown.at(when) == index % 2
            assert [parts[f"/A/Crowd[{i}]"].shown.at(when) for i in range(5)].index(True) == index
            tops = [parts[name].shape.at(when).box[1, 1] for name in ("/A/Sheet", "/A/Dust")]
            assert tops == pytest.approx([index + 1] * 2, abs=1e-4)
            assert parts["/A/Bead"].shape.at(when).box[0, 0] == pytest.approx(
                index % 2 * 9, abs=1e-4
            )


def test_a_fallback_type_stands_for_one_that_usd_does_not_know():
    fallbacks = 'token[] Crowd = ["Newer", "PointInstancer"]\ntoken[] Ball = ["Sphere"]'
    scene = opened(
        """def Crowd "A" {
            rel prototypes = </A/One>\nint[] protoIndices = [0]\npoint3f[] positions = [(5, 0, 0)]
            def Ball "One" {}
        }
        def Stranger "B" {}""",
        f"fallbackPrimTypes = {{\n{fallbacks}\n}}",
    )
    assert [part.name for part in scene.layout.parts] == ["/A[0]"]
    assert scene.bounds.tolist() == [[4, -1, -1], [6, 1, 1]]
    assert scene.layout.nodes["/B"].type == "Stranger"


@pytest.mark.parametrize("seed", range(20))
def test_properties_of_purpose_visibility(seed):
    rng, stage = np.random.default_rng(seed), Usd.Stage.CreateInMemory()
    stage.SetTimeCodesPerSecond(1)
    for path in ("/A", "/A/B", "/A/B/C", "/A/B/D", "/A/E"):
        prim = stage.DefinePrim(path, "Xform" if path in ("/A", "/A/B") else "Cube")
        if rng.random() < 0.7:
            prim.GetAttribute("purpose").Set(str(rng.choice(["render", "render", "default"])))
        if rng.random() < 0.8:
            UsdGeom.VisibilityAPI.Apply(prim)
        attribute = prim.CreateAttribute("renderVisibility", Sdf.ValueTypeNames.Token)
        for code in range(rng.choice([0, 1, 3])):
            attribute.Set(str(rng.choice(["inherited", "invisible", "visible"])), code)
        prim.GetAttribute("visibility").Set("invisible" if rng.random() < 0.1 else "inherited")
    scene = Scene.of_stage(stage)
    assert len(scene.layout.parts) == 3
    for part in scene.layout.parts:
        imageable = UsdGeom.Imageable(part.prim)
        for code in range(3):
            effective = imageable.ComputeEffectiveVisibility(imageable.ComputePurpose(), code)
            assert part.shown.at(code) == (effective != "invisible")
