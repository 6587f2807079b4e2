"""Checks asked of simulated motion, against closed forms."""

import math

import pytest
from support import attribute, box, group, ops, row, run, write_contract, write_scene

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.physics import simulation

pytest.importorskip("mujoco")

G = 9.81
BODY, COLLIDER = '"PhysicsRigidBodyAPI"', '"PhysicsCollisionAPI"'


def applied(prim, *schemas):
    return prim.replace('"\n{', f'" (prepend apiSchemas = [{", ".join(schemas)}])\n{{', 1)


def weighed(more):
    return ['"PhysicsMassAPI"'] * ("physics:mass" in more)


def solid(name, low, high, more=""):
    filters = ['"PhysicsFilteredPairsAPI"'] * ("filteredPairs" in more)
    return applied(box(name, low, high, more), BODY, COLLIDER, *weighed(more), *filters)


def ball(name, at, more="", radius=0.05):
    prim = f'def Sphere "{name}"\n{{\ndouble radius = {radius}\n{more}\n{ops(translate=at)}\n}}\n'
    return applied(prim, BODY, COLLIDER, *weighed(more))


def joint(kind, body, at, within, more="", name="Joint", to=None):
    drives = [f"PhysicsDriveAPI:{x}" for x in ("linear", "angular") if f"drive:{x}" in more]
    return (
        f'def Physics{kind}Joint "{name}" (apiSchemas = {drives})\n{{\n'
        f"rel physics:body1 = </World/{body}>\n"
        + (f"rel physics:body0 = </World/{to}>\n" if to else "")
        + f"point3f physics:localPos0 = {at}\npoint3f physics:localPos1 = {within}\n{more}\n}}\n"
    )


def finish(static=0.5, dynamic=None, restitution=0):
    return (
        'rel material:binding:physics = </World/Finish>\ndef Material "Finish" '
        '(prepend apiSchemas = ["PhysicsMaterialAPI"])\n{\n'
        f"float physics:staticFriction = {static}\nfloat physics:restitution = {restitution}\n"
        f"float physics:dynamicFriction = {static if dynamic is None else dynamic}\n}}\n"
    )


FLOOR = applied(box("Floor", (-9, -9, -0.1), (9, 9, 0)), COLLIDER)
ALONG_Y, ALONG_Z = (f'uniform token physics:axis = "{axis}"\n' for axis in "YZ")


def drift(tmp_path, body, seconds, **stage):
    found = row(tmp_path, body, {"check": "still", "select": "//It", "simulate": seconds}, **stage)
    assert found.status != "UNKNOWN", found.findings[0].message
    return found.measured


def ends_at(tmp_path, body, long, center, **stage):
    asked = {"check": "position", "select": "//It", "center": center, "simulate": long}
    found = row(tmp_path, body, asked, **stage)
    assert found.status != "UNKNOWN", found.findings[0].message
    return found.measured


def test_a_throw_is_a_parabola(tmp_path):
    body = ball("It", (0, 0, 0), "vector3f physics:velocity = (2, 0, 3)")
    assert ends_at(tmp_path, body, 1, [2, 0, 3 - G / 2]) < 1e-5


def test_authored_gravity_in_a_y_up_stage_in_centimetres(tmp_path):
    body = ball("It", (0, 100, 0), "vector3f physics:velocity = (50, 0, 0)", radius=5)
    body += 'def PhysicsScene "Moon" {\nfloat physics:gravityMagnitude = 162\n}\n'
    header = 'metersPerUnit = 0.01\nupAxis = "Y"'
    asked = {"check": "position", "select": "//It", "center": [0.5, 1 - 0.81, 0], "gravity": 1.62}
    found = row(tmp_path, body, asked | {"simulate": 1}, header=header)
    assert found.status == "PASS" and found.measured < 1e-5


def test_a_spin_is_in_degrees(tmp_path):
    body = solid("It", (0, 0, 0), (1, 1, 1), "vector3f physics:angularVelocity = (0, 0, 450)")
    asked = {"check": "turns", "select": "//It", "axis": "z", "angle": 450, "simulate": 1}
    assert row(tmp_path, body, asked).measured == pytest.approx(450, abs=0.01)


