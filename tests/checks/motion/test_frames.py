"""Motion is that of the geometry, whichever way it is authored."""

from itertools import pairwise

import numpy as np
import pytest
from checks.motion.movies import ask, bar, cube, matrix, mesh, said, shape, shown, skinned
from pytest import approx
from support import attribute, box, group, ops

from sceneproof.geometry.boxes import corners, transform
from sceneproof.geometry.mesh import box_mesh
from sceneproof.geometry.motion.fitting import AffineFit, Fitted
from sceneproof.geometry.motion.pose import Chain, Pose
from sceneproof.geometry.motion.rotations import from_vectors
from sceneproof.geometry.motion.steps import Slerp
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.zone import ZoneContact

SLIDE = {0: (0, 0, 0), 4: (4, 0, 0)}
BAR = np.array([(0, -0.05, -0.05), (1, 0.05, 0.05)])
PIN = np.array([(-0.01, -0.01, -0.05), (0.01, 0.01, 0.05)])


def boxes(name, poses, more=""):
    """One mesh of boxes. `poses` is a list of (box, matrix), or those by time."""

    def points(placed):
        moved = [transform(corners(box), np.array(each, float)) for box, each in placed]
        return [tuple(point) for point in np.vstack(moved).tolist()]

    is_keyed = isinstance(poses, dict)
    count = len(next(iter(poses.values())) if is_keyed else poses)
    faces = np.concatenate([box_mesh(BAR).triangles.ravel() + 8 * each for each in range(count)])
    value = {time: points(each) for time, each in poses.items()} if is_keyed else points(poses)
    text = (
        attribute("point3f[]", "points", value)
        + attribute("int[]", "faceVertexCounts", [3] * (12 * count))
        + attribute("int[]", "faceVertexIndices", faces.tolist())
    )
    return shape("Mesh", name, f'{text}uniform token subdivisionScheme = "none"\n{more}')


def book(name, pages, gap=0.0):
    """One of the pages, which are (box, matrix), is shown in each second."""
    last = len(pages) - 1

    def times(page):
        off = ([0] if page else []) + ([page + 1 - gap] if page < last else [])
        return shown(on=[page], off=off)

    return group(name, *(boxes(f"P{n}", [page], times(n)) for n, page in enumerate(pages)))


def swinging(name):
    """A bar that turns 90° about z in 4 s, written in each way."""
    turn = {0: 0, 4: 90}
    return {
        "parent": group(name, bar("Bar"), more=ops(rotateZ=turn)),
        "child": group(name, bar("Bar", rotateZ=turn)),
        "points": boxes(name, {t / 8: [(BAR, matrix(90 * t / 32))] for t in range(33)}),
        "skeleton": skinned(90).replace('"A"', f'"{name}"'),
    }


@pytest.mark.parametrize("how", swinging("B"))
@pytest.mark.parametrize("check", ["carried", "attached"])
def test_a_target_is_where_its_geometry_is(tmp_path, how, check):
    asked = {"target": "/World/B"} | ({"target_point": [1, 0, 0]} if check == "attached" else {})
    along, behind = cube(rotateZ={0: 0, 4: 90}, translate=(1, 0, 0)), cube(translate=(1, 0, 0))
    assert ask(tmp_path, swinging("B")[how] + along, check, **asked).status == "PASS"
    found = ask(tmp_path, swinging("B")[how] + behind, check, **asked)
    assert found.status == "FAIL"
    assert found.measured == approx(2**0.5 * (1 if check == "attached" else 1.1045), abs=2e-3)


@pytest.mark.parametrize("how", ["child", "points", "swaps"])
def test_a_subject_swings_as_its_geometry_does(tmp_path, how):
    pages = [(BAR, matrix(30 * page)) for page in range(4)]
    body = book("A", pages) if how == "swaps" else swinging("A")[how]
    for check, asked, wrong in (
        ("hinge", {"point": [0, 0, 0], "axis": "z", "range": [0, 90]}, {"point": [0.1, 0, 0]}),
        ("turns", {"axis": "z", "angle": 90}, {"angle": 0}),
        ("attached", {"target": "/World/B{isa:Xform}"}, {"point": [0.5, 0, 0]}),
    ):
        post = shape("Xform", "B") + shape("Xform", "C", translate=(0.5, 0, 0))
        assert ask(tmp_path, body + post, check, **asked).status == "PASS"
        wrong |= {"target": "/World/C"} if check == "attached" else {}
        assert ask(tmp_path, body + post, check, **asked | wrong).status == "FAIL"


