"""The docs agree with the code."""

import json
import re
import runpy
import shlex

import jsonschema
import pytest
from ruamel.yaml import YAML
from support import ROOT

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.cli.main import main

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = sorted((ROOT / "docs").glob("*.md"))


@pytest.fixture(scope="module")
def generated():
    return runpy.run_path(str(ROOT / "scripts" / "generate_reference.py"))["generated"]()


def validator(generated, name):
    schema = json.loads(generated[ROOT / "docs" / "schemas" / f"{name}.schema.json"])
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_generated_files_are_current(generated):
    stale = [path.name for path, text in generated.items() if path.read_text("utf-8") != text]
    assert not stale, "run `scripts/uv run scripts/generate_reference.py`"


def test_the_contract_schema_refuses_only_the_case_with_a_typo(generated):
    schema, yaml = validator(generated, "contract"), YAML(typ="safe")
    contracts = (ROOT / "tests" / "cases").rglob("contract.yaml")
    refused = [path.parent.name for path in contracts if not schema.is_valid(yaml.load(path))]
    assert refused == ["contract_typo"]


@pytest.mark.parametrize("scene", ["scene.usda", "repaired.usda", "absent.usda"])
def test_results_fit_their_schema(generated, scene):
    result = sceneproof.check(scene, contract="contract.yaml", bundle_root=ROOT / "examples/panel")
    assert list(validator(generated, "result").iter_errors(result.model_dump(mode="json"))) == []


def test_the_readme_shows_what_its_first_command_prints(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    command = re.search(r"^scripts/uv run sceneproof (.*)$", README, re.MULTILINE)[1]
    assert main(shlex.split(command)) == 2
    shown = re.search(r"```text\n(.*?)```", README, re.DOTALL)[1]
    assert capsys.readouterr().out.startswith(shown.removesuffix("…\n"))


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in README] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere_and_contracts_can_be_read(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    (tmp_path / "equipment.csv").write_text("Tag,Power\nP-101,1.5\n")
    (tmp_path / "site.yaml").write_text("sceneproof: 1\n")
    for contract in re.findall(r"```yaml\n(sceneproof: 1\n.*?)```", text, re.DOTALL):
        (tmp_path / "contract.yaml").write_text(contract, encoding="utf-8")
        assert read_contract(tmp_path / "contract.yaml").clauses
