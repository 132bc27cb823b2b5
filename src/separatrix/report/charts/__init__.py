"""Drawing on a matplotlib axis, for the HTML reports and for `separatrix.plot`."""
