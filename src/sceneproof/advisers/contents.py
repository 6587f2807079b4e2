"""Candidate requirements on what things hold: their parts, and liquid."""

import re
from collections.abc import Iterator

from sceneproof.advisers.candidates import START, Candidate, Group, try_out
from sceneproof.checks.context import Context

_VESSEL = re.compile(r"(?:(?<![a-zA-Z])(?i:tk|vat)|(?i:tank|vessel|silo|hopper|basin))(?![a-z])")
_MOST_VESSELS = 20
_CAPACITY_MARGIN = 0.01


def parts_of_each(group: Group, context: Context) -> Iterator[Candidate]:
    """Like things have like numbers of parts. A count over them all misses a part that moves."""
    first = group.members[0].path
    if len(group.members) > 1 and "[" not in first:
        count = len(context.select(context.scene, f"{first}/*", START, False).subjects)
        if count > 1:
            yield {"for_each": group.select, "check": "count", "select": "./*", "equals": count}


def capacity(group: Group, context: Context) -> Iterator[Candidate]:
    """For what is named as a vessel: a little less than the least of them holds."""
    if len(group.members) <= _MOST_VESSELS and _VESSEL.search(group.select.rpartition("/")[2]):
        written: Candidate = {"check": "capacity", "select": group.select}
        row = try_out(written | {"min": 1e-9}, context)
        if row is not None and isinstance(row.measured, float) and row.measured > 0:
            litres = float(f"{1000 * row.measured * (1 - _CAPACITY_MARGIN):.3g}")
            yield written | {"min": f"{litres:.12g} L"}
