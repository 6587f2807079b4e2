"""Writes a distribution centre with three faults, and its repair.

Usage: python make.py [FOLDER] [--prims N]
"""

import argparse
import math
import random
import sys
from itertools import product
from pathlib import Path

from pxr import Usd, UsdGeom

sys.path.insert(0, str(Path(__file__).parents[1]))
from modelling import Node, Point, arc, new_world

SECONDS, BELT_TOP, SPUR_X = 10, 0.8, 0.76
FIRST_BLOCK, BLOCK_PITCH, BAY = (-9.0, 5.0), 5.6, 2.8
LEVELS = (0.0, 1.7, 3.4)
PRIMS_PER_BAY = 60
"""With about five in six of its places taken."""
BLADE = {3.0: 0, 3.6: -45, 6.0: -45, 6.6: 0}
ROUTE = {0: "main", 3.6: "spur", 6.6: "main"}


def count_prims(node: Node) -> int:
    """Prims inside instances count once for each instance."""
    return sum(1 for _ in Usd.PrimRange(node.prim, Usd.TraverseInstanceProxies()))


def rack_frame(world: Node) -> Node:
    frame = world.template("Frame")
    for name, x in (("Left", -0.5), ("Right", 0.5)):
        frame.box(f"Post{name}", "Blue", (0.08, 0.1, 4.6), (x, 0, 0))
    zigzag = [(0.44 if number % 2 else -0.52, 0.2 + 0.7 * number) for number in range(7)]
    outline = [*zigzag, *((x + 0.08, z) for x, z in reversed(zigzag))]
    frame.plate("Bracing", "Blue", outline, "y", -0.02, 0.02)
    return frame


def rack_beams(world: Node) -> Node:
    beams = world.template("Beams")
    for number, (x, top) in enumerate(product((-0.5, 0.5), LEVELS[1:]), 1):
        beams.box(f"Beam{number}", "Orange", (0.06, BAY - 0.1, 0.12), (x, 0, top - 0.12))
    return beams


def pallet_loads(world: Node) -> list[Node]:
    """Cartons, drums and a wrapped load, each on a pallet."""
    cartons, drums, wrapped = loads = [world.template(n) for n in ("Cartons", "Drums", "Wrapped")]
    for load in loads:
        for number in range(3):
            load.box(f"Runner{number + 1}", "Wood", (1.2, 0.1, 0.11), (0, 0.45 * number - 0.45, 0))
        load.box("Deck", "Wood", (1.2, 1.0, 0.03), (0, 0, 0.11))
    for number, (x, y) in enumerate(product((-0.29, 0.29), (-0.245, 0.245)), 1):
        height = 0.7 if number == 2 else 1.05
        cartons.box(f"Carton{number}", "Cardboard", (0.55, 0.46, height), (x, y, 0.14))
        drums.rod(f"Drum{number}", "Teal", 0.235, (x, y, 0.14), "z", 0.85)
    wrapped.box("Load", "White", (1.12, 0.94, 1.15), (0, 0, 0.14))
    for number, y in enumerate((-0.25, 0.25), 1):
        wrapped.box(f"Strap{number}", "Graphite", (1.13, 0.03, 1.155), (0, y, 0.14))
    wrapped.box("Label", "Yellow", (0.25, 0.004, 0.2), (0.25, -0.472, 0.9))
    return loads


def add_racks(world: Node, storage: Node, blocks: int, bays: int) -> list[tuple[Node, Point]]:
    """Returns each place for a pallet, with the group that is to hold it."""
    frame, beams = rack_frame(world), rack_beams(world)
    places: list[tuple[Node, Point]] = []
    for number in range(blocks):
        corner = (FIRST_BLOCK[0] + BLOCK_PITCH * number, FIRST_BLOCK[1], 0)
        block = storage.group(f"Block{number + 1}", corner, kind="group")
        racks, stock = block.group("Racks", kind="group"), block.group("Stock", kind="group")
        for side, x in (("West", -0.66), ("East", 0.66)):
            for bay in range(bays + 1):
                racks.instance(f"{side}Frame{bay + 1}", frame, (x, BAY * bay, 0))
            for bay in range(bays):
                middle = BAY * (bay + 0.5)
                racks.instance(f"{side}Beams{bay + 1}", beams, (x, middle, 0))
                places += [(stock, (x, middle + y, z)) for y in (-0.65, 0.65) for z in LEVELS]
    return places


