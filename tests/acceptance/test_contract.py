"""A contract is exactly understood, or refused with the line and the fix."""

import pytest

from sceneproof.acceptance.contract import read_contract
from sceneproof.basics.errors import InputError

HEAD = "sceneproof: 1\nrequirements:\n"
SIZE = HEAD + "  - id: a\n    check: size\n    select: /A\n    size: [1, 1, 1]\n"


def read(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
    return read_contract(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (SIZE.replace("check: size", "check: sise"), 4, 'Did you mean "size"?'),
        (SIZE.replace("check:", "chek:"), 4, 'Did you mean "check"?'),
        (SIZE.replace("select", "selct"), 5, 'Did you mean "select"?'),
        (SIZE.replace("requirements", "requirments"), 2, 'Did you mean "requirements"?'),
        (SIZE.replace("sceneproof", "sceneprof"), 1, 'Did you mean "sceneproof"?'),
        (SIZE + "    tolerence: 1 mm\n", 7, 'Did you mean "tolerance"?'),
        (SIZE + "    severty: advisory\n", 7, 'Did you mean "severity"?'),
        (SIZE + "    severity: advisery\n", 7, 'Did you mean "advisory"?'),
        (SIZE + "    tolerance: 1 milimetre\n", 7, 'Did you mean "millimetre"?'),
        (SIZE + "    tolerance: 1 s\n", 7, "no unit of a length"),
        (SIZE + "    tolerance: 0,5 mm\n", 7, "decimals with a point"),
        (SIZE + "    tolerance: -1 mm\n", 7, "must not be negative"),
        (SIZE + "    tolerance: .inf\n", 7, "finite"),
        (SIZE + "    tolerance:\n", 7, "must be a length"),
        (SIZE + "    size: [2, 2, 2]\n", 7, "given twice"),
        (SIZE + "    at: 1\n    during: [0, 1]\n", 3, "not both"),
        (SIZE + "    during: [2, 1]\n", 7, "lesser value first"),
        (SIZE + "    ask: Is it nice?\n", 3, "exactly one of"),
        (SIZE + "  - {id: a, gap: b}\n", 7, "two requirements"),
        (SIZE + "rules: {delivery.extent: skip}\n", 7, 'Did you mean "delivery.extents"?'),
        (SIZE + "rules: {delivery.extents: off}\n", 7, "advisory, required and skip"),
        (SIZE + "---\nrules: {}\n", 7, "another document"),
        (SIZE.replace("[1, 1, 1]", "[1, 1]"), 6, "too few values"),
        (SIZE.replace("[1, 1, 1]", "[0,3, 1, 1]"), 6, "takes 3 values, not 4"),
        (SIZE.replace("[1, 1, 1]", "[null, null, null]"), 3, "could never fail"),
        (SIZE.replace("[1, 1, 1]", "[1, 1, 1"), 7, "began on line 6"),
        (SIZE.replace("/A", "A"), 5, 'does not start with "/"'),
        (SIZE.replace("/A", '"//{isa:Msh}"'), 5, 'Did you mean "Mesh"?'),
        (SIZE.replace("    select", "\tselect"), 5, "not tabs"),
        (SIZE.replace("id: a", "id: 1.10"), 3, "Put it in quotes"),
        (SIZE.replace("id: a", "id: delivery.files"), 3, "kept for rules"),
        (SIZE.replace("id: a\n    ", ""), 3, "`id` is missing"),
        (HEAD + "  - {id: a, check: count, select: /A, min: 0}\n", 3, "could never fail"),
        (HEAD + "  - {id: a, check: stage}\n", 3, "at least one of"),
        (HEAD + "  - {id: a, ask: b, view: {form: top}}\n", 3, 'Did you mean "from"?'),
        (HEAD + "  - {id: a, gap: Wear, and fatigue}\n", 3, "holds a comma in quotes"),
        (HEAD + "  - size\n", 3, "a requirement is a map"),
        ("sceneproof: 2\n", 1, "Upgrade Sceneproof"),
        ("requirements: []\n", 1, "sceneproof: 1"),
        ("", 1, "sceneproof: 1"),
        (f"```yaml\n{SIZE}```\n", 1, "code fence"),
        (SIZE.replace("sceneproof: ", "sceneproof:\xa0"), 2, "no-break space"),
        ('// Hall 3\n{\n"sceneproof": 1}', 3, "starts with #"),
        ('{\n"sceneproof": 1,\n"requirement": []\n}', 3, 'Did you mean "requirements"?'),
    ],
    ids=lambda value: "" if "\n" in str(value) else value,
)
def test_a_mistake_gets_its_line_and_its_fix(tmp_path, text, line, words):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, text)
    assert str(refusal.value).startswith(f"c.yaml:{line}: ")
    assert words in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_anchors_share_parameters(tmp_path):
    text = HEAD + "  - &a {id: a, check: closed, select: /A}\n  - {<<: *a, id: b, select: /B}\n"
    assert [clause.body.select for clause in read(tmp_path, text).clauses] == ["/A", "/B"]


def test_quantities_carry_units(tmp_path):
    text = SIZE.replace("[1, 1, 1]", "[2 in, 30cm, 1e-1]") + "    at: 250 ms\n"
    body = read(tmp_path, text).clauses[0].body
    assert (body.size, body.at) == ((0.0508, 0.3, 0.1), 0.25)
