"""What the checks of one run share, and what one check is given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import INSTANT
from sceneproof.scene.layout import Part
from sceneproof.scene.rereading import Reading
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Grain, Selection, Subject, select
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shapes import Shape, Surface

if TYPE_CHECKING:
    from sceneproof.physics.simulation import Rerun


class Context:
    """The scene and its baseline, with the caches that all checks of a run share."""

    def __init__(self, scene: Scene, baseline: Scene | None = None) -> None:
        self.scene, self.baseline = scene, baseline
        self._selections: dict[tuple[Scene, str, Span, bool, str], Selection] = {}
        self._materials: dict[tuple[Scene, float], Materials] = {}
        self._simulations: dict[float, tuple[Context, list[str]] | Exception] = {}
        self._whole: Span | None = None
        self._origin: tuple[Context, Reading] | None = None
        self._gravities: dict[bytes, Context] = {}
        self.rerun: Rerun | None = None
        """Of a simulated scene whose motion is decided by rounding."""
        self.unseen: dict[str, str] = {}
        """Of a simulated scene, by body: an undrawn collider that acts on it."""

    @property
    def whole(self) -> Span:
        """The time that a row covers if it names none."""
        return self._whole or self.scene.clock.whole

    def read_as(self, reading: Reading) -> Context:
        """The same run, on another reading of the scene."""
        other = Context(reading.applied_to(self.scene), self.baseline)
        other.rerun, other.unseen = self.rerun, self.unseen
        other._whole, other._origin = reading.whole or self._whole, (self, reading)
        return other

    @cached_property
    def colliders(self) -> Context:
        """The same run, on the scene's colliders."""
        return self.read_as(Reading(colliders=True))

    def _simulated_as(self, reading: Reading, seconds: float) -> tuple[Context, list[str]]:
        """Only gravity needs another run. The rest of a reading applies to what was simulated."""
        source = self
        if reading.gravity is not None:
            while source._origin:
                source = source._origin[0]
            key = reading.gravity.tobytes()
            if key not in source._gravities:
                source._gravities[key] = Context(reading.applied_to(source.scene), self.baseline)
            source = source._gravities[key]
        moved, notes = source.simulated(seconds)
        if self.scene.layout.drawn and not moved.scene.layout.drawn:
            moved = moved.colliders
        return moved.read_as(reading), notes

    def simulated(self, seconds: float) -> tuple[Context, list[str]]:
        """The scene as its authored physics moves it, and the notes that qualify that."""
        from sceneproof.physics.simulation import simulate
        from sceneproof.scene.kinematics import Untranslatable

        if self._origin:
            return self._origin[0]._simulated_as(self._origin[1], seconds)
        if seconds not in self._simulations:
            try:
                run = simulate(self.scene, seconds)
                moved = Context(run.scene, self.baseline)
                moved.rerun, moved.unseen = run.rerun, run.unseen
                self._simulations[seconds] = moved, run.notes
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
            self._selections[key] = select(scene, expression, span, hidden, grain=grain)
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
    selections: list[Selection] = field(default_factory=list)
    """All that the check has selected in the scene: subjects, targets and the rest."""
    among: bool = False
    """Some subjects are targets too."""
    spaces: list[Subject] = field(default_factory=list)
    """Boxes that it keeps clear, each under the path of its subject if it has one."""
    coarse: dict[Shape, float] = field(default_factory=dict)
    """The shapes that could not be tessellated finely enough, with their errors."""
    _key_times: list[float] = field(default_factory=list)

    @property
    def scene(self) -> Scene:
        return self.context.scene

    @property
    def baseline(self) -> Scene:
        assert self.context.baseline is not None, "only for a check with `needs_baseline`"
        return self.context.baseline

    def select(self, expression: str, include_hidden: bool, grain: Grain = "things") -> Selection:
        return self.saw(
            self.context.select(self.scene, expression, self.span, include_hidden, grain)
        )

    def saw(self, selection: Selection) -> Selection:
        if not any(each is selection for each in self.selections):
            self.selections.append(selection)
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

    @property
    def keyed(self) -> Span | None:
        """From the first key to the last of everything animated that the check has read."""
        return Span(min(self._key_times), max(self._key_times)) if self._key_times else None

    def note_uncovered_motion(self) -> None:
        keyed, span = self.keyed, self.span
        if keyed and (keyed.start < span.start - INSTANT or keyed.end > span.end + INSTANT):
            authored = f"from {wording.seconds(keyed.start)} to {wording.seconds(keyed.end)}"
            self.note(f"Motion is authored {authored}; this row covers only {covered(span)}.")


def covered(span: Span) -> str:
    """`1 s to 3 s`, or `the moment 1 s`."""
    if span.is_moment:
        return f"the moment {wording.seconds(span.start)}"
    return f"{wording.seconds(span.start)} to {wording.seconds(span.end)}"
