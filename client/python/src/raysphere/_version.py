"""The version of the package and of the engine: the Makefile reads it here."""

__version__ = "0.1.0"
