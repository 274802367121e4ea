"""Files and frames to arrays: column kinds, gaps, categories, dates and labels."""
