"""Checks that hold in every pose, and `reach`, on mechanisms whose answers are known."""

import math

import numpy as np
import pytest
import trimesh
from checks.poses.mechanisms import Rig
from pxr import Sdf, UsdGeom, UsdPhysics

import sceneproof
from sceneproof.collision import pose_query

SWING = {"check": "clearance", "select": "/W/Door", "target": "/W/Post", "min": 0.02}
SWING |= {"joints": "/W/Hinge"}
AMONG = {"check": "no_overlap", "select": "/W/*", "joints": "/W"}


def door(limits=(0, 90), post=(0.55, 0.55), parent="", **options):
    rig = Rig(**options)
    rig.link("Door", (0, -0.02, 0), (1, 0.02, 2))
    rig.joint("Hinge", parent, "Door", limits=limits)
    rig.box("Post", (*post, 0), (post[0] + 0.05, post[1] + 0.05, 2))
    return rig


def arm(elbow=(-170, 170)):
    """Links of 1 m and 0.6 m in a plane, the second of which can fold back on the base."""
    rig = Rig()
    rig.link("Base", (-0.1, -0.1, 0), (0.5, 0.1, 0.1))
    rig.link("Upper", (0, -0.02, 0.05), (1, 0.02, 0.09))
    rig.link("Fore", (1, -0.02, 0.05), (1.6, 0.02, 0.09))
    rig.frame("Fore/Tool", (1.6, 0, 0.07))
    rig.joint("Bolts", "", "Base", kind="Fixed")
    rig.joint("Shoulder", "Base", "Upper", limits=(-90, 90))
    rig.joint("Elbow", "Upper", "Fore", (1, 0, 0), limits=elbow)
    return rig


def codes(row):
    return row.status, [each.code for each in row.findings]


def test_a_failure_gives_its_pose_and_the_row_its_ranges():
    row = door(unit=0.01, up="Y").row(**SWING)
    assert row.findings[0].pose == {"/W/Hinge": pytest.approx(45, abs=1)}
    assert row.notes == ["Joints range: Hinge from 0° to 90°."]


def test_the_worst_value_is_found_at_a_limit():
    row = door((0, 30)).row(**SWING)
    gap = 0.55 * math.cos(math.pi / 6) - 0.6 * math.sin(math.pi / 6) - 0.02
    assert (row.status, row.measured) == ("PASS", pytest.approx(gap, abs=1e-5))
    exact, over = door((0, 30)).rows(SWING | {"min": gap}, SWING | {"min": gap + 1e-5})
    assert (exact.status, over.status) == ("PASS", "FAIL")


def test_a_stated_range_takes_the_place_of_narrowed_limits():
    assert door((0, 10)).row(**SWING | {"joints": {"/W/Hinge": [0, "0.25 turn"]}}).status == "FAIL"
    assert door().row(**SWING | {"joints": {"/W/Hinge": [60, 90]}}).status == "PASS"
    wrong = door().row(**SWING | {"joints": {"/W/Hinge": [0, "5 mm"]}})
    assert codes(wrong) == ("UNKNOWN", ["joint-range"])


def test_a_hinge_without_limits_turns_fully_and_a_slide_needs_a_range():
    assert door(None, post=(-0.6, -0.6)).row(**SWING).status == "FAIL"
    rig = door()
    rig.joint("Rail", "", "Cart", axis="X", kind="Prismatic")
    rig.link("Cart", (-3, 0.5, 0), (-2.8, 0.7, 1))
    asked = SWING | {"select": "/W/Cart"}
    endless, short, long = rig.rows(
        *(
            asked | {"joints": each}
            for each in ("/W/Rail", {"/W/Rail": [0, 3]}, {"/W/Rail": [0, 4]})
        )
    )
    assert codes(endless) == ("UNKNOWN", ["joint-range"])
    assert (short.status, short.measured, long.status) == ("PASS", pytest.approx(0.35), "FAIL")


@pytest.mark.parametrize(
    "more",
    [
        {"joints": {"/W/Hinge": [90, 0]}},
        {"joints": {"/W/Hinge": ["1 mm", "5 deg"]}},
        {"joints": {"/W/Hinge": 90}},
        {"joints": {}},
        {"simulate": 1},
    ],
)
def test_bad_parameters_are_refused(more):
    contract = {"sceneproof": 1, "requirements": [{"id": "a", **SWING, **more}]}
    assert "joints" in sceneproof.check(door().stage, contract=contract).error


