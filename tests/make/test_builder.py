"""Our builder as the producer, under a scripted model."""

import json
import shutil
from pathlib import Path

import pytest

from sceneproof.acceptance.declared import read_declared
from sceneproof.builder.agent.loop import masked
from sceneproof.builder.session import look
from sceneproof.make import folder as job_folder
from sceneproof.models.messages import Reply
from sceneproof.models.recording import read_calls

BOX = [{"shape": "box", "size": [1, 0.5, 0.25]}]
CREATE, PLACE = (
    ("Create", {"name": "crate", "description": "a", "parts": BOX}),
    ("Place", ["crate", [0, 0, 0]]),
)
WIDEN, FINISH = ("Scale", ["crate", [2, 1, 1]]), ("Finish", {})
MILD = {
    "declared": [{"kind": kind, "severity": "advisory"} for kind in ("inference", "approximation")]
}


class Script:
    """Sends each batch in turn. It quotes the true code, unless a batch starts with its own."""

    def __init__(self, monkeypatch, *batches):
        self.batches, self.asked, new_code = list(batches), [], look.new_code

        def peek(*arguments):
            self.code = new_code(*arguments)
            return self.code

        monkeypatch.setattr(look, "new_code", peek)

    def __call__(self, question, most_tokens):
        self.asked.append(question.text)
        batch = list(self.batches.pop(0))
        seen = batch.pop(0) if isinstance(batch[0], str) else self.code
        actions = [{"type": verb, "args": args} for verb, args in batch]
        return Reply(json.dumps({"seen": seen, "actions": actions}), 10_000, 100)


@pytest.fixture
def script(job, serve, monkeypatch):
    def scripted(*batches):
        serve(model := Script(monkeypatch, *batches))
        return model

    monkeypatch.setattr(job_folder, "draw", lambda *_: None)
    job.contract(policy=MILD)
    job.approve()
    return scripted


def refusals(folder):
    steps = (json.loads(it.read_text()) for it in sorted(Path(folder).glob("world/steps/*.json")))
    return [step["observation"].get("refused", {}).get("gate") for step in steps]


def test_a_builder_that_sees_the_contract_cannot_finish_against_it(job, script):
    script([CREATE], [PLACE], [FINISH], [WIDEN], [FINISH])
    assert (job.make("--model openai:m"), job.verdicts) == (0, ["ACCEPT"])
    assert refusals("job")[3] == "finish"


def test_a_blind_run_is_repaired_resumed_and_replayed_with_its_look_gate(job, script):
    model = script([CREATE], [look.MASK, PLACE], [PLACE], [FINISH], [WIDEN], [FINISH])
    assert (job.make("--model openai:m --blind --token-budget 54000"), job.cause) == (2, "tokens")
    assert (job.make("--model openai:m --blind"), job.verdicts) == (0, ["REJECT", "ACCEPT"])
    assert [each["tokens"] for each in job.journal["rounds"]] == [40_400, 20_200]
    assert ["too narrow" in text for text in model.asked] == [False] * 4 + [True] * 2
    assert model.asked[-1].count("Repairs for round") == 1
    assert refusals("job")[2] == "look", "the mask must open nothing for a live model"
    shutil.move("job", "live")
    replay = "--model replay:live/world/calls.jsonl --blind"
    assert (job.make(f"{replay} --rounds 1"), job.make(replay)) == (2, 0)
    assert refusals("job") == refusals("live")
    assert len(read_calls(Path("job/world/calls.jsonl"))) == 6


def test_a_number_that_equals_the_code_survives_the_recording():
    reply = 'I see 180. {"seen": 180, "actions": [{"type": "Rotate", "args": ["a", "z", 180]}]}'
    kept = json.loads(masked(reply, look.lock_of("180")))
    assert kept == {"seen": look.MASK, "actions": [{"type": "Rotate", "args": ["a", "z", 180]}]}


def test_its_choices_are_declared(job, script):
    turned = {"id": "deep", "check": "size", "select": "/World/crate", "size": [None, 1, None]}
    hoped = turned | {"id": "high", "size": [None, None, 0.25], "severity": "advisory"}
    job.contract(turned, hoped, width=0.5, policy=MILD)
    job.approve()
    hang = ("Allow", {"what": "floating", "name": "crate", "reason": "It hangs from a crane"})
    raised = ("Place", ["crate", [0, 0, 2]]), ("Rotate", ["crate", "z", 90]), hang
    script([CREATE], raised, [("ViewScene", {})], [("ViewScene", {})])
    assert (job.make("--model openai:m --steps 3"), job.cause) == (3, "review_finding")
    items = read_declared(Path("job/best/declared.yaml"))
    assert [(item.id, item.kind) for item in items] == [
        ("size-crate", "inference"),
        ("simple-shapes", "approximation"),
        ("allowed-floating-crate", "choice"),
        ("unfinished", "choice"),
    ]
    assert (items[0].says, items[2].basis) == (
        "crate is taken to be 250 mm high",
        hang[1]["reason"],
    )
    assert job.run("world export job/world declared.yaml") == 0
    assert read_declared(Path("declared.yaml")) == items


def test_an_asset_from_a_folder_is_a_stand_in(job, script):
    job.plan(2)
    Path("assets").mkdir()
    shutil.copy("planned/1.usda", "assets/crate.usda")
    script([("Create", {"name": "crate", "description": "a crate"})], [PLACE], [FINISH])
    assert job.make("--model openai:m --library assets") == 0
    item = read_declared(Path("job/best/declared.yaml"))[-1]
    assert (item.id, "asset folder" in item.says) == ("stand-in-crate", True)
