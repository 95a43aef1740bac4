"""From samples to frames: arrays in, arrays out."""
