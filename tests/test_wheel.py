"""The wheel holds the whole package. scripts/try_install.py goes on to install and use it."""

import os
import subprocess
import zipfile

import pytest
from support import ROOT


def test_the_wheel_holds_every_template_prompt_and_script(tmp_path):
    command = [ROOT / "scripts" / "uv", "build", "--wheel", "--out-dir", tmp_path, ROOT]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    if "Failed to fetch" in built.stderr and not os.environ.get("CI"):
        pytest.skip("the build backend cannot be fetched")
    assert built.returncode == 0, built.stderr
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())
    package = {
        path.relative_to(ROOT / "src").as_posix()
        for path in (ROOT / "src" / "sceneproof").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert {name for name in held if ".dist-info/" not in name} == package
    assert any(name.endswith("licenses/LICENSE") for name in held)
