"""Proving an operation from its machine code. docs/proofs.md has the method, and what a proof assumes."""
