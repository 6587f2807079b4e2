"""`unchanged` sees every kind of edit and no rewrite, and both comparisons cover an interval."""

import pytest
from checks.motion.movies import baked, bar, cube, instancer, quaternion, shape, shown, skinned
from pxr import Sdf
from support import attribute, box, group, ops, row, write_contract, write_scene

import sceneproof

ALL = {"check": "unchanged", "select": "/World/*"}
SLIDE, SWING = {0: (0, 0, 0), 4: (4, 0, 0)}, {0: 0, 4: 90}
BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI"]'
BINDS = 'prepend apiSchemas = ["MaterialBindingAPI"]'


def uvs(values, indices=None, how="faceVarying"):
    text = f'texCoord2f[] primvars:st = {values} (interpolation = "{how}")\n'
    return box("A", more=text + (f"int[] primvars:st:indices = {indices}" if indices else ""))


def bound(purpose, material):
    looks = shape("Scope", "Looks", shape("Material", "M", material))
    rel = f"rel material:binding{purpose} = </World/Looks/M>"
    return group("A", box("Body"), more=rel, meta=BINDS) + looks


def rough(value):
    text = 'uniform token info:id = "UsdPreviewSurface"\ntoken outputs:surface\n'
    shader = shape("Shader", "S", f"{text}float inputs:roughness = {value}")
    return bound(
        "", f"token outputs:surface.connect = </World/Looks/M/S.outputs:surface>\n{shader}"
    )


def holding(*prims):
    return group("A", box("Body"), *prims)


def light(more="", **moves):
    return box("A") + shape("SphereLight", "L", more, **moves)


def hull(size):
    return holding(box("Hull", high=(size,) * 3, more='uniform token purpose = "guide"'))


def flipped(text):
    return text.replace("[0, 3, 2, 1,", "[1, 2, 3, 0,")


PLAIN = box("A")
EDITS = {
    "uvs": (uvs([(0, 1)] * 24), uvs([(0, 0)] * 24), "primvars"),
    "uv indices": (uvs([(0, 0), (1, 1)], [0] * 24), uvs([(0, 0), (1, 1)], [1] * 24), "primvars"),
    "interpolation": (uvs([(0, 0)] * 8), uvs([(0, 0)] * 8, how="vertex"), "primvars"),
    "shader": (rough(0.2), rough(0.3), "materials"),
    "friction": (
        *(bound(":physics", f"float physics:staticFriction = {x}") for x in (1, 0)),
        "materials",
    ),
    "attribute": (box("A", more='string tag = "b"'), box("A", more='string tag = "a"'), "tag"),
    "long number": (*(box("A", more=f"double made = {1e9 + x}") for x in (0, 1)), "attributes"),
    "later value": (
        *(box("A", more=attribute("float", "a:fill", {0: 0, 3: x})) for x in (1, 2)),
        "a:*",
    ),
    "sidedness": (box("A", more="uniform bool doubleSided = 1"), PLAIN, "attributes"),
    "relationship": (box("A", more="rel feeds = </World>"), PLAIN, "relationships"),
    "schema": (holding(), group("A", box("Body"), meta=BODY), "schemas"),
    "kind": (holding(), group("A", box("Body"), meta='kind = "component"'), "metadata"),
    "frame added": (holding(shape("Xform", "Socket")), holding(), "prims"),
    "part added": (holding(box("Lid")), holding(), "prims"),
    "thing removed": (PLAIN, PLAIN + box("B"), "prims"),
    "light removed": (PLAIN, light(), "prims"),
    "light dimmed": (light("float inputs:intensity = 0"), light(), "inputs:intensity"),
    "light moved": (light(translate=(1, 0, 0)), light(), None),
    "light scaled": (light(scale=(2, 2, 2)), light(), None),
    "light put out": (light(shown(on=[0], off=[3])), light(), "motion"),
    "camera turned": (
        *(PLAIN + shape("Camera", "C", rotateZ={0: 0, 4: x}) for x in (9, 8)),
        "motion",
    ),
    "guide": (hull(1), hull(2), "points"),
    "winding": (flipped(PLAIN), PLAIN, "topology"),
    "scheme dropped": (PLAIN.replace('uniform token subdivisionScheme = "none"', ""), PLAIN, None),
    "blinks": (box("A", more=shown(on=[0, 2.1], off=[2])), PLAIN, "motion"),
    "a whole turn more": (bar(rotateZ={0: 0, 4: 450}), bar(rotateZ=SWING), "motion"),
    "eased": (bar(rotateZ={0: 0, 1: 23, 4: 90}), bar(rotateZ=SWING), "motion"),
    "joint": (skinned(80), skinned(90), "motion"),
    "instance": (*(instancer({0: [(0, 0, 0)], 4: [(x, 0, 0)]}) for x in (1, 2)), "motion"),
}


