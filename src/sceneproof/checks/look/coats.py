"""What the checks of looks share: each gprim of a subject, split by the material on its faces."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import SubjectCheck, eves, worst_of_samples
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.base_color import BaseColor, Primvar
from sceneproof.scene.layout import Part
from sceneproof.scene.materials import Materials
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Mesh, Surface
from sceneproof.scene.signals import Signal

_MOST_MOMENTS = 200


@dataclass(frozen=True, slots=True)
class MaterialFaces:
    """The faces of one gprim that have one material, at one time."""

    part: Part
    material: Any | None
    faces: Ints
    total: int
    time: float
    materials: Materials

    @property
    def colors(self) -> list[BaseColor]:
        return self.materials.base_colors(self.material) if self.material else []

    @property
    def path(self) -> str:
        return str(self.material.GetPath()) if self.material else ""


@dataclass(frozen=True, slots=True)
class Comparison:
    status: Status
    code: str = ""
    fact: str = ""
    """Reads on from "has": "no material"."""
    fix: str = ""
    difference: float | None = None


class Comparer(ABC):
    """Holds what one evaluation has worked out, since many gprims share a material."""

    @abstractmethod
    def judge(self, coats: list[MaterialFaces]) -> Iterable[tuple[MaterialFaces, Comparison]]:
        """Given all the coats of one gprim, at least one judgement."""


class LookCheck(SubjectCheck):
    """Judges every gprim of a subject, at every key of its look within the span."""

    reads = "gprims"

    @abstractmethod
    def judge(self, job: Job) -> Comparer: ...

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        judge = self.judge(job)
        prims = {part.path: part.prim for each in subjects for part in each.parts + each.unmeasured}
        job.context.materials(job.scene, job.span.start).prepare(prims.values())
        # The instances of a PointInstancer share their prototype's gprims, and so their look.
        judged: dict[str, list[tuple[MaterialFaces, Comparison]]] = {}
        sampled = set()
        for subject in subjects:
            parts = {part.path: part for part in subject.parts + subject.unmeasured}
            for path in parts.keys() - judged.keys():
                times, is_all = _times(parts[path], job)
                if not is_all:
                    sampled.add(path)
                judged[path] = [
                    each for time in times for each in judge.judge(_coats(parts[path], time, job))
                ]
            seen = [_observed(subject, *each, job) for path in parts for each in judged[path]]
            worst = worst_of_samples(seen, subject.name, not sampled.isdisjoint(parts))
            faulty = sum(any(j.status is Status.FAIL for _, j in judged[path]) for path in parts)
            if faulty > 1:
                more = wording.counted(faulty - 1, "more gprim")
                worst = replace(worst, message=f"{worst.message} (and on {more})")
            yield worst


def agreed(judgements: list[Comparison], coat: MaterialFaces) -> Comparison:
    """One judgement from those of a material's shaders, or of a texture's tiles."""
    worst = max(judgements, key=lambda each: (each.status is not Status.PASS, each.difference or 0))
    if len({each.status for each in judgements}) == 1:
        return worst
    fact = f"{coat.path}, whose shaders or tiles disagree: with one of them it has {worst.fact}"
    return Comparison(Status.UNKNOWN, "mixed", fact, "Judge it in a render", worst.difference)


def primvar_of(coat: MaterialFaces, color: Primvar) -> Any:
    return UsdGeom.PrimvarsAPI(coat.part.prim).FindPrimvarWithInheritance(color.name)


def _coats(part: Part, time: float, job: Job) -> list[MaterialFaces]:
    materials = job.context.materials(job.scene, time)
    form = part.shape.at(time) if isinstance(part.shape, Surface) else None
    total = form.faces.total if isinstance(form, Mesh) else 1
    found = materials.of(part.prim, total)
    if found[1:] and isinstance(form, Mesh) and len(form.faces.counts) < total:
        holes = part.prim.GetAttribute("holeIndices").Get(job.scene.clock.code(time)) or []
        found = [(material, np.setdiff1d(faces, holes)) for material, faces in found]
    return [
        MaterialFaces(part, each, faces, total, time, materials)
        for each, faces in found
        if len(faces)
    ]


def _times(part: Part, job: Job) -> tuple[list[float], bool]:
    """The moments to judge, and whether they are all that matter.

    Between keys a colour runs straight, so it is furthest off at one of them or on its eve.
    """
    span = job.span
    if job.scene.clock.duration == 0:
        return [span.start], True
    keys = merge(_keys(part, job))
    job.saw_keys(keys)
    if span.is_moment or not len(keys):
        return [span.start], True
    cuts = grid(merge([keys, part.shown.keys]), span.start, span.end).tolist()
    times = [time for time in cuts if part.shown.at(time)] or [span.start]
    if len(times) > _MOST_MOMENTS:
        return times[:: len(times) // _MOST_MOMENTS + 1], False
    return times + [time for time in eves(cuts) if part.shown.at(time)], True


def _keys(part: Part, job: Job) -> Iterator[Floats]:
    subsets = UsdGeom.Subset.GetAllGeomSubsets(UsdGeom.Imageable(part.prim))
    attributes = [subset.GetIndicesAttr() for subset in subsets]
    for coat in _coats(part, job.span.start, job):
        attributes += coat.materials.animated(coat.material) if coat.material else []
        primvars = (primvar_of(coat, each) for each in coat.colors if isinstance(each, Primvar))
        attributes += [primvar.GetAttr() for primvar in primvars if primvar]
    yield from (Signal(attribute, job.scene.clock).keys for attribute in attributes)
    if isinstance(part.shape, Surface):
        yield part.shape.breaks


def _observed(
    subject: Subject, coat: MaterialFaces, judgement: Comparison, job: Job
) -> Observation:
    places = [f"{len(coat.faces):,} of {coat.total:,} faces"] * (len(coat.faces) < coat.total)
    places += [coat.part.path] * (coat.part.path != subject.name)
    where = f"on {' of '.join(places)} " if places else ""
    when = "" if job.span.is_moment else job.when(coat.time)
    return Observation(
        subject.name,
        judgement.status,
        f"{where}has {judgement.fact}{when}. {judgement.fix}" if judgement.fact else "",
        judgement.code,
        judgement.difference,
        judgement.difference or 0.0,
        time=coat.time,
    )
