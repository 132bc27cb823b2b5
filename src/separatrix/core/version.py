"""The release, which reports and stored models name."""

__version__ = "0.2.0"
