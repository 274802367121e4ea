"""The command line: arguments, progress and printed summaries."""
