"""The pieces of a result as words, the same in every view."""

import unicodedata

from sceneproof.acceptance.result import (
    Conversion,
    Measured,
    Opinion,
    Result,
    Subjects,
)
from sceneproof.basics import wording

LONGEST = 2000
"""Characters shown of any one string. A scene can hold a name of any length."""

# Controls, bidi and other invisible marks, lone surrogates, line and paragraph separators.
_UNSEEN = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_ANSWERS = {"needs_person": "needs a person", "needs_context": "needs context"}
DECIDED = {"accept": "Accepted", "reject": "Rejected", "more": "More asked for"}


def visible(text: str) -> str:
    """`text` with whatever could move a cursor, reorder a line or hide in it shown escaped."""
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 2]} … {text[-LONGEST // 2 + 3 :]}"
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _UNSEEN else char for char in text
    )


def prose(text: str) -> str:
    """A contract's sentence on one line, however its YAML was wrapped."""
    return " ".join(line.strip(" ") for line in text.strip("\n").split("\n"))


def quantity(value: Measured, unit: str | None) -> str:
    """`60 mm`, `0.24 × 0.16 × 0 m`, `12`; empty where nothing was measured."""
    if value is None:
        return ""
    if isinstance(value, list):
        if unit == "m":
            return wording.size(value)
        if unit == "°":
            return " to ".join(map(wording.degrees, value))
        return f"{', '.join(wording.number(each) for each in value)} {unit or ''}".rstrip()
    if spell := {"m": wording.length, "s": wording.seconds, "°": wording.degrees}.get(unit or ""):
        return spell(value)
    amount = f"{value:,}" if isinstance(value, int) else wording.number(value)
    return f"{amount} {unit or ''}".rstrip()


def extent(metres: list[float]) -> str:
    """A box's sides, in millimetres while all are under a metre."""
    if all(abs(side) < 1 for side in metres):
        return f"{' × '.join(wording.number(round(side * 1000, 3), 5) for side in metres)} mm"
    return wording.size(metres)


def move(metres: tuple[float, float, float]) -> str:
    """`+30 mm along x and -2 mm along z`."""
    steps = [
        f"{'+' if step > 0 else ''}{wording.length(step)} along {axis}"
        for axis, step in zip(wording.AXES, metres, strict=True)
        if round(step, 7)
    ]
    return wording.listing(steps)


def interval(seconds: tuple[float, float]) -> str:
    start, end = (wording.seconds(each) for each in seconds)
    return f"at {start}" if start == end else f"from {start} to {end}"


def subjects(counts: Subjects) -> str:
    """`12 subjects: 10 passed, 2 failed; 3 hidden, not measured`."""
    shares = {"passed": counts.passed, "failed": counts.failed, "undecided": counts.unknown}
    split = ", ".join(f"{count:,} {name}" for name, count in shares.items() if count)
    whole = wording.counted(counts.total, "subject") + (f": {split}" if split else "")
    if only := [name for name, count in shares.items() if count and count == counts.total]:
        whole = f"{wording.counted(counts.total, 'subject')} {only[0]}"
    return whole + (f"; {counts.hidden:,} hidden, not measured" if counts.hidden else "")


def file_size(count: int) -> str:
    for scale, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if count >= scale:
            return f"{wording.number(count / scale, 3)} {unit}"
    return f"{count} B"


def conversion(account: Conversion) -> str:
    lost = f" Lost: {' '.join(account.lost)}" if account.lost else ""
    return f"Converted from {account.format} to USD. {' '.join(account.assumed)}{lost}"


def what_was_checked(result: Result) -> str:
    """`scene.usda against contract.yaml`."""
    against = f" against {result.contract}" if result.contract else ""
    return f"{result.scene}{against}" if result.scene else ""


def opinion_headline(opinion: Opinion) -> str:
    """`needs a person, high risk`."""
    if opinion.error is not None:
        return "no answer"
    risk = f", {opinion.risk} risk" if opinion.risk else ""
    return _ANSWERS.get(opinion.answer, opinion.answer) + risk


def opinion_details(opinion: Opinion) -> list[tuple[str, str]]:
    """Each with its label."""
    return [
        *([("Could go wrong", opinion.could_go_wrong)] if opinion.could_go_wrong else []),
        *((f"Quotes {quote.source}", f'"{quote.text}"') for quote in opinion.quotes),
        *([("Missing", "; ".join(opinion.missing))] if opinion.missing else []),
        *(("Not relied on", doubt) for doubt in opinion.doubts),
    ]
