"""How a solid is written changes nothing."""

import numpy as np
import pytest
from support import box, group, ops, row, run
from writings import WRITINGS, box_faces, mesh, prism_faces, solid

FLOOR = box("Floor", (-9, -9, -0.1), (9, 9, 0))
PUMP = box("Pump", (0.3, 0.3, 0.1), (0.7, 0.7, 0.5))
CABINET = box_faces((0, 0, 0), (1, 1, 2))
ROOM = box_faces((-3, -3, 0), (3, 3, 3), inwards=True)
NO_CLASH = {"check": "no_overlap", "select": "/World/*"}
APART = {"check": "clearance", "select": "/World/Pump", "target": "/World/Cabinet", "min": 0.05}
CLOSED = {"check": "closed", "select": "/World/Cabinet"}


def statuses(tmp_path, body, *requirements, **options):
    result = run(tmp_path, body, *requirements, **options)
    return [result[f"r{index}"].status for index in range(len(requirements))]


@pytest.mark.parametrize(
    ("writing", "without"),
    [
        *((each, ()) for each in WRITINGS),
        *((each, ("bottom",)) for each in ("soup", "mixed faces")),
    ],
)
def test_a_solid_holds_what_is_buried_in_it(tmp_path, writing, without):
    body = FLOOR + PUMP + solid("Cabinet", box_faces((0, 0, 0), (1, 1, 2), without), writing)
    zone = {"check": "keep_clear", "select": "/World/Cabinet", "box": [[0.2] * 3, [0.4] * 3]}
    touch = {"check": "touches", "select": "/World/Pump", "target": "/World/Cabinet"}
    result = run(tmp_path, body, NO_CLASH, APART, zone, touch, CLOSED)
    found = [result[f"r{index}"].status for index in range(5)]
    assert found == ["FAIL", "FAIL", "FAIL", "PASS", "FAIL" if without else "PASS"]
    assert result["r0"].measured == pytest.approx(0.5, abs=1e-4)
    assert result["suspect.overlap"].status == "FAIL"


@pytest.mark.parametrize("writing", ["whole", "mixed faces"])
@pytest.mark.parametrize(
    "without", [("top",), ("top", "bottom"), ("bottom", "front", "back"), ("front",)]
)
def test_a_bin_a_pipe_a_tunnel_and_a_niche_have_room_inside(tmp_path, writing, without):
    body = FLOOR + PUMP + solid("Cabinet", box_faces((0, 0, 0), (1, 1, 2), without), writing)
    assert statuses(tmp_path, body, NO_CLASH, APART) == ["PASS", "PASS"]


@pytest.mark.parametrize(
    ("base", "beneath", "status"),
    [
        (1, "", "PASS"),
        (1, box("Table", (-1, -1, 0), (2, 2, 1)), "FAIL"),
        (-0.05, "", "FAIL"),
    ],
)
def test_a_hood_that_hangs_is_open_and_one_that_stands_is_not(tmp_path, base, beneath, status):
    hood = solid("Cabinet", box_faces((0, 0, base), (1, 1, 2), ("bottom",)))
    lamp = box("Pump", (0.3, 0.3, 1.2), (0.7, 0.7, 1.5))
    assert row(tmp_path, FLOOR + beneath + hood + lamp, APART).status == status


def test_down_is_along_the_stages_up_axis(tmp_path):
    body = solid("Cabinet", box_faces((0, 0, 0), (1, 1, 2), ("front",))) + PUMP
    assert row(tmp_path, body, NO_CLASH, header='upAxis = "Y"').status == "FAIL"


def test_a_missing_base_is_closed_within_its_outline(tmp_path):
    faces = prism_faces([(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)], 0, 1)[1:]
    in_notch = FLOOR + solid("Cabinet", faces) + box("Pump", (1.2, 1.2, 0), (1.6, 1.6, 0.5))
    assert row(tmp_path, in_notch, APART).measured == pytest.approx(0.2)
    assert row(tmp_path, FLOOR + solid("Cabinet", faces) + PUMP, APART).status == "FAIL"


@pytest.mark.parametrize("writing", ["whole", "by face", "placed faces"])
@pytest.mark.parametrize("leaves", [False, True])
@pytest.mark.parametrize(("shift", "status"), [((0.5, 0, 0), "FAIL"), ((0, 0, 2), "PASS")])
def test_solids_clash_when_half_in_each_other_and_not_when_stacked(
    tmp_path, writing, leaves, shift, status
):
    body = solid("A", CABINET, writing) + solid("B", CABINET, writing, ops(translate=shift))
    found = row(tmp_path, body, NO_CLASH | ({"select": "/World/*/*"} if leaves else {}))
    assert (found.status, found.measured) == (status, pytest.approx(shift[0]))


