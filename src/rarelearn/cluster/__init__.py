"""Training and scoring on Dask. Workers keep the rows; only trees and samples travel."""
