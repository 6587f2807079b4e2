"""The commands: arguments in, one workflow, output out."""
