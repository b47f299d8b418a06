"""The command line, and the surroundings that old scripts expect."""
