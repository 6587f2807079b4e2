"""Writes a crank and slider that come apart between their keys, and the repair.

Usage: python make.py [FOLDER]
"""

import math
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from modelling import Node, arc, new_world, polar

THROW, ROD, SHAFT_Z, SECONDS = 0.1, 0.4, 0.3, 4
BED_TOP, GUIDE_TOP = 0.04, 0.26


def add_frame(world: Node) -> None:
    frame = world.component("Frame")
    corners = (((0.97, 0.27), 0), ((-0.27, 0.27), 90), ((-0.27, -0.1), 180), ((0.97, -0.1), 270))
    outline = [point for centre, angle in corners for point in arc(centre, 0.04, angle, angle + 90)]
    frame.plate("Bed", "Graphite", outline, "z", 0, BED_TOP)
    for number, (centre, _) in enumerate(corners, 1):
        nut = arc(centre, 0.016, 0, 300, 5)
        frame.plate(f"Nut{number}", "Stainless", nut, "z", BED_TOP, BED_TOP + 0.014)

    cradle = [(-0.12, BED_TOP), (0.12, BED_TOP), (0.12, 0.06), (0.05, 0.22)]
    cradle += [*arc((0, SHAFT_Z), 0.035, -30, -150, 4), (-0.05, 0.22), (-0.12, 0.06)]
    bush = [(0.0205, -0.025), (0.042, -0.025), (0.042, 0.025), (0.0205, 0.025)]
    for name, y in (("Front", 0.09), ("Rear", 0.26)):
        frame.plate(f"Pedestal{name}", "Blue", cradle, "y", y - 0.02, y + 0.02)
        frame.lathe(f"Bearing{name}", "Brass", bush, "y", bored=True).move((0, y, SHAFT_Z))

    trestle = [(0.27, BED_TOP), (0.32, BED_TOP), *arc((0.42, 0.1), 0.09, 180, 0, 8)]
    trestle += [(0.52, BED_TOP), (0.57, BED_TOP), (0.55, 0.24), (0.29, 0.24)]
    frame.plate("Trestle", "Blue", trestle, "y", -0.04, 0.04)
    guide = frame.group("Guide")
    for name, y in (("Front", -0.033), ("Rear", 0.033)):  # the rod dips between these
        guide.box(f"Rail{name}", "Steel", (0.34, 0.034, 0.02), (0.42, y, GUIDE_TOP - 0.02))

    stand = [(0.69, BED_TOP), (0.93, BED_TOP), (0.93, 0.06), (0.88, 0.09), (0.88, 0.245)]
    stand += [(0.74, 0.245), (0.74, 0.09), (0.69, 0.06)]
    frame.plate("Stand", "Blue", stand, "y", -0.035, 0.035)
    # The piston runs in this bore; the narrow end is the gland for its rod.
    barrel = [(0.0105, 0.63), (0.025, 0.63), (0.025, 0.65), (0.08, 0.65), (0.08, 0.67)]
    barrel += [(0.062, 0.67), (0.062, 0.93), (0.08, 0.93), (0.08, 0.95), (0.048, 0.95)]
    barrel += [(0.048, 0.67), (0.0105, 0.67)]
    frame.lathe("Barrel", "Blue", barrel, "x", bored=True).move((0, 0, SHAFT_Z))
    frame.rod("Cover", "Brass", 0.08, (0.95, 0, SHAFT_Z), "x", 0.015)
    frame.rod("Outlet", "Brass", 0.016, (0.89, 0, SHAFT_Z + 0.055), "z", 0.06)
    frame.rod("OutletFlange", "Brass", 0.034, (0.89, 0, SHAFT_Z + 0.115), "z", 0.01)


def add_crank(world: Node) -> None:
    """A turn about -Y is anticlockwise as seen from the front."""
    crank = world.component("Crank", (0, 0, SHAFT_Z)).turn("y", {0: 0, SECONDS: -360})
    crank.rod("Shaft", "Stainless", 0.02, (0, 0.022, 0), "y", 0.28)
    web = [*arc((THROW, 0), 0.034, -80, 80), (-0.01, 0.048), *arc((0, 0), 0.11, 120, 240, 10)]
    crank.plate("Web", "Graphite", [*web, (-0.01, -0.048)], "y", 0.025, 0.055)
    crank.rod("Pin", "Stainless", 0.014, (THROW, 0.025, 0), "y", -0.047)
    rim = [(0.2, 0.145), (0.24, 0.145), (0.24, 0.205), (0.2, 0.205)]
    crank.lathe("Rim", "Red", rim, "y", bored=True, sides=72)
    crank.rod("Hub", "Red", 0.045, (0, 0.14, 0), "y", 0.07)
    for number in range(6):
        spoke = crank.group(f"Spoke{number + 1}").turn("y", 60 * number)
        spoke.rod("Bar", "Red", 0.013, (0.03, 0.175, 0), "x", 0.18)


def add_linkage(world: Node, step: int) -> None:
    """The rod and the slider get an exact key for every `step` degrees of the crank."""
    big_end, tilt, wrist = {}, {}, {}
    for angle in range(0, 361, step):
        time, (x, z) = SECONDS * angle / 360, polar(THROW, angle)
        big_end[time] = (x, 0, SHAFT_Z + z)
        tilt[time] = math.degrees(math.asin(z / ROD))
        wrist[time] = (x + math.sqrt(ROD**2 - z**2), 0, SHAFT_Z)

    rod = world.component("Rod").move(big_end).turn("y", tilt)
    shank = [(0.022, -0.017), (ROD - 0.016, -0.01), (ROD - 0.016, 0.01), (0.022, 0.017)]
    rod.plate("Shank", "Orange", shank, "y", -0.008, 0.008)
    for name, x, bore, outside in (("BigEnd", 0, 0.0143, 0.032), ("SmallEnd", ROD, 0.0103, 0.023)):
        eye = [(bore, -0.014), (outside, -0.014), (outside, 0.014), (bore, 0.014)]
        rod.lathe(name, "Brass", eye, "y", bored=True).move((x, 0, 0))

    slider = world.component("Slider").move(wrist)
    slider.box("Shoe", "Brass", (0.1, 0.08, 0.01), (0.005, 0, GUIDE_TOP - SHAFT_Z))
    cheek = [(-0.035, -0.03), (0.05, -0.03), (0.05, 0.02), *arc((0, 0), 0.026, 80, 170, 4)]
    slider.plate("CheekFront", "Yellow", cheek, "y", -0.03, -0.016)
    slider.plate("CheekRear", "Yellow", cheek, "y", 0.016, 0.03)
    slider.box("Yoke", "Yellow", (0.018, 0.032, 0.05), (0.041, 0, -0.03))
    slider.rod("WristPin", "Stainless", 0.01, (0, -0.036, 0), "y", 0.072)
    slider.rod("PistonRod", "Stainless", 0.01, (0.05, 0, 0), "x", 0.34)
    slider.rod("Piston", "Steel", 0.047, (0.39, 0, 0), "x", 0.04)


def write_pump(path: Path, step: int) -> None:
    world = new_world(SECONDS)
    add_frame(world)
    add_crank(world)
    add_linkage(world, step)
    world.camera("Overview", (0.6, -1.8, 0.9), (0.36, 0.05, 0.22), 44)
    world.camera("BigEnd", (0.2, -0.75, 0.5), (0.1, 0, 0.33), 50)
    world.save(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    write_pump(folder / "scene.usda", step=90)
    write_pump(folder / "repaired.usda", step=3)
