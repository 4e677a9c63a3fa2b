"""Proving the vectors: plant one fault at a time, and see whether `kat` notices."""
