import json

import pytest
from builder.driving import action, attempt, code_of, crate, row, send, start, warned
from support import write_contract

from sceneproof.basics.errors import InputError
from sceneproof.builder.runs.run_file import run_of

NUDGE = action("Translate", "crate", "x", 1)


def refuses(world, gate, text=None, *actions):
    """The batch is refused by that gate, changes nothing, keeps the code and costs a step."""
    before, code, scene = world.show(), code_of(world), world.scene.read_bytes()
    state = world.history()[-1].state
    seen = world.act(text) if text is not None else attempt(world, *actions)
    assert seen.refused is not None and seen.refused.gate == gate
    assert (seen.step, seen.steps_left) == (before.step + 1, max(before.steps_left - 1, 0))
    assert (seen.objects, seen.finished) == (before.objects, before.finished)
    assert (world.history()[-1].state, world.scene.read_bytes()) == (state, scene)
    assert (code_of(world), seen.image.read_bytes()) == (code, before.image.read_bytes())
    return seen.refused.message


def test_budget_takes_only_finish_after_the_last_step(tmp_path):
    world = start(tmp_path, steps=2)
    send(world, crate())
    send(world, NUDGE)
    assert "Send Finish alone" in refuses(world, "budget", None, NUDGE)
    refuses(world, "budget", None, NUDGE, action("Finish"))
    assert send(world, action("Finish")).finished
    assert "is finished" in refuses(world, "budget", None, action("Finish"))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "is empty"),
        ("Place(crate)", "is not JSON"),
        ('{"actions": []}', "holds 0 actions"),
        ('{"actions": [], "actions": []}', "twice"),
        ("[" * 100_000, "nested too deeply"),
        ('[{"type": "Plcae"}]', 'Did you mean "Place"'),
        ('[{"type": "Place", "args": ["crat", [0, 0, 1]]}]', 'Did you mean "crate"'),
        ('[{"type": "Place", "args": ["crate", [0, 0]]}]', "too few values"),
        ('[{"type": "Place", "args": ["crate", [0, 0, NaN]]}]', "`position`"),
        ('[{"type": "Scale", "args": ["crate", 0]}]', "`factor`"),
        ('[{"type": "Translate", "args": ["crate", "x", true]}]', "must be a number"),
        ('[{"type": "Delete", "args": {"nmae": "crate"}}]', 'did you mean "name"'),
        ('[{"type": "Create", "args": ["cat", "a cat"]}]', "parts"),
    ],
)
def test_invalid_explains(stocked, text, told):
    if text.startswith("[{"):
        text = f'{{"seen": "{code_of(stocked)}", "actions": {text}}}'
    assert told in refuses(stocked, "invalid", text)


@pytest.mark.parametrize("name", ["../up", "a/b", "Floor", "looks", "1st", "", "crate", "f(x)"])
def test_invalid_checks_names(stocked, name):
    refuses(stocked, "invalid", None, crate(name))


def test_a_batch_that_fails_midway_changes_nothing(stocked):
    send(stocked, crate("lid"))
    edit = action("Edit", name="lid", color="red", part="absent")
    assert "Action 2 (Edit)" in refuses(stocked, "invalid", None, NUDGE, edit)


def test_look_wants_the_latest_code(stocked):
    stale = code_of(stocked)
    send(stocked, NUDGE)
    assert "is missing" in refuses(stocked, "look", json.dumps([NUDGE]))
    refuses(stocked, "look", json.dumps({"seen": stale, "actions": [NUDGE]}))
    as_number = json.dumps({"seen": int(code_of(stocked)), "actions": [NUDGE]})
    assert stocked.act(as_number).refused is None


def test_the_code_is_in_no_text(stocked):
    code = code_of(stocked)
    assert code not in stocked.show().text().replace(str(stocked.folder), "")
    attempt(stocked, action("Nothing"))
    stocked.act(f'{{"seen": "{code}", "actions": [')
    assert not [record for record in stocked.history()[-2:] if code in record.batch]


def test_mixing_keeps_new_objects_from_moves(stocked):
    assert "Translate in the next batch" in refuses(stocked, "mixing", None, crate("lid"), NUDGE)
    refuses(stocked, "mixing", None, action("Duplicate", "crate", 1), action("Scale", "crate", 2))
    send(stocked, crate("lid"), action("Duplicate", "lid", 2), action("ViewScene", "top", 1))


def test_kinds_counts_an_object_and_its_copies_once(world):
    assert "and those on d later" in refuses(world, "kinds", None, *map(crate, "abcd"))
    send(world, *map(crate, "abc"), action("Duplicate", "a", 5))
    send(world, crate("d"))
    moves = [action("Translate", f"{name}*", "x", 1) for name in "abcd"]
    refuses(world, "kinds", None, *moves)
    send(world, *moves[:3], action("Delete", "d"))


