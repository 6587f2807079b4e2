"""`build` against a real server, which SCENEPROOF_TEST_URL names. See docs/development.md."""

import json
import os

import pytest

from sceneproof.cli.main import main
from sceneproof.models.recording import read_calls
from sceneproof.workflows.worlds.world import open_world

URL = os.environ.get("SCENEPROOF_TEST_URL")


@pytest.mark.skipif(not URL, reason="set SCENEPROOF_TEST_URL to a local vision model's server")
def test_a_real_model_is_shown_each_step_and_held_to_the_schema(tmp_path):
    """It proves the plumbing. A small model is not expected to build anything."""
    folder, name = tmp_path / "w", os.environ.get("SCENEPROOF_TEST_MODEL", "local")
    flags = f"--model {name} --base-url {URL} --output native --reply-tokens 32 --timeout 900"
    code = main(["build", "a wooden crate", "--out", str(folder), "--steps", "1", *flags.split()])
    assert code in (0, 2)
    calls = [call for call in read_calls(folder / "calls.jsonl") if call.role == "builder"]
    assert len(calls) == open_world(folder).show().step >= 2
    for call in calls:
        assert len(call.inputs.images) == 1 and call.input_tokens > 1000
        assert call.reply.lstrip().startswith("{")
        assert call.ending == "cut_off" or json.loads(call.reply)["actions"]
    assert main(["world", "replay", str(folder), str(tmp_path / "again")]) == 0
