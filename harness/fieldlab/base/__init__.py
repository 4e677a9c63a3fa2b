"""Errors, paths, configuration, files, the cache, processes, the sandbox and git."""
