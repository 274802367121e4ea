"""Resamplers that return the kind of table they were given."""
