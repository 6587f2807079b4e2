"""Nothing is dropped in silence: nested matches, lists of patterns, frames, values and copies."""

import pytest
from support import attribute, box, group, ops, row, run, write_contract, write_scene

import sceneproof

BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]'
HIDDEN = 'token visibility = "invisible"'
FLOOR = box("Floor", (-9, -9, -1), (9, 9, 0))


def at(name, x, z=0, more=""):
    return box(name, more=f"{ops(translate=(x, 0, z))}\n{more}")


def prim(kind, name, more="", meta=""):
    return f'def {kind} "{name}" ({meta})\n{{\n{more}\n}}\n'


def link(name, mass, *children, z=1):
    more = f"{ops(translateZ=z)}\n{attribute('float', 'physics:mass', mass)}"
    return group(name, box("shell"), *children, more=more, meta=BODY)


def lights(*places):
    return "".join(
        prim("SphereLight", f"Light_{n}", ops(translateX=x)) for n, x in enumerate(places)
    )


def instancer(name, prototype, *xs):
    return prim(
        "PointInstancer",
        name,
        f"rel prototypes = [<{prototype}>]\nint[] protoIndices = {[0] * len(xs)}\n"
        f"point3f[] positions = {[(x, 0, 0) for x in xs]}\n{box(prototype)}",
    )


TCP = group("tcp", more=ops(translateZ=1))
ELBOW = prim(
    "PhysicsRevoluteJoint",
    "elbow",
    "rel physics:body0 = </World/Arm/base_link>\npoint3f physics:localPos0 = (0, 0, 1)\n"
    "rel physics:body1 = </World/Arm/base_link/upper_link>",
)
LINKS = link("base_link", 4, link("upper_link", 8, link("hand_link", 1, TCP)), z=0)
ARM = group("Arm", LINKS, ELBOW)


def counted(tmp_path, body, select, **options):
    asked = {"check": "count", "select": select, "min": 99}
    return row(tmp_path, body, asked, **options).measured


@pytest.mark.parametrize(
    ("body", "select", "count"),
    [
        (group("Crates", at("Crate_1", 0), at("Crate_2", 2)), "//Crate*", 2),
        (group("Crate", at("Crate_A", 0), at("Crate_B", 2)), "//Crate*", 2),
        (group("CrateStack", at("Crate_1", 0), at("Crate_2", 2), at("Pallet", 4)), "//Crate*", 2),
        (group("Crate_1", box("Mesh"), at("Crate_2", 0, 1)), "//Crate*", 2),
        (group("Crates", instancer("Scatter", "Crate", 0, 2, 4)), "//Crate*", 3),
        (group("Crates", instancer("Crate_set", "Crate", 0, 2, 4)), "//Crate*", 3),
        (
            group("Bolts", group("Bolt_1", box("Bolt_1")), group("Bolt_2", box("Bolt"))),
            "//Bolt*",
            2,
        ),
        (group("Bolt_1", at("Bolt_head", 0), at("Bolt_shank", 1)), "//Bolt*", 1),
        (group("Bolt_1", at("Bolt_1_0", 0), at("Bolt_1_1", 1)), "//Bolt*", 1),
        (group("Bolt_001", box("Bolt_004"), at("Washer", 1)), "//Bolt*", 1),
        (group("Bolt_1", box("Bolt_1"), prim("Material", "Bolt_2")), "//Bolt*", 1),
        (ARM, "//*_link", 3),
        (link("a_link", 1, group("tool_link", meta=BODY)), "//*_link", 2),
        (ARM, "/World/Arm/*", 1),
        (ARM, "//{isa:PhysicsJoint}", 1),
        (ARM, "//tcp{isa:Xform}", 1),
        (group("Lights", lights(0, 1, 2)), "//Light*", 3),
        (group("Lights", lights(0, 1, 2)), "/World/Lights/*", 3),
        (group("Light_1", prim("RectLight", "Light_1")), "//Light*", 1),
        (group("Light_1", prim("RectLight", "Area")), "//Light*", 1),
        (prim("SphereLight", "Light_1", HIDDEN), "//Light*", 0),
        (lights(0) + FLOOR + group("Empty") + prim("Scope", "Looks"), "/World/*", 1),
        (at("Chair_1", 0) + prim("Camera", "Chair_2") + group("Chair_3"), "//Chair*", 1),
        (group("Chair_1") + group("Chair_2"), "//Chair*", 0),
    ],
    ids=lambda value: value if str(value).startswith("/") else "",
)
def test_what_counts_as_one(tmp_path, body, select, count):
    assert counted(tmp_path, body, select) == count


