"""Builds the benchmark programs, runs them in turn and judges the results."""
