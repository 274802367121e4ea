"""Stated limits, far above real use. docs/input.md lists them."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 10_000_000
# The share of free memory that a sparse matrix may take once it is dense.
MAX_DENSE_SHARE = 0.25
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 50_000_000
# The share of free memory that a table read from files may take. Fitting needs the rest.
MAX_TABLE_SHARE = 0.25
