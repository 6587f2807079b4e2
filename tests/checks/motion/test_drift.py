"""still, attached, carried and rigid."""

import math

import numpy as np
import pytest
from checks.motion.movies import (
    TRIANGLE,
    ask,
    baked,
    bar,
    cube,
    instance,
    instancer,
    jump,
    matrix,
    mesh,
    morphing,
    quaternion,
    said,
    shape,
    shown,
    skinned,
    tyre,
)
from pytest import approx
from support import attribute, box, group, ops

SLIDE = {0: (0, 0, 0), 4: (4, 0, 0)}
SPIN = {0: 0, 4: 720}
REMESHED = mesh({0: TRIANGLE, 2: [*TRIANGLE, *TRIANGLE]})


def test_still_gives_the_drift_and_the_way_back(tmp_path):
    body = cube(translate={0: (5, 0, 0), 1: (5, 0, 0), 2: (5, 0.03, 0), 3: (5, 0, 0)})
    found = ask(tmp_path, body, "still")
    assert said(found) == "moves 30 mm between 0 s and 2 s; wanted: at most 1 mm"
    assert (found.findings[0].time, found.findings[0].mend) == (2, (0, -0.03, 0))
    assert ask(tmp_path, body, "still", during=[0, 1], tolerance=0).status == "PASS"
    assert ask(tmp_path, body, "still", tolerance=0.03).status == "PASS"


def test_a_ball_that_spins_on_the_spot_is_not_still(tmp_path):
    body = shape(
        "Sphere", more="double radius = 0.002", rotateXYZ={0: (20, 30, 0), 4: (20, 30, 720)}
    )
    found = ask(tmp_path, body, "still")
    assert (found.measured, found.findings[0].mend) == (approx(0.004, rel=3e-3), None)


def test_still_names_the_part_that_moves(tmp_path):
    found = ask(tmp_path, group("A", bar("Bar"), cube("Nut", translate=SLIDE)), "still")
    assert said(found).startswith("moves 4 m between 0 s and 4 s (in /World/A/Nut)")


@pytest.mark.parametrize(
    "body",
    [
        cube(translate=SLIDE, more=shown(on=[0, 4], off=[1e-4])),
        mesh(
            {0: TRIANGLE, 1: TRIANGLE, 4: TRIANGLE + np.array([4, 0, 0])},
            more=shown(on=[0, 4], off=[1]),
        ),
        cube(translate={0: (0, 0, 0), **jump(4, (0, 0, 0), (4, 0, 0))}),
    ],
    ids=["moved", "deformed", "jumped"],
)
def test_turning_up_elsewhere_at_the_last_moment_is_not_still(tmp_path, body):
    found = ask(tmp_path, body, "still")
    assert (found.status, found.measured) == ("FAIL", approx(4))


@pytest.mark.parametrize(
    ("check", "more"),
    [
        ("still", {}),
        ("rigid", {}),
        ("carried", {"target": "/World"}),
        ("speed", {"max": 1}),
        ("travel", {"max": 1}),
        ("turns", {"axis": "z", "angle": 0}),
    ],
)
def test_points_cannot_be_followed_into_other_faces(tmp_path, check, more):
    found = ask(tmp_path, REMESHED, check, **more)
    assert (found.status, found.findings[0].code) == ("UNKNOWN", "new-points")
    assert ask(tmp_path, REMESHED, check, during=[0, 1.9], **more).status == "PASS"


@pytest.mark.parametrize("check", ["still", "rigid"])
def test_a_mesh_that_empties_and_comes_back_is_held_against_itself(tmp_path, check):
    assert ask(tmp_path, mesh({0: TRIANGLE, 1: [], 2: TRIANGLE}), check).status == "PASS"
    found = ask(tmp_path, mesh({0: TRIANGLE, 1: [], 2: TRIANGLE * 2}), check)
    assert found.status == "FAIL"


@pytest.mark.parametrize("check", ["still", "rigid"])
def test_one_moment_proves_no_stillness_but_a_still_stage_does(tmp_path, check):
    found = ask(tmp_path, cube(scale={0: (1, 1, 1), 4: (2, 2, 2)}), check, at=2)
    assert (found.status, found.findings[0].code) == ("UNKNOWN", "one-moment")
    assert ask(tmp_path, cube(), check, seconds=None).status == "PASS"


