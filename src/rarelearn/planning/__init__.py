"""The Plan: which rows and columns to learn from, and which folds give an honest figure."""
