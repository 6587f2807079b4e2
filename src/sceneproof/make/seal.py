"""Whatever changes among the owner's files while a producer runs is set aside, and put back."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sceneproof.acceptance.journal import Breach
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import replacing, write_whole
from sceneproof.make.job import Places

_LIST = "seal.json"
State = tuple[Literal["file", "folder", "link", "other"], str]
"""With a file's hash, or a link's target."""


class OwnerFileGuard(BaseModel):
    """It is kept on disk too, so that a producer gains nothing by ending the run."""

    sceneproof: Literal[1] = 1
    round: int
    roots: list[Path]
    states: dict[Path, State]

    @classmethod
    def on(cls, paths: Iterable[Path], places: Places, number: int) -> OwnerFileGuard:
        # Both a link and what it leads to.
        named = ((path.parent.resolve() / path.name, path.resolve()) for path in paths)
        roots = sorted({root for pair in named for root in pair if root.name != ".."})
        seal = cls(round=number, roots=roots, states=dict(_states(roots)))
        shutil.rmtree(places.seal, ignore_errors=True)
        places.seal.mkdir()
        for path, (kind, content) in seal.states.items():
            if kind == "file":
                _copy(path, places.seal / content)
        write_whole(places.seal / _LIST, seal.model_dump_json().encode())
        return seal

    @classmethod
    def left_in(cls, places: Places) -> OwnerFileGuard | None:
        """By a run that was killed."""
        try:
            seal = cls.model_validate_json((places.seal / _LIST).read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise _broken("the list of sealed files is damaged", places) from None
        if places.journal not in seal.roots:
            raise _broken("the job was moved while its producer ran", places)
        return seal

    def lift(self, places: Places) -> list[Breach]:
        """Nothing is deleted: the change may have been the owner's."""
        breaches: list[Breach] = []
        for path in sorted({*self.states, *dict(_states(self.roots))}):
            was, now = self.states.get(path), _state(path)
            if was == now:
                continue
            if was and was[0] == "file" and _state(places.seal / was[1]) != was:
                write_whole(places.seal / _LIST, self.model_dump_json().encode())
                raise _broken(f"{path} changed while the producer ran, and so did its copy", places)
            kept = _set_aside(path, places) if now else None
            if was:
                _put_back(path, was, places)
            what = "changed" if was and now else "removed" if was else "added"
            facts = {"round": self.round, "path": _text(path), "what": what, "kept": kept}
            breaches.append(Breach.model_validate(facts))
        shutil.rmtree(places.seal, ignore_errors=True)
        return breaches


def _states(paths: Iterable[Path]) -> Iterator[tuple[Path, State]]:
    for path in paths:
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


def _set_aside(path: Path, places: Places) -> str:
    places.set_aside.mkdir(exist_ok=True)
    names = (places.set_aside / f"{number}-{path.name}" for number in range(1, 10**9))
    kept = next(name for name in names if not os.path.lexists(name))
    shutil.move(path, kept)
    return _text(kept.relative_to(places.root))


def _put_back(path: Path, was: State, places: Places) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if was[0] == "folder":
        path.mkdir()
    elif was[0] == "link":
        path.symlink_to(was[1])
    elif was[0] == "file":
        _copy(places.seal / was[1], path)


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as partial:
        shutil.copy2(source, partial)


def _text(path: Path) -> str:
    return path.as_posix().encode(errors="backslashreplace").decode()


def _broken(what: str, places: Places) -> InputError:
    return InputError(
        f"{what}. Trust neither the contract nor the review folder until the owner has restored "
        f"them. Then delete {places.seal}."
    )
