"""Metrics, intervals and the one fold splitter. Plain arrays in and out."""
