"""Derived columns, one file per kind, and the search that keeps those that held-out rows want."""
