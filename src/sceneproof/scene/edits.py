"""Which prims of a stage have been edited, as USD's own change notices report it."""

from collections.abc import Iterator

from pxr import Sdf, Tf, Usd

from sceneproof.scene.expressions import SCRATCH_PRIM, lineage


class EditLog:
    """Collects the paths of a stage's edits from the moment that it is made.

    USD reports every composed prim that an edit reaches, through any layer or arc.
    """

    def __init__(self, stage: Usd.Stage) -> None:
        self.is_empty = True
        self.is_total = False
        """The whole stage was composed again, or a value clip was edited."""
        self.moved: set[str] = set()
        """Prims of which a transform op changed."""
        self.edited: set[str] = set()
        """Prims of which anything else changed, or that were added or removed."""
        # USD sends notices for as long as their listener is held.
        self._listeners = [Tf.Notice.Register(Usd.Notice.ObjectsChanged, self._record, stage)]

    def watch_clips(self, stage: Usd.Stage) -> None:
        """A stage reports no edit to a value clip. It opens its clips as their values are read."""
        self._clips = {*stage.GetUsedLayers()} - {*stage.GetUsedLayers(includeClipLayers=False)}
        if self._clips:
            listener = Tf.Notice.RegisterGlobally(Sdf.Notice.LayersDidChange, self._record_clips)
            self._listeners.append(listener)

    def reaches(self, path: str) -> bool:
        """Whether the prim or an ancestor was edited, other than by being moved."""
        return not self.edited.isdisjoint(lineage(path))

    def prims(self, stage: Usd.Stage) -> Iterator[Usd.Prim]:
        """The prims whose attributes may have new values. A prototype stands for its instances."""
        yield from filter(None, map(stage.GetPrimAtPath, self.moved))
        roots, seen = list(filter(None, map(stage.GetPrimAtPath, self.edited))), set()
        while roots:
            for prim in Usd.PrimRange(roots.pop(), Usd.PrimIsActive):
                yield prim
                if (prototype := prim.GetPrototype()) and prototype not in seen:
                    seen.add(prototype)
                    roots.append(prototype)

    def _record(self, notice: Usd.Notice.ObjectsChanged, stage: Usd.Stage) -> None:
        resynced = notice.GetResyncedPaths()
        self.is_total |= Sdf.Path.absoluteRootPath in resynced
        # An empty `over` on the way down to an edit changes no field, and nothing that is read.
        changed = [
            path
            for path in notice.GetChangedInfoOnlyPaths()
            if path.IsPropertyPath() or path.IsAbsoluteRootPath() or notice.HasChangedFields(path)
        ]
        for path in (*resynced, *changed):
            if path.HasPrefix(SCRATCH_PRIM):
                continue
            self.is_empty = False
            if not path.IsAbsoluteRootPath():  # Each scene reads the stage's metadata afresh.
                is_move = path.IsPropertyPath() and path.name.startswith("xformOp")
                self._add(path.GetPrimPath(), stage, self.moved if is_move else self.edited)

    def _record_clips(self, notice: Sdf.Notice.LayersDidChange, sender: None) -> None:
        if not self._clips.isdisjoint(notice.GetLayers()):
            self.is_empty, self.is_total = False, True

    def _add(self, path: Sdf.Path, stage: Usd.Stage, paths: set[str]) -> None:
        """An edit within a prototype counts as an edit of each of its instances."""
        if not Usd.Prim.IsPathInPrototype(path):
            paths.add(path.pathString)
        elif prototype := stage.GetPrimAtPath(path.GetPrefixes()[0]):
            for instance in prototype.GetInstances():
                self._add(instance.GetPath(), stage, self.edited)
