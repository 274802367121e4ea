"""The tree engine: binning, growing and scoring. Plain arrays in and out."""
