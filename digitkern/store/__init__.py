"""digitkern's files. Only `hdf` imports h5py."""