def test_sight_holds_what_no_image_has_shown(stocked):
    send(stocked, crate("pea", (0.1, 0.1, 0.1)))
    seen = send(stocked, action("Place", "pea", [0, 0, 0.15]))
    assert warned(seen, "hidden")[0].objects == ["pea"]
    told = refuses(stocked, "sight", None, action("Translate", "pea", "x", 1))
    assert "pea" in told and "Move what hides it, or Delete it." in told
    assert not row(send(stocked, action("Undo")), "pea").placed


def test_the_named_view_opens_the_sight_gate(world):
    send(world, crate("hut", (2, 2, 2)), crate("roof", (3, 3, 0.1)), crate("pea", (0.1, 0.1, 0.1)))
    places = {"hut": [0, 0, 1], "roof": [0, 0, 2.05], "pea": [-0.3, 1.1, 0.05]}
    seen = send(world, *(action("Place", *each) for each in places.items()))
    (warning,) = warned(seen, "hidden")
    nudge = action("Translate", "pea", "x", 0.1)
    assert warning.message in refuses(world, "sight", None, nudge)
    verb, _, rest = warning.message.split(". ")[1].partition("(")
    send(world, action(verb, *json.loads(f"[{rest.partition(')')[0]}]")))
    send(world, nudge)


def test_a_copy_is_as_seen_as_its_original(tmp_path):
    world = start(tmp_path, without=["mixing"])
    refuses(world, "sight", None, crate(), NUDGE)
    send(world, crate())
    send(world, action("Duplicate", "crate", 1), action("Translate", "crate_copy_1", "x", 1))


def test_finish_wants_a_sound_world(world):
    finish = action("Finish")
    assert "empty" in refuses(world, "finish", None, finish)
    send(world, crate(), crate("lid"))
    send(world, action("Place", "crate", [0, 0, 0.15]))
    assert "Place or Delete lid" in refuses(world, "finish", None, finish)
    send(world, action("Place", "lid", [0.5, 0, 0.15]))
    assert "100 mm deep" in refuses(world, "finish", None, finish)
    send(world, action("Place", "lid", [0, 0, 0.51]))
    assert "floats 60 mm above crate" in refuses(world, "finish", None, finish)
    allow = action("Allow", "lid", "floating", "it hovers")
    assert "alone" in refuses(world, "finish", None, allow, finish)
    send(world, allow)
    assert send(world, finish).finished


def test_allow_never_waives_a_contract(tmp_path):
    rests = {"check": "rests_on", "select": "/World/crate", "target": "/World/Floor"}
    contract = write_contract(tmp_path / "contract.json", rests)
    world = start(tmp_path, contract=contract)
    write_contract(contract)
    send(world, crate())
    seen = send(
        world, action("Place", "crate", [0, 0, 1]), action("Allow", "crate", "floating", "x")
    )
    assert [(each.kind, each.objects[0]) for each in seen.warnings] == [("requirement", "crate")]
    assert '"r0"' in refuses(world, "finish", None, action("Finish"))
    send(world, action("Place", "crate", [0, 0, 0.15]))
    assert send(world, action("Finish")).finished


def test_stable_holds_back_what_would_topple(tmp_path):
    world = start(tmp_path, stable=True)
    send(world, crate(), crate("lid"))
    places = {"crate": [0, 0, 0.15], "lid": [0.4, 0, 0.45]}
    send(world, *(action("Place", *each) for each in places.items()))
    assert "/World/lid tips" in refuses(world, "finish", None, action("Finish"))
    send(world, action("Translate", "lid", "x", -0.2))
    assert send(world, action("Finish")).finished
    assert run_of(world).stable


def test_the_first_gate_is_named_and_all_are_told(stocked):
    batch = json.dumps([*map(crate, "abcd"), NUDGE, action("Finish")])
    message = refuses(stocked, "look", batch)
    assert [f"[{gate}]" in message for gate in ("look", "mixing", "kinds", "finish")] == [True] * 4


def test_the_owner_switches_gates_off(tmp_path):
    world = start(tmp_path, without=["look", "mixing", "kinds", "sight", "finish"])
    assert world.act(json.dumps([*map(crate, ["crate", *"abc"]), NUDGE, action("Finish")])).finished


@pytest.mark.parametrize("name", ["budget", "invalid", "lok"])
def test_some_switches_do_not_exist(tmp_path, name):
    with pytest.raises(InputError, match=name):
        start(tmp_path, without=[name])
    assert not (tmp_path / "world").exists()
