import pytest
from support import box, write_contract, write_scene

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.basics.errors import InputError


def closed(name):
    return {"id": name, "check": "closed", "select": "/World/A"}


def test_shared_requirements_are_checked_and_are_part_of_the_scope(tmp_path):
    scene = write_scene(tmp_path / "scene.usda", box("A"))
    (tmp_path / "site").mkdir()
    (tmp_path / "site/path.csv").write_text("at,x,y,z\n0,0.5,0.5,0.5\n")
    path = {"id": "site", "check": "path", "select": "/World/A", "points": "path.csv"}
    write_contract(tmp_path / "site/all.json", path)
    job = write_contract(tmp_path / "job.json", closed("job"), include="site/all.json")
    first = sceneproof.check(scene, contract=job)
    assert (first.verdict, [row.id for row in first.requirements[:2]]) == (
        "ACCEPT",
        ["site", "job"],
    )
    assert [file.name for file in read_contract(job).files] == ["job.json", "all.json", "path.csv"]
    write_contract(tmp_path / "site/all.json", path | {"tolerance": 1}, proposed=True)
    second = sceneproof.check(scene, contract=job)
    assert second.scope != first.scope and second.verdict == "NEEDS_REVIEW"


def test_the_stricter_shared_rule_holds_unless_the_job_sets_it(tmp_path):
    write_contract(tmp_path / "base.json", closed("base"))
    strict = {"suspect.overlap": "required", "suspect.floating": "required"}
    write_contract(tmp_path / "a.json", include="base.json", rules=strict)
    write_contract(tmp_path / "b.json", include="base.json", rules={"suspect.overlap": "skip"})
    job = write_contract(
        tmp_path / "job.json", include=["a.json", "b.json"], rules={"suspect.floating": "advisory"}
    )
    contract = read_contract(job)
    assert contract.rules == {"suspect.overlap": "required", "suspect.floating": "advisory"}
    assert len(contract.clauses) == 1


@pytest.mark.parametrize("order", [["lax.json", "base.json"], ["base.json", "lax.json"]])
def test_the_order_of_includes_weakens_no_rule(tmp_path, order):
    write_contract(tmp_path / "base.json", closed("base"), rules={"suspect.overlap": "required"})
    write_contract(tmp_path / "lax.json", include="base.json", rules={"suspect.overlap": "skip"})
    contract = read_contract(write_contract(tmp_path / "job.json", include=order))
    assert (contract.rules, len(contract.documents)) == ({"suspect.overlap": "required"}, 3)


@pytest.mark.parametrize(
    ("requirements", "top", "told"),
    [
        ([closed("job")], {}, 'job.json:1: an included requirement has the id "job"'),
        ([], {"include": "job.json"}, "shared.json:1: .* leads back"),
        ([], {"include": "absent.json"}, "shared.json:1: .* is no file"),
        ([{"check": "sise"}], {}, 'shared.json:1: no check named "sise"'),
        ([{"ask": "Is it red?"}], {"policy": {"judge_may_close": ["*"]}}, "belong to one job"),
    ],
)
def test_faults_name_their_file(tmp_path, requirements, top, told):
    write_contract(tmp_path / "shared.json", *requirements, **top)
    with pytest.raises(InputError, match=told):
        read_contract(write_contract(tmp_path / "job.json", closed("job"), include="shared.json"))
