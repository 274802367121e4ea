"""Distances, neighbours, density and clusters. Plain arrays in and out."""