@pytest.mark.parametrize("without", [(), ("bottom",)])
def test_faces_that_are_separate_subjects_hold_what_is_among_them(tmp_path, without):
    body = FLOOR + PUMP + solid("Cabinet", box_faces((0, 0, 0), (1, 1, 2), without), "by face")
    faces, pump = "/World/Cabinet/*", "/World/Pump"
    rows = [
        check | {"select": select, "target": target}
        for check in (NO_CLASH, APART)
        for select, target in ((faces, pump), (pump, faces))
    ]
    among_themselves = NO_CLASH | {"select": faces}
    assert statuses(tmp_path, body, *rows, among_themselves) == ["FAIL"] * 4 + ["PASS"]


def test_a_finding_names_the_mesh_that_is_near(tmp_path):
    body = solid("Cabinet", CABINET, "by face") + box("Pump", (1.01, 0.4, 1), (2, 0.6, 1.2))
    assert "against Face_2" in row(tmp_path, body, APART).findings[0].message
    (finding,) = row(tmp_path, body, APART | {"target": "/World/Cabinet/*"}).findings
    assert finding.other == "/World/Cabinet/Face_2"


def test_instances_of_a_split_solid_are_solids(tmp_path):
    parts = WRITINGS["by material"](CABINET)
    native = f'class "Kit"\n{{\n{parts}}}\n' + "".join(
        group(
            name,
            more=ops(translate=(x, 0, 0)),
            meta="instanceable = true\nreferences = </World/Kit>",
        )
        for name, x in (("Other", 3), ("Cabinet", 0))
    )
    scattered = (
        'def PointInstancer "Cabinet"\n{\nrel prototypes = </World/Cabinet/Kit>\n'
        "int[] protoIndices = [0, 0]\npoint3f[] positions = [(3, 0, 0), (0, 0, 0)]\n"
        f"{group('Kit', parts)}}}\n"
    )
    halves = (
        'def PointInstancer "Cabinet"\n{\nint[] protoIndices = [0, 1]\n'
        "rel prototypes = [</World/Cabinet/Paint>, </World/Cabinet/Steel>]\n"
        f"point3f[] positions = [(0, 0, 0), (0, 0, 0)]\n{parts}}}\n"
    )
    for body in (native, scattered, halves):
        assert statuses(tmp_path, body + PUMP, NO_CLASH, APART) == ["FAIL", "FAIL"]


@pytest.mark.parametrize("moves", ["together", "each", "points"])
def test_a_split_solid_that_moves_holds_what_is_in_it(tmp_path, moves):
    slide = ops(translate={0: (0, 0, 0), 1: (0.1, 0, 0)})

    def face(number, corners):
        if moves != "points":
            return mesh(f"Face_{number}", [corners], slide * (moves == "each"))
        first, last = (list(map(tuple, np.add(corners, (x, 0, 0)).tolist())) for x in (0, 0.125))
        samples = f"point3f[] points.timeSamples = {{0: {first}, 24: {last}}}"
        return mesh(f"Face_{number}", [corners], samples, welded=False)

    faces = (face(*each) for each in enumerate(CABINET))
    cabinet = group("Cabinet", *faces, more=slide * (moves == "together"))
    rows = NO_CLASH, APART
    assert statuses(tmp_path, cabinet + PUMP, *rows, seconds=1) == ["FAIL", "FAIL"]
    beside = box("Pump", (2, 0, 0), (3, 1, 1))
    assert statuses(tmp_path, cabinet + beside, *rows, seconds=1) == ["PASS", "PASS"]


@pytest.mark.parametrize("writing", ["whole", "mirrored", "left-handed", "mixed faces"])
def test_a_room_is_free_inside_and_bears_what_stands_in_it(tmp_path, writing):
    body = solid("Room", ROOM, writing) + box("Table", (2, 2, 0), (3, 3, 0.75))
    stands = {"check": "rests_on", "select": "/World/Table", "target": "/World/Room"}
    zone = {"check": "keep_clear", "select": "/World/*", "box": [[0, 0, 0], [1, 1, 2]]}
    result = run(tmp_path, body, NO_CLASH, stands, zone)
    assert [each.id for each in result.requirements if each.findings] == []


