"""The report of `develop`."""
