"""The verbs of a batch."""
