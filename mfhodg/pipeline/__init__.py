"""Clips to scores: checks, pooling, heads and the model."""
