"""Questions for a person: the pictures and files that they need, and the answers on record."""
