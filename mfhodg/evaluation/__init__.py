"""Splits and their checks, measures, intervals and frames per second."""
