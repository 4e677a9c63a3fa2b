"""What is computed: fields, workloads and their operations, representations, and the oracle."""
