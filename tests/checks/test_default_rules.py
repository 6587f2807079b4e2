"""Faults that are reported with no contract, each beside a sound scene that looks like it."""

import numpy as np
import pytest
from PIL import Image
from pxr import Usd
from support import attribute, box, group, ops, run, write_scene

import sceneproof

FLOOR = box("Floor", (-9, -9, -1), (9, 9, 0))
QUADS = [[0, 3, 2, 1], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7], [4, 5, 6, 7]]
OUTWARDS = [(0, 0, -1), (0, -1, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, 0, 1)]


def found(tmp_path, body, rule, **stage):
    return [(each.subject, each.code) for each in run(tmp_path, body, **stage)[rule].findings]


def inverted(name, more=""):
    """A mirror was baked into its points."""
    return box(name, (1, 0, 0), (0, 1, 1), more)


def face(number):
    whole = inverted(f"Face{number}")
    return whole.replace(str([4] * 6), "[4]").replace(
        str(np.ravel(QUADS).tolist()), str(QUADS[number])
    )


def normals(values, interpolation="uniform"):
    return f'normal3f[] normals = {values} (interpolation = "{interpolation}")'


@pytest.mark.parametrize(
    ("body", "faults"),
    [
        (inverted("A"), [("/World/A", "inside-out")]),
        (box("A", more='token orientation = "leftHanded"'), [("/World/A", "inside-out")]),
        (group("A", *map(face, range(6))), [("/World/A", "inside-out")]),
        (inverted("A", 'token orientation = "leftHanded"'), []),
        (inverted("A", "bool doubleSided = 1"), []),
        (box("A", more=ops(scale=(-1, 1, 1))), []),
        (inverted("Room") + box("Desk", (0.2, 0.2, 0), (0.5, 0.5, 0.3)), []),
        (box("A", more=normals(OUTWARDS)), []),
        (box("A", more=normals([(-x, -y, -z) for x, y, z in OUTWARDS])), [("/World/A", "normals")]),
        (box("A", more=normals([(0, 0, -1)] * 4 + [(0, 0, 1)] * 4, "vertex")), []),
        (
            box("A", more=normals([(0, 0, 1)] * 4 + [(0, 0, -1)] * 4, "vertex")),
            [("/World/A", "normals")],
        ),
    ],
)
def test_which_way_a_mesh_faces(tmp_path, body, faults):
    assert found(tmp_path, body, "delivery.surfaces") == faults


UVS = f'texCoord2f[] primvars:st = {[(0, 0)] * 8} (interpolation = "vertex")\n'
BOUND = "rel material:binding = </World/M>\n"


def mapped(name, more="", output="r"):
    return f"""def Material "M" {{
        token outputs:surface.connect = </World/M/S.outputs:surface>
        def Shader "S" {{
            token info:id = "UsdPreviewSurface"
            float inputs:{name}.connect = </World/M/T.outputs:{output}>
            token outputs:surface
        }}
        def Shader "T" {{
            token info:id = "UsdUVTexture"
            asset inputs:file = @./t.png@
            float2 inputs:st.connect = </World/M/R.outputs:result>
            {more}
            float outputs:{output}
        }}
        def Shader "R" {{
            token info:id = "UsdPrimvarReader_float2"
            string inputs:varname = "st"
            float2 outputs:result
        }}
    }}
    """


DECODED = [("/World/M/T", "color-space")]
RAW, SRGB = (f'token inputs:sourceColorSpace = "{name}"' for name in ("raw", "sRGB"))


@pytest.mark.parametrize(
    ("looks", "pixel", "mesh", "faults"),
    [
        (mapped("roughness"), ("RGB", "grey"), UVS, DECODED),
        (mapped("normal", SRGB, "rgb"), ("RGB", "#8080ff"), UVS, DECODED),
        (mapped("roughness", RAW), ("RGB", "grey"), UVS, []),
        (mapped("roughness"), ("L", "grey"), UVS, []),
        (mapped("roughness", output="a"), ("RGBA", "grey"), UVS, []),
        (mapped("metallic"), ("RGB", "white"), UVS, []),
        (mapped("diffuseColor", SRGB, "rgb"), ("RGB", "grey"), UVS, []),
        (mapped("roughness", RAW), ("L", "grey"), "", [("/World/A", "no-uvs")]),
        ('def Material "M" {}\n', ("L", "grey"), "", [("/World/M", "no-shader")]),
    ],
)
def test_materials(tmp_path, looks, pixel, mesh, faults):
    Image.new(pixel[0], (2, 2), pixel[1]).save(tmp_path / "t.png")
    assert found(tmp_path, looks + box("A", more=mesh + BOUND), "delivery.materials") == faults