@pytest.mark.parametrize("how", swinging("B"))
def test_what_goes_along_with_its_target_shows_no_hinge(tmp_path, how):
    asked = {"point": [0, 0, 0], "axis": "z", "target": "/World/B"}
    found = ask(tmp_path, swinging("B")[how] + bar(rotateZ={0: 0, 4: 90}), "hinge", **asked)
    assert said(found) == "never turns, so it shows no hinge"


def with_pin(leaf, pin):
    """A leaf and its pin, which turn by these angles: as two prims, and as one mesh."""
    parts = boxes("Leaf", [(BAR, matrix(0))], ops(rotateZ={0: 0, 4: leaf - pin}))
    keys = {t: [(BAR, matrix(leaf * t / 4)), (PIN, matrix(pin * t / 4))] for t in range(5)}
    more = ops(rotateZ={0: 0, 4: pin})
    return group("A", parts, boxes("Pin", [(PIN, matrix(0))]), more=more), boxes("A", keys)


@pytest.mark.parametrize("form", [0, 1], ids=["prims", "one mesh"])
@pytest.mark.parametrize(("leaf", "pin", "status"), [(90, 0, "PASS"), (0, 90, "FAIL")])
def test_the_bulk_counts_and_not_the_pin(tmp_path, form, leaf, pin, status):
    body = with_pin(leaf, pin)[form]
    assert ask(tmp_path, body, "turns", axis="z", angle=90).status == status
    asked = {"point": [0, 0, 0], "axis": "z", "range": [0, 90]}
    assert ask(tmp_path, body, "hinge", **asked).status == status


def test_three_wheels_do_not_turn_for_the_fourth(tmp_path):
    wheels = [cube(f"W{n}", translateX=n / 5, rotateZ={0: 0, 4: 90 * (n < 4)}) for n in range(5)]
    assert ask(tmp_path, group("A", *wheels), "turns", axis="z", angle=90).status == "UNKNOWN"


def gripper(close, palm):
    jaws = [
        cube(name, translateY={0: side * 0.25, 1: side * (0.25 - close)})
        for name, side in (("Left", 1), ("Right", -1))
    ]
    back = box("Palm", (-0.2, -0.35, 0.1), (0.2, 0.35, 0.4)) if palm else ""
    return group("B", *jaws, back, more=ops(translate=SLIDE))


@pytest.mark.parametrize("palm", [True, False])
def test_jaws_may_close_on_what_they_carry(tmp_path, palm):
    for load, status in ((cube(translate=SLIDE), "PASS"), (cube(), "FAIL")):
        found = ask(tmp_path, gripper(0.05, palm) + load, "carried", target="/World/B")
        assert found.status == status


@pytest.mark.parametrize(("moves", "status"), [({"translate": SLIDE}, "PASS"), ({}, "UNKNOWN")])
def test_a_load_goes_with_the_slide_and_not_with_its_larger_bed(tmp_path, moves, status):
    slide = box("Slide", (-0.5, -0.5, -0.3), (0.5, 0.5, -0.1), ops(translate=SLIDE))
    body = group("B", box("Bed", (-1, -1, -0.5), (3, 1, -0.3)), slide)
    assert ask(tmp_path, body + cube(**moves), "carried", target="/World/B").status == status


def test_a_speck_that_stays_with_the_load_carries_nothing(tmp_path):
    body = group("B", bar("Arm", translate=SLIDE), boxes("Speck", [(PIN, matrix(0))])) + cube()
    assert ask(tmp_path, body, "carried", target="/World/B").status == "FAIL"
    assert ask(tmp_path, body, "attached", target="/World/B").status == "FAIL"


def test_each_link_of_one_mesh_carries_its_own_point(tmp_path):
    keys = {t: [(BAR, matrix(0)), (BAR, matrix(0, (1, t, 0)))] for t in (0, 4)}
    tool = cube(translate={0: (2, 0, 0), 4: (2, 4, 0)})
    asked = {"target": "/World/B", "target_point": [2, 0, 0]}
    assert ask(tmp_path, boxes("B", keys) + tool, "attached", **asked).status == "PASS"
    assert ask(tmp_path, boxes("B", keys) + tool, "carried", target="/World/B").status == "PASS"
    found = ask(tmp_path, boxes("B", keys) + cube(translate=(2, 0, 0)), "attached", **asked)
    assert (found.status, found.measured) == ("FAIL", approx(4))


