"""`stable` against what statics says."""

import math
import sys

import pytest
import trimesh
from support import box, group, ops, row, run, write_contract, write_scene

import sceneproof
from sceneproof.physics import convex

pytest.importorskip("mujoco")

FLOOR = box("Floor", (-3, -3, -0.1), (3, 3, 0))
TABLE = box("Table", (-1, -1, 0), (0, 1, 0.7))
BOWL = [(0, 0), (0.05, 0), (0.11, 0.04), (0.15, 0.1), (0.145, 0.1), (0.105, 0.043), (0.05, 0.006)]


def stable(tmp_path, body, select="/World/It*", header=None, **more):
    requirement = {"check": "stable", "select": select, "tolerance": 0.005, "seconds": 1, **more}
    return row(tmp_path, body, requirement, **({"header": header} if header else {}))


def shape(kind, name, more="", **placed):
    return f'def {kind} "{name}"\n{{\n{more}\n{ops(**placed)}\n}}\n'


def mesh(name, solid, more=""):
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {list(map(tuple, solid.vertices.tolist()))}\n'
        f"int[] faceVertexCounts = {[3] * len(solid.faces)}\n"
        f"int[] faceVertexIndices = {solid.faces.ravel().tolist()}\n{more}\n"
        'uniform token subdivisionScheme = "none"\n}\n'
    )


def bowl(sections, closed=True):
    profile = [*BOWL, (0, 0.006)] if closed else BOWL[:4]
    return trimesh.creation.revolve(profile, sections=sections)


def material(name, static, dynamic=None):
    return (
        f'def Material "{name}" (prepend apiSchemas = ["PhysicsMaterialAPI"])\n{{\n'
        f"float physics:staticFriction = {static}\n"
        f"float physics:dynamicFriction = {static if dynamic is None else dynamic}\n}}\n"
    )


def ramp(degrees, *things, more=""):
    slope = box("Slope", (-3, -1, -0.1), (3, 1, 0))
    return group("Ramp", slope, *things, more=ops(rotateY=degrees) + "\n" + more)


@pytest.mark.parametrize("friction", [0.1, 1.0])
@pytest.mark.parametrize(("past", "status"), [(-0.1, "PASS"), (0.1, "FAIL")])
def test_a_ramp_agrees_with_the_friction_angle(tmp_path, friction, past, status):
    angle = math.degrees(math.atan(friction)) + past
    bound = "rel material:binding:physics = </World/Grip>"
    body = ramp(angle, box("It", (0, 0, 0), (0.3, 0.2, 0.05)), more=bound)
    found = stable(tmp_path, body + material("Grip", friction), "//It", tolerance=0.001)
    assert found.status == status
    assert [each.code for each in found.findings] == ["slides"] * (status == "FAIL")
    assert not any("friction" in note for note in found.notes)


@pytest.mark.parametrize(("past", "status"), [(-0.01, "PASS"), (0.01, "FAIL")])
def test_static_friction_decides_to_a_hundredth_of_a_degree(tmp_path, past, status):
    bound = "rel material:binding:physics = </World/Grip>"
    it = box("It", (0, 0, 0), (0.3, 0.2, 0.05))
    body = ramp(math.degrees(math.atan(0.5)) + past, it, more=bound) + material("Grip", 0.5, 0.2)
    assert stable(tmp_path, body, "//It", tolerance=0.001, seconds=2).status == status


@pytest.mark.parametrize(("past", "status"), [(-0.002, "PASS"), (0.002, "FAIL")])
def test_an_overhang_goes_by_the_centre_of_mass(tmp_path, past, status):
    it = box("It", (past - 0.15, 0, 0.7), (past + 0.15, 0.2, 0.8))
    assert stable(tmp_path, FLOOR + TABLE + it).status == status


@pytest.mark.parametrize(
    ("inner", "outer", "whole", "status"),
    [
        ("", "", "", "FAIL"),
        ("float physics:density = 8000", "", "", "PASS"),
        ("float physics:mass = 5", "float physics:mass = 1", "", "PASS"),
        ("", "", "point3f physics:centerOfMass = (-0.02, 0.1, 0.75)", "PASS"),
        ("", "", "float physics:mass = 5", "FAIL"),
        ("float physics:mass = -1", "", "", "FAIL"),
        ("", "", "point3f physics:centerOfMass = (-0.5, 0.1, 0.75)", "FAIL"),
    ],
)
def test_authored_mass_is_used(tmp_path, inner, outer, whole, status):
    parts = (
        box("A", (-0.1, 0, 0.7), (0, 0.2, 0.8), inner),
        box("B", (0, 0, 0.7), (0.2, 0.2, 0.8), outer),
    )
    assert stable(tmp_path, FLOOR + TABLE + group("It", *parts, more=whole)).status == status