@pytest.mark.parametrize(("now", "then", "allowed"), EDITS.values(), ids=EDITS)
def test_each_edit_fails_unless_the_owner_allows_it(tmp_path, now, then, allowed):
    found = row(tmp_path, now, ALL, baseline=then, seconds=4)
    assert (found.status, len(found.findings)) == ("FAIL", 1)
    if allowed:
        asked = {**ALL, "may_differ": [allowed]}
        assert row(tmp_path, now, asked, baseline=then, seconds=4).status == "PASS"


REWRITES = {
    "ops": (bar(translate=(0, 1, 0), rotateZ=90), bar(rotateZ=90, translateX=1)),
    "baked place": (box("A", (1, 0, 0), (2, 1, 1)), box("A", more=ops(translateX=1))),
    "parent to child": (group("A", bar(rotateZ=SWING)), group("A", bar(), more=ops(rotateZ=SWING))),
    "re-keyed": (bar(orient=baked(quaternion, 90)), bar(rotateZ=SWING)),
    "re-keyed value": tuple(
        box("A", more=attribute("float", "f", x)) for x in ({0: 0, 4: 1}, {0: 0, 1: 0.25, 4: 1})
    ),
    "indexed": (uvs([(0, 1)], [0] * 24), uvs([(0, 1)] * 24)),
    "fallback": (box("A", more="uniform bool doubleSided = 0"), PLAIN),
    "first corner": (PLAIN.replace("[0, 3, 2, 1,", "[3, 2, 1, 0,"), PLAIN),
    "camera": tuple(
        PLAIN + shape("Camera", "C", **x) for x in ({"rotateZ": 90}, {"orient": quaternion(90)})
    ),
    "no bound": (skinned(90, "dualQuaternion"),) * 2,
    "hidden": (PLAIN + box("B", more='token visibility = "invisible"'),) * 2,
}


@pytest.mark.parametrize(("now", "then"), REWRITES.values(), ids=REWRITES)
def test_a_rewrite_is_no_change(tmp_path, now, then):
    assert row(tmp_path, now, ALL, baseline=then, seconds=4).status == "PASS"


def test_a_finding_names_the_prim_the_values_and_the_key(tmp_path):
    now, then = (holding(shape("Camera", "Eye", f"float focalLength = {x}")) for x in (20, 35))
    assert row(tmp_path, now, ALL, baseline=then).findings[0].message == (
        "has /World/A/Eye, which has focalLength = 20, where it had 35; "
        "restore that, or allow it with `may_differ: [attributes]`"
    )


def test_a_light_can_be_the_only_subject(tmp_path):
    asked = {**ALL, "select": "/World/L"}
    assert row(tmp_path, light(), asked, baseline=light()).status == "PASS"
    assert row(tmp_path, light(translateX=1), asked, baseline=light()).status == "FAIL"
    assert row(tmp_path, PLAIN, asked, baseline=PLAIN).status == "FAIL"


def check(tmp_path, scene, baseline, **more):
    contract = write_contract(tmp_path / "contract.json", ALL | more)
    return sceneproof.check(scene, contract=contract, baseline=baseline)


def test_a_slip_in_may_differ_is_an_error(tmp_path):
    now, then = (write_scene(tmp_path / name, PLAIN) for name in ("a.usda", "b.usda"))
    assert 'Did you mean "materials"?' in check(tmp_path, now, then, may_differ=["material"]).error


