"""Each delivery rule on small scenes: what it fails on, and what it must let pass."""

from pathlib import Path

import pytest
import support

from sceneproof.basics.statuses import Status
from sceneproof.checks.delivery import RULES
from sceneproof.checks.delivery.files import check_files
from sceneproof.checks.outcome import Outcome
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.files.bundle import read_bundle
from sceneproof.scene.scene import Scene

HEADER = 'defaultPrim = "W"\nmetersPerUnit = 1\nupAxis = "Z"'
BINDS = '(prepend apiSchemas = ["MaterialBindingAPI"])'
BODY = '(prepend apiSchemas = ["PhysicsRigidBodyAPI"])'
COLLIDES = '(prepend apiSchemas = ["PhysicsCollisionAPI"])'
POINTS = "[(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]"
DOUBLED = POINTS.replace("1", "2")


def layer(body: str, header: str = HEADER) -> str:
    return f'#usda 1.0\n(\n{header}\n)\ndef Xform "W" {{\n{body}\n}}\n'


def mesh(
    extra: str = "", points: str = f" = {POINTS}", counts: str = "3, 3", faces: str = "0,1,2, 0,2,3"
) -> str:
    return f"""def Mesh "M" {{
        point3f[] points{points}
        int[] faceVertexCounts = [{counts}]
        int[] faceVertexIndices = [{faces}]
        uniform token subdivisionScheme = "none"
        {extra}
    }}
    """


def judge(folder: Path, rule: str, body: str, header: str = HEADER) -> Outcome:
    (folder / "scene.usda").write_text(layer(body, header))
    bundle = read_bundle(folder / "scene.usda", folder)
    assert bundle.stage, bundle.problems
    with quiet():
        evaluate = next(each for each in RULES if each.id == f"delivery.{rule}").evaluate
        return evaluate(Scene(bundle, bundle.stage))


def expect(outcome: Outcome, words: str | None) -> None:
    """One failure whose message has these words; with None, a pass that inspected something."""
    if words is None:
        assert outcome.measurements == []
        assert outcome.inspected
    else:
        (observation,) = outcome.measurements
        assert observation.status is Status.FAIL
        assert words in observation.message


def test_files_speaks_without_a_stage(tmp_path):
    (tmp_path / "scene.usda").write_text("not USD")
    outcome = check_files(read_bundle(tmp_path / "scene.usda", tmp_path))
    expect(outcome, "cannot be parsed")
    assert outcome.inspected == 1


@pytest.mark.parametrize("rule", ["files", "content"])
def test_geometry_in_a_format_that_needs_a_plugin_is_undecided(tmp_path, rule):
    (tmp_path / "a.abc").write_text("Ogawa")
    outcome = judge(tmp_path, rule, 'def "A" (references = @./a.abc@) {}')
    assert [each.status for each in outcome.measurements] == [Status.UNKNOWN]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (mesh('token visibility = "invisible"'), "invisible (/W/M)"),
        (mesh('uniform token purpose = "guide"'), "a guide"),
        (mesh(counts="", faces=""), "no faces"),
        ('def Points "P" {}', "no points"),
        ('def SphereLight "L" {}', "no visible geometry"),
        ('def Points "P" {\npoint3f[] points = [(0, 0, 0)]\n}', None),
        (
            mesh(
                'token visibility.timeSamples = {0: "invisible", 9: "inherited", 20: "invisible"}'
            ),
            None,
        ),
    ],
)
def test_content(tmp_path, body, words):
    expect(judge(tmp_path, "content", body), words)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (mesh(), None),
        (mesh(points=f".timeSamples = {{0: [], 1: {POINTS}}}"), None),
        (mesh(faces="0,1,2, 0,2,-1"), "uses point -1"),
        (mesh(counts="7, -1"), "negative"),
        (mesh(points=""), "it has no points"),
        (mesh(points=f" = {POINTS[:-1]}, (inf, 0, 0)]"), "in point 4"),
        (mesh(points=f".timeSamples = {{0: {POINTS}, 48: {POINTS.replace('1', 'nan')}}}"), "2 s"),
        (mesh('token visibility = "invisible"', faces="0,1,2"), "sum to 6, but 3 indices"),
        (mesh('uniform token purpose = "proxy"', faces="0,1,2, 0,2,4"), "uses point 4"),
        (
            mesh('float3 xformOp:scale = (nan, 1, 1)\ntoken[] xformOpOrder = ["xformOp:scale"]'),
            "transform",
        ),
        (
            mesh("int[] curveVertexCounts = [5]").replace("Mesh", "BasisCurves"),
            "sum to 5, but 4 points",
        ),
    ],
)
def test_meshes(tmp_path, body, words):
    expect(judge(tmp_path, "meshes", body), words)


