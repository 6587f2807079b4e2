"""Run the benchmarks, or those named, and say which meet their bars. Exits 0 if all do."""

import argparse
import compileall
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from bars import MISSED

import sceneproof

HERE = Path(__file__).parent
COMMANDS = {
    **{
        name: ["commands.py", name] for name in ("help", "small", "validator", "large", "instances")
    },
    **{name: [f"{name}.py"] for name in ("clearance", "poses", "batch", "render", "step")},
}
NEED_BLENDER = ("render", "step")


def run(name: str, blender: str | None) -> str:
    if name in NEED_BLENDER and blender is None:
        return "not run: give --blender"
    load = f" (load {os.getloadavg()[0]:.1f})" if hasattr(os, "getloadavg") else ""
    print(f"\n== {name}{load}", flush=True)
    script, *arguments = COMMANDS[name]
    with tempfile.TemporaryDirectory() as folder:
        if name in NEED_BLENDER:
            arguments += ["--blender", blender, "--out", Path(folder) / name]
        code = subprocess.run([sys.executable, HERE / script, *arguments]).returncode
    return {0: "met", MISSED: "MISSED"}.get(code, "FAILED to run")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMMANDS))
    parser.add_argument("--blender", help="a Python that has the bpy wheel, for render and step")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in COMMANDS]:
        parser.error(f"no benchmark is named {unknown[0]}. Choose from {', '.join(COMMANDS)}.")
    # The peers' bytecode too, or an installer that writes none would flatter one side.
    for folder in (Path(sceneproof.__file__).parent, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)
    outcomes = {name: run(name, options.blender) for name in options.names or COMMANDS}
    print("", *(f"{name:<10} {outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int(any(outcome != "met" for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
