"""`for_each`, `where`, and parameters taken from each subject."""

import time

import pytest
from support import attribute, box, group, ops, row, run, write_contract, write_scene

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.runner import run_clause
from sceneproof.basics.errors import InputError
from sceneproof.checks.context import Context

MANWAYS = {"for_each": "/World/TK_*", "check": "count", "select": "./Manway*", "min": 1}
HIDDEN = 'token visibility = "invisible"'


def tank(name, x=0, manway=True, height=2, more="", meta="", **values):
    kinds = {str: "string", dict: "token"}
    more += "".join(f"\n{attribute(kinds.get(type(v), 'double'), k, v)}" for k, v in values.items())
    parts = [box("Shell", high=(1, 1, height))]
    parts += [box("Manway", (0.2, 0.2, height), (0.6, 0.6, height + 0.1))] * manway
    return group(name, *parts, more=f"{ops(translate=(x, 0, 0))}\n{more}", meta=meta)


def blamed(found):
    return found.status, [(each.subject, each.code) for each in found.findings]


def test_a_finding_names_the_match_that_lacks_its_part(tmp_path):
    scene = tank("TK_1") + tank("TK_10", 3, manway=False)
    size = {"check": "size", "size": [0.4, 0.4, 0.1], "for_each": "/World/TK_*"}
    result = run(
        tmp_path,
        scene,
        MANWAYS,
        size | {"select": "./Manway"},
        size | {"select": ".//Man*"},
        size | {"select": "./Manway", "optional": True},
        MANWAYS | {"for_each": "/World/Silo_*"},
        MANWAYS | {"for_each": ["/World/TK_1", "/World/Silo"]},
    )
    assert blamed(result["r0"]) == ("FAIL", [("/World/TK_10", "wrong-count")])
    assert result["r0"].says == "For each /World/TK_*: The number of ./Manway* is at least 1"
    assert (result["r0"].subjects.total, result["r0"].subjects.failed) == (2, 1)
    assert blamed(result["r1"]) == ("FAIL", [("/World/TK_10/Manway", "absent")])
    assert blamed(result["r2"]) == ("FAIL", [("/World/TK_10", "empty-selection")])
    assert result["r3"].status == "PASS"
    assert blamed(result["r4"]) == ("FAIL", [("/World/Silo_*", "empty-selection")])
    assert blamed(result["r5"]) == ("FAIL", [("/World/Silo", "absent")])


def test_a_relative_target_is_the_match_s_own(tmp_path):
    stray = box("Manway", (3.2, 0.2, 2), (3.6, 0.6, 2.1))
    scene = group("TK_1", box("Shell", high=(1, 1, 2)), stray) + tank("TK_2", 3)
    rule = {
        "for_each": "/World/TK_*",
        "check": "touches",
        "select": "./Manway",
        "target": "./Shell",
    }
    [finding] = row(tmp_path, scene, rule).findings
    assert (finding.subject, finding.other) == ("/World/TK_1/Manway", "/World/TK_1/Shell")


@pytest.mark.parametrize(
    ("second", "status"),
    [
        (tank("TK_2", 3, manway=False, more=HIDDEN), "UNKNOWN"),
        (tank("TK_2", 3, more=HIDDEN), "PASS"),
        (group("TK_2"), "UNKNOWN"),
        (group("TK_2", box("Shell"), box("Manway", more=HIDDEN)), "FAIL"),
    ],
    ids=["hidden", "hidden and sound", "empty", "hidden part"],
)
def test_a_match_that_is_not_drawn_is_in_doubt(tmp_path, second, status):
    assert row(tmp_path, tank("TK_1") + second, MANWAYS).status == status


def test_a_pack_s_check_is_repeated_too(tmp_path):
    rule = {"for_each": "/World/TK_*", "check": "polygon_budget", "select": "./*"}
    scene = tank("TK_1", budget=12) + tank("TK_2", 3, False, budget=11)
    found = row(tmp_path, scene, rule | {"max": {"from_attribute": "budget"}})
    assert [each.subject for each in found.findings] == ["/World/TK_2/Shell"]


