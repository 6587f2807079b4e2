"""`piping`, and the lists and P&IDs that it reads."""

import pytest
from checks.space.plumbing import pipe
from support import box, group, ops, row, write_contract

from sceneproof.acceptance.contract import read_contract
from sceneproof.advisers.briefs.reading import read_brief
from sceneproof.basics.dexpi import read_dexpi
from sceneproof.basics.errors import InputError
from sceneproof.checks.piping.sizes import read_size

PIPING = {"check": "piping", "select": "/World/Plant/*", "via": "/World/Pipes/*"}


def tank(name, x, *nozzles):
    return group(name, box("Shell", (x - 0.5, -0.5, 0), (x + 0.5, 0.5, 1)), *nozzles)


def line(name, *stops, **keys):
    """Through points (x, y) at half the tanks' height."""
    return pipe(name, *((x, y, 0.5) for x, y in stops), **keys)


TANKS = tank("A", 0), tank("B", 3), tank("C", 6)
AB, BC = line("AB", (0.5, 0), (2.5, 0)), line("BC", (3.5, 0), (5.5, 0))
AC = line("AC", (0, 0.5), (0, 2), (6, 2), (6, 0.5))
DROP = line("Drop", (3, 2), (3, 0.5))
BYPASS = line("Bypass", (1.5, 0), (1.5, -1), (4.5, -1), (4.5, 0))
VENT = line("Vent", (1.5, 0), (1.5, -1))
SERIES = "from,to\nA,B\nB,C\n"


def checked(tmp_path, listed, *pipes, tanks=TANKS, seconds=None, **keys):
    file = "pid.xml" if listed.startswith("<") else "lines.csv"
    (tmp_path / file).write_text(listed, encoding="utf-8")
    body = group("Plant", *tanks) + group("Pipes", *pipes)
    return row(tmp_path, body, {**PIPING, "file": file, **keys}, seconds=seconds)


def faults(*args, **keys):
    found = checked(*args, **keys)
    assert (found.status == "PASS") == (not found.findings)
    return sorted(f"{each.code} {each.subject.rpartition('/')[2]}" for each in found.findings)


def pid(*segments, version="1.3"):
    """Each segment is its source, its target, and the IDs of its own components."""
    text = f'<PlantModel>\n<PlantInformation ApplicationVersion="{version}"/>\n'
    for tag in "ABC":
        nozzles = "".join(f'<Nozzle ID="{tag}{n}" TagName="N{n}"/>' for n in (1, 2))
        text += (
            f'<Equipment ID="{tag}" ComponentClass="Tank" TagName="{tag}">{nozzles}</Equipment>\n'
        )
    for source, target, *own in segments:
        parts = "".join(f'<PipingComponent ID="{each}"/>' for each in own)
        text += (
            f'<PipingNetworkSystem><PipingNetworkSegment>{parts}<Connection FromID="{source}" '
            f'ToID="{target}"/></PipingNetworkSegment></PipingNetworkSystem>\n'
        )
    return text + '<ShapeCatalogue><Equipment ID="Symbol"/></ShapeCatalogue></PlantModel>'


