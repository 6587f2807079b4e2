"""Writes a milk line with four faults, and its repair. Usage: python make.py [FOLDER]"""

import sys
from pathlib import Path

from pxr import Gf, UsdGeom, UsdShade

sys.path.insert(0, str(Path(__file__).parents[1]))
from modelling import Node, Outline, Point, arc, new_world, polar

BORE, FLANGE, FLANGE_DEPTH, TABLE = 0.05, 0.095, 0.025, 0.95
TYPES = {"T": "tank", "P": "pump", "E": "exchanger", "F": "filler", "C": "conveyor", "K": "panel"}


def add_flange(parent: Node, name: str, face: Point, inwards: Point) -> None:
    """A flange whose outer face is at `face`, on a pipe that leads away towards `inwards`."""
    way = (Gf.Vec3d(*inwards) - Gf.Vec3d(*face)).GetNormalized()
    axis = max(range(3), key=lambda index: abs(way[index]))
    parent.rod(name, "Steel", FLANGE, face, "xyz"[axis], FLANGE_DEPTH * way[axis])


def add_nozzle(machine: Node, name: str, face: Point, axis: str, run: float) -> Point:
    """A flanged stub that runs from `face` into the machine. Returns its face in the world."""
    nozzle = machine.group(name, face)
    nozzle.rod("Neck", "Stainless", BORE, (0, 0, 0), axis, run)
    nozzle.rod("Flange", "Steel", FLANGE, (0, 0, 0), axis, FLANGE_DEPTH * run / abs(run))
    return UsdGeom.XformCache().GetLocalToWorldTransform(nozzle.prim).ExtractTranslation()


def add_pipe(pipes: Node, name: str, look: str, route: list[Point], short: float = 0) -> Node:
    """`short` cuts the mesh back from the end of the route, and leaves `End` where it belongs."""
    pipe = pipes.component(name)
    pipe.group("End", route[-1])
    corner, end = Gf.Vec3d(*route[-2]), Gf.Vec3d(*route[-1])
    drawn = [*route[:-1], end - (end - corner).GetNormalized() * short]
    pipe.tube("Tube", look, BORE, drawn)
    add_flange(pipe, "FirstFlange", drawn[0], drawn[1])
    add_flange(pipe, "LastFlange", drawn[-1], drawn[-2])
    return pipe


def add_tank(tank: Node, radius: float, top: float, band: str) -> Node:
    """A cone-bottomed tank on legs. Returns its shell."""
    dome = [(r, top - 0.4 + 0.4 * z / radius) for r, z in arc((0, 0), radius, 0, 80, 5)]
    shell = tank.lathe("Shell", "Stainless", [(0.1, 0.7), (radius, 1.05), *dome], sides=48)
    tank.rod("Band", band, radius + 0.008, (0, 0, top - 1.0), "z", 0.25)
    tank.rod("Gearbox", "Steel", 0.16, (0, 0, top - 0.02), "z", 0.14)
    tank.rod("Agitator", "Blue", 0.12, (0, 0, top + 0.12), "z", 0.32)
    tank.rod("Manway", "Steel", 0.26, (0, 0.1 - radius, 1.65), "y", -0.18)
    tank.rod("Handwheel", "Graphite", 0.08, (0, -0.08 - radius, 1.65), "y", -0.04)
    for number in range(4):
        foot = (*polar(radius - 0.12, 45 + 90 * number), 0)
        tank.rod(f"Leg{number + 1}", "Stainless", 0.06, foot, "z", 1.05)
        tank.rod(f"Foot{number + 1}", "Steel", 0.12, foot, "z", 0.025)
    return shell


def band(height: float, start: float, stop: float) -> Outline:
    """A curved stroke of a letter that is 7 high."""
    return [*arc((2, height), 2, start, stop), *arc((2, height), 1, stop, start)]


def bar(left: float, right: float, bottom: float, top: float) -> Outline:
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


