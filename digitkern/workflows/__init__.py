"""Whole jobs, as the commands and the public API run them."""