def test_attached_finds_a_joint_that_parts_between_keys(tmp_path):
    body = cube(translate=(1, 0, 0)) + bar("B", rotateZ={0: 0, 4: 360})
    found = ask(tmp_path, body, "attached", target="/World/B", target_point=[1, 0, 0])
    (finding,) = found.findings
    assert said(found) == "is 2 m off its point on /World/B at 2 s; wanted: at most 1 mm"
    assert (finding.other, finding.place, finding.mend) == ("/World/B", (1, 0, 0), (-2, 0, 0))


def test_an_exact_joint_holds_through_500_turns_in_own_units(tmp_path):
    turn = {0: 0, 4: 180_000}
    rod = shape("Xform", rotateZ=turn, translate=(20, 0, 0), rotateY={0: 0, 4: 999})
    body = rod + shape("Xform", "B", rotateZ=turn, scale=(2, 1, -1))
    asked = {"target_point": [10, 0, 0], "header": "metersPerUnit = 0.01"}
    asked |= {"select": "/World/A{isa:Xform}", "target": "/World/B{isa:Xform}"}
    found = ask(tmp_path, body, "attached", **asked)
    assert (found.status, found.measured) == ("PASS", 0)


def test_attached_pairs_each_instance_with_the_nearest_target(tmp_path):
    pins = {0: [(0, 0, 0), (0, 5, 0)], 4: [(4, 0, 0), (4, 5, 0)]}
    slipping = {0: [(0, 5, 0), (0, 0, 0)], 4: [(4, 5, 0.25), (4, 0, 0)]}
    found = ask(tmp_path, instancer(slipping) + instancer(pins, "B"), "attached", target="/World/B")
    assert [(f.subject, f.other, f.measured) for f in found.findings] == [
        ("/World/A[0]", "/World/B[1]", 0.25)
    ]


@pytest.mark.parametrize("check", ["attached", "carried"])
def test_a_pass_needs_a_target(tmp_path, check):
    assert ask(tmp_path, cube(), check, target="/World/A").status == "UNKNOWN"
    assert ask(tmp_path, cube(), check, target="/World/B").status == "FAIL"


def test_attached_to_a_prim_that_is_nowhere_is_no_pass(tmp_path):
    body = cube() + shape("Xform", "B", translate=(math.nan, 0, 0))
    found = ask(tmp_path, body, "attached", target="/World/B")
    assert (found.status, found.findings[0].code) == ("FAIL", "unmeasurable")


@pytest.mark.parametrize(
    "moves",
    [
        {"rotateZ": SPIN},
        {"orient": baked(quaternion, 720)},
        {"transform": baked(matrix, 720)},
        {"scale": {0: (1, 1, 1), 4: (-1, 2, 0)}},
    ],
    ids=["euler", "quaternions", "matrices", "scale through 0"],
)
def test_a_load_that_repeats_its_carriers_motion_is_carried(tmp_path, moves):
    body = cube(**moves, translate=(1, 0, 0)) + bar("B", **moves)
    found = ask(tmp_path, body, "carried", target="/World/B")
    assert (found.status, found.measured) == ("PASS", approx(0, abs=1e-6))


def test_carried_measures_the_slip_on_a_turning_carrier(tmp_path):
    load = cube("Load", translate={0: (1, 0, 0), 0.5: (1.02, 0, 0), 4: (1, 0, 0)})
    body = group("B", load, more=ops(rotateZ=SPIN))
    found = ask(tmp_path, body, "carried", select="/World/B/Load", target="/World/B")
    assert said(found) == "slips 20 mm on /World/B between 0 s and 0.5 s; wanted: at most 1 mm"
    assert found.findings[0].mend == approx((0, -0.02, 0))


def test_the_carrier_is_the_one_that_it_lies_on_wherever_its_origin_is(tmp_path):
    trays = box("T1", (0, 0, 0), (1, 1, 0.1), ops(translate=(0, 0, 0))) + box(
        "T2", (0, 5, 0), (1, 6, 0.1), ops(translate=SLIDE)
    )
    load = box("A", (0, 5, 0.1), (1, 6, 1), ops(translate=SLIDE))
    assert ask(tmp_path, load + trays, "carried", target="/World/T*").status == "PASS"


def test_a_carrier_scaled_to_nothing_has_no_frame(tmp_path):
    body = cube() + cube("B", scale={0: (0, 0, 0), 1: (1, 1, 1)})
    assert ask(tmp_path, body, "carried", target="/World/B").findings[0].code == "no-frame"
    assert ask(tmp_path, body, "carried", target="/World/B", during=[1, 4]).status == "PASS"


