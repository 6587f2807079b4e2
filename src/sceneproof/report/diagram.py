"""A network as an arc diagram: equipment in a column, and an arc for each line. It fits a phone."""

from collections import Counter
from typing import NamedTuple

from sceneproof.basics.diagrams import DiagramLink, LinkState

STATES: dict[LinkState, str] = {
    "agrees": "as listed",
    "differs": "wrong name, size or nozzle",
    "doubtful": "in doubt",
    "missing": "listed, not in the scene",
    "extra": "in the scene, not listed",
}
_MOST_ITEMS, _MOST_LETTERS = 40, 17
_ROW, _WIDEST, _STUB = 30, 170, 34
"""Pixels."""


class Arc(NamedTuple):
    path: str
    """It starts from the column, which is at x = 0."""
    state: LinkState
    title: str


class ArcDiagram(NamedTuple):
    items: list[tuple[str, str, int]]
    """Each one's name, that name shortened, and its y."""
    arcs: list[Arc]
    height: int
    legend: list[tuple[LinkState, str, int]]
    left_out: int
    """Lines that are not drawn."""


def arc_diagram(links: list[DiagramLink]) -> ArcDiagram:
    """Of a large network it keeps the differences first."""
    kept: set[str] = set()
    drawn = []
    for link in sorted(links, key=lambda each: each.state == "agrees"):
        if len(names := kept | {link.one, link.other or link.one}) <= _MOST_ITEMS:
            kept = names
            drawn.append(link)
    rows = {name: _ROW * row + _ROW // 2 for row, name in enumerate(_along_the_flow(drawn))}
    arcs, seen = [], Counter[frozenset[str | None]]()
    for link in drawn:
        pair = frozenset((link.one, link.other))
        top, bottom = sorted((rows[link.one], rows[link.other or link.one]))
        if link.other is None:
            path = f"M0 {top}l{_STUB} {-4 - 7 * seen[pair]}m-1 -3l2 6"
        elif top == bottom:
            path = f"M0 {top}c{_STUB + 9 * seen[pair]} -24 {_STUB + 9 * seen[pair]} 24 0 0"
        else:
            span = bottom - top
            width = round(_WIDEST * span / (span + 5 * _ROW)) + 9 * seen[pair]
            path = f"M0 {top}A{width} {span / 2} 0 0 1 0 {bottom}"
        seen[pair] += 1
        about = f" ({link.label})" if link.label else ""
        title = f"{link.one} to {link.other or 'a free end'}{about}: {STATES[link.state]}"
        arcs.append(Arc(path, link.state, title))
    counts = Counter(link.state for link in links)
    return ArcDiagram(
        [
            (x, x if len(x) <= _MOST_LETTERS else f"…{x[1 - _MOST_LETTERS :]}", y)
            for x, y in rows.items()
        ],
        arcs[::-1],  # Differences lie on top.
        _ROW * len(rows),
        [(state, words, counts[state]) for state, words in STATES.items() if counts[state]],
        len(links) - len(drawn),
    )


def _along_the_flow(links: list[DiagramLink]) -> list[str]:
    """Depth first from the sources of the listed lines, which keeps most arcs short."""
    listed = [(x.one, x.other) for x in links if x.other and x.state != "extra"]
    fed = {other for _, other in listed}
    names = sorted({name for x in links for name in (x.one, x.other) if name})
    waiting = sorted(names, key=lambda name: (name in fed, all(name != x for x, _ in listed)))
    order: list[str] = []
    while waiting:
        if (name := waiting.pop(0)) not in order:
            order.append(name)
            waiting[:0] = sorted(other for one, other in listed if one == name)
    return order
