"""Doubts about what a scene is measured under: its range, its gravity and its baseline."""

from collections.abc import Iterator
from pathlib import Path

from pxr import Sdf, Usd

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.context import covered
from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.tolerances import TIME_SLACK
from sceneproof.scene.kinematics import earth_gravity, odd_gravity
from sceneproof.scene.rereading import Reading
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface


class KeysOutsideRange(DoubtKind):
    """A player stops at the end of the stage's range. A stage that references it does not."""

    code, action = "outside-range", NextAction.REVIEW_SPECIFICATION
    remedy = "extend the stage's range to its keys, or name the time that counts with `during`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        job, whole = row.job, row.job.context.whole
        if row.check.names_time or row.check.simulate is not None or job.keyed is None:
            return

        def is_outside(keys: Span) -> bool:
            return keys.start < whole.start - TIME_SLACK or keys.end > whole.end + TIME_SLACK

        def fact(keys: Span) -> str:
            has = "changes at" if keys.is_moment else "has keys from"
            return f"{has} {covered(keys)}, but the stage plays only {covered(whole)}"

        if job.span != whole or not is_outside(job.keyed):
            return
        causes = []
        for part in (part for part in row.parts if part.changes):
            shape = [part.shape.keys] if isinstance(part.shape, Surface) else []
            keys = merge([part.pose.chain.keys, part.shown.keys, *shape])
            if len(keys) and is_outside(own := Span(float(keys[0]), float(keys[-1]))):
                causes.append(Cause(part.name, fact(own), part))
        every = Span(min(job.keyed.start, whole.start), max(job.keyed.end, whole.end))
        causes = causes or [Cause("the animation", fact(job.keyed))]
        yield Doubt(causes, Reading(whole=every), "over all keys")


class OddGravity(DoubtKind):
    """An owner who says nothing of gravity means the Earth's."""

    code, action = "odd-gravity", NextAction.REVIEW_SPECIFICATION
    remedy = "author the Earth's gravity, or state the one that is meant with `gravity`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, scene = row.check, row.job.scene
        if not check.feels_gravity:
            return
        odd = odd_gravity(scene)
        if check.gravity is not None:
            path, has = odd or ("the stage", "the Earth's")
            earth = earth_gravity(scene)
            stated = Reading(gravity=earth * check.gravity / abs(earth[scene.up]))
            supposing = f"under the stated {wording.number(check.gravity)} m/s²"
            yield Doubt([Cause(path, f"has gravity of {has}")], stated, supposing)
        elif odd:
            causes = [Cause(odd[0], f"sets gravity to {odd[1]}")]
            yield Doubt(causes, Reading(gravity=earth_gravity(scene)), "under the Earth's")


class SharedFile(DoubtKind):
    """An edit to a file that both the scene and the baseline read changes both alike."""

    code, action = "shared-file", NextAction.PROVIDE_EVIDENCE
    remedy = "give as the baseline a copy of the whole earlier delivery"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        if not row.check.needs_baseline:
            return
        scene, baseline = row.job.scene, row.job.baseline
        shared = _files(scene) & _files(baseline)
        # A scene may be a layer over a baseline that lies beyond the producer's own folder.
        if not (root := baseline.bundle.path.resolve()).is_relative_to(scene.bundle.root):
            shared.discard(root)
        if not shared:
            return
        sources, holders = _Sources(baseline.stage, shared), {}
        for each in row.outcome.measurements:
            path = each.subject.partition("[")[0]
            is_prim = each.holds and path.startswith("/") and Sdf.Path.IsValidPathString(path)
            if is_prim and (file := sources.of(baseline.stage.GetPrimAtPath(path))):
                fact = "is read by the baseline too, so an edit to it cannot be seen"
                holders[each.subject] = Cause(file.name, fact)
        if holders:
            yield Doubt([*holders.values()], confined=holders)


def _files(scene: Scene) -> set[Path]:
    return {_on_disk(str(scene.bundle.root / file.path)) for file in scene.bundle.files}


def _on_disk(path: str) -> Path:
    """Of a file within a package, the package."""
    return Path(path.partition("[")[0] if path.endswith("]") else path).resolve()


class _Sources:
    """Finds one of some files among those that a prim's data comes from."""

    def __init__(self, stage: Usd.Stage, files: set[Path]) -> None:
        self._stage, self._files = stage, files
        layers = {x: _on_disk(x.realPath) for x in stage.GetUsedLayers(False) if x.realPath}
        self._layers = {layer: path for layer, path in layers.items() if path in files}
        self._others = sorted(files - {*layers.values()})
        self._own: dict[Usd.Prim, tuple[Path | None, list[Sdf.Path]]] = {}

    def of(self, top: Usd.Prim) -> Path | None:
        """It looks above and beneath the prim, and at what those bind or connect to."""
        waiting, seen = [top] if top else [], set()
        while waiting:
            if (start := waiting.pop()) in seen:
                continue
            above = map(self._stage.GetPrimAtPath, start.GetPath().GetPrefixes()[:-1])
            beneath = list(Usd.PrimRange(start, Usd.TraverseInstanceProxies(Usd.PrimIsActive)))
            seen.update(beneath)
            for prim in (*beneath, *above):
                if prim not in self._own:
                    self._own[prim] = self._read(prim)
                file, targets = self._own[prim]
                if file:
                    return file
                waiting += filter(
                    None, (self._stage.GetPrimAtPath(x.GetPrimPath()) for x in targets)
                )
        return None

    def _read(self, prim: Usd.Prim) -> tuple[Path | None, list[Sdf.Path]]:
        for spec in prim.GetPrimStack():
            if spec.layer in self._layers:
                return self._layers[spec.layer], []
        if self._others and prim.HasAuthoredMetadata("clips"):
            return self._others[0], []
        targets = [path for each in prim.GetAuthoredRelationships() for path in each.GetTargets()]
        for attribute in prim.GetAuthoredAttributes():
            targets += attribute.GetConnections()
            if self._others and attribute.GetTypeName() == Sdf.ValueTypeNames.Asset:
                value = attribute.Get(Usd.TimeCode.EarliestTime())
                if value and (file := self._named_by(value)):
                    return file, []
        return None, targets

    def _named_by(self, asset: Sdf.AssetPath) -> Path | None:
        if asset.resolvedPath and "<" not in asset.path:
            return path if (path := _on_disk(asset.resolvedPath)) in self._files else None
        tiles = Path(asset.path).name.partition("<")[0]
        return next((path for path in self._others if path.name.startswith(tiles)), None)


class UnconvertedMotion(DoubtKind):
    """The scene was converted from another format, and some of its motion was left out."""

    code, action = "not-converted", NextAction.PROVIDE_EVIDENCE
    remedy = "deliver the motion that counts as USD"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        account = row.job.scene.conversion
        if account and account.unplayed and row.check.covers_motion(row.outcome):
            row.job.note(f"Not all motion was converted: {account.unplayed}.")
            yield Doubt([Cause("the conversion", f"is not complete: {account.unplayed}")])