def rig(joint="Hip", scales="half3[] scales = [(1, 1, 1)]", source="</World/Rig/Skel/Walk>"):
    identity = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))"
    return f"""def SkelRoot "Rig" {{
        def Skeleton "Skel" (prepend apiSchemas = ["SkelBindingAPI"]) {{
            uniform token[] joints = ["Hip"]
            uniform matrix4d[] bindTransforms = [{identity}]
            uniform matrix4d[] restTransforms = [{identity}]
            {source and f"rel skel:animationSource = {source}"}
            def SkelAnimation "Walk" {{
                uniform token[] joints = ["{joint}"]
                float3[] translations = [(1, 0, 0)]
                quatf[] rotations = [(1, 0, 0, 0)]
                {scales}
            }}
        }}
    }}
    """


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        (rig(), []),
        (rig("Armature/Hip"), ["no-joints"]),
        (rig(scales=""), ["joint-arrays"]),
        (rig(source="</World/Gone>"), ["no-animation"]),
        (rig(source=""), ["no-animation"]),
    ],
)
def test_an_animation_that_drives_no_joint(tmp_path, body, codes):
    assert [code for _, code in found(tmp_path, body, "delivery.animation")] == codes


@pytest.mark.parametrize(
    ("op", "angles", "frames", "flips"),
    [
        ("rotateZ", [170, 175, 180, -175, -170], 1, True),
        ("rotateZ", [150, 170, -170, -150], 6, True),
        ("rotateZ", [0, 100, 200, 300, 40, 140], 1, True),
        ("rotateZ", [179, -179, 179, -179], 1, True),
        ("rotateXYZ", [(0, 80, 0), (0, 88, 0), (180, 84, 180), (180, 76, 180)], 1, True),
        ("rotateZ", [0, 355, 710, 1065], 1, False),
        ("rotateZ", [0, 100, 300, 600, 1000, 1500], 1, False),
        ("rotateZ", [0, 0, 360, 360], 12, False),
        ("rotateZ", [0, 360, 0, 360], 12, False),
        ("rotateZ", [0, 350, 0, 350], 12, False),
        ("rotateZ", [-170, 170, -170, 170], 24, False),
    ],
)
def test_euler_flips(tmp_path, op, angles, frames, flips):
    keys = {number * frames / 24: angle for number, angle in enumerate(angles)}
    body = group("Boom", box("Beam"), more=ops(**{op: keys}))
    faults = found(tmp_path, body, "delivery.animation", seconds=3)
    assert faults == [("/World/Boom", "euler-flip")] * flips


def scatter(prototype, used=0):
    return f"""def PointInstancer "Rocks" {{
        rel prototypes = [</World/Rocks/Rock>, </World/Rocks/Other>]
        int[] protoIndices = [{used}, 1]
        point3f[] positions = [(0, 0, 0), (3, 0, 0)]
        {prototype}
        {box("Other")}
    }}
    """


def instanced(content):
    instance = 'def "A" (instanceable = true\ninherits = </World/Rock>) {}'
    return f'class "Rock" {{\n{content}\n}}\n{instance}'


@pytest.mark.parametrize(
    ("body", "subjects"),
    [
        (scatter(group("Rock", 'def Mesh "M" {}\n')), ["/World/Rocks/Rock"]),
        (scatter(group("Rock"), used=1), []),
        (scatter('def SphereLight "Rock" {}'), []),
        (instanced('def Xform "Geo" {}'), ["/World/A"]),
        (instanced(box("Geo")), []),
    ],
)
def test_empty_prototypes(tmp_path, body, subjects):
    assert [subject for subject, _ in found(tmp_path, body, "delivery.instances")] == subjects


def varied(name, first, second, variant_set="lod"):
    return f"""def Xform "{name}" (
        variants = {{ string {variant_set} = "a" }}
        prepend variantSets = "{variant_set}"
    ) {{
        variantSet "{variant_set}" = {{
            "a" {{\n{first}\n}}
            "b" {{\n{second}\n}}
        }}
    }}
    """


