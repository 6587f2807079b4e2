"""Skinning and blend shapes against the points that UsdSkel bakes."""

import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdSkel
from scene.reading import array, places, read, sampled, track_of, unit_quaternions
from scene.soundness import assert_sound
from support import group, ops

from sceneproof.geometry.boxes import transform
from sceneproof.scene.shapes import Unmeasurable

JOINTS = '["a", "a/b", "a/b/c"]'
CODES = (0, 5.3, 17, 27, 41, 48)
BINDS = 'prepend apiSchemas = ["SkelBindingAPI"]'


def shift(x):
    return f"((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), ({x}, 0, 0, 1))"


def motion(rng, joints=JOINTS, scaled=False, length=1):
    count = joints.count(",") + 1
    scales = {0: np.ones((count, 3)), 48: rng.uniform(1 - scaled / 2, 1 + scaled, (count, 3))}
    turns = {code: unit_quaternions(rng, count) * length for code in (0, 17, 48)}
    moves = {code: rng.normal(size=(count, 3)) for code in (3, 30, 45)}
    return (
        f"uniform token[] joints = {joints}\n{sampled('half3[] scales', scales)}"
        f"{sampled('quatf[] rotations', turns)}{sampled('float3[] translations', moves)}"
    )


def weights(rng, joints=3):
    indices, shares = rng.integers(joints, size=12).tolist(), rng.dirichlet((1, 1), 6).ravel()
    meta = '(\ninterpolation = "vertex"\nelementSize = 2\n)'
    return (
        f"int[] primvars:skel:jointIndices = {indices} {meta}\n"
        f"float[] primvars:skel:jointWeights = {shares.tolist()} {meta}\n"
    )


def morphs(rng):
    """What the mesh needs, and what the animation does."""
    whole, half, few = (array(rng.normal(size=(count, 3))) for count in (6, 6, 2))
    mesh = (
        'uniform token[] skel:blendShapes = ["smile", "frown"]\n'
        "rel skel:blendShapeTargets = [<Smile>, <Frown>]\n"
        f'def BlendShape "Smile"\n{{\nuniform vector3f[] offsets = {whole}\n'
        f"uniform point3f[] inbetweens:half = {half} (weight = 0.4)\n}}\n"
        f'def BlendShape "Frown"\n{{\nuniform vector3f[] offsets = {few}\n'
        "uniform int[] pointIndices = [1, 4]\n}\n"
    )
    levels = sampled("float[] blendShapeWeights", {0: [0, -0.5], 30: [1, 1.3], 48: [0.2, 0]})
    return mesh, f'uniform token[] blendShapes = ["frown", "smile"]\n{levels}'


def rig(rng, mesh, animation, points=None):
    points = points or f"point3f[] points = {array(rng.normal(size=(6, 3)))}"
    return f"""def SkelRoot "Rig" ({BINDS})
{{
{ops(translate={0: (0, 0, 0), 2: (1, 2, 3)})}
def Skeleton "Bones" ({BINDS})
{{
{ops(rotateZ={0: 0, 2: 70})}
uniform token[] joints = {JOINTS}
uniform matrix4d[] bindTransforms = [{shift(0)}, {shift(1)}, {shift(2)}]
uniform matrix4d[] restTransforms = [{shift(0)}, {shift(1)}, {shift(1.5)}]
rel skel:animationSource = <Motion>
def SkelAnimation "Motion"
{{
{animation}
}}
}}
def Mesh "Skin" ({BINDS})
{{
{ops(translateY=9)}
rel skel:skeleton = <../Bones>
int[] faceVertexCounts = [3, 3]
int[] faceVertexIndices = [0, 1, 2, 3, 4, 5]
{points}
{mesh}
}}
}}
"""


def baked_places(scene, code):
    stage = Usd.Stage.Open(scene.stage.Flatten())
    skin = UsdGeom.Mesh(stage.GetPrimAtPath("/World/Rig/Skin"))
    # Baking overwrites the samples that it would read, and happens only where there is a sample.
    for prim in stage.Traverse():
        for attribute in prim.GetAuthoredAttributes():
            if attribute.GetNumTimeSamples():
                value = attribute.Get(code)
                attribute.Clear()
                attribute.Set(value)
    assert UsdSkel.BakeSkinning(stage.Traverse())
    points = np.array(skin.GetPointsAttr().Get(code))
    return transform(points, np.array(skin.ComputeLocalToWorldTransform(code)))


