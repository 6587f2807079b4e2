"""The verbs that work out a place by measuring the real surfaces."""