BROKEN = box("Body").replace("6, 7]", "6, 99]")


@pytest.mark.parametrize(
    ("body", "subjects"),
    [
        (varied("S", box("Body"), BROKEN), ["/World/S"]),
        (varied("S", BROKEN, BROKEN), []),
        (varied("S", box("Body"), box("Body", more=BOUND)), ["/World/S"]),
        (varied("S", box("Body"), box("Body", more=BOUND)) + 'def Material "M" {}', []),
        (varied("S", box("Body"), 'def "Body" (references = </Gone>) {}'), ["/World/S"]),
        (varied("S", "", varied("T", box("Body"), BROKEN, "wear")), ["/World/S/T"]),
        (instanced(varied("S", box("Body"), BROKEN)), ["/World/A/S"]),
    ],
)
def test_faults_in_other_variants(tmp_path, body, subjects):
    assert [subject for subject, _ in found(tmp_path, body, "delivery.variants")] == subjects


def test_trying_variants_leaves_an_open_stage_alone(tmp_path):
    stage = Usd.Stage.Open(str(write_scene(tmp_path / "s.usda", varied("S", box("Body"), BROKEN))))
    assert sceneproof.check(stage)["delivery.variants"].status == "FAIL"
    assert stage.GetSessionLayer().empty
    assert not stage.GetRootLayer().dirty


def test_variants_beyond_the_budget_are_left_open(tmp_path):
    many = "".join(f'def Scope "S{number}" {{}}\n' for number in range(2001))
    result = run(tmp_path, varied("S", many, ""))
    assert result["delivery.variants"].status == "UNKNOWN"


def clashing(more=""):
    return box("Plate", more=more), box("Pin", (0.5, 0.2, 0.2), (1.5, 0.8, 0.8))


@pytest.mark.parametrize(
    ("body", "reported"),
    [
        (group("Gearbox", *clashing()), True),
        (
            group("Gearbox", group("Sub", *(group(f"P{n}", x) for n, x in enumerate(clashing())))),
            True,
        ),
        (FLOOR + group("Gearbox", *clashing(), meta='kind = "assembly"'), True),
        (group("Chair", *clashing(), meta='kind = "component"'), False),
        (group("Chair", *clashing(UVS)), False),
        (FLOOR + group("Chair", *clashing()), False),
    ],
)
def test_parts_clash_in_an_assembly_but_not_in_a_prop(tmp_path, body, reported):
    assert len(found(tmp_path, body, "suspect.overlap")) == reported


@pytest.mark.parametrize(("x", "floats"), [(0, False), (5, True)])
def test_what_cannot_be_measured_bears_within_its_box(tmp_path, x, floats):
    points = attribute("point3f[]", "points", [(x, 0, 0), (x + 1, 1, 2)])
    body = FLOOR + f'def NurbsPatch "Stand" {{\n{points}}}\n' + box("Lamp", (0, 0, 2), (1, 1, 3))
    assert found(tmp_path, body, "suspect.floating") == [("/World/Lamp", "floats")] * floats


@pytest.mark.parametrize(
    "op",
    [
        "float xformOp:translate = 3",
        "float3 xformOp:rotateZ = (0, 0, 90)",
        "float4 xformOp:orient = (1, 0, 0, 0)",
        "float3 xformOp:rotateZ.timeSamples = {0: (0, 0, 0), 24: (0, 0, 90)}",
    ],
)
@pytest.mark.parametrize("schemas", ["", '"PhysicsRigidBodyAPI", "PhysicsCollisionAPI"'])
def test_an_op_of_the_wrong_type_is_named_and_crashes_nothing(tmp_path, op, schemas):
    name = op.split()[1].removesuffix(".timeSamples")
    more = f'{op}\nuniform token[] xformOpOrder = ["{name}"]'
    body = FLOOR + group("A", box("Box"), more=more, meta=f"apiSchemas = [{schemas}]")
    body += 'def PhysicsRevoluteJoint "Hinge" {\nrel physics:body1 = </World/A>\n}\n'
    size = {"check": "size", "select": "/World/Floor", "size": [18, 18, 1]}
    result = run(tmp_path, body, size, seconds=1)
    (finding,) = result["delivery.meshes"].findings
    assert (finding.subject, result["r0"].status) == ("/World/A/Box", "PASS")
    assert f"/World/A.{name} is a {op.split()[0]}" in finding.message
