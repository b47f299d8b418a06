"""`tensorstream check`: finding the unsupported names in a project by reading it."""