def test_a_point_of_a_skinned_mesh_is_posed_with_it_from_the_start(tmp_path):
    rig = skinned(90).replace("{0: [(1.0, 0, 0, 0.0)], 96:", "{96:").replace('"A"', '"B"')
    asked = {"target": "/World/B/Skin", "target_point": [1, 0, 0]}
    assert ask(tmp_path, rig + cube(translate=(0, 1, 0)), "attached", **asked).status == "PASS"
    assert ask(tmp_path, rig + cube(translate=(1, 0, 0)), "attached", **asked).status == "FAIL"


@pytest.mark.parametrize("check", ["attached", "carried"])
def test_either_end_may_be_a_frame_but_not_invisible(tmp_path, check):
    hidden, asked = 'token visibility = "invisible"', {"target": "/World/B"}
    frames = shape("Camera", translate=SLIDE) + shape("Xform", "B", translate=SLIDE)
    assert ask(tmp_path, frames, check, target="/World/B{isa:Xform}").status == "PASS"
    assert ask(tmp_path, frames, check, **asked).status == "UNKNOWN"
    assert (
        ask(tmp_path, shape("Camera") + cube("B", translate=SLIDE), check, **asked).status == "FAIL"
    )
    for body in (cube(more=hidden) + cube("B"), cube() + cube("B", hidden)):
        assert ask(tmp_path, body, check, **asked).status == "FAIL"
        assert ask(tmp_path, body, check, hidden="include", **asked).status == "PASS"


def test_a_camera_that_pans_is_not_still(tmp_path):
    body = shape("Camera", rotateZ={0: 0, 4: 90})
    assert ask(tmp_path, body, "still").status == "FAIL"
    assert ask(tmp_path, body, "turns", axis="z", angle=90).status == "PASS"


def test_a_point_far_from_its_geometry_pins_nothing(tmp_path):
    body = cube() + box("B", (3, 0, 0), (4, 1, 1))
    assert said(ask(tmp_path, body, "attached", target="/World/B")).startswith(
        "is not pinned by its geometry: the origin of /World/B lies 3 m outside"
    )


def test_a_point_in_the_empty_corner_of_a_box_pins_nothing(tmp_path):
    slanted = boxes("B", [(BAR * (4, 1, 1), matrix(-45, (-0.2, 2.6, 0)))])
    found = ask(tmp_path, cube() + slanted, "attached", target="/World/B")
    assert found.findings[0].code == "far-point"


def test_the_end_of_a_hose_carries_its_point(tmp_path):
    def hose(lift):
        rings = [(x / 10, lift * min(x / 8, 1) ** 2) for x in range(11)]
        strip = [[(x, y, z) for y in (0, 0.05)] for x, z in rings]
        return [p for (a, b), (c, d) in pairwise(strip) for p in (a, c, b, b, c, d)]

    body, asked = mesh({0: hose(0), 4: hose(1)}, "B"), {"target_point": [1, 0, 0]}
    for lift, status in ((1, "PASS"), (0.9, "FAIL")):
        nozzle = cube(translate={0: (1, 0, 0), 4: (1, 0, lift)})
        assert ask(tmp_path, body + nozzle, "attached", target="/World/B", **asked).status == status


@pytest.mark.parametrize("form", ["prims", "one mesh"])
@pytest.mark.parametrize(("bulk", "pin", "status"), [(4, 0, "PASS"), (0, 9, "FAIL")])
def test_a_centre_goes_with_the_bulk(tmp_path, form, bulk, pin, status):
    keys = {
        t: [(BAR, matrix(0, (bulk * t / 4, 0, 0))), (PIN, matrix(0, (0.5 + pin * t / 4, 0, 0)))]
        for t in (0, 4)
    }
    apart = (boxes(f"P{n}", {t: [keys[t][n]] for t in keys}) for n in (0, 1))
    body = boxes("A", keys) if form == "one mesh" else group("A", *apart)
    found = ask(tmp_path, body, "event", crosses={"x": 2.5}, time=2)
    assert found.status == status


