"""The release, which reports and stored models name."""

__version__ = "0.1.0"
