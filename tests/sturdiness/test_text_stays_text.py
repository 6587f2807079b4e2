"""One odd text goes into every field that people and models fill, and through every command."""

import json
import re
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from builder.driving import action, crate, send, start
from models.loopback import Raw, Says, failure, serving
from review.advising import judged, sorted_as
from review.conftest import job, model, typing  # noqa: F401
from storyboard.conftest import small_pictures  # noqa: F401
from support import attribute, box, write_contract, write_scene

from sceneproof.cli.main import main

ODD = "=1+1 <img src=x onerror=f()> [/b][red]{{7*7}} \x1b[2J\x9b2J\x07\u202e end"
KEY = "sk-Zq9/w+Xv7TUrn3="


def plain(text, shown="[/b][red]{{7*7}}"):
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", text), text[:2000]
    assert shown in text
    return text


def page(path):
    assert "<img src=x" not in plain(Path(path).read_text("utf-8"), "&lt;img src=x")


@pytest.fixture
def run(capsys):
    def printed(*words, codes=(0, 2, 3)):
        capsys.readouterr()
        code, said = main([*map(str, words)]), "".join(capsys.readouterr())
        assert code in codes, said
        return said

    return printed


def test_in_a_review(job, model, typing, run):  # noqa: F811
    tag = {"check": "attribute", "select": "/World/Cabinet", "name": "tag", "equals": ODD}
    ask = job.ask("front") | {"ask": ODD}
    rows = {"id": "tag", "says": ODD, **tag}, ask, {"id": "load", "evidence": ODD}
    job.contract(*rows, {"id": "gap", "gap": ODD}, intended_use=ODD)
    items = [{"id": "guess", "says": ODD, "basis": ODD}]
    Path("declared.json").write_text(json.dumps({"sceneproof": 1, "declared": items}))
    scene, review, by = "job/scene.usda", ("--review", "review"), ("--by", "owner")
    terms = (scene, "--contract", "contract.json", "--declared", "declared.json")
    plain(run("approve", "contract.json", *review, *by, "--yes"))
    model.will(judged("concern", reasons=ODD))
    plain(run("check", *terms, *review, "--mode", "both", "--model", "openai:m"))
    model.will(sorted_as("needs_person", quote=ODD, reasons=ODD, could_go_wrong=ODD, missing=[ODD]))
    plain(run("triage", *review, "--model", "openai:m"))
    typing("", "", "")
    plain(run("decide", "declared.guess", *review, *by, codes=(0, 4)))
    run("decide", "front", "reject", *review, *by, "--note", ODD)
    files = ("--out", "out", "--junit", "a.xml", "--markdown", "a.md", "--json")
    assert json.loads(plain(run("check", *terms, *review, *files)))["intended_use"] == ODD
    page("out/report.html")
    plain("".join(ElementTree.parse("a.xml").getroot().itertext()))
    assert "<img" not in re.sub("`[^`]*`", "", plain(Path("a.md").read_text("utf-8")))
    model.will({"questions": [{"question": ODD, "citations": []}]})
    plain(run("audit", *terms, "--model", "openai:m", "--record", "calls.jsonl"))


@pytest.mark.skipif(sys.platform == "win32", reason="no file can have such a name")
def test_in_a_files_name(job, run):  # noqa: F811
    name = ODD.replace("/", "")
    scene = write_scene(Path("many", f"{name}.usda"), box("Body", more=attribute("int", "n", 1)))
    write_contract(Path("size.json"), {"check": "size", "select": "//Body", "size": [1, 1, 1]})
    shown = "[b][red]{{7*7}}"
    plain(run("inspect", scene), shown)
    plain(run("probe", scene, "--contract", "size.json", "--faults", 1), shown)
    write_contract(Path("size.json"), {"check": "size", "select": "//Body", "size": [2, 1, 1]})
    plain(run("batch", "many", "--contract", "size.json", "--out", "all", "--jobs", 1), shown)
    page("all/index.html")
    assert f"\"'{name[:4]}" in plain(Path("all/batch.csv").read_text("utf-8"), shown)
    assert shown in ElementTree.parse("all/junit.xml").find(".//testcase").get("name")


def test_in_a_world_and_its_storyboard(tmp_path, run):
    world = start(tmp_path, without=["plan", "overlays", "mixing", "sight"])
    made = crate()
    made["args"]["description"] = ODD
    send(world, made, action("Place", "crate", [0, 0, 0.15]))
    assert json.loads(plain(run("world", "tell", world.folder, ODD)))["instructions"] == [ODD]
    run("shots", "next", world.folder, ODD)
    send(world, action("Shot", name="a", subject="crate"))
    send(world, action("Describe", "a", ODD))
    plain(run("shots", "list", world.folder))
    run("shots", "sheet", world.folder, tmp_path / "sheet.html")
    page(tmp_path / "sheet.html")
    page(world.folder / "run.html")


def test_a_producers_words_are_text_and_its_keys_are_struck_out(job, run, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    job.approve()
    said = f"os.environ['OPENAI_API_KEY'] + {ODD!a}"
    Path("producer.py").write_text(f"import os, sys\nsys.exit({said})")
    terms = ("--contract", "contract.json", "--review", "review", "--out", "made")
    producer = shlex.join([sys.executable, "-X", "utf8", "producer.py"])
    told = plain(run("make", "--prompt", ODD, *terms, "--producer", producer, codes=[4]))
    assert "[key]" in told
    page("made/make.html")
    assert_nowhere(Path("made"), told)


@pytest.mark.parametrize(
    "answer",
    [
        Says(json.dumps([action("Create", "crate", KEY, [{"shape": "box", "size": 1}])])),
        failure(400, "no /v1?key=sk-Zq9%2Fw%2BXv7TUrn3%3D"),
        Raw(401, json.dumps({"bad": KEY}).replace("/", "\\/") + " <br>"),
    ],
    ids=["reply", "address", "escaped"],
)
def test_a_key_that_a_server_echoes_is_kept_nowhere(tmp_path, run, monkeypatch, answer):
    monkeypatch.setenv("SCENEPROOF_API_KEY", KEY)
    with serving(answer) as server:
        flags = ("--model", "m", "--base-url", server.url, "--steps", 1, "--retries", 0)
        told = run("build", "a crate", "--out", tmp_path / "w", *flags, codes=(2, 3, 4))
    assert KEY in str(server.heard[0].headers)
    assert "[key]" in (tmp_path / "w" / "run.html").read_text("utf-8")
    assert_nowhere(tmp_path, told)


def assert_nowhere(folder, printed):
    kept = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(b"Xv7TUrn3" in each for each in (*kept, printed.encode()))
