"""A contract, a result and a review folder that format 1's release wrote open whole, and go on.

The stored hashes are what users' approvals and decisions rest on. If one of these tests fails,
mend the code: never write the files again.
"""

import json
import shutil
from pathlib import Path

import pytest

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.cli.main import main
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.scope import scope_of

STORED = Path(__file__).parent / "format1"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The stored result, in a copy of its job."""
    monkeypatch.chdir(shutil.copytree(STORED / "cabinet", tmp_path / "cabinet"))
    return sceneproof.Result.model_validate_json(Path("result.json").read_bytes())


def check(**more):
    files = {"contract": "contract.yaml", "baseline": "before/scene.usda", "review": "review"}
    return sceneproof.check("job/scene.usda", declared="job/declared.yaml", **files, **more)


def documents(pattern):
    found = [json.loads(path.read_bytes()) for path in Path("review").glob(pattern)]
    return sorted(found, key=lambda document: document["time"])


def test_every_record_opens_with_all_its_fields(stored):
    folder = ReviewFolder(Path("review"))
    kinds = {
        "approvals": folder.approvals,
        "approvals/first-scenes": folder.first_scenes,
        "decisions": folder.rulings,
        "declared": folder.declarations,
        "imports": folder.imports,
        "opinions": folder.advice,
        "receipts": folder.receipts,
    }
    for name, records in kinds.items():
        assert records, name
        assert [each.model_dump(mode="json") for each in records] == documents(f"{name}/*.json")
    last = json.loads(Path("review/last-check.json").read_bytes())
    assert folder.last_check().model_dump(mode="json") == last
    kept = stored.model_dump(mode="json", exclude_unset=True)
    assert kept == json.loads(Path("result.json").read_bytes())


def test_the_revision_and_the_scope_keep_their_hashes(stored, first_versions):
    approved = documents("approvals/*.json")[-1]
    result = check()
    assert (result.revision, result.scope) == (stored.revision, stored.scope)
    assert (result.approval, result.approved) == ("recorded", stored.approved)
    assert all(result[row.id].definition == row.definition for row in stored.requirements)
    features = ReviewFolder(Path("review")).last_check().features
    assert features.model_dump() == approved["features"]


def test_an_approval_of_every_kind_of_check_still_covers_its_contract(first_versions):
    (approval,) = ReviewFolder(STORED / "every_check" / "review").approvals
    scope = scope_of(read_contract(STORED / "every_check" / "contract.yaml"), None)
    assert {t.id: t.parts for t in scope.terms} == {t.id: t.parts for t in approval.terms}
    assert scope.digest == approval.scope


def test_decisions_evidence_imports_and_opinions_still_count(stored, first_versions):
    before = sorted(Path("review/receipts").iterdir())
    result = check(out="out")
    reviewed = [row for row in stored.requirements if row.kind in ("ask", "evidence", "declared")]
    assert [row.status for row in reviewed] == ["PASS"] * 7 + ["UNKNOWN"]
    assert [result[row.id] for row in reviewed] == reviewed
    assert (result.verdict, result.reason) == (stored.verdict, stored.reason)
    assert sorted(Path("review/receipts").iterdir()) == before


def test_the_result_serves_as_the_previous_one(stored, first_versions):
    result = check(previous="result.json")
    assert result.previous_revision == stored.revision
    assert [finding.since for finding in result["grip"].findings] == ["persisting"]
    assert not any(result[row.id].change for row in stored.requirements)


def test_a_new_decision_goes_on_from_the_stored_check(stored, first_versions):
    assert main(["decide", "depth", "accept", "--by", "Ann", "--review", "review"]) == 0
    assert check(require_approval=True).verdict == "ACCEPT"


def test_a_new_version_of_a_check_needs_a_new_approval(stored, capsys):
    assert (check().approval, check().verdict) == ("stale", "NEEDS_REVIEW")
    assert main(["approve", "contract.yaml", "--review", "review", "--by", "Ann", "--yes"]) == 0
    assert "version" in capsys.readouterr().out
    assert check().approval == "recorded"


def test_the_stored_calls_replay(stored, first_versions):
    shutil.rmtree("review/opinions")
    shutil.move("review/calls.jsonl", "calls.jsonl")
    assert main(["triage", "--review", "review", "--model", "replay:calls.jsonl"]) == 0
    assert check(mode="both", model="replay:calls.jsonl")["top"].status == "PASS"
    assert check()["declared.hinges"].status == "PASS"
