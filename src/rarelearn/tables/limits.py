"""Stated limits, far above real use. docs/input.md lists them."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 10_000_000
# The share of free memory that a sparse matrix may take once it is dense.
MAX_DENSE_SHARE = 0.25
