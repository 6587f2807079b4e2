"""What can be asked of a scene: the checks of a contract and the rules that need none.

Start with `base`, which holds `Check`, and `shape`, which holds the simplest checks. `registry`
lists every family of checks and rules; the other modules are what those families share.
"""
