"""Errors, settings, files and workers, which every other package uses."""
