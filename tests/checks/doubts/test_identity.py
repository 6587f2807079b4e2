"""Matches that may be one thing or several, sheets that may be solids, and very thin things."""

import numpy as np
import pytest
from checks.doubts.doubtful import FLOOR, ask, told
from support import box, group, ops, row, write_contract, write_scene

import sceneproof
from sceneproof.checks.shape.size import Size

BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI"]'
QUADS = np.array([0, 3, 2, 1, 0, 1, 5, 4, 1, 2, 6, 5, 2, 3, 7, 6, 3, 0, 4, 7, 4, 5, 6, 7])
CORNERS = np.array([(*xy, z) for z in (0, 1) for xy in ((0, 0), (1, 0), (1, 1), (0, 1))], float)
PUMP = box("Pump", (0.3, 0.3, 0.2), (0.6, 0.6, 0.5))
APART = ask("no_overlap", "*")


def mesh(name, faces):
    points = [tuple(point) for face in faces for point in np.asarray(face).tolist()]
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {points}\n'
        f"int[] faceVertexCounts = {[*map(len, faces)]}\n"
        f"int[] faceVertexIndices = {[*range(len(points))]}\n"
        'uniform token subdivisionScheme = "none"\n}\n'
    )


def sides(gap=0.002, flipped=(), without=()):
    """The faces of a unit cube, each drawn back from its edges."""
    faces = CORNERS[QUADS.reshape(6, 4)]
    faces += 2 * gap * (faces.mean(axis=1, keepdims=True) - faces)
    return [x[::-1] if i in flipped else x for i, x in enumerate(faces) if i not in without]


def split(faces):
    return group("Cabinet", *(mesh(f"Side_{i}", [face]) for i, face in enumerate(faces)))


@pytest.mark.parametrize(
    "cabinet",
    [
        mesh("Cabinet", sides()),
        mesh("Cabinet", sides(flipped=(1, 2, 5))),
        mesh("Cabinet", sides(without=(0,))),
        split(sides(flipped=(3,))),
    ],
    ids=["seams", "mixed-windings", "no-base", "split"],
)
@pytest.mark.parametrize(
    "asked",
    [
        APART,
        ask("clearance", "Pump", "Cabinet", min=0.05),
        ask("no_overlap", "Cabinet", "Pump"),
        ask("keep_clear", "Cabinet", box=[[0.3, 0.3, 0.3], [0.6, 0.6, 0.6]]),
        ask("service_space", "Pump", "Cabinet", face="+x", depth=0.1),
    ],
)
def test_what_an_almost_closed_surface_shuts_in_does_not_pass(tmp_path, cabinet, asked):
    assert told(row(tmp_path, FLOOR + cabinet + PUMP, asked)) == ("UNKNOWN", "unsealed")


def test_faces_that_are_separate_matches_shut_a_thing_in_however_they_are_wound(tmp_path):
    scene = split(sides(0, flipped=(0, 1, 2))) + PUMP
    assert told(row(tmp_path, scene, ask("no_overlap", "Pump", "Cabinet/*")))[1] == "unsealed"


@pytest.mark.parametrize(
    "scene",
    [
        mesh("Room", sides(flipped=range(6))) + PUMP,
        mesh("Bin", sides(without=(5,))) + PUMP,
        mesh("Silo", [face * (1, 1, 9) for face in sides(without=(5,))]) + PUMP,
        mesh("Hood", sides(without=(0,))) + PUMP + box("Floor", (-2, -2, -1), (2, 2, -0.9)),
        mesh("Cabinet", sides()) + box("Pump", (0.3, 0.3, 1), (0.6, 0.6, 1.005)),
    ],
    ids=["room", "bin", "deep-bin", "hood", "on-top"],
)
def test_rooms_and_open_containers_have_room_inside(tmp_path, scene):
    assert told(row(tmp_path, scene, APART)) == "PASS"


@pytest.mark.parametrize(
    ("bottom", "keys", "status"),
    [(0.9995, {}, "FAIL"), (1, {}, "PASS"), (0.9995, {"tolerance": "1 mm"}, "PASS")],
)
def test_a_shim_cannot_hide_in_the_default_tolerance(tmp_path, bottom, keys, status):
    scene = box("Block") + box("Shim", (0.2, 0.2, bottom), (0.4, 0.4, bottom + 0.0005))
    assert row(tmp_path, scene, APART | keys).status == status


def arm(joint=""):
    tip = group("Tip", box("Mesh", (1, 0, 0), (2, 1, 1)), meta=BODY)
    return group("Arm", box("Mesh"), tip, joint, meta=BODY)


def test_only_a_joint_takes_a_rigid_body_out_of_the_one_above_it(tmp_path):
    joint = """def PhysicsRevoluteJoint "Elbow" {
        rel physics:body0 = </World/Arm>
        rel physics:body1 = </World/Arm/Tip>
    }
    """
    short, long = (ask("size", "Arm", size=[x, 1, 1]) | {"select": "//Arm"} for x in (1, 2))
    assert told(row(tmp_path, arm(joint), short)) == "PASS"
    assert row(tmp_path, arm(), short).status == "FAIL"
    assert told(row(tmp_path, arm(), long)) == ("FAIL", "loose-body")


