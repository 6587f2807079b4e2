"""One job: a delivery, its contract and its review folder, driven as from a shell."""

import io
import shlex
from itertools import count
from pathlib import Path

import pytest
from PIL import Image, ImageDraw
from review.advising import Script
from support import box, group, write_contract, write_scene

import sceneproof
from sceneproof.cli import console
from sceneproof.cli.main import main
from sceneproof.models import client
from sceneproof.report import illustration
from sceneproof.report.exhibits import Exhibits

RED = "color3f[] primvars:displayColor = [(1, 0, 0)]"


class Job:
    size = (320, 180)

    def __init__(self, capsys):
        self._capsys, self._runs = capsys, count(1)
        self.deliver()
        self.contract(self.ask("front"), self.ask("rear"), {"id": "load", "evidence": "A load run"})

    def deliver(self, more="", handle=0.7, **stage):
        """A cabinet with a red handle on its front."""
        grip = box("Handle", (handle, -0.1, 0.4), (handle + 0.1, 0, 0.7), RED)
        write_scene(Path("job/scene.usda"), group("Cabinet", box("Body"), grip) + more, **stage)

    def ask(self, side, of="/World/Cabinet", **more):
        view = {"of": of, "from": side}
        return {"id": side, "ask": "Is it tidy?", "view": view, "size": self.size, **more}

    def contract(self, *rows, **top):
        size = {"id": "size", "check": "size", "select": "//Body", "size": [1, 1, 1]}
        write_contract(Path("contract.json"), size, *rows, **top)

    def check(self, draw=False, review="review", **more):
        self.out = Path(f"out{next(self._runs)}") if draw else None
        scene = "job/scene.usda"
        return sceneproof.check(
            scene, contract="contract.json", review=review, out=self.out, **more
        )

    def picture(self, name, at=40, size=None):
        """Stands for a render made elsewhere."""
        image = Image.new("RGB", self.size, "lightgrey")
        ImageDraw.Draw(image).ellipse((at, 40, at + 90, 130), "navy")
        image.resize(size or self.size).save(name)

    def run(self, line):
        """What a command that succeeds prints."""
        code, printed = self._call(line)
        assert code == 0, printed.err
        return printed.out + printed.err

    def approve(self, more=""):
        return self.run(f"approve contract.json --by owner --yes {more}")

    def refused(self, line):
        """The one line of a command that fails, and that must leave the record as it was."""
        before = self._record()
        code, printed = self._call(line)
        assert (code, printed.out, printed.err.count("\n")) == (4, "", 1), printed
        assert self._record() == before
        return printed.err

    def _call(self, line):
        self._capsys.readouterr()
        code = main(shlex.split(line if "--review" in line else f"{line} --review review"))
        return code, self._capsys.readouterr()

    def _record(self):
        return {path: path.read_bytes() for path in Path("review").rglob("*") if path.is_file()}


@pytest.fixture
def job(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(console, "_PATIENCE", None)
    # The report's own pictures are slow, and are tested with the report.
    monkeypatch.setattr(illustration, "illustrate", lambda *_: (Exhibits(), None))
    return Job(capsys)


@pytest.fixture
def model(monkeypatch):
    script = Script()
    monkeypatch.setattr(client, "Remote", lambda *_: script)
    return script


@pytest.fixture
def typing(monkeypatch):
    """Lines typed at a terminal."""

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    return lambda *lines: monkeypatch.setattr("sys.stdin", Terminal("\n".join([*lines, ""])))