def instancer(prototype: str, indices: str = "0, 0") -> str:
    return f"""def PointInstancer "I" {{
        rel prototypes = </W/I/P>
        int[] protoIndices = [{indices}]
        point3f[] positions = [(0, 0, 0), (5, 0, 0)]
        def Xform "P" {prototype}
    }}"""


@pytest.mark.parametrize(
    "body",
    [
        instancer(f"{{\n{mesh(faces='0,1,2')}}}"),
        instancer(f"{{\n{mesh()}}}", indices="0, 1"),
        f'class "A" {{\n{mesh(faces="0,1,2")}}}\n'
        + "".join(f'def "C{n}" (instanceable = true; references = </W/A>) {{}}\n' for n in "123"),
    ],
    ids=["prototype", "instancer", "native"],
)
def test_an_instanced_fault_is_reported_once(tmp_path, body):
    expect(judge(tmp_path, "meshes", body), "export it again")


@pytest.mark.parametrize(
    ("binding", "words"),
    [
        ("rel material:binding = </W/Red>", None),
        ("rel material:binding = None", None),
        ("rel material:binding", None),
        ("rel material:binding = </W/X/Materials/Sky>", None),
        ("rel material:binding = </W/X/Materials/Sea>", "not in the scene"),
        ("rel material:binding:preview = </W/Rad>", "such as /W/Red"),
        ("rel material:binding = </W/Off>", "deactivated"),
        ("rel material:binding = [</W/Red>, </W/Off>]", "ignores the binding"),
        ("rel material:binding:collection:a = [</W/C.collection:a>, </W/Red>]", "no collection"),
        (
            "rel collection:a:includes = </W/C>\n"
            "rel material:binding:collection:a = [</W/C.collection:a>, </W/Red>]",
            None,
        ),
        ('def GeomSubset "S" {\nrel material:binding = </W>\n}', "Xform, not a Material"),
    ],
)
def test_bindings(tmp_path, binding, words):
    (tmp_path / "m.mtlx").write_text('<materialx><surfacematerial name="Sky"/></materialx>')
    body = f"""def Material "Red" {{}}
    def Material "Off" (active = false) {{}}
    def Scope "X" (references = @./m.mtlx@</MaterialX>) {{}}
    def Cube "C" {BINDS} {{
        {binding}
    }}"""
    expect(judge(tmp_path, "bindings", body), words)


@pytest.mark.parametrize(
    ("rule", "name", "override", "words"),
    [
        ("bindings", "material:binding", "", "USD drops"),
        ("bindings", "material:binding", "rel material:binding = None", None),
        ("physics", "physics:body0", "", "USD drops"),
    ],
)
def test_a_target_outside_the_referenced_prim(tmp_path, rule, name, override, words):
    (tmp_path / "a.usda").write_text(layer(f"rel {name} = </Out>") + 'def Material "Out" {}')
    body = f'def "A" (references = @./a.usda@) {{\n{override}\n}}'
    expect(judge(tmp_path, rule, body), words)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("float physics:mass = 0", None),
        ("float physics:density = nan", "density of nan"),
        ("float physics:staticFriction = -0.5", "static friction of -0.5"),
        ("float physics:mass.timeSamples = {0: 1, 5: inf}", "mass of inf"),
        ("rel physics:body0", None),
        ("rel physics:body1 = </W/Gone>", "not in the scene"),
    ],
)
def test_physics(tmp_path, line, words):
    expect(judge(tmp_path, "physics", f'def "P" {{\n{line}\n}}'), words)