@pytest.mark.parametrize("kind", ["Revolute", "Spherical"])
def test_a_pendulum_keeps_its_period(tmp_path, kind):
    swing = math.radians(10)
    x, z = math.sin(swing), -math.cos(swing)
    body = ball("It", (x, 0, z)) + joint(kind, "It", (0, 0, 0), (-x, 0, -z), ALONG_Y)
    period = math.tau * math.sqrt((1 + 0.4 * 0.05**2) / G) * (1 + swing**2 / 16)
    asked = {"check": "event", "select": "//It", "crosses": {"x": 0}, "time": 1.25 * period}
    found = row(tmp_path, body, asked | {"during": [period, 2.6], "simulate": 2.6})
    assert found.measured == pytest.approx(1.25 * period, abs=5e-4)


def ramp(degrees, thing, **friction):
    slope = applied(box("Slope", (-1, -1, -0.1), (9, 1, 0)), COLLIDER)
    return group("Ramp", slope, thing, more=ops(rotateY=degrees)) + finish(**friction)


@pytest.mark.parametrize("dynamic", [0.5, 0.3])
@pytest.mark.parametrize("past", [-0.1, 0.1, 10])
def test_a_block_slides_only_past_the_friction_angle(tmp_path, past, dynamic):
    angle = math.atan(0.5) + math.radians(past)
    body = ramp(math.degrees(angle), solid("It", (0, 0, 0), (0.3, 0.2, 0.05)), dynamic=dynamic)
    slide = G * (math.sin(angle) - dynamic * math.cos(angle)) / 2 * (past > 0)
    assert drift(tmp_path, body, 1) == pytest.approx(slide, rel=0.02, abs=5e-4)


def test_a_ball_rolls_at_five_sevenths(tmp_path):
    angle = math.radians(15)
    far = 5 / 14 * G * math.sin(angle)
    cos, sin = math.cos(angle), math.sin(angle)
    end = [far * cos + 0.05 * sin, 0, 0.05 * cos - far * sin]
    assert ends_at(tmp_path, ramp(15, ball("It", (0, 0, 0.05))), 1, end) < 0.003


@pytest.mark.parametrize("restitution", [0, 0.5, 0.9])
def test_a_bounce_reaches_the_square_of_the_restitution(tmp_path, restitution):
    body = FLOOR + ball("It", (0, 0, 1.05)) + finish(restitution=restitution)
    top = math.sqrt(2 / G) * (1 + restitution) + 0.02 * (not restitution)
    assert ends_at(tmp_path, body, top, [0, 0, 0.05 + restitution**2]) < 0.005


def test_a_kinematic_tray_carries_its_load(tmp_path):
    moves = ops(translate={0: (0, 0, 0), 1: (0.2, 0, 0.05)})
    tray = solid("Tray", (-1, -1, -0.1), (1, 1, 0), f"bool physics:kinematicEnabled = 1\n{moves}")
    body = tray + solid("It", (-0.1, -0.1, 0), (0.1, 0.1, 0.05))
    assert ends_at(tmp_path, body, 0.9, [0.18 - 0.2**2 / G, 0, 0.07], seconds=1) < 0.003


def drive(kind, **settings):
    return "".join(attribute("float", f"drive:{kind}:physics:{k}", v) for k, v in settings.items())


@pytest.mark.parametrize(
    ("more", "end"),
    [
        ("float physics:lowerLimit = -0.3", -0.3),
        (drive("linear", stiffness=1000, damping=100, targetPosition=0.5), 0.5 - 2 * G / 1000),
        (
            drive("linear", stiffness=1e12, damping=1e10, targetPosition=0.1, maxForce=2 * G + 0.1),
            0.025,
        ),
        (drive("linear", damping=1e9, targetVelocity=0.25), 0.25),
    ],
)
def test_a_slide_obeys_its_limit_and_drive(tmp_path, more, end):
    body = ball("It", (0, 0, 0), "float physics:mass = 2")
    body += joint("Prismatic", "It", (0, 0, 0), (0, 0, 0), ALONG_Z + more)
    assert ends_at(tmp_path, body, 1, [0, 0, end]) < 0.001


