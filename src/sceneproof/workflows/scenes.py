"""The public functions that open a scene and select from it, to measure or render it."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from pxr import Usd

from sceneproof.acceptance.opening import compose, open_bundle
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.geometry.motion.timeline import Span
from sceneproof.render.images import read_time
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject, require_subjects


def open_scene(
    scene: str | PathLike[str] | Usd.Stage,
    *,
    bundle_root: str | PathLike[str] | None = None,
    allow_roots: Iterable[str | PathLike[str]] = (),
) -> Scene:
    """Open a scene file as `check` does, or follow a stage through its edits.

    Raises `InputError` if a part of it cannot be read, since measurements would leave that out.
    """
    bundle = open_bundle(
        scene if isinstance(scene, Usd.Stage) else Path(scene),
        None if bundle_root is None else Path(bundle_root),
        allow_roots=[Path(root) for root in allow_roots],
    )
    opened = compose(bundle)
    for problem in bundle.problems:
        if problem.loses_prims:
            raise InputError(f"the scene is not whole: {problem.subject} {problem.message}")
    return Scene.of_stage(scene, bundle.roots) if isinstance(scene, Usd.Stage) else opened


def select(scene: Scene, expression: str, *, at: float | str = 0.0) -> list[Subject]:
    """The subjects that a USD path expression matches, posed `at` seconds from the start.

    Raises `InputError` if there is none, if one has geometry that cannot be measured, or if the
    stage is not all loaded.
    """
    scene = scene.refreshed()
    _require_loaded(scene.stage)
    time = read_time(scene, at, "`at`")
    subjects = require_subjects(scene, expression, Span(time, time), "the selection")
    if unmeasured := [part.path for subject in subjects for part in subject.unmeasured]:
        raise InputError(
            f"{wording.listing(unmeasured)} cannot be measured, as curves and broken meshes "
            "cannot. Select the prims that you need one by one."
        )
    return [subject.at(time) for subject in subjects]


def _require_loaded(stage: Usd.Stage) -> None:
    """A caller's stage may leave geometry out, and a subject would then measure too small."""
    if not stage.GetPopulationMask().IncludesSubtree("/"):
        raise InputError("the stage has a population mask. Open it without one to measure it.")
    if unloaded := sorted(map(str, {*stage.FindLoadable()} - {*stage.GetLoadSet()})):
        raise InputError(f"the payload of {wording.listing(unloaded)} is not loaded. Call Load().")
