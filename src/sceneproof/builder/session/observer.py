"""What is measured, drawn and told once a step's scene is saved."""

from collections.abc import Collection, Hashable
from dataclasses import replace

from sceneproof.builder.edit import names
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.publishing import write_scene
from sceneproof.builder.edit.setting import FLOOR_PATH
from sceneproof.builder.edit.solids import Solid, point
from sceneproof.builder.edit.state import UNSCALED
from sceneproof.builder.edit.surfaces import SupportSurfaces
from sceneproof.builder.observe.inputs import NamedPrim, Staging
from sceneproof.builder.observe.step_image import StepPainter
from sceneproof.builder.session import look, notices
from sceneproof.builder.session.observation import (
    ActiveWarning,
    ObjectRow,
    RoomRow,
    StepObservation,
    StepRecord,
)
from sceneproof.builder.session.store import Head, Settings, Store
from sceneproof.builder.session.turn import TurnResult
from sceneproof.collision.sweeping import UP

_DIGITS = 4
_OFF_CENTRE = 0.02
_FLAT = 0.001
_LEAST_BOARD = 0.05
"""Square metres."""
_LEAST_SHELF = 0.1
"""Square metres of floor that an object covers before its shelves are worth a mention."""


class Observer:
    """Remembers what it measured and drew, so keep one for as long as its world is open."""

    def __init__(self, store: Store, editor: SceneEditor) -> None:
        self._store, self._editor = store, editor
        self.painter, self._monitor = StepPainter(), notices.PlacementMonitor()
        self._shelves: dict[Hashable, list[float]] = {}

    def observe(
        self, result: TurnResult, head: Head, last: StepRecord | None
    ) -> tuple[StepRecord, bytes]:
        """Saves the result's scene. Gives the step after `last`, and its image."""
        editor, session, board = self._editor.load(result.state), result.state.session, result.board
        write_scene(editor, self._store.scene)
        settings, said = head.settings, last.observation.instructions if last else []
        step, room = last.step + 1 if last else 0, session.room
        standing, lifts = self._warnings(settings), [*notices.lifts(editor, result.lifted)]
        seen = StepObservation(
            prompt=settings.prompt,
            instructions=[*said, *head.instructions],
            step=step,
            steps_left=max(settings.steps - step, 0),
            finished=board.closed if board else session.finished,
            storyboard=board.bulletin if board else None,
            proposals=self._store.proposals(head),
            image=self._store.image(step),
            notes=[*result.notes, *notices.blocked_doors(editor)],
            room=room and RoomRow(size=room.size, walls=[*session.walls], openings=room.openings),
            floor=round(editor.base.level, _DIGITS) if editor.base.delivery else None,
            surroundings=[self._row(name, False) for name in editor.base.surroundings],
            objects=[self._row(it, "computed" not in settings.without) for it in session.objects],
            allowed=[*session.allowed],
            warnings=[*lifts, *(each.notice for each in standing)],
        )
        code = None
        if "look" not in settings.without:
            code = look.new_code(seen.text(), last.lock if last else "")
        if result.picture:
            picture = result.picture(code)
        else:
            without = settings.without + (() if session.view.labels else ("overlays",))
            staging = staging_of(editor, result.fresh)
            picture = self.painter.draw(editor.scene, staging, code, without)
        objects = {
            name: entry.but(seen=True) if name in picture.shown else entry
            for name, entry in session.objects.items()
        }
        standing += notices.hidden(picture, objects)
        reported = notices.to_report(standing, last.standing if last else [], settings.without)
        record = StepRecord(
            instructions=head.instructions,
            observation=seen.but(warnings=[*lifts, *reported]),
            state=result.state.but(session=session.but(objects=objects)),
            standing=standing,
            undo_to=result.undo_to,
            board=board.record if board else None,
            lock="" if code is None else look.lock_of(code),
        )
        return record, picture.png

    def _warnings(self, settings: Settings) -> list[ActiveWarning]:
        editor = self._editor
        found = [*self._monitor.warnings(editor), *notices.malformed(editor)]
        # Simulating what collides or floats would only say so again.
        is_sound = not any(each.blocks for each in found)
        loose = editor.session.loose if settings.stable and is_sound else []
        contract = self._store.folder / settings.contract if settings.contract else None
        if contract or loose:
            # The checks are slow to import, and a step with no contract needs none.
            from sceneproof.builder.session.requirements import failed_requirements

            found += failed_requirements(editor, self._store.scene, contract, loose)
        return found

    def _row(self, name: str, with_shelves: bool) -> ObjectRow:
        editor = self._editor
        solid, floor = editor.solid(name), UP * editor.base.level
        origin = solid.matrix[3, :3]
        is_lopsided = abs(origin - solid.center)[:2].max() > _OFF_CENTRE
        asset = editor.asset(name) if is_lopsided else None
        has_parts = asset and editor.library.recipe(asset)
        return ObjectRow(
            name=name,
            placed=solid.entry.placed,
            center=point(solid.center + floor, _DIGITS),
            size=point(solid.size, _DIGITS),
            rotation=point(solid.rotation, 2),
            scale=None if solid.scale == UNSCALED else solid.scale,
            origin=point(origin + floor, _DIGITS) if has_parts else None,
            shelves=self._shelves_of(solid) if with_shelves else None,
        )

    def _shelves_of(self, solid: Solid) -> list[float] | None:
        if solid.size[:2].prod() < _LEAST_SHELF or solid.entry.backdrop:
            return None
        key = solid.shape, solid.rotation[:2], solid.scale
        if key not in self._shelves:
            surfaces = SupportSurfaces(solid)
            # Leaves and lampshades have levels too, but no flat ones.
            flat = [(abs(it.heights - it.height) < _FLAT).sum() for it in surfaces.levels]
            boards = sum(cells * surfaces.cell.prod() >= _LEAST_BOARD for cells in flat)
            levels = surfaces.levels if boards > 1 else []
            self._shelves[key] = [level.height - solid.bottom for level in levels]
        bottom = self._editor.base.level + solid.bottom
        return [round(bottom + height, 3) for height in self._shelves[key]] or None


def staging_of(editor: SceneEditor, fresh: Collection[str] = ()) -> Staging:
    """The editor's state as the painter takes it."""
    session, delivery, entries = editor.session, editor.base.delivery, editor.objects | editor.fixed
    prims = {
        name: NamedPrim(
            entry.path,
            label=names.label(name),
            kind=entry.kind,
            asset=editor.appearance(name),
            turn=editor.solid(name).turn,
            placed=entry.placed,
            seen=entry.seen,
            fresh=name in fresh,
            untouched=entry.untouched,
            backdrop=entry.backdrop,
            fixed=name not in session.objects,
        )
        for name, entry in entries.items()
    }
    staging = Staging(prims, session.view, session.room, ruled=session.floor_texture is None)
    if delivery is None:
        return replace(staging, floor=FLOOR_PATH)
    kept = {name for name, entry in entries.items() if entry.delivered}
    cutaways = [each for each in delivery.cutaways if each.name in kept]
    middle, level = delivery.middle, delivery.level
    slab = None if delivery.floors else editor.floor_box()
    return replace(staging, cutaways=cutaways, middle=middle, level=level, slab=slab)