@pytest.mark.parametrize(("shift", "status"), [(0.0, "PASS"), (0.018, "PASS"), (0.023, "FAIL")])
def test_a_leaning_tower_stands_while_each_stack_is_over_its_support(tmp_path, shift, status):
    tower = [
        box(f"It{n}", (n * shift, 0, n / 10), (n * shift + 0.2, 0.2, n / 10 + 0.1))
        for n in range(10)
    ]
    assert stable(tmp_path, FLOOR + "".join(tower), seconds=2).status == status


def test_a_pyramid_of_cans_does_not_creep(tmp_path):
    can = trimesh.creation.cylinder(0.033, 0.12, sections=24)
    cans = [
        mesh(f"It{up}_{n}", can, ops(translate=((n + up / 2) * 0.068, 0, 0.06 + 0.12 * up)))
        for up in range(5)
        for n in range(5 - up)
    ]
    found = stable(tmp_path, FLOOR + "".join(cans), seconds=2, tolerance=0.001)
    assert (found.status, found.subjects.passed) == ("PASS", 15)
    assert found.measured < 1e-4


def test_a_heavy_thing_rests_on_a_light_one(tmp_path):
    light = box("It0", (0, 0, 0), (0.2, 0.2, 0.1), "float physics:mass = 0.1")
    heavy = box("It1", (0, 0, 0.1), (0.2, 0.2, 0.3), "float physics:mass = 500")
    assert stable(tmp_path, FLOOR + light + heavy, tolerance=0.001).status == "PASS"


@pytest.mark.parametrize(("sections", "closed"), [(6, True), (48, True), (48, False), (120, True)])
@pytest.mark.parametrize("select", ["/World/It", "/World/* - /World/Floor"])
def test_a_ball_rests_in_a_bowl_and_drops_into_it(tmp_path, sections, closed, select):
    for height, status in ((0.0, "PASS"), (0.03, "FAIL")):
        at = (0.01, 0, 0.006 * closed + 0.015 + height)
        ball = shape("Sphere", "It", "double radius = 0.015", translate=at)
        found = stable(
            tmp_path, FLOOR + mesh("Bowl", bowl(sections, closed)) + ball, select, seconds=0.3
        )
        assert found.status == status
        assert found.measured == pytest.approx(height, abs=0.001)


def test_a_box_rests_on_a_chair_that_is_one_mesh(tmp_path):
    legs = [[(x, y, 0), (x + 0.04, y + 0.04, 0.43)] for x in (0, 0.36) for y in (0, 0.36)]
    slabs = [[(0, 0, 0.42), (0.4, 0.4, 0.45)], [(0, 0.36, 0.44), (0.4, 0.4, 0.9)]]
    chair = trimesh.boolean.union([trimesh.creation.box(bounds=each) for each in legs + slabs])
    things = box("It1", (0.1, 0.1, 0.45), (0.3, 0.3, 0.6)) + box(
        "It2", (0.1, 0.1, 0), (0.3, 0.3, 0.2)
    )
    mirrored = group("Room", mesh("ItChair", chair), things, more=ops(scale=(-1.5, 1, 1)))
    found = stable(tmp_path, FLOOR + mirrored, "//It*", tolerance=0.001)
    assert (found.status, found.subjects.passed) == ("PASS", 3)


def test_coarse_pieces_decide_nothing_and_are_cached(tmp_path, monkeypatch):
    import coacd

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(convex, "MOST_PATCHES", 0)
    monkeypatch.setattr(convex, "_MOST_CUT_TRIANGLES", 0)
    monkeypatch.setattr(
        convex, "_COACD_SETTINGS", {"threshold": 0.6, "mcts_iterations": 5, "mcts_nodes": 3}
    )
    body = mesh("Bowl", bowl(8)) + shape(
        "Sphere", "It", "double radius = 0.04", translate=(0, 0, 0.046)
    )
    first = stable(tmp_path, body, seconds=0.2)
    assert (first.status, "too intricate" in first.findings[0].message) == ("UNKNOWN", True)
    assert len(list(convex.cache_folder().glob("*.json"))) == 1
    monkeypatch.delattr(coacd, "run_coacd")
    assert stable(tmp_path, body, seconds=0.2).findings == first.findings


