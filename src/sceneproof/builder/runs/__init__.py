"""A run as a whole: who drove it, its run file, its replay and its exports."""
