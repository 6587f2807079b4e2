import os
import subprocess
import sys

from support import box, write_contract, write_scene

PROGRAM = """
import sys, sceneproof
print(sceneproof.check(sys.argv[1], contract=sys.argv[2]).verdict, "numba" in sys.modules)
"""


def test_a_size_check_does_not_load_the_compiler(tmp_path):
    scene = write_scene(tmp_path / "scene.usda", box("A"))
    wanted = {"check": "size", "select": "/World/A", "size": [1, 1, 1]}
    contract = write_contract(tmp_path / "contract.json", wanted)
    command = [sys.executable, "-c", PROGRAM, scene, contract]
    assert subprocess.check_output(command, text=True).split() == ["ACCEPT", "False"]


def _run(program, *arguments, **environment):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.check_output(command, text=True, env=os.environ | environment).split()


def test_the_rules_alone_load_no_family_of_checks(tmp_path):
    program = """
import sys, sceneproof
print(sceneproof.check(sys.argv[1]).verdict)
print(*(x for x in ("shape", "space", "motion", "view") if f"sceneproof.checks.{x}" in sys.modules))
"""
    assert _run(program, write_scene(tmp_path / "scene.usda", box("A"))) == ["UNSCOPED"]


def test_a_kernel_is_announced_and_compiled_once_then_loads_without_the_compiler(tmp_path):
    (tmp_path / "doubling.py").write_text(
        "from sceneproof.geometry.kernels.jit import Column, compiled\n"
        "@compiled\ndef double(values: Column):\n    return 2 * values\n"
    )
    program = """
import sys; sys.path.insert(0, sys.argv[1])
import numpy, doubling
from sceneproof.basics.progress import compiling
announce = compiling.set
compiling.set = lambda: (print("compiling"), announce())
print(doubling.double(numpy.ones(3)).sum(), "numba.np.linalg" in sys.modules, compiling.is_set())
"""
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert _run(program, tmp_path, **cache) == ["compiling", "6.0", "True", "False"]
    assert _run(program, tmp_path, **cache) == ["6.0", "False", "False"]
