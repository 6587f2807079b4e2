"""event and order."""

import math

import pytest
from checks.motion.movies import ask, bar, cube, instancer, jump, said, shape, shown, skinned
from pytest import approx
from support import attribute

SLIDE = {0: (0, 0, 0), 4: (4, 0, 0)}
OVEN = [[1, -1, -1], [2, 1, 1]]
PARCEL = cube("B", translate=SLIDE)
ARRIVES = {"select": "/World/B", "crosses": {"x": 3}}


@pytest.mark.parametrize(
    ("trigger", "time"),
    [
        ({"crosses": {"x": "150 cm"}}, 1.5),
        ({"crosses": {"x": 1.5}, "by": "any"}, 1.4),
        ({"crosses": {"x": 1.5}, "by": "all"}, 1.6),
        ({"crosses": {"x": 4}}, 4),
        ({"enters": OVEN}, 1),
        ({"enters": OVEN, "by": "any"}, 0.9),
        ({"enters": OVEN, "by": "all"}, 1.1),
        ({"leaves": OVEN}, 2),
        ({"leaves": OVEN, "by": "any"}, 1.9),
        ({"leaves": OVEN, "by": "all"}, 2.1),
        ({"enters": [[2.2, 0, 0], [2.2, 0, 0]]}, 2.2),
    ],
)
def test_event_finds_the_moment(tmp_path, trigger, time):
    found = ask(tmp_path, cube(translate=SLIDE), "event", time=time, tolerance=0, **trigger)
    assert (found.status, found.measured) == ("PASS", approx(time, abs=2e-5))


@pytest.mark.parametrize(
    ("body", "trigger", "time"),
    [
        (cube(translate={0: (4, 0, 0), 4: (0, 0, 0)}), {"crosses": {"x": 1}, "by": "any"}, 2.9),
        (bar(rotateZ={0: 0, 4: 720}), {"crosses": {"y": 0.25}}, 1 / 6),
        (cube(translate={0: (0, 0, 0), **jump(4, (0, 0, 0), (9, 0, 0))}), {"crosses": {"x": 1}}, 4),
        (cube(translate=SLIDE, more=shown(on=[0, 3], off=[1])), {"crosses": {"x": 2}}, 3),
        (skinned(120), {"crosses": {"y": math.sqrt(0.75)}, "by": "any"}, 2),
        (instancer({0: [(0, 0, 0)], 4: [(4, 0, 0)]}), {"enters": OVEN}, 1),
    ],
    ids=["backwards", "between keys", "last key", "reappears", "skinned", "instancer"],
)
def test_event_follows_every_kind_of_motion(tmp_path, body, trigger, time):
    found = ask(tmp_path, body, "event", time=time, hidden="exclude", **trigger)
    assert (found.status, found.measured) == ("PASS", approx(time, abs=1e-4))


def test_event_says_how_late_and_where(tmp_path):
    found = ask(tmp_path, cube(translate=SLIDE), "event", crosses={"x": 3}, time=2, tolerance=0.25)
    assert said(found) == "first crosses x = 3 m at 3 s, 1 s late; wanted: 2 s ± 0.25 s"
    assert found.findings[0].place == approx((3, 0, 0), abs=1e-5)
    found = ask(tmp_path, cube(translate=SLIDE), "event", enters=OVEN, time=2, during=[1.5, 4])
    assert said(found).startswith(
        "is in the box from (1, -1, -1) m to (2, 1, 1) m from the start at 1.5 s"
    )


@pytest.mark.parametrize(
    ("trigger", "message"),
    [
        (
            {"crosses": {"x": 4.2}},
            "never crosses x = 4.2 m: at its nearest it is 200 mm short at 4 s",
        ),
        ({"leaves": [[-1, -1, -1], [5, 1, 1]]}, "it stays in"),
        ({"leaves": [[7, -1, -1], [8, 1, 1]]}, "it is never in it"),
        ({"becomes": {"route": "right"}}, 'never has route = "right": it is "off" or "left"'),
        ({"becomes": {"rout": "left"}}, "has no attribute rout; the nearest is route"),
    ],
)
def test_an_event_that_never_happens_fails(tmp_path, trigger, message):
    body = cube(translate=SLIDE, more=attribute("token", "route", {0: "off", 1: "left"}))
    found = ask(tmp_path, body, "event", time=0, **trigger)
    assert found.status == "FAIL"
    assert said(found).endswith(message)


