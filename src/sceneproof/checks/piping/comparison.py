"""Matches listed lines to a scene's runs, and says what differs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from unicodedata import normalize

from sceneproof.basics import wording
from sceneproof.basics.diagrams import DiagramLink, LinkState
from sceneproof.checks.outcome import Measurement, failed, undecided
from sceneproof.checks.piping.lines import ListedLine
from sceneproof.checks.piping.runs import Outlet, PipeRun, runs_of, shells_between
from sceneproof.checks.space.pipe_network import PipeNetwork
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

_Served = dict[ListedLine, list[Outlet]]


@dataclass(frozen=True)
class Plant:
    """What a row asks of a scene, with its names resolved. A node is an index of `subjects`."""

    file: str
    subjects: list[Subject]
    """The equipment, then the pipes."""
    tags: list[str]
    """Of each subject. Equipment has the list's spelling."""
    lines: dict[ListedLine, list[tuple[int, set[Part] | None]]]
    """For each end, its equipment, and the parts of its nozzle if one is named."""
    free: set[Part]
    nozzles: list[Subject] | None


def words_of(text: str) -> str:
    """`L-101` and `L_101` are alike, and `Pipe_L101` holds both."""
    text = normalize("NFC", text)
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return f" {' '.join(words)} "


def links_of(line: ListedLine, tags: list[str], state: LinkState) -> list[DiagramLink]:
    """From its first end to each of the others."""
    others: Sequence[str | None] = tags[1:] or [None] * len(tags)
    label = ", ".join((*line.names, *(size.text for size in line.sizes)))
    return [DiagramLink(tags[0], other, state, label) for other in others]


