"""Every command that the manual shows is run, or is listed with the reason why not."""

import asyncio
import json
import re
import shlex
import shutil
import sysconfig
import tomllib
from pathlib import Path

import pytest
from manual.exemptions import NOT_RUN, RUN_ELSEWHERE, is_exempt
from manual.pages import PAGES, PROGRAM, Command, blocks, commands, spans, steps, text_of
from manual.reader import Reader
from storyboard.conftest import small_pictures  # noqa: F401 - a fixture.
from support import ROOT

from sceneproof.cli.main import app, main

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.fixture
def reader(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return Reader()


@pytest.mark.parametrize("page", PAGES)
def test_a_reader_can_follow_the_page(reader, page):
    reader.follow(steps(page))


@pytest.mark.parametrize(("text", "cause"), [
    ("```sh\nusdview scene.usda\n```", "No test runs"),
    ("```bash\nsceneproof checks\n```", "mark the block"),
    ("```sh\nsceneproof checks --colour\n```", "--colour"),
    ("```sh\nsceneproof check examples/panel/scene.usda  # ACCEPT\n```", "UNSCOPED"),
    ("```sh\nsceneproof checks size\n```\n```text\nSomething else\n```", None),
])  # fmt: skip
def test_a_wrong_page_fails(reader, text, cause):
    with pytest.raises(AssertionError, match=cause):
        reader.follow(steps("new.md", text))


@pytest.mark.parametrize(("page", "section", "count", "test"), RUN_ELSEWHERE)
def test_what_another_test_runs_has_not_grown(page, section, count, test):
    file, name = test.split("::")
    source = (ROOT / "tests" / file).read_text(encoding="utf-8")
    assert f"def {name}(" in source and Path(page).name in source
    assert len(commands(page, section)) == count


def test_what_is_not_run_names_real_files_and_flags():
    exempt = [each for page in PAGES for each in commands(page) if is_exempt(each)]
    assert [it for it in NOT_RUN if not any(re.fullmatch(it, str(each)) for each in exempt)] == []
    for command in exempt:
        parse(command)


def parse(command):
    if command.words[0] == "sceneproof":
        app.parse_args(command.words[1:], exit_on_error=False)
    for extras in re.findall(r"\.\[(.*)\]", str(command)):
        assert set(extras.split(",")) <= set(PROJECT["optional-dependencies"])
    for index, word in enumerate(command.words):
        if re.match(r"(\./)?(benchmarks|examples|scripts|studies|tests|\.ci)/", word):
            assert (ROOT / word).exists(), command
        if word.endswith(".py") and not word.startswith("tests/"):
            source = (ROOT / word).read_text(encoding="utf-8")
            flags = [each for each in command.words[index:] if each.startswith("--")]
            assert [flag for flag in flags if f'"{flag}"' not in source] == [], command


def test_prose_only_names_commands_and_leaves_their_arguments_to_blocks(capsys):
    for span in {span for page in PAGES for span in spans(page) if PROGRAM.match(span)}:
        command = Command("", "", shlex.split(span))
        if is_exempt(command):
            parse(command)
        elif not re.fullmatch(r"scripts/uv run|python( -P)? -m sceneproof", span):  # Launchers.
            assert re.fullmatch("sceneproof( [a-z]+)+", span), f"Move `{span}` to an sh block."
            main([*command.words[1:], "--help"])
            assert capsys.readouterr().out.startswith(f"Usage: {span} "), span


def test_the_mcp_set_up_starts_a_server_with_the_tools_that_are_listed(tmp_path):
    from mcp import ClientSession, StdioServerParameters
    from mcp.client.stdio import stdio_client

    (shown,) = blocks("docs/building.md", "Connect an assistant", "json")
    entry = json.loads(shown)["mcpServers"]["sceneproof"]
    server = StdioServerParameters(
        command=shutil.which(entry["command"], path=sysconfig.get_path("scripts")),
        args=[*entry["args"][:-1], str(tmp_path)],
    )

    async def tools():
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            return {tool.name for tool in (await client.list_tools()).tools}

    section = text_of("docs/building.md").partition("## Connect an assistant")[2].split("\n## ")[0]
    listed = re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)
    assert asyncio.run(tools()) == set(listed)
