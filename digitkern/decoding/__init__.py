"""Candidate spans, grammars, and the search for the best string of words."""
