"""Every verb, in the guide's order."""

from collections.abc import Collection

from sceneproof.builder.verbs import camera, course, editing, objects, placing, poses
from sceneproof.builder.verbs.base import Action
from sceneproof.storyboard.verbs import VERBS as STORYBOARD

_ALL: tuple[type[Action], ...] = (
    objects.Create,
    objects.Duplicate,
    objects.Delete,
    editing.Edit,
    *placing.VERBS,
    poses.Place,
    poses.Translate,
    poses.Rotate,
    poses.Scale,
    camera.ViewScene,
    camera.FocusOn,
    camera.RotateCamera,
    camera.MoveCamera,
    editing.GenerateFloorTexture,
    course.Allow,
    course.Undo,
    course.Finish,
)


def verbs(without: Collection[str] = (), storyboard: bool = False) -> dict[str, type[Action]]:
    every = (*_ALL, *STORYBOARD) if storyboard else _ALL
    return {verb.__name__: verb for verb in every if not (verb.computed and "computed" in without)}