def test_an_angular_drive_is_per_degree_and_a_fixed_joint_follows(tmp_path):
    spring = ALONG_Y + drive("angular", stiffness=G / 60, damping=0.1, targetPosition=-60)
    body = ball("Hub", (0, 0, 0)) + ball("It", (1, 0, 0), "float physics:mass = 1")
    body += joint("Revolute", "Hub", (0, 0, 0), (0, 0, 0), spring)
    body += joint("Fixed", "It", (1, 0, 0), (0, 0, 0), name="Weld", to="Hub")
    assert drift(tmp_path, body, 0.5) < 1e-4


def test_a_loop_of_joints_holds(tmp_path):
    body = (
        ball("A", (0.5, 0, 0))
        + ball("B", (2.5, 0, 0), radius=0.5)
        + solid("It", (1, -0.1, -0.1), (3, 0.1, 0.1))
    )
    for name, x in (("A", 0), ("B", 2)):
        body += joint("Revolute", name, (x, 0, 0), (-0.5, 0, 0), ALONG_Y, f"Root{name}")
        body += joint("Revolute", "It", (0.5, 0, 0), (x + 1, 0, 0), ALONG_Y, f"Tip{name}", name)
    asked = {"check": "attached", "select": "/World/B", "point": [0.5, 0, 0], "target": "/World/It"}
    result = run(
        tmp_path,
        body,
        asked | {"target_point": [3, 0, 0], "simulate": 0.4},
        {"check": "still", "select": "/World/It", "simulate": 0.4},
    )
    assert (result["r0"].status, result["r1"].status) == ("PASS", "FAIL")


def test_filtered_pairs_and_plain_meshes_do_not_collide(tmp_path):
    it = solid("It", (0, 0, 0), (1, 1, 1), "rel physics:filteredPairs = </World/Floor>")
    body = FLOOR + box("Drawn", (-1, -1, -0.5), (2, 2, -0.3)) + it
    assert drift(tmp_path, body, 0.5) == pytest.approx(G / 8, abs=1e-4)


def test_collision_groups_filter(tmp_path):
    groups = (
        'def PhysicsCollisionGroup "A" {\nrel collection:colliders:includes = </World/It>\n'
        "rel physics:filteredGroups = </World/B>\n}\n"
        'def PhysicsCollisionGroup "B" {\nrel collection:colliders:includes = </World/Floor>\n}\n'
    )
    body = FLOOR + solid("It", (0, 0, 0), (1, 1, 1)) + groups
    assert drift(tmp_path, body, 0.5) == pytest.approx(G / 8, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "end"), [("none", 0.05), ("convexHull", 0.35), ("boundingCube", 0.35)]
)
def test_the_authored_approximation_is_what_collides(tmp_path, kind, end):
    more = f'uniform token physics:approximation = "{kind}"\nuniform token purpose = "guide"'
    crate = applied(box("Crate", (-1, -1, 0), (1, 1, 0.3), more, faces=5), COLLIDER)
    crate += box("Visual", (-1, -1, 0), (1, 1, 0.3), faces=5)
    assert ends_at(tmp_path, crate + ball("It", (0.2, 0.1, 0.5)), 0.5, [0.2, 0.1, end]) < 0.001


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (box("It"), "no rigid body"),
        (ball("It", (0, 0, 0)) + joint("Distance", "It", (0, 0, 1), (0, 0, 0)), "DistanceJoint"),
        (ball("It", (0, 0, 0)) + joint("Fixed", "It", (0, 0, 1), (0, 0, 0)), "1 m apart"),
        (
            ball("It", (0, 0, 0))
            + joint("Prismatic", "It", (0, 0, 0), (0, 0, 0), ALONG_Y.replace("Y", "y")),
            'has "y" as physics:axis',
        ),
        (ball("It", (0, 0, 0), "bool physxRigidBody:disableGravity = 1"), "disableGravity"),
        (ball("It", (0, 0, 0), "vector3f physics:velocity = (nan, 0, 0)"), "finite"),
    ],
)
def test_wrong_physics_fails_and_what_is_not_simulated_is_unknown(tmp_path, body, words):
    found = row(tmp_path, body, {"check": "still", "select": "//It", "simulate": 1})
    is_beyond_us = words in ("DistanceJoint", "disableGravity")
    assert found.status == ("UNKNOWN" if is_beyond_us else "FAIL")
    assert words in found.findings[0].message


