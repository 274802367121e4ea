"""Table files, as people really save them, to polars frames and back."""