def test_another_range_matters_to_what_moves(tmp_path):
    body = cube(translate=SLIDE) + box("B")
    now, then = (write_scene(tmp_path / f"{n}.usda", body, seconds=n) for n in (4, 5))
    found = check(tmp_path, now, then)["r0"]
    assert [(each.subject, each.code) for each in found.findings] == [("/World/A", "other-range")]
    assert check(tmp_path, now, then, during=[0, 4])["r0"].status == "PASS"


@pytest.mark.parametrize(("contents", "status"), [(b"sky", "PASS"), (b"sea", "FAIL")])
def test_a_file_counts_by_its_contents_in_any_layout(tmp_path, contents, status):
    def lit(folder, name, data):
        dome = shape("DomeLight", "Sky", f"asset inputs:texture:file = @./{name}@")
        path = write_scene(tmp_path / folder / "scene.usda", PLAIN + dome)
        (path.parent / name).write_bytes(data)
        return path

    now, then = lit("now", "new.hdr", contents), lit("then", "old.hdr", b"sky")
    layer = Sdf.Layer.FindOrOpen(str(now))
    layer.Export(str(now := now.with_suffix(".usdc")))
    assert check(tmp_path, now, then)["r0"].status == status


def arm(tip=SWING, **moves):
    return group("A", bar("Link"), bar("Tip", translateX=1, rotateZ=tip), more=ops(**moves))


@pytest.mark.parametrize("compare", ["points", "surface"])
@pytest.mark.parametrize(
    ("now", "then", "allow", "status"),
    [
        (bar(translate=SLIDE), bar(), "translation", "PASS"),
        (bar(translate=SLIDE, rotateZ=SWING), bar(rotateZ=SWING), "translation", "PASS"),
        (bar(rotateZ={0: 0, 4: 360}), bar(), "translation", "FAIL"),
        (bar(rotateZ={0: 0, 4: 360}), bar(), "rigid", "PASS"),
        (arm(translate=SLIDE), arm(translateY=2), "translation", "PASS"),
        (arm(rotateY=SWING), arm(translateY=2), "rigid", "PASS"),
        (arm({0: 0, 3: 70, 4: 90}, rotateY=SWING), arm(translateY=2), "rigid", "FAIL"),
        (bar(scale={0: (1, 1, 1), 1.3: (1.01, 1, 1), 1.4: (1, 1, 1)}), bar(), "rigid", "FAIL"),
    ],
)
def test_same_shape_is_decided_over_time(tmp_path, now, then, allow, status, compare):
    asked = {"check": "same_shape", "select": "/World/A", "allow": allow, "compare": compare}
    assert row(tmp_path, now, asked, baseline=then, seconds=4).status == status


def test_a_remesh_that_moves_is_proved_by_its_box(tmp_path):
    now, then = (box("A", more=ops(rotateZ=SWING)) for _ in range(2))
    asked = {"check": "same_shape", "select": "/World/A", "compare": "surface"}
    assert row(tmp_path, flipped(now), asked, baseline=then, seconds=4).status == "PASS"


@pytest.mark.parametrize(("radius", "status"), [(50, "PASS"), (0.5, "FAIL")])
def test_a_light_keeps_its_size_in_other_units(tmp_path, radius, status):
    def lit(scale, radius):
        lamp = shape("SphereLight", "L", f"float inputs:radius = {radius}", translateX=2 * scale)
        return box("A", high=(scale,) * 3) + lamp

    header = 'metersPerUnit = 0.01\nupAxis = "Z"'
    now = write_scene(tmp_path / "now.usda", lit(100, radius), header=header)
    then = write_scene(tmp_path / "then.usda", lit(1, 0.5))
    assert check(tmp_path, now, then)["r0"].status == status


@pytest.mark.parametrize("compare", ["points", "surface"])
@pytest.mark.parametrize(("scheme", "status"), [("", "UNKNOWN"), ('"catmullClark"', "FAIL")])
def test_another_scheme_is_not_the_same_shape(tmp_path, scheme, status, compare):
    now = PLAIN.replace(' = "none"', scheme and f" = {scheme}")
    asked = {"check": "same_shape", "select": "/World/A", "compare": compare, "tolerance": 0.1}
    assert row(tmp_path, now, asked, baseline=PLAIN).status == status
