"""What every layer stands on: errors, array types, kernels, threads and progress."""
