"""Check many scenes, each in a process whose death harms no other."""
