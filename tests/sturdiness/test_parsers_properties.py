"""Whatever is done to a valid file, it is read, or refused in words that can be printed."""

import copy
import json
import math
import os
import random
from contextlib import contextmanager

import pytest
from support import ROOT

from sceneproof.acceptance.contract import fingerprint, read_contract
from sceneproof.acceptance.documents import Document
from sceneproof.advisers.briefs.reading import read_brief
from sceneproof.basics.errors import InputError
from sceneproof.basics.quantities import ANGLE, LENGTH, SPEED, TIME
from sceneproof.basics.tables import read_table
from sceneproof.batch.discovery import SceneJob, read_manifest
from sceneproof.builder.session.batch import read_batch, verbs
from sceneproof.storyboard.verbs import Describe, Shot

pytestmark = pytest.mark.parametrize("seed", range(int(os.environ.get("SCENEPROOF_SEEDS", 1))))

CONTRACTS = sorted(
    path for place in ("tests/cases", "examples") for path in (ROOT / place).rglob("contract.yaml")
)
VALUES = [
    *(None, True, 0, -1, 2, 1e-320, 1e308, 10**400, math.nan, math.inf, "1e999", "-0", "1 mm"),
    *("", " ", "no", "x" * 5000, "\0", "a\0.csv", "\ud800", "²", "٣", "..", "/", "//", "/a{", "%"),
    *([], {}, [[]], [None], [0, 0], [0, 0, 0], [[0, 0, 0]] * 2, [{}], {"": ""}, {"a": [1]}),
]
PIECES = [
    *"\n\t \r\0\x85\u2028\ufeff\"'[]{},;:#&*!|>?%@`\\-.e9٣²",
    *("&a ", "*a", "<<: ", "? ", "- ", "---\n", "!!int ", "!!float ", "!!bool ", "!!null ", "!!"),
    *("!!map ", "!!seq ", "0x", "0o", "0b", "_", "1e999", ".nan", "9" * 5000, '"\\U99999999"'),
    *("%YAML 1.1\n---\n", "%YAML 1.3\n---\n", "[" * 600, "~: ", "1: ", "](", "%00"),
]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def spoilt_data(data, donor, chance):
    """A value is replaced or removed, or one of the donor's is added."""
    data = copy.deepcopy(data)
    (holder, key), (source, name) = (chance.choice([*slots(each)]) for each in (data, donor))
    way = chance.random()
    if way < 0.6:
        holder[key] = chance.choice(VALUES)
    elif way < 0.9:
        named = isinstance(holder, dict) and isinstance(name, str)
        holder[name if named else key] = chance.choice([source[name], chance.choice(VALUES)])
    else:
        del holder[key]
    return json.dumps(data)


def spoilt_text(text, chance):
    for _ in range(chance.randint(1, 2)):
        starts = [0, *(at + 1 for at, each in enumerate(text) if each in " \n")]
        at = chance.choice([chance.randint(0, len(text)), chance.choice(starts)])
        text = text[:at] + chance.choice(PIECES) + text[at + chance.choice([0, 0, 1, 4]) :]
    return text


@contextmanager
def read_or_refused(path, text, refusals):
    path.write_bytes(text.encode(errors="backslashreplace"))
    try:
        yield
    except InputError as error:
        refusals.append(str(error))
        assert 10 < len(str(error)) < 30_000, text
    except Exception as error:
        pytest.fail(f"{error!r} from {text[:1500]!r}")


def test_contracts(seed, tmp_path):
    chance, refusals = random.Random(seed), []
    for _ in range(15):
        source, other = chance.sample(CONTRACTS, 2)
        folder = tmp_path / f"{chance.random()}"
        folder.mkdir()
        for named in source.parent.rglob("*"):
            if named.suffix in (".csv", ".png"):
                (copied := folder / named.relative_to(source.parent)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                copied.write_bytes(named.read_bytes())
        data, donor = Document(source).data, Document(other).data
        texts = [spoilt_data(data, donor, chance) for _ in range(10)]
        for text in texts + [spoilt_text(source.read_text("utf-8"), chance) for _ in range(5)]:
            with read_or_refused(path := folder / "contract.yaml", text, refusals):
                fingerprint([clause.meaning for clause in read_contract(path).clauses])
    assert 50 < len(refusals) < 220


def test_quantities(seed):
    chance = random.Random(seed)
    for _ in range(2000):
        dimension, amount = chance.choice([LENGTH, ANGLE, TIME, SPEED]), chance.uniform(-99, 99)
        unit, factor = chance.choice([*dimension.units.items()])
        text = f"{amount:{chance.choice(['.9f', '.9e', '+.9E'])}}{chance.choice(['', ' '])}{unit}"
        assert dimension.read(text) == pytest.approx(amount * factor)
        try:
            assert abs(dimension.read(spoilt_text(text, chance))) < 1e15
        except ValueError as error:
            assert str(error).startswith(("must be", "has "))


def test_batches(seed):
    chance, refused = random.Random(seed), 0
    offered = verbs((), (Shot, Describe))
    actions = [{"type": name, "args": it} for name in offered for it in offered[name].examples]
    for _ in range(1000):
        data, donor = ({"seen": "123", "actions": chance.sample(actions, 2)} for _ in range(2))
        texts = spoilt_data(data, donor, chance), spoilt_text(json.dumps(data), chance)
        batch = read_batch(chance.choice(texts), (), chance.choice([(), (Shot, Describe)]))
        assert batch.actions or batch.faults
        assert len(" ".join(batch.faults).encode()) < 3000
        assert batch.text.encode() or not batch.readable
        refused += bool(batch.faults)
    assert 300 < refused < 1000


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        (
            "list.csv",
            "Pumps\ntag,x (mm)\nP-1,300.5\nP-2,1200\n",
            lambda path: read_table(path, ["tag", "x"]).quantities("x", LENGTH),
        ),
        (
            "scenes.csv",
            "scene,contract\na.usda,c.yaml\n",
            lambda at: read_manifest(at, SceneJob(at)),
        ),
        ("scenes.yaml", "scenes:\n- scene: a.usda\n", lambda at: read_manifest(at, SceneJob(at))),
        (
            "brief.md",
            "# Skid\n\nSee [it](a.csv). It is 2 m.\n\n| a | b |\n|--|--|\n| 1 | 2 |\n",
            lambda path: read_brief([path]),
        ),
    ],
    ids=["list", "table of scenes", "manifest", "brief"],
)
def test_other_files(seed, tmp_path, name, text, read):
    chance, refusals = random.Random(seed), []
    for _ in range(150):
        with read_or_refused(tmp_path / name, spoilt_text(text, chance), refusals):
            read(tmp_path / name)
    assert len(refusals) < 140
