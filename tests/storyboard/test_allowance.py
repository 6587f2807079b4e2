"""No call reaches a generator beyond what the owner allowed."""

import json

import pytest
from builder.driving import action, attempt, code_of, send, start
from builder.runs.test_build import Script
from builder.sources.conftest import serve  # noqa: F401
from builder.sources.test_services import DONE, DRAW, routes

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.sources import ImageService, SourceSettings
from sceneproof.cli.main import main
from sceneproof.server.builder import BuilderTools, OwnerTerms
from sceneproof.server.root import Root
from sceneproof.workflows.worlds.world import open_world, replay

PLAIN = ("plan", "overlays", "staging")


@pytest.fixture
def server(serve):  # noqa: F811
    return serve(routes(status=[DONE]))


def sources(server, allowance):
    url = server.url
    return SourceSettings(image_url=url, image_model="m", mesh_url=url, allowance=allowance)


def paid(server):
    return sum(each.path in (DRAW, "/send") for each in server.heard)


def create(name):
    return action("Create", name, f"a {name}")


def test_beyond_the_allowance_a_request_is_a_proposal(server, tmp_path, capsys):
    world = start(tmp_path, sources=sources(server, 3), without=PLAIN)
    send(world, create("chair"))
    send(world, action("Undo"))
    world.rewind(0)
    seen = attempt(world, create("lamp"))
    assert (seen.refused.gate, paid(server)) == ("allowance", 2)  # Not even the image.
    assert seen.proposals == ['1. asset "a lamp": waiting for the owner']
    seen = send(world, *(action("GenerateFloorTexture", it) for it in ("oak", "grass")))
    assert paid(server) == 3 and "drawn without it" in seen.notes[0]

    folder = str(world.folder)
    assert [main(["world", "grant", folder, it]) for it in ("7", "1")] == [4, 0]
    assert "Spent 3 of 3 calls" in capsys.readouterr().out
    assert attempt(world, create("piano")).refused.gate == "allowance"
    assert "lamp" not in str(send(world, create("lamp")).proposals) and paid(server) == 5
    assert attempt(world, action("Create", "second", "a lamp")).refused.gate == "allowance"
    assert main(["world", "allowance", folder, "--calls", "5"]) == 0
    send(world, create("piano"))
    assert replay(world.folder, tmp_path / "again") == [] and paid(server) == 7
    world.ledger.path.write_text("{")
    with pytest.raises(InputError, match="nothing can be spent"):
        attempt(world, create("harp"))
    assert paid(server) == 7


def test_a_kill_during_the_call_refunds_nothing(server, tmp_path, monkeypatch):
    world = start(tmp_path, sources=sources(server, 2), without=PLAIN)

    def killed(service, prompt):
        assert json.loads(world.ledger.path.read_text())["calls"][0]["service"] == "image"
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ImageService, "draw", killed)
        attempt(world, create("chair"))
    assert attempt(open_world(world.folder), create("chair")).refused.gate == "allowance"
    assert not server.heard


def test_the_modeller_pays_for_each_try(tmp_path):
    world = start(tmp_path, sources=SourceSettings(allowance=1), without=PLAIN, steps=1)
    script = Script(world, [create("chair")], '{"parts": [{"shape": "blob"}]}', "I give up")
    script.run()
    assert [question.role for question in script.asked] == ["builder", "modeller", "builder"]
    assert world.history()[1].observation.refused.gate == "allowance"


def test_a_new_world_is_no_new_allowance_for_an_mcp_client(server, tmp_path):
    tools = BuilderTools(Root(tmp_path), OwnerTerms(without=PLAIN, sources=sources(server, 2)))
    refusals = []
    for folder in ("one", "deeper/two"):
        tools.world_new(folder, "a chair")
        text, _ = tools.world_act(folder, [create("chair")], code_of(open_world(tmp_path / folder)))
        refusals.append(json.loads(text)["refused"])
    assert (refusals[0], refusals[1]["gate"], paid(server)) == (None, "allowance", 2)
