"""What has no area is no geometry."""

import pytest
from pxr import Sdf, Usd

from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY

SCALED = 'uniform token[] xformOpOrder = ["xformOp:rotateXYZ", "xformOp:scale"]\n'
SCALED += "float3 xformOp:rotateXYZ = (10, 20, 30)\nfloat3 xformOp:scale"
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]


def parts_of(kind, body):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    head = "#usda 1.0\n(\nmetersPerUnit = 1\ntimeCodesPerSecond = 1\nstartTimeCode = 0\n)\n"
    layer.ImportFromString(f'{head}def {kind} "A" {{\n{body}\n}}')
    return Scene.of_stage(Usd.Stage.Open(layer)).layout.parts


def mesh(points, indices, scheme="none", suffix=""):
    return f"""int[] faceVertexCounts = {[3] * (len(indices) // 3)}
    int[] faceVertexIndices = {indices}\npoint3f[] points{suffix} = {points}
    uniform token subdivisionScheme = "{scheme}"\n"""


@pytest.mark.parametrize(
    ("kind", "body", "is_geometry"),
    [
        ("Cube", f"{SCALED} = (0, 0, 0)", False),
        ("Cube", f"{SCALED} = (1, 0, 0)", False),
        ("Cube", f"{SCALED} = (1, 1, 0)", True),
        ("Cube", f"{SCALED} = (1, 1e-7, 1e-7)", True),
        ("Cube", f"{SCALED} = (1e-6, 1e-6, 1e-6)", True),
        ("Plane", f"{SCALED} = (1, 1, 0)", True),
        ("Plane", f"{SCALED} = (1, 0, 1)", False),
        ("Volume", f"{SCALED} = (0, 0, 0)", False),
        ("Cube", f"{SCALED}.timeSamples = {{0: (1, 0, 0), 1: (2, 0, 0)}}", False),
        ("Sphere", "double radius = 0", False),
        ("Cylinder", "double radius = 0", False),
        ("Cylinder", "double height = 0", True),
        ("Cylinder_1", "double radiusTop = 0", True),
        ("Plane", "double width = 0", False),
        ("Mesh", mesh([(1, 1, 1)] * 3, [0, 1, 2]), False),
        ("Mesh", mesh([(0, 0, 0), (0.1, 0.2, 0.3), (0.3, 0.6, 0.9)], [0, 1, 2], "loop"), False),
        ("Mesh", mesh([(0, 0, 0), (9, 0, 0), (0, 1e-5, 0)], [0, 1, 2]), True),
    ],
)
def test_what_is_geometry(kind, body, is_geometry):
    assert (parts_of(kind, body)[0].shape is not EMPTY) == is_geometry


@pytest.mark.parametrize("needle", [[0, 3, 4], [3, 4, 4], [0, 3, 3, 3, 4, 4]])
def test_a_flat_face_adds_nothing_to_a_mesh(needle):
    (part,) = parts_of("Mesh", mesh([*TRIANGLE, (0, 0, 5), (0, 0, 9)], [0, 1, 2, *needle]))
    assert part.shape.box.tolist() == [[0, 0, 0], [1, 1, 0]]
    assert part.shape.triangles.box.tolist() == [[0, 0, 0], [1, 1, 0]]


def test_an_instance_that_is_scaled_to_zero_is_no_geometry():
    body = """rel prototypes = </A/One>\nint[] protoIndices = [0, 0]
    point3f[] positions = [(0, 0, 0), (5, 0, 0)]\nfloat3[] scales = [(0, 0, 0), (1, 1, 1)]
    def Cube "One" {}"""
    assert [part.shape is EMPTY for part in parts_of("PointInstancer", body)] == [True, False]


def keyed(nothing, something):
    return f"{{0: {nothing}, 1: {nothing}, 2: {something}, 3: {nothing}}}"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("Cube", f"{SCALED}.timeSamples = {keyed((0, 0, 0), (1, 1, 1))}"),
        ("Sphere", f"double radius.timeSamples = {keyed(0, 1)}"),
        ("Capsule", f"double radius.timeSamples = {keyed(0, 1)}"),
        ("Mesh", mesh(keyed([(0, 0, 0)] * 3, TRIANGLE), [0, 1, 2], suffix=".timeSamples")),
        ("Mesh", mesh(keyed([(0, 0, 0)] * 3, TRIANGLE), [0, 1, 2], "loop", ".timeSamples")),
        (
            "Points",
            f"point3f[] points = [(0, 0, 0)]\nfloat[] widths.timeSamples = {keyed([0], [1])}",
        ),
    ],
)
def test_what_shrinks_to_nothing_is_not_shown_then(kind, body):
    (part,) = parts_of(kind, body)
    shown = [part.shown.at(time) for time in (0, 0.5, 1.001, 2, 2.999, 3, 4)]
    assert shown == [False, False, True, True, True, False, False]
