"""Each provider's real client, against a server on loopback."""

import asyncio
import base64
import json
import logging
import socket
import sys
import time
import traceback
from types import SimpleNamespace

import pytest
from models.loopback import DROP, HANG, Raw, Says, failure, serving

from sceneproof.basics.errors import InputError
from sceneproof.models import client
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, Question, Reply
from sceneproof.models.settings import ModelSettings

KEY = "made-up-key-0123456789"
PICTURE = b"\x89PNG\r\n\x1a\n made up"
SCHEMA = {"type": "object", "properties": {"legs": {"type": "integer"}}, "required": ["legs"]}
QUESTION = Question("judge", "Count with care.", "How many legs?", [PICTURE], SCHEMA)
NAMES = ["openai:gpt-5", "anthropic:claude-sonnet-4-5", "gemini:gemini-2.5-pro"]
each_provider = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setenv("SCENEPROOF_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    waited = []
    monkeypatch.setattr(
        client, "time", SimpleNamespace(sleep=waited.append, monotonic=time.monotonic)
    )
    return waited


def model(name, server, **options):
    return Model(ModelSettings(name, server.url, **options))


@each_provider
@pytest.mark.parametrize("output", ["prompted", "native", "tool", "text"])
def test_a_question_arrives_whole_in_every_output_mode(name, output):
    with serving(Says({"legs": 4} if output == "tool" else '{"legs": 4}')) as server:
        reply = model(name, server, output=output, reply_tokens=777).ask(QUESTION)
    assert json.loads(reply.text) == {"legs": 4}
    assert (reply.input_tokens, reply.output_tokens, reply.ending) == (100, 20, "complete")
    [heard] = server.heard
    sent = json.dumps(heard.body)
    for piece in ("Count with care.", "How many legs?", base64.b64encode(PICTURE).decode(), "777"):
        assert piece in sent
    assert ("integer" in sent.lower()) == (output != "text")
    assert ("tools" in heard.body) == (output == "tool")
    assert ('\\"legs\\"' in sent) == (output == "prompted")
    assert KEY in str(heard.headers) and KEY not in sent + heard.path


@each_provider
@pytest.mark.parametrize("ending", ["cut_off", "declined"])
def test_an_unfinished_reply_says_so(name, ending):
    with serving(Says('{"le', ending)) as server:
        assert model(name, server).ask(QUESTION).ending == ending


@each_provider
def test_passing_failures_are_tried_again(name, pauses):
    script = failure(429, "slow down", retry_after="7"), DROP, Raw(200, "<html>"), Says("fine")
    notes = []
    with serving(*script) as server:
        reply = Model(ModelSettings(name, server.url), notify=notes.append).ask(QUESTION)
    assert reply == Reply("fine", 100, 20)
    assert pauses == [7, 4, 8]
    assert notes[0] == f"{name} is busy or failing (HTTP 429: slow down); trying again in 7 s"


@each_provider
def test_retries_and_pauses_are_bounded(name, pauses):
    with (
        serving(*[failure(503, "down", retry_after="3000")] * 9) as server,
        pytest.raises(ModelError, match=r"HTTP 503: down\) \(3 attempts\)\. Try again later"),
    ):
        model(name, server, retries=2).ask(QUESTION)
    assert len(server.heard) == 3 and pauses == [60, 60]


@each_provider
@pytest.mark.parametrize(
    ("status", "fix"),
    [(401, "Check SCENEPROOF_API_KEY"), (404, "Check --model"), (400, "--output")],
)
def test_a_lasting_failure_is_named_at_once_and_without_the_key(name, status, fix, caplog):
    caplog.set_level(logging.INFO)
    with serving(failure(status, f"no,\n{KEY}")) as server, pytest.raises(ModelError) as caught:
        model(name, server).ask(QUESTION)
    assert fix in str(caught.value) and "no, [key]" in str(caught.value)
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caplog.text
    assert len(server.heard) == 1


@each_provider
def test_a_silent_server_times_out(name):
    with serving(HANG) as server, pytest.raises(ModelError, match=r"within 0\.2 s\. Raise --time"):
        model(name, server, timeout=0.2, retries=0).ask(QUESTION)


@each_provider
def test_a_server_that_does_not_run(name):
    with socket.socket() as held:  # Bound and not listening, so the port is ours and refuses.
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"cannot be reached at {url}"):
            Model(ModelSettings(name, url, retries=0)).ask(QUESTION)


@each_provider
def test_a_providers_key_goes_to_no_other_server(name, monkeypatch):
    monkeypatch.delenv("SCENEPROOF_API_KEY")
    for variable in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE"):
        monkeypatch.setenv(f"{variable}_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    with serving(Says("fine")) as server:
        model(name, server).ask(QUESTION)
    assert KEY not in str(server.heard)


def test_an_echoed_key_is_not_recorded(tmp_path):
    with serving(Says(f"you sent {KEY}")) as server:
        door = model("local", server)
        door.record_to(tmp_path / "calls.jsonl")
        assert door.ask(QUESTION).text == "you sent [key]"
    assert KEY not in (tmp_path / "calls.jsonl").read_text()


def test_a_call_from_inside_an_event_loop():
    async def notebook(door):
        return door.ask(QUESTION).text

    with serving(Says("fine")) as server:
        assert asyncio.run(notebook(model("qwen2.5vl:7b", server))) == "fine"
    assert server.heard[0].body["model"] == "qwen2.5vl:7b"
    assert "max_tokens" in server.heard[0].body


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sceneproof.models.providers", None)
    with pytest.raises(InputError, match=r'pip install "\.\[models\]"'):
        Model(ModelSettings("openai:gpt-5"))