def add_conveyor(conveyor: Node, length: float, width: float, gap: tuple[float, float]) -> None:
    """It runs along its own X from 0. The guard on its -Y side is open over `gap`."""
    conveyor.box("Belt", "Rubber", (length, width, 0.1), (length / 2, 0, BELT_TOP - 0.1))
    y = width / 2 + 0.02
    guards = (("Left", y, 0, length), ("Right", -y, 0, gap[0]), ("RightEnd", -y, gap[1], length))
    for name, side, start, stop in guards:
        if stop > start:
            foot = ((start + stop) / 2, side, BELT_TOP - 0.14)
            conveyor.box(f"Guard{name}", "Steel", (stop - start, 0.04, 0.18), foot)
    spans, half = math.ceil(length / 2.5), width / 2
    trestle = [(-half, 0), (0.06 - half, 0), (0.06 - half, 0.6), (half - 0.06, 0.6)]
    trestle += [(half - 0.06, 0), (half, 0), (half, BELT_TOP - 0.1), (-half, BELT_TOP - 0.1)]
    for number in range(spans + 1):
        x = 0.2 + (length - 0.46) * number / spans
        conveyor.plate(f"Trestle{number + 1}", "Blue", trestle, "x", x, x + 0.06)


def add_indicator(sorter: Node, lag: float) -> None:
    sign = sorter.component("Indicator", (1.7, 0.9, 0))
    sign.rod("Mast", "Steel", 0.04, (0, 0, 0), "z", 1.7)
    sign.box("Board", "Graphite", (0.8, 0.1, 0.8), (0, 0, 1.7))
    half = [(-0.3, 0.08), (0.02, 0.08), (0.02, 0.24)]
    arrow = [*half, (0.32, 0), *((x, -z) for x, z in reversed(half))]
    for route, look, angle in (("main", "Green", 0), ("spur", "Yellow", 90)):
        lamp = sign.plate(f"Arrow{route.title()}", look, arrow, "y", -0.06, -0.05)
        lamp.move((0, 0, 2.1)).turn("y", angle)
        shown = {
            time + lag if time else 0: "inherited" if now == route else "invisible"
            for time, now in ROUTE.items()
        }
        lamp.key(UsdGeom.Imageable(lamp.prim).CreateVisibilityAttr(), shown)


def add_sorter(world: Node, lag: float) -> None:
    sorter = world.group("Sorter", kind="group")
    add_conveyor(sorter.component("Main", (-11, 0, 0)), 20, 0.8, gap=(10.95, 12.35))
    add_conveyor(sorter.component("Spur", (0.65, -0.4, 0), turn=-90), 3.6, 1.3, gap=(0, 0))
    scanner = sorter.component("Scanner", (-2.5, 0, 0))
    outside = [(0.65, 0), *arc((0.45, 1.6), 0.2, 0, 90), *arc((-0.45, 1.6), 0.2, 90, 180)]
    portal = [*outside, (-0.65, 0), (-0.53, 0), (-0.53, 1.62), (0.53, 1.62), (0.53, 0)]
    scanner.plate("Portal", "White", portal, "x", -0.2, 0.2)
    scanner.box("Reader", "Red", (0.2, 0.3, 0.1), (0, 0, 1.52))

    diverter = sorter.component("Diverter", (0, 0.45, 0)).label("sorter:route", ROUTE)
    diverter.box("Column", "Graphite", (0.24, 0.2, 1.15), (0, 0.16, 0))
    diverter.box("Drive", "Graphite", (0.24, 0.3, 0.16), (0, 0.11, 1.15))
    blade = diverter.group("Blade").turn("z", BLADE)
    blade.rod("Post", "Steel", 0.02, (0, 0, 0.86), "z", 0.29)
    blade.box("Paddle", "Yellow", (1.15, 0.04, 0.2), (0.575, 0, 0.86))
    add_indicator(sorter, lag)

    bench = sorter.component("Bench", (0.9, -4.45, 0))
    bench.box("Top", "Wood", (2.2, 0.85, 0.05), (0, 0, BELT_TOP - 0.05))
    for number, (x, y) in enumerate(product((-1, 1), (-0.35, 0.35)), 1):
        bench.box(f"Leg{number}", "Graphite", (0.05, 0.05, BELT_TOP - 0.05), (x, y, 0))


def add_parcels(world: Node) -> None:
    """They ride at 1 m/s. The second slides along the blade and down the spur."""
    parcels = world.group("Parcels", kind="group")
    for number in range(4):
        x = -1.5 - 3 * number
        stops = {0.0: (x, 0.0), SECONDS: (x + SECONDS, 0.0)}
        if number == 1:
            stops = {0: (x, 0), 4.56: (0.06, 0), 5.26: (SPUR_X, -0.7), 8.26: (SPUR_X, -3.7)}
        parcel = parcels.component(f"Parcel{number + 1}")
        parcel.move({time: (*stop, BELT_TOP) for time, stop in stops.items()})
        parcel.box("Carton", "Cardboard", (0.4, 0.3, 0.3))
        parcel.box("Label", "White", (0.16, 0.12, 0.001), (0.05, 0, 0.3))


