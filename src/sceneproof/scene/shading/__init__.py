"""Materials: the record, their bindings and their shader networks."""
