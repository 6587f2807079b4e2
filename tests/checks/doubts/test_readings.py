"""Each kind of doubt: it opens a row only where the claim depends on it, and can be settled."""

import pytest
from checks.doubts.doubtful import FLOOR, HIDDEN, ask, bound, material, told, unstated
from PIL import Image
from support import attribute, box, group, ops, row, write_contract, write_scene

import sceneproof
from sceneproof.basics.errors import InputError
from sceneproof.review.decisions import decide

CRATE, WALL = box("Crate"), box("Wall", (2, -5, 0), (2.2, 5, 2))
STANDS = ask("rests_on", "Crate", "Floor")
CLEAR = material("Clear", "float inputs:opacity = 0")


def shown(**times):
    """Visibility from `on` and `off`, each a list of seconds."""
    keys = dict.fromkeys(times["on"], "inherited") | dict.fromkeys(times["off"], "invisible")
    return attribute("token", "visibility", dict(sorted(keys.items())))


def rough(amount):
    return material("Rough", f"float inputs:displacement = {amount}")


def test_a_mesh_with_no_scheme_passes_what_holds_both_ways(tmp_path):
    found = row(tmp_path, unstated(CRATE) + WALL, ask("clearance", "Crate", "Wall", min=0.5))
    assert (told(found), found.notes, found.measured) == ("PASS", [], 1)


def test_a_target_with_no_scheme_is_named(tmp_path):
    far = unstated(box("Shelf_2", (5, 5, -1), (6, 6, 0)))
    body = CRATE + far + unstated(box("Shelf_1", (-0.1, -0.1, -1), (1.1, 1.1, 0)))
    found = row(tmp_path, body, ask("touches", "Crate", "Shelf_*"))
    assert (told(found), found.next_action) == (("FAIL", "no-scheme"), "repair_scene")
    assert "/World/Shelf_1, which states no subdivisionScheme" in found.findings[0].message


def test_a_revealed_match_is_doubted_in_its_turn(tmp_path):
    body = FLOOR + box("Crate_1") + unstated(box("Crate_2", (2, 0, 0), (3, 1, 1), HIDDEN))
    found = row(tmp_path, body, ask("rests_on", "Crate_*", "Floor"))
    assert told(found) == ("UNKNOWN", "undrawn")
    assert "states no subdivisionScheme" in found.findings[0].message


@pytest.mark.parametrize(("amount", "status"), [(0.09, "PASS"), (0.11, "UNKNOWN")])
@pytest.mark.parametrize("more", ["", ops(scale=(-1, 1, 1))])
def test_displacement_counts_as_far_as_it_pushes(tmp_path, amount, status, more):
    body = bound(box("Crate", more=more), "Rough") + rough(amount)
    found = row(tmp_path, body, ask("size", "Crate", size=[1, 1, 1], tolerance=0.2))
    assert found.status == status


def test_displacement_may_pull_a_surface_away(tmp_path):
    body = bound(box("Crate", high=(2, 1, 1)), "Rough") + rough(0.05) + WALL
    assert told(row(tmp_path, body, ask("touches", "Crate", "Wall"))) == ("UNKNOWN", "displaced")


@pytest.mark.parametrize("more", [HIDDEN, 'uniform token purpose = "guide"'])
def test_an_undrawn_match_of_a_name_counts_both_ways(tmp_path, more):
    def posts(x):
        hidden = group("Post_1", box("Bar", (x, 0, 0), (x + 0.1, 0.1, 1)), more=more)
        return group("Posts", hidden, box("Post_2", (5, 0, 0), (5.1, 0.1, 1))) + CRATE

    keeps_off = ask("clearance", "Crate", "Posts/Post_*", min=0.5)
    assert told(row(tmp_path, posts(3), keeps_off)) == "PASS"
    assert told(row(tmp_path, posts(1.2), keeps_off)) == ("UNKNOWN", "undrawn")
    assert told(row(tmp_path, posts(1.2), keeps_off | {"hidden": "exclude"})) == "PASS"
    assert told(row(tmp_path, posts(1.2), keeps_off | {"target": "/World/Posts/*"})) == "PASS"


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        (ask("count", "Post_*", max=2), "PASS"),
        (ask("count", "Post_*", max=1), "UNKNOWN"),
        (ask("touches", "Crate", "Post_*"), "PASS"),
        (ask("no_overlap", "Crate", "Post_*"), "UNKNOWN"),
    ],
)
def test_an_empty_match_may_be_anything(tmp_path, requirement, status):
    body = CRATE + box("Post_1", (1, 0, 0), (1.1, 0.1, 1)) + group("Post_2")
    assert row(tmp_path, body, requirement).status == status


BLINKS = shown(on=[0, 1.5], off=[0.5])
CART = box(
    "Cart", more=ops(translate={0: (0, 0, 0), 0.5: (0.5, 0, 0), 1.5: (3, 0, 0)}) + "\n" + BLINKS
)
MISSES = ask("no_overlap", "Cart", "Wall")


