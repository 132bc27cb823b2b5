"""The release, which reports and stored models name."""

__version__ = "0.3.0"
