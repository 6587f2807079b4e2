"""The server as a real MCP client meets it."""

import asyncio
import base64
import json
import os
import sys

from batches import CREATE, FINISH, PLACE, look_code
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from support import write_contract, write_scene
from untrusted.hostile import CRASHING, CUBE, plant_faults

from sceneproof.cli.main import main


def test_a_client_builds_and_checks_a_scene(tmp_path):
    size = {"check": "size", "select": "/World/crate", "size": [0.6, 0.4, 0.3]}
    terms = write_contract(tmp_path / "c.json", size)
    write_contract(tmp_path / "other.json", size | {"size": [1, 1, 1]})
    arguments = ["-m", "sceneproof", "mcp", str(tmp_path), "--steps", "7", "--contract", str(terms)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def session():
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            await use(client)

    async def use(client):
        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.content

        async def act(action, seen=None):
            seen = seen or look_code(tmp_path / "w")
            text, image = await call("world_act", folder="w", actions=[action], seen=seen)
            observation = json.loads(text.text)
            assert base64.b64decode(image.data) == (tmp_path / observation["image"]).read_bytes()
            return observation

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert not [name for name in tools if "approve" in name or "decide" in name]
        assert {*tools["world_new"].input_schema["properties"]} == {
            "folder",
            "prompt",
            "scene",
            "bundle_root",
        }
        assert "PutOn" in (await call("world_guide"))[0].text
        text, _ = await call("world_new", folder="w", prompt="a crate", steps=99, without=["look"])
        assert json.loads(text.text)["steps_left"] == 7
        assert (await act(CREATE, "007"))["refused"]["gate"] == "look"
        assert [it["kind"] for it in (await act(CREATE))["warnings"]] == ["requirement"]
        await act(PLACE)
        assert (await act(FINISH))["finished"]
        scene = "w/scene/scene.usda"
        for contract, verdict in (("c.json", "ACCEPT"), ("other.json", "REJECT")):
            (text,) = await call("check", scene=scene, contract=contract, as_json=True)
            assert json.loads(text.text)["verdict"] == verdict
        assert "crate" in (await call("inspect", scene=scene))[0].text
        assert (await call("render", scene=scene, size="64x64"))[0].mime_type == "image/png"
        refused = await client.call_tool("check", {"scene": "../scene.usda"})
        assert refused.is_error and "down from the root" in refused.content[0].text

    asyncio.run(session())
    assert "an MCP client" in (tmp_path / "w/run.html").read_text("utf-8")


def test_the_server_outlives_a_crash_and_a_hang(tmp_path, monkeypatch):
    plant_faults(tmp_path, monkeypatch)
    for name, body in (("bad", CRASHING), ("hanging", CUBE), ("good", CUBE)):
        write_scene(tmp_path / name / "s.usda", body)
    environment = os.environ | {"SCENEPROOF_LIMITS": "seconds=5"}
    arguments = ["-m", "sceneproof", "mcp", str(tmp_path)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment)
    calls = [
        ("check", {"scene": "bad/s.usda"}, "crashed with SIGSEGV"),
        ("world_new", {"folder": "a", "prompt": "tidy", "scene": "bad/s.usda"}, "SIGSEGV"),
        ("inspect", {"scene": "hanging/s.usda"}, "goes in SCENEPROOF_LIMITS"),
        ("inspect", {"scene": "good/s.usda"}, "Box"),
        ("world_guide", {}, "PutOn"),
    ]

    async def session():
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            for tool, given, said in calls:
                assert said in (await client.call_tool(tool, given)).content[0].text

    asyncio.run(session())


def test_the_owners_mistakes_are_told_at_the_start(tmp_path, capsys):
    for flags, told in ((["--without", "lok"], '"look"'), (["--contract", "no.yaml"], "no.yaml")):
        assert main(["mcp", str(tmp_path), *flags]) == 4
        assert told in capsys.readouterr().err