@pytest.mark.parametrize("sunk, status", [(0, "PASS"), (0.0009, "PASS"), (0.0012, "FAIL")])
@pytest.mark.parametrize("thickness", [0, 0.2])
def test_three_joints_that_slide_on_a_floor_are_decided(sunk, status, thickness):
    rig = Rig()
    rig.link("X")
    rig.link("Y")
    rig.link("Table")
    puck = trimesh.creation.cylinder(0.3, segment=[(0.1, 0, -sunk), (0.1, 0, 0.2)])
    rig.mesh("Table/Puck", puck)
    rig.joint("Jx", "", "X", axis="X", limits=(-2, 2), kind="Prismatic")
    rig.joint("Jy", "X", "Y", axis="Y", limits=(-2, 2), kind="Prismatic")
    rig.joint("Jz", "Y", "Table")
    floor = trimesh.creation.box(bounds=[(-1, -1, -thickness), (1, 1, 0)])
    sheet = trimesh.Trimesh(
        [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)]
    )
    rig.mesh("Floor", floor if thickness else sheet)
    rig.box("Roof", (-1, -1, 0.2501), (1, 1, 0.3))
    pair = {"select": "/W/Table", "joints": "/W/J*"}
    rests, under = rig.rows(
        {"check": "no_overlap", "target": "/W/Floor", **pair},
        {"check": "clearance", "target": "/W/Roof", "min": 0.05, **pair},
    )
    assert (rests.status, under.status) == (status, "PASS")
    assert under.measured == pytest.approx(0.0501, abs=1e-6)


def test_a_thin_thing_may_not_slide_into_another():
    rig = Rig()
    rig.link("Shim", (0, 0, -0.0008), (0.1, 0.1, 0))
    rig.joint("Slide", "", "Shim", axis="X", limits=(0, 1), kind="Prismatic")
    rig.box("Block", (0.5, -1, -1), (2, 1, 0))
    assert [x.status for x in rig.rows(AMONG, AMONG | {"tolerance": 0.001})] == ["FAIL", "PASS"]


def test_colliders_range_in_place_of_what_is_drawn():
    rig = door(post=(0, 1.2))
    rig.box("Door/Hull", (0, -0.1, 0), (1.3, 0.1, 2)).CreatePurposeAttr("guide")
    for name in ("Door/Hull", "Post"):
        UsdPhysics.CollisionAPI.Apply(rig.prim(name))
    rows = rig.rows(SWING, SWING | {"geometry": "collision"})
    assert [each.status for each in rows] == ["PASS", "FAIL"]


def test_what_stays_wholly_within_a_solid_fails():
    rig = door(post=(5, 5))
    rig.box("Block", (-2, -2, -1), (2, 2, 3))
    rows = rig.rows(SWING | {"target": "/W/Block"}, AMONG)
    assert [each.status for each in rows] == ["FAIL", "FAIL"]


def test_the_depth_is_the_greatest_over_the_range():
    rig = Rig()
    rig.link("Ram", (0, 0, 0), (1, 1, 1))
    rig.joint("Slide", "", "Ram", axis="X", limits=(0, 0.53), kind="Prismatic")
    rig.box("Wall", (1.5, -2, -2), (2.5, 3, 3))
    row = rig.row(**AMONG)
    assert row.measured == pytest.approx(0.03, abs=1e-5)
    assert row.findings[0].pose == pytest.approx({"/W/Slide": 0.53})


def test_things_that_no_joint_moves_are_still_compared():
    rig = door(post=(5, 5))
    rig.box("Crate", (4.5, 4.5, 0), (5.5, 5.5, 1))
    (finding,) = rig.row(**AMONG).findings
    assert {finding.subject, finding.other} == {"/W/Post", "/W/Crate"}


def test_neighbours_are_left_out_and_named_but_an_arm_can_hit_its_base():
    sound = arm((-120, 120)).row(**AMONG)
    assert sound.status == "PASS"
    assert "Base with Upper" in sound.notes[-1] and "Fore with Upper" in sound.notes[-1]
    rig = arm()
    UsdPhysics.ArticulationRootAPI.Apply(rig.prim("Base"))
    flag = rig.prim("Base").CreateAttribute("newton:selfCollisionEnabled", Sdf.ValueTypeNames.Bool)
    flag.Set(False)
    assert codes(rig.row(**AMONG)) == ("FAIL", ["overlap"])
    rig.filter("Fore", "Base")
    row = rig.row(**AMONG)
    assert (row.status, row.notes[-1]) == (
        "PASS",
        "Left out, as they are filtered: Base with Fore.",
    )


