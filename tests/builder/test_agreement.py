"""The builder's warnings and the checker's advisory rules say the same of one scene."""

import pytest
from builder.delivery.test_override import thing
from builder.driving import action, crate, send, start, warned
from support import box, write_scene

import sceneproof

FREE = ["kinds", "sight", "mixing", "plan"]
HEIGHTS = (0, 0.002, 0.004, 0.006, 0.0099, 0.0101, 0.02, 0.3)
DEPTHS = (0.0005, 0.0012, 0.0025, 0.0032, 0.006, 0.05)
SIDE = 0.8
"""Of the boxes. Things so large may be 2.8 mm deep in each other, and not just 1 mm."""


def faults(world, seen):
    """The names of the objects with each kind of fault, on which both must agree."""
    result, found = sceneproof.check(world.scene), {}
    for kind, rule in (("floating", "suspect.floating"), ("collision", "suspect.overlap")):
        paths = (path for each in result[rule].findings for path in (each.subject, each.other))
        found[kind] = {name for each in warned(seen, kind) for name in each.objects}
        assert found[kind] == {path.removeprefix("/World/") for path in paths if path}
    return found


@pytest.fixture(params=["empty", "delivery"])
def world(tmp_path, request):
    floor = box("Slab", (-1, -1, -0.2), (50, 4, 0)) + thing("Post", (0, 3, 0))
    delivery = write_scene(tmp_path / "in/scene.usda", floor)
    return start(tmp_path, without=FREE, delivery=delivery if request.param == "delivery" else None)


def test_they_agree_at_every_height_and_depth(world):
    """At each gap, one box is over the floor and one is over another box."""
    gaps = [*HEIGHTS, *(-depth for depth in DEPTHS)]
    actions = [crate("box", (SIDE,) * 3), action("Duplicate", "box", 3 * len(gaps))]
    names = [[f"box_copy_{3 * row + n}" for n in (1, 2, 3)] for row in range(len(gaps))]
    for row, (gap, (alone, lower, upper)) in enumerate(zip(gaps, names, strict=True)):
        actions += [
            action("Place", alone, [2 * row, 0, SIDE / 2 + max(gap, 0)]),
            action("Place", lower, [2 * row, 2, SIDE / 2]),
            action("Place", upper, [2 * row, 2, SIDE * 1.5 + gap]),
        ]
    rows = [*zip(gaps, names, strict=True)]
    assert faults(world, send(world, *actions)) == {
        "floating": {name for gap, row in rows if gap > 0.01 for name in row[::2]},
        "collision": {name for gap, row in rows if gap < -0.003 for name in row[1:]},
    }


def test_they_agree_as_objects_are_moved_and_moves_are_undone(world):
    small = (0.1, 0.1, 0.1)
    places = action("Place", "a", [0, 0, 0.05]), action("Place", "b", [0.0988, 0, 0.05])
    clashing = {"floating": set(), "collision": {"a", "b"}}
    assert faults(world, send(world, crate("a", small), crate("b", small), *places)) == clashing
    assert faults(world, send(world, action("ViewScene"))) == clashing
    raised = send(world, action("Translate", "b", "z", 0.2))
    assert faults(world, raised) == {"floating": {"b"}, "collision": set()}
    assert faults(world, send(world, action("Undo"))) == clashing


def test_only_an_empty_worlds_floor_grows_under_an_object(world):
    seen = send(world, crate(), action("Place", "crate", [-5, 0, 0.15]))
    is_delivery = seen.floor is not None
    assert faults(world, seen)["floating"] == ({"crate"} if is_delivery else set())
    assert ("off the edge of the floor" in seen.text()) == is_delivery
