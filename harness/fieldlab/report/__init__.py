"""Runs as people and other tools read them: tables, exports and progress."""
