"""The version of the package and of the files generated from it."""

__version__ = "1.1.0"
