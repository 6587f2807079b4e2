"""What is measured, drawn and told once a step's scene is saved."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sceneproof.builder import look, notices
from sceneproof.builder.observation import ActiveWarning, StepObservation, StepRecord
from sceneproof.builder.observe.painter import Painter
from sceneproof.builder.rows import Lister, room_row
from sceneproof.builder.space.contact import Meetings
from sceneproof.builder.stage import prim_paths
from sceneproof.builder.state import Settings
from sceneproof.builder.store import Store
from sceneproof.builder.turn import Played
from sceneproof.builder.working_state import WorkingState

Assessor = Callable[
    [Path, Path | None, Sequence[str], Mapping[str, str], Path | None], list[ActiveWarning]
]
"""From a saved scene, a contract, the objects that must stay put, every object's path and the
delivery that was opened, to what fails.
"""


class Observer:
    """Remembers what it measured, so let it live as long as its world."""

    def __init__(self, store: Store, painter: Painter, assess: Assessor) -> None:
        self._store, self._painter, self._assess = store, painter, assess
        self._meetings, self._lister = Meetings(), Lister()

    def observe(
        self,
        played: Played,
        settings: Settings,
        last: StepRecord | None,
        instructions: list[str],
        proposals: list[str],
    ) -> tuple[StepRecord, bytes]:
        """The step after `last`, and its image."""
        bench = played.bench
        step = 0 if last is None else last.step + 1
        standing, site = self._standing(bench, settings), bench.state.site
        seen = StepObservation(
            prompt=settings.prompt,
            instructions=instructions,
            step=step,
            steps_left=max(settings.steps - step, 0),
            finished=played.board.closed if played.board else bench.state.finished,
            storyboard=played.board.bulletin() if played.board else None,
            proposals=proposals,
            image=self._store.image(step),
            notes=[*bench.notes, *notices.blocked_doors(bench)],
            room=room_row(bench.state),
            floor=round(site.level, 4) if site else None,
            surroundings=self._lister.surroundings(bench),
            objects=self._lister.objects(bench, "computed" not in settings.without),
            allowed=[*bench.state.allowed],
            warnings=[*notices.lifts(bench), *(each.notice for each in standing)],
        )
        code = None
        if "look" not in settings.without:
            code = look.new_code(seen.text(), last.lock if last else "")
        fresh = [name for name in bench.fresh if name in bench.state.items]
        without = settings.without + (() if bench.state.view.labels else ("overlays",))
        if played.picture:
            picture = played.picture(code)
        else:
            picture = self._painter.draw(bench.state, code, without, fresh)
        bench.mark_seen(picture.shown)
        standing += notices.hidden(picture, bench.state)
        told = notices.told(standing, last.standing if last else [], settings.without)
        record = StepRecord(
            observation=seen.model_copy(update={"warnings": [*notices.lifts(bench), *told]}),
            state=bench.state,
            standing=standing,
            undo_to=played.undo_to,
            board=played.board,
            lock="" if code is None else look.lock_of(code),
        )
        return record, picture.png

    def _standing(self, bench: WorkingState, settings: Settings) -> list[ActiveWarning]:
        standing = [*notices.physical(bench, self._meetings), *notices.malformed(bench)]
        # Simulating what collides or floats would only say so again.
        sound = not any(each.blocks for each in standing)
        loose = bench.state.loose if settings.stable and sound else []
        contract = self._store.folder / settings.contract if settings.contract else None
        site = bench.state.site
        if contract or loose:
            paths = prim_paths(bench.state, bench.library)
            original = bench.library.delivered_scene(site.delivery) if site else None
            standing += self._assess(self._store.scene, contract, loose, paths, original)
        return standing
