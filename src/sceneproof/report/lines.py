"""The file and line at which a finding's subject is written."""

import re
from pathlib import Path

from sceneproof.acceptance.result import Finding, Result

Place = tuple[Path, int]
_LARGEST = 64_000_000
"""Bytes of text that are searched for one result."""
_STRING = r"""\"\"\".*?\"\"\"|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_TOKENS = re.compile(
    rf"""(?=[doc"'@\#/<{{}}()])(?:\b(?:def|over|class)\s+(?:[\w:.]+\s+)?["'](?P<prim>[^"'\n]+)["']"""
    rf"|{_STRING}|@@@.*?@@@|@(?P<asset>[^@\n]*)@|<[^>\n]*>|(?:#|//)[^\n]*|/\*.*?\*/"
    r"|\([-+\d\s.,e]*\)|(?P<mark>[{}()]))",
    re.DOTALL,
)


class Locator:
    """Reads the text of the delivery's .usda layers. For anything else it gives line 1."""

    def __init__(self, result: Result, scene: Path, root: Path) -> None:
        self._scene = scene
        delivered = result.inventory.files if result.inventory else []
        self._files = {file.path: root / file.path for file in delivered}
        self._prims: dict[str, Place] = {}
        self._assets: dict[str, Place] = {}
        room = _LARGEST
        for file in sorted(delivered, key=lambda file: file.path != result.scene):
            if file.path.lower().endswith((".usda", ".usd")) and file.bytes <= room:
                room -= file.bytes
                self._read(root / file.path)

    def place(self, finding: Finding | None) -> Place:
        subject = finding.subject if finding else ""
        if finding and subject in self._files:
            line = re.match(r"cannot be parsed: line (\d+)", finding.message)
            return self._files[subject], max(1, int(line[1])) if line else 1
        if subject in self._assets:
            return self._assets[subject]
        path = re.split(r"[.\[]", subject)[0]
        if path in self._prims:
            return self._prims[path]
        # A prim that a reference brings in is shown where the scene holds the reference.
        while path := path.rpartition("/")[0]:
            if path in self._prims and self._prims[path][0] == self._scene:
                return self._prims[path]
        return self._scene, 1

    def _read(self, file: Path) -> None:
        try:
            data = file.read_bytes()
        except OSError:
            return
        if not data.startswith(b"#usda"):
            return
        source, line, counted = data.decode(errors="replace"), 1, 0
        paths, opening, brackets = [""], "", 0
        for token in _TOKENS.finditer(source):
            if token["prim"] or token["asset"]:
                line, counted = line + source.count("\n", counted, token.start()), token.start()
            if token["asset"]:
                self._assets.setdefault(token["asset"], (file, line))
            elif token["prim"]:
                opening = f"{paths[-1]}/{token['prim']}"
                self._prims.setdefault(opening, (file, line))
            elif token["mark"] in ("(", ")"):
                brackets += 1 if token["mark"] == "(" else -1
            elif token["mark"] == "{" and not brackets:
                paths.append(opening or paths[-1])
                opening = ""
            elif token["mark"] == "}" and not brackets and paths[1:]:
                paths.pop()
