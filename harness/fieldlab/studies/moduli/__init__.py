"""The search for smooth m with a zero word, and for primes 2^x·m - 1, after Bos and Friedberger."""
