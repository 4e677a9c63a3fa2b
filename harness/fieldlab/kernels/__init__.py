"""For generators: formulas as graphs, and the code that comes from them."""
