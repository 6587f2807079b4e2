"""Doubt counts against the claim.

Some things are there for one reader of a file and not for another. Where a row touched such a
thing, it is measured again on the other reading of the scene, and passes only if it holds on both.
"""