def test_a_door_that_bends_has_no_hinge(tmp_path):
    keys = {0: [(BAR, matrix(0))], 4: [(BAR * (1.5, 2, 1.2), matrix(90))]}
    found = ask(tmp_path, boxes("A", keys), "hinge", point=[0, 0, 0], axis="z")
    assert (found.status, found.findings[0].code) == ("FAIL", "deforms")


AWAY = [(BAR, matrix(0)), (BAR, matrix(0, (5, 0, 0)))]
STAYING = [("speed", {"max": 1}), ("still", {}), ("travel", {"max": 1})]


@pytest.mark.parametrize("gap", [0, 0.5, -0.05], ids=["at once", "after a gap", "overlapping"])
@pytest.mark.parametrize(("check", "asked"), STAYING)
def test_a_swap_for_a_mesh_elsewhere_is_a_jump(tmp_path, check, asked, gap):
    assert ask(tmp_path, book("A", AWAY, gap), check, **asked).status == "FAIL"


@pytest.mark.parametrize(("check", "asked"), [*STAYING, ("rigid", {})])
def test_a_swap_in_place_is_no_motion(tmp_path, check, asked):
    first, then = shown(on=[0], off=[1]), shown(off=[0], on=[1])
    body = group("A", bar("Dark", first), boxes("Lit", [(BAR, matrix(0))], then))
    assert ask(tmp_path, body, check, **asked).status == "PASS"
    body = group("A", cube("One", first), boxes("Other", AWAY[1:], then))
    assert ask(tmp_path, body, check, **asked).status == "FAIL"
    body = group("A", cube("One", first), shape("Sphere", "Other", f"double radius = 0.1\n{then}"))
    assert ask(tmp_path, body, check, **asked).status == "UNKNOWN"


def test_a_swap_may_change_the_shape_or_leave_a_load_behind(tmp_path):
    assert ask(tmp_path, book("A", AWAY), "rigid").status == "PASS"
    assert ask(tmp_path, book("A", [AWAY[0], (BAR * 1.2, matrix(0))]), "rigid").status == "FAIL"
    assert ask(tmp_path, book("B", AWAY) + cube(), "carried", target="/World/B").status == "FAIL"


def test_an_instancer_that_swaps_its_prototype_moves_the_instance(tmp_path):
    text = "rel prototypes = [<One>, <Far>]\npoint3f[] positions = [(0, 0, 0)]\n"
    text += attribute("int[]", "protoIndices", {0: [0], 1: [1]})
    body = shape("PointInstancer", more=text + cube("One") + cube("Far", translateX=5))
    assert said(ask(tmp_path, body, "speed", max=1)).startswith("jumps 5 m in no time at 1 s")


def test_lamps_that_blink_together_are_no_flipbook(tmp_path):
    blinks = shown(on=[0, 1.05, 2], off=[1, 1.95])
    body = group("A", bar("Bar"), cube("Left", blinks), cube("Right", blinks, translateX=1))
    assert ask(tmp_path, body, "still").status == "PASS"


ZONE = [[2, 2, -1], [2.5, 2.5, 1]]


def test_a_zone_is_entered_and_left_by_the_surface(tmp_path):
    """The bar's middle line lies on y = x - t, and reaches the corner (2, 2.5) at t = -0.5."""
    body = bar(translateX={0: -2, 4: 2}, rotateZ=45, scale=(5, 1, 1))
    half = 0.05 * 2**0.5
    for trigger, time in (
        ({"enters": ZONE, "by": "any"}, 1.5 - half),
        ({"leaves": ZONE, "by": "all"}, 2.5 + half),
    ):
        found = ask(tmp_path, body, "event", time=time, **trigger)
        assert (found.status, found.measured) == ("PASS", approx(time, abs=1e-4))


def test_a_sensor_inside_a_solid_has_not_been_left(tmp_path):
    body = box("A", (-1, -1, -1), (1, 1, 1), ops(translate=SLIDE))
    found = ask(tmp_path, body, "event", leaves=[[2, 0, 0], [2.1, 0.1, 0.1]], by="all", time=3.1)
    assert (found.status, found.measured) == ("PASS", approx(3.1, abs=1e-4))


