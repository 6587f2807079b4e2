"""Runs docs/walkthrough.md against a real model, and keeps its replies and the commands' output.

    python scripts/record_walkthrough.py --model anthropic:NAME
    python scripts/record_walkthrough.py --model NAME --base-url URL --timeout 1800

Nothing in the project changes unless every command ends as the page says.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from sceneproof.acceptance.contract import Ask, read_contract

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "walkthrough.md"
PANEL = Path("examples", "panel")
STEP = re.compile(r"```sh\nsceneproof (.*)\n```\n(?:\n```text\n(?s:.*?)```\n)?")
EXITS = [0, 2, 0, 3, 3, 0, 0]
RECORDINGS = {"prepare.jsonl": "contract.calls.jsonl", "judge.jsonl": "review/calls.jsonl"}


def walk(page: str, folder: Path, model: list[str] | None) -> str:
    """The page with each command's output. Without a `model`, the commands run as they stand."""
    exits = iter(EXITS)

    def step(found: re.Match[str]) -> str:
        words = shlex.split(found[1])
        if words[0] == "decide":
            clauses = read_contract(folder / "job" / "contract.yaml").clauses
            words[1] = next(each.heading.id for each in clauses if isinstance(each.body, Ask))
        called = (
            [*words[: words.index("--model")], *model] if model and "--model" in words else words
        )
        command = [sys.executable, "-m", "sceneproof", *called]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
        print(done.stdout, flush=True)
        if done.returncode != (wanted := next(exits)):
            sys.exit(f"{words[0]} exited {done.returncode}, not {wanted}. See {folder}.")
        return f"```sh\nsceneproof {shlex.join(words)}\n```\n\n```text\n{done.stdout}```\n"

    return STEP.sub(step, page)


def record(model: list[str]) -> None:
    page, folder = PAGE.read_text(encoding="utf-8"), Path(tempfile.mkdtemp(prefix="walkthrough-"))
    shutil.copytree(ROOT / PANEL, folder / PANEL)
    walk(page, folder, model)
    recordings = folder / PANEL / "recordings"
    recordings.mkdir(exist_ok=True)
    for name, source in RECORDINGS.items():
        shutil.copyfile(folder / "job" / source, recordings / name)
    (folder / "job").rename(folder / "recorded-job")
    replayed = walk(page, folder, None)
    shutil.copytree(recordings, ROOT / PANEL / "recordings", dirs_exist_ok=True)
    PAGE.write_text(replayed, encoding="utf-8")


if __name__ == "__main__":
    if "--model" not in sys.argv:
        sys.exit(__doc__)
    record(sys.argv[1:])
