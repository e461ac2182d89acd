"""The release, apart from the package's own module, which leads to every command."""

__version__ = "0.1.0"
