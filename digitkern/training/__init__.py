"""The training stages, as functions."""
