"""A wrong parameter is refused in one line that says where and what."""

import pytest

from sceneproof.acceptance.contract import read_contract
from sceneproof.basics.errors import InputError

HINGE = "point: [0, 0, 0]\naxis: z\n"


@pytest.mark.parametrize(
    ("check", "parameters", "line", "words"),
    [
        ("position", "centre: [0, 0, 0]", 6, 'Did you mean "center"?'),
        ("inside", "box: [[1, 0, 0], [0, 1, 1]]", 6, "least corner first"),
        ("path", "points: []", 6, "points"),
        ("path", "points: gone.csv", 6, "is no file"),
        ("path", "points: empty.csv", 3, "no points beneath its header"),
        (
            "path",
            "points:\n  - {at: 0, center: [0, 0, 0]}\n  - {at: 1, centre: [0, 0, 0]}",
            8,
            'Did you mean "center"?',
        ),
        ("path", "points: {at: 0, center: [0, 0, 0]}", 6, "list"),
        ("path", "points: [{at: 0, center: [0, 0, 0]}]\nat: 1", 3, "the points give the times"),
        ("still", "tolerance: -1", 6, "must not be negative"),
        ("attached", "target: /B\npoint: [1 mm, 0, 0]", 7, "own units"),
        ("carried", "tolerance: 1", 3, "target"),
        ("speed", "max: 3 m", 6, "no unit of a speed"),
        ("travel", "tolerance: 1", 3, "give `distance`, `min` or `max`"),
        ("travel", "min: 2\nmax: 1", 3, "`min` is more than `max`"),
        ("travel", "distance: 2\nmax: 3", 3, "not both"),
        ("turns", "axis: w\nangle: 1", 6, "x, y and z"),
        ("hinge", "point: [0, 0, 0]\naxis: up", 7, "must be x, y, z"),
        ("hinge", "point: [0, 0, 0]\naxis: [0, 0, 0]", 3, "has no direction"),
        ("hinge", HINGE + "range: [30, 90]", 3, "must include 0"),
        ("event", "time: 1", 3, "needs exactly one of `crosses`"),
        ("event", "time: 1\ncrosses: {x: 1, y: 1}", 7, "like {x: 4}"),
        ("event", "time: 1\ncrosses: {w: 1}", 7, "x, y and z"),
        ("event", "at: 1\ncrosses: {x: 1}", 3, "time"),
        ("event", "time: 1\nat: 1\ncrosses: {x: 1}", 3, "give `time`"),
        ("event", "time: 3\nduring: [0, 2]\ncrosses: {x: 1}", 3, "within `during`"),
        ("event", "time: 1\nbecomes: {a: 1}\nby: all", 3, "does not go with `becomes`"),
        ("order", "crosses: {x: 1}\nbefore: {select: /B}", 7, "needs exactly one of `crosses`"),
        (
            "order",
            "crosses: {x: 1}\nbefore: {select: /B, croses: {x: 1}}",
            7,
            'Did you mean "crosses"?',
        ),
    ],
)
def test_a_wrong_parameter_is_refused(tmp_path, check, parameters, line, words):
    (tmp_path / "empty.csv").write_text("at,x,y,z\n", encoding="utf-8")
    lines = [f"check: {check}", "select: /A", *parameters.splitlines()]
    text = "sceneproof: 1\nrequirements:\n  - id: a\n" + "".join(f"    {x}\n" for x in lines)
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError) as error:
        read_contract(tmp_path / "c.yaml")
    (message,) = str(error.value).splitlines()
    assert f"c.yaml:{line}: " in message
    assert words in message
