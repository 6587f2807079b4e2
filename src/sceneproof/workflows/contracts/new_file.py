"""A file that a command makes for its user to edit, and so never overwrites."""

import os
from pathlib import Path

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_new


def require_new_contract(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Give --out a new name.")
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path.name} will be YAML, for its comments. End its name in .yaml.")
    folder = next(each for each in path.absolute().parents if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is no folder that can be written to. Give another --out.")


def write_contract(path: Path, text: str) -> None:
    require_new_contract(path)  # Again, since a model may have taken minutes.
    write_new(path, text)
