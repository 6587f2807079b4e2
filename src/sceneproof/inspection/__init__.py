"""What a scene holds, for a person or a model who is to write its contract."""
