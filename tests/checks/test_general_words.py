"""`offset` and `compare`, and the keys that widen `position`, `path`, `material` and others."""

import pytest
from support import box, group, ops, run


def statuses(tmp_path, body, *rules, **stage):
    result = run(tmp_path, body, *rules, **stage)
    return "".join(result[f"r{index}"].status[0] for index in range(len(rules)))


def test_offset_holds_for_every_target(tmp_path):
    body = box("A") + box("B", (1.5, 9, 0), (2, 10, 1)) + box("C", (3, 0, 0), (4, 1, 1))
    east = {"check": "offset", "select": "/World/A", "target": "/World/*", "along": "+x"}
    west = east | {"select": "/World/C", "along": "-x"}
    rules = [east | {"min": 0.5}, east | {"min": 0.5, "max": 2}, west | {"min": 1}]
    rules += [east | {"min": 0.6}, east | {"max": 1}, east | {"along": "-x", "max": 9}]
    assert statuses(tmp_path, body, *rules, east | {"min": 0, "target": "/World/A"}) == "PPPFFFU"


def test_offset_is_proved_over_time(tmp_path):
    def cart(name, *places):
        return box(name, more=ops(translate=dict(enumerate(places))))

    body = box("Wall", (2, -99, 0), (3, 99, 3)) + cart("Along", (0, -50, 0), (0, 50, 0))
    body += cart("Swerves", (0, 0, 0), (0.1, 5, 0), (0, 9, 0))
    rule = {"check": "offset", "target": "/World/Wall", "along": "x", "min": 1}
    rules = [rule | {"select": f"/World/{name}"} for name in ("Along", "Swerves")]
    assert statuses(tmp_path, body, *rules, rules[1] | {"min": 0.85}, seconds=2) == "PFP"


def test_compare(tmp_path):
    moving = ops(translate={0: (5, 0, 0), 2: (50, 0, 0)})
    body = box("A") + box("B", high=(1, 3, 2), more=moving)
    body += box(
        "C", (0, 5, 0), (1, 6, 1), more=ops(scale={0: (1, 1, 1), 1: (1, 1, 3), 2: (1, 1, 1)})
    )
    rule = {"check": "compare", "select": "/World/A", "target": "/World/B", "is": "smaller"}
    rules = [
        rule | {"by": "capacity", "factor": 0.2},
        rule | {"by": "height"},
        rule | {"by": "x", "is": "same"},
        rule | {"by": "height", "select": "/World/C", "factor": 2},
        rule | {"by": "x"},
        rule | {"by": "capacity", "is": "larger"},
        rule | {"by": "height", "select": "/World/C"},
    ]
    assert statuses(tmp_path, body, *rules, seconds=2) == "PPPPFFF"


def test_position_of_an_origin_and_a_path_throughout(tmp_path):
    def cart(name, halfway):
        keys = {0: (0, 0, 0), 1: halfway, 2: (4, 0, 0)}
        return box(name, (-1, -1, -1), (1, 1, 1), more=ops(translate=keys))

    body = group("Door", box("Leaf"), more=ops(translate=(0, 9, 0), rotateZ={0: 0, 2: 90}))
    body += cart("Straight", (2, 0, 0)) + cart("Detour", (2, 1, 0))
    pivot = {"check": "position", "select": "/World/Door", "origin": [0, 9, 0]}
    points = [{"at": 2, "center": [4, 0, 0]}, {"at": 0, "center": [0, 0, 0]}]
    path = {"check": "path", "select": "/World/Detour", "points": points}
    whole = path | {"throughout": True}
    rules = [pivot, path, whole | {"select": "/World/Straight"}, whole]
    rules.append(pivot | {"origin": [0.5, 9.5, 0.5], "at": 0})
    assert statuses(tmp_path, body, *rules, seconds=2) == "PPPFF"


def test_material_by_metal_and_roughness(tmp_path):
    body = """def Material "M" { token outputs:surface.connect = </World/M/S.outputs:surface>
        def Shader "S" { uniform token info:id = "UsdPreviewSurface"
            float inputs:metallic.timeSamples = {0: 1, 24: 0.7}
            token outputs:surface\n}\n}\n"""
    body += box("A", more="rel material:binding = </World/M>") + box("Bare", (2, 0, 0), (3, 1, 1))
    rule = {"check": "material", "select": "/World/A"}
    rules = [rule | {"metal": [0.6, 1], "roughness": 0.5}, rule | {"metal": 1, "at": 0}]
    rules += [rule | {"metal": 1}, rule | {"metal": [0.6, 1], "roughness": [0, 0.3]}]
    rules.append({"check": "material", "select": "/World/Bare", "metal": 0})
    assert statuses(tmp_path, body, *rules, seconds=2) == "PPFFF"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("", "PPP"),
        ('def "V" (variantSets = "a") { variantSet "a" = {\n"b" {\n}\n}\n}', "FPP"),
        ('def "I" (instanceable = true\nreferences = </World/A>) {}', "PFP"),
        ('def PointInstancer "I" {}', "PFP"),
        ('def "L" (payload = </World/A>) {}', "PPF"),
    ],
)
def test_a_stage_can_forbid(tmp_path, body, wanted):
    rules = [{"check": "stage", "forbid": [x]} for x in ("variants", "instances", "payloads")]
    assert statuses(tmp_path, group("A", box("B")) + body, *rules) == wanted


def test_named_files_must_be_delivered(tmp_path):
    (tmp_path / "README.md").write_text("Read me")
    (tmp_path / "empty.txt").touch()
    rules = [{"check": "stage", "files": [x]} for x in ("README.md", "*.md", "empty.txt", "a.png")]
    assert statuses(tmp_path, box("A"), *rules) == "PPFF"
    with pytest.raises(AssertionError, match="relative to the delivery"):
        run(tmp_path, box("A"), {"check": "stage", "files": ["../README.md"]})


@pytest.mark.parametrize(("going", "wanted"), [(0.28, "PFFF"), (0.03, "FFFF")])
def test_a_passage_takes_stairs_but_no_ladder(tmp_path, going, wanted):
    steps = [box(f"Step{i}", (going * i, 0, 0), (9, 1.2, 0.18 * (i + 1))) for i in range(8)]
    body = group("Floor", box("Ground", (-5, -3, -0.1), (9, 5, 0)), *steps)
    body += box("Post", (-4, -3, 0), (-3.9, -2.9, 2)) + box("Beam", (1, -3, 2.4), (1.2, 5, 2.6))
    way = {"check": "passage", "select": "/World/Post", "target": "/World/Floor", "width": 1}
    way |= {"height": 2, "from": [-2, 0.6, 0], "to": [6, 0.6, 1.44]}
    stairs = way | {"step": 0.2}
    rules = [stairs, way, way | {"step": 0.15}, stairs | {"select": "/World/Beam"}]
    assert statuses(tmp_path, body, *rules) == wanted
