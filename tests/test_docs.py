"""The docs agree with the code."""

import json
import re
import runpy
import tomllib

import jsonschema
import pytest
from manual.pages import PAGES, text_of
from ruamel.yaml import YAML
from support import ROOT

import sceneproof
from sceneproof.acceptance.contract import read_contract

README = text_of("README.md")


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


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in README] == []


def test_the_readme_lists_every_extra():
    project = tomllib.loads(text_of("pyproject.toml"))["project"]
    assert [name for name in project["optional-dependencies"] if f"`{name}`" not in README] == []


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = (ROOT / page).parent / file if file else ROOT / page
    if not (anchor and target.is_file()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_contracts_can_be_read(page, tmp_path):
    text = text_of(page)
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", text)
    assert [link for link in links if not leads_somewhere(page, link)] == []
    (tmp_path / "equipment.csv").write_text("Tag,Power\nP-101,1.5\n")
    (tmp_path / "site.yaml").write_text("sceneproof: 1\n")
    for contract in re.findall(r"```yaml\n(sceneproof: 1\n.*?)```", text, re.DOTALL):
        (tmp_path / "contract.yaml").write_text(contract, encoding="utf-8")
        assert read_contract(tmp_path / "contract.yaml").clauses