@pytest.mark.parametrize("kind", ["Sphere", "Cylinder", "Capsule"])
@pytest.mark.parametrize(("slope", "status"), [(0, "PASS"), (1, "FAIL")])
def test_round_things_roll(tmp_path, kind, slope, status):
    size = 'double radius = 0.05\ndouble height = 0.2\nuniform token axis = "Y"'
    body = ramp(slope, shape(kind, "It", size, translate=(0, 0, 0.05)))
    found = stable(tmp_path, body, "//It")
    assert found.status == status


def test_a_cone_does_not_balance_on_its_tip(tmp_path):
    size = "double radius = 0.05\ndouble height = 0.2"
    for turn, status in ((0, "PASS"), (180, "FAIL")):
        cone = shape("Cone", "It", size, translate=(0, 0, 0.1), rotateX=turn)
        assert stable(tmp_path, FLOOR + cone, seconds=2).status == status


def on_edge(size, heading=0):
    cube = shape("Cube", "It", f"double size = {size}", translate=(0, 0, size / 2**0.5), rotateX=45)
    return FLOOR + group("Turned", cube, more=ops(rotateZ=heading))


@pytest.mark.parametrize(
    "body", [on_edge(2), on_edge(0.2, -43.152)], ids=["large", "edge across the nudge"]
)
def test_what_is_only_balanced_fails_however_late_it_falls(tmp_path, body):
    (found,) = stable(tmp_path, body, "//It", seconds=0.4).findings
    assert (found.status, found.code) == ("FAIL", "topples")
    assert found.message.startswith("is only balanced on /World/Floor")


def plank(height, name="It", shift=0):
    return box(name, (shift - 15, -0.1, height), (shift + 15, 0.1, height + 0.02))


def rod(radius):
    size = f'double radius = {radius}\ndouble height = 2\nuniform token axis = "Y"'
    return shape("Cylinder", "Rod", size, translate=(0, 0, 1 - radius))


def ball(name, radius, height, more="", **placed):
    size = f"double radius = {radius}\n{more}"
    return shape("Sphere", name, size, translate=(0, 0, height), **placed)