def test_what_else_a_group_holds_is_still_measured(tmp_path):
    body = group("Crates", at("Crate_1", 0), at("Pallet", 20))
    asked = {"check": "inside", "select": "//Crate*", "box": [[0, 0, 0], [5, 5, 5]]}
    assert [each.subject for each in row(tmp_path, body, asked).findings] == ["/World/Crates"]


def test_a_group_is_read_only_if_it_has_the_attribute(tmp_path):
    asked = {"check": "attribute", "select": "//Pump*", "name": "kW", "max": 5}
    pumps = [at(f"Pump_{n}", 2 * n, more=attribute("float", "kW", 1)) for n in (1, 2)]
    assert row(tmp_path, group("Pumps", *pumps), asked).status == "PASS"
    heavy = group("Pumps", *pumps, more=attribute("float", "kW", 9))
    assert row(tmp_path, heavy, asked).status == "FAIL"


@pytest.mark.parametrize(
    ("select", "height"),
    [("//base_link", 1), ("/World/Arm", 3), ("/World/Arm/*", 3), ("/World/Arm - //base_link", 2)],
)
def test_a_link_is_without_the_links_beneath_it(tmp_path, select, height):
    found = row(tmp_path, ARM, {"check": "size", "select": select, "size": [None, None, height]})
    assert found.status == "PASS"
    assert any("upper_link" in note for note in found.notes) == (height == 1)


def test_an_asset_that_is_a_rigid_body_keeps_its_links(tmp_path):
    robot = group("Robot", box("Torso"), link("leg", 1), meta=f'{BODY}\nkind = "component"')
    asked = {"check": "size", "select": "/World/Robot", "size": [1, 1, 2]}
    assert row(tmp_path, robot, asked).status == "PASS"


TWO = at("Crate_1", 0), at("Crate_2", 0.5)
MODEL = 'kind = "component"'


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (group("Crates", *TWO, more=ops(translateY=1)), "FAIL"),
        (prim("Scope", "Stock", "".join(TWO)), "FAIL"),
        (group("Hall", group("Bay", *TWO, meta='kind = "group"'), meta='kind = "group"'), "FAIL"),
        (group("Furniture", group("Chair", TWO[0]), group("Table", TWO[1])), "FAIL"),
        (
            group(
                "Cell", *(group(n, box("m"), meta=MODEL) for n in "AB"), more=ops(scale=(2, 2, 2))
            ),
            "FAIL",
        ),
        (group("Table", at("Top", 0), box("Leg", (0.2, 0.2, 0), (0.3, 0.3, 0.6))), "PASS"),
        (group("Crates", *TWO, meta=MODEL), "PASS"),
        (group("Arm", link("base_link", 1, z=0), link("upper_link", 1, z=0.5), ELBOW), "PASS"),
    ],
    ids=lambda value: value[:24],
)
def test_a_check_among_things_goes_down_to_components(tmp_path, body, status):
    assert (
        row(tmp_path, FLOOR + body, {"check": "no_overlap", "select": "/World/*"}).status == status
    )


@pytest.mark.parametrize(("select", "status"), [("/World/*", "FAIL"), ("/World/Row_*", "PASS")])
def test_groups_that_are_named_keep_their_distance_as_wholes(tmp_path, select, status):
    body = "".join(
        prim("Scope", f"Row_{x}", at("Crate_1", x) + at("Crate_2", x + 1)) for x in (0, 5)
    )
    asked = {"check": "clearance", "select": select, "target": select, "min": 1}
    assert row(tmp_path, body, asked).status == status