def test_rigid_finds_a_matrix_that_shrinks_between_its_keys(tmp_path):
    found = ask(
        tmp_path, mesh(TRIANGLE * (1.2, 0.001, 1), transform={0: matrix(0), 4: matrix(90)}), "rigid"
    )
    assert said(found) == (
        "shortens by 351.5 mm: two of its points are 1.2 m apart at 0 s and 848.5 mm at 2 s; "
        "wanted: at most 1 mm; that is between its keys, so key it more often, "
        "or turn it by a rotate op"
    )
    assert found.findings[0].place == approx((0.3, 0.3, 0), abs=1e-3)


@pytest.mark.parametrize(
    "body",
    [
        bar(rotateZ={0: 0, 4: 180_000}, scale=(1, -2, 3)),
        bar(orient=baked(quaternion, 720)),
        instance(bar("One") + cube("Other"), translate=SLIDE, rotateZ=SPIN),
        group("A", bar("One", rotateZ=SPIN), cube("Other", rotateZ=SPIN, translateX=2)),
        mesh({0: TRIANGLE + 1000, 4: TRIANGLE + 1001}),
        skinned(170),
        group(
            "A",
            mesh(tyre(12, 9), "Big"),
            cube("Away", translate={2: (0, 0, 0), 4: (9, 0, 0)}, more=shown(on=[0], off=[2])),
        ),
    ],
    ids=["euler", "quaternions", "instance", "in step", "far points", "skinned", "moves unseen"],
)
def test_what_keeps_its_shape_is_rigid(tmp_path, body):
    found = ask(tmp_path, body, "rigid", hidden="exclude")
    assert (found.status, found.measured) == ("PASS", approx(0, abs=1e-5))


@pytest.mark.parametrize(
    ("body", "change"),
    [
        (morphing(), 0.4),
        (mesh(TRIANGLE, scale={0: (1, 1, 1), 4: (-1, 1, 1)}), 1),
        (mesh(TRIANGLE, scale={0: (0, 0, 0), 4: (1, 1, 1)}), math.hypot(1, 0.5)),
        (shape("Sphere", more=attribute("double", "radius", {0: 1, 4: 1.1})), 0.2),
        (
            group(
                "A",
                mesh(TRIANGLE * (1, 0.001, 0), "B", rotateZ={0: 0, 4: 360}),
                more=ops(scale=(1, 2, 1)),
            ),
            1,
        ),
        (mesh(TRIANGLE, scale={0: (1, 1, 1), **jump(4, (1, 1, 1), (1.5, 1, 1))}), 0.5),
    ],
    ids=["blend shape", "through 0", "from 0", "radius", "uneven parent", "last key"],
)
def test_what_changes_its_shape_is_not(tmp_path, body, change):
    found = ask(tmp_path, body, "rigid")
    assert (found.status, found.measured) == ("FAIL", approx(change, rel=2e-3))


def test_rigid_names_the_parts_that_move_apart(tmp_path):
    body = group("A", cube("One"), cube("Other", translate={0: (1, 0, 0), 4: (1.5, 0, 0)}))
    found = ask(tmp_path, body, "rigid")
    assert said(found).startswith(
        "lengthens by 500 mm: two points of /World/A/One and /World/A/Other"
    )
    assert ask(tmp_path, body, "rigid", tolerance=0.5).status == "PASS"


def test_one_dent_among_many_points_is_found(tmp_path):
    points = tyre(60, 20)
    dented = points.copy()
    dented[777, 2] += 0.003
    found = ask(tmp_path, mesh({0: points, 1.7: dented, 4: points}, rotateZ=SPIN), "rigid")
    assert (found.measured, found.findings[0].time) == (approx(0.003, rel=0.02), 1.7)


@pytest.mark.parametrize(("degrees", "status"), [(360, "PASS"), (600, "PASS"), (660, "FAIL")])
def test_a_large_baked_link_is_decided_on_either_side_of_the_limit(tmp_path, degrees, status):
    """Halfway between two frames it is shorter by the cosine of half their angle."""
    found = ask(tmp_path, mesh(tyre(150, 36), transform=baked(matrix, degrees)), "rigid")
    shrinks = 0.6 * (1 - math.cos(math.radians(degrees / 96 / 2)))
    assert (found.status, found.measured) == (status, approx(shrinks, rel=2e-3))


def test_what_shortens_and_recovers_is_said_to_shorten(tmp_path):
    sizes = {0: (1, 1, 1), 1: (0.5, 1, 1), 2: (1.0001, 1, 1)}
    (finding,) = ask(tmp_path, mesh(TRIANGLE * (1, 0.001, 0), scale=sizes), "rigid").findings
    assert (finding.message[:8], finding.time) == ("shortens", 1)
    assert sorted(finding.segment) == [(0, 0, 0), (0.5, 0, 0)]
