"""Workloads: folders that add operations. docs/workloads.md describes them."""