@pytest.mark.parametrize(
    "asked",
    [
        {"check": "closed", "select": ["//Post_*", "//Fence_*"]},
        {"check": "count", "select": ["//Post_*", "//Fence_*"], "equals": 1},
        {"check": "attribute", "select": ["//Post_*", "//Fence_*"], "name": "points"},
        {"check": "closed", "select": "(//Post_* + //Fence_*) - /World/Floor"},
        {
            "check": "no_overlap",
            "select": "//Floor",
            "target": ["//Post_*", "//Fence_*"],
            "optional": True,
        },
        {
            "check": "connected",
            "select": "//Floor",
            "target": "//Post_1",
            "via": ["//Post_*", "//Fence_*"],
        },
    ],
    ids=lambda asked: asked["check"],
)
def test_every_pattern_of_a_list_must_match(tmp_path, asked):
    found = row(tmp_path, FLOOR + at("Post_1", 0), asked)
    assert [(each.subject, each.code) for each in found.findings] == [("//Fence_*", "absent")]


def test_patterns_that_need_not_match(tmp_path):
    result = run(
        tmp_path,
        group("Post_1", box("Cap"), at("Shaft", 1)),
        {"check": "count", "select": ["//Debug*", "//Temp*"], "equals": 0},
        {"check": "count", "select": ["//Post_*", "//Temp*"], "max": 1},
        {"check": "closed", "select": ["//Post_*", "//Fence_*"], "optional": True},
        {"check": "closed", "select": ["/World/*", "/World/Post_1/*"]},
        {"check": "closed", "select": "/World/* - //Debug*"},
    )
    assert result.verdict == "ACCEPT"
    assert "//Debug* is subtracted, but matches nothing." in result["r4"].notes


@pytest.mark.parametrize(("unit", "up"), [(1, "Z"), (0.01, "Y")])
def test_frames_can_be_placed(tmp_path, unit, up):
    slides = group("Arm", LINKS, ELBOW, more=ops(translateX={0: 0, 1: 2}))
    body = slides + lights(5) + prim("Camera", "Eye", ops(translateY=3))

    def place(*point):
        return [each * unit for each in point]

    right = [
        {"check": "position", "select": "//tcp", "center": place(1, 0, 3), "at": 0.5},
        {"check": "position", "select": "//elbow", "center": place(2, 0, 1), "at": 1},
        {"check": "position", "select": "/World/Eye", "center": place(0, 3, 0)},
        {
            "check": "inside",
            "select": ["//Light_*", "//tcp"],
            "box": [place(0, 0, 0), place(5, 0, 3)],
        },
        {"check": "path", "select": "//tcp", "points": [{"at": 1, "center": place(2, 0, 3)}]},
    ]
    wrong = [
        {"check": "position", "select": "//tcp", "center": place(0, 0, 3)},
        {"check": "inside", "select": "//elbow", "box": [place(0, 0, 0), place(1, 0, 3)]},
    ]
    header = f'metersPerUnit = {unit}\nupAxis = "{up}"'
    result = run(tmp_path, body, *right, *wrong, seconds=1, header=header)
    assert [result[f"r{n}"].status for n in range(7)] == ["PASS"] * 5 + ["FAIL"] * 2


@pytest.mark.parametrize(
    "body",
    [
        group("Tray"),
        group("Cart", box("Deck"), group("Tray", meta=MODEL), meta=BODY),
        group(
            "Cart", box("Deck"), group("Tray", prim("Cube", "a", meta="active = false")), meta=BODY
        ),
    ],
    ids=["loose", "a model", "deactivated"],
)
def test_a_thing_that_lost_its_geometry_is_no_frame(tmp_path, body):
    asked = {"check": "position", "select": "//Tray", "center": [0, 0, 0]}
    assert row(tmp_path, FLOOR + body, asked).status == "FAIL"


