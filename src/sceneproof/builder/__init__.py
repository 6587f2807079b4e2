"""A vision model builds a scene by acting and looking.

A world is a USD layer of edits over a base, which is a delivered scene or an empty floor. Verbs
author prims in that layer, and the checker's code measures and draws the composed `Scene`.

Each package imports only from those after it: `agent` and `runs`, `session`, `verbs`, `edit`,
then `observe` and `assets`.
"""