TEE = pid(("A1", "T", "T"), ("T", "B1"), ("T", "C1"))
CASES = {
    "as listed": (SERIES, [AB, BC], []),
    "either way round": ("from,to\nB,A\nC,B\n", [AB, BC], []),
    "a line is missing": (SERIES, [AB], ["missing-line B"]),
    "a line is extra": (SERIES, [AB, BC, AC], ["extra-line AC"]),
    "a line is doubled": (SERIES, [AB, BC, line("Z", (0.5, 0.3), (2.5, 0.3))], ["extra-line Z"]),
    "two are listed and one is there": (SERIES + "A,B\n", [AB, BC], ["missing-line A"]),
    "by way of other equipment": (SERIES + "A,C\n", [AB, BC], ["missing-line A"]),
    "a header from one source": ("from,to\nA,B\nA,C\n", [AC, DROP], []),
    "a header to one target": ("from,to\nA,C\nB,C\n", [AC, DROP], []),
    "a header in place of a series": (SERIES, [AC, DROP], ["extra-line AC", "missing-line B"]),
    "a branch that is not listed": ("from,to\nA,C\n", [AC, DROP], ["extra-line Drop"]),
    "a bypass": (SERIES, [AB, BC, BYPASS], ["extra-line Bypass"]),
    "a bypass within one named line": (
        "from,to,line\nA,B,Pipes\nB,C,Pipes\n",
        [AB, BC, BYPASS],
        ["extra-line Bypass"],
    ),
    "a crossover between two lines": (
        "from,to\nA,B\nA,C\n",
        [AB, AC, line("Cross", (1.5, 0), (1.5, 2))],
        ["extra-line Cross"],
    ),
    "an open branch": (SERIES, [AB, BC, VENT], ["open-end Vent"]),
    "an open flange": (
        SERIES,
        [AB, BC, group("Vent", VENT, line("Flange", (1.5, -0.98), (1.5, -1), radius=0.09))],
        ["open-end Vent"],
    ),
    "a block at a dead end": (
        SERIES,
        [AB, BC, VENT, box("Valve", (1.4, -1.2, 0.4), (1.6, -1, 0.6))],
        ["dead-end Valve"],
    ),
    "straight through a tank": (
        "from,to\nA,C\n",
        [line("AC", (0.5, 0), (5.5, 0))],
        ["unsure-joint AC"],
    ),
    "unknown equipment": (SERIES + "C,D\n", [AB, BC], ["missing D"]),
    "half a row": (SERIES + "C,\n\nChecked by J. Doe\n", [AB, BC], ["unclear-row lines.csv:4"]),
    "names and sizes": ("Line No.;From;To;Size (mm)\nab;A;B;100\nBC;B;C;DN 100\n", [AB, BC], []),
    "a wrong name": ("from,to,line\nA,B,BC\nB,C,\n", [AB, BC], ["wrong-name AB"]),
    "a wrong size": ('from,to,size\nA,B,DN 50\nB,C,"4"""\n', [AB, BC], ["wrong-size AB"]),
    "the size between flanges": (
        "from,to,size\nA,B,100 mm\nB,C,100 mm\n",
        [
            line("AB", (0.5, 0), (2.5, 0), form="flanged", radius=0.051),
            line("BC", (3.5, 0), (5.5, 0), form="thick"),
        ],
        [],
    ),
    "a narrow branch of a header": (
        "from,to,dn\nA,C,100\nA,B,50\n",
        [AC, line("Drop", (3, 2), (3, 0.5), radius=0.03)],
        [],
    ),
    "a P&ID's tee": (TEE, [AC, DROP], []),
    "two pipes for a P&ID's tee": (
        TEE,
        [AB, AC],
        ["extra-line AB", "extra-line AC", "missing-line A"],
    ),
    "a P&ID's drain": (
        pid(("A1", "T", "T"), ("T", "B1"), ("T", "V", "V"), ("B2", "C1")),
        [AB, BC, VENT],
        [],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_pipes_against_their_list(tmp_path, name):
    listed, pipes, wanted = CASES[name]
    assert faults(tmp_path, listed, *pipes) == wanted


@pytest.mark.parametrize("wide", [{"select": "/World/*/*"}, {"via": "/World/*/*"}])
def test_one_selection_may_take_in_the_other(tmp_path, wide):
    assert faults(tmp_path, SERIES, AB, BC, **wide) == []
    assert "missing-line A" in faults(tmp_path, "from,to\nA,C\n", AB, BC, **wide)


def test_a_vent_may_be_free(tmp_path):
    assert faults(tmp_path, SERIES, AB, BC, VENT, free="//Vent") == []


def test_lines_end_at_their_nozzles(tmp_path):
    nozzles = (line(name, (2.3, y), (2.5, y)) for name, y in (("Milk", 0), ("Water", 0.3)))
    keys = {"tanks": (TANKS[0], tank("B", 3, *nozzles))}
    short = line("AB", (0.5, 0), (2.3, 0))
    assert faults(tmp_path, "from,to\nA,B/Milk\n", short, **keys) == []
    assert faults(tmp_path, "from,to,to nozzle\nA,B,Water\n", short, **keys) == ["wrong-nozzle AB"]
    found = faults(tmp_path, "from,to\nA,B\n", short, nozzles="//Milk + //Water", **keys)
    assert found == ["no-nozzle AB", "open-nozzle Water"]


@pytest.mark.parametrize(("shift", "status"), [((0, 0.2, 0), "PASS"), ((0.2, 0, 0), "FAIL")])
def test_the_network_holds_over_time(tmp_path, shift, status):
    motion = ops(translate={0: (0, 0, 0), 1: shift, 2: (0, 0, 0)})
    moving = line("BC", (3.5, 0), (5.5, 0), more=motion)
    assert checked(tmp_path, SERIES, AB, moving, seconds=2).status == status


def test_the_diagram_marks_the_difference(tmp_path):
    links = {(x.one, x.other, x.state) for x in checked(tmp_path, SERIES, AB, AC).diagram}
    assert links == {("A", "B", "agrees"), ("B", "C", "missing"), ("A", "C", "extra")}


def test_the_file_is_part_of_what_is_asked(tmp_path):
    definitions = {checked(tmp_path, text, AB, BC).definition for text in (SERIES, SERIES + "A,C")}
    assert len(definitions) == 2


@pytest.mark.parametrize(
    ("text", "fits", "too_wide"),
    [
        ("DN50", 0.0603, 0.065),
        ("50", 0.05, 0.065),
        ('1½"', 0.0381, 0.051),
        ("NPS 3/4", 0.0267, 0.032),
        ("Ø63,5", 0.0635, 0.066),
        ("0.08", 0.08, 0.0889),
        ("DN 400", 0.4064, 0.45),
    ],
)
def test_sizes_as_people_write_them(text, fits, too_wide):
    assert read_size(text).fits((fits, fits))
    assert not read_size(text).fits((too_wide, too_wide))


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("pid.xml", '<Model name="Plant"><Import prefix="Core"/></Model>', "is DEXPI 2.0"),
        ("pid.xml", pid(version="2.0"), "is DEXPI 2.0"),
        ("pid.xml", "<svg/>", "is no DEXPI P&ID"),
        ("pid.xml", TEE[:200], "is not readable XML"),
        ("pid.xml", '<!DOCTYPE a [<!ENTITY b "c">]><PlantModel/>', "declares entities"),
        ("pid.xml", pid(("A1", "Z9")), 'pid.xml:6: a pipe is connected to "Z9"'),
        ("pid.xml", pid(), "lists no line"),
        ("lines.csv", "from,to,size\nA,B,2\n", "lines.csv:2: the size must be like DN 50"),
        ("lines.csv", "from;to;size (mm)\nA;B;1.200\n", "no thousands mark"),
        ("lines.csv", "source,to\nA,B\n", 'no column named "from"'),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, file, text, words):
    (tmp_path / file).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=words):
        read_contract(write_contract(tmp_path / "contract.json", {**PIPING, "file": file}))