def test_hiding_does_not_take_a_thing_through_a_wall(tmp_path):
    found = row(tmp_path, CART + WALL, MISSES, seconds=2)
    assert (told(found), found.next_action) == (("UNKNOWN", "intermittent"), "review_finding")
    assert told(row(tmp_path, CART + WALL, MISSES | {"hidden": "exclude"}, seconds=2)) == "PASS"


def test_an_obstacle_that_is_hidden_at_the_named_moment_is_in_doubt(tmp_path):
    body = CRATE + WALL + box("Post", (1.1, 0, 0), (1.2, 0.1, 1), BLINKS)
    found = row(tmp_path, body, ask("clearance", "Crate", "*", min=0.5, at=1), seconds=2)
    assert told(found) == ("UNKNOWN", "intermittent")


def test_counts_and_meshes_shown_in_turn_are_about_visibility(tmp_path):
    lamps = box("Red", more=BLINKS) + box("Green", more=shown(on=[0.5], off=[0, 1.5]))
    for requirement in (ask("count", "*", equals=2), ask("no_overlap", "*", "*")):
        assert told(row(tmp_path, lamps + WALL, requirement, seconds=2)) == "PASS"


def test_a_decoy_elsewhere_is_no_flipbook(tmp_path):
    decoy = box("Decoy", (0, 0, 5), (1, 1, 6), shown(on=[0.5], off=[0, 1.5]))
    found = row(tmp_path, group("Cart", CART, decoy) + WALL, MISSES, seconds=2)
    assert told(found) == ("UNKNOWN", "intermittent")


def test_a_reviewer_settles_a_doubt_for_one_revision(tmp_path):
    scene = write_scene(tmp_path / "delivery" / "scene.usda", CART + WALL, seconds=2)
    sized = ask("size", "Wall", size=[0.2, 10, 2])
    contract, review = write_contract(tmp_path / "c.json", MISSES, sized), tmp_path / "review"

    def verdict():
        return sceneproof.check(scene, contract=contract, review=review).verdict

    assert verdict() == "NEEDS_REVIEW"
    with pytest.raises(InputError, match="is a measurement"):
        decide("r1", "accept", review, "Ann")
    for answer, wanted in (("reject", "REJECT"), ("accept", "ACCEPT")):
        decide("r0", answer, review, "Ann")
        assert verdict() == wanted
    write_scene(scene, CART + WALL + group("Other"), seconds=2)
    assert verdict() == "NEEDS_REVIEW"


@pytest.mark.parametrize("requirement", [STANDS, ask("stable", "Crate")], ids=["rests", "stable"])
def test_nothing_stands_on_what_is_transparent(tmp_path, requirement):
    floor = group("Floor", FLOOR, bound(box("Stand"), "Clear")) + CLEAR
    found = row(tmp_path, floor + box("Crate", (0, 0, 1), (1, 1, 2)), requirement)
    assert (told(found), found.measured) == (("FAIL", "transparent"), pytest.approx(1, abs=0.02))


def test_transparent_faces_give_no_size(tmp_path):
    faces = 'float[] primvars:displayOpacity = [1, 0, 0, 0, 0, 0] (interpolation = "uniform")'
    found = row(tmp_path, box("Crate", more=faces), ask("size", "Crate", size=[1, 1, 1]))
    assert (told(found), found.measured) == (("FAIL", "transparent"), [1, 1, 0])


@pytest.mark.parametrize(
    ("time", "x", "status"), [(3, 2, "UNKNOWN"), (-1, 2, "UNKNOWN"), (3, -2, "PASS")]
)
def test_keys_outside_the_range_count_unless_a_time_is_named(tmp_path, time, x, status):
    keys = dict(sorted({0: (0, 0, 0), 1: (0, 0, 0), time: (x, 0, 0)}.items()))
    body = box("Cart", more=ops(translate=keys)) + WALL
    found = row(tmp_path, body, MISSES, seconds=1)
    assert (found.status, found.notes) == (status, [])
    assert row(tmp_path, body, MISSES | {"during": [0, 1]}, seconds=1).status == "PASS"


def test_odd_gravity_must_be_stated(tmp_path):
    moon = 'def PhysicsScene "Physics" {\nfloat physics:gravityMagnitude = 1.62\n}\n'
    apis = '" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])\n{'
    body = moon + CRATE.replace('"\n{', apis, 1)
    slow = ask("speed", "Crate", max=1, simulate=0.5)
    assert told(row(tmp_path, body, slow)) == ("UNKNOWN", "odd-gravity")
    assert told(row(tmp_path, body, slow | {"gravity": 1.62})) == "PASS"
    assert told(row(tmp_path, body, slow | {"gravity": 3.7})) == ("UNKNOWN", "odd-gravity")


def test_gravity_without_a_simulation_is_refused(tmp_path):
    contract = write_contract(tmp_path / "c.json", STANDS | {"gravity": 1.62})
    result = sceneproof.check(write_scene(tmp_path / "s.usda", CRATE), contract=contract)
    assert "`gravity` has no effect" in result.error