def test_a_room_without_a_floor_gets_none(tmp_path):
    walls = solid("Cabinet", box_faces((-3, -3, 0), (3, 3, 3), ("bottom",), inwards=True))
    assert row(tmp_path, FLOOR + walls + box("Pump"), APART).measured == pytest.approx(2)


def test_a_room_that_moves_is_still_a_room(tmp_path):
    room = solid("Room", ROOM, "by face", ops(translate={0: (0, 0, 0), 1: (1, 0, 0)}))
    assert row(tmp_path, room + box("Table"), NO_CLASH, seconds=1).status == "PASS"


def test_a_column_in_the_mesh_of_a_room_is_solid(tmp_path):
    room = solid("Room", [*ROOM, *box_faces((0, 0, 0.05), (1, 1, 2))])
    table = box("Table", (2, 2, 0), (3, 3, 1))
    assert row(tmp_path, room + table, NO_CLASH).status == "PASS"
    assert row(tmp_path, room + table + PUMP, NO_CLASH).status == "FAIL"


@pytest.mark.parametrize("writing", ["whole", "mixed faces"])
@pytest.mark.parametrize("sunk", [0.1, 0.5, 0.9])
def test_what_crosses_an_inward_skin_clashes(tmp_path, writing, sunk):
    body = solid("Room", ROOM, writing) + box("Table", (3 - sunk, 0, 1), (4 - sunk, 1, 2))
    found = row(tmp_path, body, NO_CLASH)
    assert (found.status, found.measured) == ("FAIL", pytest.approx(min(sunk, 1 - sunk), abs=1e-4))


def test_an_inward_skin_that_holds_nothing_is_a_solid(tmp_path):
    zone = {"check": "keep_clear", "select": "/World/Block", "box": [[0, 0, 1], [1, 1, 2]]}
    assert row(tmp_path, FLOOR + solid("Block", ROOM), zone).status == "FAIL"


def test_walls_that_face_every_way_are_no_solid_as_separate_subjects(tmp_path):
    faces = [face[:: 1 if n % 2 else -1] for n, face in enumerate(ROOM)]
    assert row(tmp_path, WRITINGS["by face"](faces) + box("Table"), NO_CLASH).status == "PASS"


@pytest.mark.parametrize("writing", ["whole", "soup", "mixed faces"])
def test_closed_fails_a_crossing_and_passes_shells_that_overlap(tmp_path, writing):
    shells = [*CABINET, *box_faces((0.5, 0.25, 0.5), (2, 2, 3)), *box_faces((-1, 0, 0), (0, 1, 2))]
    assert row(tmp_path, solid("Cabinet", shells, writing), CLOSED).findings == []
    pulled = [np.where((f == (1, 1, 2)).all(axis=1)[:, None], (0.4, 0.4, -0.6), f) for f in CABINET]
    triangles = [face[half] for face in pulled for half in ([0, 1, 2], [0, 2, 3])]
    (finding,) = row(tmp_path, solid("Cabinet", triangles, writing), CLOSED).findings
    assert finding.code == "self-crossing"
    assert finding.place[2] == pytest.approx(0, abs=1e-6)


def test_closed_says_where_the_gap_is(tmp_path):
    body = solid("Cabinet", box_faces((0, 0, 0), (1, 1, 2), ("top",)), "by face")
    (finding,) = row(tmp_path, body, CLOSED).findings
    assert finding.place[2] == 2
    assert "Face_1" in finding.message
    assert "Face_0" not in finding.message


@pytest.mark.parametrize("writing", ["whole", "by face"])
def test_coarse_points_far_away_neither_close_a_gap_nor_empty_a_solid(tmp_path, writing):
    far = np.array([500000, 5400000, 0])
    lid = box_faces(far, np.add(far, (3, 3, 3.9)))[-1]
    tank = [*box_faces(far, far + 3, ("top",)), lid]
    assert row(tmp_path, solid("Cabinet", tank, writing), CLOSED).status == "FAIL"
    faces = prism_faces(np.add(far[:2], [(0, 0), (1, 0), (1, 1), (0, 1)]), 0, 0.5)
    pump = box("Pump", (0.3, 0.3, 0.1), (0.7, 0.7, 0.4), ops(translate=tuple(far.tolist())))
    assert row(tmp_path, solid("Cabinet", faces, writing) + pump, NO_CLASH).status == "FAIL"