def test_a_p_and_id_serves_as_an_inventory_and_in_a_brief(tmp_path):
    (tmp_path / "pid.xml").write_text(TEE, encoding="utf-8")
    asked = {"check": "inventory", "select": "/World/*", "file": "pid.xml"}
    assert row(tmp_path, "".join(TANKS), asked).status == "PASS"
    assert [each.subject for each in row(tmp_path, "".join(TANKS[:2]), asked).findings] == ["C"]
    (tmp_path / "robot.xml").write_text("<mujoco/>", encoding="utf-8")
    (tmp_path / "brief.md").write_text("Pipe it as pid.xml says. See robot.xml.", encoding="utf-8")
    rows = [each.text for each in read_brief([tmp_path / "brief.md"]).passages if each.row]
    assert len(rows) == 4
    assert "A/N1, B/N1, C/N1" in rows[-1]


def test_segments_between_nozzles_make_one_net(tmp_path):
    (tmp_path / "pid.xml").write_text(pid(("T", "B1"), ("", "A1"), ("A2", "T", "T")), "utf-8")
    nets = [(net.nozzles, net.free_ends) for net in read_dexpi(tmp_path / "pid.xml").nets]
    assert nets == [((("B", "N1"), ("A", "N2")), 0), ((("A", "N1"),), 1)]
