"""Poses against UsdGeom.XformCache."""

import numpy as np
import pytest
from pxr import Usd
from scene.reading import moments, read, sampled, track_of, unit_quaternions, world_matrix
from scene.soundness import assert_sound
from support import box, group, ops, write_scene

from sceneproof.acceptance.opening import load_scene
from sceneproof.scene.shapes import Unmeasurable

SINGLE = [kind + axis for kind in ("translate", "scale", "rotate") for axis in "XYZ"]
EULER = [f"rotate{order}" for order in ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")]
KINDS = ["translate", "scale", "orient", "transform", *SINGLE, *EULER]
SHIFT = 'uniform token[] xformOpOrder = ["xformOp:translateX"]\n'


def random_op(rng, kind, suffix=""):
    def value():
        if kind == "orient":
            return tuple(unit_quaternions(rng, 1)[0].tolist())
        if kind == "transform":
            matrix = np.eye(4)
            matrix[:, :3] += rng.uniform(-0.3, 0.3, (4, 3))
            return tuple(map(tuple, matrix.tolist()))
        low, high = {"rot": (-500, 500), "sca": (0.5, 2)}.get(kind[:3], (-2, 2))
        numbers = rng.uniform(low, high, 3).tolist()
        return numbers[0] if kind in SINGLE else tuple(numbers)

    types = {"orient": "quatd", "transform": "matrix4d", **dict.fromkeys(SINGLE, "double")}
    codes = np.sort(rng.uniform(-5, 53, rng.integers(2, 5))).tolist()
    declaration = f"{types.get(kind, 'double3')} xformOp:{kind}{suffix}"
    return sampled(declaration, {code: value() for code in codes})


def order(*names):
    return f"uniform token[] xformOpOrder = {list(names)}\n".replace("'", '"')


def assert_as_usd(scene, within=1e-9):
    assert scene.layout.parts
    for part in scene.layout.parts:
        for time in moments(scene):
            expected = world_matrix(scene, part.path, time)
            assert np.abs(part.pose.at(time) - expected).max() <= within, (part.path, time)


@pytest.mark.parametrize("prefix", ["", "!invert!"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_op(tmp_path, kind, prefix):
    more = random_op(np.random.default_rng(0), kind) + order(f"{prefix}xformOp:{kind}")
    assert_as_usd(read(tmp_path, box("A", more=more)))


@pytest.mark.parametrize("seed", range(10))
def test_random_stacks_with_pivots_and_resets(tmp_path, seed):
    rng, body = np.random.default_rng(seed), box("Leaf")
    for level in range(3):
        kinds = rng.choice(KINDS, 2, replace=False).tolist()
        names = ["xformOp:translate:pivot", *(f"xformOp:{kind}" for kind in kinds)]
        names = ["!resetXformStack!"] * (seed % 5 == level) + names + [f"!invert!{names[0]}"]
        more = "".join(random_op(rng, kind) for kind in kinds) + order(*names)
        body = group("G", body, box("Own"), more=more + random_op(rng, "translate", ":pivot"))
    scene = read(tmp_path, body, header="metersPerUnit = 0.01")
    assert_as_usd(scene)
    assert_sound(track_of(scene.layout.parts[0], scene))


@pytest.mark.parametrize(
    ("kind", "first", "last", "within"),
    [
        ("quatf", (1, 0, 0, 0), (0.707, 0, 0, 0.707), 2e-4),
        ("quatd", (0.7, 0.7, 0, 0), (0.5, 0, -0.5, 0), 2e-4),
        ("quatd", (1, 1, 0, 0), (-0.2, 0, 2, 0), 2e-3),
        ("quath", (0.8, 0.6, 0, 0), (0, 0, 0.6, 0.8), 3e-3),
    ],
)
def test_quaternions_that_are_not_of_unit_length(tmp_path, kind, first, last, within):
    more = sampled(f"{kind} xformOp:orient", {0: first, 48: last}) + order("xformOp:orient")
    assert_as_usd(read(tmp_path, box("A", more=more)), within)


def test_held_interpolation(tmp_path):
    scene = read(tmp_path, box("A", more=ops(translateX={0: 0, 1: 5, 2: 1})))
    scene.stage.SetInterpolationType(Usd.InterpolationTypeHeld)
    assert_as_usd(scene)


@pytest.mark.parametrize(
    "samples",
    [
        {0: 1, 12: 3, 24: None, 36: 2, 48: 5},
        {12: None, 24: 2, 36: 4},
        {0: 1, 24: 2, 30: None},
        {11.999999995: 1, 12: 4, 23.999999995: 2, 24: 7},
        {7: 3},
    ],
)
def test_blocks_and_jumps(tmp_path, samples):
    more = sampled("double xformOp:translateX", samples) + SHIFT
    assert_as_usd(read(tmp_path, box("A", more=more)))


CURVE = "12: 0; post curve (4, 0.5), 20: 2; pre (3, -0.4); post curve (1, 0), 24: 1; pre (2, 0),"
SPLINES = [
    CURVE,
    *(f"pre: {mode}, post: {mode}, {CURVE}" for mode in ("linear", "sloped(0.3)", "none")),
    *(f"pre: loop {m}, post: loop {m}, {CURVE}" for m in ("repeat", "reset", "oscillate")),
    f"loop: (12, 22, 1, 2, 0.5), {CURVE}",
    "hermite, 0: 0; post curve (0.5), 48: 1; pre (0.5),",
    "0: 0; post held, 12: 2; post linear, 24: 1 & 4; post none, 36: 2; post linear, 48: 0,",
    "pre: sloped(0.1), post: sloped(-0.2), 24: 1,",
    "0: 0; post curve (48, 0), 48: 1; pre (48, 0),",
    "-100: 0; post linear, 100: 5,",
    "post: loop repeat, -100: 0; post linear, -93: 1; post linear, -90: 0.5,",
    "pre: loop oscillate, 100: 0; post held, 107: 1; post linear, 110: 0.5,",
    "post: loop oscillate, 0: 0; post held, 6: 1; post held, 12: 3,",
]


@pytest.mark.parametrize("spline", SPLINES)
def test_splines(tmp_path, spline):
    more = f"double xformOp:translateX.spline = {{{spline}}}\n{SHIFT}"
    assert_as_usd(read(tmp_path, box("A", more=more)), within=1e-5)


def test_a_turning_spline(tmp_path):
    spline = "0: 0; post curve (16, 0), 48: 720; pre (16, 0),"
    more = f"float xformOp:rotateZ.spline = {{{spline}}}\n" + order("xformOp:rotateZ")
    scene = read(tmp_path, box("A", more=more))
    assert_as_usd(scene, within=2e-5)
    assert_sound(track_of(scene.layout.parts[0], scene))


@pytest.mark.parametrize("rate", [24, 60])
@pytest.mark.parametrize(
    "motion", [".timeSamples = {0: 0, 10: 3, 30: -1}", f".spline = {{post: loop repeat, {CURVE}}}"]
)
def test_layer_offsets_and_other_rates(tmp_path, rate, motion):
    more = f"double xformOp:translateX{motion}\n{SHIFT}"
    write_scene(tmp_path / "asset.usda", box("A", more=more), header=f"timeCodesPerSecond = {rate}")
    body = group("Late", meta="references = @./asset.usda@ (offset = 7; scale = 1.5)")
    body += group("Copy", meta="instanceable = true\nreferences = @./asset.usda@ (offset = -3)")
    header = "metersPerUnit = 1\nstartTimeCode = 5\nendTimeCode = 65\ntimeCodesPerSecond = 30"
    assert_as_usd(read(tmp_path, body, seconds=None, header=header), within=1e-5)


def clips(folder, active, times, *bodies, more=""):
    for index, body in enumerate(bodies):
        (folder / f"clip{index}.usda").write_text(f'#usda 1.0\ndef "A"\n{{\n{body}\n}}\n')
    paths = ", ".join(f"@./clip{index}.usda@" for index in range(len(bodies)))
    return (
        f"clips = {{dictionary default = {{asset[] assetPaths = [{paths}]\n"
        f'string primPath = "/A"\ndouble2[] active = {active}\ndouble2[] times = {times}\n'
        f"{more}}}}}"
    )


@pytest.mark.parametrize(
    ("active", "times", "more"),
    [
        ([(0, 0), (24, 1)], [(0, 0), (48, 48)], ""),
        ([(0, 0), (24, 1)], [(0, 0), (24, 24), (24, 0), (48, 24)], ""),
        ([(0, 0)], [(0, 0), (12, 20), (12, 0), (30, 20), (30, 5), (48, 0)], ""),
        ([(0, 1), (17, 0), (31, 1)], [(6, 30), (40, 2)], ""),
        ([(0, 0), (12, 2), (36, 1)], [(0, 0), (48, 48)], ""),
        ([(0, 0), (12, 2), (36, 1)], [(0, 0), (48, 48)], "bool interpolateMissingClipValues = 1"),
    ],
)
def test_value_clips(tmp_path, active, times, more):
    first = sampled("double xformOp:translateX", {0: 0, 10: 2, 30: 1})
    second = sampled("double xformOp:translateX", {0: 9, 20: 5, 40: 7})
    meta = clips(tmp_path, active, times, first, second, "", more=more)
    body = group("A", box("B"), more=f"double xformOp:translateX\n{SHIFT}", meta=meta)
    assert_as_usd(read(tmp_path, body), within=1e-7)


def test_a_mesh_in_a_looping_clip_is_not_taken_for_still(tmp_path):
    shapes = {0: "[(0, 0, 0), (1, 0, 0), (0, 1, 0)]", 24: "[(0, 0, 4), (1, 0, 0), (0, 1, 0)]"}
    times = [(0, 0), (24, 24), (24, 0), (48, 24), (48, 0)]
    meta = clips(tmp_path, [(0, 0)], times, sampled("point3f[] points", shapes))
    faces = "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]"
    (part,) = read(tmp_path, f'def Mesh "A" ({meta})\n{{\n{faces}\n}}').layout.parts
    assert [part.shape.points_at(time)[0, 2] for time in (0.5, 1, 1.75)] == pytest.approx([2, 0, 3])


@pytest.mark.parametrize(
    ("motion", "duration"),
    [(".timeSamples = {12: 0, 60: 1}", 2), (".spline = {24: 0; post linear, 48: 1,}", 1)],
)
def test_an_unauthored_range_is_the_span_of_the_keys(tmp_path, motion, duration):
    body = box("A", more=f"double xformOp:translateX{motion}\n{SHIFT}")
    scene = load_scene(write_scene(tmp_path / "scene.usda", body), None)
    assert scene.clock.duration == duration
    assert scene.layout.parts[0].pose.at(duration / 2)[3, 0] == pytest.approx(0.5)


@pytest.mark.parametrize("row", ["(1, 0, 0, 0.5)", "(nan, 0, 0, 0)"])
def test_a_transform_that_goes_bad_is_not_measured(tmp_path, row):
    rest = "(0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)"
    samples = {0: f"((1, 0, 0, 0), {rest})", 48: f"({row}, {rest})"}
    more = sampled("matrix4d xformOp:transform", samples) + order("xformOp:transform")
    (part,) = read(tmp_path, box("A", more=more)).layout.parts
    assert isinstance(part.shape, Unmeasurable)
