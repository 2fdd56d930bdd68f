"""What a benchmark can measure on a dataset."""
