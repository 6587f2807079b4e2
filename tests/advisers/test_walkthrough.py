"""The commands of docs/walkthrough.md, as they stand on the page."""

import json
import re
import shlex
import shutil

import pytest
from advisers.scripted import PANEL, Script, proposing, quoting, reply, size
from support import ROOT

from sceneproof.cli.main import main

PAGE = (ROOT / "docs" / "walkthrough.md").read_text(encoding="utf-8")
COMMANDS = [shlex.split(line) for line in re.findall(r"^sceneproof (.*)$", PAGE, re.MULTILINE)]
ASK = COMMANDS[-2][1]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(PANEL, tmp_path / "examples" / "panel")
    monkeypatch.chdir(tmp_path)


def walk(commands, capsys):
    results = []
    for words in commands:
        if words[0] == "check":
            main([*words, "--json"])
            results.append(json.loads(capsys.readouterr().out))
        else:
            assert main(words) == 0, capsys.readouterr().err
            capsys.readouterr()
    assert [(each["verdict"], each["approval"]) for each in results] == [
        ("REJECT", "pending"),
        ("NEEDS_REVIEW", "recorded"),
        ("NEEDS_REVIEW", "recorded"),
        ("ACCEPT", "recorded"),
    ]
    assert "60 mm too narrow" in json.dumps(results[0])
    first, repaired, judged, decided = (
        next(row for row in each["requirements"] if row["id"] == ASK) for each in results
    )
    assert [each["state"] for each in first["captures"]] == ["owed", "owed"]
    assert [each["state"] for each in repaired["captures"]] == ["ready", "ready"]
    assert (judged["status"], judged["opinion"]["error"]) == ("UNKNOWN", None)
    assert (decided["status"], decided["decision"]["by"]) == ("PASS", "owner")


@pytest.mark.skipif(
    not (PANEL / "recordings").is_dir(), reason="run scripts/record_walkthrough.py with a model"
)
def test_the_recordings_take_the_panel_to_accept(capsys):
    walk(COMMANDS, capsys)


def test_a_scripted_model_takes_the_panel_to_accept(capsys, monkeypatch):
    looks = "Seen from the top and from the bottom, it must be one plain rectangle, with no holes"
    view = {"of": "/World/Panel", "from": ["top", "bottom"]}
    script = Script(
        reply(
            proposing(
                size("300 mm", "160 mm", tolerance="1 mm"),
                P3="The panel is 300 mm wide and 160 mm high, within 1 mm.",
                P4="Its width runs along x and its height along y.",
            ),
            proposing({"ask": "Is it a plain rectangle?", "view": view}, ASK, P5=looks),
            intended_use=quoting(P2="judge whether the panel fits its opening")[0],
            background=[{"passage": "P2", "why": "It gives the use."}],
        ),
        {"answer": "consistent", "reasons": "Both views show a plain rectangle."},
    )
    monkeypatch.setattr("sceneproof.models.client.Remote", lambda *_: script)
    live = [[re.sub("^replay:.*", "openai:scripted", word) for word in each] for each in COMMANDS]
    walk(live, capsys)
    assert [question.role for question in script.questions] == ["interpreter", "judge"]
