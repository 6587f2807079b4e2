"""`sceneproof build`."""

from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.cli.console import print_aside, showing_progress
from sceneproof.cli.flags import NO_MODEL, ModelFlags
from sceneproof.cli.run import print_places, step_line
from sceneproof.cli.sources import NO_SOURCES, SourceFlags

if TYPE_CHECKING:
    from sceneproof.builder.session.observation import StepRecord

_UNFINISHED = 2


def build(
    prompt: str,
    /,
    *,
    out: Path | None = None,
    contract: Path | None = None,
    steps: int | None = None,
    without: tuple[str, ...] = (),
    models: ModelFlags = NO_MODEL,
    sources: SourceFlags = NO_SOURCES,
) -> int:
    """Have a vision model build a scene. The same command resumes a run that was cut short.

    Exits 0 when the scene is finished, 2 when the steps ran out, and 4 on an error.

    Parameters
    ----------
    prompt
        What to build.
    out
        The world's folder; by default one named after the prompt.
    contract
        Requirements that the scene must meet before it can be finished.
    steps
        The batches that the model may send; by default 20.
    without
        A gate or an aid to switch off. It may be repeated.
    """
    settings = models.settings()

    from sceneproof.models.client import Model
    from sceneproof.models.messages import ModelError
    from sceneproof.workflows.worlds import building

    folder = out or building.folder_for(prompt)
    request = building.BuildOptions(prompt, folder, contract, steps, without, sources.settings())
    model = Model(settings, notify=print_aside)
    with showing_progress() as progress:
        progress("opening the world", 0, 1)
        world = building.world_for(request)

        def asking(step: int) -> None:
            progress(f"step {step + 1}: asking {settings.name}", 0, 1)

        def on_step(record: "StepRecord") -> None:
            print_aside(f"{step_line(record)}  [{model.spent:,} tokens]")
            asking(record.step)

        if step := world.show().step:
            print_aside(f"{folder} is at step {step}.")
        asking(step)
        try:
            stop = building.build(world, model, on_step)
        except ModelError as error:
            raise ModelError(f"{error} The same command resumes the run in {folder}.") from None
    if stop:
        print(f"{stop} Allow more with `sceneproof world tell --steps`.")
    else:
        print(f"Finished at step {world.show().step}.")
    print_places(folder)
    return _UNFINISHED if stop else 0
