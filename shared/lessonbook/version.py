"""The version of the package and of the files generated from it."""

__version__ = "2.0.0"