@pytest.mark.parametrize(
    ("header", "samples", "words"),
    [
        (HEADER, "0: 1", None),
        (HEADER, "0: 1, 9: 2", "no rate"),
        (f"{HEADER}\nstartTimeCode = 0\nendTimeCode = 9", "", "no rate"),
        (f"{HEADER}\nframesPerSecond = 25", "0: 1, 9: 2", "no range"),
        (f"{HEADER}\nframesPerSecond = 25\nstartTimeCode = 0\nendTimeCode = 9", "0: 1, 9: 2", None),
        (HEADER.replace('"W"', '"V"'), "", "no prim"),
        (HEADER.replace("= 1", "= 0"), "", "positive"),
    ],
)
def test_stage(tmp_path, header, samples, words):
    expect(judge(tmp_path, "stage", f"float a.timeSamples = {{{samples}}}", header), words)


def placed(scale: float, turn: float) -> str:
    return f"""(references = @./a.usda@) {{
        float xformOp:rotateX = {turn}
        float3 xformOp:scale = ({scale}, {scale}, {scale})
        uniform token[] xformOpOrder = ["xformOp:rotateX", "xformOp:scale"]
    }}
    """


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f'def "A" {placed(0.01, 90)}', None),
        (f'def "A" {placed(0.015, 60)}', None),
        (f'def "A" {placed(1, 90)}def "B" {placed(1.2, 90)}', "read as metres at /W/A and /W/B"),
        (f'def "A" {placed(0.01, 0)}', "by 90° about X"),
        (f'def "A" {placed(0.01, -90)}', "by 90° about X"),
        (instancer(placed(0.01, 90)), None),
        (instancer(placed(1, 90)), "100 times too large"),
    ],
)
def test_units(tmp_path, body, words):
    header = 'defaultPrim = "W"\nmetersPerUnit = 0.01\nupAxis = "Y"'
    # The asset's own payload has the asset's units, and is no second finding.
    (tmp_path / "a.usda").write_text(layer('def "G" (payload = @./geo.usda@) {}', header))
    (tmp_path / "geo.usda").write_text(layer(mesh(), header))
    expect(judge(tmp_path, "units", body), words)


def test_units_are_not_guessed_nor_asked_of_a_layer_without_geometry(tmp_path):
    (tmp_path / "geo.usda").write_text(layer(mesh(), 'defaultPrim = "W"'))
    (tmp_path / "looks.usda").write_text(layer('def Material "R" {}', HEADER.replace("1", "0.01")))
    outcome = judge(tmp_path, "units", 'def "A" (references = [@./geo.usda@, @./looks.usda@]) {}')
    assert (outcome.measurements, outcome.inspected) == ([], 1)


GROWS = f".timeSamples = {{0: {POINTS}, 24: {DOUBLED}}}"
SMALL, LARGE = "[(0, 0, 0), (1, 1, 0)]", "[(0, 0, 0), (2, 2, 0)]"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (mesh("float3[] extent = [(0, 0, 0), (1.005, 1, 0)]"), None),
        (mesh("float3[] extent = [(0, 0, 0), (1.05, 1, 0)]"), "1.05 × 1 × 0 m"),
        (mesh("float3[] extent = [(1, 0, 0), (2, 1, 0)]"), "1 m away"),
        (mesh(f"float3[] extent = {LARGE}", points=f" = {POINTS[:-1]}, (2, 2, 0)]"), None),
        (mesh(f"float3[] extent = {SMALL}", points=f" = {POINTS[:-1]}, (2, 2, 0)]"), None),
        (mesh(f"float3[] extent = {SMALL}", points=GROWS), "at 1 s"),
        (mesh(f"float3[] extent = {LARGE}", points=GROWS), None),
        (mesh(f"float3[] extent.timeSamples = {{0: {SMALL}, 24: {LARGE}}}", points=GROWS), None),
        (
            'def Cube "C" {\ndouble size = 4\nfloat3[] extent = [(-1,-1,-1), (1,1,1)]\n}',
            "4 × 4 × 4",
        ),
    ],
)
def test_extents(tmp_path, body, words):
    expect(judge(tmp_path, "extents", body), words)