def add_forklift(world: Node) -> None:
    truck = world.component("Forklift", (5.5, 2.7, 0), turn=180)
    body = [(0.7, 0.2), (0.7, 0.95), (0.45, 0.95), (0.3, 0.55), (-0.1, 0.55), (-0.1, 0.9)]
    body += [(-0.6, 0.9), *arc((-0.95, 0.85), 0.3, 90, 180), (-1.25, 0.2)]
    truck.plate("Body", "Yellow", body, "y", -0.5, 0.5)
    truck.box("Seat", "Graphite", (0.12, 0.5, 0.5), (-0.5, 0, 0.9))
    truck.box("Roof", "Graphite", (1.45, 1.0, 0.05), (-0.08, 0, 2.1))
    truck.box("Carriage", "Graphite", (0.06, 0.9, 0.5), (0.85, 0, 0.1))
    for side, y in (("Left", 1), ("Right", -1)):
        truck.box(f"Mast{side}", "Graphite", (0.12, 0.1, 2.25), (0.76, 0.3 * y, 0.1))
        truck.box(f"Fork{side}", "Steel", (1.1, 0.12, 0.04), (1.43, 0.28 * y, 0.1))
        for end, x in (("Front", 0.6), ("Rear", -0.75)):
            truck.box(f"Pillar{side}{end}", "Graphite", (0.05, 0.05, 1.2), (x, 0.46 * y, 0.9))
            truck.rod(f"Wheel{side}{end}", "Rubber", 0.29, (x - 0.1, 0.36 * y, 0.29), "y", 0.2 * y)


def add_building(world: Node, blocks: int, bays: int) -> None:
    """The racks run up to the rear wall, so each aisle has one way in."""
    west, east = -12, max(10, FIRST_BLOCK[0] + BLOCK_PITCH * blocks)
    south, north = -6, FIRST_BLOCK[1] + BAY * bays + 0.4
    building, width, x = world.component("Building"), east - west, (west + east) / 2
    building.box("Floor", "Concrete", (width, north - south, 0.2), (x, (south + north) / 2, -0.2))
    building.box("Wall", "White", (width, 0.2, 6), (x, north - 0.1, 0))
    building.box("DoorFrame", "Yellow", (3.4, 0.04, 4.2), (east - 2.4, north - 0.22, 0))
    for number in range(5):
        foot = (east - 2.4, north - 0.25, 0.8 * number)
        building.box(f"DoorPanel{number + 1}", "Blue", (3, 0.04, 0.78), foot)
    for name, y in (("LaneNear", 1.4), ("LaneFar", 4.4)):
        building.box(name, "Yellow", (width, 0.1, 0.001), (x, y, 0))
    span = max(width, north - south)
    eye = (x + 0.22 * span, south - 0.55 * span, 0.42 * span)
    world.camera("Overview", eye, (x, south + 0.42 * (north - south), 1), 30)
    world.camera("Diverter", (3.4, -7, 3.8), (-0.2, 0.5, 1.2), 32)


def write_centre(path: Path, prims: int, faulty: bool) -> None:
    """Fills the racks until the scene has as many prims as fit in `prims`."""
    all_bays = (prims - 200) / PRIMS_PER_BAY
    blocks = max(3, round(math.sqrt(all_bays / 4)))
    bays = max(2, round(all_bays / (2 * blocks)))
    world = new_world(SECONDS)
    add_building(world, blocks, bays)
    add_sorter(world, lag=1.5 if faulty else 0)
    add_parcels(world)
    add_forklift(world)
    storage, loads = world.group("Storage", kind="group"), pallet_loads(world)
    places = add_racks(world, storage, blocks, bays)
    stray = storage.instance("Inbound", loads[0], (-6.2, 6.2, 0) if faulty else (8, -3, 0))

    chance = random.Random(1)
    # The first pallet is on show at the end of the second block, and hovers if `faulty`.
    places.sort(key=lambda place: chance.random())
    stock = Node(storage.prim.GetPrimAtPath("Block2/Stock"))
    shown = (0.66, BAY / 2 - 0.65, LEVELS[1])
    places = [place for place in places if (place[0].prim, place[1]) != (stock.prim, shown)]
    stock.instance("Pallet1", loads[1], (*shown[:2], shown[2] + (0.15 if faulty else 0)))
    room = (prims - count_prims(world)) // count_prims(stray)
    for number, (stock, place) in enumerate(places[:room], 2):
        stock.instance(f"Pallet{number}", loads[(0, 0, 1, 2)[number % 4]], place)
    world.save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Writes scene.usda and repaired.usda.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    parser.add_argument("--prims", type=int, default=1000, help="from 1000 to 125000")
    given = parser.parse_args()
    if not 1000 <= given.prims <= 125_000:
        parser.error("--prims must be from 1000 to 125000")
    write_centre(given.folder / "scene.usda", given.prims, faulty=True)
    write_centre(given.folder / "repaired.usda", given.prims, faulty=False)