def test_a_shared_file_opens_only_what_comes_from_it(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "t.png")
    texture = """color3f inputs:diffuseColor.connect = </World/Paint/S/T.outputs:rgb>
    def Shader "T" {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @./t.png@
        float3 outputs:rgb
    }"""
    body = bound(CRATE, "Paint") + WALL + material("Paint", texture)
    found = row(tmp_path, body, ask("unchanged", "Crate /World/Wall"), baseline=body)
    assert [(each.subject, each.code) for each in found.findings] == [
        ("/World/Crate", "shared-file")
    ]


def patch(x):
    points = [(x + dx, y, 0.5 + dx / 10) for y in (0, 1) for dx in (0, 1)]
    return f'def NurbsPatch "Patch" {{\npoint3f[] points = {points}\n}}\n'


@pytest.mark.parametrize(
    ("unmeasured", "requirement", "status"),
    [
        (patch(5), ask("clearance", "Crate", "*", min=0.5), "PASS"),
        (patch(5), ask("clearance", "Crate", "Patch", min=0.5), "PASS"),
        (patch(5), ask("no_overlap", "*", "*"), "PASS"),
        (patch(5), ask("touches", "Crate", "*"), "FAIL"),
        (patch(5), ask("size", "Patch", size=[1, 1, 0.1]), "UNKNOWN"),
        (patch(1.2), ask("clearance", "Crate", "*", min=0.5), "UNKNOWN"),
        (patch(1.2), ask("clearance", "Crate", "*", min=1.5), "FAIL"),
        (patch(1), ask("touches", "Crate", "*"), "UNKNOWN"),
        (patch(1), ask("touches", "Patch", "Crate"), "UNKNOWN"),
        ('def Volume "Smoke" {}\n', ask("clearance", "Crate", "*", min=0.5), "UNKNOWN"),
    ],
)
def test_what_cannot_be_measured_counts_by_its_box(tmp_path, unmeasured, requirement, status):
    assert row(tmp_path, CRATE + WALL + unmeasured, requirement).status == status


def test_a_fault_after_the_start_says_how_to_name_a_moment(tmp_path):
    body = FLOOR + box("Crate", more=ops(translate={0: (0, 0, 0), 1: (0, 0, 1)}))
    assert "complies at the start" in row(tmp_path, body, STANDS, seconds=1).findings[0].message
    assert row(tmp_path, body, STANDS | {"at": 0}, seconds=1).status == "PASS"


def test_optional_does_not_excuse_a_missing_target(tmp_path):
    assert row(tmp_path, CRATE, STANDS | {"optional": True}).status == "FAIL"
    assert row(tmp_path, FLOOR, STANDS | {"optional": True}).status == "NO_SUBJECTS"


def test_of_many_meshes_with_no_scheme_a_few_decide_and_none_passes(tmp_path):
    dented = (
        box(f"Crate_{x}", more=ops(translate=(2 * x, 0, 0))).replace(
            "(1, 1, 1)", f"(1, 1, {0.99 - x / 200})"
        )
        for x in range(60)
    )
    found = row(tmp_path, unstated("".join(dented)), ask("size", "Crate_*", size=[1, 1, 1]))
    assert told(found) == ("FAIL", "no-scheme")
    assert (found.subjects.failed, found.subjects.unknown) == (16, 44)


def test_scaled_copies_have_their_own_limit_surfaces(tmp_path):
    body = unstated(box("Crate_1") + box("Crate_2", (3, 2, 0), (4.1, 3, 1.05)))
    sizes = row(tmp_path, body, ask("size", "Crate_*", size=[1, 1, 1], tolerance=0.11))
    second = next(each for each in sizes.findings if each.subject == "/World/Crate_2")
    assert second.measured == pytest.approx([68 / 81 * side for side in (1.1, 1, 1.05)], abs=1e-3)
    gaps = row(tmp_path, FLOOR + body, ask("touches", "Crate_*", "Floor"))
    wanted = [13 / 162 * height for height in (1.05, 1)]
    assert [each.measured for each in gaps.findings] == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(("x", "status"), [(3, "UNKNOWN"), (-3, "PASS")])
def test_what_is_scaled_to_nothing_is_present_at_its_full_size(tmp_path, x, status):
    whole, none = (1, 1, 1), (0, 0, 0)
    scale = {0.49: whole, 0.5: none, 1.5: none, 1.51: whole}
    cart = box("Cart", more=ops(translate={0.5: none, 1.5: (x, 0, 0)}, scale=scale))
    assert row(tmp_path, cart + WALL, MISSES, seconds=2).status == status


def test_a_doubt_for_a_reviewer_hides_none_that_is_not(tmp_path):
    keys = {0.5: (0, 0, 0), 1.5: (3, 0, 0), 2: (3, 0, 0), 3: (2, 0, 0)}
    found = row(
        tmp_path, box("Cart", more=f"{ops(translate=keys)}\n{BLINKS}") + WALL, MISSES, seconds=2
    )
    assert (told(found), found.next_action) == (
        ("UNKNOWN", "outside-range"),
        "review_specification",
    )
