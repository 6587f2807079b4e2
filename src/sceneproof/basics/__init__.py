"""Errors, statuses, quantities and wording that every layer shares."""
