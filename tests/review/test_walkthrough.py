"""The dairy's walk-through in the docs, run as it is written, on a real model's recording."""

import json
import re
import shlex
import shutil
from pathlib import Path

from support import ROOT

from sceneproof.cli.main import main

EXITS = {"": 0, "ACCEPT": 0, "NEEDS_REVIEW": 3}


def test_the_dairy_goes_through_triage_to_accept(job, capsys):
    shutil.copytree(ROOT / "examples/dairy", "examples/dairy")
    page = (ROOT / "docs/review.md").read_text("utf-8").partition("An example of triage")[2]
    setting, *lines = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines()
    for line in lines:
        command, _, verdict = line.replace("$D", setting.removeprefix("D=")).partition("  # ")
        assert main(shlex.split(command)[1:]) == EXITS[verdict], capsys.readouterr()
    result = json.loads(Path("out/result.json").read_text("utf-8"))
    rows = {row["id"]: row for row in result["requirements"] if row["kind"] == "declared"}
    assert result["approval"] == "recorded" and len(rows) == 4
    assert all(row["opinion"]["quotes"] for row in rows.values())
    routes = rows["declared.pipe-routes"]
    assert (routes["opinion"]["risk"], routes["decision"]["by"]) == ("high", "owner")
    assert [name for name, row in rows.items() if row["policy"]["closed"]] == ["declared.bottles"]
    assert rows["declared.colour-bands"]["status"] == "UNKNOWN"
