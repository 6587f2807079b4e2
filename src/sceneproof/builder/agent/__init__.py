"""A model as the builder's agent: its loop and its prompts."""
