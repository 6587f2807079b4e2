"""Follows a page as its reader would, in the working directory and in this process."""

import json
import re
import runpy
import sys
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from batches import CREATE, FINISH, PLACE, batch
from manual.exemptions import is_elsewhere, is_exempt
from manual.pages import Block
from models.loopback import Says, serving

import sceneproof
from sceneproof.cli.main import check_3d, main

PROGRAMS = {"sceneproof": main, "check-3d": check_3d}


class Reader:
    def __init__(self):
        self.actions, self.printed = None, None
        Path("run.log").write_text("Loaded with 40 kg. It sags by 0.2 mm.\n", encoding="utf-8")

    def follow(self, steps):
        for step in steps:
            printed, self.printed = self.printed, None
            if isinstance(step, Block):
                self._read(step, printed)
            elif not (is_elsewhere(step) or is_exempt(step)):
                self._run(step)

    def _read(self, block, printed):
        if block.language == "python":
            names = {"__name__": "page"}
            exec(block.text, names)
            for name in [each for each in names if each.startswith("test_")]:
                names[name]()
        elif block.language == "text" and printed is not None:
            shown = block.text.removesuffix("…\n")
            assert (printed if shown == block.text else printed[: len(shown)]) == shown
        elif block.language == "json" and '"actions"' in block.text:
            self.actions = json.loads(block.text)["actions"]
        elif named := re.match(r"# (\w+\.yaml)\n", block.text):
            text = block.text
            if "REVISION" in text:
                revision = sceneproof.check("examples/panel/repaired.usda").revision
                text = text.replace("REVISION", revision)
            Path(named[1]).write_text(text, encoding="utf-8")

    def _run(self, command):
        words = command.words[2:] if command.words[:2] == ["scripts/uv", "run"] else command.words
        program, *words = words
        if program == "python" and words[0].startswith("examples/"):
            with patch.object(sys, "argv", words), patch.object(sys, "path", sys.path.copy()):
                runpy.run_path(words[0], run_name="__main__")
            return
        assert program in PROGRAMS, f"No test runs `{command}`. See tests/manual/exemptions.py."
        if words[:2] == ["world", "act"]:
            Path(words[3]).write_text(batch(Path(words[2]), *self.actions), encoding="utf-8")
        words, _, target = (part.split("\0") for part in "\0".join(words).partition("\0>\0"))
        out, errors = StringIO(), StringIO()
        with _standing_in(words) as called, redirect_stdout(out), redirect_stderr(errors):
            code = PROGRAMS[program](called)
        self.printed = out.getvalue()
        if target[0]:
            Path(target[0]).write_text(self.printed, encoding="utf-8")
        said = f"{command}\n{self.printed}{errors.getvalue()}"
        verdict = sceneproof.Verdict.__members__.get(re.match(r"\w*", command.comment)[0])
        assert code == (verdict.exit_code if verdict else 0), said
        if verdict and code == 0:  # ACCEPT and UNSCOPED share a code.
            assert self.printed.startswith(verdict), said


def _standing_in(words):
    """The arguments, with something on loopback in place of any server that they name."""
    if "--scheduler" in words:
        return _cluster(words)
    if "--model" in words and not _value(words, "--model").startswith("replay:"):
        return _model(words)
    assert not any("://" in word for word in words), f"Nothing stands in for a server of {words}."
    return nullcontext(words)


def _value(words, flag):
    return words[words.index(flag) + 1]


class _Building(list):
    """A script whose replies quote the look code that is in force when each is asked for."""

    def pop(self, index):
        return Says(batch(self.folder, super().pop(index)))


@contextmanager
def _model(words):
    assert words[0] == "build", f"Give {words} a recording, with --model replay:FILE."
    with serving() as server:
        server.script = _Building([CREATE, PLACE, FINISH])
        server.script.folder = Path(_value(words, "--out"))
        yield [*words, "--base-url", server.url]


@contextmanager
def _cluster(words):
    from distributed import LocalCluster

    small = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(protocol="tcp://", host="127.0.0.1", **small) as cluster:
        shown = _value(words, "--scheduler")
        yield [cluster.scheduler_address if word == shown else word for word in words]