def test_a_robot_that_is_one_component_is_held_against_itself():
    rig = arm()
    rig.prim("Base").GetParent().SetKind("component")
    (finding,) = rig.row(**AMONG | {"select": "/W"}).findings
    assert {finding.subject, finding.other} == {"/W/Base", "/W/Fore"}


def test_no_joint_or_filter_excuses_the_world():
    assert door(parent=".").row(**SWING).status == "FAIL"
    hung = door(parent="Post")
    UsdPhysics.CollisionAPI.Apply(hung.prim("Post"))
    filtered = door()
    filtered.filter("Door", "Post")
    bolted = arm((-120, 120))
    bolted.link("Post", (0.9, 0.9, 0), (1, 1, 1))
    bolted.joint("Strap", "Base", "Post", kind="Fixed")
    bolted.filter("Fore", "Post")
    for rig in (hung, filtered, bolted):
        assert codes(rig.row(**AMONG)) == ("UNKNOWN", ["filtered"])


def test_a_target_that_only_shares_a_joint_is_no_pass():
    rig = door(parent="Post")
    UsdPhysics.RigidBodyAPI.Apply(rig.prim("Post"))
    assert codes(rig.row(**SWING)) == ("UNKNOWN", ["no-pair"])


def test_a_mimic_joint_follows_whichever_of_the_two_is_selected():
    rig = door((0, 30), post=(5, 5))
    rig.link("Flap", (1, -0.02, 0), (1.5, 0.02, 2))
    rig.joint("Fold", "Door", "Flap", (1, 0, 0))
    rig.mimic("Fold", "Hinge", 2.0)
    asked = {"check": "inside", "select": "/W/Flap", "box": [[0, -1, 0], [2, 0.9, 2]]}
    for row in rig.rows(asked | {"joints": "/W/Hinge"}, asked | {"joints": "/W/Fold"}):
        assert row.measured == pytest.approx(0.1, abs=1e-5)
        assert row.findings[0].pose == pytest.approx({"/W/Hinge": 30})


def test_stacked_joints_follow_one_another():
    rig = door(post=(5, 5))
    rig.joint("Lift", "", "Door", limits=(0, 0.5), kind="Prismatic")
    asked = {
        "check": "inside",
        "select": "/W/Door",
        "box": [[-1, -1, 0], [2, 2, 2.2]],
        "joints": "/W",
    }
    assert codes(rig.row(**asked)) == ("UNKNOWN", ["closed-loop"])
    for name in ("Hinge", "Lift"):
        rig.prim(name).AddAppliedSchema("MjcJointAPI")
    assert rig.row(**asked).measured == pytest.approx(0.3, abs=1e-5)


def test_instances_and_loose_bodies_under_a_link_go_with_it():
    rig = door(post=(0, 1.4))
    assert rig.row(**SWING).status == "PASS"
    studs = UsdGeom.PointInstancer.Define(rig.stage, "/W/Door/Studs")
    studs.CreatePrototypesRel().AddTarget(
        rig.box("Door/Studs/Stud", (0, 0, 0), (0.5, 0.01, 0.1)).GetPath()
    )
    studs.CreateProtoIndicesAttr([0])
    studs.CreatePositionsAttr([(1, 0, 1)])
    assert rig.row(**SWING).status == "FAIL"
    rig = door(post=(0, 1.4))
    rig.link("Door/Load", (1, -0.1, 0), (1.5, 0.1, 1))
    assert rig.row(**SWING | {"select": "/W/Door/Load"}).status == "FAIL"


def test_a_target_may_be_what_moves_and_a_frame_may_be_the_subject():
    assert door().row(**SWING | {"select": "/W/Post", "target": "/W/Door"}).status == "FAIL"
    box = [[-2, -2, 0], [2, 1.5, 1]]
    row = arm().row(check="inside", select="/W/Fore/Tool", box=box, joints="/W")
    assert row.measured == pytest.approx(0.1, abs=3e-4)