def assert_as_baked(scene, within=5e-5):
    (part,) = scene.layout.parts
    for code in CODES:
        assert places(part, code / 24) == pytest.approx(baked_places(scene, code), abs=within), code


def assert_bounded(scene):
    assert_sound(track_of(scene.layout.parts[0], scene), noise=2e-6, samples=11)


@pytest.mark.parametrize("seed", range(6))
def test_joints(tmp_path, seed):
    rng, scaled = np.random.default_rng(seed), seed % 2
    bound = f"matrix4d primvars:skel:geomBindTransform = {shift(0.3)}\n"
    scene = read(tmp_path, rig(rng, weights(rng) + bound, motion(rng, scaled=scaled)))
    # UsdSkel rounds blended scales to half precision.
    assert_as_baked(scene, within=1e-2 if scaled else 5e-5)
    assert_bounded(scene)


def test_joints_in_other_orders_and_some_at_rest(tmp_path):
    rng = np.random.default_rng(0)
    mesh = weights(rng, 2) + 'uniform token[] skel:joints = ["a/b/c", "a"]'
    scene = read(tmp_path, rig(rng, mesh, motion(rng, '["a/b", "a"]')))
    assert_as_baked(scene)
    assert_bounded(scene)


def test_a_mesh_bound_whole_to_one_joint(tmp_path):
    rng = np.random.default_rng(0)
    mesh = "int[] primvars:skel:jointIndices = [2]\nfloat[] primvars:skel:jointWeights = [1]"
    scene = read(tmp_path, rig(rng, mesh, motion(rng)))
    assert_as_baked(scene)
    assert_bounded(scene)


@pytest.mark.parametrize("jointed", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_blend_shapes(tmp_path, seed, jointed):
    rng = np.random.default_rng(seed)
    mesh, animation = morphs(rng)
    points = sampled("point3f[] points", {code: rng.normal(size=(6, 3)) for code in (0, 48)})
    body = rig(rng, mesh + weights(rng) * jointed, animation + motion(rng), points * seed)
    scene = read(tmp_path, body)
    assert_as_baked(scene)
    assert_bounded(scene)


@pytest.mark.parametrize(
    ("more", "length"),
    [
        ('uniform token primvars:skel:skinningMethod = "dualQuaternion"', 1),
        (sampled("matrix4d primvars:skel:geomBindTransform", {0: shift(0), 48: shift(3)}), 1),
        ("", 0.9),
    ],
)
def test_what_has_no_bound_is_still_posed_and_claims_none(tmp_path, more, length):
    rng = np.random.default_rng(0)
    scene = read(tmp_path, rig(rng, weights(rng) + more, motion(rng, length=length)))
    assert_as_baked(scene)
    assert np.isinf(track_of(scene.layout.parts[0], scene).rates.speed).all()


def test_an_animated_bind_transform_is_motion(tmp_path):
    rng = np.random.default_rng(0)
    more = sampled("matrix4d primvars:skel:geomBindTransform", {0: shift(0), 48: shift(3)})
    scene = read(tmp_path, rig(rng, weights(rng) + more, ""))
    assert list(scene.layout.parts[0].shape.keys) == [0, 2]


def test_instances_of_a_rig_are_posed(tmp_path):
    rng = np.random.default_rng(0)
    body = group("Source", rig(rng, weights(rng), motion(rng)))
    meta = "instanceable = true\nreferences = </World/Source>"
    scene = read(tmp_path, body + group("Copy", more=ops(translateZ=5), meta=meta))
    source, copy = scene.layout.parts
    assert places(copy, 0.7) - places(source, 0.7) == pytest.approx(np.tile([0, 0, 5], (6, 1)))


def test_a_joint_that_is_not_there_is_a_fault(tmp_path):
    rng = np.random.default_rng(0)
    (part,) = read(tmp_path, rig(rng, weights(rng, joints=9), motion(rng))).layout.parts
    assert isinstance(part.shape, Unmeasurable)
    assert part.shape.broken
