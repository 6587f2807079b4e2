"""Whatever is sent, a verb leaves a sound scene or refuses."""

import random

import pytest
from builder.placing.stage import SHAPES, Stage

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.observe.inputs import INWARDS
from sceneproof.builder.verbs.placing.adjusting import Face, Slide
from sceneproof.builder.verbs.placing.against import Beside, Lean, Mount
from sceneproof.builder.verbs.placing.resting import Arrange, PutOn
from sceneproof.builder.verbs.placing.room import Room

SIDES = ["left", "right", "front", "back", "north", "west"]


def draw(rng):
    name, other = (rng.choice(list(SHAPES)) for _ in range(2))
    name += rng.choice(["", "*"])
    wall, along = rng.choice(list(INWARDS)), rng.choice([None, rng.uniform(-1, 1)])
    place = [rng.uniform(-2.5, 2.5), rng.uniform(-2, 2)]
    layout, side = rng.choice(["row", "grid", "ring", "stack", "pyramid"]), rng.choice(SIDES)
    return rng.choice(
        [
            (PutOn, name, other),
            (PutOn, name, other, [each / 20 for each in place]),
            (PutOn, name, "floor", rng.choice([None, place])),
            (Face, name, rng.choice([other, wall, place])),
            (Beside, name, rng.choice([other, wall]), side, rng.uniform(-0.2, 0.2), along),
            (Slide, name, rng.choice([other, wall, place, "down"])),
            (Arrange, name, layout, rng.choice([other, "floor"])),
            (Mount, name, rng.choice([other, wall, "ceiling"])),
            (Lean, rng.choice(["board", "plank", "picture"]), rng.choice([other, wall])),
        ]
    )


def play(stock, seed, moves=25):
    stage, rng, done = Stage(*stock), random.Random(seed), 0
    stage.do(Room, [7, 6], "west", "north")
    for kind in SHAPES:
        stage.add(kind, 3 if kind in ("chair", "can", "crate", "book", "plate") else 1)
    for _ in range(moves):
        try:
            stage.do(*draw(rng))
            done += 1
        except ActionError:
            continue
    return stage, done


@pytest.mark.parametrize("seed", [*range(9), 40, 49, 52, 73])
def test_nothing_collides_or_floats(stock, seed):
    stage, done = play(stock, seed)
    assert done >= 12
    assert stage.shared_volume() < 1e-5


def test_the_same_actions_give_the_same_scene(stock):
    assert play(stock, 99)[0].editor.save() == play(stock, 99)[0].editor.save()


@pytest.mark.parametrize("verb", [PutOn, Face, Beside, Slide, Arrange, Mount, Lean, Room])
def test_the_guides_examples_are_valid(verb):
    assert verb.computed
    assert [verb.model_validate(args) for args in verb.examples]