@pytest.mark.parametrize(
    ("name", "predicate", "expected"),
    [
        ("Vase", "", ("UNKNOWN", "emptied")),
        ("Vase", "{isa:Xform}", "PASS"),
        ("Tcp", "", "PASS"),
        ("DoorFrame", "", ("UNKNOWN", "emptied")),
    ],
)
def test_an_emptied_thing_is_not_taken_for_a_frame(tmp_path, name, predicate, expected):
    scene = group("Table", box("Top"), group(name, more=ops(translate=(0.5, 0.5, 1))))
    asked = ask("inside", f"Table/{name}{predicate}", box=[[0, 0, 0], [2, 2, 2]])
    assert told(row(tmp_path, scene, asked)) == expected


def test_matches_that_are_shown_in_turn_may_be_one_thing_that_jumps(tmp_path):
    shown = 'token visibility.timeSamples = {{0: "{}", 12: "{}"}}'.format
    scene = box("Cart_1", more=shown("inherited", "invisible"))
    scene += box("Cart_2", (1, 0, 0), (2, 1, 1), more=shown("invisible", "inherited"))
    slow = ask("speed", "Cart_*", max=0.1)
    assert told(row(tmp_path, scene, slow, seconds=1)) == ("UNKNOWN", "shown-in-turn")
    assert told(row(tmp_path, scene, slow | {"hidden": "exclude"}, seconds=1)) == "PASS"


def two_part(name, x):
    return group(name, box("A", (x, 0, 0), (x + 1, 1, 1)), box("B", (x, 0, 1), (x + 1, 1, 2)))


DRUM, KEG = box("Drum"), box("Keg", (0.5, 0, 0), (1.5, 1, 1))


@pytest.mark.parametrize(
    ("held", "meta", "expected"),
    [
        (two_part("Lathe", 0) + two_part("Mill", 0.5), "", ("UNKNOWN", "unmarked-group")),
        (DRUM + KEG + box("Far", (5, 0, 0), (6, 1, 1)), "", ("UNKNOWN", "unmarked-group")),
        (two_part("Lathe", 0) + two_part("Mill", 1), "", "PASS"),
        (two_part("Lathe", 0) + two_part("Mill", 0.5), 'kind = "component"', "PASS"),
        (DRUM + KEG, "", ("UNKNOWN", "unmarked-group")),
        (DRUM + box("Tap", (0.9, 0, 0), (1.1, 0.1, 0.1)), "", "PASS"),
    ],
)
def test_what_looks_like_a_group_hides_no_clash(tmp_path, held, meta, expected):
    scene = FLOOR + group("Bay", held, more=ops(translate=(1, 0, 0)), meta=meta)
    assert told(row(tmp_path, scene, APART)) == expected


def test_an_instance_that_is_dropped_for_a_while_does_not_pass_through_a_wall(tmp_path):
    carts = f"""def PointInstancer "Carts" {{
        rel prototypes = </World/Carts/Cart>
        int64[] ids.timeSamples = {{0: [7], 8: [], 16: [7]}}
        int[] protoIndices.timeSamples = {{0: [0], 8: [], 16: [0]}}
        point3f[] positions.timeSamples = {{0: [(0, 0, 0)], 8: [], 16: [(4, 0, 0)]}}
        {box("Cart")}
    }}
    """
    scene = carts + box("Wall", (2, -3, 0), (2.2, 3, 3))
    assert told(row(tmp_path, scene, APART, seconds=1)) == ("UNKNOWN", "intermittent")


def test_a_bare_double_slash_compares_what_the_root_holds(tmp_path):
    assert told(row(tmp_path, DRUM + KEG, APART | {"select": "//*"})) == ("FAIL", "overlap")


def test_a_stated_tolerance_has_its_own_scope_where_it_is_looser():
    def written(side, **keys):
        return Size(select="/A", size=(side, 1, 1), **keys).model_dump(exclude_defaults=True)

    assert written(1, tolerance="1 mm") == written(1)
    assert written(0.002, tolerance="1 mm") != written(0.002)


def test_a_baseline_that_the_delivery_holds_as_a_layer_may_have_been_edited(tmp_path):
    baseline = write_scene(tmp_path / "before.usda", DRUM)
    header = 'metersPerUnit = 1\nupAxis = "Z"\nsubLayers = [@./before.usda@]'
    scene = write_scene(tmp_path / "scene.usda", "", header=header)
    contract = write_contract(tmp_path / "contract.json", ask("unchanged", "Drum"))
    result = sceneproof.check(scene, contract=contract, baseline=baseline)
    assert told(result["r0"]) == ("UNKNOWN", "shared-file")
