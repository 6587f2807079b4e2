"""An inspection in the terminal. Sizes stay in metres, as a contract's bare numbers are."""

import shlex
from collections.abc import Sequence

from rich.console import Console

from sceneproof.basics import wording
from sceneproof.inspection.records import (
    Branch,
    InspectedPrim,
    Inspection,
    MaterialUse,
    Remark,
    Selected,
)
from sceneproof.report import text
from sceneproof.report.kinematics import Kinematics
from sceneproof.report.printer import Piece, Printer, column, padded

_MOST_LINES = 12
_MOST_SUBJECTS = 40
_MOST_ATTRIBUTES = 4
_MOST_LINKS, _DEEPEST_INDENT = 60, 12


def print_inspection(inspection: Inspection, console: Console) -> None:
    out = Printer(console)
    _print_stage(inspection, out)
    if inspection.selection:
        _print_selection(inspection.selection, out)
    # A lone subject with nothing beneath it has been described already.
    if len(inspection.tree) > bool(inspection.selection and inspection.selection.subjects):
        _print_tree(inspection.tree, out)
    if inspection.kinematics and not inspection.selection:
        _print_kinematics(inspection.kinematics, out)
    _print_section("Materials", _materials(inspection), out)
    if not inspection.selection:
        _print_section("Custom attributes", _attributes(inspection), out)
        _print_section("Over time", _folded(inspection.changing), out)
        _print_section("Hidden at time 0", inspection.hidden, out)
    _print_section("Cannot be measured", _folded(inspection.unmeasured), out)
    _print_section("File problems", _folded(inspection.problems), out)


def _print_stage(inspection: Inspection, out: Printer) -> None:
    def fallback(key: str) -> str:
        return " (unauthored)" if key in inspection.unauthored else ""

    files = wording.counted(inspection.files, "file")
    prims = wording.counted(inspection.prims, "prim")
    revision = wording.short_hash(inspection.revision)
    out.line((inspection.scene, "bold"), (f"  {files}, {prims}, revision {revision}", "dim"))
    start, end = (wording.number(code, 8) for code in inspection.time_codes)
    clock = (
        f"{wording.seconds(inspection.duration)}: "
        f"time codes {start} to {end}{fallback('endTimeCode')}, "
        f"{wording.number(inspection.rate, 6)} a second{fallback('timeCodesPerSecond')}"
    )
    unit = wording.length(inspection.meters_per_unit)
    gprims = wording.counted(inspection.gprims, "gprim")
    facts = {
        "Units": f"1 unit is {unit}{fallback('metersPerUnit')}, "
        f"{inspection.up_axis} is up{fallback('upAxis')}",
        "Clock": clock if inspection.duration else "still",
        "Default prim": inspection.default_prim or "none",
        "Cameras": wording.listing(inspection.cameras, 6) or "none",
        "Selected" if inspection.selection else "Visible": gprims,
    }
    if inspection.conversion:
        facts["Conversion"] = text.conversion(inspection.conversion)
    if inspection.bounds:
        size = wording.size(high - low for low, high in zip(*inspection.bounds, strict=True))
        low, high = (wording.point(corner) for corner in inspection.bounds)
        facts |= {"Size": size, "Bounds": f"{low} to {high}"}
    for name, fact in facts.items():
        out.line((padded(name, 12), "dim"), fact, hang=14)


def _print_section(title: str, lines: Sequence[str], out: Printer) -> None:
    if not lines:
        return
    out.gap()
    out.line((title, "bold"))
    for line in lines[:_MOST_LINES]:
        out.line("  ", line, hang=4)
    if left := len(lines[_MOST_LINES:]):
        out.line((f"  and {left:,} more; --json gives them all", "dim"))


def _print_selection(selected: Selected, out: Printer) -> None:
    out.gap()
    # A path that is spelt out has a more exact reason of its own.
    if selected.why_empty and not selected.absent:
        out.line((selected.expression, "bold"), " ", (selected.why_empty, "yellow"))
        return
    count = wording.counted(len(selected.subjects), "subject")
    out.line((selected.expression, "bold"), f" gives {count}")
    for line in _folded(selected.absent)[:_MOST_LINES]:
        out.line("  ", (line, "yellow"), hang=4)
    shown = selected.subjects[:_MOST_SUBJECTS]
    paths = column([each.path for each in shown], 40)
    for each in shown:
        box = ""
        if each.size and each.center:
            box = f"{wording.size(each.size)} at {wording.point(each.center)}"
        name = "  " + padded(each.path, paths)
        _print_item(name, padded(_type(each), 0), box, _details(each, True), out)
    if left := len(selected.subjects) - len(shown):
        out.line((f"  and {left:,} more; --json gives them all", "dim"))
    passed_over = {"invisible at time 0": selected.hidden, "with no geometry": selected.bare}
    if parts := [f"{count:,} {why}" for why, count in passed_over.items() if count]:
        out.line(f"  Passed over: {wording.listing(parts)}.", hang=4)


def _print_tree(tree: Sequence[Branch], out: Printer) -> None:
    out.gap()
    out.line(("Paths", "bold"), (" (size at centre, in metres, rounded; --select is exact)", "dim"))
    names = [
        "  " * each.depth + (each.path.rpartition("/")[2] if each.depth else each.path)
        for each in tree
    ]
    width, types = column(names, 24), column([*map(_type, tree)], 15)
    above: list[Branch] = []
    for index, (branch, name) in enumerate(zip(tree, names, strict=True)):
        following = tree[index + 1].depth if index + 1 < len(tree) else -1
        box = _rounded_box(branch)
        if box and above and (above[-1].size, above[-1].center) == (branch.size, branch.center):
            box = "same box"
        details = _details(branch, is_leaf=following <= branch.depth)
        _print_item(padded(name, width), padded(_type(branch), types), box, details, out)
        # What is left out of a prim is said after the children that are listed.
        above.append(branch)
        while above and above[-1].depth >= following:
            _print_left_out(above.pop(), out)
    if deep := next((each for each in tree if each.beneath), None):
        out.line((f"To see beneath a prim: --select {shlex.quote(deep.path)}", "dim"))


