"""What a check writes: the output folder, where nothing is overwritten, and the files for CI."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance.result import Result, refusal
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import replacing, sweep, utf8, write_new, write_whole, writing
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.outcome import Curve
from sceneproof.scene.conversion.registry import is_scene
from sceneproof.scene.scene import Scene
from sceneproof.workflows.options import CiFlags


def require_usable(out: Path, bundle_root: Path | None) -> None:
    """Call this before the work, so that a long run is not lost at its end."""
    if bundle_root is not None and out.resolve().is_relative_to(bundle_root.resolve()):
        raise InputError(
            f"the output folder {out} is inside the bundle root {bundle_root}, where it would "
            "become part of the delivery. Name one outside it."
        )
    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"the output folder {out} already holds files. Name a new or empty one.")
    existing = next(folder for folder in (out, *out.absolute().parents) if os.path.lexists(folder))
    if not existing.is_dir():
        raise InputError(f"the output folder {out} cannot be made: {existing} is not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"the output folder {out} cannot be written. Name another.")


def write_result(
    result: Result,
    out: Path,
    *,
    scene: Scene | None = None,
    curves: Mapping[str, Curve] | None = None,
    simulations: Mapping[str, Scene] | None = None,
    files: Mapping[str, bytes] | None = None,
    progress: Progress = silent,
) -> None:
    """`curves` and `simulations` go by their finding's id, and `files` by their path in `out`."""
    from sceneproof.report.exhibits import Exhibits, attach
    from sceneproof.report.html import render_report

    require_usable(out, None)
    places = {_place(out, name): data for name, data in (files or {}).items()}
    out.mkdir(parents=True, exist_ok=True)
    for path, data in places.items():
        with replacing(path, overwrite=False) as partial:
            partial.write_bytes(data)
    write_new(out / "result.json", result.model_dump_json(indent=2) + "\n")
    # After the result is written, so that a crash in the drawing cannot lose it.
    exhibits = Exhibits()
    if scene is not None:
        from sceneproof.report.illustration import LAYER, illustrate

        exhibits, layer = illustrate(result, scene, curves or {}, out, progress, simulations)
        if layer is not None:
            write_new(out / LAYER, layer)
    exhibits.attachments = attach(files or {})
    write_new(out / "report.html", render_report(result, exhibits))


def clear_for_bcf(path: Path) -> None:
    """Removes an earlier run's file, so that it cannot pass for this run's if that gives none."""
    from sceneproof.report.bcf import is_our_bcf

    if path.suffix.lower() not in (".bcf", ".bcfzip"):
        raise InputError(f"the BCF file {path} must end in .bcf or .bcfzip.")
    if os.path.lexists(path) and not is_our_bcf(path):
        raise InputError(f"{path} is not as Sceneproof wrote it, and would be lost. Name another.")
    with writing(path):
        path.unlink(missing_ok=True)


def save_bcf(result: Result, scene: Scene | None, path: Path, progress: Progress) -> None:
    from sceneproof.report.bcf import write_bcf

    with replacing(path) as partial:
        write_bcf(result, scene, partial, progress)


def _place(out: Path, name: str) -> Path:
    path = out / name
    if out.resolve() not in path.resolve().parents:
        raise InputError(f"{name} would be written outside the output folder {out}.")
    return path


def salvage(failure: Result, out: Path) -> Result:
    """Complete the folder of a process that died. A result that it had written whole stands."""
    from sceneproof.report.html import render_report

    sweep(out)
    saved = out / "result.json"
    result = Result.model_validate_json(saved.read_bytes()) if saved.is_file() else failure
    if result is failure:
        write_whole(saved, f"{result.model_dump_json(indent=2)}\n".encode())
    write_whole(out / "report.html", utf8(render_report(result)))
    return result


@dataclass(frozen=True)
class CiFiles(CiFlags):
    """The files that a CI system reads. Each is written whatever the verdict."""

    scene: Path
    bundle_root: Path | None = None

    @property
    def _paths(self) -> list[Path]:
        return [path for path in (self.junit, self.sarif, self.markdown) if path is not None]

    @contextmanager
    def guarding(self, inputs: Iterable[object]) -> Iterator[None]:
        """Wraps the check, so that if it dies, no file still holds an earlier run's success."""
        places = [path.resolve() for path in self._paths]
        if len(set(places)) < len(places):
            raise InputError("--junit, --sarif and --markdown each need a file of their own.")
        folders = (Path(), self.bundle_root or Path())
        files = [each for each in inputs if isinstance(each, Path)]
        self._refuse_overwriting({(at / path).resolve() for path in files for at in folders})
        if any(path.is_file() and path.stat().st_size for path in self._paths):
            self.write(refusal("the check did not finish."), only_existing=True)
        try:
            yield
        except BrokenPipeError:  # Only the summary was lost, and the files stand.
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else type(error).__name__
            with suppress(InputError):
                self.write(refusal(f"the check did not finish: {cause}"))
            raise

    def write(self, result: Result, only_existing: bool = False) -> None:
        if not self._paths:
            return
        from sceneproof.report.ci import render_junit, render_markdown, render_sarif

        named, here = (self.bundle_root or Path()) / self.scene, Path.cwd().resolve()
        root = (self.bundle_root or named.resolve().parent).resolve()
        scene = root / result.scene if result.scene else named.resolve()
        name = (scene.relative_to(here) if scene.is_relative_to(here) else named).as_posix()
        outputs: tuple[tuple[Path | None, Callable[[], str]], ...] = (
            (self.junit, lambda: render_junit(result, name)),
            (self.sarif, lambda: render_sarif(result, scene, root, here)),
            (self.markdown, lambda: render_markdown(result, name)),
        )
        for path, render in outputs:
            if path is not None and (path.is_file() or not only_existing):
                _write(path, render().encode())

    def _refuse_overwriting(self, inputs: set[Path]) -> None:
        for path in self._paths:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name the file to write.")
            is_input = path.resolve() in inputs or is_scene(path)
            if is_input or _is_foreign(path):
                raise InputError(f"{path} is not a report, and would be overwritten. Name another.")


def _is_foreign(path: Path) -> bool:
    """Whether the file holds something that no earlier run wrote, such as a delivery's part."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(400)
    except OSError:
        return True
    return bool(head.strip()) and not any(
        mark in head for mark in (b"<testsuite", b"sarif-schema", b"## Sceneproof")
    )


def _write(path: Path, data: bytes) -> None:
    with writing(path):
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            path.write_bytes(data)
        else:
            write_whole(path.resolve() if path.is_symlink() else path, data)
