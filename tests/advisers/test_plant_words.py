"""The advisers know `for_each`, `where`, listed values and `capacity`."""

import pytest
from advisers.scripted import prepared, proposing, reply
from support import box, group, ops, write_contract, write_scene

import sceneproof
from sceneproof.advisers.starter import choose
from sceneproof.basics.progress import silent
from sceneproof.checks.context import Context
from sceneproof.probe.runner import probe
from sceneproof.workflows.options import ProbeOptions

EACH = {"for_each": "/World/TK_*", "check": "capacity", "select": "./Shell"}
TALL = {"check": "size", "select": "/A", "size": ["2 m", None, {"from_attribute": "height"}]}


@pytest.mark.parametrize(
    ("text", "requirement", "cause"),
    [
        ("Each tank holds at least 2,000 litres.", EACH | {"min": "2 m3"}, None),
        ("Each tank holds at least 2,000 litres.", EACH | {"min": 2000}, "do not give 2000 m³"),
        ("Each milk tank holds 2 m³.", EACH | {"min": 2, "where": {"use": "milk"}}, None),
        ("Each tank holds 2 m³.", EACH | {"min": 2, "where": {"use": "milk"}}, "as `where`"),
        ("It is 2 m wide, and as tall as it says.", TALL, None),
        ("It is 3 m wide, and as tall as it says.", TALL, "do not give 2 m"),
        ("As listed.", EACH | {"min": {"from_column": "v"}, "list": "x.csv"}, "no authoritative"),
    ],
)
def test_prepare_grounds_them_in_the_brief(tmp_path, text, requirement, cause):
    made = prepared(tmp_path, text, reply(proposing(requirement, P1=text)))
    assert len(made.checks) == (cause is None)
    assert cause in made.gaps()[0] if cause else made.gaps() == []


def test_a_list_accounts_for_its_rows(tmp_path):
    (listed := tmp_path / "tanks.csv").write_text("tag,volume (L)\nTK_1,2000\nTK_2,900\n")
    text, rule = (
        "Each holds what is listed.",
        {"min": {"from_column": "volume"}, "list": "tanks.csv"},
    )
    made = prepared(tmp_path, text, reply(proposing(EACH | rule, P1=text)), more=[listed])
    assert (len(made.checks), made.gaps()) == (1, [])


def test_draft_holds_each_tank_s_parts_and_capacity(tmp_path):
    parts = box("Shell") + box("Manway", (0, 0, 1), (0.1, 0.1, 1.1))
    body = "".join(group(f"Tank_{i}", parts, more=ops(translate=(3 * i, 0, 0))) for i in (1, 2))
    scene = sceneproof.open_scene(write_scene(tmp_path / "scene.usda", body))
    sections = choose(Context(scene), silent).sections.values()
    rows = [each.written for section in sections for each in section]
    assert [row["min"] for row in rows if row["check"] == "capacity"] == ["990 L"]
    assert [(row["select"], row["equals"]) for row in rows if "for_each" in row] == [("./*", 2)]


def test_probe_offers_capacity_for_a_tank_that_shrinks(tmp_path):
    scene = write_scene(tmp_path / "scene.usda", box("Tank"))
    contract = write_contract(tmp_path / "c.json", {"check": "closed", "select": "/World/Tank"})
    faults = [
        probe(scene, ProbeOptions(contract=contract, faults=1, seed=seed)).faults[0]
        for seed in range(4)
    ]
    shrunk = [each for each in faults if int(each.says.split()[-1].rstrip("%")) < 100]
    assert {each.remedy.requirement["check"] for each in shrunk} == {"capacity"}
