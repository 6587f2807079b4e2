"""The tools stay within the root."""

import pytest
from batches import CREATE
from support import box, write_contract, write_scene

from sceneproof.basics.errors import InputError
from sceneproof.server.builder import BuilderTools, OwnerTerms
from sceneproof.server.checker import CheckerTools
from sceneproof.server.root import Root


@pytest.fixture
def root(tmp_path):
    write_scene(tmp_path / "outside/scene.usda", box("secret"))
    write_scene(tmp_path / "root/scene.usda", box("a"))
    (tmp_path / "root/link").symlink_to(tmp_path / "outside")
    return Root(tmp_path / "root")


def test_no_tool_takes_a_path_that_leads_out(root, tmp_path):
    checker, builder = CheckerTools(root), BuilderTools(root, OwnerTerms())
    for way in ("../outside", "..\\outside", str(tmp_path / "outside"), "link"):
        for tool, arguments in [
            (checker.check, {"scene": f"{way}/scene.usda"}),
            (checker.check, {"scene": "scene.usda", "baseline": f"{way}/scene.usda"}),
            (checker.check, {"scene": "scene.usda", "out": f"{way}/out"}),
            (checker.inspect, {"scene": "scene.usda", "bundle_root": way}),
            (checker.render, {"scene": f"{way}/scene.usda"}),
            (builder.world_new, {"folder": f"{way}/w", "prompt": "a crate"}),
            (builder.world_show, {"folder": way}),
        ]:
            with pytest.raises(InputError, match=r"down from the root|symbolic link"):
                tool(**arguments)
    assert [path.name for path in (tmp_path / "outside").iterdir()] == ["scene.usda"]


def test_a_contract_and_those_it_includes_name_only_files_within(root):
    (root.folder / "site").mkdir()
    write_contract(root.folder / "site/c.json", include="../shared.json")
    write_contract(root.folder / "shared.json", {"check": "closed", "select": "/World/a"})
    assert "ACCEPT" in CheckerTools(root).check("scene.usda", "site/c.json")
    for requirements, top in [
        ([{"check": "inventory", "file": "../outside/list.csv"}], {}),
        ([], {"include": ["site/c.json", "../outside/c.json"]}),
        ([], {"include": "link/c.json"}),
    ]:
        write_contract(root.folder / "shared.json", *requirements, **top)
        with pytest.raises(InputError, match="contract's file"):
            CheckerTools(root).check("scene.usda", "site/c.json")


def test_a_scene_cannot_draw_in_a_layer_from_outside(root):
    header = 'upAxis = "Z"\nsubLayers = [@../outside/scene.usda@]'
    write_scene(root.folder / "leaky.usda", box("a"), header=header)
    assert "secret" not in CheckerTools(root).check("leaky.usda", as_json=True)


def test_nothing_else_is_written_inside_a_world(root):
    builder = BuilderTools(root, OwnerTerms())
    builder.world_new("w", "a crate")
    with pytest.raises(InputError, match="inside a world"):
        CheckerTools(root).check("scene.usda", out="w/steps/x")
    with pytest.raises(InputError, match="a world already"):
        builder.world_new("w", "a fresh budget")


def test_a_step_that_ran_is_no_error_for_want_of_its_page(root):
    builder = BuilderTools(root, OwnerTerms(without=("look",)))
    builder.world_new("w", "a crate")
    (page := root.folder / "w/run.html").unlink()
    page.mkdir()
    text, _, note = builder.world_act("w", [CREATE])
    assert '"step": 1' in text
    assert "page is out of date" in note
