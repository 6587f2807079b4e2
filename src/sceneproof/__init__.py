"""Check, measure, render and build OpenUSD scenes.

Only the names in `__all__` are public. Each is loaded when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sceneproof.acceptance.result import Capture, Finding, Requirement, Result
    from sceneproof.basics.errors import InputError
    from sceneproof.basics.statuses import NextAction, Severity, Status, Verdict
    from sceneproof.builder.session.world import World
    from sceneproof.checks.base import Check
    from sceneproof.checks.outcome import Measurement
    from sceneproof.checks.pairing import PairCheck
    from sceneproof.checks.parameters import Angle, Length, Time
    from sceneproof.render.images import render_image
    from sceneproof.scene.scene import Scene
    from sceneproof.scene.selection import Subject
    from sceneproof.workflows.checking import check
    from sceneproof.workflows.scenes import open_scene, select
    from sceneproof.workflows.worlds.world import export, new_world, open_world

__all__ = [
    "Angle", "Capture", "Check", "Finding", "InputError", "Length", "Measurement", "NextAction",
    "PairCheck", "Requirement", "Result", "Scene", "Severity", "Status", "Subject", "Time",
    "Verdict", "World", "check", "export", "new_world", "open_scene", "open_world", "render_image",
    "select",
]  # fmt: skip

_HOMES = {
    "acceptance.result": ("Capture", "Finding", "Requirement", "Result"),
    "basics.errors": ("InputError",),
    "basics.statuses": ("NextAction", "Severity", "Status", "Verdict"),
    "builder.session.world": ("World",),
    "checks.base": ("Check",),
    "checks.outcome": ("Measurement",),
    "checks.pairing": ("PairCheck",),
    "checks.parameters": ("Angle", "Length", "Time"),
    "render.images": ("render_image",),
    "scene.scene": ("Scene",),
    "scene.selection": ("Subject",),
    "workflows.checking": ("check",),
    "workflows.scenes": ("open_scene", "select"),
    "workflows.worlds.world": ("export", "new_world", "open_world"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"sceneproof.{module}"), name)
    raise AttributeError(f"module 'sceneproof' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
