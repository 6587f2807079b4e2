"""How long the stage plays."""

from __future__ import annotations

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Observation, Outcome, status_of
from sceneproof.checks.parameters import Seconds, within
from sceneproof.scene.scene import Scene


class Duration(Check):
    """The stage plays that long."""

    kind, unit, measures = "duration", "s", "(end − start) / rate"
    example = "seconds: 4"

    seconds: Seconds
    """From the start time code to the end time code."""
    tolerance: Seconds | None = None
    """By default one frame."""

    def sentence(self) -> str:
        return f"The stage plays for {self.wanted()}"

    def wanted(self) -> str:
        tolerance = "one frame" if self.tolerance is None else wording.seconds(self.tolerance)
        return f"{wording.seconds(self.seconds)} ± {tolerance}"

    def evaluate(self, context: Context) -> Outcome:
        clock = context.scene.clock
        tolerance = clock.frame if self.tolerance is None else self.tolerance
        start, end, rate = (
            wording.number(each, 9) for each in (clock.start, clock.end, clock.rate)
        )
        message = (
            f"plays for {wording.seconds(clock.duration)}, not {wording.seconds(self.seconds)}: "
            f"time codes {start} to {end} at {rate} a second"
        )
        if not has_rate(context.scene):
            message += ", which is USD's fallback; author timeCodesPerSecond"
        status = status_of(within(abs(clock.duration - self.seconds), tolerance))
        return Outcome([Observation("stage", status, message, "wrong-duration", clock.duration)])


def has_rate(scene: Scene) -> bool:
    root = scene.stage.GetRootLayer()
    return bool(root.HasTimeCodesPerSecond() or root.HasFramesPerSecond())
