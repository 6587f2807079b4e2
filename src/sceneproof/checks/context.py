"""What the checks of one run share, and what one check is given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import INSTANT
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Selection, select
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shapes import Surface

if TYPE_CHECKING:
    from sceneproof.scene.selection import Grain


class Context:
    """The scene and its baseline, with the caches that all checks of a run share."""

    def __init__(self, scene: Scene, baseline: Scene | None = None) -> None:
        self.scene, self.baseline = scene, baseline
        self._selections: dict[tuple[Scene, str, Span, bool, str], Selection] = {}
        self._materials: dict[tuple[Scene, float], Materials] = {}
        self._simulations: dict[float, tuple[Context, list[str]] | Exception] = {}

    def simulated(self, seconds: float) -> tuple[Context, list[str]]:
        """The scene as its authored physics moves it, and the notes that qualify that."""
        from sceneproof.physics.simulation import simulate
        from sceneproof.scene.kinematics import Untranslatable

        if seconds not in self._simulations:
            try:
                run = simulate(self.scene, seconds)
                self._simulations[seconds] = Context(run.scene, self.baseline), run.notes
            except Untranslatable as error:
                self._simulations[seconds] = error
        if isinstance(found := self._simulations[seconds], Exception):
            raise found
        return found

    def select(
        self, scene: Scene, expression: str, span: Span, hidden: bool, grain: Grain = "things"
    ) -> Selection:
        key = (scene, expression, span, hidden, grain)
        if key not in self._selections:
            options = {} if grain == "things" else {"grain": grain}
            self._selections[key] = select(scene, expression, span, hidden, **options)
        return self._selections[key]

    def materials(self, scene: Scene, time: float = 0.0) -> Materials:
        if (scene, time) not in self._materials:
            self._materials[scene, time] = Materials(scene.stage, scene.clock.code(time))
        return self._materials[scene, time]


@dataclass
class Job:
    """One evaluation of one check: its time span, and the notes that it collects."""

    context: Context
    span: Span
    notes: list[str] = field(default_factory=list)
    hidden: int = 0
    """Matches skipped as invisible."""
    chosen: set[str] = field(default_factory=set)
    """The paths of every subject and target that was selected."""
    _key_times: list[float] = field(default_factory=list)
    """The first and last key of everything animated that the check has read."""

    @property
    def scene(self) -> Scene:
        return self.context.scene

    @property
    def baseline(self) -> Scene:
        assert self.context.baseline is not None, "only for a check with `needs_baseline`"
        return self.context.baseline

    def select(self, expression: str, include_hidden: bool, grain: Grain = "things") -> Selection:
        selection = self.context.select(self.scene, expression, self.span, include_hidden, grain)
        self.chosen.update(each.path for each in selection.subjects)
        return selection

    def select_earlier(
        self, expression: str, include_hidden: bool, grain: Grain = "things"
    ) -> Selection:
        """The selection in the baseline."""
        return self.context.select(self.baseline, expression, self.span, include_hidden, grain)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def when(self, time: float) -> str:
        """` at 2.4 s`, or nothing where the stage has only one moment."""
        return f" at {wording.seconds(time)}" if self.scene.clock.duration > 0 else ""

    def saw_keys(self, keys: Floats) -> None:
        if len(keys):
            self._key_times += (float(keys[0]), float(keys[-1]))

    def saw_parts(self, parts: Iterable[Part]) -> None:
        """Notes what qualifies any measurement of these parts."""
        for part in parts:
            if part.has_velocities:
                self.note("Between samples, points follow their authored velocities.")
            if part.changes:
                self.saw_keys(part.pose.chain.keys)
                self.saw_keys(part.shown.keys)
                if isinstance(part.shape, Surface):
                    self.saw_keys(part.shape.keys)

    def note_uncovered_motion(self) -> None:
        first, last = min(self._key_times, default=None), max(self._key_times, default=None)
        if first is None or last is None:
            return
        if first < self.span.start - INSTANT or last > self.span.end + INSTANT:
            authored = f"from {wording.seconds(first)} to {wording.seconds(last)}"
            self.note(f"Motion is authored {authored}; this row covers only {covered(self.span)}.")


def covered(span: Span) -> str:
    """`1 s to 3 s`, or `the moment 1 s`."""
    if span.is_moment:
        return f"the moment {wording.seconds(span.start)}"
    return f"{wording.seconds(span.start)} to {wording.seconds(span.end)}"
