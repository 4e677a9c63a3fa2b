"""The lab's job queue."""
