"""What runs with nobody watching: checks of pull requests, nights, the queue and bisection."""
