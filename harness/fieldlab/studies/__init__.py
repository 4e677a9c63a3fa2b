"""What is done with built variants besides a run: emit, mutate, moduli, reproduce and synthesis."""
