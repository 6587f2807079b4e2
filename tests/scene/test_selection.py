import numpy as np
import pytest
from scene.reading import read
from support import attribute, box, group, ops

from sceneproof.basics.errors import InputError
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.selection import select, select_prims, why_empty

NOW = Span(0.0, 0.0)
INSTANCE = "instanceable = true\nreferences = </World/Chair>"
ROOM = f"""
class "Chair"
{{
{box("Seat")}{group("Legs", box("Leg_1"), box("Leg_2"))}
}}
{group("Chair_1", meta=INSTANCE)}{group("Chair_2", meta=INSTANCE)}
{group("Table", box("Top"), group("Frame", box("Bolt")), meta='kind = "component"')}
{box("Floor")}
{box("Ghost", more='token visibility = "invisible"')}
{box("Late", more=attribute("token", "visibility", {0: "invisible", 1: "inherited"}))}
{box("Proxy", more='uniform token purpose = "proxy"')}
def Cube "Off" (active = false) {{}}
def Scope "Looks"
{{
def Material "Paint" {{}}
}}
def PointInstancer "Trees"
{{
rel prototypes = [<Kinds/Oak>]
int[] protoIndices = [0, 0, 0]
int64[] invisibleIds = [1]
point3f[] positions = [(0, 0, 0), (5, 0, 0), (10, 0, 0)]
def Scope "Kinds"
{{
{group("Oak", box("Trunk", more=ops(rotateX={0: 30, 2: 90})), box("Crown"), more=ops(translateZ=2))}
}}
}}
"""


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    return read(tmp_path_factory.mktemp("room"), ROOM)


def counts(selection):
    """How many parts each subject has."""
    return {each.path.removeprefix("/World/"): len(each.parts) for each in selection.subjects}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("/World/Table", {"Table": 2}),
        ("/World/Chair_*", {"Chair_1": 3, "Chair_2": 3}),
        ("/World/Chair_2/Legs", {"Chair_2/Legs": 2}),
        ("//Leg_1", {"Chair_1/Legs/Leg_1": 1, "Chair_2/Legs/Leg_1": 1}),
        ("/World/Table//", {"Table": 2}),
        ("/World/Table//{isa:Mesh}", {"Table/Top": 1, "Table/Frame/Bolt": 1}),
        ("//{kind:component}", {"Table": 2}),
        ("/World/Table /World/Table/Top", {"Table": 1, "Table/Top": 1}),
        ("/World/Floor + //Bolt", {"Table/Frame/Bolt": 1, "Floor": 1}),
        ("/World/Chair_* & //*_2", {"Chair_2": 3}),
        ("/World/Table - //Bolt", {"Table": 1}),
        ("/World/Chair_* - /World/Chair_1/Legs", {"Chair_1": 1, "Chair_2": 3}),
        ("(/World/Table - //Frame) + //Bolt", {"Table": 1, "Table/Frame/Bolt": 1}),
        ("/World/* - /World/Chair_* - /World/T*", {"Floor": 1}),
        ("/World/Table// - /World/Table/Frame", {"Table": 1}),
        ("/World/Table//{isa:Mesh} - /World/Table/Frame", {"Table/Top": 1, "Table/Frame/Bolt": 1}),
        ("/World/Trees", {"Trees[0]": 2, "Trees[2]": 2}),
        ("/World/Trees - //Crown", {"Trees[0]": 1, "Trees[2]": 1}),
        ("//Oak", {"Trees[0]": 2, "Trees[2]": 2}),
        ("//Crown", {"Trees[0]/Crown": 1, "Trees[2]/Crown": 1}),
        ("/World - /World/Trees - //Legs", {"/World": 5}),
    ],
)
def test_subjects(room, expression, expected):
    assert counts(select(room, expression, NOW)) == expected


def test_hidden_matches_are_counted_and_can_be_included(room):
    both = "/World/Ghost /World/Late"
    assert select(room, both, NOW).hidden == 2
    assert counts(select(room, both, room.clock.whole)) == {"Late": 1}
    assert counts(select(room, both, NOW, include_hidden=True)) == {"Ghost": 1, "Late": 1}
    assert len(select(room, "/World/Trees", NOW, include_hidden=True).subjects) == 3


def test_a_match_in_a_prototype_has_its_own_frame_in_each_instance(room):
    expected = np.eye(4)
    expected[3, :3] = 10, 0, 2
    assert select(room, "//Oak", NOW).subjects[1].pose.at(1.0) == pytest.approx(expected)


def test_an_instance_has_one_frame_however_it_is_selected(room):
    by_instancer, by_prototype = (select(room, each, NOW) for each in ("//Trees", "//Oak"))
    for one, other in zip(by_instancer.subjects, by_prototype.subjects, strict=True):
        assert one.pose.at(1.0) == pytest.approx(other.pose.at(1.0))


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("/World/Ghost", "is invisible"),
        ("/World/Proxy", "has no geometry"),
        ("/World/Off", "is deactivated"),
        ("/World/Chair", "is not drawn"),
        ("/World/Tabel", "/World/Table"),
        ("/World/Bolt", "/World/Table/Frame/Bolt"),
    ],
)
def test_a_named_path_that_gives_no_subject_says_why(room, path, why):
    assert why in select(room, f"/World/Floor {path}", NOW).absent[path]


@pytest.mark.parametrize(
    ("expression", "why"),
    [("/World/Chiar_*", "/World/Chair_1"), ("/World/Gh*", "invisible"), ("//Loo*", "no geometry")],
)
def test_an_empty_selection_says_why(room, expression, why):
    assert why in why_empty(room, select(room, expression, NOW))


def test_prims_need_no_geometry(room):
    assert list(counts(select_prims(room, "/World/L* /World/Proxy"))) == ["Late", "Proxy"]


@pytest.mark.parametrize(
    ("expression", "hint"),
    [
        ("World/Table", "does not start with"),
        ("//{isa:Mseh}", "Mesh"),
        ("//{knid:component}", "kind"),
        ("/World/Table.size", "property"),
        ("/World/(", "not a USD path expression"),
    ],
)
def test_a_bad_expression_is_refused(room, expression, hint):
    with pytest.raises(InputError, match=hint):
        select(room, expression, NOW)