def test_a_doubt_about_one_match_s_part_is_weighed(tmp_path):
    scene = tank("TK_1") + tank("TK_2", 3).replace('uniform token subdivisionScheme = "none"', "")
    rule = {"for_each": "/World/TK_*", "check": "capacity", "select": "./Shell", "min": 2}
    assert blamed(row(tmp_path, scene, rule)) == ("FAIL", [("/World/TK_2/Shell", "no-scheme")])


def test_instances_are_matches_each(tmp_path):
    scene = f"""def PointInstancer "TK_all" {{
        rel prototypes = [</World/TK_all/With>, </World/TK_all/Without>]
        int[] protoIndices = [0, 1, 0]
        point3f[] positions = [(0, 0, 0), (3, 0, 0), (6, 0, 0)]
        {tank("With")}{tank("Without", manway=False)} }}
        def "TK_native" (instanceable = true\nreferences = </World/_Bare>) {{}}
        class "_Bare" {{ {box("Shell", (9, 0, 0), (10, 1, 1))} }}"""
    found = row(tmp_path, scene, MANWAYS | {"max": 1})
    assert sorted(each.subject for each in found.findings) == [
        "/World/TK_all[1]",
        "/World/TK_native",
    ]


def test_each_match_is_compared_with_the_baseline_even_if_it_is_gone(tmp_path):
    rule = {"for_each": "/World/TK_*", "check": "unchanged", "select": "./Shell"}
    before = tank("TK_1") + tank("TK_2", 3)
    assert row(tmp_path, before, rule, baseline=before).status == "PASS"
    assert row(tmp_path, tank("TK_1"), rule, baseline=before).status == "FAIL"


def test_where_narrows_and_nothing_slips_out(tmp_path):
    scene = tank("TK_1", service="milk", bar=3) + tank("TK_2", 3, False, service="water", bar=6)
    milk = {"where": {"service": "milk"}}
    count = {"check": "count", "select": "/World/TK_*"}
    apart = {"check": "clearance", "select": "/World/TK_*", "target": "/World/TK_*", "min": 2.5}
    rules = [
        MANWAYS | milk,
        count | milk | {"equals": 1},
        count | {"where": {"bar": {"min": 7}}, "max": 0},
        count | {"where": {"service": ["milk", "water"], "bar": {"max": 5}}, "equals": 1},
        MANWAYS | {"where": {"service": {"matches": "wat.*"}}},
        MANWAYS | {"where": {"service": "beer"}},
        {"check": "closed", "select": "/World/TK_*", "where": {"service": "beer"}},
        apart | milk,
    ]
    result = run(tmp_path, scene, *rules)
    assert [result[f"r{i}"].status for i in range(8)] == ["PASS"] * 4 + ["FAIL"] * 4
    assert result["r1"].says == 'The number of /World/TK_* where service is "milk" is 1'
    result = run(tmp_path, scene + tank("TK_3", 6, False), *(x | {"optional": True} for x in rules))
    for name in ("r0", "r1", "r2"):
        assert blamed(result[name]) == ("FAIL", [("/World/TK_3", "no-attribute")])


def test_where_cannot_tell_by_a_value_that_changes(tmp_path):
    scene = tank("TK_1", service="milk") + tank("TK_2", 3, False, service={0: "water", 1: "milk"})
    rule = MANWAYS | {"where": {"service": "milk"}}
    result = run(tmp_path, scene, rule, rule | {"at": 0}, rule | {"at": 2}, seconds=2)
    assert [result[f"r{i}"].status for i in range(3)] == ["UNKNOWN", "PASS", "FAIL"]


def test_a_parameter_comes_from_the_subject_s_attribute(tmp_path):
    scene = (
        tank("TK_1", manway=False, tall=2000)
        + tank("TK_2", 3, False, height=3, tall="3 m")
        + tank("TK_3", 6, False, tall=2500)
        + tank("TK_4", 9, False)
        + tank("TK_5", 12, False, tall="high")
    )
    size = {"check": "size", "size": [1, None, {"from_attribute": "tall", "unit": "mm"}]}
    result = run(
        tmp_path,
        scene,
        size | {"select": "/World/TK_*"},
        size | {"for_each": "/World/TK_*", "select": "./Shell"},
        {"check": "count", "select": "/World/TK_1", "min": {"from_attribute": "tall"}},
    )
    faults = [("/World/TK_4", "no-attribute"), ("/World/TK_5", "wrong-value")]
    assert sorted(blamed(result["r0"])[1]) == [("/World/TK_3", "wrong-size"), *faults]
    assert sorted(blamed(result["r1"])[1]) == [("/World/TK_3/Shell", "wrong-size"), *faults]
    assert result["r2"].status == "UNKNOWN"


