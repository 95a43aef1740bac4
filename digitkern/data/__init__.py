"""Archives in memory, the chain that made them, folds and shards."""