LETTERS = {
    "T": [bar(-0.3, 4.3, 6, 7), bar(1.5, 2.5, 0, 6)],
    "-": [bar(0.5, 3.5, 2.5, 3.5)],
    "0": [band(5, 0, 180), band(2, 180, 360), bar(0, 1, 2, 5), bar(3, 4, 2, 5)],
    "1": [[(2, 0), (3, 0), (3, 7), (2.2, 7), (0.6, 5.6), (1.1, 4.9), (2, 5.6)]],
    "3": [band(5, -100, 160), band(2, -160, 100)],
}


def add_label(tank: Node, text: str, at: Point) -> None:
    """A plate with raised letters, which faces the front."""
    label = tank.group("Label", at).label("plant:text", text)
    label.box("Plate", "White", (0.62, 0.08, 0.22), (0, 0.04, -0.04))
    strokes = [(5.2 * i - 12.4, each) for i, letter in enumerate(text) for each in LETTERS[letter]]
    for number, (left, stroke) in enumerate(strokes, 1):
        outline = [((left + u) / 50, v / 50) for u, v in stroke]
        label.plate(f"Stroke{number}", "Graphite", outline, "y", -0.004, 0)


def add_pump(pump: Node) -> None:
    pump.box("Base", "Steel", (0.4, 0.85, 0.22), (0, 0.3, 0))
    pump.rod("Casing", "Stainless", 0.2, (0, -0.07, 0.4), "y", 0.14)
    pump.rod("Motor", "Blue", 0.18, (0, 0.15, 0.4), "y", 0.55)
    pump.rod("Coupling", "Graphite", 0.08, (0, 0.07, 0.4), "y", 0.08)


def add_pasteuriser(unit: Node) -> None:
    """Three packs of plates in a frame, and the holding tube behind them."""
    unit.box("Skid", "Steel", (2.4, 1.3, 0.15), (0, 0.25, 0))
    for number, x in enumerate((-0.95, -0.3, 0.3, 0.95), 1):
        unit.box(f"Frame{number}", "Blue", (0.1, 0.7, 1.7), (x, 0, 0.15))
    plates = unit.group("Plates")
    plates.box("Gaskets", "Graphite", (1.8, 0.5, 1.3), (0, 0, 0.33))
    for number in range(22):
        plates.box(
            f"Plate{number + 1}", "Stainless", (0.05, 0.56, 1.36), (0.08 * number - 0.84, 0, 0.3)
        )
    for number, z in enumerate((0.45, 1.0, 1.55), 1):
        unit.rod(f"TieBar{number}", "Steel", 0.02, (-1.1, -0.32, z), "x", 2.2)
    unit.rod("CarryingBar", "Steel", 0.04, (-1.1, 0, 1.76), "x", 2.2)
    coil: list[Point] = [(-0.95, 0.3, 1.2), (-0.95, 0.7, 1.2)]
    for number in range(5):
        x, z = (1.05 if number % 2 == 0 else -1.05), 1.2 + 0.28 * number
        coil += [(x, 0.7, z), (x, 0.7, z + 0.28)]
    coil += [(0.3, 0.7, 2.6), (0.3, 0.2, 2.6), (0.3, 0.2, 1.8)]
    unit.tube("HoldingTube", "Stainless", 0.045, coil)
    for name, x in (("Left", -0.7), ("Right", 0.7)):
        unit.box(f"Post{name}", "Steel", (0.06, 0.06, 2.5), (x, 0.77, 0.15))


def add_filler(filler: Node, bottle: Node) -> None:
    filler.box("Plinth", "Graphite", (1.6, 1.6, 0.12))
    filler.box("Cabinet", "Stainless", (1.7, 1.7, TABLE - 0.17), (0, 0, 0.12))
    filler.box("Table", "Steel", (1.9, 1.9, 0.05), (0, 0, TABLE - 0.05))
    filler.rod("Carousel", "Blue", 0.8, (0, 0, TABLE), "z", 0.05)
    filler.rod("Column", "Stainless", 0.16, (0, 0, TABLE + 0.05), "z", 0.6)
    filler.lathe("Bowl", "Stainless", [(0.76, 1.55), (0.76, 1.85), (0.6, 1.95), (0.12, 2.05)])
    for number in range(12):
        x, y = polar(0.67, 30 * number)
        filler.rod(f"Valve{number + 1}", "Steel", 0.03, (x, y, 1.32), "z", 0.23)
        filler.instance(f"Bottle{number + 1}", bottle, (x, y, TABLE + 0.05), kind="subcomponent")


