"""Models, and the one road from samples to a result."""
