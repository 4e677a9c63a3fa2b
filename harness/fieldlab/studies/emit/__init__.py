"""One variant for one prime and target, as files that stand on their own."""
