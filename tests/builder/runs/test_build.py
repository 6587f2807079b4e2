"""`sceneproof build`, with a scripted model."""

import json
import re

import pytest
from batches import BOX, CREATE, DESCRIBE, FINISH, PLACE, batch, look_code
from models.loopback import Says, failure, serving

from sceneproof.builder.agent.loop import masked
from sceneproof.builder.session.look import blanked, lock_of
from sceneproof.cli.main import main
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, OutOfTokens, Reply
from sceneproof.models.settings import ModelSettings
from sceneproof.workflows.worlds.building import BuildOptions, build, world_for
from sceneproof.workflows.worlds.world import new_world, open_world


class Script:
    """A list of actions is sent with the right look code."""

    def __init__(self, world, *replies, **settings):
        self.world, self.replies, self.asked = world, list(replies), []
        self.model = Model(ModelSettings("openai:script", **settings), backend=self)

    def __call__(self, question, most_tokens):
        self.asked.append(question)
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, list):
            code = look_code(self.world.folder)
            reply = f"I read {code}.\n```json\n{batch(self.world.folder, *reply)}\n```"
        return Reply(reply, 100, 20) if isinstance(reply, str) else reply

    def run(self):
        return build(self.world, self.model, lambda record: None)


@pytest.fixture
def world(tmp_path):
    return new_world(tmp_path / "w", "a crate", steps=4)


def gates(world):
    return [it.observation.refused and it.observation.refused.gate for it in world.history()[1:]]


def test_each_call_has_one_image_and_one_observation(world):
    script = Script(world, [CREATE], [PLACE], [FINISH])
    assert script.run() is None
    assert gates(world) == [None] * 3
    for question, record in zip(script.asked, world.history(), strict=False):
        assert question.images == [record.observation.image.read_bytes()]
        assert json.loads(question.text)["step"] == record.step
        assert str(world.folder) not in question.text
    assert "the model openai:script" in (world.folder / "run.html").read_text("utf-8")


def test_a_reply_that_cannot_be_read_costs_a_step_and_is_explained(world):
    cut = Reply(f"```json\n{batch(world.folder, CREATE)}\n```\nOr rather", ending="cut_off")
    script = Script(world, "A crate, then!", cut, [CREATE], [PLACE], [FINISH])
    assert script.run() is None
    assert gates(world) == ["invalid", "invalid", None, None, None]
    assert "holds no JSON object" in script.asked[1].text
    assert "cut off" in script.asked[2].text
    assert "could not be used" not in script.asked[3].text


def test_a_code_that_is_still_in_force_is_in_no_record(world):
    code = look_code(world.folder)
    script = Script(world, [PLACE], f'It is {code}: {{"seen": {code}, ', ModelError("down"))
    with pytest.raises(ModelError):
        script.run()
    assert look_code(world.folder) == code
    calls = (world.folder / "calls.jsonl").read_text().splitlines()
    kept = [json.loads(line)["reply"] for line in calls] + [it.batch for it in world.history()[1:]]
    assert len(kept) == 4 and not any(code in text for text in kept)


def test_masking_leaves_other_numbers():
    text = masked("code 482. [0.482, 4821, 482.5, 483]", lock_of("482"))
    assert text == "code ###. [0.482, 4821, 482.5, 483]"


def test_masking_leaves_a_description_that_says_seen():
    actions = [{"type": "Describe", "args": ["1", "What is seen: a tray. Also seen: 120 cans"]}]
    text = masked(json.dumps({"seen": "482", "actions": actions}), lock_of("482"))
    assert json.loads(text) == {"seen": "###", "actions": actions}
    assert blanked("{seen: 482, actions: [") == "{seen: , actions: ["


def test_a_model_that_never_finishes_is_stopped(world):
    script = Script(world, *["no"] * 9)
    assert "did not finish within 4 steps" in script.run()
    assert len(script.asked) == 5


def test_a_restart_does_not_refill_the_token_budget(world):
    dear = Reply(batch(world.folder, CREATE), 99_000, 20)
    for script in (Script(world, dear, token_budget=100_000), Script(world, token_budget=100_000)):
        with pytest.raises(OutOfTokens):
            script.run()
    assert world.show().step == 1
    assert "Raise --token-budget" in (world.folder / "run.html").read_text("utf-8")


def test_a_separate_call_writes_parts_and_gets_a_second_try(world):
    faulty, good = json.dumps({"parts": [{"shape": "blob!"}]}), json.dumps({"parts": BOX})
    script = Script(world, [DESCRIBE], faulty, good, [PLACE], [FINISH])
    assert script.run() is None
    _, first, second, *_ = script.asked
    assert (first.role, first.text, first.images) == ("modeller", "a crate", ())
    assert "blob!" in second.text
    assert world.show().objects[0].size == (0.6, 0.4, 0.3)


def test_an_outage_of_that_call_costs_no_step(world):
    with pytest.raises(ModelError, match="down"):
        Script(world, [DESCRIBE], ModelError("down")).run()
    assert world.show().step == 0


@pytest.mark.parametrize("name", ["openai:m", "anthropic:m", "gemini:m"])
def test_the_command_builds_and_resumes_through_each_api(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    create, place, finish = (Says(json.dumps({"actions": [it]})) for it in (CREATE, PLACE, FINISH))
    with serving(create, failure(400, "no"), place, finish) as server:
        command = ["build", "A crate!", "--model", name, "--base-url", server.url]
        assert main([*command, "--without", "look"]) == 4
        assert re.search(r"step 1: Create .*120 tokens.*resumes", capsys.readouterr().err, re.S)
        assert main([*command, "--steps", "9"]) == 4
        assert "differs in its --steps" in capsys.readouterr().err
        assert [main(command), main(command)] == [0, 0]
    assert len(server.heard) == 4
    assert open_world(tmp_path / "a-crate").show().finished


def test_the_same_command_resumes_once_more_steps_are_allowed(tmp_path):
    request = BuildOptions("a crate", tmp_path / "w", steps=2)
    world_for(request).tell("Go on.", 3)
    assert world_for(request).settings.steps == 5


def test_an_export_replaces_an_earlier_one_but_never_a_contract(world, tmp_path):
    for name in ("a.yaml", "a.json"):
        out = tmp_path / name
        assert [main(["world", "export", str(world.folder), str(out)]) for _ in "ab"] == [0, 0]
        out.write_text(contract := '{"sceneproof": 1, "declared": [], "requirements": []}')
        assert main(["world", "export", str(world.folder), str(out)]) == 4
        assert out.read_text() == contract


def test_a_decoder_gets_the_schema_without_lengths_that_llama_cpp_cannot_take(world):
    with serving(failure(400, "no")) as server, pytest.raises(ModelError):
        build(world, Model(ModelSettings("m", server.url, "native")), print)
    schema = json.dumps(server.heard[0].body["response_format"])
    assert "PutOn" in schema and "maxLength" not in schema


def test_a_missing_key_leaves_no_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert main(["build", "a crate", "--model", "gpt-5", "--out", str(tmp_path / "w")]) == 4
    assert "Set OPENAI_API_KEY" in capsys.readouterr().err
    assert not (tmp_path / "w").exists()
