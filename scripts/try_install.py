"""Installs Sceneproof outside the checkout, with no extras, and uses it as a new user would.

    python scripts/try_install.py wheel --python python3.13
    python scripts/try_install.py git

`wheel` builds the working tree, and `git` installs the last commit. Each compiles the kernels
anew, so it takes some minutes. It needs only the standard library, and a package index.
"""

import argparse
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PANEL = "panel/repaired.usda"
STOOL = [{"shape": "cylinder", "size": [0.3, 0.3, 0.45], "texture": "oak"}]
SIGN = [{"shape": "text", "text": "Exit", "size": [0.4, 0.02, 0.15]}]
BATCHES = [
    [
        {"type": "Create", "args": {"name": "stool", "description": "a stool", "parts": STOOL}},
        {"type": "Create", "args": {"name": "sign", "description": "a sign", "parts": SIGN}},
    ],
    [
        {"type": "Place", "args": {"name": "stool", "position": [0, 0, 0]}},
        {"type": "PutOn", "args": ["sign", "stool"]},
    ],
    [{"type": "Finish"}],
]
CHECKS_WITH_EXTRAS = {
    "ocr": {"check": "legible", "select": "/World/Panel", "text": "A", "view": {"from": "top"}},
    "physics": {"check": "stable", "select": "/World/Panel"},
    "nvidia": {"check": "nvidia"},
    "simready": {"check": "simready", "profile": "Robotics-Prop"},
}
MODEL = "--model absent --base-url http://ADDRESS/v1"
COMMANDS_WITH_EXTRAS = [
    ("mcp", "mcp ."),
    ("models", f"build chair --out chair {MODEL}"),
    ("models", f"prepare panel/brief.md --scene {PANEL} --out a.yaml {MODEL}"),
    ("models", f"audit {PANEL} --record audit.jsonl {MODEL}"),
    ("models", f"check {PANEL} --contract ask.json --review review --out seen --mode both {MODEL}"),
    ("models", f"triage --review review {MODEL}"),
    ("models", f"make --prompt panel --contract ask.json --review review --out made {MODEL}"),
    ("pdf", f"prepare brief.pdf --scene {PANEL} --out b.yaml {MODEL}"),
    ("cluster", "batch panel --out many --scheduler tcp://ADDRESS"),
    ("physics", "world new steady --prompt chair --stable"),
]


class Trial:
    """A folder with an environment of its own, and whatever went wrong in it."""

    def __init__(self, folder: Path, python: str) -> None:
        self.folder, self.faults = folder, []
        subprocess.run([python, "-m", "venv", folder / "env"], check=True)
        self.bin = folder / "env" / ("Scripts" if os.name == "nt" else "bin")

    def pip(self, *words: str | Path) -> None:
        quiet = ["--quiet", "--disable-pip-version-check"]
        subprocess.run([self.bin / "pip", *words, *quiet], cwd=self.folder, check=True)

    def run(self, line: str, code: int = 0, says: str = "", writes: str = "") -> None:
        program, *words = shlex.split(line)
        done = subprocess.run(
            [self.bin / program, *words],
            cwd=self.folder,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        said = done.stdout + done.stderr
        good = done.returncode == code and says in " ".join(said.split())
        good = good and (self.folder / writes).exists()
        print("ok    " if good else "FAILED", line, flush=True)
        if not good:
            self.faults.append(line)
            print(f"It exited {done.returncode}, and said:\n{said}", flush=True)

    def write(self, name: str, document: object) -> None:
        (self.folder / name).write_text(json.dumps(document), encoding="utf-8")


def install(trial: Trial, source: str) -> None:
    if source == "git":
        trial.pip("install", f"git+{ROOT.as_uri()}")
    else:
        trial.pip("wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
        trial.pip("install", *(trial.folder / "dist").glob("*.whl"))


def check_and_render(trial: Trial) -> None:
    shutil.copytree(ROOT / "examples" / "panel", trial.folder / "panel")
    contract = "--contract panel/contract.yaml"
    trial.run("sceneproof --version")
    trial.run(f"sceneproof check panel/scene.usda {contract} --out out", 2, "60 mm too narrow")
    report = trial.folder / "out" / "report.html"
    if not report.is_file() or "data:image/" not in report.read_text(encoding="utf-8"):
        trial.faults.append("the report has no picture")
    paths = "--bundle-root panel --contract contract.yaml --candidate repaired.usda"
    trial.run(f"check-3d {paths} --out accepted", says="ACCEPT")
    trial.run(f"sceneproof render {PANEL} --labels --out view.png", writes="view.png")


def build(trial: Trial) -> None:
    # A script cannot read the look code off a picture.
    trial.run("sceneproof world new room --prompt 'A sign on a stool' --without look")
    trial.run("sceneproof world guide room", says="PutOn")
    for actions in BATCHES:
        trial.write("batch.json", {"actions": actions})
        trial.run("sceneproof world act room batch.json", writes="room/run.html")
    for name in ("room.usdz", "room.glb"):
        trial.run(f"sceneproof world export room {name}", writes=name)
    trial.run("sceneproof check room.usdz", says="UNSCOPED")


def go_without_extras(trial: Trial) -> None:
    for extra, check in CHECKS_WITH_EXTRAS.items():
        trial.write(f"{extra}.json", {"sceneproof": 1, "requirements": [{"id": "a", **check}]})
        trial.run(f"sceneproof check {PANEL} --contract {extra}.json", 4, f'install ".[{extra}]"')
    ask, choice = {"id": "a", "ask": "Is it plain?"}, {"id": "b", "says": "It is thin"}
    trial.write("ask.json", {"sceneproof": 1, "requirements": [ask], "declared": [choice]})
    trial.run("sceneproof approve ask.json --review review --by owner --yes")
    (trial.folder / "brief.pdf").write_bytes(b"%PDF-1.4\n")
    # Nothing should be called. If something is, it finds only this port, which does not listen.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        for extra, command in COMMANDS_WITH_EXTRAS:
            line = command.replace("ADDRESS", f"127.0.0.1:{held.getsockname()[1]}")
            trial.run(f"sceneproof {line}", 4, f'install ".[{extra}]"')


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", choices=["wheel", "git"])
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is not removed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(Path(options.keep or scratch).resolve(), options.python)
        install(trial, options.source)
        for part in (check_and_render, build, go_without_extras):
            part(trial)
    print("\n".join(["These failed:", *trial.faults]) if trial.faults else "It all works.")
    return 1 if trial.faults else 0


if __name__ == "__main__":
    sys.exit(main())
