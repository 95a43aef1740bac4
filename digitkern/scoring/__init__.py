"""Error rates, intervals, comparisons and reports."""