def add_outfeed(outfeed: Node, bottle: Node) -> None:
    outfeed.box("Belt", "Blue", (0.24, 1.9, 0.08), (0, 0, TABLE - 0.08))
    for side, x in (("Left", -0.135), ("Right", 0.135)):
        outfeed.box(f"Rail{side}", "Stainless", (0.03, 1.9, 0.16), (x, 0, TABLE - 0.1))
        for end, y in (("Front", -0.8), ("Rear", 0.8)):
            outfeed.rod(f"Leg{side}{end}", "Steel", 0.02, (x, y, 0), "z", TABLE - 0.1)
    for number in range(8):
        outfeed.instance(
            f"Bottle{number + 1}", bottle, (0, 0.23 * number - 0.8, TABLE), kind="subcomponent"
        )


def add_room(world: Node) -> None:
    room = world.component("Room")
    room.box("Floor", "Tile", (13.4, 7.4, 0.15), (0, -0.2, -0.15))
    room.box("Wall", "White", (13.4, 0.15, 4.8), (0, 3.425, 0))
    room.box("Dado", "Teal", (13.4, 0.01, 1.1), (0, 3.345, 0))
    room.box("CableTray", "Steel", (13.4, 0.3, 0.08), (0, 3.2, 2.8))
    room.box("Drain", "Steel", (9, 0.18, 0.001), (-1.5, -1.6, 0))


def add_drums(world: Node, at: Point) -> None:
    drums = world.group("Stores", kind="group").component("CleaningDrums", at)
    drums.box("Bund", "Yellow", (1.3, 0.7, 0.18))
    for name, x in (("Caustic", -0.31), ("Acid", 0.31)):
        drums.rod(name, "Blue", 0.27, (x, 0, 0.18), "z", 0.85)
        drums.rod(f"{name}Lid", "Graphite", 0.28, (x, 0, 1.03), "z", 0.04)


def add_bypass(pipes: Node, feed: Node, supply: Node) -> None:
    """A line for cleaning, left in place: it joins the raw side to the filler's supply."""
    start = add_nozzle(feed, "Tee", (-2.6, 1.7, 1.0), "y", -0.2)
    end = add_nozzle(supply, "Tee", (3.85, -0.15, 2.8), "z", -0.2)
    route = [start, (-2.6, 2.1, 1.0), (-2.6, 2.1, 3.4), (-2.6, -0.15, 3.4), (3.85, -0.15, 3.4), end]
    bypass = add_pipe(pipes, "Bypass", "Orange", route)
    bypass.rod("Valve", "Steel", 0.1, (-0.9, -0.15, 3.4), "x", 0.24)
    bypass.rod("Stem", "Steel", 0.02, (-0.78, -0.15, 3.45), "z", 0.2)
    bypass.rod("Handwheel", "Red", 0.12, (-0.78, -0.15, 3.65), "z", 0.025)


