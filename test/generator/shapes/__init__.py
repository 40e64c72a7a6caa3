"""One module for each transformation or hazard. Its `write(nest)` adds a nest that aims at it."""
