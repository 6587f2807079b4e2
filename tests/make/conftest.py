"""One job, driven as from a shell."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from support import box, write_contract, write_scene

from sceneproof.basics.worker import Worker
from sceneproof.cli import console
from sceneproof.cli.main import main
from sceneproof.models import client
from sceneproof.report import illustration
from sceneproof.report.exhibits import Exhibits

_PRODUCER = """
import json, os, pathlib, shutil, sys
out, number = pathlib.Path(os.environ["SCENEPROOF_OUT"]), os.environ["SCENEPROOF_ROUND"]
with open("runs.log", "a") as log:
    log.write(number)
shutil.copy(f"planned/{number}.usda", out / "scene.usda")
"""


class Job:
    """Its contract asks for a crate 2 m wide."""

    def __init__(self, capsys):
        self._capsys = capsys
        self.contract()
        self.approve()

    def contract(self, *rows, width=2, **top):
        wide = {
            "id": "wide",
            "check": "size",
            "select": "/World/crate",
            "size": [width, None, None],
        }
        write_contract(Path("contract.json"), wide, *rows, **top)

    def approve(self, more=""):
        assert self.run(f"approve contract.json --review review --by owner --yes {more}") == 0

    def plan(self, *widths, then=""):
        """The producer delivers a crate of each width in turn, and `then` runs."""
        for number, width in enumerate(widths, 1):
            body = width if isinstance(width, str) else box("crate", high=(width, 1, 1))
            write_scene(Path(f"planned/{number}.usda"), body)
        Path("producer.py").write_text(_PRODUCER + then)

    def line(self, more="", producer="producer.py"):
        command = shlex.quote(f"{shlex.quote(sys.executable)} {producer}")
        given = "" if "--model" in more else f"--producer {command}"
        terms = "--prompt 'A crate' --contract contract.json --review review --out job"
        return f"make {terms} {given} {more}"

    def make(self, more="", **options):
        return self.run(self.line(more, **options))

    def run(self, line):
        self._capsys.readouterr()
        code = main(shlex.split(line))
        self.said = "".join(self._capsys.readouterr())
        return code

    @property
    def journal(self):
        return self.read("make.json")

    @property
    def verdicts(self):
        return [each["verdict"] for each in self.journal["rounds"]]

    @property
    def cause(self):
        return self.journal["stop"]["cause"]

    @property
    def runs(self):
        return Path("runs.log").read_text()

    def read(self, name):
        return json.loads(Path("job", name).read_text("utf-8"))


@pytest.fixture
def job(tmp_path, monkeypatch, capsys, request):
    """Checks run in this process, where stand-ins apply, unless the module sets `REAL_WORKER`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(console, "_PATIENCE", None)
    # The report's own pictures are slow, and are tested with the report.
    monkeypatch.setattr(illustration, "illustrate", lambda *_: (Exhibits(), None))
    if not getattr(request.module, "REAL_WORKER", False):
        monkeypatch.setattr(Worker, "run", lambda _, task, *limits, **options: task())
    return Job(capsys)


@pytest.fixture
def serve(monkeypatch):
    """Stands a function in for a live model."""
    return lambda backend: monkeypatch.setattr(client, "Remote", lambda *_: backend)