@pytest.mark.parametrize(
    ("authored", "name", "says"),
    [
        ("", "physics:mass", "fallback"),
        ("float physics:mass = 0", "physics:mass", "0 means unset"),
        ('string tag = " \u200b"', "tag", "counts as none"),
        ("double kW = nan", "kW", "counts as none"),
        ("asset manual = @@", "manual", "counts as none"),
        ("string[] tags = []", "tags", "counts as none"),
        (attribute("string", "tag", {0: "P-1", 1: ""}), "tag", "no value at 1 s"),
        ("rel feeds", "feeds", "no target"),
        ("rel feeds = </World/Gone>", "feeds", "not in the scene"),
    ],
)
def test_what_is_no_value(tmp_path, authored, name, says):
    asked = {"check": "attribute", "select": "//Pump", "name": name}
    found = row(tmp_path, group("Pump", box("m"), more=authored, meta=BODY), asked, seconds=1)
    assert found.status == "FAIL"
    assert says in found.findings[0].message


def test_a_blank_state_is_not_an_inactive_one(tmp_path):
    body = box("Pump", more=attribute("token", "state", {0: "off", 0.5: ""}))
    asked = {"check": "active", "select": "//Pump", "name": "state", "value": "on", "equals": 0}
    assert row(tmp_path, body, asked, seconds=1).status == "FAIL"


def brace(name, angle):
    return box(name, (-2, -0.1, 0), (2, 0.1, 0.1), more=ops(rotateZ=angle))


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (at("A_1", 0) + at("A_2", 0.005) + at("A_3", 3), 2),
        (instancer("A_set", "Seat", 1, 1, 1), 1),
        (lights(1, 1, 2).replace("Light_", "A_"), 2),
        (brace("A_1", 30) + brace("A_2", 210) + brace("A_3", -30), 2),
        (at("A_1", 0) + at("A_2", 0) + box("A_3", more=ops(translateX={0: 5, 1: 0})), 1),
        ("".join(box(f"A_{n}", (0, 0, n / 1e3), (1, 1, (n + 1) / 1e3)) for n in range(3)), 3),
    ],
    ids=["nudged", "instances", "lights", "crossed", "come together", "sheets"],
)
def test_copies_in_one_place_count_once(tmp_path, body, count):
    found = row(tmp_path, body, {"check": "count", "select": "/World/A_*", "equals": 3}, seconds=1)
    assert (found.measured, found.status) == (count, "PASS" if count == 3 else "FAIL")


def test_an_upper_limit_counts_copies(tmp_path):
    asked = {"check": "count", "select": "/World/A_*", "max": 1}
    assert row(tmp_path, at("A_1", 0) + at("A_2", 0), asked).status == "FAIL"


@pytest.mark.parametrize(
    "second", [at("A_2", 2, more=HIDDEN), group("A_2")], ids=["hidden", "empty"]
)
def test_an_upper_limit_doubts_what_is_not_drawn(tmp_path, second):
    asked = {"check": "count", "select": "/World/A_*", "max": 1}
    assert row(tmp_path, at("A_1", 0) + second, asked).status != "PASS"
    assert row(tmp_path, at("A_1", 0) + second, asked | {"hidden": "exclude"}).status == "PASS"


@pytest.mark.parametrize(("front", "status"), [("-z", "PASS"), ("+z", "FAIL")])
def test_a_camera_can_face_a_thing(tmp_path, front, status):
    camera = prim("Camera", "Eye", ops(translate=(0.5, -5, 1), rotateX=90))
    asked = {"check": "faces", "select": "//Eye", "front": front, "target": "//Table"}
    assert row(tmp_path, at("Table", 0) + camera, asked).status == status


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"check": "count", "equals": 2, "max": 5}, "no effect"),
        ({"check": "attribute", "name": "tag", "hidden": "include"}, "leave out `hidden`"),
        ({"check": "attribute", "name": "tag", "equals": ""}, "no value"),
        (
            {"check": "path", "points": [{"at": 0, "center": [0, 0, 0]}], "sheet": "A"},
            "no workbook",
        ),
    ],
)
def test_a_key_without_effect_is_refused(tmp_path, asked, cause):
    contract = write_contract(tmp_path / "contract.json", asked | {"select": "/World/*"})
    assert (
        cause in sceneproof.check(write_scene(tmp_path / "a.usda", FLOOR), contract=contract).error
    )
