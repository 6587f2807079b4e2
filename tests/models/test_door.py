"""Settings, the budget, recordings and the reading of replies. No server takes part."""

import json
from dataclasses import replace

import pytest
from pydantic import BaseModel

from sceneproof.basics.errors import InputError
from sceneproof.models.client import Model
from sceneproof.models.messages import (
    ModelError,
    OutOfTokens,
    Question,
    Reply,
    UnreadableReply,
    json_in,
)
from sceneproof.models.recording import read_calls
from sceneproof.models.settings import ModelSettings

QUESTION = Question("judge", "Count.", "A private brief")


class Count(BaseModel):
    legs: int


def scripted(*replies, **options):
    """The model, and the list of what it was asked."""
    waiting, asked = list(replies), []

    def backend(question, most_tokens):
        asked.append((question, most_tokens))
        return waiting.pop(0)

    return Model(ModelSettings("openai:script", **options), backend=backend), asked


@pytest.mark.parametrize(
    ("name", "route"),
    [
        ("gemini:x", ("gemini", "x")),
        ("claude-opus-4-5", ("anthropic", "claude-opus-4-5")),
        ("openai:ft:gpt-4o:a", ("openai", "ft:gpt-4o:a")),
    ],
)
def test_a_name_says_who_serves_it(name, route):
    assert ModelSettings(name).route == route


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "llava"}, "does not say who serves it"),
        ({"name": "openai:"}, "names no model"),
        ({"base_url": "localhost:8080"}, "must be an address"),
        ({"base_url": "http://localhost:port"}, "must be an address"),
        ({"base_url": "http://me:secret@localhost"}, "no password"),
        ({"base_url": "http://localhost/v1?key=secret"}, "no password"),
        ({"timeout": float("nan")}, "--timeout"),
        ({"retries": 99}, "--retries"),
        ({"token_budget": 0}, "--token-budget"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message) as caught:
        ModelSettings(**{"name": "openai:x"} | options)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("value", "message"), [(" ", "Set OPENAI_API_KEY"), ("a\nb", "no key has")]
)
def test_a_missing_or_mangled_key(monkeypatch, value, message):
    monkeypatch.setenv("OPENAI_API_KEY", value)
    with pytest.raises(InputError, match=message):
        ModelSettings("openai:x").key()


def test_the_budget_shortens_the_reply_then_stops_the_call_and_survives_a_restart(tmp_path):
    model, asked = scripted(Reply("a", 400, 50), Reply("b", 400, 50), token_budget=1000)
    model.record_to(tmp_path / "calls.jsonl")
    model.ask(QUESTION), model.ask(QUESTION)
    with pytest.raises(OutOfTokens, match="900 of 1,000"):
        model.ask(QUESTION)
    assert [most for _, most in asked] == [993, 543]
    again, _ = scripted(token_budget=1000)
    again.record_to(tmp_path / "calls.jsonl")
    with pytest.raises(OutOfTokens):
        again.ask(QUESTION)


def test_a_reply_that_the_budget_cut_off_is_not_the_models_fault():
    model, _ = scripted(Reply("{", 10, 990, "cut_off"), token_budget=1000)
    with pytest.raises(OutOfTokens):
        model.ask(QUESTION)


def test_a_server_that_counts_nothing_is_charged_an_estimate():
    model, _ = scripted(Reply("x" * 300))
    model.ask(replace(QUESTION, images=[b"picture"]))
    assert model.spent == 7 + 1600 + 100


def test_a_recording_holds_hashes_and_answers_only_its_own_questions(tmp_path):
    path = tmp_path / "calls.jsonl"
    model, _ = scripted(Reply("first", 5, 6), Reply("second", 7, 8))
    model.record_to(path)
    model.ask(QUESTION), model.ask(QUESTION)
    line = json.loads(path.read_text().splitlines()[0])
    assert (line["sceneproof"], line["model"], line["output_tokens"]) == (1, "openai:script", 6)
    assert line["inputs"]["text"].startswith("sha256:") and "private" not in path.read_text()
    replay = Model(ModelSettings(f"replay:{path}"))
    with pytest.raises(ModelError, match="differs in its images"):
        replay.ask(replace(QUESTION, images=[b"other"]))
    assert [replay.ask(QUESTION).text for _ in range(2)] == ["first", "second"]
    with pytest.raises(ModelError, match="no reply left"):
        replay.ask(QUESTION)


def test_a_line_torn_by_a_kill_is_dropped(tmp_path):
    path = tmp_path / "calls.jsonl"
    model, _ = scripted(Reply("first"), Reply("second"))
    model.record_to(path)
    model.ask(QUESTION)
    path.write_text(path.read_text() + '{"sceneproof": 1, "ro')
    assert len(read_calls(path)) == 1
    model.ask(QUESTION)
    assert [call.reply for call in read_calls(path)] == ["first", "second"]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"sceneproof": 2}\n', "Upgrade"), ("hello", ":1 is not a recorded call")],
)
def test_a_file_that_is_no_recording(tmp_path, text, message):
    (tmp_path / "calls.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        read_calls(tmp_path / "calls.jsonl")


@pytest.mark.parametrize(
    "text",
    [
        '{"legs": 4}',
        'At [0, 1] I see {one} chair.\n```json\n{"legs": 4}\n```\nDone.',
        '<think>{"legs": oops</think>{"legs": 4}',
        'Perhaps {"legs": 3}? No: {"legs": 4}',
    ],
)
def test_json_is_found_among_remarks(text):
    assert json_in(Reply(text)) == {"legs": 4}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(""), "is empty"),
        (Reply("Four."), "holds no JSON"),
        (Reply('{"actions": [{"type": "Finish"},]}'), "line 1, column 3"),
        (Reply('{"a":' * 100_000), "too deeply"),
        (Reply('{"legs": 4}', ending="cut_off"), "cut off"),
        (Reply("", ending="declined"), "declined"),
    ],
)
def test_an_unreadable_reply_is_explained(reply, message):
    with pytest.raises(UnreadableReply, match=message):
        json_in(reply)


def test_a_reply_of_the_wrong_shape_is_asked_for_once_more():
    model, asked = scripted(Reply('{"legs": "many"}'), Reply('{"legs": 4}'), Reply("?"), Reply("?"))
    assert model.ask_for(Count, QUESTION) == Count(legs=4)
    assert "legs: Input should be a valid integer" in asked[1][0].text
    with pytest.raises(UnreadableReply):
        model.ask_for(Count, QUESTION)
    assert len(asked) == 4