@dataclass
class Differences:
    """On one reading of the joints that are in doubt."""

    plant: Plant
    network: PipeNetwork
    sure: bool
    faults: list[Measurement] = field(default_factory=list)
    links: list[DiagramLink] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._runs = sorted(runs_of(self.network, self.sure), key=lambda run: len(run.outlets))
        self._waiting = list(self.plant.lines)
        self._pairs = {frozenset(node for node, _ in ends) for ends in self.plant.lines.values()}
        self._at: dict[int | None, list[ListedLine]] = {}
        for line, ends in self.plant.lines.items():
            self._at.setdefault(ends[0][0] if ends else None, []).append(line)
        served: dict[PipeRun, list[_Served]] = {run: [] for run in self._runs}
        # Of parallel pipes, those that agree in all choose first.
        for is_strict in (True, False):
            for run in self._runs:
                self._serve(run, served[run], is_strict)
        for run, groups in served.items():
            self._judge(run, groups)
        for line in self._waiting:
            self._missing(line)
        self.faults += self._unserved_nozzles()

    def _serve(self, run: PipeRun, groups: list[_Served], is_strict: bool) -> None:
        """Adds the groups of lines that the run carries. A sound run carries one group."""
        nodes = dict.fromkeys([*(each.node for each in run.outlets), *[None] * (not run.outlets)])
        while True:
            used = {each for group in groups for ends in group.values() for each in ends}
            spare = [each for each in run.outlets if each not in used]
            lines = [x for node in nodes for x in self._at.get(node, ()) if x in self._waiting]
            options = [self._grown(first, lines, spare) for first in lines if spare or not groups]
            best = max(options, key=lambda each: self._merit(run, each), default={})
            if not best or (is_strict and self._merit(run, best) < (len(run.outlets), 0)):
                return
            groups.append(best)
            self._waiting = [each for each in self._waiting if each not in best]

    def _merit(self, run: PipeRun, group: _Served) -> tuple[int, int]:
        faults = sum(1 for line in group for _ in self._particulars(line, run, group))
        return len({each for ends in group.values() for each in ends}) - (not group), -faults

    def _grown(self, first: ListedLine, lines: list[ListedLine], spare: list[Outlet]) -> _Served:
        """A line, and all that may share a header with it: by one source or one target."""
        group: _Served = {}
        waiting = [first]
        while waiting:
            line = waiting.pop(0)
            if line not in group and (outlets := self._outlets(line, spare, group)) is not None:
                group[line] = outlets
                waiting += [each for each in lines if self._may_share(line, each)]
        return group

    def _may_share(self, one: ListedLine, other: ListedLine) -> bool:
        ends = zip(self.plant.lines[one], self.plant.lines[other], strict=False)
        return not one.is_net and any(mine[0] == theirs[0] for mine, theirs in ends)

    def _outlets(
        self, line: ListedLine, spare: list[Outlet], group: _Served
    ) -> list[Outlet] | None:
        """One for each of its ends. Those that serve no line yet go first."""
        used = {each for ends in group.values() for each in ends}
        chosen: list[Outlet] = []
        for node, nozzle in self.plant.lines[line]:
            fitting = [x for x in spare if x.node == node and x not in chosen]
            fitting.sort(key=lambda x: (nozzle is not None and not x.parts & nozzle, x in used))
            if not fitting:
                return None
            chosen.append(fitting[0])
        # Lines with no outlet in common are joined by a crossover, and not by a header.
        if group and used.isdisjoint(chosen):
            return None
        return None if any({*chosen} == {*ends} for ends in group.values()) else chosen

    def _pipe(self, shell: int) -> Subject:
        return self.plant.subjects[self.network.stations[shell].node]

    def _name(self, run: PipeRun, outlet: Outlet | None = None) -> str:
        """Of the pipe at an outlet, or else of one that stands for the run."""
        if outlet or not run.shells:
            return self.plant.subjects[(outlet or run.outlets[0]).joint.stations[0].node].path
        return self._pipe(run.shells[0]).path

    def _particulars(self, line: ListedLine, run: PipeRun, group: _Served) -> Iterator[Measurement]:
        """Its nozzles, its name and its size."""
        outlets, listed = group[line], f"{line.label} ({line.place})"
        for (tag, name), (node, nozzle), at in zip(
            line.ends, self.plant.lines[line], outlets, strict=True
        ):
            if nozzle is not None and not at.parts & nozzle:
                item = self.plant.subjects[node].path
                name = name or tag.rpartition("/")[2]
                message = f"meets {item} away from its nozzle {name}, where {listed} ends"
                details = {"other": item, "place": at.joint.point}
                yield failed(self._name(run, at), "wrong-nozzle", message, **details)
        if not run.shells or not (line.names or line.sizes):
            return
        ways = {
            each: shells_between(ends, self.network, self.sure) if ends[1:] else set(run.shells)
            for each, ends in group.items()
        }
        way = sorted(ways.pop(line))
        nodes = {self.network.stations[shell].node for shell in way}
        borne = [self.network.parts_of(shell)[0].path for shell in way]
        borne = [words_of(each) for each in (*borne, *(self.plant.tags[x] for x in nodes))]

        def bears(each: ListedLine) -> bool:
            return any(words_of(name) in text for name in each.names for text in borne)

        # A P&ID numbers every line, so a model that numbers none is not at fault.
        if (
            line.names
            and not bears(line)
            and (not line.is_net or any(map(bears, self.plant.lines)))
        ):
            message = f"carries {listed}, but is not named for it; put {line.names[0]} in its name"
            yield failed(self._pipe(way[0]).path, "wrong-name", message)
        if line.sizes:
            yield from self._sizes(line, way, set[int]().union(*ways.values()))

    def _sizes(self, line: ListedLine, way: list[int], shared: set[int]) -> Iterator[Measurement]:
        """A header that lines share may be wider than any of them."""
        shells, wanted = self.network.shells, " or ".join(size.text for size in line.sizes)
        listed = f"{line.label} ({line.place}) is {wanted}"
        plain = [each for each in way if shells[each].has_plain_ends]
        pipes = [each for each in plain if shells[each].is_slender]
        pipes = pipes or sorted(plain, key=lambda each: shells[each].section)[:1]
        if not pipes:
            message = f"has no length of pipe whose size can be measured, and {listed}"
            yield undecided(self._pipe(way[0]).path, "unmeasured-size", message)
        least = min(size.ranges[0][0] for size in line.sizes)
        for shell in pipes:
            section = shells[shell].section
            is_header = shell in shared and section[0] >= least and not shared.issuperset(pipes)
            if not is_header and not any(size.fits(section) for size in line.sizes):
                across = " by ".join(dict.fromkeys(wording.length(round(x, 4)) for x in section))
                yield failed(
                    self._pipe(shell).path, "wrong-size", f"is {across} across, but {listed}"
                )

    def _judge(self, run: PipeRun, groups: list[_Served]) -> None:
        plant = self.plant
        for group in groups:
            for line in group:
                faults = list(self._particulars(line, run, group))
                self.faults += faults
                self._draw(line, "differs" if faults else "agrees")
        used = {each for group in groups for ends in group.values() for each in ends}
        # Each group, and each outlet that serves no line, should have been a run of its own.
        firsts = [next(iter(group.values())) for group in groups]
        apart = [ends[0] for ends in firsts[:1] if ends] + [x[-1] for x in firsts[1:]]
        apart += [each for each in run.outlets if each not in used]
        for outlet in apart[1:]:
            partners = firsts[0] if firsts and firsts[0] else apart[:1]
            pairs = {x: {x.node, outlet.node} for x in partners}
            partner = min(partners, key=lambda x: (x.node == outlet.node, pairs[x] in self._pairs))
            one, other = (plant.subjects[each.node].path for each in (partner, outlet))
            if outlet in used:
                lines = " and ".join(next(iter(group)).label for group in groups)
                why = f"where {lines} should stay apart"
            elif pairs[partner] in self._pairs or one == other:
                why = f"by a way that {plant.file} does not list"
            else:
                why = f"and {plant.file} has no such line"
            culprit = self._stray_pipe(run, groups) or self._name(run, outlet)
            message = f"joins {one} to {other}, {why}; remove it"
            details = {"other": other, "place": outlet.joint.point}
            self.faults.append(failed(culprit, "extra-line", message, **details))
            tags = plant.tags[partner.node], plant.tags[outlet.node]
            self.links.append(DiagramLink(*tags, "extra"))
        self._loose(run, sum(line.free_ends for group in groups for line in group), bool(groups))

    def _stray_pipe(self, run: PipeRun, groups: list[_Served]) -> str | None:
        """The first pipe that leads between outlets, and is on the way of no listed line."""
        ways = (ends for group in groups for ends in group.values() if ends)
        needed = {x for ends in ways for x in shells_between(ends, self.network, self.sure)}
        paths = {self._pipe(x).path for x in shells_between(run.outlets, self.network, self.sure)}
        return min(paths - {self._pipe(shell).path for shell in needed}, default=None)

    def _is_free(self, shell: int) -> bool:
        return self.plant.free.issuperset(self.network.parts_of(shell))

    def _loose(self, run: PipeRun, allowed: int, is_listed: bool) -> None:
        loose = [each for each in run.loose if not self._is_free(each.shell)]
        excuse = "name it in `free` if it is a vent, a blind or a handle"
        if allowed:
            excuse = f"{self.plant.file} gives its line only {wording.counted(allowed, 'free end')}"
        counts = Counter[str]()
        for end in loose if len(loose) > allowed else ():
            path, at = self._pipe(end.shell).path, wording.point(end.point)
            counts[path] += 1
            message = f"has an open end at {at}; join it, or {excuse}"
            if counts[path] > 1:
                message = f"and one at {at}"
            if end.is_sure:
                self.faults.append(failed(path, "open-end", message, place=end.point))
            else:
                message = f"leads on to nothing at {at}, and may be open there; {excuse}"
                self.faults.append(undecided(path, "dead-end", message, place=end.point))
        if len(loose) > allowed and len(run.outlets) == 1 and not is_listed:
            self.links.append(DiagramLink(self.plant.tags[run.outlets[0].node], None, "extra"))
        if not (run.outlets or is_listed or loose or any(map(self._is_free, run.shells))):
            node = self.network.stations[run.shells[0]].node
            if not any(x.node == node for x in self.network.joints if self.network.joints[x]):
                message = "is joined to nothing; remove it, or leave it out of `via`"
                self.faults.append(failed(self._name(run), "extra-line", message))

    def _draw(self, line: ListedLine, state: LinkState) -> None:
        tags = [self.plant.tags[node] for node, _ in self.plant.lines[line]]
        self.links += links_of(line, tags, state)

    def _missing(self, line: ListedLine) -> None:
        self._draw(line, "missing")
        nodes = [node for node, _ in self.plant.lines[line]]
        paths = [self.plant.subjects[node].path for node in nodes] or [line.place]
        joined = [{each.node for each in run.outlets} for run in self._runs]
        sides = [{x for each in joined if node in each for x in each} for node in nodes]
        between = set.intersection(*sides) - {*nodes} if nodes[1:] else set()
        to = f" to {wording.listing(paths[1:])}" if paths[1:] else ""
        way = f", except by way of {self.plant.subjects[min(between)].path}" if between else ""
        message = f"has no pipe of its own{to}{way}; {line.place} asks for {line.label}"
        other = paths[1] if paths[1:] and paths[1] != paths[0] else None
        self.faults.append(failed(paths[0], "missing-line", message, other=other))

    def _unserved_nozzles(self) -> Iterator[Measurement]:
        if self.plant.nozzles is None:
            return
        outlets = [(run, each) for run in self._runs for each in run.outlets]
        met = {part for _, each in outlets for part in each.parts}
        for nozzle in self.plant.nozzles:
            if met.isdisjoint(nozzle.parts) and not self.plant.free.issuperset(nozzle.parts):
                message = "is an open nozzle; bring a pipe to it, or name it in `free`"
                yield failed(nozzle.path, "open-nozzle", message)
        parts = {part for each in self.plant.nozzles for part in each.parts}
        for run, outlet in (each for each in outlets if parts.isdisjoint(each[1].parts)):
            item = self.plant.subjects[outlet.node].path
            message = f"meets {item} where that has no nozzle; end it at one"
            found = failed(self._name(run, outlet), "no-nozzle", message, other=item)
            yield replace(found, place=outlet.joint.point)
