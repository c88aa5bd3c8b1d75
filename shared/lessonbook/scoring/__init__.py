"""The mathematics of ratings: confidence, harm, known issues, trust and lift. Nothing here does I/O."""
