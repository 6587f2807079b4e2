"""Batches for tests that drive a whole run, and a stand-in for reading the look code."""

import json

from sceneproof.builder.session import look
from sceneproof.builder.session.store import Store

BOX = [{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15], "color": "oak"}]
CREATE = {"type": "Create", "args": {"name": "crate", "description": "a crate", "parts": BOX}}
DESCRIBE = {"type": "Create", "args": ["crate", "a crate"]}
PLACE = {"type": "Place", "args": ["crate", [1, 0, 0.15]]}
FINISH = {"type": "Finish", "args": {}}


def look_code(folder):
    """A test cannot see, so it tries every code on the lock."""
    store = Store(folder)
    lock = store.record(store.head().step).lock
    return next((code for code in map(str, range(100, 1000)) if look.opens(lock, code)), None)


def batch(folder, *actions):
    return json.dumps({"seen": look_code(folder), "actions": actions})
