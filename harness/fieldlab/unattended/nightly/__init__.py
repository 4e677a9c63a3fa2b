"""The nightly run: its schedule, reuse, summary, and bisection of what it finds."""
