"""The use cases: one function for each thing that people do, whichever interface they do it through."""
