"""What text stands for. No polars here: once it has started threads, it hangs a forked worker."""

# What a cell can leave in doubt, as in 1.234 or 01/02/2024: the option for it, and its two values.
SPELLINGS = {"decimal": (".", ","), "dates": ("day-first", "month-first")}