def _print_kinematics(kinematics: Kinematics, out: Printer) -> None:
    out.gap()
    out.line(("Links and joints", "bold"), (f" ({kinematics.headline})", "dim"))
    links = kinematics.links[:_MOST_LINKS]
    names = ["  " * (1 + min(link.depth, _DEEPEST_INDENT)) + link.name for link in links]
    width, weights = column(names, 40), column([link.weight for link in links], 12)
    for link, name in zip(links, names, strict=True):
        joints = "; ".join(f"{joint.name}: {joint.words}" for joint in link.joints) or link.hold
        _print_item(padded(name, width), padded(link.weight, weights), joints, "", out)
    for joint in kinematics.other_joints[:_MOST_LINES]:
        out.line(f"  Outside the tree: {joint.path}, {joint.words}", hang=4)
    if left := len(kinematics.links[_MOST_LINKS:]) + len(kinematics.other_joints[_MOST_LINES:]):
        out.line((f"  and {left:,} more; --json gives them all", "dim"))
    roots = wording.listing(kinematics.articulation_roots) or "none"
    out.line(("  Articulation root: ", "dim"), roots, hang=4)


def _rounded_box(item: InspectedPrim) -> str:
    """To the millimetre, or finer for what is small."""
    if not (item.size and item.center):
        return ""
    decimals = 3 if max(item.size) >= 0.1 else 5
    size = wording.size(round(side, decimals) for side in item.size)
    center = wording.point(round(value, decimals) for value in item.center)
    return f"{size.removesuffix(' m')} at {center.removesuffix(' m')}"


def _print_left_out(branch: Branch, out: Printer) -> None:
    indent = "  " * branch.depth
    if branch.others:
        every = shlex.quote(f"{branch.path.rstrip('/')}/*")
        line = f"{indent}  and {branch.others:,} others: --select {every}"
        out.line((line, "dim"), hang=len(indent) + 4)
    if branch.pattern:
        line = f"{indent}and {branch.alike:,} like it: --select {shlex.quote(branch.pattern)}"
        out.line((line, "dim"), hang=len(indent) + 4)


def _print_item(name: str, kind: str, box: str, details: str, out: Printer) -> None:
    """On one line where that fits; else broken between the parts, not within the numbers."""
    indent = len(name) - len(name.lstrip()) + 4
    line: list[Piece] = [name, (kind, "cyan")]
    written = name + kind
    for words, style in ((box, ""), (details, "dim")):
        if words and not out.fits(written + words):
            out.line(*line, hang=indent)
            line, written = [" " * indent], " " * indent
        if words:
            line.append((f"{words}  ", style))
            written += f"{words}  "
    out.line(*line, hang=indent)


def _details(item: InspectedPrim, is_leaf: bool) -> str:
    """Traits and materials come from gprims, so they are given only on the tree's leaves."""
    details = [trait for trait in item.traits if is_leaf or trait == "instance"]
    if is_leaf and item.gprims > 1:
        details.append(wording.counted(item.gprims, "gprim"))
    if isinstance(item, Branch) and item.beneath:
        details.append(f"{wording.counted(item.beneath, 'prim')} beneath")
    if is_leaf and item.materials:
        names = list(dict.fromkeys(path.rpartition("/")[2] for path in item.materials))
        details.append(f"material{'s' if names[1:] else ''} {wording.listing(names)}")
    details += [f"{key} = {value}" for key, value in item.attributes.items()][:_MOST_ATTRIBUTES]
    if len(item.attributes) > _MOST_ATTRIBUTES:
        details.append(wording.counted(len(item.attributes) - _MOST_ATTRIBUTES, "more attribute"))
    return "; ".join(details)


def _type(item: InspectedPrim) -> str:
    return f"{item.type or 'untyped'} {item.kind or ''}".rstrip()


def _materials(inspection: Inspection) -> list[str]:
    # Each reference to an asset brings its own copy of the asset's materials.
    copies: dict[tuple[str, str], list[MaterialUse]] = {}
    for use in inspection.materials:
        copies.setdefault((use.path.rpartition("/")[2], use.look), []).append(use)
    bare = inspection.bare_gprims
    lines = [f"none on {wording.counted(bare, 'gprim')}"] if bare else []
    for first, *rest in copies.values():
        gprims = wording.counted(sum(use.gprims for use in (first, *rest)), "gprim")
        more = f" and {len(rest):,} of that name" if rest else ""
        lines.append(f"{first.path}{more}: {first.look}, on {gprims}")
    return lines


def _attributes(inspection: Inspection) -> list[str]:
    return [
        f"{use.name} ({use.type}{', animated' if use.animated else ''}) on {use.first}"
        + (f" and {use.prims - 1:,} more" if use.prims > 1 else "")
        + f": {', '.join(use.values[:3])}{', …' if use.values[3:] else ''}"
        for use in inspection.attributes
    ]


def _folded(remarks: Sequence[Remark]) -> list[str]:
    """A line for each remark if they are few, or else for each distinct message."""
    if len(remarks) <= _MOST_LINES:
        return [f"{remark.path} {remark.message}" for remark in remarks]
    alike: dict[str, list[str]] = {}
    for remark in remarks:
        alike.setdefault(remark.message, []).append(remark.path)
    return [
        f"{first} {message}" + (f"; likewise {wording.listing(rest, 2)}" if rest else "")
        for message, (first, *rest) in alike.items()
    ]
