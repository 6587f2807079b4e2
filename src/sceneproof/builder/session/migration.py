"""Brings a world of format 1 up to date.

Format 1 stored each state as a table of objects, with an asset and a pose for each. Each table is
authored here as an edit layer. A file is replaced whole, says which format it has, and needs no
other to have been converted. The head is changed last. So a migration that is cut short loses
nothing, and goes on when the world is next opened. The scene and dropped steps stay as they are.
"""

import json
from pathlib import Path
from typing import Any

from pydantic import Field, RootModel, TypeAdapter, ValidationError

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_record, write_whole
from sceneproof.builder.assets.layer import part_name
from sceneproof.builder.assets.library import Library
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.setting import write_empty_base
from sceneproof.builder.edit.solids import point, turning
from sceneproof.builder.edit.state import (
    ORIGIN,
    RESTORE,
    UNSCALED,
    WORLD_FORMAT,
    Allowance,
    LibraryKey,
    Mounting,
    WorldRecord,
    WorldState,
)
from sceneproof.builder.observe.inputs import AgentView, Opening, Point, RoomPlan
from sceneproof.builder.session.observation import JsonObject
from sceneproof.builder.session.store import Store
from sceneproof.builder.session.survey import DeliverySurvey
from sceneproof.scene.shading.material import Material


class _Item(WorldRecord):
    kind: str
    asset: LibraryKey
    description: str = ""
    center: Point = ORIGIN
    rotation: Point = ORIGIN
    scale: Point = UNSCALED
    placed: bool = False
    seen: bool = False
    holder: str | None = None
    hold: Point | None = None
    prim: str | None = None
    """The path of the delivered object that it is, or is a copy of."""
    bound: tuple[tuple[str, str], ...] = ()
    """Gprims, and the delivered materials that they were given."""
    delivered: bool = False
    untouched: bool = False


class _Room(WorldRecord):
    size: Point
    openings: tuple[Opening, ...] = ()
    walls: dict[str, _Item]


class _Table(WorldRecord):
    items: dict[str, _Item] = Field(default_factory=dict)
    room: _Room | None = None
    floor: LibraryKey | None = None
    allowed: tuple[Allowance, ...] = ()
    view: AgentView = AgentView()
    finished: bool = False


class _DeliveryFile(WorldRecord):
    scene: str
    source: str
    origins: dict[str, dict[str, Any]]


def migrate(store: Store, library: Library) -> None:
    """The caller holds the world's lock."""
    if (head := store.head()).sceneproof == WORLD_FORMAT:
        return
    converter = _Converter(library)
    steps = map(store.record_file, range(head.step + 1))
    for path in (*steps, *store.folder.glob("shots/*/take-*/take.json")):
        data = read_record(path, RootModel[JsonObject], RESTORE, WORLD_FORMAT).root
        if data.get("sceneproof") == WORLD_FORMAT:
            continue
        key = "staging" if path.name == "take.json" else "state"
        try:
            data |= {"sceneproof": WORLD_FORMAT, key: converter.state(data[key])}
            for panel in (data.get("board") or {}).get("panels", ()):
                if panel.get("carried") is not None:
                    panel["carried"] = converter.state(panel["carried"])
        except (ValidationError, KeyError) as error:
            raise InputError(f"{path} is damaged. {RESTORE}.") from error
        write_whole(path, json.dumps(data).encode())
    store.set_head(head.but(sceneproof=WORLD_FORMAT))


class _Converter:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._start: tuple[SceneEditor, WorldState] | None = None
        self._assets: dict[str, str] = {}
        """The asset that each delivered prim had before it was recoloured."""

    def state(self, stored: JsonObject) -> JsonObject:
        self._start = editor, first = self._start or self._open(stored.get("site"))
        table = _Table.model_validate(stored)
        # A delivered object goes by its path meanwhile, since another may have taken its name.
        editor.load(first).change(objects={it.path: it for it in first.session.objects.values()})
        keys = {name: str(it.prim) if it.delivered else name for name, it in table.items.items()}
        for name, item in table.items.items():
            if item.prim is None:
                editor.create(name, item.asset, item.description)
            elif not item.delivered:
                editor.duplicate(item.prim, [name])
        editor.delete(editor.objects.keys() - keys.values())
        for name, item in table.items.items():
            self._restore(editor, keys[name], item)
        if room := table.room:
            walls = {name: self._wall(item) for name, item in room.walls.items()}
            editor.set_room(RoomPlan(room.size, room.openings), walls)
        editor.change(
            objects={name: editor.objects[key] for name, key in keys.items()},
            floor_texture=table.floor,
            allowed=table.allowed,
            view=table.view,
            finished=table.finished,
        )
        return editor.save().model_dump(mode="json", exclude_defaults=True)

    def _open(self, site: JsonObject | None) -> tuple[SceneEditor, WorldState]:
        """Writes the base. A delivery is surveyed again, from the library's copy of it."""
        library = self._library
        if site is None:
            editor = SceneEditor(library, write_empty_base(library.folder))
        else:
            folder = library.folder / TypeAdapter(LibraryKey).validate_python(site["delivery"])
            stored = read_record(folder.with_suffix(".json"), _DeliveryFile, RESTORE)
            self._assets = {path: _Item(**it["item"]).asset for path, it in stored.origins.items()}
            editor = DeliverySurvey(Path(stored.scene), folder).editor(library, stored.source)
        editor.base.write(library.folder)
        return editor, editor.save()

    def _restore(self, editor: SceneEditor, name: str, item: _Item) -> None:
        if not item.untouched:
            editor.pose(name, editor.solid(name).posed(item.center, item.rotation, item.scale))
        if item.prim and (item.bound or item.asset != self._assets[item.prim]):
            before, after = map(self._materials, (self._assets[item.prim], item.asset))
            changed: dict[str, Material | str] = {
                inner: material for inner, material in after.items() if material != before[inner]
            }
            changed.update(item.bound)
            editor.bind(name, changed, is_whole=changed.keys() == after.keys())
        mount = Mounting(holder=item.holder, direction=item.hold or ORIGIN) if item.holder else None
        flags = item.model_dump(include={"kind", "placed", "seen", "untouched"})
        editor.update(name, mount=mount, **flags)

    def _materials(self, asset: str) -> dict[str, Material]:
        """A delivered object's asset had a mesh for each gprim, named by its relative path."""
        return {part_name(prim): material_of(prim) for prim in self._library.asset(asset).prims}

    def _wall(self, item: _Item) -> tuple[str, Point, Point]:
        middle = self._library.asset(item.asset).box.mean(axis=0) @ turning(item.rotation)
        return item.asset, point(item.center - middle), item.rotation
