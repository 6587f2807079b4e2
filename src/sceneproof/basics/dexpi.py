"""The equipment and the pipes of a P&ID, from DEXPI 1.3 (Proteus XML)."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from sceneproof.basics.errors import InputError

SUFFIX, LINES = ".xml", "Lines"
_LINE = "{line}"
"""An attribute that no XML name can be, for an element's line in the file."""


@dataclass(frozen=True)
class TaggedItem:
    tag: str
    kind: str
    line: int


@dataclass(frozen=True)
class PipingNet:
    """Pipe segments that are joined to each other, through valves and tees but no equipment."""

    nozzles: tuple[tuple[str, str], ...]
    """Each as its equipment's tag, and its own name if it has one."""
    names: tuple[str, ...]
    sizes: tuple[str, ...]
    free_ends: int
    """Those that leave the drawing, or stop at a blind or a drain."""
    line: int


@dataclass(frozen=True)
class PipingDiagram:
    equipment: list[TaggedItem]
    nets: list[PipingNet]

    def sheets(self) -> dict[str, list[tuple[int, list[str]]]]:
        """The same as tables, each row with its line in the file."""
        items = [(each.line, [each.tag, each.kind]) for each in self.equipment]
        lines = []
        for net in self.nets:
            ends = ["/".join(filter(None, each)) for each in net.nozzles]
            ends += ["a free end"] * net.free_ends
            lines.append((net.line, [", ".join(x) for x in (net.names, ends, net.sizes)]))
        return {
            "Equipment": [(0, ["tag", "class"]), *items],
            LINES: [(0, ["line", "joins", "size"]), *lines],
        }


def is_dexpi(path: Path) -> bool:
    try:
        return _parse(path).tag in ("PlantModel", "Model")
    except InputError:
        return False


def read_dexpi(path: Path) -> PipingDiagram:
    """Raises InputError."""
    root = _parse(path)
    about = root.find("PlantInformation")
    version = "" if about is None else about.get("ApplicationVersion", "")
    if root.tag == "Model" or version.partition(".")[0] == "2":
        raise InputError(
            f"{path.name} is DEXPI 2.0, which is not read. Export it as DEXPI 1.3 (Proteus XML)."
        )
    if root.tag != "PlantModel":
        raise InputError(
            f"{path.name} is no DEXPI P&ID: its root is <{root.tag}>, and not <PlantModel>."
        )
    for catalogue in root.findall("ShapeCatalogue"):  # Symbols, which are written as equipment.
        root.remove(catalogue)
    items: dict[str, TaggedItem] = {}
    nozzles: dict[str, tuple[str, str]] = {}
    for item in root.findall("Equipment"):
        where, tag = f"{path.name}:{item.get(_LINE)}", _value(item, "TagName")
        if not tag:
            raise InputError(f'{where}: the equipment "{item.get("ID")}" has no TagName. Tag it.')
        if tag in items:
            raise InputError(f'{where}: "{tag}" is also on line {items[tag].line}. Tag it once.')
        items[tag] = TaggedItem(tag, item.get("ComponentClass", ""), int(item.attrib[_LINE]))
        nozzles |= {x.get("ID", ""): (tag, "") for x in item.iter("Equipment")}
        for each in item.iter("Nozzle"):
            name = _value(each, "SubTagName") or _value(each, "TagName")
            nozzles[each.get("ID", "")] = tag, name
    return PipingDiagram([*items.values()], _nets(root, nozzles, path.name))


def _parse(path: Path) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate()

    def start(name: str, attributes: dict[str, str]) -> None:
        builder.start(name.rpartition(":")[2], attributes | {_LINE: str(parser.CurrentLineNumber)})

    def refuse(*_: object) -> None:
        raise InputError(f"{path.name} declares entities, which a P&ID does not. Export it again.")

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse
    parser.EndElementHandler = lambda name: builder.end(name.rpartition(":")[2])
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(f"{path.name} is not readable XML: {error}. Export it again.") from error
    return builder.close()


def _value(element: Element, name: str) -> str:
    for each in element.iterfind("GenericAttributes/GenericAttribute"):
        value = each.get("Value", "").strip()
        if value and each.get("Name", "").removesuffix("AssignmentClass") == name:
            return value
    return element.get(name, "").strip()


def _ends(segment: Element) -> list[str]:
    """The IDs of its source and its target. Either may be empty."""
    links = segment.findall("Connection") or [Element("Connection")]
    return [link.get(side, "").strip() for link in links for side in ("FromID", "ToID")]


def _nets(root: Element, nozzles: dict[str, tuple[str, str]], file: str) -> list[PipingNet]:
    systems = {x: each for each in root.iter("PipingNetworkSystem") for x in each}
    segments = list(root.iter("PipingNetworkSegment"))
    known = {each.get("ID", "") for each in root.iter()}
    whole = {each.get("ID") for each in root.iter("Equipment")}
    named = Counter(end for segment in segments for end in _ends(segment))
    groups: list[tuple[set[str], list[Element]]] = []
    for segment in segments:
        if unknown := set(_ends(segment)) - known:
            raise InputError(
                f'{file}:{segment.get(_LINE)}: a pipe is connected to "{min(unknown)}", '
                "which is not in the file. Export the whole P&ID."
            )
        ids = {*_ends(segment), *(x.get("ID", "") for x in (segment, *segment))} - whole - {""}
        met = [each for each in groups if each[0] & ids]
        groups = [each for each in groups if not each[0] & ids]
        members = [x for _, each in met for x in each] + [segment]
        groups.append((ids.union(*(each for each, _ in met)), members))

    def values(members: list[Element], name: str) -> tuple[str, ...]:
        found = (_value(x, name) or _value(systems.get(x, x), name) for x in members)
        return tuple(dict.fromkeys(filter(None, found)))

    def is_free(end: str, segment: Element) -> bool:
        return not end or (named[end] == 1 and any(x.get("ID") == end for x in segment))

    nets = []
    for _, members in groups:
        members.sort(key=segments.index)
        ends = [(end, segment) for segment in members for end in _ends(segment)]
        at = dict.fromkeys((x, each if x in whole else None) for x, each in ends if x)
        nets.append(
            PipingNet(
                tuple(nozzles[end] for end, _ in at if end in nozzles),
                values(members, "LineNumber"),
                values(members, "NominalDiameterRepresentation"),
                sum(is_free(*each) for each in ends),
                int(members[0].attrib[_LINE]),
            )
        )
    return sorted(nets, key=lambda net: net.line)