KNIFE = shape("Cube", "Knife", "double size = 1", translate=(0, 0, 1 - 0.5**0.5), rotateY=45)
HEAVY = "float3 physics:diagonalInertia = (1e9, 1e9, 1e9)"
HOOK = (
    box("Bar", (-0.3, -0.1, 1), (0.3, 0.1, 1.01)),
    *(box(f"W{n}", (-0.1, y, 0.3), (0.1, y + 0.2, 1.01)) for n, y in enumerate((-0.8, 0.6))),
    box("Yoke", (-0.1, -0.8, 1), (0.1, 0.8, 1.01)),
)
WEIGHTS = box("It1", (-15, -0.1, 1.02), (-14.9, 0.1, 1.1)) + box(
    "It2", (14.9, -0.1, 1.02), (15, 0.1, 1.1)
)
BALANCES = {
    "a long plank on a knife": (KNIFE + plank(1), "FAIL"),
    "with a load at each end": (KNIFE + plank(1) + WEIGHTS, "FAIL"),
    "a plank on a thin rod": (rod(0.005) + plank(1), "FAIL"),
    "a plank on a thick rod": (rod(0.05) + plank(1), "PASS"),
    "half over a table's edge": (TABLE + plank(0.7), "FAIL"),
    "well within it": (TABLE + plank(0.7, shift=-0.01), "PASS"),
    "a huge cube on its edge": (on_edge(20), "FAIL"),
    "slowed by its inertia": (TABLE + box("It", (-0.1, 0, 0.7), (0.3, 0.2, 0.8), HEAVY), "FAIL"),
    "hanging from a knife": (KNIFE + group("It", *HOOK), "PASS"),
    "a ball on a ball": (ball("Globe", 20, -20) + ball("It", 1, 1), "FAIL"),
    "a ball on a knife": (KNIFE + ball("It", 5, 6), "FAIL"),
    "an egg on its end": (FLOOR + ball("It", 2, 2.04, scale=(1, 1, 1.02)), "FAIL"),
    "an egg on its side": (FLOOR + ball("It", 2, 2, scale=(1.2, 1, 1)), "PASS"),
    "a ball on two rails": (
        box("A", (-3, -0.1, 0), (3, -0.06, 1)) + box("B", (-3, 0.06, 0), (3, 0.1, 1))
        + ball("It", 0.1, 1.08),
        "PASS",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", BALANCES)
def test_a_balance_is_decided_from_the_geometry(tmp_path, name):
    body, status = BALANCES[name]
    found = stable(tmp_path, body, "//It*", seconds=0.1, tolerance=0.001)
    assert found.status == status, found.findings


@pytest.mark.parametrize(("short", "status"), [(0.0002, "PASS"), (0.004, "FAIL")])
def test_a_table_that_rocks_is_judged_by_how_far(tmp_path, short, status):
    corners = [(0, 0, 0), (1, 1, 0), (1, 0, short), (0, 1, short)]
    legs = [
        shape("Sphere", f"Leg{n}", "double radius = 0.02", translate=(x, y, z + 0.02))
        for n, (x, y, z) in enumerate(corners)
    ]
    table = group("It", *legs, box("Top", (0, 0, 0.03), (1, 1, 0.3)))
    assert stable(tmp_path, FLOOR + table, seconds=0.1, tolerance=0.001).status == status


@pytest.mark.parametrize(
    ("slope", "more"),
    [(0, ""), (0.1, ""), (0, "point3f physics:centerOfMass = (0, 0, -0.2)")],
    ids=["rolls on", "gains speed evenly", "sways"],
)
def test_a_ball_that_goes_on_moving_is_not_balanced(tmp_path, slope, more):
    body = ramp(slope, shape("Sphere", "It", more, translate=(0, 0, 1)))
    assert stable(tmp_path, body, "//It", tolerance=0.001, seconds=0.1).status == "PASS"


def test_a_flattened_ball_rests_on_the_very_middle_of_a_floor(tmp_path):
    floor = box("Floor", (-180, -180, -6), (180, 180, 0))
    ball = shape("Sphere", "It", "double radius = 3", translate=(0, 0, 2.4), scale=(1, 1, 0.8))
    assert stable(tmp_path, floor + ball, tolerance=0.001, seconds=2).status == "PASS"


SHEET = box("Floor", (-3, -3, 0), (3, 3, 1), faces=1)
INSIDE_OUT = 'uniform token orientation = "leftHanded"'
ROOM = box("Room", (-3, -3, 0), (3, 3, 3), INSIDE_OUT)


@pytest.mark.parametrize("floor", [FLOOR, SHEET, ROOM], ids=["slab", "sheet", "room"])
@pytest.mark.parametrize(
    ("height", "code"), [(-0.0008, None), (0.003, None), (1.5, "drops"), (0.02, "drops")]
)
def test_hovering_and_sunk_starts_move_that_far(tmp_path, floor, height, code):
    found = stable(tmp_path, floor + box("It", (0, 0, height), (0.03, 0.03, height + 0.004)))
    assert [each.code for each in found.findings] == [code] * bool(code)
    assert found.measured == pytest.approx(abs(height), abs=3e-4)


def test_being_buried_is_no_pass(tmp_path):
    body = box("Block", (-1, -1, 0), (1, 1, 1)) + box("It", (0, 0, 0), (0.1, 0.1, 0.1))
    assert stable(tmp_path, body).status == "UNKNOWN"


@pytest.mark.parametrize("half", [3, 2000])
def test_a_rug_and_a_can_rest_on_a_sheet(tmp_path, half):
    floor = box("Floor", (-half, -half, 0), (half, half, 1), faces=1)
    can = mesh("ItCan", trimesh.creation.cylinder(0.03, 0.1), ops(translate=(2, 1, 0.05)))
    rug = group("ItRug", box("Pile", faces=1), more=ops(rotateZ=20))
    assert stable(tmp_path, floor + can + rug, tolerance=0.001).status == "PASS"


@pytest.mark.parametrize(("slope", "status"), [(0, "PASS"), (15, "FAIL")])
def test_faceted_balls_and_rollers_stay_on_the_level(tmp_path, slope, status):
    ball = mesh("ItBall", trimesh.creation.uv_sphere(0.1, [16, 8]), ops(translate=(0, 0.5, 0.1)))
    roller = trimesh.creation.cylinder(0.1, 0.3, sections=24)
    roller = mesh("ItRoller", roller, ops(translate=(0, 0, 0.1), rotateX=90))
    found = stable(tmp_path, ramp(slope, ball, roller), "//It*", seconds=2)
    assert (found.status, found.subjects.passed) == (status, 2 * (status == "PASS"))


def test_a_deep_start_is_named(tmp_path):
    found = stable(tmp_path, FLOOR + box("It", (0, 0, -0.03), (0.2, 0.2, 0.2)))
    assert found.findings[0].message.startswith("starts 30 mm deep in /World/Floor and moves 30 mm")


def test_being_wedged_is_no_pass(tmp_path):
    walls = box("A", (-1, -1, 0), (0.004, 1, 2)) + box("B", (0.196, -1, 0), (1, 1, 2))
    assert stable(tmp_path, walls + box("It", (0, 0, 1), (0.2, 0.2, 1.2))).status != "PASS"


def test_nothing_beneath_is_a_free_fall(tmp_path):
    found = stable(tmp_path, box("It"))
    assert (found.findings[0].code, found.measured) == ("falls", pytest.approx(9.81 / 2, abs=1e-3))


@pytest.mark.parametrize("scale", [0.01, 100])
@pytest.mark.parametrize(("past", "status"), [(-0.02, "PASS"), (0.02, "FAIL")])
def test_size_does_not_matter(tmp_path, scale, past, status):
    it = box("It", (past - 0.15, 0, 0.7), (past + 0.15, 0.2, 0.8))
    body = group("All", FLOOR, TABLE, it, more=ops(scale=(scale,) * 3))
    found = stable(tmp_path, body, "//It", tolerance=0.001, seconds=math.sqrt(min(scale, 1)))
    assert found.status == status


def test_instances_in_a_y_up_stage_in_centimetres(tmp_path):
    crate = box("Crate", (0, 0, 0), (20, 20, 20))
    body = (
        box("Floor", (-300, -10, -300), (300, 0, 300))
        + f'class "Kit" {{\n{crate}}}\n'
        + group(
            "ItA",
            more=ops(translate=(-50, 0, 0)),
            meta="instanceable = true\nreferences = </World/Kit>",
        )
        + 'def PointInstancer "ItMany" {\nrel prototypes = </World/ItMany/Crate>\n'
        + "int[] protoIndices = [0, 0, 0]\n"
        + f"point3f[] positions = [(0, 0, 0), (5, 20, 0), (60, 7, 0)]\n{crate}}}\n"
    )
    found = stable(tmp_path, body, header='metersPerUnit = 0.01\nupAxis = "Y"')
    assert [each.subject for each in found.findings] == ["/World/ItMany[2]"]
    assert (found.subjects.passed, found.measured) == (3, pytest.approx(0.07, abs=1e-3))


def test_what_was_assumed_is_stated(tmp_path):
    notes = " ".join(
        run(tmp_path, FLOOR + box("It"), {"check": "stable", "select": "//It"})["r0"].notes
    )
    for words in (
        "9.81 m/s²",
        "density of 1000 kg/m³, for /World/It",
        "friction of 0.5",
        "restitution",
    ):
        assert words in notes


def test_without_the_extra_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    scene = write_scene(tmp_path / "scene.usda", FLOOR + box("It"))
    contract = write_contract(tmp_path / "contract.json", {"check": "stable", "select": "//It"})
    found = sceneproof.check(scene, contract=contract)["r0"]
    assert (found.status, found.next_action) == ("ERROR", "fix_environment")
    assert 'pip install ".[physics]"' in found.findings[0].message


@pytest.mark.parametrize(
    "name", ["a long plank on a knife", "a plank on a thick rod", "a ball on two rails"]
)
def test_a_balance_is_the_same_far_from_the_origin(tmp_path, name):
    body, status = BALANCES[name]
    site = group("Site", body, more=ops(translate=(500_000, 5_400_000, 300)))
    assert stable(tmp_path, site, "//It*", seconds=0.1, tolerance=0.001).status == status


def test_faceted_things_rest_far_from_the_origin(tmp_path):
    can = mesh("ItCan", trimesh.creation.cylinder(0.03, 0.1), ops(translate=(2, 1, 0.05)))
    ball = shape("Sphere", "It", "double radius = 0.015", translate=(0.01, 0, 0.021))
    things = FLOOR, can, mesh("ItBowl", bowl(6)), ball
    site = group("Site", *things, more=ops(translate=(500_000, 5_400_000, 300)))
    found = stable(tmp_path, site, "//It*", seconds=0.3, tolerance=0.001)
    assert (found.status, found.subjects.passed) == ("PASS", 3)


@pytest.mark.parametrize(("height", "status"), [(0.05, "PASS"), (0.4, "FAIL")])
def test_a_smooth_foot_is_judged_by_its_curvature(tmp_path, height, status):
    pebble = box("It", (-0.2, -0.2, -height), (0.2, 0.2, height))
    floor = box("Floor", (-2, -2, -1), (2, 2, -0.8395 * height))
    body = pebble.replace('"none"', '"catmullClark"') + floor
    assert (
        row(tmp_path, body, {"check": "stable", "select": "//It", "seconds": 0.5}).status == status
    )
