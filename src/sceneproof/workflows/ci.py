"""The files that a CI system reads. Each is written whatever the verdict."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance.opening import SCENE_SUFFIXES
from sceneproof.acceptance.result import Result, refusal
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole, writing


@dataclass(frozen=True)
class CiFiles:
    scene: Path
    bundle_root: Path | None = None
    junit: Path | None = None
    sarif: Path | None = None
    markdown: Path | None = None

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
        from sceneproof.report.junit import render_junit
        from sceneproof.report.markdown import render_markdown
        from sceneproof.report.sarif import render_sarif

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
            if (
                path.resolve() in inputs
                or path.suffix.lower() in SCENE_SUFFIXES
                or _is_foreign(path)
            ):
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
