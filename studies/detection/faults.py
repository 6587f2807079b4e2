"""The planted faults. What each breaks is worked out from the example's make.py.

`times` is the fault's size as a multiple of the requirement's tolerance. Where a requirement has a
limit and no tolerance, the unit is 1 mm, one frame or 1% beyond that limit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import edits
from edits import Edit, delete, dent, move, rebind, retime, scale, set_keys, slip, swell, turn

MM, FRAME = 0.001, 1 / 30
OVER, UNDER = (1.1, 2, 5, 20), (0.5, 0.9)
LEVEL = ("+x", "-x", "+y", "-y")


class Fault(NamedTuple):
    edit: Edit
    breaks: str | None = None
    """One requirement that it must break. None if it breaks none at all."""
    times: float | None = None


def _graded(breaks: str, make: Callable[[float], Edit], sizes: tuple = OVER) -> Iterator[Fault]:
    return (Fault(make(k), breaks if k > 1 else None, k) for k in sizes)


def _moved(breaks: str, name: str, ways: tuple, unit: float, sizes: tuple = OVER) -> list[Fault]:
    return [
        Fault(move(name, way, k * unit), breaks if k > 1 else None, k)
        for way in ways
        for k in sizes
    ]


def _deleted(breaks: str | None, *names: str) -> list[Fault]:
    return [Fault(delete(name), breaks) for name in names]


def _resized(breaks: str, name: str, sides: dict[str, float], about: tuple) -> Iterator[Fault]:
    """The given side grows or shrinks by so many millimetres."""
    for axes, side in sides.items():
        for k in (*OVER, *UNDER):
            for sign in (1, -1):
                edit = scale(name, axes, 1 + sign * k * MM / side, about)
                yield Fault(edit, breaks if k > 1 else None, k)


def panel() -> Iterator[Fault]:
    middle = (0.15, 0.08, 0)
    yield from _resized("panel-size", "Panel", {"x": 0.3, "y": 0.16, "xyz": 0.3}, middle)
    for axis, side in (("x", 0.16), ("y", 0.3)):  # Tilted, it is side × sin(angle) high.
        for k in (*OVER, *UNDER):
            edit = turn("Panel", axis, math.degrees(math.asin(k * MM / side)), middle)
            yield Fault(edit, "panel-size" if k > 1 else None, k)
    yield Fault(turn("Panel", "z", 90, middle), "panel-size")
    yield from _deleted("panel-size", "Panel")
    # Nothing says where it is.
    yield from (Fault(move("Panel", way, 0.05)) for way in edits.WAYS)
    yield Fault(turn("Panel", "z", 180, middle))


def tray() -> Iterator[Fault]:
    middle = (0.5, 0, 0.03)
    yield from _moved("tray-place", "Tray", tuple(edits.WAYS), MM, (*OVER, *UNDER))
    yield from _resized("tray-size", "Tray", {"x": 0.4, "z": 0.06}, middle)
    # One point of 17 moves, within the box, so the median move is none.
    for way in ("+z", "+x", "-y"):
        yield from _graded(
            "tray-shape", lambda k, way=way: dent("Tray", 16, way, k * MM), (*OVER, *UNDER)
        )
    yield Fault(turn("Tray", "z", 90, middle), "tray-size")
    yield Fault(turn("Tray", "x", 180, middle), "tray-shape")
    yield from _deleted("tray-place", "Tray")


def ramp() -> Iterator[Fault]:
    def slope(degrees: float) -> Edit:
        return set_keys("turn", "Chute", "xformOp:rotateY", {None: degrees})

    yield from _moved("spare-stays", "Spare", ("+z",), MM)  # It falls that far.
    # Static friction of 0.5 holds the parcel up to 26.57°.
    yield from (Fault(slope(degrees), "arrives") for degrees in (26, 24, 20, 10))
    # It slides 1.48 m: v² = 2 g d (sin − 0.4 cos), which is 2.11 m/s at 30°.
    yield from (Fault(slope(degrees), "gently") for degrees in (30, 32, 35, 45))
    yield from _deleted("arrives", "Chute/Stop", "Chute/Parcel")
    yield from _deleted("spare-stays", "Spare")
    yield Fault(move("Spare", "+y", 1.1), "spare-stays")  # Its middle is beyond the floor.
    yield from (Fault(move("Spare", way, 0.3)) for way in LEVEL)
    yield Fault(turn("Spare", "z", 30, (1, 0, 0)))


def crank_slider() -> Iterator[Fault]:
    fine = 0.1 * MM
    # The pins coincide at every key, so any offset is the distance there.
    yield from _moved("big-end", "Rod", ("+x", "-z"), fine)
    yield from _moved("big-end", "Crank", ("+y",), fine)
    yield from _moved("small-end", "Slider", ("-x",), fine)
    yield from _moved("quarter-turns", "Slider/WristPin", ("+z",), fine)
    yield from _moved("shoe-on-guide", "Slider/Shoe", ("+z",), fine)
    yield from _moved("runs-free", "Slider/Shoe", ("-z",), MM, (1.1, 2, 5))
    # The shoe has 10 mm to spare on either side.
    yield from _graded("shoe-within-guide", lambda k: move("Slider/Shoe", "+y", (10 + k) * MM))
    yield from _graded("frame-still", lambda k: slip("Frame/Nut1", "+x", k * MM, (1, 1.01, 1.02)))
    yield from _graded("runs-true", lambda k: slip("Crank", "+z", k * fine, (0, 2, 4)))
    # The rod is 455 mm long over its eyes.
    yield from _graded("rod-rigid", lambda k: swell("Rod", 1 + k * fine / 0.455, (1, 2, 3)))
    yield from _graded(
        "one-turn", lambda k: set_keys("turn", "Crank", "xformOp:rotateY", {4: -360 - k})
    )
    yield from _deleted("quarter-turns", "Slider/WristPin")
    yield from _deleted("shoe-on-guide", "Frame/Guide", "Slider/Shoe")
    yield from _deleted("rod-rigid", "Rod")
    yield from _deleted(None, "Frame/Nut2", "Frame/Cover", "Frame/BearingRear")
    yield Fault(rebind("Rod/Shank", "Blue"))
    yield Fault(move("Frame/OutletFlange", "+z", 0.05))


def press_line() -> Iterator[Fault]:
    yield from _graded("cycle-time", lambda k: edits.end_at(6 + k * FRAME))
    yield from _moved("dies-level", "Press1/Die", ("-z",), MM)
    yield from _moved("blank-path", "Blank", ("+y",), MM)
    yield from _moved("blank-seated", "Press2/Die", ("-z",), MM)
    yield from _moved("gripper-on-arm", "Transfer/Arm", ("+z",), MM)
    yield from _graded("blank-held", lambda k: slip("Blank", "-z", k * MM, (1, 1.5, 2)))
    yield from _graded("arm-rigid", lambda k: swell("Transfer/Arm", 1 + k * MM / 2, (1, 1.5, 2)))
    yield from _graded(
        "swing",
        lambda k: set_keys("turn", "Transfer/Turret", "xformOp:rotateZ", {0.5: -150 - k}),
    )
    # The console ends 0.7 m from the walkway, and the stock's pallet 0.65 m.
    yield from _graded("walkway", lambda k: move("Console", "-y", 0.7 + k * 0.1 * MM))
    yield from _graded("walkway", lambda k: move("Stock", "-y", 0.65 + k * 0.1 * MM))
    # A bar's end, 2.2 m out, swings at 60° a second.
    pace = 2.5 / (2.2 * math.radians(60))
    yield from _graded(
        "gripper-speed", lambda k: retime("Transfer/Gripper", 0, pace * (1 + k / 100))
    )
    # The gripper's middle is out at 3.944 s, and the ram crosses at 4.513 s.
    yield from (Fault(retime("Press2/Ram", -early), "interlock") for early in (0.3, 0.5, 1))
    yield from _deleted("blank-path", "Blank")
    yield from _deleted("gripper-on-arm", "Transfer/Gripper/Wrist")
    yield from _deleted("interlock", "Press2/Ram")
    yield from _deleted(None, "Fence", "Console", "Stock/StackA")
    yield Fault(move("Console", "+z", 0.2))
    yield Fault(move("Stock", "-z", 0.05))
    yield Fault(rebind("Console/Stop", "Green"))


def dairy() -> Iterator[Fault]:
    for name in ("RawTank", "Pump", "Pasteuriser", "BufferTank", "Filler", "Outfeed", "Panel"):
        yield from _moved("on-the-floor", f"Equipment/{name}", ("+z", "-z"), 2 * MM, (1.1, 5))
        yield from _deleted("equipment", f"Equipment/{name}")
    yield from _moved("raw-tank-place", "Equipment/RawTank", ("-x",), 10 * MM)
    yield from _moved("product-end-point", "Pipes/Product/End", ("+y",), MM)
    # Each pipe is drawn straight back from the flange at which it ends.
    for breaks, name, way in (
        ("raw-line", "Suction", "-y"),
        ("raw-line", "Feed", "-x"),
        ("product-line", "Product", "-x"),
        ("filler-line", "Supply", "+z"),
    ):
        yield from _moved(breaks, f"Pipes/{name}", (way,), MM)
        yield from _deleted(breaks, f"Pipes/{name}")
    yield from _moved("bottle-transfer", "Equipment/Outfeed/Belt", ("+z", "-z"), MM)
    # The service space ends at y = -0.1, and the bund reaches 0.35 m from its middle.
    yield from _graded(
        "plate-service",
        lambda k: set_keys(
            "shift", "Stores/CleaningDrums", "xformOp:translate", {None: (-0.6, k * MM - 0.45, 0)}
        ),
    )
    # The panel heads 45°. The filler's table ends at the bearing of (0.95, 2.8).
    spare = math.degrees(math.atan2(2.8, 0.95)) - 45
    yield from _graded(
        "panel-faces-filler",
        lambda k: turn("Equipment/Panel", "z", spare + 30 * k, (3.3, -2, 0)),
        (1.1, 2, 5),
    )
    for tank in ("RawTank", "BufferTank"):
        for look in ("Steel", "Blue", "Missing"):
            yield Fault(rebind(f"Equipment/{tank}/Shell", look), "tanks-stainless")
    for tag in ("P-103", "T-101"):
        yield Fault(set_keys("other", "Equipment/Pump", "plant:tag", {None: tag}), "equipment")
    bypass = edits.add_box("Pipes/Bypass", (-4.5, -0.15, 1.7), (5.2, 1.5, 1.75))
    yield Fault(bypass, "no-raw-milk")
    yield from _deleted(None, "Room/Wall", "Stores/CleaningDrums", "Equipment/Outfeed/Bottle3")
    yield Fault(move("Stores/CleaningDrums", "+z", 0.1))
    yield Fault(move("Stores/CleaningDrums", "-z", 0.1))
    yield Fault(rebind("Equipment/Pump/Motor", "Yellow"))


def distribution_centre() -> Iterator[Fault]:
    pallet, parcel = "Storage/Block2/Stock/Pallet1", "Parcels/Parcel2"
    yield from _graded("run-time", lambda k: edits.end_at(10 + k * FRAME))
    yield from _graded("storage-still", lambda k: slip(pallet, "+y", k * MM, (4, 4.01, 4.02)))
    # Blocks are 2.4 m wide at a pitch of 5.6 m, which leaves 0.2 m to spare.
    yield from _graded("aisle-width", lambda k: move("Storage/Block2", "+x", 0.2 + k * MM))
    yield from _moved("pallets-seated", pallet, ("+z",), 5 * MM)
    yield from _moved("loads-fit", pallet, ("-z",), MM)
    yield from _moved("spur-level", "Sorter/Spur/Belt", ("-z",), MM)
    yield from _moved("parcels-on-belts", "Parcels/Parcel1", ("+z",), MM)
    yield from _moved("parcels-run-free", "Parcels/Parcel3", ("-z",), MM)
    yield from _moved("parcel-sorted", parcel, ("+y",), 50 * MM)
    yield from _graded("parcel-speed", lambda k: retime("Parcels/Parcel4", 0, 1.5 * (1 + k / 100)))
    yield from _graded("scan", lambda k: retime(parcel, k * 0.25))
    yield from _graded(
        "diverter-swing",
        lambda k: set_keys("turn", "Sorter/Diverter/Blade", "xformOp:rotateZ", {6: -45 - k}),
    )
    # The route is set at 3.6 s and the parcel's front arrives at 4.3 s: 0.2 s to spare.
    yield from _graded("diverter-in-time", lambda k: retime("Sorter/Diverter", 0.2 + k * FRAME))
    yield from _graded("indicator-true", lambda k: retime("Sorter/Indicator/ArrowSpur", k * 0.1))
    # A 1.2 m pallet in the middle of a 3.2 m aisle leaves 1 m on either side.
    blocked = set_keys("shift", "Storage/Inbound", "xformOp:translate", {None: (-6.2, 6.2, 0)})
    yield Fault(blocked, "forklift-route")
    for degrees in (90, 180):
        yield Fault(turn("Sorter/Indicator", "z", degrees, (1.7, 0.9, 0)), "indicator-faces-bench")
    yield from _deleted("scan", parcel)
    yield from _deleted("one-arrow", "Sorter/Indicator/ArrowMain")
    yield from _deleted(None, "Forklift", pallet, "Parcels/Parcel4")
    yield Fault(move("Forklift", "+z", 0.3))


EXAMPLES = {
    make.__name__: make
    for make in (panel, tray, ramp, crank_slider, press_line, dairy, distribution_centre)
}
