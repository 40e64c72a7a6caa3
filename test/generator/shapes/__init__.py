"""One module for each transformation. Its `write(nest)` adds a nest that aims at it."""
