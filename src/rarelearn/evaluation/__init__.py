"""Comparing methods, evaluating a model and profiling a table."""
