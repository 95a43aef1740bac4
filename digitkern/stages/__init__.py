"""The stages as plain functions, which the single commands and `train` and `crossval` share."""
