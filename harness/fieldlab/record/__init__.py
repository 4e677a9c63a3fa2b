"""The run record, series, speedups, and what counts as slower."""
