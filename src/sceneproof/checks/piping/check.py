"""The `piping` check."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from unicodedata import normalize

from sceneproof.basics import wording
from sceneproof.basics.diagrams import DiagramLink
from sceneproof.basics.tables import WORKBOOKS
from sceneproof.checks.attributes import plain, signal_of, text_of
from sceneproof.checks.base import Check, all_of
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Outcome, failed, undecided, worst_of
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE, Length, NamedFile, Selector, Text
from sceneproof.checks.piping.comparison import Differences, Plant, links_of, words_of
from sceneproof.checks.piping.lines import LineList, ListedLine, read_lines
from sceneproof.checks.proof import Sample, affordable_samples, prove, require_followable
from sceneproof.checks.space.pipe_network import PipeNetwork
from sceneproof.checks.space.route_graph import RouteGraph
from sceneproof.checks.space.routes import marked
from sceneproof.collision.query import tessellation_error
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

_Found = tuple[list[Measurement], list[DiagramLink]]


class Piping(Check):
    """The pipes join the subjects as a connection list or a P&ID says, and no end is open.

    - Joints are those of `connected`. A line may not pass other equipment.
    - A list has the columns `from` and `to`. `P-101` is the prim `P_101`, and `P-101/Inlet` is the
      nozzle of that name beneath it, which may also stand in `from nozzle` or `to nozzle`.
    - A `line` column gives a name that must be in the path of a pipe on that line.
    - A `size` column gives the outer width, to 2%: `63.5 mm`, `400 x 200 mm`. `DN 50`, `50` and
      `2"` are nominal, and allow from that width up to the outside of steel pipe.
    - Rows may share a header if they have the same `from` or the same `to`.
    - A P&ID is DEXPI 1.3. Its tees must be there, and its lines that leave the drawing or stop may
      end freely. Nozzle names and line numbers are checked where the scene uses them. Valves are
      not checked.
    """

    kind, measures = "piping", "how many lines and ends are missing, extra or wrong"
    example = "select: /World/Equipment/*, via: /World/Pipes/*, file: lines.csv"
    measures_contact = True

    via: Selector
    """The pipes and their fittings."""
    file: NamedFile
    """A connection list in CSV or xlsx, or a P&ID in XML."""
    sheet: Text | None = None
    """Of a workbook. By default the one visible sheet that has the columns."""
    attribute: Text | None = None
    """The attribute that holds a subject's tag, or a pipe's line. By default its prim's name."""
    nozzles: Selector | None = None
    """If given, pipes meet equipment only at these, and each of these has a pipe."""
    free: Selector | None = None
    """Pipes, parts and nozzles that may lead nowhere: vents, drains, blinds, handles and bolts."""
    tolerance: Length = MILLIMETRE
    """The widest gap in a joint."""

    def validate_parameters(self) -> None:
        if self.sheet is not None and self.file.suffix.lower() not in WORKBOOKS:
            raise ValueError(f"{self.file.name} is no workbook, so leave out `sheet`")
        if not self.listed.lines:
            raise ValueError(f"{self.file.name} lists no line")

    @cached_property
    def listed(self) -> LineList:
        return read_lines(self.file, self.sheet)

    def sentence(self) -> str:
        return f"{self.via} joins {self.select} as {self.file.name} says, and no end is open"

    def wanted(self) -> str:
        return "0"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.measurements += self.shortfall(selection, job)
        if not selection.subjects:
            outcome.inspected = 0
            return
        for sentence in self.listed.notes:
            job.note(sentence)
        pipes = all_of(self.choose(self.via, job), job)
        plant, count, (faults, links) = self._plant(selection.subjects, pipes, job)
        require_followable(plant.subjects, job)
        found, drawn = self._proved(plant, count, job)
        faults += found
        faults += [undecided(at, "unclear-row", why) for at, why in self.listed.unclear.items()]
        faulty = {each.subject for each in faults}
        sound = (Measurement(True, subject=x.path) for x in plant.subjects if x.path not in faulty)
        outcome.measurements += [*faults, *sound]
        outcome.measured = sum(each.holds is False for each in faults)
        outcome.complete, outcome.diagram = all(x.holds is False for x in faults), drawn + links

    def _tag(self, subject: Subject, job: Job) -> str:
        signal = signal_of(subject, self.attribute, job) if self.attribute else None
        value = plain(signal.at(job.span.start)) if signal else None
        return str(subject.prim.GetName()) if value is None else text_of(value)

    def _plant(
        self, subjects: list[Subject], pipes: list[Subject], job: Job
    ) -> tuple[Plant, int, _Found]:
        """Also how many subjects are equipment, and the lines whose ends are not in the scene."""
        ends = (tag for line in self.listed.lines for tag, _ in line.ends)
        named = {_key(each) for tag in ends for each in (tag, tag.rpartition("/")[0])}
        piped = {part for each in pipes for part in each.parts}
        both = [each for each in subjects if piped.issuperset(each.parts)]
        # One selection may take in the other. If `via` holds listed equipment, it is the wider.
        is_wider = any(named & {_key(self._tag(x, job)), _key(x.path)} for x in both)
        equipment = [x for x in subjects if is_wider or not piped.issuperset(x.parts)]
        paths = {each.path for each in equipment}
        everyone = equipment + [each for each in pipes if each.path not in paths]
        free = marked(self, self.free, job) if self.free else []
        plant = Plant(
            self.file.name,
            everyone,
            [self._tag(each, job) for each in everyone],
            {},
            {part for each in free for part in each.parts},
            marked(self, self.nozzles, job) if self.nozzles else None,
        )
        holders: dict[str, list[int]] = {}
        for node, each in enumerate(equipment):
            for key in {_key(plant.tags[node]), _key(each.path)}:
                holders.setdefault(key, []).append(node)
        faults: list[Measurement] = []
        links = []
        for line in self.listed.lines:
            found = [self._end(*end, line, plant, holders) for end in line.ends]
            if lacking := [each for each in found if isinstance(each, Measurement)]:
                faults += lacking
                links += links_of(line, [tag for tag, _ in line.ends], "missing")
            else:
                plant.lines[line] = [each for each in found if isinstance(each, tuple)]
        return plant, len(equipment), (faults, links)

    def _end(
        self, tag: str, nozzle: str, line: ListedLine, plant: Plant, holders: dict[str, list[int]]
    ) -> tuple[int, set[Part] | None] | Measurement:
        if _key(tag) not in holders and not nozzle and _key(tag.rpartition("/")[0]) in holders:
            tag, _, nozzle = tag.rpartition("/")
        if not (nodes := holders.get(_key(tag))):
            near = wording.closest(_key(tag), holders, cutoff=0.75)
            hint = f"; is it {plant.subjects[holders[near[0]][0]].path}?" if near else ""
            message = f"is named at {line.place}, but is not among {self.select}{hint}"
            return failed(tag, "missing", message)
        if nodes[1:]:
            paths = wording.listing([plant.subjects[node].path for node in nodes])
            return failed(tag, "too-many", f"is the tag of {paths}; give each its own")
        item = plant.subjects[nodes[0]]
        if not tag.startswith("/"):
            plant.tags[nodes[0]] = tag
        parts = set(_beneath(item, nozzle)) if nozzle else None
        if nozzle and not parts and not line.is_net:
            message = f'has no nozzle named "{nozzle}", which {line.place} asks for'
            return failed(item.path, "missing-nozzle", message)
        return nodes[0], parts or None

    def _proved(self, plant: Plant, count: int, job: Job) -> _Found:
        """The differences at the worst moment."""
        pairing = Pairing(plant.subjects[:count], [], job.span)
        error, seen = tessellation_error(self.tolerance), dict[float | None, _Found]()

        def sample_at(time: float, _: Collection[str]) -> dict[str, Sample]:
            graph = RouteGraph(pairing, plant.subjects[count:], set(), time, error, False)
            network = PipeNetwork(graph, graph.links, self.tolerance + SLACK)
            faults, links = _differences(plant, network)
            when = job.when(time) if time > job.span.start else ""
            seen[time] = [replace(x, time=time, message=x.message + when) for x in faults], links
            worst = worst_of([Measurement(True), *faults])
            found = Measurement(worst.holds, badness=len(faults), subject=self.via, time=time)
            return {self.via: Sample(found, partial(_lasts, graph, network))}

        parts = [part for each in plant.subjects for part in each.parts]
        most = affordable_samples(len(parts))
        (worst,) = prove(sample_at, {self.via: parts}, parts, job.span, most)
        faults, links = seen[worst.time]
        return faults or [worst] * (not worst.holds), links


