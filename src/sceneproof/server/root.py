"""The one folder that the tools may read and write."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from sceneproof.acceptance.documents import Document
from sceneproof.acceptance.opening import find_file
from sceneproof.basics.errors import InputError
from sceneproof.checks.packs import find_check
from sceneproof.checks.repetition import Repetition

WORLD_FILE = "world.json"


class Root:
    """Every path from a client passes through here before anything is opened."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"the root {folder} is not a folder. Make it, or name another.")
        self.folder = folder.resolve()

    def path(self, written: str, what: str, start: Path | None = None) -> Path:
        """A client's path within the root. Any link is refused, so no answer reveals its target."""
        # Windows' rules are the wider ones: both kinds of slash, drives and shares.
        given, path = PureWindowsPath(written), start or self.folder
        if not written.strip() or not written.isprintable():
            raise InputError(f"the {what} needs a path that is not empty and can be printed.")
        if given.anchor or ".." in given.parts or any(part.endswith(":") for part in given.parts):
            raise InputError(
                f'the {what} "{written}" is an absolute path or holds "..". '
                "Give a path down from the root folder."
            )
        for part in given.parts:
            path = path / part
            self._refuse_link(path, what)
        return path

    def optional(self, written: str | None, what: str) -> Path | None:
        return None if written is None else self.path(written, what)

    def contract(self, written: str) -> Path:
        """Reading a contract opens the files that it names, so those are looked at first."""
        path = find_file(self.path(written, "contract"), None, "contract")
        waiting, done = [path], set()
        while waiting:
            if (file := waiting.pop()) not in done and file.is_file():
                done.add(file)
                waiting += self._included_by(file)
        return path

    def _included_by(self, contract: Path) -> list[Path]:
        data, folder = Document(contract).data, contract.parent
        if not isinstance(data, dict):
            return []
        requirements = data.get("requirements")
        for requirement in requirements if isinstance(requirements, list) else ():
            if isinstance(requirement, dict):
                for named in _strings_under(_file_keys(str(requirement.get("check"))), requirement):
                    self._contract_file(named, folder)
        included = _strings_under(frozenset(), data.get("include"), is_under=True)
        return [self._contract_file(named, folder) for named in included]

    def _contract_file(self, written: str, folder: Path) -> Path:
        """A contract may begin a path by going up, as to a shared one, but not out of the root."""
        while written.startswith(("../", "..\\")) and folder != self.folder:
            written, folder = written[3:], folder.parent
        return self.path(written, "contract's file", folder)

    def new_folder(self, written: str, what: str) -> Path:
        """A folder to write. It may not be within a world, which only its actions may change."""
        path = self.path(written, what)
        for parent in path.parents:
            if parent.is_relative_to(self.folder) and (parent / WORLD_FILE).exists():
                raise InputError(f'the {what} "{written}" is inside a world. Name one beside it.')
        return path

    def world(self, written: str) -> Path:
        """A world reads and writes all over its folder, so no link may be anywhere in it."""
        path = self.path(written, "world")
        if not (path / WORLD_FILE).exists():
            raise InputError(f'there is no world at "{written}". Start one with world_new.')
        for folder, folders, files in os.walk(path):
            for name in folders + files:
                self._refuse_link(Path(folder, name), "world")
        return path

    def shortened(self, text: str) -> str:
        """The text with its paths made relative to the root."""
        if self.folder == self.folder.parent:
            return text
        return re.sub(rf"(?<![\w.-]){re.escape(f'{self.folder}{os.sep}')}", "", text)

    def _refuse_link(self, path: Path, what: str) -> None:
        # The second test catches Windows' junctions.
        if path.is_symlink() or not Path(os.path.realpath(path)).is_relative_to(self.folder):
            link = path.relative_to(self.folder).as_posix()
            raise InputError(
                f"the {what} goes through {link}, a symbolic link. Put the file itself there."
            )


@cache
def _file_keys(kind: str) -> frozenset[str]:
    """The keys of a check that name files. Its schema says, so a pack's are confined too."""
    try:
        schema = find_check(kind).model_json_schema()
        listing = Repetition.model_json_schema()
    except InputError:  # Reading the contract will say so, with the line.
        return frozenset()
    return frozenset(
        key
        for model in (schema, listing, *schema.get("$defs", {}).values())
        for key, field in model.get("properties", {}).items()
        if "path" in _strings_under(frozenset({"format"}), field)
    )


def _strings_under(keys: frozenset[str], data: Any, is_under: bool = False) -> Iterator[str]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _strings_under(keys, value, key in keys)
    elif isinstance(data, list):
        for value in data:
            yield from _strings_under(keys, value, is_under)
    elif is_under and isinstance(data, str):
        yield data
