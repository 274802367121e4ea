"""The self-contained HTML page and the plots."""
