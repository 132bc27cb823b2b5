"""The views of `separatrix evaluate`."""