@pytest.mark.parametrize(
    ("held", "select", "status"),
    [
        ("Door", "//Door", "UNKNOWN"),
        ("Door", "//Panel", "UNKNOWN"),
        ("Door/Pin", "//Panel", "UNKNOWN"),
        ("Door", "//Loose", "FAIL"),
    ],
)
def test_stable_does_not_fail_any_part_of_what_a_joint_holds(tmp_path, held, select, status):
    parts = box("Panel"), group("Pin"), solid("Loose", (2, 0, 0), (3, 1, 1))
    body = group("Door", *parts, meta=f"prepend apiSchemas = [{BODY}]")
    body += joint("Revolute", held, (0, 0, 0), (0, 0, 0))
    found = row(tmp_path, body, {"check": "stable", "select": select, "seconds": 0.1})
    assert found.status == status


def test_one_run_serves_every_check_and_leaves_the_delivery_alone(tmp_path, monkeypatch):
    runs, simulate = [], simulation.simulate
    monkeypatch.setattr(simulation, "simulate", lambda *given: runs.append(0) or simulate(*given))
    asked = [
        {"check": "rests_on", "target": "//Floor"},
        {"check": "no_overlap", "target": "//Floor"},
        {"check": "clearance", "target": "//Floor", "min": 0.1},
        {"check": "speed", "max": 3.2},
        {"check": "keep_clear", "box": [[-1, -1, 0], [1, 1, 0.1]]},
        {"check": "rigid"},
    ]
    rows = [each | {"select": "//It", "simulate": "600 ms"} for each in asked]
    body = FLOOR + solid("It", (0, 0, 0.5), (0.2, 0.2, 0.7))
    result = run(tmp_path, body, *rows, asked[0] | {"select": "//It"})
    statuses = [result[f"r{number}"].status for number in range(7)]
    assert statuses == ["PASS", "PASS", "FAIL", "PASS", "FAIL", "PASS", "FAIL"]
    assert len(runs) == 1
    assert result["r0"].says.endswith("after 0.6 s of simulation")
    notes = " ".join(result["r0"].notes)
    for words in ("samples 4 ms apart", "density of 1000", "friction of 0.5", "start from rest"):
        assert words in notes


def test_a_requirement_without_it_means_what_it_did(tmp_path):
    path = write_contract(tmp_path / "contract.json", {"check": "still", "select": "//It"})
    assert set(read_contract(path).clauses[0].meaning) == {
        "select",
        "check",
        "check version",
        "severity",
    }


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"check": "closed", "simulate": 1}, "checks of motion and space"),
        ({"check": "still", "simulate": 0}, "from 10 ms"),
        ({"check": "still", "simulate": 1, "during": [0, 2]}, "at least that long"),
        ({"check": "stable", "during": [0, 2]}, "not `during`"),
    ],
)
def test_a_wrong_requirement_names_its_fix(tmp_path, asked, words):
    contract = write_contract(tmp_path / "contract.json", asked | {"select": "//It"})
    result = sceneproof.check(write_scene(tmp_path / "scene.usda", box("It")), contract=contract)
    assert words in str(result.error)


