"""What a cell can leave in doubt, as in 1.234 or 01/02/2024. Light, as `--help` imports it."""

# The option that settles each doubt, with its two values.
STYLES = {"decimal": (".", ","), "dates": ("day-first", "month-first")}
