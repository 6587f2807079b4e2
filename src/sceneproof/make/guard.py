"""Keeps a producer from altering the owner's files: a change is moved aside, and undone."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import replacing, write_whole
from sceneproof.basics.wording import storable
from sceneproof.make.job import Breach, Change, Halt, JobPaths

_INDEX = "seal.json"
State = tuple[Literal["file", "folder", "link", "other"], str]
"""What is at a path, with a file's hash or a link's target."""


class OwnerFileGuard(BaseModel):
    """A snapshot of the files. It is kept on disk, so that killing the run does not evade it."""

    sceneproof: Literal[1] = 1
    round: int
    roots: list[Path]
    states: dict[Path, State]

    @classmethod
    def snapshot(cls, files: Iterable[Path], paths: JobPaths, number: int) -> OwnerFileGuard:
        # Both a link and what it leads to.
        named = ((path.parent.resolve() / path.name, path.resolve()) for path in files)
        roots = sorted({root for pair in named for root in pair if root.name != ".."})
        guard = cls(round=number, roots=roots, states=dict(_states(roots)))
        shutil.rmtree(paths.guard, ignore_errors=True)
        paths.guard.mkdir()
        for path, (kind, content) in guard.states.items():
            if kind == "file":
                _copy(path, paths.guard / content)
        write_whole(paths.guard / _INDEX, guard.model_dump_json().encode())
        return guard

    @classmethod
    def left_in(cls, paths: JobPaths) -> OwnerFileGuard | None:
        """The snapshot of a run that was killed, if there is one."""
        try:
            guard = cls.model_validate_json((paths.guard / _INDEX).read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise _broken("the list of sealed files is damaged", paths) from None
        if paths.journal not in guard.roots:
            raise _broken("the job was moved while its producer ran", paths)
        return guard

    def restore(self, paths: JobPaths) -> list[Breach]:
        """Undo every change. The changed version is kept, since it may have been the owner's."""
        breaches: list[Breach] = []
        for path in sorted({*self.states, *dict(_states(self.roots))}):
            before, now = self.states.get(path), _state(path)
            if before == now:
                continue
            if before and before[0] == "file" and _state(paths.guard / before[1]) != before:
                write_whole(paths.guard / _INDEX, self.model_dump_json().encode())
                raise _broken(f"{path} changed while the producer ran, and so did its copy", paths)
            kept = _set_aside(path, paths) if now else None
            if before:
                _put_back(path, before, paths)
            what: Change = "changed" if before and now else "removed" if before else "added"
            name = storable(path.as_posix())
            breaches.append(Breach(round=self.round, path=name, what=what, kept=kept))
        shutil.rmtree(paths.guard, ignore_errors=True)
        return breaches


def altered(breaches: list[Breach]) -> Halt:
    paths = wording.listing([f"{each.path} was {each.what}" for each in breaches], 6)
    return Halt(
        "scope_altered",
        f"While the producer ran, {paths}. All is as it was again, and the change counted for "
        "nothing. If it was your own, take it from set-aside/.",
    )


def _states(roots: Iterable[Path]) -> Iterator[tuple[Path, State]]:
    for path in roots:
        if state := _state(path):
            yield path, state
            if state[0] == "folder":
                yield from _states(sorted(path.iterdir()))


def _state(path: Path) -> State | None:
    try:
        mode = path.lstat().st_mode
        if stat.S_ISREG(mode):
            with path.open("rb") as file:
                return "file", hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        return "other", ""
    if stat.S_ISLNK(mode):
        return "link", str(path.readlink())
    return "folder" if stat.S_ISDIR(mode) else "other", ""


def _set_aside(path: Path, paths: JobPaths) -> str:
    paths.set_aside.mkdir(exist_ok=True)
    names = (paths.set_aside / f"{number}-{path.name}" for number in range(1, 10**9))
    kept = next(name for name in names if not os.path.lexists(name))
    shutil.move(path, kept)
    return storable(kept.relative_to(paths.root).as_posix())


def _put_back(path: Path, before: State, paths: JobPaths) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if before[0] == "folder":
        path.mkdir()
    elif before[0] == "link":
        path.symlink_to(before[1])
    elif before[0] == "file":
        _copy(paths.guard / before[1], path)


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as partial:
        shutil.copy2(source, partial)


def _broken(what: str, paths: JobPaths) -> InputError:
    return InputError(
        f"{what}. Trust neither the contract nor the review folder until the owner has restored "
        f"them. Then delete {paths.guard}."
    )
