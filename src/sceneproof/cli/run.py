"""`sceneproof world replay` and `sceneproof world export`."""

from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.basics import wording
from sceneproof.cli.console import print_aside, print_line

if TYPE_CHECKING:
    from sceneproof.builder.session.observation import StepRecord

_DIFFERS = 2


def replay(run: Path, folder: Path, /) -> int:
    """Build a recorded run again, with no model.

    Exits 0 when it comes out as it was recorded, and 2 when it does not.

    Parameters
    ----------
    run
        A world's folder, or a run file that export wrote.
    folder
        A new or empty folder for the new world.
    """
    from sceneproof.workflows.worlds import world

    def on_step(record: "StepRecord") -> None:
        print_aside(step_line(record))

    differences = world.replay(run, folder, on_step)
    print("The replay differs from the run:" if differences else "The replay matches the run.")
    for difference in differences:
        print_line(f"  {difference}")
    print_places(folder)
    return _DIFFERS if differences else 0


def export(folder: Path, out: Path, /, *, driven_by: str | None = None) -> int:
    """Write a world's scene, picture or run as one file.

    Parameters
    ----------
    folder
        The world.
    out
        Its ending says what to write: .usdz or .glb the scene, .png a picture of it, .html the
        run's page, .json the run for replay, .jsonl its action-and-scene pairs, .yaml the
        builder's choices for check --declared, .usda the edits alone of a world made with --from.
    driven_by
        Who or what drove the run, to be kept with it and shown on its page.
    """
    from sceneproof.workflows.worlds import world

    world.export(world.open_world(folder), out, driven_by)
    print_line(str(out))
    return 0


def step_line(record: "StepRecord") -> str:
    from sceneproof.report.run_steps import StepSummary

    seen, line = record.observation, f"step {record.step}: {StepSummary.of(record).summary}"
    if seen.refused:
        return f"{line}; refused: {seen.refused.message[:200]}"
    return f"{line}; {wording.counted(len(seen.warnings), 'warning')}" if seen.warnings else line


def print_places(folder: Path) -> None:
    print_line(f"Scene: {folder / 'scene' / 'scene.usda'}")
    print_line(f"Steps: {folder / 'run.html'}")