def _key(tag: str) -> str:
    """A prim's name cannot hold a hyphen or a space, so `P-101` is the prim `P_101`."""
    return re.sub(r"[^\w/]", "_", normalize("NFC", tag.strip())).removeprefix("_")


def _beneath(item: Subject, name: str) -> Iterator[Part]:
    """The parts at or beneath a prim of that name, or of one that ends so: `Nozzle_N1`."""
    for part in item.parts:
        steps = part.path.removeprefix(item.path).split("/")
        if any(words_of(step).endswith(words_of(name)) for step in steps):
            yield part


def _differences(plant: Plant, network: PipeNetwork) -> _Found:
    """A fault that is there on only one reading of the doubtful joints is UNKNOWN."""
    sure = Differences(plant, network, True)
    if not (doubtful := [each for each in network.all_joints() if each.doubt]):
        return sure.faults, sure.links
    loose = Differences(plant, network, False)
    keys = [{(x.subject, x.code, x.other) for x in each.faults} for each in (sure, loose)]
    faults = [x for x in sure.faults if (x.subject, x.code, x.other) in keys[1]]
    for each in (*sure.faults, *loose.faults):
        if (each.subject, each.code, each.other) not in keys[0] & keys[1]:
            joint = max(doubtful, key=lambda x: each.subject in network.names_at(x))
            word = "unless" if each in sure.faults else "if"
            message = f"{each.message}. That is so {word} {network.supposing(joint)}"
            faults.append(each.doubted("unsure-joint", message, place=joint.point))
    links = [x if x in loose.links else replace(x, state="doubtful") for x in sure.links]
    extra = (x for x in loose.links if x.state == "extra" and x not in sure.links)
    return faults, links + [replace(each, state="doubtful") for each in extra]


def _lasts(graph: RouteGraph, network: PipeNetwork, span: Span) -> bool:
    """Every joint holds, and nothing comes near what it is not joined to."""
    joints = network.all_joints()
    joined = {frozenset(each.stations) for each in joints}
    if graph.switches(span) or not joined.issuperset(map(frozenset, network.shifts(span))):
        return False
    return network.stay_joined(joints, span)