@pytest.mark.parametrize("faces", [6, 1], ids=["slabs", "sheets"])
def test_a_block_slides_over_seams_and_stops_at_a_wall(tmp_path, faces):
    low = -0.1 * (faces > 1)
    tiles = [box(f"Tile{n}", (n / 4, -1, low), (n / 4 + 0.25, 1, 0), faces=faces) for n in range(6)]
    floor = applied(group("Floor", *tiles).replace('" ()', '"'), COLLIDER)
    body = floor + solid("It", (0, 0, 0), (0.2, 0.2, 0.05), "vector3f physics:velocity = (3, 0, 0)")
    assert drift(tmp_path, body, 0.8) == pytest.approx(9 / G, abs=0.005)
    wall = applied(box("Wall", (0.6, -1, 0), (0.7, 1, 0.02)), COLLIDER)
    asked = {"check": "no_overlap", "select": "//It", "target": "//Wall", "simulate": 0.3}
    assert row(tmp_path, body + wall, asked).status == "PASS"


def test_an_acceleration_drive_follows_an_animated_target_whatever_the_mass(tmp_path):
    pull = drive("linear", stiffness=10000, damping=200, targetPosition={0: 0, 0.2: 0.1})
    pull += 'uniform token drive:linear:physics:type = "acceleration"'
    body = ball("It", (0, 0, 0), "float physics:mass = 500")
    body += joint("Prismatic", "It", (0, 0, 0), (0, 0, 0), ALONG_Z + pull)
    assert ends_at(tmp_path, body, 0.5, [0, 0, 0.1 - G / 10000]) < 1e-4


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        ("Revolute", ALONG_Y + "float physics:upperLimit = 30"),
        ("Spherical", "float physics:coneAngle0Limit = 30\nfloat physics:coneAngle1Limit = 30"),
    ],
)
def test_an_arm_falls_to_its_limit(tmp_path, kind, limit):
    body = ball("It", (0.2, 0, 0)) + joint(kind, "It", (0, 0, 0), (-0.2, 0, 0), limit)
    assert ends_at(tmp_path, body, 0.5, [0.1 * math.sqrt(3), 0, -0.1]) < 0.001


def test_a_bounding_sphere_holds_a_box_off_the_floor(tmp_path):
    more = 'uniform token physics:approximation = "boundingSphere"'
    body = FLOOR + solid("It", (-0.1, -0.1, 0.1), (0.1, 0.1, 0.3), more)
    assert ends_at(tmp_path, body, 0.3, [0, 0, 0.1 * math.sqrt(3)]) < 0.001


@pytest.mark.parametrize("margin", ["newton:contactMargin", "physxCollision:restOffset"])
def test_a_margin_holds_a_ball_off_the_floor_and_is_stated(tmp_path, margin):
    body = FLOOR + ball("It", (0, 0, 0.2), f"float {margin} = 0.1")
    found = row(tmp_path, body, {"check": "still", "select": "//It", "simulate": 0.3})
    assert found.measured == pytest.approx(0.05, abs=2e-4)
    assert "Colliders have a margin, in mm: 100 at /World/It." in found.notes


@pytest.mark.parametrize(("mode", "friction"), [("average", 0.5), ("multiply", 0.25)])
def test_frictions_combine_as_authored(tmp_path, mode, friction):
    body = ramp(30, solid("It", (0, 0, 0), (0.3, 0.2, 0.05))).replace(
        "float physics:restitution",
        f'token physxMaterial:frictionCombineMode = "{mode}"\nfloat physics:restitution',
    )
    slide = G * (0.5 - friction * math.sqrt(0.75)) / 2 * 0.3**2
    assert drift(tmp_path, body, 0.3) == pytest.approx(slide, rel=0.02)


def test_what_the_picture_does_not_show_is_stated(tmp_path):
    unseen = applied(box("Prop", (0, 0, 0), (1, 1, 1), 'token visibility = "invisible"'), COLLIDER)
    stilt = applied(box("Stilt", (0, 0, 1), (1, 1, 2), 'token purpose = "guide"'), COLLIDER)
    it = group("It", stilt, box("Drawn", (0, 0, 2), (1, 1, 3)), meta=f"apiSchemas = [{BODY}]")
    body = unseen + it + finish(static=50)
    found = row(tmp_path, body, {"check": "still", "select": "//It", "simulate": 0.05})
    notes = " ".join(found.notes)
    for words in ("not drawn bear a force: /World/Prop", "drawn: /World/It by 1 m", "rubber: 50"):
        assert words in notes
