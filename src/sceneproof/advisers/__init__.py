"""Model roles that return proposals and opinions as data. None of them decides."""
