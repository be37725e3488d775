"""The ways in which files spell answers."""
