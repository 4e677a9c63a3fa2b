"""Checking a change to the variants, as for a pull request."""