def test_subjects_that_are_held_against_each_other_are_not_split_by_their_values(tmp_path):
    scene = tank("A", slack=0.01) + tank("B", 0.5, slack=0.01) + tank("C", 9, slack=0.02)
    rule = {"check": "no_overlap", "select": "/World/*", "tolerance": {"from_attribute": "slack"}}
    assert blamed(row(tmp_path, scene, rule)) == ("UNKNOWN", [("/World/*", "together")])


def test_a_parameter_comes_from_the_subject_s_row(tmp_path):
    rule = {
        "check": "capacity",
        "select": "/World/TK_*",
        "list": "tanks.csv",
        "list_attribute": "tag",
        "min": {"from_column": "Volume"},
    }
    scene = "".join(tank(f"TK_{i}", 3 * i, False, tag=f"T-{i}") for i in range(1, 6))
    listed = tmp_path / "tanks.csv"
    listed.write_text("tag;Volume (L)\nT-1;2000\nT-2;2,5 m³\nT-3;\nT-4;big\nT-6;5\nP-1;\n")
    found = row(tmp_path, scene, rule)
    assert sorted(blamed(found)[1]) == [
        ("/World/TK_2", "wrong-capacity"),
        ("/World/TK_3", "no-value"),
        ("/World/TK_4", "wrong-value"),
        ("/World/TK_5", "extra"),
        ("T-6", "missing"),
    ]
    assert listed in read_contract(tmp_path / "contract.json").files
    listed.write_text("tag,Volume (L)\n" + "".join(f"T-{i},2000\n" for i in range(1, 6)))
    mended = row(tmp_path, scene, rule)
    assert (mended.status, mended.subjects.total) == ("PASS", 5)
    assert mended.definition != found.definition


def test_a_relative_selection_means_another_thing_than_its_widening():
    def meaning(target):
        rule = {"id": "a", "check": "touches", "for_each": "/A*", "select": "./B", "target": target}
        return read_contract({"sceneproof": 1, "requirements": [rule]}).clauses[0].meaning

    assert meaning("./C") != meaning("/A*/C")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (MANWAYS | {"for_each": None}, "needs `for_each`"),
        (MANWAYS | {"for_each": "./A"}, "needs `for_each`"),
        (MANWAYS | {"select": "/World/Manway"}, "`for_each` has no effect"),
        (MANWAYS | {"min": 0}, "could never fail"),
        (MANWAYS | {"where": {"a": {}}}, "asks nothing"),
        (MANWAYS | {"where": {"a": {"mni": 1}}}, 'Did you mean "min"'),
        (MANWAYS | {"min": {"from_column": "n"}}, "needs a `list`"),
        (MANWAYS | {"min": {"from_attribute": "n", "units": "m"}}, 'no key named "units"'),
        (MANWAYS | {"at": {"from_attribute": "n"}}, "cannot be taken"),
        (
            {"check": "inventory", "select": "/A", "file": {"from_attribute": "n"}},
            "cannot be taken",
        ),
        ({"check": "closed", "select": "/A", "foreach": "/B"}, 'Did you mean "for_each"'),
        ({"check": "duration", "seconds": 1, "for_each": "/B"}, 'no key named "for_each"'),
        ({"ask": "Is it neat?", "for_each": "/B"}, "is for checks"),
    ],
)
def test_a_mistake_is_named(rule, message):
    with pytest.raises(InputError, match=message):
        read_contract({"sceneproof": 1, "requirements": [{"id": "a", **rule}]})


def test_the_cost_grows_in_step_with_the_matches(tmp_path):
    def seconds(count):
        body = "".join(tank(f"TK_{i}", 3 * i, manway=i % 2 == 0) for i in range(count))
        scene = sceneproof.open_scene(write_scene(tmp_path / f"{count}.usda", body))
        contract = read_contract(write_contract(tmp_path / "contract.json", MANWAYS))
        context, start = Context(scene), time.process_time()
        assert run_clause(contract.clauses[0], context).subjects.failed == count // 2
        return time.process_time() - start

    assert seconds(400) < 20 * seconds(40)