def test_joints_that_cannot_range_are_findings():
    rig = door(post=(5, 5))
    rig.link("Lid", (-3, -3, 0), (-2, -2, 1))
    rig.joint("Idle", "", "Lid", limits=(0, 5))
    rig.link("Ball", (-3, 3, 0), (-2, 4, 1))
    rig.joint("Socket", "", "Ball", kind="Spherical")
    rig.link("Plate", (3, -3, 0), (4, -2, 1))
    rig.joint("Weld", "", "Plate", kind="Fixed")
    asked = (["/W/Hinge", f"/W/{name}"] for name in ("Idle", "Socket", "Weld", "Gone", "Post"))
    assert [codes(row) for row in rig.rows(*(SWING | {"joints": each} for each in asked))] == [
        ("UNKNOWN", ["idle-joint"]),
        ("UNKNOWN", ["joint-kind"]),
        ("FAIL", ["no-joint"]),
        ("FAIL", ["absent"]),
        ("FAIL", ["no-joint"]),
    ]
    assert codes(door((90, 0)).row(**SWING)) == ("FAIL", ["limits-reversed"])


def test_an_animated_scene_passes_only_at_a_named_moment():
    rig = door(post=(5, 5))
    rig.stage.SetStartTimeCode(0)
    rig.stage.SetEndTimeCode(24)
    slide = UsdGeom.Xformable(rig.prim("Post")).AddTranslateOp()
    slide.Set((0, 0, 0), 0)
    slide.Set((-4.5, -4.5, 0), 24)
    always, first, last = rig.rows(SWING, SWING | {"at": 0}, SWING | {"at": 1})
    assert codes(always) == ("UNKNOWN", ["animated"])
    assert (first.status, last.status) == ("PASS", "FAIL")


def test_a_hidden_post_is_in_doubt_in_every_pose():
    rig = door(post=(5, 5))
    rig.box("Post_2", (0.5, 0.5, 0), (0.6, 0.6, 2)).CreateVisibilityAttr("invisible")
    row = rig.row(**SWING | {"target": "/W/Post*"})
    assert row.status != "PASS" and row.findings[0].pose


def test_what_the_work_does_not_settle_is_unknown(monkeypatch):
    monkeypatch.setattr(pose_query, "WORK_FOR_A_PROOF", -pose_query._CONTACT_WORK + 1)
    rig = arm()
    rig.mesh("Fence", trimesh.creation.annulus(1.601, 1.7, 1, sections=2000))
    row = rig.row(check="no_overlap", select="/W/Fore", target="/W/Fence", joints="/W")
    assert codes(row) == ("UNKNOWN", ["unproved"])


REACH = {"check": "reach", "select": "/W/Fore/Tool", "points": [[1, 0.6, 0.07]]}


def test_reach_keeps_to_the_limits_and_the_direction():
    asked = REACH | {"axis": "x"}
    up, back, pinned = arm().rows(
        asked | {"direction": "+y"},
        asked | {"direction": [-1, 0.2, 0]},
        REACH | {"joints": {"/W/Shoulder": [-200, -10], "/W/Elbow": None}},
    )
    assert up.notes[-1].endswith("with Shoulder at 0° and Elbow at 90°.")
    assert (up.status, back.status, pinned.status) == ("PASS", "FAIL", "FAIL")
    assert "Shoulder from -90° to -10°" in pinned.notes[-1]
    assert arm((-80, 80)).row(**REACH).status == "FAIL"


def test_reach_goes_round_one_obstacle_and_proves_that_two_block_it():
    rig, asked = arm(), REACH | {"target": "/W/Post*"}
    rig.box("Post_1", (0.7, -0.05, 0), (0.8, 0.05, 1))
    row = rig.row(**asked)
    assert row.status == "PASS" and "Elbow at -90°" in row.notes[-1]
    centre = 0.75 * np.array([math.cos(1.0808), math.sin(1.0808), 0])
    rig.box("Post_2", centre - np.array([0.05, 0.05, 0]), centre + np.array([0.05, 0.05, 1]))
    assert codes(rig.row(**asked)) == ("FAIL", ["obstructed"])


def test_a_frame_that_no_joint_carries_reaches_nothing():
    assert codes(door().row(**REACH | {"select": "/W/Post"})) == ("FAIL", ["no-joint"])
