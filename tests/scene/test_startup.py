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
