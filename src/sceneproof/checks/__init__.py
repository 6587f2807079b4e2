"""What can be asked of a scene: the checks of a contract and the rules that need none.

Each folder is one pack, of checks or of rules, and `registry` lists them. The files beside them
are what packs share; `base` is the place to start.
"""