def primvar(values: str, interpolation: str, indices: str = "") -> str:
    text = f'float[] primvars:a = [{values}] (interpolation = "{interpolation}")'
    return mesh(f"{text}\nint[] primvars:a:indices = [{indices}]" if indices else text)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (primvar("1, 2, 3, 4", "vertex"), None),
        (primvar("1, 2, 3", "constant"), None),
        (primvar("1, 2", "faceVarying", "0, 1, 0, 1, 0, 1"), None),
        (primvar("1, 2, 3, 4", "faceVarying"), "4 values in primvars:a (faceVarying) for 6"),
        (primvar("1, 2", "uniform", "0, 2"), "outside its 2 values"),
        (mesh("normal3f[] normals = [(0, 0, 1)]"), "1 value in normals"),
        (mesh(faces="0,1,2, 0,3,2"), "across 1 edge"),
        (mesh(faces="0,1,2, 1,2,3"), None),
        (mesh(faces="0,1,2, 3,3,0"), "1 face of zero area"),
        (mesh(counts="3, 2", faces="0,1,2, 0,3"), "1 face of zero area"),
        (mesh(points=f" = {POINTS.replace('1', '0.00001')}"), None),
        (mesh(points=f".timeSamples = {{0: {POINTS.replace('1', '0')}, 1: {POINTS}}}"), None),
        (mesh().replace(' = "none"', ""), "subdivisionScheme"),
    ],
)
def test_surfaces(tmp_path, body, words):
    expect(judge(tmp_path, "surfaces", body), words)


def guide(size: float, extra: str = "") -> str:
    lines = f'double size = {size}\nuniform token purpose = "guide"\n{extra}'
    return f'def Cube "Hull" {COLLIDES} {{\n{lines}\n}}'


@pytest.mark.parametrize(
    ("collider", "words"),
    [
        (guide(2.4), None),
        (guide(4), "1 m off"),
        (guide(0.02), "990 mm off"),
        ("", "no collider"),
        (guide(2, "bool physics:collisionEnabled = false"), "no collider"),
        (f'def Xform "Empty" {COLLIDES} {{}}', "no geometry"),
        (f'def Xform "Other" {BODY} {{\n{guide(2)}\n}}', "no collider"),
    ],
)
def test_colliders(tmp_path, collider, words):
    body = f'def Xform "Body" {BODY} {{\ndef Cube "Seen" {{}}\n{collider}\n}}'
    expect(judge(tmp_path, "colliders", body), words)


def test_openusd_reports_errors_but_not_what_this_install_lacks(tmp_path):
    sound = f"""def Material "Mat" {{
        def Shader "S" {{
            uniform token info:id = "ND_standard_surface_surfaceshader"
            asset inputs:module = @OmniPBR.mdl@
        }}
    }}
    def Cube "Bare" {BINDS} {{
        rel material:binding = None
    }}
    """
    expect(judge(tmp_path, "openusd", sound), None)
    faulty = sound + 'def Cube "C" {\nrel material:binding = </W/Mat>\n}'
    expect(judge(tmp_path, "openusd", faulty), "MaterialBindingAPI")


@pytest.mark.parametrize("rule", ["meshes", "bindings", "physics", "units", "extents", "colliders"])
def test_a_rule_with_nothing_to_inspect_does_not_pass(tmp_path, rule):
    outcome = judge(tmp_path, rule, 'def Cube "C" {}')
    assert (outcome.measurements, outcome.inspected) == ([], 0)


@pytest.mark.parametrize(
    ("ring", "crosses"),
    [
        ([(0, 0), (2, 2), (3, 1), (2, 0), (0, 2), (-1, 1)], True),
        ([(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)], False),
    ],
    ids=["figure of eight", "concave"],
)
def test_a_face_that_crosses_itself_is_named(tmp_path, ring, crosses):
    face = (
        f'def Mesh "Brace"\n{{\npoint3f[] points = {[(x, y, 0) for x, y in ring]}\n'
        f"int[] faceVertexCounts = [6]\nint[] faceVertexIndices = {list(range(6))}\n"
        'uniform token subdivisionScheme = "none"\n}\n'
    )
    findings = support.run(tmp_path, face)["delivery.surfaces"].findings
    assert [each.code for each in findings] == ["crossed"] * crosses
