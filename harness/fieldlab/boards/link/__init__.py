"""Talking to the agent on a board."""