def write_dairy(path: Path, faulty: bool) -> None:
    world = new_world()
    add_room(world)
    bottle = world.template("Bottle")
    profile = [(0.065, 0), (0.065, 0.19), (0.027, 0.27), (0.027, 0.29)]
    bottle.lathe("Body", "White", profile, sides=16)
    bottle.rod("Cap", "Green", 0.031, (0, 0, 0.29), "z", 0.03)
    equipment = world.group("Equipment", kind="group")

    def place(name: str, tag: str, x: float, y: float, turn: float = 0) -> Node:
        item = equipment.component(name, (x, y, 0), turn).label("plant:tag", tag)
        return item.label("plant:type", TYPES[tag[0]])

    raw = place("RawTank", "T-101", -4.5, 1.5)
    add_tank(raw, 1.1, 4.1, "Orange")
    add_label(raw, "T-101", (0, -1.11, 2.4))
    raw_out = add_nozzle(raw, "Outlet", (0, 0, 0.6), "z", 0.15)
    pump = place("Pump", "P-102", -2.6, 0.3)
    add_pump(pump)
    pump_in = add_nozzle(pump, "Inlet", (0, -0.2, 0.4), "y", 0.15)
    pump_out = add_nozzle(pump, "Outlet", (0, 0, 0.72), "z", -0.15)
    pasteuriser = place("Pasteuriser", "E-201", -0.6, 1.5)
    add_pasteuriser(pasteuriser)
    cold_in = add_nozzle(pasteuriser, "Inlet", (-1.2, 0, 0.5), "x", 0.2)
    product_out = add_nozzle(pasteuriser, "Outlet", (1.2, 0, 1.4), "x", -0.2)
    buffer = place("BufferTank", "T-301", 2.8, 1.5)
    shell = add_tank(buffer, 0.85, 3.3, "Green")
    add_label(buffer, "T-301", (0, -0.87, 2.72))
    buffer_in = add_nozzle(buffer, "Inlet", (-1.05, 0, 2.7), "x", 0.25)
    buffer_out = add_nozzle(buffer, "Outlet", (0, 0, 0.6), "z", 0.15)
    filler = place("Filler", "F-401", 5.2, -0.15)
    add_filler(filler, bottle)
    filler_in = add_nozzle(filler, "Inlet", (0, 0, 2.2), "z", -0.2)
    add_outfeed(place("Outfeed", "C-402", 5.6, -2.05), bottle)
    panel = place("Panel", "K-403", 3.3, -2.0, turn=135)
    panel.rod("Foot", "Steel", 0.2, (0, 0, 0), "z", 0.03)
    panel.rod("Post", "Stainless", 0.04, (0, 0, 0), "z", 1.1)
    panel.box("Case", "White", (0.5, 0.12, 0.4), (0, 0, 1.1))
    panel.box("Screen", "Blue", (0.42, 0.01, 0.3), (0, -0.065, 1.15))

    pipes = world.group("Pipes", kind="group")
    route = [raw_out, (-4.5, 1.5, 0.4), (-4.5, -0.3, 0.4), (-2.6, -0.3, 0.4), pump_in]
    add_pipe(pipes, "Suction", "Stainless", route)
    route = [pump_out, (-2.6, 0.3, 1.4), (-2.6, 1.5, 1.4), (-2.6, 1.5, 0.5), cold_in]
    feed = add_pipe(pipes, "Feed", "Stainless", route)
    route = [product_out, (1.0, 1.5, 1.4), (1.0, 1.5, 2.7), buffer_in]
    add_pipe(pipes, "Product", "Stainless", route, short=0.18 if faulty else 0)
    route = [buffer_out, (2.8, 1.5, 0.4), (2.8, -0.15, 0.4), (2.8, -0.15, 2.6), (5.2, -0.15, 2.6)]
    supply = add_pipe(pipes, "Supply", "Stainless", [*route, filler_in])

    add_drums(world, (-0.6, 0.25, 0) if faulty else (-5.6, -2.6, 0))
    if faulty:
        add_bypass(pipes, feed, supply)
        # The material was renamed, and this binding kept its old name.
        binding = UsdShade.MaterialBindingAPI(shell.prim).GetDirectBindingRel()
        binding.SetTargets(["/World/Looks/Stainless316"])
    world.camera("Overview", (3.2, -14, 6), (0.4, 0.4, 1.5), 37)
    world.camera("BufferInlet", (0.4, -2.4, 2.9), (1.5, 1.5, 2.3), 45)
    world.save(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    write_dairy(folder / "scene.usda", faulty=True)
    write_dairy(folder / "repaired.usda", faulty=False)