def gate_order(tmp_path, cart, up, later=None, **more):
    gate = shape("Xform", more=attribute("bool", "up", up))
    later = {"select": "/World/B", **(later or {"crosses": {"x": 1}})}
    body = gate + cube("B", translateX=cart)
    return ask(tmp_path, body, "order", becomes={"up": True}, before=later, **more)


SHUTTLE = {0: 0, 1: 2, 2: 0, 3: 2}


@pytest.mark.parametrize(
    ("up", "more", "words"),
    [
        ({0: True}, {}, None),
        ({0: True, 0.6: False, 1.4: True, 1.6: False, 2.4: True}, {}, None),
        ({0: True, 0.6: False, 2.4: True}, {}, "when /World/B crosses x = 1 m back at 1.5 s"),
        ({0: True, 2: False}, {}, "when /World/B crosses x = 1 m again at 2.5 s"),
        ({0: True, 2: False, 2.4: True}, {"lead": 0.3}, "at 2.2 s, before /World/B crosses"),
        ({0: True, 0.2: False, 2: True, 2.1: False}, {"holds": False}, None),
        ({0: True, 0.2: False}, {"holds": False}, "but not again after 0.5 s"),
    ],
)
def test_order_holds_every_time(tmp_path, up, more, words):
    found = gate_order(tmp_path, SHUTTLE, up, **more)
    assert found.status == ("FAIL" if words else "PASS")
    assert not words or words in said(found)


def test_a_cart_that_is_hidden_while_it_passes_the_shut_gate_is_in_doubt(tmp_path):
    gate = shape("Xform", more=attribute("bool", "up", {0: True, 1: False}))
    cart = cube("B", shown(on=[0, 3], off=[1]), translateX=SHUTTLE)
    asked = {"becomes": {"up": True}, "before": {"select": "/World/B", "crosses": {"x": 1}}}
    assert ask(tmp_path, gate + cart, "order", **asked).status == "UNKNOWN"


@pytest.mark.parametrize(
    ("kind", "by"), [("enters", "any"), ("enters", "all"), ("leaves", "center")]
)
def test_order_holds_at_each_visit_to_a_zone(tmp_path, kind, by):
    later = {kind: [[1.5, -1, -1], [3, 1, 1]], "by": by}
    assert gate_order(tmp_path, {**SHUTTLE, 4: 0}, {0: True}, later).status == "PASS"
    assert gate_order(tmp_path, {**SHUTTLE, 4: 0}, {0: True, 2: False}, later).status == "FAIL"


@pytest.mark.parametrize("seed", range(6))
def test_a_fitted_frame_is_the_true_motion_and_keeps_within_its_bounds(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(9, 3)) * (1, 1, seed % 2)
    angles = rng.uniform(-4, 4, (2, 2))
    steps = (Slerp.about(n, np.array([0.0, 1]), angles[n], angles[n]) for n in range(2))
    true, span = Pose(np.eye(4), Chain(tuple(steps))), Span(0, 1)
    fitted = Fitted(AffineFit(points, np.arange(9).reshape(3, 3)), Track(points, true, span))
    probes, times = rng.normal(size=(4, 3)) * 3, np.linspace(0, 1, 200)
    track = Track(probes, Pose(np.eye(4), Chain((fitted,))), span)
    places = track.at(times)
    assert places == approx(transform(probes, true.matrices(times)))
    for order, bound in ((1, track.rates.speed), (2, track.rates.acceleration)):
        assert np.linalg.norm(np.diff(places, order, axis=0), axis=2).max() * 199**order <= bound


@pytest.mark.parametrize("seed", range(4))
def test_a_triangle_meets_a_zone_when_its_samples_do(seed):
    rng = np.random.default_rng(seed)
    zone, weights = np.array([[-0.5] * 3, [0.5] * 3]), rng.dirichlet([0.5] * 3, 20_000)
    for _ in range(25):
        points = rng.normal(size=(3, 3)) @ from_vectors(rng.normal(size=3))
        track = Track(points, Pose(np.eye(4)), Span(0, 1))
        contact = ZoneContact([(track, np.array([[0, 1, 2]]))], zone, lambda *_: False)
        depth = contact.depths(np.zeros(1), False)[0]
        outside = np.linalg.norm((np.abs(weights @ points) - 0.5).clip(0), axis=1).min()
        assert outside >= -depth - 1e-9 if depth < 0 else outside < 0.02
