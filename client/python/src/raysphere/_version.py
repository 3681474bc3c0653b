"""The version of everything: the Makefile reads it here, for the engine, its OpenAPI document and the npm tarball."""

__version__ = "0.2.0"
