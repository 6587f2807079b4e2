"""A job's folder: each round's revision and result, the best of them, and the page."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from sceneproof.acceptance.history import read_result
from sceneproof.acceptance.journal import Journal, Round, read_journal
from sceneproof.acceptance.result import Result
from sceneproof.acceptance.rounds import shortfall
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL, digest, read_text, write_whole
from sceneproof.make.job import DECLARED, MakeOptions, Places, ProducerOutput
from sceneproof.report.make_page import Shown, render_make
from sceneproof.review.records import storable
from sceneproof.workflows import rendering

SCENE, CHECK, _PICTURE = "scene", "check", "picture.jpg"
_LONGEST_TITLE = 200


def open_journal(request: MakeOptions, places: Places) -> Journal:
    """The folder's own, if the request is for the same job."""
    brief, words = request.brief, storable(request.prompt or "").strip()
    wanted = Journal(
        sceneproof=1,
        brief=digest(brief.read_bytes() if brief else words.encode()),
        title=(_title_of(brief) if brief else words)[:_LONGEST_TITLE],
        built_by="builder" if request.command is None else "command",
        blind=request.blind,
    )
    if not places.journal.exists():
        return wanted
    journal = read_journal(places.journal)
    for field, name in (("brief", "brief"), ("built_by", "kind of producer"), ("blind", "--blind")):
        if getattr(journal, field) != getattr(wanted, field):
            raise InputError(f"{request.out} holds a job that differs in its {name}. Name another.")
    return journal


def keep(delivery: ProducerOutput, places: Places, number: int) -> None:
    """A copy is what gets checked, so that nothing can change it afterwards."""
    folder = places.round(number)
    shutil.rmtree(folder, ignore_errors=True)  # What a kill left of an earlier try.
    shutil.copytree(delivery.folder, folder / SCENE, symlinks=True, ignore=_not_files)
    for file in (delivery.declared, places.findings, places.log):
        if file is not None and file.is_file():
            shutil.copyfile(file, folder / file.name)


def result_of(places: Places, each: Round) -> Result:
    return read_result(places.round(each.number) / CHECK)


def draw(places: Places, each: Round) -> None:
    folder = places.round(each.number)
    request = rendering.RenderOptions(
        Path(each.scene), folder / _PICTURE, folder / SCENE, size="800x560", labels=True
    )
    if not request.out.exists():
        with suppress(Exception):  # The check says what is wrong with a scene that cannot be drawn.
            rendering.run(request)


def save(journal: Journal, places: Places) -> None:
    write_whole(places.journal, f"{journal.model_dump_json(indent=2)}\n".encode())


def publish(journal: Journal, places: Places, scope: str) -> None:
    """Only rounds that were checked under the present scope can be the best."""
    checked = [(each, result_of(places, each)) for each in journal.rounds if each.verdict]
    ranked = [
        (shortfall(result), not each.progress, -each.number)
        for each, result in checked
        if result.scope == scope
    ]
    journal.best = -min(ranked)[-1] if ranked else None
    save(journal, places)
    _set_best(places, journal.best)
    pictures = (places.round(each.number) / _PICTURE for each, _ in checked)
    shown = [
        Shown(each, result, picture.read_bytes() if picture.is_file() else None)
        for (each, result), picture in zip(checked, pictures, strict=True)
    ]
    write_whole(places.page, render_make(journal, shown).encode(errors="backslashreplace"))


def _set_best(places: Places, number: int | None) -> None:
    """By renaming, so that neither a kill nor a full disk leaves half of a scene there."""
    fresh, stale = (places.best.with_name(f"{PARTIAL}{name}") for name in ("best", "stale"))
    _remove(fresh, stale)
    try:
        if number is not None:
            shutil.copytree(places.round(number), fresh, symlinks=True)
        for source, target in ((places.best, stale), (fresh, places.best)):
            if os.path.lexists(source):
                source.rename(target)
    finally:
        _remove(fresh, stale)


def _remove(*folders: Path) -> None:
    for folder in folders:
        folder.unlink() if folder.is_symlink() else shutil.rmtree(folder, ignore_errors=True)


def declared_in(folder: Path) -> Path | None:
    return folder / DECLARED if (folder / DECLARED).is_file() else None


def _title_of(brief: Path) -> str:
    lines = read_text(brief).splitlines() if brief.suffix.lower() in (".md", ".txt") else []
    return next(filter(None, (line.strip("# \t") for line in lines)), storable(brief.name))


def _not_files(folder: str, names: list[str]) -> list[str]:
    """Reading a pipe would never end."""
    paths = (Path(folder, name) for name in names)
    return [p.name for p in paths if not (p.is_symlink() or p.is_file() or p.is_dir())]