@pytest.mark.parametrize(
    ("kind", "samples", "value", "time"),
    [
        ("token", {0: "off", 4: "on"}, "on", 4),
        ("bool", {0: False, 1.5: True}, True, 1.5),
        ("int", {0: 0, 2: 5, 3: 3}, 3, 3),
        ("float", {0: 0, 4: 0.9}, 0.9, 4),
        ("double", {0: 80, 4: 0}, 60, 1),
    ],
)
def test_an_attribute_needs_no_geometry(tmp_path, kind, samples, value, time):
    body = shape("Xform", more=attribute(kind, "state", samples))
    found = ask(tmp_path, body, "event", becomes={"state": value}, time=time, tolerance=0)
    assert (found.status, found.measured) == ("PASS", time)


def test_an_event_is_not_timed_without_a_bound(tmp_path):
    body = skinned(120, "dualQuaternion")
    found = ask(tmp_path, body, "event", crosses={"y": math.sqrt(0.75)}, by="any", time=2)
    assert (found.status, found.findings[0].code) == ("UNKNOWN", "unproved")


def order(tmp_path, routes, others=PARCEL, **more):
    body = shape("Xform", more=attribute("token", "route", {0: "off", **routes})) + others
    asked = {"becomes": {"route": "left"}, "before": ARRIVES, **more}
    return ask(tmp_path, body, "order", **asked)


def test_order_measures_the_lead(tmp_path):
    found = order(tmp_path, {2: "left"}, lead=1)
    assert (found.status, found.measured) == ("PASS", approx(1, abs=1e-5))


@pytest.mark.parametrize(
    ("routes", "more", "words"),
    [
        (
            {3.5: "left"},
            {},
            "at 3.5 s, 0.5 s after /World/B crosses x = 3 m at 3 s; wanted: before",
        ),
        ({3: "left"}, {}, "at 3 s, just as /World/B crosses x = 3 m at 3 s"),
        (
            {2.5: "left"},
            {"lead": 1},
            "only 0.5 s before /World/B crosses x = 3 m at 3 s; wanted: at",
        ),
        ({1: "left", 2: "off"}, {}, "at 1 s, but that no longer holds when /World/B crosses"),
        ({1: "left", 2.5: "off", 2.6: "left"}, {"lead": 1}, "no longer holds at 2.5 s, before"),
    ],
)
def test_order_says_what_came_when(tmp_path, routes, more, words):
    found = order(tmp_path, routes, **more)
    assert (found.status, found.findings[0].other) == ("FAIL", "/World/B")
    assert words in said(found)


def test_once_may_be_enough(tmp_path):
    assert order(tmp_path, {1: "left", 2: "off"}, holds=False).status == "PASS"


def test_order_holds_for_each_of_the_others(tmp_path):
    parcels = instancer({0: [(x, 0, 0) for x in (2, 1, 0)], 4: [(x, 0, 0) for x in (6, 5, 4)]}, "B")
    found = order(tmp_path, {0.5: "left", 1.5: "off", 2.5: "left"}, parcels)
    assert [finding.other for finding in found.findings] == ["/World/B[1]"]


def test_order_does_not_pass_on_what_never_happens(tmp_path):
    found = order(tmp_path, {1: "left"}, cube("B"))
    assert said(found).startswith("should come before /World/B, which never crosses x = 3 m")
    assert order(tmp_path, {1: "left"}, "").status == "FAIL"
    asked = {"leaves": OVEN, "before": ARRIVES}
    assert ask(tmp_path, cube() + PARCEL, "order", **asked).status == "FAIL"


def test_a_gripper_is_wholly_out_before_the_parcel_comes_and_stays_out(tmp_path):
    asked = {"leaves": OVEN, "by": "all", "before": ARRIVES}
    away = {0: (1.1, 0, 0), 1: (0.1, 0, 0)}
    found = ask(tmp_path, cube(translate=away) + PARCEL, "order", **asked)
    assert (found.status, found.measured) == ("PASS", approx(2.8, abs=1e-4))
    back = {**away, 3: (0.95, 0, 0)}
    assert (
        ask(tmp_path, cube(translate=back) + PARCEL, "order", **asked).findings[0].code == "undone"
    )


def test_one_prim_may_do_one_thing_before_another(tmp_path):
    found = ask(tmp_path, PARCEL, "order", select="/World/B", crosses={"x": 1}, before=ARRIVES)
    assert (found.status, found.measured) == ("PASS", approx(2, abs=1e-4))
