"""Worlds for tests, and batches to send them."""

from sceneproof.builder.session import look
from sceneproof.workflows.worlds.world import new_world


def code_of(world):
    """A test has no eyes, so it tries every code against the stored hash."""
    lock = world.latest().lock
    return next((code for code in map(str, range(100, 1000)) if look.opens(lock, code)), None)


def action(verb, *args, **named):
    return {"type": verb, "args": named or list(args)}


def crate(name="crate", size=(0.6, 0.4, 0.3), **part):
    parts = [{"shape": "box", "size": list(size), "at": [0, 0, size[2] / 2], **part}]
    return action("Create", name=name, description="a box", parts=parts)


def attempt(world, *actions):
    return world.act(actions, code_of(world))


def send(world, *actions):
    seen = attempt(world, *actions)
    assert seen.refused is None, seen.refused.message
    return seen


def start(tmp_path, **options):
    return new_world(tmp_path / "world", "a few boxes", **options)


def row(seen, name):
    return next(each for each in seen.objects if each.name == name)


def asset_of(world, name):
    with world.reading() as editor:
        return world.library.asset(editor.asset(name))


def warned(seen, kind):
    return [each for each in seen.warnings if each.kind == kind]
