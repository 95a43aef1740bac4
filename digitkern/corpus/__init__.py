"""Users' material: data directories, manifests, recordings and other toolkits' files."""
