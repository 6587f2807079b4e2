"""Writes a contract as YAML with comments, for its owner to read and edit."""

import json
import os
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sceneproof.acceptance.contract import Contract, read_contract
from sceneproof.acceptance.documents import Document
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_new

_WIDTH = 100
_PLAIN = re.compile(r"[A-Za-z/][\w/*.-]*( [\w/*.()-]+)*\??|\d+(\.\d+)? [a-z/]+", re.ASCII)
_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off")


@dataclass
class CommentedRequirement:
    """One requirement, with the comments above it."""

    written: dict[str, Any]
    comments: list[str] = field(default_factory=list)


def contract_text(
    preface: Sequence[str],
    top: Mapping[str, Any],
    sections: Mapping[str, Sequence[CommentedRequirement]],
) -> str:
    lines = [line for paragraph in preface for line in _comment(paragraph, "")]
    lines += [f"{key}: {flow(value)}" for key, value in {"sceneproof": 1, **top}.items()]
    lines.append("requirements:")
    for title, entries in sections.items():
        lines += ["", *_comment(f"--- {title}", "  ")] if entries else []
        for entry in entries:
            lines += [line for each in entry.comments for line in _comment(each, "  ")]
            if len(short := f"  - {flow(entry.written)}") <= _WIDTH:
                lines.append(short)
                continue
            for index, (key, value) in enumerate(entry.written.items()):
                lead, text = f"  {' ' if index else '-'} {flow(key)}:", flow(value)
                if isinstance(value, list) and len(lead + text) >= _WIDTH:
                    lines += [lead, *(f"      - {flow(each)}" for each in value)]
                else:
                    lines.append(f"{lead} {text}")
    return "\n".join(lines) + "\n"


def flow(value: Any) -> str:
    """A value as YAML on one line, escaped so that no text can break out of it."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{flow(key)}: {flow(each)}' for key, each in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in quoted)


def read_back(requirement: Mapping[str, Any]) -> Contract:
    """A contract of that requirement, read back from the YAML that would be written for it."""
    text = flow({"sceneproof": 1, "requirements": [requirement]})
    return read_contract(Document(Path("contract.yaml"), text))


class RequirementIds:
    """Ids that are fit for a shell, and unique."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, *words: str) -> str:
        name = stem = re.sub(r"[\W_]+", "-", "-".join(words)).strip("-").lower()[:60] or "item"
        count = 1
        while name in self._taken:
            count += 1
            name = f"{stem}-{count}"
        self._taken.add(name)
        return name


def _comment(text: str, indent: str) -> Iterator[str]:
    safe = "".join(each if each.isprintable() else " " for each in text)
    width = _WIDTH - len(indent) - 2
    for line in textwrap.wrap(safe, width, break_long_words=False, break_on_hyphens=False):
        yield f"{indent}# {line}"


def require_new_contract(path: Path) -> None:
    """The owner edits the file, so it is never overwritten."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Give --out a new name.")
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path.name} will be YAML, for its comments. End its name in .yaml.")
    folder = next(each for each in path.absolute().parents if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is no folder that can be written to. Give another --out.")


def write_contract(path: Path, text: str) -> None:
    require_new_contract(path)  # Again, since minutes may have passed.
    write_new(path, text)
